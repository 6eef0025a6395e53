#include <fmt/format.h>

#include <algorithm>

#include "base/nearest.hpp"
#include "config/findings.hpp"
#include "config/scheduler_spec.hpp"
#include "config/text.hpp"

namespace heddle::config {
namespace {

class Editor {
 public:
  explicit Editor(Properties properties) : properties_(std::move(properties)) {}

  void remove(const std::string& path) {
    if (path == "root") throw Refusal("root cannot be removed.");
    require(path);
    const auto [parent, name] = divide(path);
    Children& children = children_of(parent);
    children.names.erase(name);
    std::erase(children.order, name);
    changed(parent, children.order.empty());
    const std::string prefix = name_of(path, "");
    properties_.erase(properties_.lower_bound(prefix), properties_.lower_bound(prefix + '\xFF'));
    lists_.erase(path);
    lists_.erase(lists_.lower_bound(path + '.'), lists_.lower_bound(path + ".\xFF"));
  }

  void add(const Mutation::QueueChange& change) {
    const auto [parent, name] = divide(change.path);
    if (parent.empty() || name.empty() || name.find_first_of(", \t\r\n*$") != std::string::npos) {
      throw Refusal(
          fmt::format("\"{}\" is not the full path of a queue that can be added.", change.path));
    }
    require(parent);
    Children& children = children_of(parent);
    if (!children.names.insert(name).second)
      throw Refusal(fmt::format("Queue {} exists already.", change.path));
    children.order.push_back(name);
    changed(parent, children.order.size() == 1);
    set_all(change);
  }

  void update(const Mutation::QueueChange& change) {
    if (!may_be_created(change.path)) require(change.path);
    set_all(change);
  }

  Properties finish(const Properties& global, Findings& findings) && {
    for (const auto& [path, children] : lists_) {
      if (children.changed)
        set(name_of(path, "queues"), fmt::format("{}", fmt::join(children.order, ",")));
    }
    for (const auto& [name, value] : global) {
      if (name.starts_with(kSchedulerPrefix)) {
        set(name, value);
      } else {
        findings.fault(fmt::format("{} cannot be changed this way: it does not begin with {}", name,
                                   kSchedulerPrefix));
      }
    }
    return std::move(properties_);
  }

 private:
  // Lists are parsed once and written once, however many queues a batch adds.
  struct Children {
    std::vector<std::string> order;
    std::set<std::string> names;
    bool changed = false;
  };

  static std::string name_of(const std::string& path, std::string_view key) {
    return fmt::format("{}{}.{}", kSchedulerPrefix, path, key);
  }

  static std::pair<std::string, std::string> divide(const std::string& path) {
    const size_t dot = path.rfind('.');
    if (dot == std::string::npos) return {"", path};
    return {path.substr(0, dot), path.substr(dot + 1)};
  }

  std::string value_of(const std::string& path, std::string_view key) const {
    const auto found = properties_.find(name_of(path, key));
    return found == properties_.end() ? "" : found->second;
  }

  Children& children_of(const std::string& path) {
    const auto [at, is_new] = lists_.try_emplace(path);
    if (is_new) {
      at->second.order = split(value_of(path, "queues"), ",\n");
      at->second.names.insert(at->second.order.begin(), at->second.order.end());
    }
    return at->second;
  }

  // A leaf and a parent have no ordering policy in common, so YARN drops it at the change.
  void changed(const std::string& parent, bool changed_role) {
    children_of(parent).changed = true;
    if (changed_role && !creates_queues(parent))
      properties_.erase(name_of(parent, "ordering-policy"));
  }

  bool creates_queues(const std::string& path) const {
    return lower(trim(value_of(path, "auto-queue-creation-v2.enabled"))) == "true" ||
           lower(trim(value_of(path, "auto-create-child-queue.enabled"))) == "true";
  }

  bool may_be_created(const std::string& path) const {
    for (std::string above = divide(path).first; !above.empty(); above = divide(above).first) {
      if (creates_queues(above)) return true;
    }
    return path.ends_with(".*");
  }

  void require(const std::string& path) {
    for (std::string at = path; at != "root";) {
      const auto [parent, name] = divide(at);
      if (parent.empty())
        throw Refusal(fmt::format("{} is not a full path, which begins with root.", path));
      const Children& children = children_of(parent);
      if (!children.names.contains(name)) {
        throw Refusal(fmt::format("There is no queue {}.{}", at, suggestion(name, children.order)));
      }
      at = parent;
    }
  }

  void set_all(const Mutation::QueueChange& change) {
    for (const auto& [key, value] : change.settings) set(name_of(change.path, key), value);
    if (change.settings.contains("queues")) lists_.erase(change.path);
  }

  void set(const std::string& name, const std::string& value) {
    if (value.empty()) {
      properties_.erase(name);
    } else {
      properties_[name] = value;
    }
  }

  Properties properties_;
  std::map<std::string, Children> lists_;
};

}  // namespace

Properties apply_mutation(Properties properties, const Mutation& mutation) {
  constexpr size_t kMaxPathLength = 4096;
  constexpr size_t kMaxFaults = 100;
  Editor editor(std::move(properties));
  Findings findings;
  const auto attempt = [&](const std::string& path, const auto& step) {
    if (findings.faults.size() >= kMaxFaults) return;
    if (path.size() > kMaxPathLength)
      return findings.fault("A queue's path is longer than 4096 bytes.");
    findings.attempt(step);
  };
  for (const auto& path : mutation.remove) attempt(path, [&] { editor.remove(path); });
  for (const auto& change : mutation.add) attempt(change.path, [&] { editor.add(change); });
  for (const auto& change : mutation.update) attempt(change.path, [&] { editor.update(change); });
  Properties result = std::move(editor).finish(mutation.global, findings);
  findings.refuse_if_faulty("The change", false);
  return result;
}

}  // namespace heddle::config
