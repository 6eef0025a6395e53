#pragma once

#include <algorithm>
#include <array>

#include "scheduler/queue_spec.hpp"
#include "scheduler/resources.hpp"

namespace heddle::scheduler {

// The part of `size` that limits placement under a calculator.
inline Resources counted(const Resources& size, Calculator calculator) {
  return calculator == Calculator::dominant ? size : Resources::of(size.memory_mb(), 0);
}

// Whether `shape` can join `used` under `limit`. Resources that it does not need cannot stop it.
inline bool stays_within(const Resources& used, const Resources& shape, const Resources& limit) {
  int64_t signs = 0;
  for (size_t i = 0; i < kMaxResources; ++i) signs |= (limit[i] - used[i] - shape[i]) & -shape[i];
  return signs >= 0;
}

// Makes amounts comparable: the largest share that they take of any resource of a whole.
class Measure {
 public:
  Measure() = default;
  // The whole measures `scale`.
  Measure(const Resources& whole, double scale) {
    for (size_t i = 0; i < kMaxResources; ++i) {
      if (whole[i] <= 0) continue;
      weights_[i] = scale / static_cast<double>(whole[i]);
      width_ = i + 1;
    }
  }

  bool of_nothing() const { return width_ == 0; }

  double operator()(const Resources& amounts) const {
    double largest = 0;
    for (size_t i = 0; i < width_; ++i) {
      largest = std::max(largest, static_cast<double>(amounts[i]) * weights_[i]);
    }
    return largest;
  }

 private:
  size_t width_ = 0;
  std::array<double, kMaxResources> weights_{};
};

}  // namespace heddle::scheduler
