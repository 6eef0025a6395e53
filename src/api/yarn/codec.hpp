#pragma once

#include <string>
#include <string_view>

#include "api/yarn/keys.hpp"
#include "cluster/cluster.hpp"
#include "io/protobuf.hpp"

// The messages that travel once or more for every container. They are read in place and written
// straight into the reply, because building message objects would cost more than all else that the
// manager does for a container.
namespace heddle::api::yarn {

// Reads ids, which mostly repeat the attempt of the one before.
class IdReader {
 public:
  ContainerId operator()(std::string_view message);

 private:
  std::string_view attempt_bytes_;
  AttemptId attempt_;
};

Resources read_resources(std::string_view message, const ResourceTypes& types);
void add_resources(pb::Writer& out, uint32_t field, const Resources& resources,
                   const ResourceTypes& types);
void add_priority(pb::Writer& out, uint32_t field, int32_t priority);
void add_node_id(pb::Writer& out, uint32_t field, const cluster::Node& node);
void add_app_id(pb::Writer& out, uint32_t field, AppId id);

// Writes ids, which mostly repeat the attempt of the one before.
class IdWriter {
 public:
  // Valid until the next call.
  std::string_view operator()(ContainerId id);

 private:
  AttemptId attempt_{.number = -1};
  std::string bytes_;
  size_t attempt_size_ = 0;
};

// Writes containers with their signed tokens. What neighbours have in common is encoded once.
class ContainerWriter {
 public:
  ContainerWriter(const cluster::Cluster& cluster, const Keys& keys)
      : cluster_(cluster), keys_(keys) {}

  // A Container message, valid until the next call.
  std::string_view operator()(const cluster::Container& container);

 private:
  void prepare_for(const cluster::Container& container);

  const cluster::Cluster& cluster_;
  const Keys& keys_;
  const cluster::Container* like_ = nullptr;
  IdWriter id_;
  std::string identifier_tail_;  // All that follows the node's address.
  std::string container_tail_;
  std::string identifier_;
  std::string token_;
  std::string container_;
};

}  // namespace heddle::api::yarn
