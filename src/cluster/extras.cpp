#include "cluster/extras.hpp"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

namespace heddle::cluster {

void Extras::add_ports(const std::vector<PortRange>& ranges) {
  std::vector<PortRange> all = std::exchange(ports, {});
  all.insert(all.end(), ranges.begin(), ranges.end());
  std::ranges::sort(all);
  for (const PortRange& range : all) {
    if (ports.empty() || range.first - 1 > ports.back().last) ports.push_back(range);
    ports.back().last = std::max(ports.back().last, range.last);
  }
}

void Extras::remove(const Extras& part) {
  disk_mb = std::max<int64_t>(disk_mb - part.disk_mb, 0);
  if (part.ports.empty()) return;
  auto gap = part.ports.begin();
  for (PortRange rest : std::exchange(ports, {})) {
    for (; gap != part.ports.end() && gap->first <= rest.last; ++gap) {
      if (gap->first > rest.first) ports.push_back({rest.first, gap->first - 1});
      rest.first = std::max(rest.first, gap->last + 1);
      if (gap->last > rest.last) break;  // It may reach into the next range.
    }
    if (rest.first <= rest.last) ports.push_back(rest);
  }
}

bool Extras::holds(const Extras& part) const {
  Extras beyond = part;
  beyond.remove(*this);
  return beyond.disk_mb == 0 && beyond.ports.empty();
}

std::string Extras::describe() const {
  std::string text = disk_mb > 0 ? absl::StrCat(disk_mb, " MB of disk") : "";
  for (const PortRange& range : ports) {
    const char* lead = &range != ports.data() ? "," : text.empty() ? "ports " : ", ports ";
    absl::StrAppend(&text, lead, range.first, "-", range.last);
  }
  return text;
}

}  // namespace heddle::cluster
