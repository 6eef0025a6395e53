#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "scheduler/ledger.hpp"

namespace heddle::scheduler {

// The limit that keeps an application from starting.
struct Gate {
  enum class Kind { open, queue_parallel_apps, user_parallel_apps, queue_masters, user_masters };

  Kind kind = Kind::open;
  const Queue* queue = nullptr;
};

// Keeps applications in their queues, and lets them start as the limits on masters and on parallel
// applications allow.
class Admission {
 public:
  Admission(QueueTree& queues, Ledger& ledger) : queues_(queues), ledger_(ledger) {}

  // `admitted` passes the limits by, for an application that runs already.
  void enter(App& app, Queue& leaf, bool admitted);
  // The application must have no asks, and no allocations unless it enters another queue at once.
  void leave(App& app);
  void move(App& app, Queue& leaf);
  void set_priority(App& app, int32_t priority);

  Gate gate(const App& app) const;
  int64_t admitted_apps_of(const std::string& user) const;

  bool anyone_waits() const { return !waiting_leaves_.empty(); }
  // After a change that could lift any queue's limits.
  void reconsider_all();
  void admit_what_fits();

 private:
  void enlist(App& app);
  void delist(App& app);
  void count_admitted(App& app, int change);
  void detach(App& app, Queue& leaf, User& user);
  void admit_from(Queue& leaf);

  QueueTree& queues_;
  Ledger& ledger_;
  absl::flat_hash_map<std::string, int64_t> admitted_by_user_;
  absl::flat_hash_set<Queue*> waiting_leaves_;
  std::vector<Queue*> to_consider_;
};

}  // namespace heddle::scheduler
