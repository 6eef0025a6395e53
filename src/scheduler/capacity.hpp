#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "scheduler/resources.hpp"

namespace heddle::scheduler {

struct SchedulerSpec;

// One resource's part of a capacity vector.
struct Portion {
  enum class Kind { absolute, percent, weight };
  static constexpr int64_t kScale = 1'000'000'000;

  Kind kind = Kind::absolute;
  int64_t value = 0;  // Absolute: in Resources' units. Otherwise multiplied by kScale.

  bool operator==(const Portion&) const = default;

  static constexpr Portion percent(int64_t whole) { return {Kind::percent, whole * kScale}; }
  static constexpr Portion weight(int64_t whole) { return {Kind::weight, whole * kScale}; }
};

struct CapacityVector {
  std::array<Portion, kMaxResources> portions;

  // Legacy mode allows only one kind in a vector, so memory speaks for all.
  const Portion& memory() const { return portions[kMemory]; }

  static constexpr CapacityVector uniform(Portion portion) {
    CapacityVector vector;
    vector.portions.fill(portion);
    return vector;
  }
};

// A queue's claim on one partition. A queue without one gets nothing there.
struct CapacitySpec {
  CapacityVector minimum;
  CapacityVector maximum = CapacityVector::uniform(Portion::percent(100));
};

struct QueueSize {
  Resources minimum;
  Resources maximum;
  bool operator==(const QueueSize&) const = default;
};

// The size of each of `spec.queues` in a partition that holds `total`. What had to be cut or is
// left unassigned goes to `warnings`, if given.
std::vector<QueueSize> compute_sizes(const SchedulerSpec& spec, const std::string& partition,
                                     const Resources& total,
                                     std::vector<std::string>* warnings = nullptr);

}  // namespace heddle::scheduler
