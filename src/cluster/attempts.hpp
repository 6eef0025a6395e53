#pragma once

#include <string>
#include <string_view>

#include "cluster/run.hpp"

namespace heddle::cluster {

class Cluster;

// The lives of attempts: getting an application a master, and another when that one fails.
class Attempts {
 public:
  explicit Attempts(Cluster& cluster) : cluster_(cluster) {}

  void begin(Run& run);
  // After a restart of the manager.
  void resume(Run& run);

  void on_master_granted(Container& container);
  void on_master_ended(Run& run, int32_t exit_status, std::string_view diagnostics);
  void fail_on_request(AttemptId id, const Identity& who);
  // Fails the attempt if its master has been silent for too long. Returns when to look again.
  Time check_liveness(Run& run);

 private:
  void ask_for_master(Run& run);
  void watch(Run& run);
  void fail(Run& run, const std::string& diagnostics, bool at_fault);
  int32_t max_attempts(const Run& run) const;
  int32_t recent_faults(const Run& run) const;

  Cluster& cluster_;
};

Launch launch_of(const Container& container);

// "exited with status 1", or what one of YARN's own statuses means.
std::string describe_exit(int32_t exit_status);
// Whether the cluster, and not the container, brought that end about.
bool is_blameless(int32_t exit_status);

}  // namespace heddle::cluster
