#include <fmt/core.h>

#include <charconv>

#include "base/units.hpp"
#include "config/scheduler_spec.hpp"
#include "config/text.hpp"

namespace heddle::config {
namespace {

// Small enough that the amounts of thousands of queues or nodes can be added up.
constexpr int64_t kMaxAmount = int64_t{1} << 48;

bool is_unit(std::string_view unit) { return convert_unit(0, unit, unit).has_value(); }

}  // namespace

ResourceTypes read_resource_types(const Configuration& configuration) {
  constexpr auto kList = "yarn.resource-types";
  ResourceTypes types;
  for (const std::string& name : configuration.get_list(kList)) {
    const std::string units = fmt::format("{}.{}.units", kList, name);
    const std::string unit = configuration.get(units, "");
    if (!is_unit(unit)) throw configuration.refusal(units, "is not a unit such as Mi or G.");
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
  int64_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc::result_out_of_range) throw refusal("is too large");
  const std::string_view unit = trim({rest, text.end()});
  if (error != std::errc() || number < 0 || unit.starts_with('.'))
    throw refusal("is not a whole number, 0 or more");

  if (!is_unit(unit)) {
    throw refusal("has an unknown unit: use Ki, Mi, Gi, Ti or Pi, or k, M, G, T or P");
  }
  const auto amount = unit.empty() ? number : convert_unit(number, unit, types[index].unit);
  if (!amount || *amount > kMaxAmount / ResourceTypes::scale(index)) throw refusal("is too large");
  if (*amount == 0 && number != 0) throw refusal("rounds down to nothing; is the unit right?");
  return *amount * ResourceTypes::scale(index);
}

}  // namespace heddle::config
