#include "cluster/hosted.hpp"

#include <absl/strings/str_cat.h>

#include "cluster/cluster.hpp"

namespace heddle::cluster {
namespace {

using absl::StrCat;

constexpr size_t kFailedNodesKept = 16;

}  // namespace

void Hosted::begin(Run& run, int32_t tasks) {
  Application& app = run.app;
  app.attempts.push_back({.started = cluster_.now()});
  app.tasks.resize(tasks);
  for (int32_t index = 0; index < tasks; ++index) app.tasks[index].index = index;
  cluster_.effects.store(app);
  resume(run);
}

void Hosted::resume(Run& run) {
  for (Task& task : run.app.tasks) {
    run.unfinished_tasks += task.state != Task::State::finished;
    if (task.state == Task::State::waiting) run.waiting_tasks.insert(task.index);
    cluster_.supervision.resume(run, task);
    if (task.is_placed()) {
      cluster_.nodes.expect(task.launch->node, task.launch->container);
      run.recovered_tasks[task.launch->container] = task.index;
    }
  }
  if (run.framework) return cluster_.frameworks.resume(run);
  if (run.unfinished_tasks == 0) return conclude(run);
  ask(run);
}

void Hosted::ask(Run& run) {
  using Role = scheduler::AskKey::Role;
  const scheduler::AskKey key{run.plan.leads ? Role::master : Role::worker, 0, -1};
  cluster_.scheduler.set_demand(run, key,
                                {std::ssize(run.waiting_tasks), run.plan.size, run.master_pool});
  cluster_.scheduler.shun(run, key, run.failed_nodes);
  cluster_.supervision.avoid_bad_nodes(run);
}

void Hosted::enqueue(Run& run, Task& task) {
  task.state = Task::State::waiting;
  run.waiting_tasks.insert(task.index);
  cluster_.effects.store_task(run.app, task);
  ask(run);
}

void Hosted::on_granted(Container& container) {
  Run& run = container.run();
  launch(run.app.tasks[run.waiting_tasks.extract(run.waiting_tasks.begin()).value()], container);
}

void Hosted::launch(Task& task, Container& container) {
  Run& run = container.run();
  container.task = task.index;
  task.state = Task::State::launching;
  task.launch = launch_of(container);
  if (run.plan.supervise) task.lease = cluster_.settings.node_expiry;
  mark_running(run);
  cluster_.effects.store_task(run.app, task);
  cluster_.effects.launch(container.id());
}

void Hosted::mark_running(Run& run) {
  Application& app = run.app;
  if (app.state != AppState::accepted) return;
  cluster_.leaders.on_dequeued(run);
  app.state = AppState::running;
  app.attempt().state = Attempt::State::running;
  app.launched = cluster_.now();
  cluster_.effects.store(app);
}

void Hosted::on_started(const Container& container) {
  Run& run = container.run();
  Task& task = run.app.tasks[container.task];
  if (std::exchange(task.state, Task::State::running) == Task::State::running) return;
  if (run.framework) cluster_.framework_tasks.on_changed(run, task);
  cluster_.effects.store_task(run.app, task);
}

const Resources& Hosted::size_of(const Run& run, int32_t task) {
  return run.framework ? run.app.tasks[task].own->size : run.plan.size;
}

void Hosted::on_ended(const Container& container, int32_t exit_status,
                      std::string_view diagnostics) {
  Run& run = container.run();
  const bool at_fault = exit_status != exit_status::kSuccess && !is_blameless(exit_status);
  if (at_fault && std::ranges::count(run.failed_nodes, container.node) == 0) {
    if (run.failed_nodes.size() == kFailedNodesKept)
      run.failed_nodes.erase(run.failed_nodes.begin());
    run.failed_nodes.push_back(container.node);
  }
  end_task(run, run.app.tasks[container.task], exit_status, diagnostics, container.may_linger);
}

int32_t Hosted::task_in(const Run& run, ContainerId container) const {
  const auto found = run.recovered_tasks.find(container);
  if (found == run.recovered_tasks.end()) return -1;
  const Task& task = run.app.tasks[found->second];
  return task.is_placed() && task.launch->container == container ? task.index : -1;
}

void Hosted::on_missing(Run& run, ContainerId container, bool node_answered, std::string_view why) {
  const int32_t index = task_in(run, container);
  if (index < 0) return;
  Task& task = run.app.tasks[index];
  // A node keeps each container until its end is on record here, so this one never ran.
  if (node_answered && task.state == Task::State::launching && !run.framework) {
    task.launch.reset();
    return enqueue(run, task);
  }
  end_task(run, task, exit_status::kAborted, why, /*may_linger=*/true);
}

void Hosted::end_task(Run& run, Task& task, int32_t exit_status, std::string_view diagnostics,
                      bool may_linger) {
  cluster_.leaders.dismiss_followers(run);
  task.exit_status = exit_status;
  task.diagnostics = clip(diagnostics);
  if (exit_status == exit_status::kSuccess || !run.plan.supervise) {
    task.state = Task::State::finished;
    if (run.framework) cluster_.framework_tasks.on_changed(run, task);
    cluster_.effects.store_task(run.app, task);
    if (--run.unfinished_tasks == 0 && !run.framework) conclude(run);
    return;
  }
  cluster_.supervision.on_failed(run, task, may_linger);
}

void Hosted::conclude(Run& run) {
  const std::vector<Task>& tasks = run.app.tasks;
  const auto failed = [](const Task& task) { return task.exit_status != exit_status::kSuccess; };
  const auto first = std::ranges::find_if(tasks, failed);
  if (first == tasks.end()) {
    cluster_.applications.conclude(run, AppState::finished, Outcome::succeeded, "");
  } else {
    const std::string which = tasks.size() == 1
                                  ? "The command "
                                  : StrCat(std::ranges::count_if(tasks, failed), " of ",
                                           tasks.size(), " tasks failed. Task ", first->index, " ");
    cluster_.applications.conclude(
        run, AppState::failed, Outcome::failed,
        StrCat(which, describe_exit(first->exit_status), ". ", first->diagnostics));
  }
  cluster_.applications.retire(run);
}

void Hosted::on_concluded(Run& run) {
  if (run.framework) cluster_.frameworks.on_concluded(run);
  if (run.app.launched == Time()) cluster_.leaders.on_dequeued(run);
  cluster_.leaders.dismiss_followers(run);
  for (Task& task : run.app.tasks) {
    if (task.state == Task::State::finished) continue;
    task.state = Task::State::finished;
    task.exit_status = exit_status::kKilledByManager;
    task.diagnostics.clear();
    cluster_.effects.store_task(run.app, task);
  }
}

}  // namespace heddle::cluster
