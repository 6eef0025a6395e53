#pragma once

#include <vector>

#include "scheduler/app.hpp"

namespace heddle::scheduler {

// Chooses the node for an ask: a preferred host, after a wait a preferred rack, then any node.
class Locality {
 public:
  struct Choice {
    Node* node = nullptr;
    Time relaxes_at = kNever;  // With no node: when the ask will settle for less.
  };

  Locality(Machines& machines, const SchedulerSpec& spec) : machines_(machines), spec_(spec) {}

  // A count of zero removes the preference.
  void prefer(Ask& ask, absl::string_view place, int64_t count, bool relax);
  void forget(Ask& ask);
  // After a change that may have made places usable again.
  void retry_all(Ask& ask);

  Choice choose(Seat& seat, Time now);
  // The ask has been granted a container on this node.
  void consume(Ask& ask, const Node& node);

  // The asks that waited for one of the node's places and now fit on it.
  std::vector<Ask*> claimants(const Node& node);
  bool has_waiters() const { return waiters_ > 0; }

  // Whether the ask could ever take the node, leaving room and delays aside.
  static bool permits(const Ask& ask, const Node& node) {
    return !ask.app->is_capped_on(node) && suits(ask, node);
  }
  // The same, leaving aside the application's cap for each node too.
  static bool suits(const Ask& ask, const Node& node);

  // Whether it permits every node that its kind of application can run on.
  static bool permits_all(const Ask& ask);

 private:
  void list(Ask& ask, Preference& preference);
  void unlist(Ask& ask, Preference& preference);
  void erase(Ask& ask, Place& place);

  Node* first_with_room(Ask& ask, std::vector<Place*>& places, const Lane& lane);
  Node* node_in(Place& place, const Ask& ask, const Lane& lane) const;
  Node* any_node(const Ask& ask, const Lane& lane) const;
  Duration delay(int64_t missed_offers, const Ask& ask) const;

  Machines& machines_;
  const SchedulerSpec& spec_;
  size_t waiters_ = 0;
};

}  // namespace heddle::scheduler
