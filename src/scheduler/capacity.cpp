#include "scheduler/capacity.hpp"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "scheduler/capacity_fraction.hpp"
#include "scheduler/queue_spec.hpp"

namespace heddle::scheduler {
namespace {

using Kind = Portion::Kind;
__extension__ using Wide = __int128;

constexpr int64_t kHundred = Portion::percent(100).value;

int64_t part_of(int64_t amount, Wide numerator, Wide denominator) {
  return static_cast<int64_t>(amount * numerator / denominator);
}

// Sizes one partition from the root down, in whole MB, vcores and devices.
class Calculation {
 public:
  Calculation(const SchedulerSpec& spec, const std::string& partition,
              std::vector<std::string>* warnings)
      : spec_(spec), partition_(partition), warnings_(warnings), sizes_(spec.queues.size()) {}

  std::vector<QueueSize> run(const Resources& total) && {
    if (sizes_.empty() || total.is_zero()) return std::move(sizes_);
    Resources whole = total;
    whole[kCpu] /= kMilli;
    sizes_[0] = {whole, whole};
    if (spec_.legacy_mode) {
      divide_by_path(0, root_lineage(whole));
    } else {
      divide_by_level(0);
    }
    for (QueueSize& size : sizes_) {
      size.minimum[kCpu] *= kMilli;
      size.maximum[kCpu] *= kMilli;
    }
    sizes_[0] = {total, total};
    return std::move(sizes_);
  }

 private:
  struct Child {
    int index;
    const CapacitySpec& claim;
    // A leaf made from YARN's first kind of template gets its whole minimum or none.
    bool all_or_nothing;
  };

  // Legacy mode multiplies shares along the whole path and rounds once. They count from the root,
  // or from the nearest queue whose size is absolute.
  struct Lineage {
    QueueSize base;
    Fraction minimum;
    Fraction maximum;
    Resources ceiling;  // For absolute children: the written maximum, or else the effective one.
  };

  std::vector<Child> children_of(int parent) const {
    std::vector<Child> children;
    const QueueSpec& above = spec_.queues[parent];
    for (const int index : above.children) {
      const QueueSpec& queue = spec_.queues[index];
      const auto claim = queue.capacities.find(partition_);
      if (claim == queue.capacities.end()) continue;
      children.push_back(
          {index, claim->second, queue.dynamic && above.auto_creation == AutoCreation::leaves});
    }
    return children;
  }

  static int64_t whole(const Portion& portion, size_t resource) {
    return portion.kind == Kind::absolute ? portion.value / ResourceTypes::scale(resource)
                                          : portion.value;
  }

  static Wide sum_of(const std::vector<Child>& children, size_t resource, Kind kind) {
    Wide sum = 0;
    for (const Child& child : children) {
      const Portion& portion = child.claim.minimum.portions[resource];
      if (portion.kind == kind) sum += whole(portion, resource);
    }
    return sum;
  }

  // Absolute minimums shrink together when they exceed the pool, and never grow.
  int64_t absolute_share(const Child& child, size_t resource, int64_t pool, Wide sum) const {
    const int64_t written = whole(child.claim.minimum.portions[resource], resource);
    if (sum <= pool || child.all_or_nothing) return written;
    const int64_t share = part_of(written, pool, sum);
    note_cut(child.index, resource, written, share, "it and its siblings exceed their parent");
    return share;
  }

  Resources written_maximum(const CapacityVector& maximum, Resources otherwise) const {
    for (size_t r = 0; r < spec_.types.size(); ++r) {
      if (maximum.portions[r].kind == Kind::absolute) otherwise[r] = whole(maximum.portions[r], r);
    }
    return otherwise;
  }

  Resources times(Resources amounts, const Fraction& fraction) const {
    for (size_t r = 0; r < spec_.types.size(); ++r) amounts[r] = fraction.of(amounts[r]);
    return amounts;
  }

  static Fraction maximum_share(const CapacityVector& maximum) {
    if (maximum.memory().kind != Kind::percent) return {};
    return {std::min(maximum.memory().value, kHundred), kHundred};
  }

  Lineage root_lineage(const Resources& total) const {
    Lineage lineage{.base = {total, total}, .ceiling = total};
    const auto& claims = spec_.queues[0].capacities;
    if (const auto claim = claims.find(partition_); claim != claims.end()) {
      lineage.maximum = maximum_share(claim->second.maximum);
      lineage.ceiling = written_maximum(claim->second.maximum, total);
    }
    return lineage;
  }

  void divide_by_path(int parent, const Lineage& above) {
    const std::vector<Child> children = children_of(parent);
    const auto weights = static_cast<int64_t>(sum_of(children, kMemory, Kind::weight));
    std::array<Wide, kMaxResources> absolutes{};
    for (size_t r = 0; r < spec_.types.size(); ++r)
      absolutes[r] = sum_of(children, r, Kind::absolute);

    Resources left = sizes_[parent].minimum;
    int64_t percent_left = kHundred;
    for (const Child& child : children) {
      QueueSize& size = sizes_[child.index];
      const Portion& portion = child.claim.minimum.memory();
      Lineage lineage = above;
      if (portion.kind == Kind::absolute) {
        lineage.ceiling = written_maximum(child.claim.maximum, above.ceiling);
        size.maximum = min_each(lineage.ceiling, above.ceiling);
        bool fits = true;
        for (size_t r = 0; r < spec_.types.size(); ++r) {
          size.minimum[r] = absolute_share(child, r, sizes_[parent].minimum[r], absolutes[r]);
          fits = fits && (size.minimum[r] <= left[r] || !counts(r));
        }
        if (child.all_or_nothing && !fits) size.minimum = {};
      } else {
        if (portion.kind == Kind::weight) {
          lineage.minimum = above.minimum * Fraction(portion.value, std::max<int64_t>(weights, 1));
        } else {
          const bool fits = portion.value <= percent_left;
          const int64_t percent = fits ? portion.value : child.all_or_nothing ? 0 : percent_left;
          percent_left -= percent;
          lineage.minimum = above.minimum * Fraction(percent, kHundred);
        }
        lineage.maximum = above.maximum * maximum_share(child.claim.maximum);
        size = {times(above.base.minimum, lineage.minimum),
                times(above.base.maximum, lineage.maximum)};
        lineage.ceiling = size.maximum;
      }

      bool was_cut = false;
      for (size_t r = 0; r < spec_.types.size(); ++r) was_cut |= grant(child.index, r, left[r]);
      if (spec_.queues[child.index].children.empty()) continue;
      if (portion.kind == Kind::absolute || was_cut) {
        lineage.base.minimum = size.minimum;
        lineage.minimum = {};
      }
      if (portion.kind == Kind::absolute) {
        lineage.base.maximum = size.maximum;
        lineage.maximum = {};
      }
      divide_by_path(child.index, lineage);
    }
  }

  // Each resource on its own: absolute amounts, then percentages of the rest, then weights.
  void divide_by_level(int parent) {
    const std::vector<Child> children = children_of(parent);
    if (children.empty()) return;
    for (size_t r = 0; r < spec_.types.size(); ++r) {
      int64_t left = sizes_[parent].minimum[r];
      for (const Kind kind : {Kind::absolute, Kind::percent, Kind::weight}) {
        const int64_t pool = left;
        const Wide sum = sum_of(children, r, kind);
        for (const Child& child : children) {
          const Portion& portion = child.claim.minimum.portions[r];
          if (portion.kind != kind) continue;
          QueueSize& size = sizes_[child.index];
          int64_t& share = size.minimum[r];
          if (kind == Kind::absolute) share = absolute_share(child, r, pool, sum);
          if (kind == Kind::percent)
            share = part_of(pool, std::min(portion.value, kHundred), kHundred);
          if (kind == Kind::weight && sum > 0)
            share = (part_of(2 * pool, portion.value, sum) + 1) / 2;
          // Rounding weights up can overdraw the pool, which is nobody's mistake.
          if (kind == Kind::weight) share = std::min(share, left);
          if (size.minimum[kMemory] == 0 || (child.all_or_nothing && share > left)) share = 0;
          size.maximum[r] = level_maximum(child, r, sizes_[parent].maximum[r]);
          grant(child.index, r, left);
        }
      }
      // Flooring alone leaves less than one unit for each child.
      if (left >= std::ssize(children) &&
          spec_.queues[parent].auto_creation == AutoCreation::none) {
        note(parent, r, [&] { return "no child is guaranteed the last " + describe(r, left); });
      }
    }
    for (const Child& child : children) divide_by_level(child.index);
  }

  int64_t level_maximum(const Child& child, size_t resource, int64_t parents) const {
    const Portion& portion = child.claim.maximum.portions[resource];
    if (portion.kind == Kind::absolute) return std::min(whole(portion, resource), parents);
    const int64_t maximum = part_of(parents, std::min(portion.value, kHundred), kHundred);
    if (maximum > 0 || portion.value == 0 || parents == 0) return maximum;
    note(child.index, resource, [&] {
      return "its maximum rounds down to nothing, so it may use its parent's " +
             describe(resource, parents);
    });
    return parents;
  }

  // Takes a queue's minimum from what its parent has `left`. True if it had to be cut.
  bool grant(int queue, size_t resource, int64_t& left) {
    int64_t& minimum = sizes_[queue].minimum[resource];
    const int64_t wanted = minimum;
    const int64_t maximum = sizes_[queue].maximum[resource];
    minimum = std::min({wanted, maximum, left});
    left -= minimum;
    note_cut(queue, resource, wanted, minimum,
             minimum == maximum ? "that is its maximum" : "its earlier siblings leave no more");
    return minimum < wanted;
  }

  bool counts(size_t resource) const {
    return resource == kMemory || spec_.calculator == Calculator::dominant;
  }

  std::string describe(size_t resource, int64_t amount) const {
    return spec_.types.describe(resource, amount * ResourceTypes::scale(resource));
  }

  template <typename Sentence>
  void note(int queue, size_t resource, const Sentence& sentence) const {
    if (!warnings_ || !counts(resource)) return;
    warnings_->push_back(absl::StrCat(spec_.queues[queue].path,
                                      partition_.empty() ? "" : " in partition ", partition_, ": ",
                                      sentence(), "."));
  }

  void note_cut(int queue, size_t resource, int64_t wanted, int64_t got, const char* why) const {
    if (got == wanted) return;
    note(queue, resource, [&] {
      return absl::StrCat("its guarantee is cut from ", describe(resource, wanted), " to ",
                          describe(resource, got), ", because ", why);
    });
  }

  const SchedulerSpec& spec_;
  const std::string& partition_;
  std::vector<std::string>* warnings_;
  std::vector<QueueSize> sizes_;
};

}  // namespace

std::vector<QueueSize> compute_sizes(const SchedulerSpec& spec, const std::string& partition,
                                     const Resources& total, std::vector<std::string>* warnings) {
  return Calculation(spec, partition, warnings).run(total);
}

}  // namespace heddle::scheduler
