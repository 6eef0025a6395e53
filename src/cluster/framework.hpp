#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "cluster/application.hpp"
#include "cluster/node.hpp"

// What the manager holds of a Mesos framework while it runs. None of it is stored.
namespace heddle::cluster {

// Room that a framework may fill with tasks, charged to its queue until it answers.
struct Offer : scheduler::Allocation {
  int64_t number = 0;
  Extras extras;
  Resources room;  // All that the node had free then.
  Time made;
  Time yields_at;  // From then on it gives way to other work.

  Node& host() const { return static_cast<Node&>(*node); }
};

struct TaskUpdate {
  enum class State {
    staging,
    starting,
    running,
    finished,
    failed,
    killed,
    lost,
    dropped,
    unknown,
    error
  };
  enum class Cause {
    none,
    reconciliation,
    invalid_offer,
    invalid_task,
    node_cap,
    not_launched,
    out_of_memory,
    preempted,
    node_lost
  };

  std::string task;
  std::string node;
  State state = State::staging;
  Cause cause = Cause::none;
  std::string message;
  Time time;
  int64_t receipt = 0;  // What acknowledges it; zero if nothing has to.
};

// What the framework's scheduler is to be told, in this order.
struct FrameworkNews {
  std::vector<int64_t> rescinded;
  std::vector<TaskUpdate> updates;
  std::vector<const Node*> lost_nodes;
  std::vector<int64_t> offered;
};

struct Framework {
  struct Rescinded {
    Node* node = nullptr;
    const char* why = "";
  };
  struct Resend {
    Time due;
    Duration interval;
  };

  bool connected = false;
  bool suppressed = false;
  Time abandoned_at = kNever;
  FrameworkNews news;  // Kept only while it is connected.

  std::map<int64_t, Offer> offers;                         // By number, and so by age.
  std::map<int64_t, Rescinded> rescinded;                  // The latest ones.
  absl::btree_set<std::pair<Time, uint32_t>> filter_ends;  // With the nodes' indices.
  bool declining = false;     // Its last answer launched nothing, or never came.
  Time aside_until = kNever;  // Never, unless its standing ask is withdrawn for now.

  absl::flat_hash_map<std::string, int32_t> tasks;  // Positions in Application::tasks, by id.
  std::deque<int32_t> settled_tasks;  // Ended and acknowledged. New tasks take the oldest's places.
  absl::flat_hash_map<int32_t, Resend> unacknowledged;
  absl::btree_set<std::pair<Time, int32_t>> resends;
};

}  // namespace heddle::cluster
