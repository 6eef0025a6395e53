#include "cli/kill_switch.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#include "cli/app_watch.hpp"
#include "cli/table.hpp"

namespace heddle::cli {
namespace {

constexpr int kSignalBase = 128;
constexpr int kMostTries = 50;
// For the command's last words to arrive.
constexpr Duration kGrace = std::chrono::seconds(2);

}  // namespace

struct KillSwitch::State {
  State(ManagerClient client, AppId id) : manager(std::move(client)), app(id) {}

  void kill(std::string_view why) {
    for (int tries = 1;; ++tries) {
      try {
        manager.look_again();
        manager.kill(app, why);
        return;
      } catch (const std::exception& failure) {
        if (tries == kMostTries || !may_pass(failure)) {
          return remark(fmt::format("{0} may still be running; try `heddle kill {0}`. {1}",
                                    to_string(app), failure.what()));
        }
      }
      std::this_thread::sleep_for(Outage::kRetryEvery);
    }
  }

  void await(const sigset_t& signals) {
    int caught = 0;
    sigwait(&signals, &caught);
    // A second signal ends the process at once.
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    {
      const std::scoped_lock lock(mutex);
      signal = caught;
      kill(fmt::format("`heddle run` got SIG{}.", sigabbrev_np(caught)));
    }
    std::this_thread::sleep_for(kGrace);
    std::_Exit(kSignalBase + caught);
  }

  ManagerClient manager;
  AppId app;
  std::mutex mutex;
  int signal = 0;
};

KillSwitch::KillSwitch(const ManagerClient& manager, AppId app)
    : state_(std::make_shared<State>(manager, app)) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction on_hang_up{};
  sigaction(SIGHUP, nullptr, &on_hang_up);
  const bool under_nohup = on_hang_up.sa_handler == SIG_IGN;
  if (!under_nohup) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([state = state_, signals] { state->await(signals); }).detach();
}

void KillSwitch::guard(const std::function<void()>& submit) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->signal == 0) submit();
}

void KillSwitch::pull(std::string_view why) {
  guard([&] { state_->kill(why); });
}

std::optional<int> KillSwitch::exit_status() const {
  const std::scoped_lock lock(state_->mutex);
  if (state_->signal == 0) return std::nullopt;
  return kSignalBase + state_->signal;
}

}  // namespace heddle::cli
