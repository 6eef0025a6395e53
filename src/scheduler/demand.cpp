#include "scheduler/demand.hpp"

#include <cmath>

#include "scheduler/app.hpp"
#include "scheduler/queue.hpp"

namespace heddle::scheduler {
namespace {

Rank rank_of(const QueueAccount& account) {
  constexpr int64_t kBand = int64_t{1} << 40;
  if (account.utilization.of_nothing()) {
    return {2 * kBand, account.pool->partition->measure(account.charged), account.rank.tie};
  }
  const double load = account.utilization(account.charged);
  const int64_t tier = account.priority ? (load >= 1 ? kBand : 0) - *account.priority : 0;
  return {tier, load, account.rank.tie};
}

Rank rank_of(const AppAccount& account) {
  const App& app = *account.app;
  const QueueAccount& leaf = account.leaf();
  if (leaf.app_order == AppOrder::fifo) return {-int64_t{app.priority}, 0, app.sequence};
  double load = static_cast<double>(account.charged.memory_mb());
  if (leaf.size_based_weight && load > 0) {
    load /= std::log2(1 + load + static_cast<double>(app.pending().memory_mb()));
  }
  return {0, load, app.sequence};
}

bool admits(const Account& account, const Resources& shape) {
  switch (account.kind) {
    case Account::Kind::queue:
      return stays_within(account.charged, shape,
                          static_cast<const QueueAccount&>(account).size.maximum);
    case Account::Kind::user:
      return !static_cast<const UserAccount&>(account).paused();
    case Account::Kind::app:
      break;
  }
  return true;
}

void restore_invariant(Branch& branch) {
  if (branch.parent == nullptr) return;
  const Account& account = *branch.account;
  if (branch.waiting.empty() || !admits(account, branch.lane->shape)) {
    branch.parent->waiting.erase(branch);
  } else {
    const bool user = account.kind == Account::Kind::user;
    branch.parent->waiting.set(branch, user ? branch.waiting.top_key() : account.rank);
  }
}

// The account's branch for a lane, with one more member.
Branch& join_branch(Account& account, Lane& lane) {
  for (const auto& branch : account.branches) {
    if (branch->lane != &lane) continue;
    ++branch->members;
    return *branch;
  }
  Branch& branch = *account.branches.emplace_back(std::make_unique<Branch>());
  branch.lane = &lane;
  branch.account = &account;
  branch.members = 1;
  if (account.parent != nullptr) branch.parent = &join_branch(*account.parent, lane);
  return branch;
}

void remove_branch(Branch& branch) {
  auto& branches = branch.account->branches;
  std::swap(*std::ranges::find(branches, &branch, &std::unique_ptr<Branch>::get), branches.back());
  branches.pop_back();
}

Seat& first_seat(const Branch& from) {
  const Branch* branch = &from;
  while (branch->account->kind != Account::Kind::app) {
    branch = &static_cast<Branch&>(branch->waiting.top());
  }
  return static_cast<Seat&>(branch->waiting.top());
}

size_t depth_of(const Account* account) {
  size_t depth = 0;
  for (; account != nullptr; account = account->parent) ++depth;
  return depth;
}

// Notes the account's branches that `best` overtakes only because its shape is smaller.
void note_overtaken(Account& account, const Branch& best, Pick& pick) {
  for (const auto& branch : account.branches) {
    if (branch->waiting.empty() || !(branch->waiting.top_key() < best.waiting.top_key())) continue;
    const Branch* cut_off = branch->reachable ? nullptr : branch.get();
    while (cut_off != nullptr && cut_off->in_heap()) cut_off = cut_off->parent;
    pick.overtaken.push_back(
        {&first_seat(*branch), cut_off ? static_cast<QueueAccount*>(cut_off->account) : nullptr});
  }
}

}  // namespace

bool Account::is_under(const Account& ancestor) const {
  const Account* account = this;
  while (account != nullptr && account != &ancestor) account = account->parent;
  return account != nullptr;
}

void take_seat(Seat& seat, const Rank& rank) {
  seat.branch = &join_branch(*seat.account, *seat.lane);
  seat.branch->waiting.set(seat, rank);
  for (Branch* branch = seat.branch; branch != nullptr; branch = branch->parent) {
    restore_invariant(*branch);
  }
}

void leave_seat(Seat& seat) {
  Branch* branch = std::exchange(seat.branch, nullptr);
  branch->waiting.erase(seat);
  bool lost_member = true;
  while (branch != nullptr) {
    restore_invariant(*branch);
    Branch* const parent = branch->parent;
    lost_member = lost_member && --branch->members == 0;
    if (lost_member) remove_branch(*branch);
    branch = parent;
  }
}

void reorder(Account& account) {
  if (account.parent == nullptr) return;
  if (account.kind == Account::Kind::queue) {
    account.rank = rank_of(static_cast<QueueAccount&>(account));
  } else if (account.kind == Account::Kind::app) {
    account.rank = rank_of(static_cast<AppAccount&>(account));
  }
  for (const auto& branch : account.branches) restore_invariant(*branch);
}

void reorder_upwards(Account& account) {
  for (Account* level = &account; level != nullptr; level = level->parent) reorder(*level);
}

void charge(Account& account, const Resources& change) {
  for (Account* level = &account; level != nullptr; level = level->parent) {
    level->charged += change;
    reorder(*level);
  }
}

const QueueAccount* full_queue(const Account& account, const Resources& shape,
                               bool ignoring_holds) {
  // The root has no maximum but the nodes themselves.
  for (const Account* level = &account; level->parent != nullptr; level = level->parent) {
    if (level->kind != Account::Kind::queue) continue;
    const auto& queue = static_cast<const QueueAccount&>(*level);
    const Resources usage = ignoring_holds ? queue.used() : queue.charged;
    if (!stays_within(usage, shape, queue.size.maximum)) return &queue;
  }
  return nullptr;
}

bool is_ahead(const Seat& a, const Seat& b) {
  if (a.account == b.account) return a.ask->rank() < b.ask->rank();
  const Account* mine = &a.account->leaf();
  const Account* theirs = &b.account->leaf();
  if (mine == theirs) return a.account->rank < b.account->rank;
  while (mine->parent != theirs->parent) {
    const Account*& deeper = depth_of(mine) > depth_of(theirs) ? mine : theirs;
    deeper = deeper->parent;
  }
  return mine->rank < theirs->rank;
}

void note_owners(const QueueAccount& root, Pick& loan) {
  loan.overtaken.clear();
  for (const auto& branch : root.branches) {
    if (!branch->waiting.empty()) loan.overtaken.push_back({&first_seat(*branch), nullptr});
  }
}

Pick pick(QueueAccount& root) {
  Pick pick;
  for (Account* account = &root;;) {
    const Branch* best = nullptr;
    for (const auto& branch : account->branches) {
      branch->reachable = branch->parent == nullptr
                              ? !branch->waiting.empty()
                              : branch->in_heap() && branch->parent->reachable;
      if (!branch->reachable || branch->lane->fits.empty()) continue;
      if (best == nullptr || branch->waiting.top_key() < best->waiting.top_key()) {
        best = branch.get();
      }
    }
    if (best == nullptr) return pick;
    if (account->branches.size() > 1) note_overtaken(*account, *best, pick);
    if (account->kind == Account::Kind::app) {
      pick.seat = &static_cast<Seat&>(best->waiting.top());
      return pick;
    }
    account = static_cast<Branch&>(best->waiting.top()).account;
  }
}

}  // namespace heddle::scheduler
