#pragma once

#include "scheduler/app.hpp"

// The CapacityScheduler's limits on users, masters and application counts. Amounts are in the
// partition's measure.
namespace heddle::scheduler {

// Fills in `leaf.user_limit` from its size.
void prepare_user_limit(QueueAccount& leaf, const SchedulerSpec& spec);
// What a user of weight 1 may use of the leaf now.
double user_limit(const QueueAccount& leaf);
// Usage for each unit of the user's weight.
double weighted_usage(const UserAccount& user, const Resources& usage);
// A user at the limit may take one more container; a user past it may not.
bool exceeds(double usage, double limit);
bool over_user_limit(const UserAccount& user);

// The most that the queue could use now, given its maximum and what other queues use.
Resources reach(const QueueAccount& queue);

double master_fraction(const QueueAccount& leaf);
double master_limit(const QueueAccount& leaf);
double user_master_limit(const UserAccount& user);

int64_t max_applications(const Queue& leaf, const SchedulerSpec& spec);
int64_t max_applications_of(const std::string& user, const Queue& leaf, const SchedulerSpec& spec);
int64_t max_parallel_apps_of(const std::string& user, const SchedulerSpec& spec);

// The resources that measure `amount` in the partition.
Resources to_resources(double amount, const Partition& partition, Calculator calculator);

}  // namespace heddle::scheduler
