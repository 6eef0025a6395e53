#include "scheduler/holds.hpp"

#include "scheduler/limits.hpp"

namespace heddle::scheduler {
namespace {

// Held room is idle, so beyond each shape's first, only one node in this many is held.
constexpr size_t kNodesPerHold = 20;
constexpr Duration kLongestPatience = std::chrono::hours(24);

// Waiting outlasts neither masters nor the application's own containers.
bool could_clear(const Node& node, const Ask& ask, const Resources& shape) {
  Resources staying;
  for (const Allocation* allocation : node.allocations) {
    if (allocation->is_master() || allocation->account->app == ask.app) staying += allocation->size;
  }
  return stays_within(staying, shape, node.total);
}

bool has_some_of_each(const Resources& room, const Resources& shape) {
  for (size_t i = 0; i < kMaxResources; ++i) {
    if (shape[i] > 0 && room[i] <= 0) return false;
  }
  return true;
}

bool deserves_node(const Seat& seat, const Node& node) {
  const Ask& ask = *seat.ask;
  const Lane& lane = *seat.lane;
  const Partition& partition = *node.partition;
  return node.released_at > ask.served_at && node.holds.empty() &&
         (lane.holds.empty() || partition.holds < partition.nodes.size() / kNodesPerHold) &&
         has_some_of_each(node.room, lane.shape) && Locality::permits(ask, node) &&
         could_clear(node, ask, lane.shape);
}

bool deserves_headroom(const Seat& seat, const QueueAccount& queue) {
  const Ask& ask = *seat.ask;
  const QueueAccount& leaf = seat.account->leaf();
  Resources staying = leaf.masters + seat.account->charged;
  if (ask.app->master_pool == ask.pool) staying -= ask.app->master_size;
  return queue.released_at > ask.served_at && queue.saving_for == nullptr &&
         stays_within(staying, seat.lane->shape, queue.size.maximum);
}

// An ask that is tied to its places is parked outside the order, where no pick sees it.
Seat* overtaken_by_place(const Seat& picked, const Node& node) {
  Seat* first = nullptr;
  for (const PlaceRef& place : node.places) {
    for (Ask* ask : place->waiters) {
      if (ask->anywhere || ask->seats.empty() || ask->unheld() == 0) continue;
      Seat& seat = ask->seat();
      if (ask->pool == &picked.account->pool() && is_ahead(seat, first ? *first : picked) &&
          deserves_node(seat, node) && !over_user_limit(seat.account->user()) &&
          full_queue(*seat.account, seat.lane->shape) == nullptr) {
        first = &seat;
      }
    }
  }
  return first;
}

void hold_for(Ledger& ledger, Ask& ask, Node* node, QueueAccount* headroom) {
  ledger.add_hold(ask, node, headroom, ledger.now + ask.patience);
}

}  // namespace

bool protect_overtaken(Ledger& ledger, const Pick& pick, Node& node, bool anyone_waits_for_places) {
  if (pick.seat->account->pool().loans) return false;
  for (const auto& [seat, queue] : pick.overtaken) {
    if (queue != nullptr ? !deserves_headroom(*seat, *queue) : !deserves_node(*seat, node))
      continue;
    if (over_user_limit(seat->account->user())) {
      ledger.pause(seat->account->user());
    } else {
      hold_for(ledger, *seat->ask, queue != nullptr ? nullptr : &node, queue);
    }
    return true;
  }
  Seat* tied = anyone_waits_for_places ? overtaken_by_place(*pick.seat, node) : nullptr;
  if (tied != nullptr) hold_for(ledger, *tied->ask, &node, nullptr);
  return tied != nullptr;
}

bool has_headroom(const Hold& hold) {
  const Seat& seat = hold.ask->seat();
  return full_queue(*seat.account, seat.lane->shape, /*ignoring_holds=*/true) == nullptr;
}

Hold* ripe_hold(const Node& node) {
  // Holds whose victims have gone come first: the room that those left was meant for them.
  Resources taken = node.used;
  for (const bool victims_gone : {true, false}) {
    for (Hold* hold : node.holds) {
      if (hold->victims.empty() != victims_gone) continue;
      if (stays_within(taken, hold->ask->seat().lane->shape, node.total) && has_headroom(*hold)) {
        return hold;
      }
      taken += hold->size;
    }
  }
  return nullptr;
}

void renew_or_lapse(Ledger& ledger, Hold& hold) {
  Ask& ask = *hold.ask;
  const Moment released_at = hold.node ? hold.node->released_at : hold.headroom->released_at;
  if (released_at > hold.renewed_at) {
    hold.renewed_at = ledger.moment();
    ledger.hold_deadlines.set(hold, ledger.now + ask.patience);
    return;
  }
  ask.served_at = ledger.moment();
  ask.patience = std::min(ask.patience * 2, kLongestPatience);
  ledger.drop(hold);
}

}  // namespace heddle::scheduler
