#pragma once

#include <vector>

#include "cluster/cluster.hpp"

namespace heddle::api::rest {

// What each queue has and wants at one moment, with everything under it. Valid until the cluster
// next changes.
class QueueFigures {
 public:
  struct Share {
    const scheduler::QueueAccount* account = nullptr;
    Resources used;  // With what it has borrowed of a shared partition.
    Resources pending;
    double guaranteed_percent = 0;  // These two are of the partition.
    double maximum_percent = 0;

    const scheduler::Partition& partition() const { return *account->pool->partition; }
    // The partition is the default one, or the queue may use it or does.
    bool matters() const;
  };

  struct Counts {
    int64_t running = 0;
    int64_t pending = 0;
    int64_t reserved = 0;
  };

  explicit QueueFigures(cluster::Cluster& cluster);

  const scheduler::QueueTree& tree() const { return tree_; }
  // By partition, the default one first.
  const std::vector<Share>& shares(const scheduler::Queue& queue) const {
    return shares_[queue.index];
  }
  const Counts& containers(const scheduler::Queue& queue) const { return counts_[queue.index]; }

 private:
  void add_shares(const scheduler::Queue& queue);
  void add_app(const scheduler::App& app);

  const scheduler::QueueTree& tree_;
  std::vector<std::vector<Share>> shares_;
  std::vector<Counts> counts_;
};

}  // namespace heddle::api::rest
