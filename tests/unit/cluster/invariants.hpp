#pragma once

#include <map>
#include <stdexcept>

#include "cluster/cluster.hpp"

// Recomputes from containers, asks and holds all that the cluster keeps up step by step.
namespace heddle::cluster {

struct Broken : std::logic_error {
  using std::logic_error::logic_error;
};

using Sizes = std::map<ContainerId, Resources>;
Sizes live_containers(const Cluster& cluster);

// Each of these throws Broken, and expects that the cluster has just decided.
void check_books(Cluster& cluster);
// What has been granted since `before` is within every node, maximum and blacklist.
void check_grants(Cluster& cluster, const Sizes& before);
// No ask could be served now, and each application that waits has a reason.
void check_nothing_idles(Cluster& cluster);

}  // namespace heddle::cluster
