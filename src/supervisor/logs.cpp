#include "supervisor/logs.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>

#include "supervisor/log_cap.hpp"

namespace heddle::supervisor {
namespace {

constexpr int64_t kBlock = 4096;

bool cap_log(int log, int64_t size, int64_t cap) {
  if (size - dropped_bytes(log) <= cap) return false;
  const int64_t dropped = (size - cap / 4 * 3) / kBlock * kBlock;
  std::string mark = std::string(kCapMarkStart) + std::to_string(dropped);
  mark.append(kCapMarkEnd).resize(kBlock);
  // The mark goes first, so a reader that checks it after reading never takes the hole for output.
  return pwrite(log, mark.data(), mark.size(), 0) == kBlock &&
         fallocate(log, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, kBlock, dropped - kBlock) == 0;
}

}  // namespace

int64_t Capture::pump() {
  static std::array<char, size_t{64} * 1024> buffer;
  if (pipe < 0) return 0;
  const ssize_t size = read(pipe, buffer.data(), buffer.size());
  if (size < 0 && errno == EAGAIN) return 0;
  if (size <= 0) {
    close(pipe);
    pipe = -1;
    return 0;
  }
  // A full disk loses output rather than stalling the command.
  for (ssize_t done = 0, written = 0; done < size; done += written) {
    written = write(file, buffer.data() + done, size - done);
    if (written <= 0) break;
  }
  return size;
}

bool cap_logs(const char* folder, int64_t cap) {
  DIR* listing = cap > 0 ? opendir(folder) : nullptr;
  if (listing == nullptr) return false;
  bool capped = false;
  while (const dirent* entry = readdir(listing)) {
    struct stat status{};
    if (fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    // A file with another name elsewhere is more than a log.
    if (!S_ISREG(status.st_mode) || status.st_nlink != 1 || status.st_size <= cap) continue;
    const int log = openat(dirfd(listing), entry->d_name, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    if (log < 0) continue;
    capped |= cap_log(log, status.st_size, cap);
    close(log);
  }
  closedir(listing);
  return capped;
}

}  // namespace heddle::supervisor
