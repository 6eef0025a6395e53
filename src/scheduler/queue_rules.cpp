#include "scheduler/queue_rules.hpp"

#include <absl/strings/str_cat.h>

#include "base/refusal.hpp"
#include "scheduler/limits.hpp"

namespace heddle::scheduler {
namespace {

using absl::StrCat;

constexpr auto kPrefix = "yarn.scheduler.capacity.";

bool granted(const Identity& who, const Queue& queue, Acl QueueSpec::* acl) {
  return (queue.spec->*acl).admits(who) ||
         (queue.parent != nullptr && granted(who, *queue.parent, acl));
}

bool follows_nodes(const Queue& leaf, const SchedulerSpec& spec) {
  return !spec.max_allocation_is_set && leaf.spec->max_allocation == spec.max_allocation;
}

}  // namespace

std::string property_of(const Queue& queue, const std::string& name) {
  return StrCat(kPrefix, queue.path(), ".", name);
}

bool may_administer(const Identity& who, const Queue& queue, const SchedulerSpec& spec) {
  return !spec.acls_enabled || granted(who, queue, &QueueSpec::administrators);
}

bool may_submit(const Identity& who, const Queue& queue, const SchedulerSpec& spec) {
  return may_administer(who, queue, spec) || granted(who, queue, &QueueSpec::submitters);
}

void check_access(const Identity& who, const Queue& queue, const SchedulerSpec& spec) {
  if (may_submit(who, queue, spec)) return;
  throw Refusal(Refusal::Kind::forbidden,
                StrCat("User ", who.user, " may not submit applications to queue ", queue.path(),
                       " (", property_of(queue, "acl_submit_applications"), ")."));
}

void check_accepts(const Queue& leaf, const std::string& user, const Queue& root,
                   const SchedulerSpec& spec) {
  const std::string& path = leaf.path();
  if (!leaf.spec->leaf) throw Refusal(StrCat("Queue ", path, " is a parent; choose a leaf queue."));
  if (leaf.stopped) {
    throw Refusal(StrCat("Queue ", path, " is STOPPED and accepts no applications (",
                         property_of(leaf, "state"), ")."));
  }
  if (root.apps >= spec.max_applications) {
    throw Refusal(StrCat("The cluster already has ", root.apps, " applications, its limit (",
                         kPrefix, "maximum-applications)."));
  }
  if (leaf.parent->spec->auto_creation == AutoCreation::leaves) return;
  if (leaf.apps >= max_applications(leaf, spec)) {
    throw Refusal(StrCat("Queue ", path, " already has ", leaf.apps, " applications, its limit (",
                         property_of(leaf, "maximum-applications"), ")."));
  }
  const auto own = leaf.users.find(user);
  const int64_t apps = own == leaf.users.end() ? 0 : static_cast<int64_t>(own->second.apps());
  if (apps >= max_applications_of(user, leaf, spec)) {
    throw Refusal(StrCat("User ", user, " already has ", apps, " applications in queue ", path,
                         ", the limit for one user (", property_of(leaf, "maximum-applications"),
                         " times minimum-user-limit-percent and user-limit-factor)."));
  }
}

int32_t priority_in(const Queue& leaf, const Identity& who, std::optional<int32_t> requested,
                    const std::vector<std::string>& tags, const SchedulerSpec& spec) {
  for (const WorkflowPriority& workflow : spec.workflow_priorities) {
    const bool here = workflow.queue == leaf.path() || workflow.queue == leaf.spec->name;
    if (here && std::ranges::count(tags, workflow.tag) > 0) {
      return std::min(workflow.priority, spec.max_app_priority);
    }
  }
  const bool restricted = spec.acls_enabled && !leaf.spec->priority_grants.empty();
  const PriorityGrant* highest = nullptr;
  for (const PriorityGrant& grant : leaf.spec->priority_grants) {
    if (grant.who.admits(who) && (!highest || grant.maximum > highest->maximum)) highest = &grant;
  }
  int32_t usual = leaf.spec->default_app_priority;
  if (restricted && highest != nullptr) usual = highest->usual.value_or(usual);
  const int32_t priority = std::min(requested.value_or(usual), spec.max_app_priority);
  if (restricted && (highest == nullptr || priority > highest->maximum)) {
    throw Refusal(
        Refusal::Kind::forbidden,
        StrCat("User ", who.user, " may not use priority ", priority, " in queue ", leaf.path(),
               " (", property_of(leaf, "acl_application_max_priority"), ")."));
  }
  return priority;
}

std::optional<Duration> lifetime_in(const Queue& leaf, std::optional<Duration> requested) {
  const std::optional<Duration> wanted = requested ? requested : leaf.spec->default_lifetime;
  const std::optional<Duration>& longest = leaf.spec->max_lifetime;
  if (wanted && longest) return std::min(*wanted, *longest);
  return wanted ? wanted : longest;
}

Resources max_allocation(const Queue& leaf, const Resources& largest_node,
                         const SchedulerSpec& spec) {
  if (largest_node.is_zero()) return leaf.spec->max_allocation;
  return follows_nodes(leaf, spec) ? largest_node
                                   : min_each(leaf.spec->max_allocation, largest_node);
}

void check_size(const Resources& size, const Queue& leaf, const Resources& largest_node,
                const SchedulerSpec& spec) {
  const Resources largest = max_allocation(leaf, largest_node, spec);
  for (size_t i = 0; i < spec.types.size(); ++i) {
    if (size[i] >= 0 && size[i] <= largest[i]) continue;
    const std::string asked =
        StrCat("Invalid resource request: a container of ", spec.types.describe(i, size[i]));
    if (size[i] < 0) throw Refusal(Refusal::Kind::invalid_ask, asked + " is negative.");
    const std::string limit = spec.types.describe(i, largest[i]);
    if (!largest_node.is_zero() && largest[i] == largest_node[i]) {
      throw Refusal(Refusal::Kind::invalid_ask,
                    StrCat(asked, " fits on no node; the largest has ", limit,
                           ", which is the maximum allocation."));
    }
    const bool own = leaf.spec->max_allocation[i] != spec.max_allocation[i];
    const std::string property =
        own            ? property_of(leaf, "maximum-allocation")
        : i == kMemory ? "yarn.scheduler.maximum-allocation-mb"
        : i == kCpu    ? "yarn.scheduler.maximum-allocation-vcores"
                       : StrCat("yarn.resource-types.", spec.types[i].name, ".maximum-allocation");
    throw Refusal(Refusal::Kind::invalid_ask,
                  StrCat(asked, " is above the maximum allocation of ", limit, " in queue ",
                         leaf.path(), " (", property, ")."));
  }
}

Resources round_up(const Resources& size, const Resources& largest, const SchedulerSpec& spec) {
  Resources rounded;
  for (size_t i = 0; i < spec.types.size(); ++i) {
    const int64_t step = std::max(spec.min_allocation[i], ResourceTypes::scale(i));
    const int64_t least = i == kMemory ? step : spec.min_allocation[i];
    const int64_t whole = (std::max(size[i], least) + step - 1) / step * step;
    rounded[i] = std::max(std::min(whole, largest[i]), int64_t{i == kMemory});
  }
  return rounded;
}

}  // namespace heddle::scheduler
