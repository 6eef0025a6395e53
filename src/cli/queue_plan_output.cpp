#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "cli/queue_plan.hpp"
#include "cli/table.hpp"

namespace heddle::cli {
namespace {

using scheduler::QueueSize;

boost::json::object to_json(const ResourceTypes& types, const QueueSize& size) {
  boost::json::object minimum, maximum;
  for (size_t r = 0; r < types.size(); ++r) {
    minimum[types[r].name] = size.minimum[r] / ResourceTypes::scale(r);
    maximum[types[r].name] = size.maximum[r] / ResourceTypes::scale(r);
  }
  boost::json::object both;
  both["min"] = std::move(minimum);
  both["max"] = std::move(maximum);
  return both;
}

boost::json::object& object_at(boost::json::object& parent, const std::string& key) {
  return parent.emplace(key, boost::json::object()).first->value().as_object();
}

// By queue: its size before and after, of which one is null if the queue is new or gone.
using Changes = std::map<std::string, std::pair<const QueueSize*, const QueueSize*>>;

Changes changes(const QueuePlan& before, const QueuePlan& after, const std::string& partition) {
  Changes all;
  for (size_t i = 0; i < before.spec.queues.size(); ++i) {
    all[before.spec.queues[i].path].first = &before.sizes.at(partition)[i];
  }
  for (size_t i = 0; i < after.spec.queues.size(); ++i) {
    all[after.spec.queues[i].path].second = &after.sizes.at(partition)[i];
  }
  std::erase_if(all, [](const auto& entry) {
    const auto [was, is] = entry.second;
    return was && is && *was == *is;
  });
  return all;
}

}  // namespace

std::string plan_as_text(const QueuePlan& plan) {
  const ResourceTypes& types = plan.spec.types;
  std::string text;
  for (const auto& [partition, sizes] : plan.sizes) {
    Rows rows{{"QUEUE", "SHARE", "GUARANTEED", "MAXIMUM"}};
    const double total = std::max<double>(sizes[0].minimum.memory_mb(), 1);
    for (size_t i = 0; i < sizes.size(); ++i) {
      const scheduler::QueueSpec& queue = plan.spec.queues[i];
      if (!partition.empty() && sizes[i].maximum.is_zero() && i > 0) continue;
      rows.push_back(
          {fmt::format("{}{}{}", indented_name(queue.path),
                       queue.auto_creation == scheduler::AutoCreation::none ? "" : ".*",
                       queue.stopped.value_or(false) ? " (stopped)" : ""),
           fmt::format("{:5.1f}%", 100 * static_cast<double>(sizes[i].minimum.memory_mb()) / total),
           types.describe(sizes[i].minimum), types.describe(sizes[i].maximum)});
    }
    if (plan.sizes.size() > 1 || !partition.empty())
      text += (text.empty() ? "" : "\n") + partition_heading(partition);
    text += aligned(rows);
  }
  if (plan.spec.calculator == scheduler::Calculator::memory_only) {
    text += "\nOnly memory is enforced: the resource-calculator is DefaultResourceCalculator.\n";
  }
  return text;
}

std::string plan_as_json(const QueuePlan& plan) {
  boost::json::object queues;
  for (const auto& [partition, sizes] : plan.sizes) {
    for (size_t i = 0; i < sizes.size(); ++i) {
      object_at(queues, plan.spec.queues[i].path)[partition] = to_json(plan.spec.types, sizes[i]);
    }
  }
  return boost::json::serialize(queues) + '\n';
}

std::string difference_as_text(const QueuePlan& before, const QueuePlan& after) {
  std::string text;
  for (const auto& entry : after.sizes) {
    const std::string& partition = entry.first;
    Rows rows{{"QUEUE", "", "BEFORE", "AFTER"}};
    for (const auto& [path, change] : changes(before, after, partition)) {
      for (const auto bound : {&QueueSize::minimum, &QueueSize::maximum}) {
        const auto [was, is] = change;
        if (was && is && was->*bound == is->*bound) continue;
        rows.push_back({path, bound == &QueueSize::minimum ? "guaranteed" : "maximum",
                        was ? before.spec.types.describe(was->*bound) : "(new)",
                        is ? after.spec.types.describe(is->*bound) : "(removed)"});
      }
    }
    if (rows.size() == 1) continue;
    if (after.sizes.size() > 1) text += (text.empty() ? "" : "\n") + partition_heading(partition);
    text += aligned(rows);
  }
  return text.empty() ? "No queue changes its size.\n" : text;
}

std::string difference_as_json(const QueuePlan& before, const QueuePlan& after) {
  boost::json::object queues;
  for (const auto& [partition, sizes] : after.sizes) {
    for (const auto& [path, change] : changes(before, after, partition)) {
      boost::json::object& entry = object_at(object_at(queues, path), partition);
      entry["before"] =
          change.first ? boost::json::value(to_json(before.spec.types, *change.first)) : nullptr;
      entry["after"] =
          change.second ? boost::json::value(to_json(after.spec.types, *change.second)) : nullptr;
    }
  }
  return boost::json::serialize(queues) + '\n';
}

}  // namespace heddle::cli
