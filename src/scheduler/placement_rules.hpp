#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scheduler/acl.hpp"

namespace heddle::scheduler {

struct SchedulerSpec;

struct PlacementRules {
  bool override_requested = false;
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
Placement place(const SchedulerSpec& spec, const QueueFinder& find, const PlacementRequest& request);

}  // namespace heddle::scheduler
