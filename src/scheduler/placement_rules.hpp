#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scheduler/acl.hpp"

namespace heddle::scheduler {

struct SchedulerSpec;

// One rule, from either of YARN's syntaxes.
struct PlacementRule {
  enum class Subject { everyone, user, group, application };
  enum class Action { place, reject, set_default };
  enum class Fallback { skip, place_default, reject };  // When the target cannot be used.

  Subject subject = Subject::everyone;
  std::string matches;
  Action action = Action::place;
  std::string target;  // A path, any part of which may be a variable such as %user.
  bool create = true;
  Fallback fallback = Fallback::skip;
};

struct PlacementRules {
  bool override_requested = false;
  std::vector<PlacementRule> rules;
};

struct PlacementRequest {
  const Identity& who;
  const std::string& application_name;
  const std::string& requested_queue;  // May be empty.
};

// An existing leaf; or an existing parent and the names to create beneath it, the leaf last.
struct Placement {
  int queue = 0;
  std::vector<std::string> to_create;
};

// The positions of the queues with this full path or short name.
using QueueFinder = std::function<std::vector<int>(const std::string& name)>;

// Throws Refusal with the reason, and with the nearest name for a queue that does not exist.
Placement place(const SchedulerSpec& spec, const QueueFinder& find,
                const PlacementRequest& request);

// Throws Refusal if no submission could ever be placed in a rule's `target`.
void check_target(const SchedulerSpec& spec, const QueueFinder& find, const std::string& target);

}  // namespace heddle::scheduler
