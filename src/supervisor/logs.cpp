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

std::optional<int64_t> find_bookmark(int folder, ino_t log, int64_t from, int64_t to) {
  struct flock range = bookmark_range(F_WRLCK, log, from, to - from);
  if (fcntl(folder, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) return std::nullopt;
  return range.l_start;
}

bool drop_before(int log, int64_t dropped) {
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

Capping cap_logs(const char* folder, int64_t cap, bool patient) {
  DIR* listing = cap > 0 ? opendir(folder) : nullptr;
  if (listing == nullptr) return {};
  Capping capping;
  while (const dirent* entry = readdir(listing)) {
    struct stat status{};
    if (fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    // A file with another name elsewhere is more than a log.
    if (!S_ISREG(status.st_mode) || status.st_nlink != 1 || status.st_size <= cap) continue;
    const int log = openat(dirfd(listing), entry->d_name, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    if (log < 0) continue;
    const int64_t first = dropped_bytes(log);
    if (const int64_t held = status.st_size - first; held > cap) {
      const int64_t next_first = (status.st_size - cap / 4 * 3) / kBlock * kBlock;
      const auto bookmark = find_bookmark(dirfd(listing), status.st_ino, first, next_first);
      if (bookmark && patient && held < cap / 2 * 3) {
        capping.awaited = bookmark;
      } else {
        capping.dropped |= drop_before(log, next_first);
      }
    }
    close(log);
  }
  closedir(listing);
  return capping;
}

}  // namespace heddle::supervisor
