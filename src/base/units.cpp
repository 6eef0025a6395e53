#include "base/units.hpp"

#include <absl/numeric/int128.h>

#include <limits>

namespace heddle {
namespace {

// In trillionths; zero if there is no such unit.
absl::int128 size_of(std::string_view unit) {
  absl::int128 size = 1;
  for (const std::string_view each : {"p", "n", "u", "m", "", "k", "M", "G", "T", "P"}) {
    if (unit == each) return size;
    size *= 1000;
  }
  size = 1'000'000'000'000;
  for (const std::string_view each : {"Ki", "Mi", "Gi", "Ti", "Pi"}) {
    size *= 1024;
    if (unit == each) return size;
  }
  return 0;
}

}  // namespace

std::optional<int64_t> convert_unit(int64_t value, std::string_view from, std::string_view to) {
  absl::int128 numerator = size_of(from);
  absl::int128 denominator = size_of(to);
  if (numerator == 0 || denominator == 0) return std::nullopt;
  if (numerator == denominator) return value;
  // With common factors gone, a product that overflows means a result that would.
  for (const int factor : {2, 5}) {
    while (numerator % factor == 0 && denominator % factor == 0) {
      numerator /= factor;
      denominator /= factor;
    }
  }
  const absl::int128 magnitude = value < 0 ? -absl::int128(value) : value;
  if (magnitude > absl::Int128Max() / numerator) return std::nullopt;
  const absl::int128 result = magnitude * numerator / denominator;
  if (result > std::numeric_limits<int64_t>::max()) return std::nullopt;
  return static_cast<int64_t>(value < 0 ? -result : result);
}

}  // namespace heddle
