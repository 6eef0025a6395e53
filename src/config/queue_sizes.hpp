#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/scope.hpp"
#include "scheduler/queue_spec.hpp"

namespace heddle::config {

// What the checks between queues need to know of a capacity, beyond its CapacitySpec.
struct WrittenSize {
  bool is_faulty = false;     // Reported already, so no sum is worth checking.
  bool is_bracketed = false;  // The minimum is a vector that legacy mode takes as absolute.
  bool is_weight = false;
  int64_t percent = 0;               // As a Portion's value.
  std::optional<Resources> minimum;  // Only where the whole vector is absolute.
  std::optional<Resources> maximum;
  const Setting* minimum_setting = nullptr;
  const Setting* maximum_setting = nullptr;
};

struct WrittenSizes {
  std::map<std::string, WrittenSize> by_partition;
  bool allows_zero_sum = false;
};

// Fills `queue.capacities`. `if_unset` is the minimum of a queue that gives none.
WrittenSizes read_sizes(Scope& scope, const scheduler::SchedulerSpec& spec,
                        scheduler::QueueSpec& queue,
                        std::optional<scheduler::Portion> if_unset = std::nullopt);

// The rules that tie sizes to each other. `written` runs beside `spec.queues`.
void check_sizes(const scheduler::SchedulerSpec& spec, std::vector<WrittenSizes> written,
                 Findings& findings);

// L, if `key` has the form [...]accessible-node-labels.L.something.
std::optional<std::string> label_in(std::string_view key);

}  // namespace heddle::config
