#pragma once

#include <span>
#include <string>

#include "cluster/run.hpp"

namespace heddle::cluster {

class Cluster;

// When and where a supervised task runs again.
//
// Never while its last copy may be alive. Either its node has reported that copy's end, or the
// copy's lease has run out: the node renews the lease with each answered heartbeat, unless it has
// been told to stop the copy, and the copy's supervisor kills it when the lease is over.
class Supervision {
 public:
  explicit Supervision(Cluster& cluster) : cluster_(cluster) {}

  // After a restart of the manager.
  void resume(Run& run, Task& task);
  // The task's exit status is set. `may_linger` says that it was not the node that reported it.
  void on_failed(Run& run, Task& task, bool may_linger);
  // All that the node has, before its delivered orders are replaced.
  void on_heartbeat(Node& node, std::span<const ContainerReport> reports);
  // Runs again the tasks whose wait is over. Returns when the next one's is.
  Time retry_due(Run& run);

  // Keeps the application off the nodes where a task has failed twice, for as long as some other
  // node could run it.
  void avoid_bad_nodes(Run& run);

 private:
  void await_end(Run& run, Task& task);
  void on_gone(Run& run, Task& task, int32_t exit_status);
  void retry(Run& run, Task& task);
  void wait_until(Run& run, Task& task, Time time);

  Cluster& cluster_;
};

}  // namespace heddle::cluster
