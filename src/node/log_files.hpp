#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "node/files.hpp"

// Reading a container's logs, which blocks. The container can write anything into its log folder,
// so only plain files count, and neither they nor the two folders above them may be links.
namespace heddle::node {

struct LogFile {
  std::string name;
  int64_t size = 0;  // With any bytes that the cap dropped.
  Time modified;
};

// By name. Nothing if there is no such folder.
std::optional<std::vector<LogFile>> list_logs(const fs::path& folder);

struct LogPiece {
  std::string bytes;  // In place of bytes that the cap dropped, a line that says so.
  int64_t next = 0;   // The offset to go on from.
  int64_t file_size = 0;
  // While this is open, the cap waits for the reader to pass `next`.
  io::Descriptor bookmark{-1};
};

// Up to `most` bytes. A missing file reads as an empty one.
LogPiece read_log(const fs::path& folder, const std::string& name, int64_t offset, int64_t most);

}  // namespace heddle::node
