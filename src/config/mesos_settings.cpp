#include "config/mesos_settings.hpp"

#include <re2/re2.h>

#include "config/configuration.hpp"
#include "config/text.hpp"

namespace heddle::config {
namespace {

constexpr int64_t kMebibyte = int64_t{1} << 20;
constexpr int32_t kLastPort = 65'535;

}  // namespace

MesosSettings read_mesos_settings(const Configuration& configuration) {
  MesosSettings settings;
  settings.offer_lease = Duration(configuration.get_int(
      "heddle.mesos.offer-lease-ms", settings.offer_lease.count(), 100, 3'600'000));
  settings.first_offer_mb =
      configuration.get_int("heddle.mesos.first-offer-mb", settings.first_offer_mb, 32, INT32_MAX);
  const std::string prefix = "heddle.mesos.role.";
  for (const auto& [name, entry] : configuration.with_prefix(prefix)) {
    const size_t dot = name.rfind('.');
    const std::string role = name.substr(prefix.size(), dot - prefix.size());
    if (name.ends_with(".queue")) settings.roles[role].queue = configuration.get(name, "");
    if (name.ends_with(".max-per-node"))
      settings.roles[role].max_per_node = configuration.get_int(name, 0, 0, INT32_MAX);
  }
  return settings;
}

AgentSettings read_agent_settings(const Configuration& configuration) {
  AgentSettings settings;
  if (constexpr auto kDisk = "heddle.node.disk"; configuration.get(kDisk))
    settings.disk_mb = configuration.get_bytes(kDisk, 0, kMebibyte) / kMebibyte;

  constexpr auto kPorts = "heddle.node.ports";
  if (const auto ports = configuration.get(kPorts)) {
    settings.ports.clear();
    for (const std::string& range : split(*ports, ",[]")) {
      auto& [first, last] = settings.ports.emplace_back();
      if (RE2::FullMatch(range, R"((\d+))", &first)) last = first;
      RE2::FullMatch(range, R"((\d+) *- *(\d+))", &first, &last);
      if (first < 1 || last < first || last > kLastPort)
        throw configuration.refusal(kPorts, "is not a list of ports such as 8080,31000-32000.");
    }
  }

  constexpr auto kAttributes = "heddle.node.attributes";
  for (const std::string& attribute : split(configuration.get(kAttributes, ""), ";\n")) {
    std::string name;
    std::string value;
    if (!RE2::FullMatch(attribute, R"(([^:]+?) *: *(.+))", &name, &value) ||
        !settings.attributes.emplace(name, value).second) {
      throw configuration.refusal(kAttributes,
                                  "is not a list such as rack:r1;ssd:true, with each name once.");
    }
  }
  return settings;
}

void AgentSettings::share_ports(int32_t part, int32_t parts) {
  for (auto& [first, last] : ports) {
    const int64_t count = last - first + 1;
    last = first + static_cast<int32_t>(count * (part + 1) / parts) - 1;
    first += static_cast<int32_t>(count * part / parts);
  }
  std::erase_if(ports, [](const auto& range) { return range.second < range.first; });
}

}  // namespace heddle::config
