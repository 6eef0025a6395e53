#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "io/protobuf.hpp"
#include "load/driver.hpp"
#include "load/meter.hpp"
#include "security/keys.hpp"

namespace heddle::load {

// A ContainerId message, reduced to what tells containers apart within one run.
struct ContainerKey {
  int32_t app = 0;
  int64_t sequence = 0;

  static ContainerKey parse(std::string_view container_id);
  uint64_t packed() const { return uint64_t{static_cast<uint32_t>(app)} << 40 | sequence; }
};

struct Container {
  uint64_t key = 0;
  const Size* size = nullptr;
  int64_t* memory_in_use = nullptr;  // Its master's account.
  int32_t beats_left = 0;            // Heartbeats that will still report it running.
  bool killed = false;
  uint8_t id_size = 0;
  std::array<char, 34> id{};  // The ContainerId message, as it was granted.
};

// Plays the NodeManagers. Like a real one, each reports every running container in every heartbeat,
// and a container's end in just one.
class Nodes {
 public:
  struct Tally {
    int64_t heartbeats = 0;
    int64_t kills = 0;
    Latencies latencies;
  };

  // Returns once all are registered and labelled. From then on they send heartbeats.
  explicit Nodes(Driver& driver);

  size_t size() const { return nodes_.size(); }
  const std::string& label_of(size_t node) const { return nodes_[node].group->label; }
  const security::MasterKey& container_key() const { return *container_key_; }
  int64_t running() const { return running_; }
  double share_in_use(size_t resource) const;

  // Ends the run if the node has no room.
  void launch(size_t node, const Container& container);

  Tally tally;

 private:
  struct Node {
    const NodeGroup* group = nullptr;
    std::string id;  // A NodeId message.
    std::vector<Container> containers;
    Resources used;
    // Granted beyond its size, which only kills that it has yet to hear of can explain.
    Resources excess;
    int32_t beats_in_excess = 0;
    int32_t response_id = 0;
    bool calling = false;
  };

  rpc::Client& connection_of(size_t node) { return connections_[node % connections_.size()]; }
  void register_node(size_t index, std::function<void()> done);
  void apply_labels();
  void await_active();

  void tick();
  void send_heartbeat(size_t index);
  void report_containers(Node& node, pb::Writer& status);
  void obey(size_t index, std::string_view orders);
  void kill(Node& node, uint64_t key);
  void free_room(Node& node, const Container& container);

  Driver& driver_;
  std::vector<Node> nodes_;
  std::deque<rpc::Client> connections_;
  std::optional<security::MasterKey> container_key_;
  std::string known_keys_;  // Those two fields of a heartbeat.
  Resources capacity_;
  Resources used_;
  int64_t running_ = 0;

  io::Timer ticker_;
  Time started_;
  size_t turns_taken_ = 0;
  std::string request_;
};

}  // namespace heddle::load
