// What frameworks do with offers. offers.cpp holds how they are made and taken back.
#include <absl/strings/str_cat.h>

#include "cluster/cluster.hpp"

namespace heddle::cluster {
namespace {

using absl::StrCat;
using State = TaskUpdate::State;
using Cause = TaskUpdate::Cause;

// Or a framework that declines at once and for no time would keep the manager spinning.
constexpr Duration kShortestRefusal{100};
// Mesos's default. A longer refusal says that it is not the offer's size that is at fault.
constexpr Duration kUsualRefusal{5000};
constexpr int64_t kMostNeed = 32;

int64_t need_of(const Run& run) {
  const auto ask = run.asks.find(scheduler::kNeededOffer);
  return ask == run.asks.end() ? 0 : ask->second->pending;
}

std::string describe(const ResourceTypes& types, const Resources& size, const Extras& extras) {
  const std::string more = extras.describe();
  return StrCat(types.describe(size), more.empty() ? "" : ", ", more);
}

}  // namespace

void Offers::answer(Run& run, Answer answer) {
  if (!answer.tasks.empty()) return accept(run, std::move(answer));
  auto& offers = run.framework->offers;
  for (const int64_t number : answer.offers) {
    if (const auto offer = offers.find(number); offer != offers.end())
      decline(run, offer->second, answer.refusal);
  }
}

void Offers::decline(Run& run, Offer& offer, Duration refusal) {
  Framework& framework = *run.framework;
  Node& node = offer.host();
  const Resources room = offer.room;
  const bool too_small = need_of(run) > 0 && refusal <= kUsualRefusal &&
                         !scheduler::counted(run.usual_offer, cluster_.scheduler.spec().calculator)
                              .fits_in(offer.size());
  refusal = std::max(refusal, kShortestRefusal);
  release(offer);
  if (too_small) {
    // A filter would also keep the node from being held, or cleared, for a larger offer.
    step_aside(run, refusal);
  } else {
    framework.declining = true;
    set_need(run, 0);
    add_filter(run, node, room, refusal);
    // Others have the first chance of the share of its queue that it has declined.
    if (framework.aside_until == kNever && cluster_.scheduler.anyone_needs_room())
      step_aside(run, Duration(1));
  }
  on_room(node);
}

Offers::Budget Offers::budget_for(Run& run, const Answer& answer) {
  Framework& framework = *run.framework;
  if (answer.offers.size() != 1) {
    return {.stale = StrCat("Tasks need exactly one offer, since each is of another agent, and ",
                            answer.offers.size(), " were named.")};
  }
  const auto usable = [&](const Node& node) { return node.open && !node.silent && node.hosts; };
  if (const auto live = framework.offers.find(answer.offers[0]); live != framework.offers.end()) {
    const Offer& offer = live->second;
    if (!usable(offer.host()))
      return {.stale = StrCat("Agent ", offer.host().id, " is unhealthy or does not answer.")};
    return {&offer.host(), offer.account(), offer.size(), offer.extras};
  }
  const auto rescinded = framework.rescinded.extract(answer.offers[0]);
  if (!rescinded) return {.stale = "The offer is unknown, or has been answered already."};
  Budget budget{.stale = StrCat("The offer was rescinded because ", rescinded.mapped().why, ".")};
  Node& node = *rescinded.mapped().node;
  if (!answer.may_be_late || !usable(node) || node.partition != run.master_pool->partition)
    return budget;
  const auto newer = std::ranges::find_if(
      framework.offers, [&](const auto& entry) { return entry.second.node == &node; });
  if (newer != framework.offers.end()) rescind(newer->second, "an earlier one was accepted late");
  lift_filter(run, node);
  return {&node, &run.account(*run.master_pool), cluster_.scheduler.room_for(run, node),
          free_extras(node), budget.stale};
}

std::optional<TaskUpdate> Offers::objection(Run& run, const TaskOrder& order,
                                            const Budget& budget) const {
  const FrameworkTask& task = order.task;
  const auto update = [&](State state, Cause cause, std::string message) {
    return TaskUpdate{task.id, order.node, state, cause, std::move(message), cluster_.now()};
  };
  const auto invalid = [&](std::string message) {
    return update(State::error, Cause::invalid_task, std::move(message));
  };
  const bool fits = task.size.fits_in(budget.size) && budget.extras.holds(task.extras);
  if (budget.node == nullptr || (!fits && !budget.stale.empty()))
    return update(State::dropped, Cause::invalid_offer, budget.stale);
  if (!order.fault.empty()) return invalid(order.fault);
  if (auto fault = cluster_.framework_tasks.fault_of(run, task)) return invalid(*fault);
  if (order.node != budget.node->id) {
    return invalid(StrCat("The task names agent ", order.node, ", but its offer is of agent ",
                          budget.node->id, "."));
  }
  if (!fits) {
    const ResourceTypes& types = cluster_.scheduler.spec().types;
    return invalid(StrCat("The task is larger than its offer: it needs ",
                          describe(types, task.size, task.extras), ", and the offer has ",
                          describe(types, budget.size, budget.extras), " left."));
  }
  // Not an error, which Spark would count against the node.
  const int32_t cap = run.plan.max_per_node;
  const auto own = [&](const scheduler::Allocation* each) { return each->account()->app == &run; };
  if (cap > 0 && std::ranges::count_if(budget.node->allocations, own) >= cap) {
    return update(State::killed, Cause::node_cap,
                  StrCat("The framework has its limit of ", cap, " on agent ", order.node,
                         " (heddle.mesos.role.", run.app.framework->role, ".max-per-node)."));
  }
  return std::nullopt;
}

void Offers::accept(Run& run, Answer answer) {
  Framework& framework = *run.framework;
  Budget budget = budget_for(run, answer);
  for (const int64_t number : answer.offers) {
    const auto offer = framework.offers.find(number);
    if (offer == framework.offers.end()) continue;
    budget.node != nullptr ? release(offer->second) : decline(run, offer->second, Duration(0));
  }
  int64_t launched = 0;
  for (TaskOrder& order : answer.tasks) {
    if (std::optional<TaskUpdate> update = objection(run, order, budget)) {
      // Such a scheduler could not have known, and would count a loss against the node.
      if (answer.may_be_late && update->state == State::dropped) update->state = State::killed;
      cluster_.frameworks.news_for(run).updates.push_back(std::move(*update));
      continue;
    }
    ++launched;
    run.usual_offer = order.task.size;
    budget.size -= order.task.size;
    budget.extras.remove(order.task.extras);
    cluster_.framework_tasks.start(run, std::move(order.task), *budget.node, *budget.account);
  }
  if (budget.node == nullptr) return;

  framework.declining = launched == 0;
  framework.aside_until = kNever;
  set_standing_ask(run);
  // While it fills its offers, what it may hold or preempt for grows from round to round.
  const bool filled = launched > 0 && !run.usual_offer.fits_in(budget.size);
  set_need(run,
           filled ? std::min(need_of(run) + 2 * std::min<int64_t>(launched, 2), kMostNeed) : 0);
  if (launched == 0) {
    add_filter(run, *budget.node, budget.node->room, std::max(answer.refusal, kShortestRefusal));
  } else if (answer.refusal > Duration(0)) {
    add_filter(run, *budget.node, budget.size, answer.refusal);
  }
  on_room(*budget.node);
}

}  // namespace heddle::cluster
