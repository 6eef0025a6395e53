#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

namespace heddle::supervisor {

// Every process below this one. A subreaper adopts orphans, so none can leave the tree.
std::vector<pid_t> descendants();

// The memory that `processes` hold and the kernel cannot drop, in bytes. The quick count takes a
// page once for each process that shares it, and is used as long as it stays within `limit`.
int64_t real_memory(const std::vector<pid_t>& processes, int64_t limit);

}  // namespace heddle::supervisor
