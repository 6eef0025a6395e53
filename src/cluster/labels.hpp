#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cluster/node.hpp"

namespace heddle::cluster {

class Cluster;

struct LabelRecord {
  std::map<std::string, bool> exclusive;        // By label.
  std::map<std::string, std::string> assigned;  // By "host:port", or by host for all its nodes.
};

// Node labels, and the partition that each node belongs in. Each change is all or nothing.
class Labels {
 public:
  explicit Labels(Cluster& cluster) : cluster_(cluster) {}

  void restore(LabelRecord record);
  const LabelRecord& record() const { return record_; }

  // Each label comes with whether it is exclusive.
  void add(const std::vector<std::pair<std::string, bool>>& labels);
  void remove(const std::vector<std::string>& labels);
  // Each node or host comes with its label, or with "" for none.
  void assign(const std::vector<std::pair<std::string, std::string>>& labels,
              bool only_known_nodes);

  scheduler::Partition& partition_of(const Node& node) const;
  void check_enabled() const;

 private:
  void apply();

  Cluster& cluster_;
  LabelRecord record_;
};

}  // namespace heddle::cluster
