#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace heddle {

struct Identity {
  std::string user;
  std::vector<std::string> groups;  // The primary group first.
  std::string real_user;            // Who acts for `user`, if someone does.
};

// Hadoop's access control list. The default admits nobody.
struct Acl {
  bool everyone = false;
  std::vector<std::string> users;  // "~name" admits those for whom `name` acts.
  std::vector<std::string> groups;

  bool admits(const Identity& who) const {
    const auto among = [](const auto& names, const std::string& name) {
      return std::ranges::find(names, name) != names.end();
    };
    return everyone || among(users, who.user) ||
           (!who.real_user.empty() && among(users, "~" + who.real_user)) ||
           std::ranges::any_of(who.groups, [&](const auto& g) { return among(groups, g); });
  }
};

}  // namespace heddle
