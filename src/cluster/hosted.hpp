#pragma once

#include <string_view>

#include "cluster/run.hpp"

namespace heddle::cluster {

class Cluster;

// Plays the master for applications that have none: asks for a container for each task, stores
// the launch before it is sent, and ends the application with its last task.
//
// A task runs at most once, unless it is supervised; then Supervision runs it again when it fails.
class Hosted {
 public:
  explicit Hosted(Cluster& cluster) : cluster_(cluster) {}

  void begin(Run& run, int32_t tasks);
  // After a restart of the manager.
  void resume(Run& run);

  void on_granted(Container& container);
  void launch(Task& task, Container& container);
  // Does not call the scheduler.
  void mark_running(Run& run);
  void on_started(const Container& container);
  void on_ended(const Container& container, int32_t exit_status, std::string_view diagnostics);
  void on_missing(Run& run, ContainerId container, bool node_answered, std::string_view why);
  // The application has ended ahead of some of its tasks.
  void on_concluded(Run& run);

  void enqueue(Run& run, Task& task);
  // `may_linger` says that it was not the task's node that reported the end.
  void end_task(Run& run, Task& task, int32_t exit_status, std::string_view diagnostics,
                bool may_linger);

  static const Resources& size_of(const Run& run, int32_t task);
  // The unfinished task whose stored launch this is, or -1.
  int32_t task_in(const Run& run, ContainerId container) const;

 private:
  void ask(Run& run);
  void conclude(Run& run);

  Cluster& cluster_;
};

}  // namespace heddle::cluster
