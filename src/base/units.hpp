#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace heddle {

// Between the units of YARN's resources: p, n, u, m, none, k, M, G, T, P, Ki, Mi, Gi, Ti and Pi.
// Rounds towards zero, as YARN does. Nothing for another unit, or for a result too large to hold.
std::optional<int64_t> convert_unit(int64_t value, std::string_view from, std::string_view to);

}  // namespace heddle
