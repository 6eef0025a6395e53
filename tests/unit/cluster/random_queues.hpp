#pragma once

#include <initializer_list>
#include <random>

#include "cluster/world.hpp"

namespace heddle::cluster {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int between(int least, int most) {
    return least + static_cast<int>(engine_() % (most - least + 1));
  }
  bool percent(int chance) { return between(0, 99) < chance; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return *(choices.begin() + engine_() % choices.size());
  }
  template <typename Range>
  auto& one_of(Range& range) {
    return *std::next(range.begin(), engine_() % range.size());
  }

 private:
  std::mt19937_64 engine_;
};

struct RandomQueues {
  Properties properties;
  std::vector<std::string> leaves;  // Those that a submission would create included.
};

// Any kind of capacity, with labels x and y, GPUs, limits, orderings and preemption. The same
// `shape` gives the same queues with other settings.
RandomQueues any_queues(uint64_t shape, Dice& dice);
// Percentages or weights, with no limit that could keep a queue from its guarantee.
RandomQueues unlimited_queues(Dice& dice);

}  // namespace heddle::cluster
