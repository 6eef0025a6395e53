#include <fmt/core.h>

#include <charconv>

#include "config/scheduler_spec.hpp"
#include "config/text.hpp"

namespace heddle::config {
namespace {

__extension__ using Wide = __int128;

// Small enough that the amounts of thousands of queues or nodes can be added up.
constexpr int64_t kMaxAmount = int64_t{1} << 48;

// YARN's units, as multiples of its smallest.
std::optional<Wide> unit_size(std::string_view unit) {
  Wide size = 1;
  for (const std::string_view name : {"p", "n", "u", "m", "", "k", "M", "G", "T", "P"}) {
    if (name == unit) return size;
    size *= 1000;
  }
  size = 1'000'000'000'000;
  for (const std::string_view name : {"Ki", "Mi", "Gi", "Ti", "Pi"}) {
    size *= 1024;
    if (name == unit) return size;
  }
  return std::nullopt;
}

}  // namespace

ResourceTypes read_resource_types(const Configuration& configuration) {
  constexpr auto kList = "yarn.resource-types";
  ResourceTypes types;
  for (const std::string& name : configuration.get_list(kList)) {
    const std::string units = fmt::format("{}.{}.units", kList, name);
    const std::string unit = configuration.get(units, "");
    if (!unit_size(unit)) throw configuration.refusal(units, "is not a unit such as Mi or G.");
    try {
      types.add({name, unit});
    } catch (const Refusal& refusal) {
      throw configuration.refusal(kList, fmt::format("cannot be used. {}", refusal.what()));
    }
  }
  return types;
}

int64_t parse_amount(std::string_view text, const ResourceTypes& types, size_t index) {
  text = trim(text);
  const auto refusal = [&](std::string_view complaint) {
    return Refusal(fmt::format("{}={} {}.", types[index].name, text, complaint));
  };
  uint64_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc::result_out_of_range) throw refusal("is too large");
  const std::string_view unit = trim({rest, text.end()});
  if (error != std::errc() || unit.starts_with('.'))
    throw refusal("is not a whole number, 0 or more");

  const auto from = unit_size(unit.empty() ? types[index].unit : unit);
  if (!from) throw refusal("has an unknown unit: use Ki, Mi, Gi, Ti or Pi, or k, M, G, T or P");
  Wide amount = 0;
  if (__builtin_mul_overflow(*from, number, &amount)) throw refusal("is too large");
  amount /= unit_size(types[index].unit).value();
  if (amount == 0 && number != 0) throw refusal("rounds down to nothing; is the unit right?");
  if (amount > kMaxAmount / ResourceTypes::scale(index)) throw refusal("is too large");
  return static_cast<int64_t>(amount) * ResourceTypes::scale(index);
}

}  // namespace heddle::config
