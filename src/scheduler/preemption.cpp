#include "scheduler/preemption.hpp"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "scheduler/limits.hpp"
#include "scheduler/victims.hpp"

namespace heddle::scheduler {
namespace {

// A share of few vcores rounds down to none, which is not meant as "no CPU is guaranteed".
Resources guarantee_of(const QueueAccount& queue) {
  Resources guarantee = queue.size.minimum;
  if (guarantee[kCpu] == 0 && guarantee[kMemory] > 0) guarantee[kCpu] = queue.size.maximum[kCpu];
  return guarantee;
}

class Round {
 public:
  Round(const Machines& machines, const SchedulerSpec& spec, Ledger& ledger, Pool& pool)
      : spec_(spec), policy_(spec.preemption), ledger_(ledger), pool_(pool) {
    const NodeSet& members = pool.partition->nodes;
    for (auto index = members.next(0); index; index = members.next(*index + 1)) {
      Node& node = machines.node(*index);
      if (node.open && !node.silent) nodes_.push_back(&node);
    }
  }

  void run(const QueueTree& queues) {
    std::vector<QueueAccount*> leaves;
    for (const auto& queue : queues.queues()) {
      if (queue->account(pool_).active_users > 0) leaves.push_back(&queue->account(pool_));
    }
    std::ranges::stable_sort(leaves, {},
                             [](auto* leaf) { return leaf->utilization(leaf->charged); });
    const auto total = static_cast<double>(pool_.partition->total.memory_mb());
    double budget = total * policy_.cluster_share_per_round;
    for (QueueAccount* leaf : leaves) serve(*leaf, budget, &Round::take_from_other_queues);
    if (!policy_.within_queues) return;
    for (QueueAccount* leaf : leaves) {
      if (!leaf->queue->spec->preemptable_within || !leaf->queue->spec->preemptable) continue;
      if (leaf->utilization(leaf->charged) < policy_.within_threshold) continue;
      double own_budget = leaf->user_limit.guarantee * policy_.within_share_per_round;
      serve(*leaf, own_budget, &Round::take_from_own_queue);
    }
  }

  std::vector<Hold*> made;

 private:
  using Strategy = std::optional<Eviction> (Round::*)(const Seat&);

  // Plans for the leaf's asks in their order. The last container may overdraw the budget, or one
  // that is larger than the budget would never be served.
  void serve(QueueAccount& leaf, double& budget, Strategy strategy) {
    if (budget <= 0) return;
    std::vector<Ask*> asks;
    for (auto& [name, user] : leaf.queue->users) {
      for (App* app : user.admitted) {
        for (auto& [key, ask] : app->asks) {
          if (ask->pool == &pool_ && !ask->seats.empty()) asks.push_back(ask.get());
        }
      }
    }
    std::ranges::sort(asks, is_ahead, [](Ask* ask) -> Seat& { return ask->seat(); });
    for (Ask* ask : asks) {
      while (budget > 0 && ask->unheld() > 0) {
        const std::optional<Eviction> eviction = (this->*strategy)(ask->seat());
        if (!eviction || served_already(ask->seat(), *eviction)) break;
        Hold& hold = ledger_.add_hold(*ask, eviction->node, nullptr, ledger_.now + policy_.grace);
        hold.preempts = true;
        made.push_back(&hold);
        for (Allocation* victim : eviction->victims) {
          ledger_.doom(*victim, hold);
          budget -= pool_.partition->measure(victim->size);
        }
      }
    }
  }

  // The room is free now, and the ask only waits for a better place.
  static bool served_already(const Seat& seat, const Eviction& eviction) {
    return eviction.victims.empty() && seat.lane->fits.contains(eviction.node->index) &&
           full_queue(*seat.account, seat.lane->shape) == nullptr;
  }

  static std::vector<Ceiling> ceilings_above(const Seat& seat) {
    std::vector<Ceiling> ceilings;
    const Resources& shape = seat.lane->shape;
    for (auto* full = full_queue(*seat.account, shape); full;
         full = full_queue(*full->parent, shape)) {
      ceilings.push_back({full, full->size.maximum});
    }
    return ceilings;
  }

  // Over in a resource that the victim uses. Once it is gone its queue cannot claim it back, since
  // it would be over again, so preemption never goes back and forth.
  bool over_guarantee(const QueueAccount& queue, const Allocation& victim,
                      const Trial& trial) const {
    const Resources remaining = trial.remaining(queue) - queue.held;
    const Resources guarantee = guarantee_of(queue);
    const Resources size = counted(victim.size, spec_.calculator);
    for (size_t i = 0; i < kMaxResources; ++i) {
      const double tolerated = static_cast<double>(guarantee[i]) * (1 + policy_.tolerated_excess);
      if (size[i] > 0 && static_cast<double>(remaining[i]) > tolerated) return true;
    }
    return false;
  }

  std::optional<Eviction> take_from_other_queues(const Seat& seat) {
    const QueueAccount& leaf = seat.account->leaf();
    if (over_user_limit(seat.account->user())) return std::nullopt;
    if (full_queue(*seat.account, seat.lane->shape) == &leaf) return std::nullopt;
    // Any ask may call in a loan, but only a queue under its guarantee takes from other queues.
    const bool starved = stays_within(leaf.charged, seat.lane->shape, guarantee_of(leaf));
    const auto may_take = [&](const Allocation& victim, const Trial& trial) {
      if (victim.is_loan()) return true;
      const QueueAccount& theirs = victim.account->leaf();
      if (!starved || &theirs == &leaf || !theirs.queue->spec->preemptable) return false;
      for (const Account* level = &theirs; !leaf.is_under(*level); level = level->parent) {
        if (!over_guarantee(static_cast<const QueueAccount&>(*level), victim, trial)) return false;
      }
      return true;
    };
    if (!starved && pool_.partition->exclusive) return std::nullopt;

    // Siblings have the same victims to choose from, so one failure answers for them all.
    const Ask& ask = *seat.ask;
    const std::tuple question(seat.lane, leaf.parent, starved);
    if (hopeless_.contains(question)) return std::nullopt;
    auto eviction = find_victims(ask, nodes_, cursor_, ceilings_above(seat), may_take);
    if (!eviction && ask.anywhere && ask.app->blacklist.empty()) hopeless_.insert(question);
    return eviction;
  }

  std::optional<Eviction> take_from_own_queue(const Seat& seat) {
    const QueueAccount& leaf = seat.account->leaf();
    const UserAccount& user = seat.account->user();
    const App& app = *seat.ask->app;
    const Resources& size = seat.ask->size;
    if (leaf.queue->admitted_apps < 2) return std::nullopt;
    const double limit = user_limit(leaf);
    const bool underserved = !exceeds(weighted_usage(user, user.charged + size), limit);
    const bool fifo = leaf.app_order == AppOrder::fifo;
    const auto may_take = [&](const Allocation& victim, const Trial& trial) {
      if (victim.is_master() || &victim.account->leaf() != &leaf) return false;
      const UserAccount& theirs = victim.account->user();
      const bool keeps_limit =
          !exceeds(limit, weighted_usage(theirs, trial.remaining(theirs) - victim.size));
      const int32_t priority = victim.account->app->priority;
      if (fifo && policy_.priority_first && priority != app.priority)
        return priority < app.priority;
      if (&theirs != &user) return keeps_limit && underserved;
      if (fifo) return priority < app.priority;
      return (trial.remaining(*victim.account) - victim.size).memory_mb() >=
             (seat.account->charged + size).memory_mb();
    };
    std::vector<Ceiling> ceilings = ceilings_above(seat);
    if (over_user_limit(user)) ceilings.push_back({&user, user.charged - user.doomed});

    // Asks come in order, so a later one of the same user and shape has no better claim.
    const std::tuple question(seat.lane, static_cast<const Account*>(&user), false);
    if (hopeless_.contains(question)) return std::nullopt;
    auto eviction = find_victims(*seat.ask, nodes_, cursor_, ceilings, may_take);
    if (!eviction && seat.ask->anywhere && app.blacklist.empty()) hopeless_.insert(question);
    return eviction;
  }

  const SchedulerSpec& spec_;
  const PreemptionSpec& policy_;
  Ledger& ledger_;
  Pool& pool_;
  std::vector<Node*> nodes_;
  size_t cursor_ = 0;
  absl::flat_hash_set<std::tuple<const Lane*, const Account*, bool>> hopeless_;
};

}  // namespace

std::vector<std::string> plan_preemption(const Machines& machines, QueueTree& queues,
                                         Ledger& ledger) {
  std::vector<std::string> observed;
  const SchedulerSpec& spec = queues.spec();
  for (Pool& pool : queues.pools()) {
    if (pool.loans) continue;
    Round round(machines, spec, ledger, pool);
    round.run(queues);
    if (!spec.preemption.observe_only) continue;
    for (Hold* hold : round.made) {
      for (const Allocation* victim : hold->victims) {
        observed.push_back(absl::StrCat("Only observing: a container of queue ",
                                        victim->account->app->queue->path(), " would be ",
                                        preemption_reason(*victim, spec.types)));
      }
      ledger.drop(*hold);
    }
  }
  return observed;
}

std::string preemption_reason(const Allocation& victim, const ResourceTypes& types) {
  const Ask& ask = *victim.doomed_for->ask;
  const Queue& queue = *ask.app->queue;
  const std::string claim = absl::StrCat("preempted to make room for ", types.describe(ask.size));
  if (victim.is_loan()) {
    return absl::StrCat(claim, " with the label ", ask.pool->partition->name,
                        ", whose node it had borrowed.");
  }
  if (victim.account->app->queue == &queue) {
    return absl::StrCat(claim, " for an application of user ", ask.app->user,
                        " that has a better claim within queue ", queue.path(), ".");
  }
  return absl::StrCat(claim, " in queue ", queue.path(),
                      ", which was below its guarantee while queue ",
                      victim.account->app->queue->path(), " was above its own.");
}

}  // namespace heddle::scheduler
