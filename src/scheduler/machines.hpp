#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "scheduler/measure.hpp"
#include "scheduler/node_set.hpp"
#include "scheduler/resources.hpp"

namespace heddle::scheduler {

class Allocation;
struct Ask;
struct Hold;
struct Partition;
struct Seat;

// Counts grants and releases, so that "since" and "newest" need no clock.
using Moment = uint64_t;

// A name that asks and blacklists use for some nodes: a rack, a host or one node's address.
struct Place {
  std::string name;
  std::vector<uint32_t> nodes;
  size_t cursor = 0;                  // Where the next search of `nodes` starts.
  absl::flat_hash_set<Ask*> waiters;  // They prefer this place, and found it full.

  bool is_rack() const { return name.starts_with('/'); }
};
// A place exists while a node, an ask or a blacklist names it.
using PlaceRef = std::shared_ptr<Place>;

// The scheduler's side of a node. Its owner keeps it at one address for good.
struct Node {
  Resources room;  // What is neither used nor held; nothing while the node is closed or silent.
  Resources used;
  Resources total;
  uint32_t index = 0;
  bool open = false;
  bool silent = false;  // Late with its heartbeats: it gets no work, but still counts for sizes.
  bool hosts = false;   // It can run the tasks of hosted applications.
  Partition* partition = nullptr;  // Null while the node is not a member.
  Moment released_at = 0;
  std::vector<Allocation*> allocations;
  std::vector<Hold*> holds;        // Oldest first.
  std::array<PlaceRef, 3> places;  // The node itself, its host, its rack.

  const std::string& address() const { return places[0]->name; }
  Place& rack() const { return *places[2]; }
};

// One shape of container in one partition, with the nodes where it fits right now.
struct Lane {
  Resources shape;
  NodeSet fits;
  Partition* partition = nullptr;
  size_t seats = 0;
  Time last_used;
  std::vector<Hold*> holds;
  absl::flat_hash_set<Seat*> barred;  // Their applications blacklist every node in `fits`.
};

struct Partition {
  std::string name;  // The node label; empty for the default partition.
  bool exclusive = true;
  bool declared = true;  // False once its label has been removed.
  Resources total;       // Of its open nodes, and what still runs on its closed ones.
  Measure measure;       // In MB, or in the MB that are the same share of the partition.
  NodeSet nodes;
  uint32_t cursor = 0;  // Placement goes round the nodes, which spreads the load.
  size_t holds = 0;
  std::vector<std::unique_ptr<Lane>> lanes;
  absl::flat_hash_map<Resources, Lane*> lane_by_shape;
  Resources widest_shape;  // Room that holds this holds every lane's shape.
};

struct NodeSpec {
  std::string address;
  std::string host;
  std::string rack;
  Resources total;
};

// Knows where there is room: nodes by partition, by place and by the shapes that fit on them.
class Machines {
 public:
  Machines();
  Machines(const Machines&) = delete;
  Machines& operator=(const Machines&) = delete;

  Partition& add_partition(std::string name, bool exclusive);
  Partition* find_partition(const std::string& name);
  Partition& default_partition() { return partitions_.front(); }
  std::deque<Partition>& partitions() { return partitions_; }
  const std::deque<Partition>& partitions() const { return partitions_; }

  // Gives a node its index, once.
  void enrol(Node& node);
  // The node starts closed.
  void join(Node& node, const NodeSpec& spec, Partition& partition);
  // The node must be closed and empty.
  void leave(Node& node);
  // The node must be closed.
  void move(Node& node, Partition& partition);
  void set_open(Node& node, bool open);
  // `change` is negative when a container ends.
  void use(Node& node, const Resources& change);
  // After the node's holds have changed.
  void update_room(Node& node);

  Node& node(uint32_t index) const { return *nodes_[index]; }
  // Of each resource, the most that any node has had.
  const Resources& largest_node() const { return largest_node_; }

  PlaceRef place(absl::string_view name);
  Place* find_place(absl::string_view name) const;

  Lane& lane(Partition& partition, const Resources& shape, Time now);
  // Lanes outlive their asks for a while, because making one visits every node.
  void drop_idle_lanes(Time now);

  // Set when a partition's total has changed, and cleared by whoever sizes the queues.
  bool totals_changed = false;
  // Nodes that have gained room, and lanes with barred seats that have gained a node.
  std::vector<Node*> roomier_nodes;
  std::vector<Lane*> widened_lanes;

 private:
  void set_room(Node& node, const Resources& room);

  absl::flat_hash_map<std::string, std::weak_ptr<Place>> places_;
  std::deque<Partition> partitions_;
  std::vector<Node*> nodes_;
  Resources largest_node_;
};

}  // namespace heddle::scheduler
