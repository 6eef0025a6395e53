#include "cluster/supervision.hpp"

#include "cluster/cluster.hpp"

namespace heddle::cluster {
namespace {

constexpr Duration kFirstBackOff{1000};
constexpr Duration kLongestBackOff{60'000};
// Nodes come and go, so whether there is a better one is asked again and again.
constexpr Duration kAvoidanceReview{1000};
constexpr size_t kNodesRemembered = 16;

Duration back_off(int32_t failures) {
  return std::min(kFirstBackOff * (1 << std::clamp(failures - 1, 0, 16)), kLongestBackOff);
}

// With time for the kill, and for two clocks that run at different rates.
Duration with_margin(Duration lease) { return lease + lease / 100 + Duration(1000); }

void remember(std::vector<std::string>& nodes, const std::string& node) {
  if (nodes.size() == kNodesRemembered) nodes.erase(nodes.begin());
  nodes.push_back(node);
}

void note_bad_nodes(Run& run, const Task& task) {
  for (const std::string& node : task.failed_on) {
    if (std::ranges::count(task.failed_on, node) > 1 &&
        std::ranges::count(run.bad_nodes, node) == 0)
      remember(run.bad_nodes, node);
  }
}

}  // namespace

void Supervision::resume(Run& run, Task& task) {
  note_bad_nodes(run, task);
  if (task.state == Task::State::backing_off) wait_until(run, task, task.retry_at);
  if (task.state == Task::State::stopping) await_end(run, task);
}

void Supervision::wait_until(Run& run, Task& task, Time time) {
  task.retry_at = time;
  run.task_retries.emplace(time, task.index);
  cluster_.applications.set_alarm(run, time);
}

void Supervision::on_failed(Run& run, Task& task, bool may_linger) {
  if (!is_blameless(task.exit_status)) {
    ++task.failures;
    remember(task.failed_on, task.launch->node);
    note_bad_nodes(run, task);
  }
  if (!may_linger) return retry(run, task);
  task.was_running = task.state == Task::State::running;
  task.state = Task::State::stopping;
  await_end(run, task);
  cluster_.effects.store_task(run.app, task);
}

void Supervision::await_end(Run& run, Task& task) {
  Node& node = cluster_.nodes.find_or_add(task.launch->node);
  node.stopping.emplace_back(task.launch->container, task.index);
  const Time renewed = std::max(node.last_heard, cluster_.settings.started);
  wait_until(run, task, renewed + with_margin(task.lease));
}

void Supervision::on_heartbeat(Node& node, std::span<const ContainerReport> reports) {
  absl::flat_hash_map<ContainerId, const ContainerReport*> listed;
  for (const ContainerReport& report : reports) listed[report.id] = &report;
  const absl::flat_hash_set<ContainerId> told(node.delivered.stop.begin(),
                                              node.delivered.stop.end());
  for (const auto& [id, index] : std::exchange(node.stopping, {})) {
    Run* run = cluster_.applications.find_run(id.attempt.app);
    if (run == nullptr) continue;
    Task& task = run->app.tasks[index];
    if (task.state != Task::State::stopping || task.launch->container != id) continue;

    const auto report = listed.find(id);
    if (report != listed.end() && report->second->ended) {
      on_gone(*run, task, report->second->exit_status);
      continue;
    }
    // One that ran and is not listed has been lost sight of, so only its lease can end it. A node
    // that has been told to stop one that never arrived will not start it.
    if (report == listed.end() && !task.was_running) {
      if (told.contains(id)) {
        on_gone(*run, task, task.exit_status);
        continue;
      }
      node.orders.stop.push_back(id);
    }
    node.stopping.emplace_back(id, index);
  }
}

void Supervision::on_gone(Run& run, Task& task, int32_t exit_status) {
  run.task_retries.erase({task.retry_at, task.index});
  if (exit_status != exit_status::kSuccess) return retry(run, task);
  // It got to its end before the order to stop it did.
  cluster_.hosted.end_task(run, task, exit_status, "", /*may_linger=*/false);
}

void Supervision::retry(Run& run, Task& task) {
  if (is_blameless(task.exit_status)) return cluster_.hosted.enqueue(run, task);
  task.state = Task::State::backing_off;
  wait_until(run, task, cluster_.now() + back_off(task.failures));
  cluster_.effects.store_task(run.app, task);
}

Time Supervision::retry_due(Run& run) {
  auto& retries = run.task_retries;
  while (!retries.empty() && retries.begin()->first <= cluster_.now()) {
    Task& task = run.app.tasks[retries.begin()->second];
    retries.erase(retries.begin());
    task.state == Task::State::stopping ? retry(run, task) : cluster_.hosted.enqueue(run, task);
  }
  avoid_bad_nodes(run);
  return retries.empty() ? kNever : retries.begin()->first;
}

void Supervision::avoid_bad_nodes(Run& run) {
  if (run.bad_nodes.empty() || run.waiting_tasks.empty()) return;
  const auto is_better = [&](uint32_t index) {
    const Node& node = cluster_.nodes.at(index);
    return node.open && node.hosts && !node.silent && run.plan.size.fits_in(node.total) &&
           std::ranges::count(run.bad_nodes, node.id) == 0;
  };
  // After a restart, a bad node may well be the first to register.
  const Settings& settings = cluster_.settings;
  const bool nodes_returning = run.app.submitted < settings.started &&
                               cluster_.now() < settings.started + 3 * settings.heartbeat_interval;
  std::vector<std::string> avoided;
  if (nodes_returning || run.master_pool->partition->nodes.find(0, is_better))
    avoided = run.bad_nodes;
  cluster_.applications.set_alarm(run, cluster_.now() + kAvoidanceReview);
  if (avoided == run.avoided_nodes) return;
  using Names = std::vector<std::string_view>;
  const std::vector<std::string> before = std::exchange(run.avoided_nodes, avoided);
  cluster_.scheduler.change_blacklist(run, {}, Names(before.begin(), before.end()));
  cluster_.scheduler.change_blacklist(run, Names(avoided.begin(), avoided.end()), {});
}

}  // namespace heddle::cluster
