#pragma once

#include <cstdint>
#include <ctime>

// What a node and a container's supervisor say to each other. A supervisor outlives the node that
// started it, so a newer node must still understand Order and Outcome.
namespace heddle::supervisor {

inline constexpr uint32_t kFormatVersion = 1;

// The supervisor is the only reader of this FIFO. A node that opens it for writing therefore knows
// that the supervisor lives, and sees an error on it when it ends: no process id is ever stored.
inline constexpr int kOrdersFd = 3;
inline constexpr int kOutcomeFd = 4;
inline constexpr int kPlanFd = 5;

// The clock of leases. It is the same for all processes, and goes on while the machine sleeps.
inline int64_t uptime_ms() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

struct Limits {
  int64_t memory_bytes = 0;  // 0: none.
  int64_t log_bytes = 0;     // For each file. 0: none.
  int64_t kill_delay_ms = 250;
  int64_t watch_interval_ms = 1000;
  int64_t lease_end_ms = 0;  // The uptime at which everything is killed. 0: never.
};

// Followed by NUL-terminated strings: the working folder, the log folder, the names of the files
// for standard output and error, the arguments, and the environment.
struct PlanHeader {
  Limits limits;
  uint32_t arguments = 0;
  uint32_t variables = 0;
};

struct Order {
  enum class Kind : int64_t {
    stop = 1,          // `value` comes back as Outcome::stop_code.
    signal = 2,        // `value` goes to the command's process group.
    limit_memory = 3,  // `value` is in bytes.
    renew_lease = 4,   // `value` is the new Limits::lease_end_ms.
  };

  Kind kind;
  int64_t value;
};

// The node makes the file, and the supervisor overwrites it with one small write. That cannot be
// seen half done, and needs no free space.
struct Outcome {
  enum class Cause : uint32_t {
    unknown = 0,  // The supervisor still runs, or was killed.
    command_ended = 1,
    stopped = 2,
    out_of_memory = 3,
    lease_over = 4,
  };

  uint32_t version = kFormatVersion;
  Cause cause = Cause::unknown;
  int32_t wait_status = 0;  // The command's, as waitpid gives it.
  int32_t stop_code = 0;    // 0 if the supervisor itself was sent SIGTERM.
  int64_t peak_bytes = 0;
  int64_t limit_bytes = 0;
};

}  // namespace heddle::supervisor
