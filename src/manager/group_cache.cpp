#include "manager/group_cache.hpp"

#include "security/users.hpp"

namespace heddle::manager {

void GroupCache::identify(Identity who, Done done) {
  const Time now = loop_.now();
  if (entries_.size() >= sweep_at_) {
    absl::erase_if(entries_, [&](const auto& each) {
      return each.second.expires <= now && each.second.waiting.empty();
    });
    sweep_at_ = 2 * entries_.size() + 1024;
  }
  const std::string user = who.user;
  Entry& entry = entries_[user];
  if (now < entry.expires) {
    who.groups = entry.groups;
    return done(who);
  }
  entry.waiting.emplace_back(std::move(who), std::move(done));
  if (entry.waiting.size() > 1) return;
  loop_.offload([user] { return security::groups_of(user); },
                [this, &entry](const std::exception_ptr&,
                               const std::optional<std::vector<std::string>>& found) {
                  // A failed look-up grants no group, and is tried again next time.
                  const std::vector<std::string> groups =
                      found.value_or(std::vector<std::string>());
                  entry.groups = groups;
                  if (found) entry.expires = loop_.now() + std::chrono::minutes(5);
                  for (auto& [waiter, then] : std::exchange(entry.waiting, {})) {
                    waiter.groups = groups;
                    then(waiter);
                  }
                });
}

}  // namespace heddle::manager
