#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "cli/manager_client.hpp"

namespace heddle::cli {

// Makes Ctrl-C, SIGTERM and a hang-up kill the application, and then end this process. It has a
// thread of its own, since the main one can be stuck writing to a pipe that nobody reads.
// Make it before any other thread.
class KillSwitch {
 public:
  KillSwitch(const ManagerClient& manager, AppId app);

  // Runs `submit` so that no kill can overtake it; not at all, once there has been a signal.
  void guard(const std::function<void()>& submit);
  // Kills the application, or says that it cannot.
  void pull(std::string_view why);
  // 128 and the signal's number, once there has been one and the kill has gone out.
  std::optional<int> exit_status() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace heddle::cli
