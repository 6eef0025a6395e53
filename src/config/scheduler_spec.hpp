#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/configuration.hpp"
#include "scheduler/queue_spec.hpp"

namespace heddle::config {

inline constexpr std::string_view kSchedulerPrefix = "yarn.scheduler.capacity.";

struct SchedulerReading {
  scheduler::SchedulerSpec spec;
  std::vector<std::string> warnings;
};

// Throws one Refusal that lists every fault, one a line.
SchedulerReading read_scheduler_spec(const Configuration& configuration);

// The properties under kSchedulerPrefix, or those of Heddle's own queue if none is configured.
// Configuration::replace puts them back.
Properties scheduler_properties(const Configuration& configuration);

// memory-mb, vcores and those of yarn.resource-types.
ResourceTypes read_resource_types(const Configuration& configuration);

// "8Gi", "500M" or "2" as an amount of `types[index]`, in Resources' units. Throws Refusal.
int64_t parse_amount(std::string_view text, const ResourceTypes& types, size_t index);

// One batch of YARN's scheduler configuration API.
struct Mutation {
  struct QueueChange {
    std::string path;
    Properties settings;  // Named without the queue, as "capacity". An empty value removes one.
  };

  std::vector<QueueChange> add;
  std::vector<QueueChange> update;
  std::vector<std::string> remove;
  Properties global;  // Under their whole names. An empty value removes one.
};

// The scheduler's properties after `mutation`. Throws Refusal for a queue that is not there, or is
// there already; read_scheduler_spec judges the result.
Properties apply_mutation(Properties properties, const Mutation& mutation);

}  // namespace heddle::config
