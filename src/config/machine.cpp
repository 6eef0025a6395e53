#include "config/machine.hpp"

#include <absl/strings/str_split.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

namespace heddle::config {
namespace {

namespace fs = std::filesystem;

// 0 for a missing file, and for the "max" and -1 that stand for no limit.
int64_t limit_in(const fs::path& file, int position = 0) {
  std::ifstream stream(file);
  int64_t number = 0;
  for (int i = 0; i <= position; ++i) stream >> number;
  return stream ? std::max<int64_t>(number, 0) : 0;
}

void narrow_to_group(MachineSize& size, const fs::path& group) {
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    if (const int64_t bytes = limit_in(group / file)) {
      size.memory_mb = std::min(size.memory_mb, bytes >> 20);
    }
  }
  for (const auto& [quota, period] :
       {std::pair(limit_in(group / "cpu.max"), limit_in(group / "cpu.max", 1)),
        std::pair(limit_in(group / "cpu.cfs_quota_us"), limit_in(group / "cpu.cfs_period_us"))}) {
    if (quota == 0 || period == 0) continue;
    size.cores = static_cast<int32_t>(std::min<int64_t>(size.cores, (quota + period - 1) / period));
  }
}

}  // namespace

MachineSize within_cgroups(MachineSize size, const fs::path& membership, const fs::path& mounts) {
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    // "id:controllers:path". Version 2 names no controllers, and is mounted at the top.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    fs::path group = mounts / fields[1];
    narrow_to_group(size, group);
    for (const fs::path& name : fs::path(fields[2]).relative_path()) {
      narrow_to_group(size, group /= name);
    }
  }
  return size;
}

MachineSize measure_machine() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const MachineSize whole{
      .memory_mb = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20,
      .cores = known ? CPU_COUNT(&allowed) : static_cast<int32_t>(sysconf(_SC_NPROCESSORS_ONLN))};
  return within_cgroups(whole, "/proc/self/cgroup", "/sys/fs/cgroup");
}

std::optional<fs::path> find_java_home() {
  const char* path = std::getenv("PATH");
  const std::vector<std::string> folders = absl::StrSplit(path != nullptr ? path : "", ':');
  for (const std::string& folder : folders) {
    std::error_code missing;
    const fs::path java = fs::canonical(fs::path(folder) / "java", missing);
    if (!missing && access(java.c_str(), X_OK) == 0) return java.parent_path().parent_path();
  }
  return std::nullopt;
}

}  // namespace heddle::config
