#pragma once

#include <fmt/core.h>

#include <string_view>

// The daemons' log, on standard error. Any thread may write to it.
namespace heddle::log {

enum class Level { debug, info, warn, error };

// Refuses a name that is not a level's.
Level parse_level(std::string_view name);
void set_level(Level level);  // Info until set.

void write(Level level, fmt::string_view format, fmt::format_args args);

template <typename... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, format, fmt::make_format_args(args...));
}

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, format, fmt::make_format_args(args...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warn, format, fmt::make_format_args(args...));
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, format, fmt::make_format_args(args...));
}

}  // namespace heddle::log
