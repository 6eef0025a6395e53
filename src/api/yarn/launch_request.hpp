#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/yarn/keys.hpp"
#include "cluster/cluster.hpp"

// The startContainers call with which the manager itself starts a master or a hosted task.
namespace heddle::api::yarn {

std::string write_launch(const cluster::Cluster& cluster, const Keys& keys,
                         const cluster::Container& container);

// Why the node did not start it. Nothing if it did, now or at an earlier try.
std::optional<std::string> read_launch_failure(std::string_view reply);

}  // namespace heddle::api::yarn
