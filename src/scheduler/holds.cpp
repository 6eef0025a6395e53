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
    if (allocation->is_master() || allocation->account()->app == ask.app)
      staying += allocation->size();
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
  const QueueAccount& leaf = seat.account->leaf();
  // A queue may always hold its guarantee, or other queues' small asks would keep it below.
  const bool may_hold = lane.holds.empty() ||
                        partition.holds < partition.nodes.size() / kNodesPerHold ||
                        stays_within(leaf.charged, lane.shape, leaf.size.minimum);
  return may_hold && node.released_at > ask.served_at && node.holds.empty() &&
         has_some_of_each(node.room, lane.shape) && Locality::permits(ask, node) &&
         could_clear(node, ask, lane.shape);
}

bool deserves_headroom(const Seat& seat, const QueueAccount& queue) {
  const Resources staying = queue.in_masters + seat.account->charged - seat.account->in_masters;
  return queue.released_at > seat.ask->served_at && queue.saving_for == nullptr &&
         stays_within(staying, seat.lane->shape, queue.size.maximum);
}

// What an overtaken ask would hold.
struct Claim {
  Seat* seat = nullptr;
  Node* node = nullptr;
  QueueAccount* headroom = nullptr;

  void yield_to(const Claim& other) {
    if (seat == nullptr || is_ahead(*other.seat, *seat)) *this = other;
  }
};

Claim claim_by_size(const Pick& pick, Node& node) {
  Claim first;
  for (const auto& [seat, queue] : pick.overtaken) {
    if (seat->ask->key.is_standing()) continue;
    if (queue != nullptr && !deserves_headroom(*seat, *queue)) continue;
    Node* const room = seat->lane->fits.empty() && deserves_node(*seat, node) ? &node : nullptr;
    if (room != nullptr || queue != nullptr) first.yield_to({seat, room, queue});
  }
  return first;
}

// An ask that is tied to its places is parked outside the order, where no pick sees it.
Claim claim_by_place(const Seat& picked, Node& node) {
  const Pool& pool = picked.account->pool();
  Claim first;
  for (const PlaceRef& place : node.places) {
    for (Ask* ask : place->waiters) {
      if (ask->anywhere || ask->seats.empty() || ask->unheld() == 0) continue;
      if (ask->pool->partition != pool.partition || ask->pool->loans) continue;
      Seat& seat = ask->seat();
      if (!pool.loans && !is_ahead(seat, picked)) continue;
      if (!deserves_node(seat, node) || over_user_limit(seat.account->user())) continue;
      const QueueAccount* full = full_queue(*seat.account, seat.lane->shape);
      if (full != nullptr && !deserves_headroom(seat, *full)) continue;
      first.yield_to({&seat, &node, full ? &full->queue->account(*ask->pool) : nullptr});
    }
  }
  return first;
}

}  // namespace

bool protect_overtaken(Ledger& ledger, const Pick& pick, Node& node, bool anyone_waits_for_places) {
  Claim claim = claim_by_size(pick, node);
  if (claim.seat == nullptr && anyone_waits_for_places) claim = claim_by_place(*pick.seat, node);
  if (claim.seat == nullptr) return false;
  Ask& ask = *claim.seat->ask;
  if (UserAccount& user = claim.seat->account->user(); over_user_limit(user)) {
    ledger.pause(user);
  } else {
    ledger.add_hold(ask, claim.node, claim.headroom, ledger.now + ask.patience);
  }
  return true;
}

bool has_headroom(const Hold& hold) {
  const Seat& seat = hold.ask->seat();
  return (!hold.replaces || hold.victims.empty()) &&
         full_queue(*seat.account, seat.lane->shape, /*ignoring_holds=*/true) == nullptr;
}

void drop_misplaced_holds(Ledger& ledger, Ask& ask) {
  for (size_t i = ask.holds.size(); i-- > 0;) {
    Hold& hold = *ask.holds[i];
    if (hold.node != nullptr && !Locality::suits(ask, *hold.node)) ledger.drop(hold);
  }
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

bool lacks_only_headroom(const Node& node) {
  return std::ranges::any_of(node.holds, [&](const Hold* hold) {
    return hold->victims.empty() &&
           stays_within(node.used, hold->ask->seat().lane->shape, node.total) &&
           !has_headroom(*hold);
  });
}

void renew_or_lapse(Ledger& ledger, Hold& hold) {
  Ask& ask = *hold.ask;
  const Moment released_at = hold.node ? hold.node->released_at : hold.headroom->released_at;
  if (released_at > hold.renewed_at) {
    hold.renewed_at = ledger.moment();
    ledger.set_deadline(hold, ledger.now + ask.patience);
    return;
  }
  ask.served_at = ledger.moment();
  ask.patience = std::min(ask.patience * 2, kLongestPatience);
  ledger.drop(hold);
}

}  // namespace heddle::scheduler
