#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <optional>
#include <span>
#include <vector>

#include "scheduler/app.hpp"

namespace heddle::scheduler {

// Victims chosen for a plan that may yet be discarded.
class Trial {
 public:
  // What the account would be charged once the doomed and the chosen are gone.
  Resources remaining(const Account& account) const;
  bool has(const Allocation& allocation) const {
    return std::ranges::count(chosen, &allocation) > 0;
  }

  std::vector<Allocation*> chosen;
};

// Whether policy lets a container be taken, on top of the trial's victims.
using MayTake = absl::FunctionRef<bool(const Allocation&, const Trial&)>;

// An account that must shed usage, down to `limit` with the new container included.
struct Ceiling {
  const Account* account = nullptr;
  Resources limit;
};

struct Eviction {
  Node* node = nullptr;
  std::vector<Allocation*> victims;
  bool replaces = false;  // See Hold.
};

// The nodes that a round's searches go over, each from where the last one stopped.
struct Survey {
  std::vector<Node*> nodes;
  size_t cursor = 0;
  size_t breadth = 64;  // How many nodes that would do are compared.
};

// The cheapest victims that make room for one container of the ask on one node, and under each
// ceiling: fewest masters, then fewest containers, then loans, then the least and newest work.
// Nodes that cannot be cleared are added to `barren`, and those in it are passed over.
std::optional<Eviction> find_victims(const Ask& ask, Survey& survey, NodeSet& barren,
                                     std::span<const Ceiling> ceilings, MayTake may_take);

// Whether the hold's node will fit its container once the doomed are gone.
bool will_have_room(const Hold& hold);
// Whether sparing a doomed container would leave some hold short of room or headroom.
bool is_still_needed(const Allocation& victim, Calculator calculator);

}  // namespace heddle::scheduler
