#include <fmt/core.h>

#include <algorithm>

#include "config/queue_sizes.hpp"

namespace heddle::config {
namespace {

using scheduler::Portion;
using scheduler::QueueSpec;

constexpr int64_t kHundred = Portion::percent(100).value;
constexpr int64_t kTolerance = Portion::kScale / 20;  // 0.05 percent, as in YARN.

enum class Kind { percent, weight, absolute };

std::string in_partition(const std::string& label) {
  return label.empty() ? "" : " in partition " + label;
}

double as_percent(int64_t value) { return static_cast<double>(value) / Portion::kScale; }

// The kinds of capacity in a run of queues. A zero percentage or amount is of no kind.
struct Census {
  const Setting* percent = nullptr;
  const Setting* weight = nullptr;
  const Setting* absolute = nullptr;
  const Setting* excused_percent = nullptr;  // YARN overlooks one that precedes an absolute amount.
  bool any_bracketed = false;
  bool any_faulty = false;

  void add(const WrittenSize& size) {
    any_bracketed |= size.is_bracketed;
    any_faulty |= size.is_faulty;
    if (size.percent > 0) percent = size.minimum_setting;
    if (size.is_weight) weight = size.minimum_setting;
    if (size.minimum && size.minimum->memory_mb() > 0) {
      absolute = size.minimum_setting;
      if (percent) excused_percent = std::exchange(percent, nullptr);
    }
  }

  Kind kind() const { return weight ? Kind::weight : absolute ? Kind::absolute : Kind::percent; }
};

class Checker {
 public:
  Checker(const scheduler::SchedulerSpec& spec, std::vector<WrittenSizes> written,
          Findings& findings)
      : spec_(spec), written_(std::move(written)), findings_(findings) {}

  void run() {
    for (int index = 0; index < std::ssize(spec_.queues); ++index) {
      for (auto& [label, size] : written_[index].by_partition) check_bounds(index, label, size);
      if (!spec_.legacy_mode) continue;
      if (index > 0) check_own_kinds(index);
      if (!spec_.queues[index].children.empty()) check_children(index);
    }
  }

 private:
  const WrittenSize* find(int queue, const std::string& label) const {
    if (queue < 0) return nullptr;
    const auto found = written_[queue].by_partition.find(label);
    return found == written_[queue].by_partition.end() ? nullptr : &found->second;
  }

  // The first resource of which `a` has more than `b`. Unless `strict`, that must not be made up
  // for by another one: the calculation then cuts what is too much.
  std::optional<size_t> excess(const Resources& a, const Resources& b, bool strict) const {
    const size_t count =
        spec_.calculator == scheduler::Calculator::dominant ? spec_.types.size() : 1;
    std::optional<size_t> first;
    for (size_t r = 0; r < count; ++r) {
      if (a[r] < b[r] && !strict) return std::nullopt;
      if (a[r] > b[r] && !first) first = r;
    }
    return first;
  }

  void check_bounds(int index, const std::string& label, WrittenSize& size) {
    const QueueSpec& queue = spec_.queues[index];
    const WrittenSize* above = find(queue.parent, label);
    const bool strict = spec_.legacy_mode && size.is_bracketed;
    const auto compare = [&](const Setting& setting, const Resources& amount,
                             const WrittenSize& bound) {
      const auto r = excess(amount, *bound.maximum, strict);
      if (!r) return;
      findings_.fault(setting.say(fmt::format(
          "has {}, but {} allows {}.", spec_.types.describe(*r, amount[*r]),
          bound.maximum_setting->name, spec_.types.describe(*r, (*bound.maximum)[*r]))));
    };
    if (above && above->maximum && size.maximum)
      compare(*size.maximum_setting, *size.maximum, *above);
    if (above && above->maximum && !size.maximum && size.minimum) {
      size.maximum = above->maximum;
      size.maximum_setting = above->maximum_setting;
    }
    if (size.minimum && size.maximum) compare(*size.minimum_setting, *size.minimum, size);

    if (index == 0 || size.is_faulty) return;
    if (!size.minimum_setting) {
      if (!label.empty() || spec_.legacy_mode) return;
      findings_.warn(fmt::format("{} has no capacity, so it can run nothing.", queue.path));
    } else if (queue.parent > 0 && !spec_.queues[queue.parent].capacities.contains(label)) {
      findings_.warn(size.minimum_setting->say(fmt::format("has no effect: {} has no capacity{}.",
                                                           spec_.queues[queue.parent].path,
                                                           in_partition(label))));
    } else if (!queue.may_use(label) &&
               (size.percent > 0 || !spec_.legacy_mode || size.is_weight || size.is_bracketed)) {
      findings_.warn(size.minimum_setting->say(fmt::format(
          "cannot be used: {} is not among the queue's accessible-node-labels.", label)));
    }
  }

  void check_own_kinds(int index) {
    const auto& sizes = written_[index].by_partition;
    const WrittenSize& plain = sizes.at("");
    for (const auto& [label, size] : sizes) {
      if (size.is_bracketed == plain.is_bracketed || size.is_faulty || plain.is_faulty) continue;
      findings_.fault(
          fmt::format("{} has an absolute capacity in only one of partition {} and the "
                      "default one; legacy queue mode needs one kind in all.",
                      spec_.queues[index].path, label));
    }
  }

  void check_children(int index) {
    const QueueSpec& parent = spec_.queues[index];
    Census own, below;
    // Each label's sums, gathered in one pass over the children.
    std::map<std::string, std::pair<int64_t, Resources>> sums;
    for (const auto& [label, size] : written_[index].by_partition) {
      own.add(size);
      sums.try_emplace(label);
    }
    for (const int child : parent.children) {
      for (const auto& [label, size] : written_[child].by_partition) {
        const auto sum = sums.find(label);
        if (sum == sums.end()) continue;
        below.add(size);
        sum->second.first += size.percent;
        if (size.minimum)
          sum->second.second = min_each(sum->second.second + *size.minimum, kSaturated);
      }
    }
    if (own.any_faulty || below.any_faulty || !check_one_kind(parent, below)) return;

    Kind kind = below.kind();
    const bool may_be_absolute = index == 0 || own.kind() == Kind::absolute;
    if (kind == Kind::percent && !below.percent && below.any_bracketed && may_be_absolute) {
      kind = Kind::absolute;  // Zero is an amount too.
    }
    if (index > 0 && (kind == Kind::absolute) != (own.kind() == Kind::absolute)) {
      findings_.fault(
          fmt::format("{} and its children must both have absolute capacities, or "
                      "neither, in legacy queue mode.",
                      parent.path));
      return;
    }
    for (const auto& [label, sum] : sums) {
      const WrittenSize& size = *find(index, label);
      if (kind == Kind::percent) {
        const bool exempt = own.kind() != Kind::percent || written_[index].allows_zero_sum;
        check_percentages(parent, label, sum.first, index == 0 ? kHundred : size.percent, exempt);
      }
      if (!size.minimum) continue;
      if (const auto r = excess(sum.second, *size.minimum, true)) {
        findings_.fault(size.minimum_setting->say(
            fmt::format("has {}, but its children's capacities add up to {}.",
                        spec_.types.describe(*r, (*size.minimum)[*r]),
                        spec_.types.describe(*r, sum.second[*r]))));
      }
    }
  }

  bool check_one_kind(const QueueSpec& parent, const Census& census) {
    std::vector<const Setting*> kinds{census.percent, census.weight, census.absolute};
    std::erase(kinds, nullptr);
    const auto clash = [&](const Setting& a, const Setting& b) {
      return a.say(fmt::format(
          "is of another kind than {}",
          b.say(fmt::format(
              "among the children of {}; mixing kinds needs legacy-queue-mode.enabled = false.",
              parent.path))));
    };
    if (kinds.size() > 1) {
      findings_.fault(clash(*kinds[0], *kinds[1]));
    } else if (census.excused_percent) {
      findings_.warn(clash(*census.excused_percent, *census.absolute));
    }
    return kinds.size() <= 1;
  }

  void check_percentages(const QueueSpec& parent, const std::string& label, int64_t sum,
                         int64_t own, bool exempt) {
    const auto sentence = [&](std::string_view rest) {
      return fmt::format("The capacities of the children of {}{} add up to {} percent{}.",
                         parent.path, in_partition(label), as_percent(sum), rest);
    };
    if (std::abs(sum - kHundred) <= kTolerance) {
      if (own == 0 && !exempt) {
        findings_.fault(sentence(", but it has 0 itself, and allow-zero-capacity-sum is off"));
      } else if (sum > kHundred) {
        findings_.warn(sentence("; the last is cut to make 100"));
      }
    } else if (sum > kTolerance) {
      findings_.fault(sentence(" instead of 100"));
    } else if (own > kTolerance && !exempt) {
      findings_.fault(sentence(" instead of 100, and allow-zero-capacity-sum is off"));
    }
  }

  static constexpr int64_t kHuge = int64_t{1} << 62;
  static constexpr Resources kSaturated{{kHuge, kHuge, kHuge, kHuge, kHuge, kHuge, kHuge, kHuge}};

  const scheduler::SchedulerSpec& spec_;
  std::vector<WrittenSizes> written_;
  Findings& findings_;
};

}  // namespace

void check_sizes(const scheduler::SchedulerSpec& spec, std::vector<WrittenSizes> written,
                 Findings& findings) {
  Checker(spec, std::move(written), findings).run();
}

}  // namespace heddle::config
