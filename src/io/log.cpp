#include "io/log.hpp"

#include <absl/strings/ascii.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <algorithm>
#include <array>

#include "base/refusal.hpp"

namespace heddle::log {
namespace {

constexpr std::array<std::string_view, 4> kNames = {"debug", "info", "warn", "error"};

spdlog::level::level_enum to_spdlog(Level level) {
  namespace theirs = spdlog::level;
  return std::array{theirs::debug, theirs::info, theirs::warn, theirs::err}.at(
      static_cast<size_t>(level));
}

spdlog::logger& logger() {
  // Never destroyed, since other threads may log while the process exits.
  static auto* const instance = [] {
    auto* made = new spdlog::logger("", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    made->set_pattern("%Y-%m-%d %H:%M:%S.%e %^%-7l%$ %v");
    return made;
  }();
  return *instance;
}

}  // namespace

Level parse_level(std::string_view name) {
  const auto* found = std::ranges::find(kNames, absl::AsciiStrToLower(std::string(name)));
  if (found == kNames.end()) {
    throw Refusal(fmt::format("\"{}\" is not a log level: use debug, info, warn or error.", name));
  }
  return static_cast<Level>(found - kNames.begin());
}

void set_level(Level level) { logger().set_level(to_spdlog(level)); }

void write(Level level, fmt::string_view format, fmt::format_args args) {
  if (!logger().should_log(to_spdlog(level))) return;
  // Users' text must neither pass for a line of the log nor steer a terminal.
  std::string line;
  for (const char c : fmt::vformat(format, args)) {
    line += absl::ascii_iscntrl(c) && c != '\n' ? ' ' : c;
    if (c == '\n') line += "    ";
  }
  logger().log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace heddle::log
