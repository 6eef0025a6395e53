#include "scheduler/offers.hpp"

#include <absl/container/flat_hash_map.h>

#include "scheduler/limits.hpp"
#include "scheduler/locality.hpp"

namespace heddle::scheduler {
namespace {

// `room`, with what the calculator counts cut to `limit`.
Resources cut(Resources room, const Resources& limit, Calculator calculator) {
  const size_t limited = calculator == Calculator::dominant ? kMaxResources : 1;
  for (size_t i = 0; i < limited; ++i) room[i] = std::clamp<int64_t>(limit[i], 0, room[i]);
  return room;
}

// Whether another application's ask, but for a standing one, could be served now.
bool has_rival(const Seat& seat) {
  const App& app = *seat.ask->app;
  const auto needed = app.asks.find(kNeededOffer);
  Seat* own = needed != app.asks.end() ? &needed->second->seat() : nullptr;
  const bool seated = own != nullptr && own->branch != nullptr;
  if (seated) leave_seat(*own);
  const Account* root = seat.account;
  while (root->parent != nullptr) root = root->parent;
  Pick first_of_each_shape;
  note_owners(static_cast<const QueueAccount&>(*root), first_of_each_shape);
  if (seated) take_seat(*own, own->ask->rank());
  return std::ranges::any_of(first_of_each_shape.overtaken, [](const Overtaken& other) {
    return !other.seat->ask->key.is_standing() && !other.seat->lane->fits.empty();
  });
}

struct Need {
  const Ask* ask = nullptr;
  int64_t count = 0;
};

// Asks that the same offers would serve are counted as one.
std::vector<Need> needs_in(const QueueTree& queues) {
  std::vector<Need> needs;
  absl::flat_hash_map<std::tuple<const Lane*, const Account*, bool>, size_t> alike;
  const auto add = [&](const Ask& ask) {
    if (ask.seats.empty() || ask.key.is_standing()) return;
    size_t position = needs.size();
    if (Locality::permits_all(ask)) {
      const Seat& seat = ask.seat();
      position = alike.try_emplace({seat.lane, seat.account->parent, ask.app->hosted}, position)
                     .first->second;
    }
    if (position == needs.size()) needs.push_back({&ask});
    needs[position].count += ask.pending;
  };
  for (const auto& queue : queues.queues()) {
    for (const auto& [name, user] : queue->users) {
      for (const App* app : user.admitted) {
        for (const auto& [key, ask] : app->asks) add(*ask);
      }
    }
  }
  return needs;
}

Resources sum_under(const Account& account, const std::vector<Allocation*>& offers) {
  Resources sum;
  for (const Allocation* offer : offers) {
    if (offer->account()->is_under(account)) sum += offer->size();
  }
  return sum;
}

bool would_fit_without_offers(const Ask& ask, const Node& node) {
  if (node.partition != ask.pool->partition || !Locality::permits(ask, node)) return false;
  Resources used = node.used;
  for (const Allocation* allocation : node.allocations) {
    if (allocation->key().is_offer()) used -= allocation->size();
  }
  return stays_within(used, ask.seat().lane->shape, node.total);
}

// Moves the offers that stand in the need's way from `offers` to `found`.
void find_for(Need need, std::vector<Allocation*>& offers, std::vector<Allocation*>& found) {
  const Ask& ask = *need.ask;
  const Seat& seat = ask.seat();
  const Resources& shape = seat.lane->shape;
  const Account* limited = nullptr;
  if (const QueueAccount* full = full_queue(*seat.account, shape, !ask.holds.empty())) {
    if (!stays_within(full->used() - sum_under(*full, offers), shape, full->size.maximum)) return;
    limited = full;
  } else if (over_user_limit(seat.account->user())) {
    if (sum_under(seat.account->user(), offers).is_zero()) return;
    limited = &seat.account->user();
  }
  std::erase_if(offers, [&](Allocation* offer) {
    if (need.count <= 0 || offer->account()->app == ask.app) return false;
    const bool relieves =
        limited != nullptr && !seat.lane->fits.empty() && offer->account()->is_under(*limited);
    if (!relieves && !would_fit_without_offers(ask, *offer->node)) return false;
    found.push_back(offer);
    need.count -=
        std::max<int64_t>(1, offer->size().memory_mb() / std::max<int64_t>(1, shape.memory_mb()));
    return true;
  });
}

}  // namespace

Resources room_within_limits(const AppAccount& account, const Node& node, Calculator calculator) {
  const UserAccount& user = account.user();
  const QueueAccount& leaf = user.leaf();
  // The user limit creeps up with usage as far as its cap, unless users have to share.
  const bool shared = leaf.active_users > size_t{user.asks > 0} && leaf.user_limit.least_share < 1;
  const double each = shared ? user_limit(leaf) : leaf.user_limit.cap;
  const Resources of_user = to_resources(each * user.weight, *leaf.pool->partition, calculator);
  return cut(node.room, min_each(of_user - user.charged, reach(leaf) - leaf.charged), calculator);
}

Resources widen(Seat& seat, const Node& node, Calculator calculator) {
  const Ask& ask = *seat.ask;
  const QueueAccount& leaf = seat.account->leaf();
  Resources size = min_each(room_within_limits(*seat.account, node, calculator),
                            leaf.queue->spec->max_allocation);
  if (has_rival(seat)) {
    const Resources share =
        to_resources(leaf.user_limit.guarantee, *leaf.pool->partition, calculator);
    size = cut(size, max_each(share - leaf.charged, ask.app->usual_offer), calculator);
  }
  return max_each(size, counted(ask.size, calculator));
}

std::vector<Allocation*> in_the_way(std::vector<Allocation*> offers, const QueueTree& queues) {
  std::vector<Allocation*> found;
  for (const Need& need : needs_in(queues)) {
    if (offers.empty()) break;
    find_for(need, offers, found);
  }
  return found;
}

}  // namespace heddle::scheduler
