#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "config/configuration.hpp"
#include "scheduler/queue_spec.hpp"

namespace heddle::cli {

// By partition, then by resource: MB, whole vcores, or a count in the resource's own unit.
using ClusterTotals = std::map<std::string, std::map<std::string, int64_t>>;

struct RunningCluster {
  config::Properties scheduler_properties;  // Under their whole names.
  ClusterTotals totals;
};

using RunningClusterSource = std::function<RunningCluster(const CommonOptions&)>;

// `heddle queues plan`. With a `source`, it can also plan for the running cluster and compare
// with its queues.
Command queue_plan_command(const RunningClusterSource& source);

// What each queue of a configuration gets on a cluster.
struct QueuePlan {
  scheduler::SchedulerSpec spec;
  std::map<std::string, std::vector<scheduler::QueueSize>> sizes;  // By partition.
  std::vector<std::string> warnings;
};

std::string plan_as_text(const QueuePlan& plan);
std::string plan_as_json(const QueuePlan& plan);
// The queues whose sizes differ. Both plans are for the same cluster.
std::string difference_as_text(const QueuePlan& before, const QueuePlan& after);
std::string difference_as_json(const QueuePlan& before, const QueuePlan& after);

}  // namespace heddle::cli
