#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/queue.hpp"

// What a queue allows of submissions and asks. Each refusal names the limit and its property.
namespace heddle::scheduler {

// "yarn.scheduler.capacity.root.a.NAME".
std::string property_of(const Queue& queue, const std::string& name);

bool may_submit(const Identity& who, const Queue& queue, const SchedulerSpec& spec);
bool may_administer(const Identity& who, const Queue& queue, const SchedulerSpec& spec);

// Refuses a user whom the ACLs keep out.
void check_access(const Identity& who, const Queue& queue, const SchedulerSpec& spec);
// Refuses one more application in a queue that is a parent, stopped or full.
void check_accepts(const Queue& leaf, const std::string& user, const Queue& root,
                   const SchedulerSpec& spec);

int32_t priority_in(const Queue& leaf, const Identity& who, std::optional<int32_t> requested,
                    const std::vector<std::string>& tags, const SchedulerSpec& spec);
std::optional<Duration> lifetime_in(const Queue& leaf, std::optional<Duration> requested);

// The largest container that the queue allows and that a node has been seen to hold.
Resources max_allocation(const Queue& leaf, const Resources& largest_node,
                         const SchedulerSpec& spec);
// Refuses a size that is negative or above `max_allocation`.
void check_size(const Resources& size, const Queue& leaf, const Resources& largest_node,
                const SchedulerSpec& spec);
// YARN grants whole multiples of the minimum allocation.
Resources round_up(const Resources& size, const Resources& largest, const SchedulerSpec& spec);

}  // namespace heddle::scheduler
