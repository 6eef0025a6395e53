#pragma once

#include <absl/container/inlined_vector.h>

#include <compare>
#include <memory>

#include "base/indexed_heap.hpp"
#include "scheduler/machines.hpp"

// The order in which waiting asks are served.
//
// Accounts form a tree: queues, then users, then applications. For each shape that is waited for,
// the tree is mirrored by Branches, each a heap of the children that wait for that shape. A shape
// that fits on no node, or not under a queue's maximum, is passed over whole, so finding the next
// ask costs the same however many are blocked, and nothing has to be woken when room appears.
namespace heddle::scheduler {

struct Account;
struct AppAccount;
struct QueueAccount;

// Lower goes first.
struct Rank {
  int64_t tier = 0;
  double load = 0;
  int64_t tie = 0;

  bool operator<(const Rank& other) const {
    if (tier != other.tier) return tier < other.tier;
    return load != other.load ? load < other.load : tie < other.tie;
  }
};

// Invariant: a branch is in its parent's heap if and only if its own heap is not empty, its shape
// stays within its queue's maximum, and its user is not paused.
struct Branch : HeapSlot {
  Lane* lane = nullptr;
  Account* account = nullptr;
  Branch* parent = nullptr;
  uint32_t members = 0;   // Seats or branches beneath, in the heap or not.
  bool reachable = true;  // During a descent: in its parent's heap, and so on up to the root.
  IndexedHeap<Rank, HeapSlot> waiting;  // Seats under an application, Branches elsewhere.
};

// An ask's place in one pool's order.
struct Seat : HeapSlot {
  Ask* ask = nullptr;
  AppAccount* account = nullptr;
  Lane* lane = nullptr;
  Branch* branch = nullptr;  // Null while the ask is parked or wants nothing.
  bool parked = false;
};

// What a queue, a user or an application has of one pool.
struct Account {
  enum class Kind : uint8_t { queue, user, app };

  Resources charged;  // Used and held.
  Kind kind = Kind::queue;
  Account* parent = nullptr;
  Rank rank;  // Among its siblings. A user has none: its best application's stands for it.
  absl::InlinedVector<std::unique_ptr<Branch>, 2> branches;
  Resources held;
  Resources doomed;      // Of what it uses, the part that preemption is about to take.
  Resources in_masters;  // And the part that masters' containers take.

  Resources used() const { return charged - held; }
  bool is_under(const Account& ancestor) const;
};

void take_seat(Seat& seat, const Rank& rank);
void leave_seat(Seat& seat);

// Ranks one account again and restores the invariant for its branches, but not for its ancestors'.
void reorder(Account& account);
// The same for the account and all its ancestors.
void reorder_upwards(Account& account);
// Adds to the account and its ancestors, and reorders them.
void charge(Account& account, const Resources& change);

// The first queue at or above the account whose maximum `shape` would exceed, if any. Holds count
// against it unless `ignoring_holds`.
const QueueAccount* full_queue(const Account& account, const Resources& shape,
                               bool ignoring_holds = false);

// Whether `a` is served before `b`, of the same pool.
bool is_ahead(const Seat& a, const Seat& b);

// An ask that is ahead of the one picked, but too large for now.
struct Overtaken {
  Seat* seat = nullptr;
  QueueAccount* full_queue = nullptr;  // Null: it fits on no node.
};

struct Pick {
  Seat* seat = nullptr;
  absl::InlinedVector<Overtaken, 4> overtaken;
};

// The first ask whose shape fits on some node and under every maximum above it.
Pick pick(QueueAccount& root);
// A loan overtakes whoever waits for the partition by right, under `root`, and nobody else.
void note_owners(const QueueAccount& root, Pick& loan);

}  // namespace heddle::scheduler
