#pragma once

#include <functional>
#include <optional>

#include "cli/manager_client.hpp"
#include "http/client.hpp"

namespace heddle::cli {

// Rides out a manager that is away, for as long as its client's configuration says.
class Outage {
 public:
  static constexpr Duration kRetryEvery{100};

  explicit Outage(ManagerClient& manager) : manager_(manager) {}

  // Throws when it is time to give up.
  void on_failure(std::string_view why);
  void end();

 private:
  ManagerClient& manager_;
  std::optional<std::chrono::steady_clock::time_point> since_;
  bool announced_ = false;
};

// Long polls for an application's status, across restarts of the manager. Failures leave through
// Loop::run.
class AppWatch {
 public:
  using OnStatus = std::function<void(const json::Value& status)>;

  struct Poll {
    Duration delay{};  // Before asking.
    Duration wait{};   // For a change, before the status comes all the same.
    int32_t first_task = 0;
  };

  AppWatch(io::Loop& loop, ManagerClient& manager, AppId app, OnStatus on_status);

  // Brings one status.
  void poll(const Poll& next);

 private:
  void send();
  void on_answer(const std::string& failure);

  io::Loop& loop_;
  ManagerClient& manager_;
  AppId app_;
  OnStatus on_status_;
  Outage outage_{manager_};
  io::Timer timer_{loop_, [this] { send(); }};
  Poll poll_;
  std::string version_;
  std::optional<http::Fetch> fetch_;
  http::Response response_;
};

}  // namespace heddle::cli
