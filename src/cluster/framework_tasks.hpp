#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/run.hpp"

namespace heddle::cluster {

class Cluster;

// A framework's tasks as its scheduler sees them. Each phase of a task is reported until it is
// acknowledged, and only then the next.
class FrameworkTasks {
 public:
  explicit FrameworkTasks(Cluster& cluster) : cluster_(cluster) {}

  // Why the framework cannot have this task, whatever it was offered.
  static std::optional<std::string> fault_of(const Run& run, const FrameworkTask& task);
  void start(Run& run, FrameworkTask own, Node& node, scheduler::AppAccount& account);
  // SIGTERM now, and SIGKILL after the grace; none means the task's own.
  void kill(Run& run, const std::string& id, const std::string& node,
            std::optional<Duration> grace);
  void acknowledge(Run& run, const std::string& id, int64_t receipt);
  // These report the latest state: of one task, known or not, and of all that are not settled.
  void reconcile(Run& run, const std::string& id, const std::string& node);
  void reconcile_all(Run& run);

  static TaskUpdate latest(const Task& task);
  static bool is_settled(const Task& task) { return task.own->acknowledged == TaskPhase::ended; }

  void resume(Run& run);
  // Before the change is stored.
  void on_changed(Run& run, Task& task);
  // At each heartbeat that finds the task's command running.
  void on_running(Container& container);
  void resend_all(Run& run);
  // Returns when the next one is due.
  Time resend_due(Run& run);

 private:
  Task& find_place(Run& run);
  void send_next(Run& run, const Task& task, Duration patience);

  Cluster& cluster_;
};

}  // namespace heddle::cluster
