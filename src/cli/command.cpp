#include "cli/command.hpp"

#include <fmt/core.h>

#include <charconv>
#include <limits>

#include "base/refusal.hpp"
#include "config/setting.hpp"

namespace heddle::cli {
namespace {

template <typename T>
void parse_number(T& target, const std::string& text) {
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, target);
  if (error == std::errc() && rest == end) return;
  if constexpr (std::is_integral_v<T>) {
    throw Refusal(fmt::format("\"{}\" is not a whole number from {} to {}.", text,
                              std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  }
  throw Refusal(fmt::format("\"{}\" is not a number.", text));
}

}  // namespace

void parse_into(std::string& target, const std::string& text) { target = text; }
void parse_into(std::filesystem::path& target, const std::string& text) { target = text; }
void parse_into(int64_t& target, const std::string& text) { parse_number(target, text); }
void parse_into(int32_t& target, const std::string& text) { parse_number(target, text); }
void parse_into(uint16_t& target, const std::string& text) { parse_number(target, text); }
void parse_into(double& target, const std::string& text) { parse_number(target, text); }

Option flag(std::string names, bool& target, std::string help) {
  return {.names = std::move(names),
          .help = std::move(help),
          .form = Option::Form::flag,
          .take = [&target](const std::string&) { target = true; }};
}

int64_t parse_size_mb(std::string_view text) {
  constexpr int64_t kMb = 1 << 20;
  const std::optional<int64_t> bytes = config::parse_bytes(text, kMb);
  if (!bytes || *bytes <= 0) {
    throw Refusal(fmt::format("\"{}\" is not a size such as 512m or 4g.", text));
  }
  return (*bytes + kMb - 1) / kMb;
}

}  // namespace heddle::cli
