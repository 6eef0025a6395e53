#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "config/configuration.hpp"

namespace heddle::config {
namespace {

constexpr size_t kMaxSubstitutions = 100;
constexpr size_t kMaxGrowth = 1 << 20;

using Table = std::map<std::string, std::string, std::less<>>;

std::optional<std::string> environment(std::string_view name) {
  const char* value = std::getenv(std::string(name).c_str());
  return value ? std::optional<std::string>(value) : std::nullopt;
}

// NAME, NAME-default (if unset) or NAME:-default (if unset or empty).
std::optional<std::string> environment_or_default(std::string_view reference) {
  const size_t dash = reference.find('-');
  if (dash == std::string_view::npos) return environment(reference);
  const bool colon = dash > 0 && reference[dash - 1] == ':';
  auto value = environment(reference.substr(0, dash - colon));
  if (!value || (colon && value->empty())) value = reference.substr(dash + 1);
  return value;
}

// What the JVM and Hadoop's start scripts would define.
Table system_properties() {
  Table table{{"java.io.tmpdir", "/tmp"}, {"file.separator", "/"}, {"path.separator", ":"}};
  std::error_code ignored;
  table["user.dir"] = std::filesystem::current_path(ignored);
  passwd entry{};
  passwd* user = nullptr;
  char strings[16384];
  getpwuid_r(geteuid(), &entry, strings, sizeof strings, &user);
  table["user.name"] = user ? user->pw_name : std::to_string(geteuid());
  if (user) table["user.home"] = user->pw_dir;
  for (const auto& [name, variable] : Table{{"java.home", "JAVA_HOME"},
                                            {"hadoop.home.dir", "HADOOP_HOME"},
                                            {"yarn.home.dir", "HADOOP_YARN_HOME"},
                                            {"hadoop.log.dir", "HADOOP_LOG_DIR"},
                                            {"yarn.log.dir", "HADOOP_LOG_DIR"}}) {
    if (const auto value = environment(variable)) table[name] = *value;
  }
  return table;
}

// The first ${...} with no space or further dollar inside, or an empty view.
std::string_view first_reference(std::string_view text) {
  for (size_t start = text.find("${"); start != std::string_view::npos;) {
    const size_t end = text.find_first_of("} $", start + 2);
    if (end == std::string_view::npos) break;
    if (text[end] == '}' && end > start + 2) return text.substr(start, end + 1 - start);
    start = text.find("${", end);
  }
  return {};
}

}  // namespace

std::optional<std::string> Configuration::variable(std::string_view name) const {
  static const Table system = system_properties();
  // The defaults that site files are known to refer to.
  static const Table defaults{{"hadoop.tmp.dir", "/tmp/hadoop-${user.name}"},
                              {"yarn.resourcemanager.hostname", "127.0.0.1"},
                              {"yarn.nodemanager.hostname", "127.0.0.1"},
                              {"yarn.resourcemanager.max-completed-applications", "50000"}};
  if (name.starts_with("env.")) {
    if (auto value = environment_or_default(name.substr(4))) return value;
  }
  if (const auto found = system.find(name); found != system.end()) return found->second;
  if (const auto found = entries_.find(name); found != entries_.end()) return found->second.value;
  if (const auto found = defaults.find(name); found != defaults.end()) return found->second;
  return std::nullopt;
}

std::string Configuration::expand(std::string_view text) const {
  std::string result(text);
  std::vector<std::string> replaced;
  while (replaced.size() < kMaxSubstitutions) {
    const std::string_view reference = first_reference(result);
    if (reference.empty()) return result;
    // Hadoop stops at the first variable that it does not know.
    const auto value = variable(reference.substr(2, reference.size() - 3));
    if (!value) return result;
    replaced.emplace_back(reference);
    result.replace(reference.data() - result.data(), reference.size(), *value);
    if (result.size() > text.size() + kMaxGrowth) throw Refusal("It grows by more than 1 MiB.");
  }
  const auto again = std::find(replaced.rbegin() + 1, replaced.rend(), replaced.back());
  if (again == replaced.rend()) {
    throw Refusal(fmt::format("It takes more than {} substitutions.", kMaxSubstitutions));
  }
  throw Refusal(fmt::format("Its variables go round in a circle: {}.",
                            fmt::join(again.base() - 1, replaced.end(), " -> ")));
}

}  // namespace heddle::config
