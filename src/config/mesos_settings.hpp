#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/time.hpp"

namespace heddle::config {

class Configuration;

struct MesosRole {
  std::string queue;         // Empty: the queue of the role's name.
  int32_t max_per_node = 0;  // Of each framework's tasks. Zero: no cap.
};

struct MesosSettings {
  Duration offer_lease{5000};
  // The room that is gathered for a framework until its tasks show their size.
  int64_t first_offer_mb = 2048;
  std::map<std::string, MesosRole> roles;
};

MesosSettings read_mesos_settings(const Configuration& configuration);

// What a node has for frameworks besides its resources.
struct AgentSettings {
  int64_t disk_mb = -1;  // Negative: what is free in its first local folder.
  std::vector<std::pair<int32_t, int32_t>> ports{{31'000, 32'000}};
  std::map<std::string, std::string> attributes;

  // Keeps one of so many equal parts of each range, for nodes that share a machine.
  void share_ports(int32_t part, int32_t parts);
};

AgentSettings read_agent_settings(const Configuration& configuration);

}  // namespace heddle::config
