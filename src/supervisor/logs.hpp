#pragma once

#include <cstdint>
#include <optional>

namespace heddle::supervisor {

// Copies one of the command's output streams from a pipe to a log file.
struct Capture {
  int pipe = -1;  // -1 once every writer has closed it.
  int file = -1;

  // Returns the number of bytes taken from the pipe, which is 0 if it is empty.
  int64_t pump();
};

struct Capping {
  bool dropped = false;
  std::optional<int64_t> awaited;  // The bookmark for whose sake a log was left over the cap.
};

// Drops the oldest bytes of each file in `folder` that holds more than `cap`. If `patient`, one may
// hold half as much again while a follower has yet to read those bytes.
Capping cap_logs(const char* folder, int64_t cap, bool patient);

}  // namespace heddle::supervisor
