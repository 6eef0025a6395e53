#pragma once

#include "scheduler/ledger.hpp"

// Keeps large asks from starving. Small asks may fill room that lies idle, but room that has been
// released while a larger ask was ahead of them is held for that ask.
namespace heddle::scheduler {

// Called before the picked ask is granted on `node`. Returns whether it held something for another
// ask instead, or changed the order otherwise, so that the pick is void.
bool protect_overtaken(Ledger& ledger, const Pick& pick, Node& node, bool anyone_waits_for_places);

// The next hold on the node that has its room, if any.
Hold* ripe_hold(const Node& node);

// Whether some hold there has its room, and is kept from it only by a maximum.
bool lacks_only_headroom(const Node& node);

// Whether a hold's container would stay within every maximum above it.
bool has_headroom(const Hold& hold);

// After a change in where the ask may go.
void drop_misplaced_holds(Ledger& ledger, Ask& ask);

// At its deadline, a hold that has made progress goes on. One that has not lapses, so that it
// cannot block a node behind long-running work, and its ask will hold for twice as long next time.
void renew_or_lapse(Ledger& ledger, Hold& hold);

}  // namespace heddle::scheduler
