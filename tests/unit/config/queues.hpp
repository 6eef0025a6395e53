#pragma once

#include <algorithm>

#include "config/scheduler_spec.hpp"
#include "config/support.hpp"
#include "config/text.hpp"

namespace heddle::config {

inline const std::string kDominant = "resource-calculator=DominantResourceCalculator;";
inline const std::string kNewMode = kDominant + "legacy-queue-mode.enabled=false;";

// From "name=value;name=value". A name that does not begin with "yarn." is the scheduler's.
inline Properties properties_of(const std::string& text) {
  Properties properties;
  for (const std::string& pair : split(text, ";")) {
    const size_t equals = pair.find('=');
    const std::string prefix(pair.starts_with("yarn.") ? "" : kSchedulerPrefix);
    properties[prefix + pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return properties;
}

inline std::string refusal_of_queues(const std::string& text) {
  return refusal_of([&] { read_scheduler_spec(Configuration(properties_of(text))); });
}

struct Queues : SchedulerReading {
  explicit Queues(const std::string& text)
      : SchedulerReading(read_scheduler_spec(Configuration(properties_of(text)))) {}

  std::vector<int> find(const std::string& name) const {
    std::vector<int> found;
    for (int i = 0; i < std::ssize(spec.queues); ++i) {
      if (spec.queues[i].path == name || spec.queues[i].name == name) found.push_back(i);
    }
    return found;
  }

  const scheduler::QueueSpec& operator[](const std::string& name) const {
    return spec.queues[find(name).at(0)];
  }

  // "memory/vcores..memory/vcores"
  std::string size(const std::string& name, int64_t memory_mb, int64_t vcores,
                   const std::string& partition = "") {
    const auto sizes =
        scheduler::compute_sizes(spec, partition, Resources::of(memory_mb, vcores), &warnings);
    const auto text = [](const Resources& r) {
      return std::to_string(r.memory_mb()) + "/" + std::to_string(r.vcores());
    };
    return text(sizes[find(name).at(0)].minimum) + ".." + text(sizes[find(name).at(0)].maximum);
  }

  // Places an application, creating queues as the scheduler would. Gives the path or the refusal.
  std::string submit(const Identity& who, const std::string& queue = "",
                     const std::string& name = "job") {
    std::string path;
    const std::string refusal = refusal_of([&] {
      const auto placement =
          scheduler::place(spec, [&](const std::string& n) { return find(n); }, {who, name, queue});
      int at = placement.queue;
      for (const std::string& part : placement.to_create) {
        spec.queues.push_back(
            spec.make_dynamic_queue(spec, at, part, &part == &placement.to_create.back()));
        const int parent = std::exchange(at, static_cast<int>(spec.queues.size()) - 1);
        spec.queues[parent].children.push_back(at);
      }
      path = spec.queues[at].path;
    });
    return path.empty() ? refusal : path;
  }
};

}  // namespace heddle::config
