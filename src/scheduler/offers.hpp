#pragma once

#include <vector>

#include "scheduler/app.hpp"
#include "scheduler/queue_tree.hpp"

// An offer is granted like any container, but is as large as its application may have, and gives
// way to work that is known to need its room.
namespace heddle::scheduler {

// The most of the node's room that the account may add, under its queues' and its user's limits.
Resources room_within_limits(const AppAccount& account, const Node& node, Calculator calculator);

// That much, or only the rest of the queue's guarantee while other work could use the room.
Resources widen(Seat& seat, const Node& node, Calculator calculator);

// Those of `offers` that keep an ask waiting.
std::vector<Allocation*> in_the_way(std::vector<Allocation*> offers, const QueueTree& queues);

}  // namespace heddle::scheduler
