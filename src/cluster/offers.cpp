// How offers are made and taken back. offer_answers.cpp holds what frameworks do with them.
#include "cluster/offers.hpp"

#include "cluster/cluster.hpp"

namespace heddle::cluster {
namespace {

// Mesos offers nothing smaller.
constexpr Resources kLeastOffer{{32, 10}};
// How long an offer stands although other work wants its room.
constexpr Duration kTimeToAnswer{500};
constexpr Duration kTimeToDecline{100};
// The room of an unanswered offer is left to others for this long.
constexpr Duration kTimeOut{2000};
constexpr Duration kTimeAside{500};
constexpr Duration kLookInterval{50};
constexpr size_t kRescindedKept = 10'000;

Run& run_of(const scheduler::Allocation& offer) { return static_cast<Run&>(*offer.account()->app); }

}  // namespace

Extras Offers::free_extras(const Node& node) {
  Extras free = node.extras;
  for (const scheduler::Allocation* allocation : node.allocations) {
    if (allocation->key().is_offer()) {
      free.remove(static_cast<const Offer&>(*allocation).extras);
    } else if (const Run& run = run_of(*allocation); run.framework) {
      free.remove(run.app.tasks[static_cast<const Container&>(*allocation).task].own->extras);
    }
  }
  return free;
}

scheduler::Allocation& Offers::on_grant(const scheduler::Allocation& grant) {
  Run& run = run_of(grant);
  Node& node = static_cast<Node&>(*grant.node);
  const Time now = cluster_.now();
  const int64_t number = cluster_.settings.epoch << ContainerId::kEpochShift | ++made_;
  const Duration patience = run.framework->declining ? kTimeToDecline : kTimeToAnswer;
  Offer made{grant, number,        free_extras(node), max_each(node.room, grant.size()),
             now,   now + patience};
  Offer& offer = run.framework->offers.emplace(number, std::move(made)).first->second;
  ++outstanding_;
  ++node.offers;
  cluster_.hosted.mark_running(run);
  cluster_.applications.set_alarm(run, now + cluster_.settings.offer_lease);
  cluster_.frameworks.news_for(run).offered.push_back(number);
  return offer;
}

void Offers::release(Offer& offer) {
  Run& run = run_of(offer);
  Node& node = offer.host();
  --outstanding_;
  --node.offers;
  cluster_.scheduler.release(offer);
  cluster_.scheduler.set_offerable(run, node, true);
  run.framework->offers.erase(int64_t{offer.number});
}

void Offers::rescind(Offer& offer, const char* why) {
  Run& run = run_of(offer);
  Node& node = offer.host();
  Framework& framework = *run.framework;
  const Resources room = offer.room;
  cluster_.frameworks.news_for(run).rescinded.push_back(offer.number);
  framework.rescinded[offer.number] = {&node, why};
  if (framework.rescinded.size() > kRescindedKept)
    framework.rescinded.erase(framework.rescinded.begin());
  release(offer);
  // However much comes free there, others are to have the first chance of it.
  add_filter(run, node, max_each(room, node.total), kTimeOut);
  on_room(node);
}

void Offers::rescind_all(Node& node, const char* why) {
  if (node.offers == 0) return;
  for (scheduler::Allocation* allocation : std::vector(node.allocations)) {
    if (allocation->key().is_offer()) rescind(static_cast<Offer&>(*allocation), why);
  }
}

void Offers::withdraw(Run& run) {
  auto& offers = run.framework->offers;
  while (!offers.empty()) {
    Node& node = offers.begin()->second.host();
    release(offers.begin()->second);
    on_room(node);
  }
  lift_filters(run);
  cluster_.scheduler.reset_demands(run);
}

void Offers::revive(Run& run) {
  Framework& framework = *run.framework;
  framework.suppressed = framework.declining = false;
  framework.aside_until = kNever;
  lift_filters(run);
  set_standing_ask(run);
  if (!run.asks.contains(scheduler::kNeededOffer)) set_need(run, 1);
}

void Offers::suppress(Run& run) {
  run.framework->suppressed = true;
  cluster_.scheduler.reset_demands(run);
}

void Offers::request(Run& run, const Resources& size) {
  const Resources least = max_each(size, kLeastOffer);
  cluster_.scheduler.check_size(least, *run.queue);
  run.usual_offer = least;
  set_need(run, 1);
}

void Offers::set_need(Run& run, int64_t count) {
  Framework& framework = *run.framework;
  run.usual_offer = min_each(run.usual_offer, cluster_.scheduler.max_allocation(*run.queue));
  const bool wants = framework.connected && !framework.suppressed;
  cluster_.scheduler.set_demand(run, scheduler::kNeededOffer,
                                {wants ? count : 0, run.usual_offer, run.master_pool});
}

void Offers::set_standing_ask(Run& run) {
  const Framework& framework = *run.framework;
  const bool wants =
      framework.connected && !framework.suppressed && framework.aside_until == kNever;
  cluster_.scheduler.set_demand(run, scheduler::kStandingOffer,
                                {wants ? 1 : 0, kLeastOffer, run.master_pool});
}

void Offers::step_aside(Run& run, Duration time) {
  run.framework->aside_until = cluster_.now() + time;
  cluster_.applications.set_alarm(run, run.framework->aside_until);
  set_standing_ask(run);
}

void Offers::add_filter(Run& run, Node& node, const Resources& room, Duration time) {
  if (!node.room.fits_in(room)) return;
  const Time until = cluster_.now() + time;
  node.filters.push_back({&run, room, until});
  run.framework->filter_ends.emplace(until, node.index);
  cluster_.scheduler.set_offerable(run, node, false);
  cluster_.applications.set_alarm(run, until);
}

void Offers::lift_filter(Run& run, Node& node) {
  const auto filter = std::ranges::find(node.filters, &run, &Filter::run);
  if (filter == node.filters.end()) return;
  run.framework->filter_ends.erase({filter->until, node.index});
  node.filters.erase(filter);
  cluster_.scheduler.set_offerable(run, node, true);
}

void Offers::lift_filters(Run& run) {
  const auto& ends = run.framework->filter_ends;
  while (!ends.empty()) lift_filter(run, cluster_.nodes.at(ends.begin()->second));
}

void Offers::on_room(Node& node) {
  for (size_t i = node.filters.size(); i-- > 0;) {
    if (!node.room.fits_in(node.filters[i].room)) lift_filter(*node.filters[i].run, node);
  }
}

Time Offers::expire(Run& run) {
  Framework& framework = *run.framework;
  const Time now = cluster_.now();
  const auto lease_end = [&] {
    if (framework.offers.empty()) return kNever;
    return framework.offers.begin()->second.made + cluster_.settings.offer_lease;
  };
  const auto filter_end = [&] {
    return framework.filter_ends.empty() ? kNever : framework.filter_ends.begin()->first;
  };
  while (lease_end() <= now) {
    rescind(framework.offers.begin()->second, "its lease ended (heddle.mesos.offer-lease-ms)");
    framework.declining = true;
    set_need(run, 0);
  }
  while (filter_end() <= now)
    lift_filter(run, cluster_.nodes.at(framework.filter_ends.begin()->second));
  if (framework.aside_until <= now) {
    framework.aside_until = kNever;
    set_standing_ask(run);
  }
  return std::min({lease_end(), filter_end(), framework.aside_until});
}

bool Offers::give_way() {
  if (next_wake() > cluster_.now()) return false;
  std::vector<scheduler::Allocation*> overdue;
  for (const auto& [id, run] : cluster_.frameworks.running()) {
    for (auto& [number, offer] : run->framework->offers) {
      if (offer.yields_at <= cluster_.now()) overdue.push_back(&offer);
    }
  }
  if (!overdue.empty()) overdue = cluster_.scheduler.offers_in_the_way(std::move(overdue));
  for (scheduler::Allocation* offer : overdue) {
    Run& run = run_of(*offer);
    rescind(static_cast<Offer&>(*offer), "other work needed its room");
    run.framework->declining = true;
    set_need(run, 0);
    // Or it would take the same share of its queue straight back, on another node.
    step_aside(run, kTimeAside);
  }
  if (overdue.empty()) next_look_ = cluster_.now() + kLookInterval;
  return !overdue.empty();
}

Time Offers::next_wake() const {
  return outstanding_ > 0 && cluster_.scheduler.anyone_needs_room() ? next_look_ : kNever;
}

}  // namespace heddle::cluster
