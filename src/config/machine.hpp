#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace heddle::config {

struct MachineSize {
  int64_t memory_mb = 0;
  int32_t cores = 0;
};

// What this process may use: the machine, within its CPU affinity and its cgroups' limits.
MachineSize measure_machine();

// `size`, within the limits of the groups that `membership` (as /proc/self/cgroup) names under
// `mounts`, and of their ancestors.
MachineSize within_cgroups(MachineSize size, const std::filesystem::path& membership,
                           const std::filesystem::path& mounts);

// The installation that the `java` on PATH belongs to.
std::optional<std::filesystem::path> find_java_home();

}  // namespace heddle::config
