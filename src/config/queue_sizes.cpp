#include "config/queue_sizes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <cmath>

#include "base/nearest.hpp"
#include "config/scheduler_spec.hpp"
#include "config/text.hpp"

namespace heddle::config {
namespace {

using scheduler::CapacitySpec;
using scheduler::CapacityVector;
using scheduler::Portion;
using Kind = Portion::Kind;

constexpr double kMaxWeight = 10'000;
constexpr double kMaxVectorShare = 1'000'000;

Portion share(Kind kind, double number) { return {kind, std::llround(number * Portion::kScale)}; }

// A capacity or a maximum, before the queue mode has its say.
struct Parsed {
  CapacityVector vector;
  bool bracketed = false;
  std::bitset<kMaxResources> named = ~0ULL;

  bool has(Kind kind) const {
    return std::ranges::count(vector.portions, kind, &Portion::kind) > 0;
  }
  bool is_absolute() const { return !has(Kind::percent) && !has(Kind::weight); }
  Resources absolute_part() const {
    Resources amounts;
    for (size_t r = 0; r < kMaxResources; ++r) {
      if (vector.portions[r].kind == Kind::absolute) amounts[r] = vector.portions[r].value;
    }
    return amounts;
  }
};

class SizeReader {
 public:
  SizeReader(const scheduler::SchedulerSpec& spec, Findings& findings, bool is_root, bool labelled)
      : spec_(spec), findings_(findings), is_root_(is_root), labelled_(labelled) {}

  std::optional<CapacitySpec> read(WrittenSize& written, std::optional<Portion> if_unset) const {
    std::optional<Parsed> minimum, maximum;
    const size_t earlier_faults = findings_.faults.size();
    if (const Setting* setting = written.minimum_setting) {
      findings_.attempt([&] { minimum = parse_minimum(*setting); });
    }
    if (const Setting* setting = written.maximum_setting) {
      findings_.attempt([&] { maximum = parse_maximum(*setting); });
    }
    written.is_faulty = findings_.faults.size() > earlier_faults;
    if (!minimum && if_unset) minimum = Parsed{CapacityVector::uniform(*if_unset)};
    if (minimum && minimum->is_absolute()) written.minimum = minimum->absolute_part();
    if (maximum && maximum->is_absolute()) written.maximum = maximum->absolute_part();
    return spec_.legacy_mode ? legacy_claim(minimum, maximum, written)
                             : claim(minimum, maximum, written);
  }

 private:
  static double number_in(const Setting& setting, std::string_view text,
                          std::string_view complaint) {
    try {
      return Setting{.value = std::string(text)}.number();
    } catch (const Refusal&) {
      throw setting.refusal(complaint);
    }
  }

  std::optional<Parsed> parse_minimum(const Setting& setting) const {
    const std::string_view text = setting.text();
    if (text.starts_with('[')) return parse_vector(setting);
    constexpr auto kForms =
        "is not a percentage (25), a weight (2w) or a vector ([memory=8Gi,vcores=4]).";
    if (text.ends_with('w')) {
      const double weight = number_in(setting, text.substr(0, text.size() - 1), kForms);
      if (weight == -1) return std::nullopt;
      if (weight < 0 || weight > kMaxWeight)
        throw setting.refusal("is not a weight from 0 to 10000.");
      return Parsed{CapacityVector::uniform(share(Kind::weight, weight))};
    }
    if (is_root_) {
      if (text != "100" && text != "100.0")
        warn(&setting, "has no effect: root is the whole partition.");
      return std::nullopt;
    }
    const double percent = number_in(setting, text, kForms);
    if (percent < 0 || percent > 100) throw setting.refusal("is not a percentage from 0 to 100.");
    return Parsed{CapacityVector::uniform(share(Kind::percent, percent))};
  }

  std::optional<Parsed> parse_maximum(const Setting& setting) const {
    const std::string_view text = setting.text();
    if (text.starts_with('[')) {
      auto parsed = parse_vector(setting);
      if (parsed && parsed->has(Kind::weight) && !spec_.legacy_mode && !is_root_) {
        throw setting.refusal("holds a weight, which a maximum cannot.");
      }
      return parsed;
    }
    if (labelled_ && is_root_) return std::nullopt;
    if (text.ends_with('w')) throw setting.refusal("is a weight, which a maximum cannot be.");
    const double percent =
        number_in(setting, text, "is not a percentage (25) or a vector ([memory=8Gi,vcores=4]).");
    if (percent == 100 || (percent == -1 && !labelled_)) return std::nullopt;
    if (percent < 0 || percent > 100) {
      if (labelled_) throw setting.refusal("is not a percentage from 0 to 100.");
      const bool closes = percent < 0 && spec_.legacy_mode;
      warn(&setting, closes ? "counts as 0." : "counts as 100.");
      if (!closes) return std::nullopt;
    }
    return Parsed{CapacityVector::uniform(share(Kind::percent, std::max(percent, 0.0)))};
  }

  std::optional<Parsed> parse_vector(const Setting& setting) const {
    const std::string_view text = setting.text();
    if (!text.ends_with(']')) throw setting.refusal("lacks its closing bracket.");
    const bool is_mixed = text.find('%') != std::string_view::npos || has_weight(text);
    Parsed parsed{.bracketed = true, .named = 0};
    for (const std::string& pair : split(text.substr(1, text.size() - 2), ",")) {
      const std::vector<std::string> sides = split(pair, "=");
      if (sides.size() != 2)
        throw setting.refusal(fmt::format("holds \"{}\", not name=amount.", pair));
      const std::optional<size_t> resource = spec_.types.find(sides[0]);
      if (!resource) {
        warn(&setting,
             fmt::format("names {}, which is ignored: it is not in yarn.resource-types.{}",
                         sides[0], resource_hint(sides[0])));
        continue;
      }
      parsed.named.set(*resource);
      parsed.vector.portions[*resource] = parse_portion(setting, sides[1], *resource, is_mixed);
    }
    if (parsed.named[kMemory]) return parsed;
    warn(&setting, "counts as unset: it names no memory.");
    return std::nullopt;
  }

  static bool has_weight(std::string_view vector) {
    return std::ranges::any_of(split(vector, ",]"),
                               [](const auto& pair) { return pair.ends_with('w'); });
  }

  Portion parse_portion(const Setting& setting, std::string_view text, size_t resource,
                        bool is_mixed) const {
    if (text.ends_with('%') || text.ends_with('w')) {
      const std::string complaint =
          fmt::format("holds {}, which is not a percentage or a weight.", text);
      const double number = number_in(setting, text.substr(0, text.size() - 1), complaint);
      if (number < 0 || number > kMaxVectorShare) throw setting.refusal(complaint);
      return share(text.ends_with('w') ? Kind::weight : Kind::percent, number);
    }
    // YARN writes 4.0 for 4 in a mixed vector, and takes a bare fraction only there.
    if (is_mixed && text.find_first_not_of("0123456789.") == std::string_view::npos) {
      text = text.substr(0, text.find('.'));
    }
    try {
      return {Kind::absolute, parse_amount(text, spec_.types, resource)};
    } catch (const Refusal& refusal) {
      throw setting.refusal(fmt::format("cannot be read: {}", refusal.what()));
    }
  }

  std::string resource_hint(const std::string& name) const {
    if (name == "gpu" || name == "fpga") return fmt::format(" Did you mean yarn.io/{}?", name);
    std::vector<std::string> names{"memory"};
    for (size_t r = 0; r < spec_.types.size(); ++r) names.push_back(spec_.types[r].name);
    return suggestion(name, names);
  }

  // `maximum`, with the parent's in place of each resource that it leaves out.
  static CapacityVector open_where_unnamed(const Parsed& maximum) {
    CapacityVector vector = maximum.vector;
    for (size_t r = 0; r < kMaxResources; ++r) {
      if (!maximum.named[r]) vector.portions[r] = Portion::percent(100);
    }
    return vector;
  }

  std::optional<CapacitySpec> claim(const std::optional<Parsed>& minimum,
                                    const std::optional<Parsed>& maximum,
                                    const WrittenSize& written) const {
    if (is_root_) {
      if (maximum) warn(written.maximum_setting, "has no effect: root is the whole partition.");
      return CapacitySpec{CapacityVector::uniform(Portion::percent(100))};
    }
    if (!minimum) {
      if (!written.is_faulty)
        warn(written.maximum_setting, "has no effect: a queue without a capacity gets nothing.");
      return std::nullopt;
    }
    CapacitySpec claim{minimum->vector};
    if (maximum) claim.maximum = open_where_unnamed(*maximum);
    if (std::ranges::count(claim.maximum.portions, 0, &Portion::value) > 0) {
      warn(written.maximum_setting, "holds a 0, which allows nothing; YARN takes it for no limit.");
    }
    return claim;
  }

  CapacitySpec legacy_claim(const std::optional<Parsed>& minimum,
                            const std::optional<Parsed>& maximum, WrittenSize& written) const {
    constexpr auto kNeedsNewMode =
        "holds percentages or weights, which count only with legacy-queue-mode.enabled = false.";
    CapacitySpec claim{CapacityVector::uniform(Portion::percent(is_root_ ? 100 : 0))};
    if (minimum && !minimum->bracketed) claim.minimum = minimum->vector;
    if (minimum && minimum->bracketed && !minimum->is_absolute())
      warn(written.minimum_setting, kNeedsNewMode);
    if (minimum && minimum->bracketed && !minimum->has(Kind::percent)) {
      written.is_bracketed = true;
      written.minimum = minimum->absolute_part();
      for (size_t r = 0; r < kMaxResources; ++r) {
        claim.minimum.portions[r] = {Kind::absolute, (*written.minimum)[r]};
      }
    }
    written.is_weight = minimum && minimum->vector.memory().kind == Kind::weight &&
                        minimum->vector.portions[kCpu] == minimum->vector.memory();
    if (claim.minimum.memory().kind == Kind::percent)
      written.percent = claim.minimum.memory().value;

    if (!maximum) return claim;
    if (maximum->bracketed && !maximum->is_absolute()) {
      warn(written.maximum_setting, kNeedsNewMode);
    } else if (maximum->bracketed != written.is_bracketed && !is_root_) {
      warn(written.maximum_setting,
           "has no effect: in legacy queue mode a capacity and its maximum "
           "must both be absolute, or neither.");
    } else {
      const bool only_memory = spec_.calculator == scheduler::Calculator::memory_only;
      claim.maximum = only_memory ? open_where_unnamed(*maximum) : maximum->vector;
    }
    return claim;
  }

  void warn(const Setting* setting, std::string_view remark) const {
    if (setting) findings_.warn(setting->say(remark));
  }

  const scheduler::SchedulerSpec& spec_;
  Findings& findings_;
  bool is_root_;
  bool labelled_;
};

}  // namespace

std::optional<std::string> label_in(std::string_view key) {
  constexpr std::string_view kMark = "accessible-node-labels.";
  const size_t mark = key.find(kMark);
  if (mark == std::string_view::npos) return std::nullopt;
  key.remove_prefix(mark + kMark.size());
  const size_t dot = key.find('.');
  if (dot == std::string_view::npos || dot == 0) return std::nullopt;
  return std::string(key.substr(0, dot));
}

WrittenSizes read_sizes(Scope& scope, const scheduler::SchedulerSpec& spec,
                        scheduler::QueueSpec& queue, std::optional<Portion> if_unset) {
  WrittenSizes sizes{.by_partition = {{"", {}}},
                     .allows_zero_sum = !queue.leaf && scope.flag("allow-zero-capacity-sum")};
  for (const Scope::Item& item : scope.items()) {
    if (!item.key.starts_with("accessible-node-labels.")) continue;
    if (const auto label = label_in(item.key)) sizes.by_partition[*label];
  }
  for (auto& [label, written] : sizes.by_partition) {
    const std::string prefix =
        label.empty() ? "" : fmt::format("accessible-node-labels.{}.", label);
    written.minimum_setting = scope.find(prefix + "capacity");
    written.maximum_setting = scope.find(prefix + "maximum-capacity");
    const SizeReader reader(spec, scope.findings(), queue.parent < 0, !label.empty());
    if (const auto claim = reader.read(written, if_unset)) queue.capacities.emplace(label, *claim);
  }
  return sizes;
}

}  // namespace heddle::config
