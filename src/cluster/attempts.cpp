#include "cluster/attempts.hpp"

#include <absl/strings/str_cat.h>

#include "base/refusal.hpp"
#include "cluster/cluster.hpp"

namespace heddle::cluster {
namespace {

using absl::StrCat;

constexpr scheduler::AskKey kMasterKey{scheduler::AskKey::Role::master, 0, -1};
constexpr size_t kAttemptsKept = 100;

}  // namespace

Launch launch_of(const Container& container) {
  return {container.id(), container.host().id, container.host().http_address};
}

std::string describe_exit(int32_t status) {
  if (status == exit_status::kUnset) return "did not start";
  const char* meaning = status == exit_status::kAborted       ? "was lost"
                        : status == exit_status::kPreempted   ? "was preempted"
                        : status == exit_status::kOutOfMemory ? "ran out of memory"
                        : status <= exit_status::kAborted     ? "was stopped"
                                                              : "exited";
  return StrCat(meaning, " with exit code ", status);
}

bool is_blameless(int32_t status) {
  return status == exit_status::kAborted || status == exit_status::kDisksFailed ||
         status == exit_status::kPreempted || status == exit_status::kKilledByManager;
}

void Attempts::begin(Run& run) {
  Application& app = run.app;
  const int32_t number = app.attempt_id().number + 1;
  if (app.attempts.size() == kAttemptsKept) app.attempts.erase(app.attempts.begin());
  app.attempts.push_back({.number = number, .started = cluster_.now()});
  app.state = AppState::accepted;
  if (app.kind == Kind::unmanaged) {
    app.attempt().state = Attempt::State::launched;
    app.launched = cluster_.now();
    watch(run);
  } else {
    ask_for_master(run);
  }
  cluster_.effects.store(app);
}

void Attempts::resume(Run& run) {
  const Attempt& attempt = run.app.attempt();
  if (attempt.state == Attempt::State::scheduled) return ask_for_master(run);
  if (attempt.master) cluster_.nodes.expect(attempt.master->node, attempt.master->container);
  watch(run);
}

void Attempts::ask_for_master(Run& run) {
  scheduler::Scheduler& scheduler = cluster_.scheduler;
  for (const PlaceWish& wish : run.plan.master_places) {
    scheduler.set_preference(run, kMasterKey, wish.place, 1, wish.relax);
  }
  scheduler.set_demand(run, kMasterKey,
                       {1, run.plan.size, run.master_pool, run.plan.master_anywhere});
  scheduler.shun(run, kMasterKey, run.failed_nodes);
}

void Attempts::watch(Run& run) {
  run.session.last_heard = cluster_.now();
  cluster_.applications.set_alarm(run, cluster_.now() + cluster_.settings.master_expiry);
}

void Attempts::on_master_granted(Container& container) {
  Run& run = container.run();
  Application& app = run.app;
  app.attempt().state = Attempt::State::launched;
  app.attempt().master = launch_of(container);
  if (app.launched == Time()) app.launched = cluster_.now();
  watch(run);
  cluster_.effects.store(app);
  cluster_.effects.launch(container.id());
}

void Attempts::on_master_ended(Run& run, int32_t status, std::string_view diagnostics) {
  if (run.app.is_over()) return cluster_.applications.retire(run);
  const Launch& master = run.app.attempt().master.value();
  const char* silent = status == exit_status::kSuccess
                           ? ", without having told the manager that it had finished"
                           : "";
  fail(run,
       StrCat("Its master, ", to_string(master.container), " on ", master.node, ", ",
              describe_exit(status), silent, ". ", clip(diagnostics)),
       !is_blameless(status));
}

void Attempts::fail_on_request(AttemptId id, const Identity& who) {
  const Application& app = cluster_.applications.get(id.app);
  cluster_.applications.check_may_modify(app, who);
  if (id.number < 1 || id.number > app.attempt_id().number) {
    throw Refusal(Refusal::Kind::unknown_attempt,
                  StrCat("There is no attempt ", to_string(id), "."));
  }
  if (app.kind == Kind::hosted)
    throw Refusal("A hosted application has no master to fail; kill it instead.");
  if (app.is_over() || id != app.attempt_id()) return;
  fail(*app.run, StrCat("User ", who.user, " failed the attempt."), /*at_fault=*/true);
}

Time Attempts::check_liveness(Run& run) {
  if (run.session.last_heard == kNever) return kNever;
  const Duration expiry = cluster_.settings.master_expiry;
  if (cluster_.now() < run.session.last_heard + expiry) return run.session.last_heard + expiry;
  if (run.app.is_over()) {
    cluster_.applications.retire(run);
  } else {
    fail(run,
         StrCat("Its master timed out: it was silent for ", expiry.count(),
                " ms (yarn.am.liveness-monitor.expiry-interval-ms)."),
         /*at_fault=*/true);
  }
  return kNever;
}

int32_t Attempts::max_attempts(const Run& run) const {
  if (run.app.kind == Kind::unmanaged) return 1;
  const Settings& settings = cluster_.settings;
  return std::min(run.plan.max_attempts > 0 ? run.plan.max_attempts : settings.max_attempts,
                  settings.global_max_attempts);
}

int32_t Attempts::recent_faults(const Run& run) const {
  const std::optional<Duration>& window = run.plan.failure_window;
  return static_cast<int32_t>(std::ranges::count_if(run.app.attempts, [&](const Attempt& attempt) {
    return attempt.at_fault && (!window || cluster_.now() - attempt.ended <= *window);
  }));
}

void Attempts::fail(Run& run, const std::string& diagnostics, bool at_fault) {
  Application& app = run.app;
  Attempt& attempt = app.attempt();
  attempt.state = Attempt::State::failed;
  attempt.ended = cluster_.now();
  attempt.diagnostics = diagnostics;
  attempt.at_fault = at_fault;

  const int32_t faults = recent_faults(run);
  if (faults >= std::min<int32_t>(max_attempts(run), kAttemptsKept)) {
    cluster_.applications.conclude(run, AppState::failed, Outcome::failed,
                                   StrCat("Application ", to_string(app.id), " failed ", faults,
                                          faults == 1 ? " time. " : " times. ", diagnostics));
    return cluster_.applications.retire(run);
  }
  cluster_.effects.note(
      StrCat("Attempt ", to_string(app.attempt_id()), " failed; another follows."));
  if (const Node* node =
          at_fault && attempt.master ? cluster_.nodes.find(attempt.master->node) : nullptr) {
    if (std::ranges::count(run.failed_nodes, node) == 0) run.failed_nodes.push_back(node);
  }
  cluster_.scheduler.reset_demands(run);
  cluster_.masters.end_session(run);
  if (!run.plan.keep_containers) run.containers_made = 0;
  begin(run);
}

}  // namespace heddle::cluster
