#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/yarn/keys.hpp"
#include "cluster/cluster.hpp"
#include "proto/tracker.pb.h"

namespace heddle::api::yarn {

// Reused from call to call, for its buffers. Its views point into the message.
struct HeartbeatMessage {
  std::string node_id;
  cluster::Heartbeat beat;
  std::optional<int32_t> container_key;  // The newest that the node knows.
  std::optional<int32_t> node_key;

  void read(std::string_view message);
};

void write_orders(cluster::Cluster& cluster, const Keys& keys, const cluster::Node& node,
                  const HeartbeatMessage& heard, std::string& out);

// Refuses more than one label.
std::string read_label(const wire::NodeLabels& labels);
void write_key(const security::MasterKey& key, wire::MasterKey* out);

}  // namespace heddle::api::yarn
