#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace heddle::load {

using Instant = std::chrono::steady_clock::time_point;

inline Instant instant() { return std::chrono::steady_clock::now(); }
inline double seconds_since(Instant start) {
  return std::chrono::duration<double>(instant() - start).count();
}

// Figures by name. They leave the driver as one JSON object.
using Figures = std::map<std::string, double>;

class Latencies {
 public:
  void add(Instant since) { millis_.push_back(static_cast<float>(1000 * seconds_since(since))); }
  // As NAME_p50_ms and NAME_p99_ms, if there are any samples.
  void report(const std::string& name, Figures& figures);

 private:
  std::vector<float> millis_;
};

// User and system time of all of a process's threads.
double cpu_seconds(int pid);
double resident_mib(int pid);

// Adds up wall time, and the manager's and the driver's CPU time, between each start and stop.
class Stopwatch {
 public:
  explicit Stopwatch(int manager) : manager_(manager) {}

  void start() { add(-1); }
  void stop() { add(1); }
  void report(Figures& figures) const;

 private:
  void add(double sign);

  int manager_;
  Instant made_ = instant();
  double wall_ = 0;
  double manager_cpu_ = 0;
  double driver_cpu_ = 0;
};

}  // namespace heddle::load
