#include "scheduler/app.hpp"

namespace heddle::scheduler {

AppAccount& App::account(const Pool& pool) {
  for (const auto& account : accounts) {
    if (&account->pool() == &pool) return *account;
  }
  AppAccount& account = *accounts.emplace_back(std::make_unique<AppAccount>());
  account.kind = Account::Kind::app;
  account.parent = &queue->account(*owner, pool);
  account.app = this;
  reorder(account);
  return account;
}

Resources App::used() const {
  Resources sum;
  for (const auto& account : accounts) sum += account->used();
  return sum;
}

Resources App::pending() const {
  Resources sum;
  for (const auto& [key, ask] : asks) {
    if (!key.is_standing()) sum += ask->size * ask->pending;
  }
  return sum;
}

bool App::blacklists(const Node& node) const {
  if (hosted && (!node.hosts || unofferable.contains(node.index))) return true;
  return !blacklist.empty() && std::ranges::any_of(node.places, [&](const PlaceRef& place) {
    return blacklist.contains(place.get());
  });
}

}  // namespace heddle::scheduler
