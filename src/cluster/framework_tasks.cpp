#include "cluster/framework_tasks.hpp"

#include <absl/strings/str_cat.h>

#include "cluster/cluster.hpp"

namespace heddle::cluster {
namespace {

using absl::StrCat;
using State = TaskUpdate::State;
using Cause = TaskUpdate::Cause;

constexpr size_t kSettledKept = 1000;
constexpr size_t kMaxTasks = 100'000;
constexpr Duration kFirstResend{10'000};
constexpr Duration kLongestResend{600'000};

bool has_ended(const Task& task) { return task.state == Task::State::finished; }

std::optional<TaskPhase> next_phase(const Task& task) {
  const FrameworkTask& own = *task.own;
  if (own.acknowledged < own.reached) return TaskPhase(static_cast<int>(own.acknowledged) + 1);
  if (has_ended(task) && own.acknowledged != TaskPhase::ended) return TaskPhase::ended;
  return std::nullopt;
}

int64_t receipt_of(const Task& task, TaskPhase phase) {
  return task.launch->container.number * 4 + static_cast<int>(phase);
}

std::pair<State, Cause> ending_of(const Task& task) {
  if (task.own->kill_at != kNever) return {State::killed, Cause::none};
  switch (task.exit_status) {
    case exit_status::kSuccess:
      return {State::finished, Cause::none};
    // Not a failure, which Spark would count against the node.
    case exit_status::kPreempted:
      return {State::killed, Cause::preempted};
    case exit_status::kAborted:
      return {State::lost, Cause::node_lost};
    case exit_status::kOutOfMemory:
      return {State::failed, Cause::out_of_memory};
    case exit_status::kUnset:
      return {State::failed, Cause::not_launched};
    default:
      return {task.exit_status < 0 ? State::killed : State::failed, Cause::none};
  }
}

TaskUpdate update_of(const Task& task, TaskPhase phase) {
  TaskUpdate update{.task = task.own->id, .node = task.launch->node, .time = task.own->changed};
  if (phase == TaskPhase::starting) update.state = State::starting;
  if (phase == TaskPhase::running) update.state = State::running;
  if (phase != TaskPhase::ended) return update;
  std::tie(update.state, update.cause) = ending_of(task);
  update.message = task.own->kill_at != kNever
                       ? "The task was killed at its framework's request."
                       : StrCat("The command ", describe_exit(task.exit_status), ".",
                                task.diagnostics.empty() ? "" : " ", task.diagnostics);
  return update;
}

Task* find(const Run& run, const std::string& id) {
  const auto found = run.framework->tasks.find(id);
  return found == run.framework->tasks.end() ? nullptr : &run.app.tasks[found->second];
}

void cancel_resend(Framework& framework, const Task& task) {
  if (const auto resend = framework.unacknowledged.extract(task.index))
    framework.resends.erase({resend.mapped().due, task.index});
}

}  // namespace

TaskUpdate FrameworkTasks::latest(const Task& task) {
  return update_of(task, has_ended(task) ? TaskPhase::ended : task.own->reached);
}

void FrameworkTasks::resume(Run& run) {
  Framework& framework = *run.framework;
  for (const Task& task : run.app.tasks) {
    if (is_settled(task)) {
      framework.settled_tasks.push_back(task.index);
    } else {
      framework.tasks[task.own->id] = task.index;
    }
  }
  std::ranges::stable_sort(framework.settled_tasks, {},
                           [&](int32_t index) { return run.app.tasks[index].own->changed; });
  // An id that was used again means its latest task.
  for (auto at = framework.settled_tasks.rbegin(); at != framework.settled_tasks.rend(); ++at)
    framework.tasks.try_emplace(run.app.tasks[*at].own->id, *at);
}

std::optional<std::string> FrameworkTasks::fault_of(const Run& run, const FrameworkTask& task) {
  if (task.size.memory_mb() < 1) return "A task needs at least 1 MB of mem.";
  if (const Task* known = find(run, task.id); known != nullptr && !is_settled(*known))
    return StrCat("The task has a duplicate ID: ", task.id, " is in use.");
  if (run.app.tasks.size() - run.framework->settled_tasks.size() >= kMaxTasks) {
    return StrCat("The framework has ", kMaxTasks,
                  " tasks that run or whose end it has not acknowledged, which is the limit.");
  }
  return std::nullopt;
}

Task& FrameworkTasks::find_place(Run& run) {
  Framework& framework = *run.framework;
  std::vector<Task>& tasks = run.app.tasks;
  if (framework.settled_tasks.size() < kSettledKept) {
    tasks.push_back({.index = static_cast<int32_t>(tasks.size())});
    cluster_.effects.store(run.app);
    return tasks.back();
  }
  Task& oldest = tasks[framework.settled_tasks.front()];
  framework.settled_tasks.pop_front();
  if (find(run, oldest.own->id) == &oldest) framework.tasks.erase(oldest.own->id);
  return oldest = {.index = oldest.index};
}

void FrameworkTasks::start(Run& run, FrameworkTask own, Node& node,
                           scheduler::AppAccount& account) {
  Task& task = find_place(run);
  own.changed = cluster_.now();
  run.framework->tasks[own.id] = task.index;
  Container& container = cluster_.containers.make(
      {scheduler::share({.size = own.size, .account = &account, .created = cluster_.now()}), node});
  task.own = std::move(own);
  ++run.unfinished_tasks;
  cluster_.scheduler.commit(container);
  cluster_.hosted.launch(task, container);
}

void FrameworkTasks::on_changed(Run& run, Task& task) {
  FrameworkTask& own = *task.own;
  // A quick command can end before its node has said that it began.
  const bool ran = task.exit_status >= 0 || task.exit_status == exit_status::kOutOfMemory;
  own.reached = std::max(own.reached, ran               ? TaskPhase::running
                                      : has_ended(task) ? TaskPhase::staging
                                                        : TaskPhase::starting);
  own.changed = cluster_.now();
  own.launch = std::string();
  if (!run.framework->unacknowledged.contains(task.index)) send_next(run, task, kFirstResend);
}

void FrameworkTasks::on_running(Container& container) {
  Run& run = container.run();
  Task& task = run.app.tasks[container.task];
  if (task.own->kill_at <= cluster_.now()) cluster_.containers.order_stop(container);
  if (std::exchange(task.own->reached, TaskPhase::running) == TaskPhase::running) return;
  on_changed(run, task);
  cluster_.effects.store_task(run.app, task);
}

void FrameworkTasks::send_next(Run& run, const Task& task, Duration patience) {
  Framework& framework = *run.framework;
  cancel_resend(framework, task);
  const std::optional<TaskPhase> phase = next_phase(task);
  if (!phase) return;
  TaskUpdate& update =
      cluster_.frameworks.news_for(run).updates.emplace_back(update_of(task, *phase));
  update.receipt = receipt_of(task, *phase);
  const Time due = cluster_.now() + patience;
  framework.unacknowledged[task.index] = {due, patience};
  framework.resends.emplace(due, task.index);
  cluster_.applications.set_alarm(run, due);
}

void FrameworkTasks::acknowledge(Run& run, const std::string& id, int64_t receipt) {
  Task* task = find(run, id);
  const std::optional<TaskPhase> phase = task != nullptr ? next_phase(*task) : std::nullopt;
  // An update that was sent twice is acknowledged twice.
  if (!phase || receipt != receipt_of(*task, *phase)) return;
  task->own->acknowledged = *phase;
  cluster_.effects.store_task(run.app, *task);
  if (is_settled(*task)) run.framework->settled_tasks.push_back(task->index);
  send_next(run, *task, kFirstResend);
}

void FrameworkTasks::resend_all(Run& run) {
  for (const Task& task : run.app.tasks) send_next(run, task, kFirstResend);
}

Time FrameworkTasks::resend_due(Run& run) {
  const Framework& framework = *run.framework;
  while (!framework.resends.empty() && framework.resends.begin()->first <= cluster_.now()) {
    const int32_t index = framework.resends.begin()->second;
    send_next(run, run.app.tasks[index],
              std::min(framework.unacknowledged.at(index).interval * 2, kLongestResend));
  }
  return framework.resends.empty() ? kNever : framework.resends.begin()->first;
}

void FrameworkTasks::kill(Run& run, const std::string& id, const std::string& node,
                          std::optional<Duration> grace) {
  Task* task = find(run, id);
  if (task == nullptr || is_settled(*task)) return reconcile(run, id, node);
  if (has_ended(*task)) return;
  FrameworkTask& own = *task->own;
  const Duration time = own.reached == TaskPhase::running ? grace.value_or(own.grace) : Duration(0);
  own.kill_at = std::min(own.kill_at, cluster_.now() + time);
  cluster_.effects.store_task(run.app, *task);
  // Without one, its node has not been heard from since the manager started.
  Container* container = cluster_.containers.find_live(task->launch->container);
  if (container == nullptr) return;
  if (container->state == Container::State::granted) {
    cluster_.containers.stop(*container, exit_status::kKilledByMaster, "");
  } else if (time == Duration(0)) {
    cluster_.containers.order_stop(*container);
  } else {
    container->host().orders.signals.emplace_back(container->id(), Signal::terminate);
    cluster_.nodes.notify(container->host());
  }
}

void FrameworkTasks::reconcile(Run& run, const std::string& id, const std::string& node) {
  const Task* task = find(run, id);
  TaskUpdate update = task != nullptr
                          ? latest(*task)
                          : TaskUpdate{id,
                                       node,
                                       State::unknown,
                                       Cause::none,
                                       StrCat("Task ", id, " is unknown to this framework."),
                                       cluster_.now()};
  update.cause = Cause::reconciliation;
  cluster_.frameworks.news_for(run).updates.push_back(std::move(update));
}

void FrameworkTasks::reconcile_all(Run& run) {
  for (const Task& task : run.app.tasks) {
    if (!is_settled(task)) reconcile(run, task.own->id, "");
  }
}

}  // namespace heddle::cluster
