#pragma once

// The exit statuses that YARN gives a container that did not end by itself.
namespace heddle::exit_status {

inline constexpr int kSuccess = 0;
inline constexpr int kAborted = -100;
inline constexpr int kDisksFailed = -101;
inline constexpr int kPreempted = -102;
inline constexpr int kOutOfMemory = -104;
inline constexpr int kKilledByMaster = -105;
inline constexpr int kKilledByManager = -106;
inline constexpr int kKilledAfterApplication = -107;
inline constexpr int kUnset = -1000;

}  // namespace heddle::exit_status
