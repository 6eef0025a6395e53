#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace heddle::cluster {

struct PortRange {
  int32_t first = 0;
  int32_t last = 0;

  auto operator<=>(const PortRange&) const = default;
};

// What frameworks share out on a node, and queues do not count.
struct Extras {
  int64_t disk_mb = 0;
  std::vector<PortRange> ports;  // In order, and neither overlapping nor adjacent.

  void add_ports(const std::vector<PortRange>& ranges);
  // Takes away as much of `part` as there is.
  void remove(const Extras& part);
  bool holds(const Extras& part) const;
  // "100 MB of disk, ports 80-81", or "" for nothing.
  std::string describe() const;
};

}  // namespace heddle::cluster
