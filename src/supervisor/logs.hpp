#pragma once

#include <cstdint>

namespace heddle::supervisor {

// Copies one of the command's output streams from a pipe to a log file.
struct Capture {
  int pipe = -1;  // -1 once every writer has closed it.
  int file = -1;

  // Returns the number of bytes taken from the pipe, which is 0 if it is empty.
  int64_t pump();
};

// Drops the oldest bytes of each file in `folder` that holds more than `cap`. True if one did.
bool cap_logs(const char* folder, int64_t cap);

}  // namespace heddle::supervisor
