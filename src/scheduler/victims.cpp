#include "scheduler/victims.hpp"

#include <tuple>

#include "scheduler/locality.hpp"

namespace heddle::scheduler {
namespace {

// What is missing for `shape` to join `used` under `limit`.
Resources shortfall(const Resources& used, const Resources& shape, const Resources& limit) {
  Resources missing = max_each(used + shape - limit, {});
  for (size_t i = 0; i < kMaxResources; ++i) missing[i] *= shape[i] > 0;
  return missing;
}

// How much of a shortfall a container makes up, with each resource worth one.
double coverage(const Resources& size, const Resources& missing) {
  double covered = 0;
  for (size_t i = 0; i < kMaxResources; ++i) {
    if (missing[i] == 0) continue;
    covered += static_cast<double>(std::min(size[i], missing[i])) / static_cast<double>(missing[i]);
  }
  return covered;
}

// What the node will hold once the doomed and the chosen are gone and its holds are served.
Resources outlook(const Node& node, const Trial& trial) {
  Resources used = node.used;
  for (const Hold* hold : node.holds) used += hold->size;
  for (const Allocation* allocation : node.allocations) {
    if (allocation->doomed_for() != nullptr) used -= allocation->size();
  }
  for (const Allocation* victim : trial.chosen) {
    if (victim->node == &node) used -= victim->size();
  }
  return used;
}

auto cost_of(const std::vector<Allocation*>& victims) {
  size_t masters = 0;
  size_t owned = 0;
  int64_t memory = 0;
  Moment oldest = std::numeric_limits<Moment>::max();
  for (const Allocation* victim : victims) {
    masters += victim->is_master();
    owned += !victim->is_loan();
    memory += victim->size().memory_mb();
    oldest = std::min(oldest, victim->granted_at);
  }
  return std::tuple(masters, victims.size(), owned, memory, ~oldest);
}

class Search {
 public:
  Search(const Ask& ask, const Survey& survey, std::span<const Ceiling> ceilings, MayTake may_take)
      : ask_(ask),
        survey_(survey),
        shape_(ask.seat().lane->shape),
        ceilings_(ceilings),
        may_take_(may_take) {}

  std::optional<Trial> clear_node(Node& node) const {
    Trial trial;
    const auto missing = [&] { return shortfall(outlook(node, trial), shape_, node.total); };
    Node* const only[] = {&node};
    if (!shape_.fits_in(node.total) || !cover(missing, only, nullptr, trial)) return std::nullopt;
    return trial;
  }

  bool clear_ceilings(Trial& trial) const {
    return std::ranges::all_of(ceilings_, [&](const Ceiling& ceiling) {
      return cover([&] { return shortfall_under(ceiling, trial); }, survey_.nodes, ceiling.account,
                   trial);
    });
  }

  // A greedy choice can make an earlier one needless.
  void spare_needless(const Node& node, Trial& trial) const {
    for (size_t i = trial.chosen.size(); i-- > 0;) {
      Trial fewer = trial;
      fewer.chosen.erase(fewer.chosen.begin() + static_cast<ptrdiff_t>(i));
      const auto clear = [&](const Ceiling& each) {
        return shortfall_under(each, fewer).is_zero();
      };
      if (stays_within(outlook(node, fewer), shape_, node.total) &&
          std::ranges::all_of(ceilings_, clear)) {
        trial = std::move(fewer);
      }
    }
  }

 private:
  Resources shortfall_under(const Ceiling& ceiling, const Trial& trial) const {
    return shortfall(trial.remaining(*ceiling.account), shape_, ceiling.limit);
  }

  // Higher is taken first.
  auto appeal(const Allocation& victim, double covered) const {
    const auto relieves = [&](const Ceiling& each) {
      return victim.account()->is_under(*each.account);
    };
    return std::tuple(
        !victim.is_master(), victim.is_loan(), std::ranges::count_if(ceilings_, relieves), covered,
        -victim.size().memory_mb(), -int64_t{victim.account()->app->priority}, victim.granted_at);
  }

  // Adds victims from `nodes`, and from under `within` if given, until nothing is missing.
  bool cover(absl::FunctionRef<Resources()> missing, std::span<Node* const> nodes,
             const Account* within, Trial& trial) const {
    for (Resources rest = missing(); !rest.is_zero(); rest = missing()) {
      Allocation* best = nullptr;
      double best_covered = 0;
      size_t compared = 0;
      for (size_t step = 0; step < nodes.size() && compared < survey_.breadth; ++step) {
        compared += best != nullptr && !best->is_master();
        for (Allocation* victim : nodes[(survey_.cursor + step) % nodes.size()]->allocations) {
          if (victim->doomed_for() != nullptr || victim->account()->app == ask_.app) continue;
          if (within != nullptr && !victim->account()->is_under(*within)) continue;
          const double covered = coverage(victim->size(), rest);
          if (covered == 0 || (best && appeal(*victim, covered) <= appeal(*best, best_covered)))
            continue;
          if (trial.has(*victim) || !may_take_(*victim, trial)) continue;
          best = victim;
          best_covered = covered;
        }
      }
      if (best == nullptr) return false;
      trial.chosen.push_back(best);
    }
    return true;
  }

  const Ask& ask_;
  const Survey& survey_;
  const Resources& shape_;
  std::span<const Ceiling> ceilings_;
  MayTake may_take_;
};

}  // namespace

Resources Trial::remaining(const Account& account) const {
  Resources left = account.charged - account.doomed;
  for (const Allocation* victim : chosen) {
    if (victim->account()->is_under(account)) left -= victim->size();
  }
  return left;
}

std::optional<Eviction> find_victims(const Ask& ask, Survey& survey, NodeSet& barren,
                                     std::span<const Ceiling> ceilings, MayTake may_take) {
  const Search search(ask, survey, ceilings, may_take);
  const std::vector<Node*>& nodes = survey.nodes;
  Node* best_node = nullptr;
  Trial best;
  size_t viable = 0;
  for (size_t step = 0; step < nodes.size() && viable < survey.breadth; ++step) {
    Node& node = *nodes[survey.cursor++ % nodes.size()];
    if (barren.contains(node.index) || !Locality::permits(ask, node)) continue;
    std::optional<Trial> trial = search.clear_node(node);
    if (!trial) {
      barren.insert(node.index);
      continue;
    }
    viable += std::ranges::none_of(trial->chosen, &Allocation::is_master);
    if (ceilings.empty()) search.spare_needless(node, *trial);
    if (best_node == nullptr || cost_of(trial->chosen) < cost_of(best.chosen)) {
      best_node = &node;
      best = std::move(*trial);
    }
    if (best.chosen.empty()) break;
  }
  if (best_node == nullptr || !search.clear_ceilings(best)) return std::nullopt;
  search.spare_needless(*best_node, best);
  return Eviction{best_node, std::move(best.chosen)};
}

bool will_have_room(const Hold& hold) {
  const Node& node = *hold.node;
  return stays_within(outlook(node, {}) - hold.size, hold.ask->seat().lane->shape, node.total);
}

bool is_still_needed(const Allocation& victim, Calculator calculator) {
  const Hold& hold = *victim.doomed_for();
  const Node& node = *victim.node;
  const Resources size = counted(victim.size(), calculator);
  if (hold.replaces) return true;
  if (!node.holds.empty() && !stays_within(outlook(node, {}), size, node.total)) return true;
  for (const Account* level = &victim.account()->leaf(); level->parent; level = level->parent) {
    const Resources& maximum = static_cast<const QueueAccount&>(*level).size.maximum;
    if (hold.ask->seat().account->is_under(*level) &&
        !stays_within(level->charged - level->doomed, size, maximum)) {
      return true;
    }
  }
  return false;
}

}  // namespace heddle::scheduler
