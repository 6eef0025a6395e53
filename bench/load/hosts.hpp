#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <string_view>

// The simulated machines' names are loopback addresses, 127.RACK.RACK.SLOT, which cost neither
// manager a look-up. Nothing ever connects to them.
namespace heddle::load {

inline constexpr size_t kNodesPerRack = 40;
inline constexpr int kNodePort = 45454;

inline size_t rack_of(size_t node) { return node / kNodesPerRack; }

inline std::string rack_name(size_t rack) { return fmt::format("/rack{}", rack); }

inline std::string host_name(size_t node) {
  return fmt::format("127.{}.{}.{}", 1 + rack_of(node) / 256, rack_of(node) % 256,
                     1 + node % kNodesPerRack);
}

// Some other number for some other name.
inline size_t node_named(std::string_view host) {
  size_t parts[4] = {};
  size_t part = 0;
  for (const char c : host) {
    if (c == '.') {
      part = (part + 1) % 4;
    } else {
      parts[part] = parts[part] * 10 + (c - '0');
    }
  }
  return ((parts[1] - 1) * 256 + parts[2]) * kNodesPerRack + parts[3] - 1;
}

}  // namespace heddle::load
