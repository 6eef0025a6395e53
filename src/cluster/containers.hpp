#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cluster/run.hpp"
#include "scheduler/scheduler.hpp"

namespace heddle::cluster {

class Cluster;

// The lives of containers, between the scheduler, their nodes and whoever plays their master.
class Containers final : public scheduler::Listener {
 public:
  explicit Containers(Cluster& cluster) : cluster_(cluster) {}

  // Null unless the container holds room.
  Container* find_live(ContainerId id) const;

  // The caller has the scheduler charge for it.
  Container& make(const scheduler::Allocation& grant);
  void on_report(Node& node, const ContainerReport& report);
  // Takes a container of an earlier epoch back on the books, if its application still wants it.
  void adopt(Node& node, const SurvivorReport& report);
  // A stored launch that its node does not know of, or whose node never came back.
  void on_missing(ContainerId id, const Node& node, bool node_answered);
  void on_launched(ContainerId id);
  void on_launch_failed(ContainerId id, std::string_view reason);
  void signal(ContainerId id, Signal signal, const Identity& who);

  // Ends a container and has its node stop it. This may end its application too.
  void stop(Container& container, int32_t exit_status, std::string_view diagnostics);
  void abort(const std::vector<ContainerId>& ids, std::string_view diagnostics);
  // The same with nobody left to tell.
  void discard(Container& container);
  // Its room stays taken until its node reports the end.
  void order_stop(const Container& container);
  // Stops those that were granted long ago and never started. Returns when to look again.
  Time expire_unstarted(Run& run);
  // After the container's size has changed.
  void on_resized(Container& container, const Resources& before);

  scheduler::Allocation& on_grant(const scheduler::Allocation& grant) override;
  void on_grown(scheduler::Allocation& allocation, const Resources& before) override;
  void on_preempt(scheduler::Allocation& allocation, const std::string& reason) override;
  void on_warning(const std::string& sentence) override;

 private:
  Container& add(Run& run, const scheduler::Allocation& allocation, int32_t attempt,
                 int64_t number);
  void account_for(Run& run, const Resources& size, int sign);
  void mark_running(Container& container);
  void release(Container& container);
  void end(Container& container, int32_t exit_status, std::string_view diagnostics);

  Cluster& cluster_;
};

}  // namespace heddle::cluster
