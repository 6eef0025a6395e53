#pragma once

#include <absl/container/flat_hash_map.h>

#include <list>
#include <optional>

#include "base/ids.hpp"
#include "io/loop.hpp"

namespace heddle::manager {

// Those who wait for an application to change.
class Watchers {
 public:
  explicit Watchers(io::Loop& loop) : loop_(loop) {}

  // `task` runs once: after the next change, or after `patience`.
  void add(AppId app, Duration patience, io::Task task) {
    std::list<Watcher>& watchers = by_app_[app];
    const auto watcher = watchers.emplace(watchers.end(), std::move(task));
    watcher->timer.emplace(loop_, [this, app, watcher] { run(app, watcher); }).after(patience);
  }

  // Safe in the middle of a change: the tasks run later.
  void notify(AppId app) {
    auto entry = by_app_.extract(app);
    if (!entry) return;
    for (Watcher& watcher : entry.mapped()) loop_.post(std::move(watcher.task));
  }

 private:
  struct Watcher {
    explicit Watcher(io::Task with) : task(std::move(with)) {}

    io::Task task;
    std::optional<io::Timer> timer;
  };

  void run(AppId app, std::list<Watcher>::iterator watcher) {
    io::Task task = std::move(watcher->task);
    std::list<Watcher>& watchers = by_app_.at(app);
    watchers.erase(watcher);
    if (watchers.empty()) by_app_.erase(app);
    task();
  }

  io::Loop& loop_;
  absl::flat_hash_map<AppId, std::list<Watcher>> by_app_;
};

}  // namespace heddle::manager
