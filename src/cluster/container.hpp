#pragma once

#include <absl/container/flat_hash_set.h>

#include <memory>
#include <utility>

#include "cluster/node.hpp"
#include "scheduler/allocation.hpp"

namespace heddle::cluster {

struct Run;

struct Container : scheduler::Allocation {
  // An ended container has given its room back, and stays until its master has heard of it.
  enum class State : uint8_t { granted, running, ended };

  Container(const Allocation& grant, int32_t of_attempt, int64_t with_number)
      : Allocation(grant), attempt(of_attempt), number(with_number) {}

  State state = State::granted;
  bool end_reported = false;  // By its node, which keeps it until told to forget it.
  bool may_linger = false;    // The manager has ended it, and its node is yet to.
  int32_t attempt;
  int32_t task = -1;  // In a hosted application.
  int64_t number;

  Node& host() const { return static_cast<Node&>(*node); }
  Run& run() const;
  ContainerId id() const;
};

static_assert(sizeof(Container) <= 48, "A manager holds millions; see scheduler::Terms.");

// One application's containers, by attempt and number.
class ContainerTable {
 public:
  Container& add(const scheduler::Allocation& grant, int32_t attempt, int64_t number) {
    return **all_.insert(std::make_unique<Container>(grant, attempt, number)).first;
  }
  Container* find(ContainerId id) const {
    const auto found = all_.find(Key(id.attempt.number, id.number));
    return found == all_.end() ? nullptr : found->get();
  }
  void erase(const Container& container) { all_.erase(Key(container.attempt, container.number)); }
  void clear() { all_.clear(); }

  size_t size() const { return all_.size(); }
  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }

 private:
  using Key = std::pair<int32_t, int64_t>;
  static Key key_of(const Key& key) { return key; }
  static Key key_of(const std::unique_ptr<Container>& each) {
    return {each->attempt, each->number};
  }

  struct Hash {
    using is_transparent = void;
    size_t operator()(const auto& item) const { return absl::Hash<Key>()(key_of(item)); }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const { return key_of(a) == key_of(b); }
  };

  absl::flat_hash_set<std::unique_ptr<Container>, Hash, Equal> all_;
};

}  // namespace heddle::cluster
