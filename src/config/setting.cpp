#include "config/setting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "config/text.hpp"

namespace heddle::config {
namespace {

// The number that `text` begins with, and the rest of it in lower case.
std::optional<std::pair<double, std::string>> number_and_suffix(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  return std::pair(number, lower(trim({rest, text.end()})));
}

std::optional<int64_t> to_whole(double number) {
  if (std::abs(number) >= 0x1p62) return std::nullopt;
  return static_cast<int64_t>(number);
}

template <typename T>
T within(const Setting& setting, T number, T least, T most) {
  if (number < least) throw setting.refusal(fmt::format("must be at least {}.", least));
  if (number > most) throw setting.refusal(fmt::format("must be at most {}.", most));
  return number;
}

}  // namespace

std::string Origin::describe() const {
  if (!source) return "";
  return line > 0 ? fmt::format("{}:{}", *source, line) : *source;
}

std::string_view Setting::text() const { return trim(value); }

int64_t Setting::integer(int64_t least, int64_t most) const {
  std::string digits = lower(text());
  if (digits.starts_with('+')) digits.erase(0, 1);
  const size_t first = digits.starts_with('-') ? 1 : 0;
  const bool is_hex = digits.compare(first, 2, "0x") == 0;
  if (is_hex) digits.erase(first, 2);

  int64_t number = 0;
  const char* end = digits.data() + digits.size();
  const auto [rest, error] = std::from_chars(digits.data(), end, number, is_hex ? 16 : 10);
  if (error == std::errc::result_out_of_range) throw refusal("is too large.");
  if (error != std::errc() || rest != end) throw refusal("is not a whole number.");
  return within(*this, number, least, most);
}

bool Setting::boolean() const { return choice({"false", "true"}) == 1; }

double Setting::number(double least, double most) const {
  const auto parsed = number_and_suffix(text());
  // Java's own suffixes, as in 0.5f, pass in Hadoop.
  if (!parsed || !(parsed->second.empty() || parsed->second == "f" || parsed->second == "d")) {
    throw refusal("is not a number.");
  }
  return within(*this, parsed->first, least, most);
}

std::vector<std::string> Setting::list() const { return split(value, ",\n"); }

Duration Setting::duration(Duration unit) const {
  const std::pair<std::string_view, double> units[] = {
      {"", unit.count()}, {"ns", 1e-6}, {"us", 1e-3},  {"ms", 1},
      {"s", 1e3},         {"m", 60e3},  {"h", 3600e3}, {"d", 86'400e3}};
  // Beyond any real wait, and still safe to add to a time or to count in nanoseconds.
  constexpr double kCentury = 100 * 365.0 * 86'400e3;
  if (const auto parsed = number_and_suffix(text())) {
    for (const auto& [suffix, millis] : units) {
      if (suffix != parsed->second) continue;
      return Duration(std::llround(std::clamp(parsed->first * millis, -kCentury, kCentury)));
    }
  }
  throw refusal("is not a duration: write a number, alone or with ms, s, m, h or d.");
}

int64_t Setting::bytes(int64_t unit) const {
  if (const auto count = parse_bytes(value, unit)) return *count;
  throw refusal("is not a size: write a number, alone or with k, m, g or t.");
}

size_t Setting::choice(std::initializer_list<std::string_view> choices) const {
  const auto found = std::ranges::find(choices, lower(text()), lower);
  if (found == choices.end()) {
    throw refusal(fmt::format("is not one of: {}.", fmt::join(choices, ", ")));
  }
  return found - choices.begin();
}

Acl Setting::acl() const {
  const size_t space = std::min(value.find(' '), value.size());
  const std::string_view users = std::string_view(value).substr(0, space);
  const std::string_view groups = std::string_view(value).substr(space);
  if (trim(users) == "*" || trim(groups) == "*") return {.everyone = true};
  return {.users = split(users, ",\n"), .groups = split(groups, ",\n")};
}

std::string Setting::say(std::string_view remark) const {
  constexpr size_t kShown = 160;
  std::string shown = fmt::format("{}", fmt::join(split(value, "\r\n"), " "));
  if (shown.size() > kShown) {
    size_t end = kShown;
    while ((shown[end] & 0xC0) == 0x80 && end > 0) --end;  // Not inside a character.
    shown = shown.substr(0, end) + "...";
  }
  const std::string place = origin.source ? fmt::format(" ({})", origin.describe()) : "";
  return fmt::format("{} = \"{}\"{} {}", name, shown, place, remark);
}

std::optional<int64_t> parse_bytes(std::string_view text, int64_t unit) {
  const auto parsed = number_and_suffix(trim(text));
  if (!parsed) return std::nullopt;
  const auto& [number, suffix] = *parsed;
  if (suffix.empty()) return to_whole(number * unit);
  if (suffix == "b") return to_whole(number);
  const size_t power = std::string_view("kmgtpe").find(suffix[0]);
  const std::string rest = suffix.substr(1);
  if (power == std::string_view::npos ||
      !(rest.empty() || rest == "b" || rest == "i" || rest == "ib")) {
    return std::nullopt;
  }
  return to_whole(std::ldexp(number, 10 * static_cast<int>(power + 1)));
}

}  // namespace heddle::config
