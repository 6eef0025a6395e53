#pragma once

#include <chrono>
#include <cstdint>

namespace heddle {

using Duration = std::chrono::milliseconds;
// Time since 1970. A daemon reads the wall clock once and advances it steadily from there.
using Time = std::chrono::sys_time<Duration>;

inline constexpr Time kNever = Time::max();

constexpr int64_t to_millis(Time time) { return time.time_since_epoch().count(); }
constexpr Time from_millis(int64_t millis) { return Time(Duration(millis)); }

}  // namespace heddle
