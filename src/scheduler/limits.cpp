#include "scheduler/limits.hpp"

#include <cmath>

namespace heddle::scheduler {
namespace {

// Measures are products of doubles; this keeps an exact tie from falling on the wrong side.
constexpr double kSlack = 1e-6;

double round_up(double amount, double step) { return std::ceil(amount / step - kSlack) * step; }

const Measure& measure_of(const QueueAccount& queue) { return queue.pool->partition->measure; }

double largest_cluster_share(const Queue& leaf) {
  double largest = 0;
  for (const auto& account : leaf.accounts) {
    const Partition& partition = *account->pool->partition;
    if (account->pool->loans || partition.total.memory_mb() == 0) continue;
    largest = std::max(largest, partition.measure(account->size.minimum) /
                                    static_cast<double>(partition.total.memory_mb()));
  }
  return largest;
}

}  // namespace

void prepare_user_limit(QueueAccount& leaf, const SchedulerSpec& spec) {
  const QueueSpec& queue = *leaf.queue->spec;
  const Measure& measure = measure_of(leaf);
  auto& limit = leaf.user_limit;
  limit.step = std::max(1.0, measure(spec.min_allocation));
  limit.guarantee = std::max(limit.step, measure(leaf.size.minimum));
  const bool uncapped = queue.user_limit_factor < 0 || leaf.utilization.of_nothing();
  limit.cap = uncapped ? measure(leaf.size.maximum) : limit.guarantee * queue.user_limit_factor;
  limit.least_share = queue.minimum_user_limit_percent / 100;
}

double user_limit(const QueueAccount& leaf) {
  const auto& [step, guarantee, cap, least_share] = leaf.user_limit;
  const double usage = measure_of(leaf)(leaf.charged);
  const double capacity = usage < guarantee ? guarantee : usage + step;
  const double weight = leaf.active_weight > kSlack ? leaf.active_weight : 1;
  const double even_share = (measure_of(leaf)(leaf.active_usage) + step) / weight;
  return round_up(std::min(std::max(capacity * least_share, even_share), cap), step);
}

double weighted_usage(const UserAccount& user, const Resources& usage) {
  return measure_of(user.leaf())(usage) / std::max(user.weight, kSlack);
}

bool exceeds(double usage, double limit) { return usage > limit + kSlack; }

bool over_user_limit(const UserAccount& user) {
  const QueueAccount& leaf = user.leaf();
  return !leaf.pool->loans && exceeds(weighted_usage(user, user.charged), user_limit(leaf));
}

Resources reach(const QueueAccount& queue) {
  if (queue.parent == nullptr) return queue.size.maximum;
  const auto& parent = static_cast<const QueueAccount&>(*queue.parent);
  return min_each(queue.size.maximum, reach(parent) - (parent.charged - queue.charged));
}

double master_fraction(const QueueAccount& leaf) {
  const QueueSpec& queue = *leaf.queue->spec;
  const auto found = queue.master_fraction_by_label.find(leaf.pool->partition->name);
  return found == queue.master_fraction_by_label.end() ? queue.master_fraction : found->second;
}

double master_limit(const QueueAccount& leaf) {
  const double usable = measure_of(leaf)(max_each(leaf.size.minimum, reach(leaf)));
  return round_up(usable * master_fraction(leaf), leaf.user_limit.step);
}

double user_master_limit(const UserAccount& user) {
  const QueueAccount& leaf = user.leaf();
  const double factor = leaf.queue->spec->user_limit_factor;
  const double queue_limit = master_limit(leaf);
  if (factor < 0 || leaf.utilization.of_nothing()) return queue_limit;
  const size_t users_in_need = leaf.active_users + leaf.queue->users_not_admitted;
  const double even_share = 1 / static_cast<double>(std::max<size_t>(users_in_need, 1));
  const double share =
      std::min(1.0, std::max(leaf.user_limit.least_share, even_share) * user.weight);
  const double limit = measure_of(leaf)(leaf.size.minimum) * master_fraction(leaf) * share * factor;
  return std::min(round_up(limit, leaf.user_limit.step), queue_limit);
}

int64_t max_applications(const Queue& leaf, const SchedulerSpec& spec) {
  if (leaf.spec->max_applications) return *leaf.spec->max_applications;
  if (spec.max_applications_per_queue) return *spec.max_applications_per_queue;
  // A queue with no guarantee runs on spare capacity, where YARN would refuse every submission.
  const double share = largest_cluster_share(leaf);
  if (share == 0) return spec.max_applications;
  return std::max<int64_t>(1, static_cast<int64_t>(spec.max_applications * share + kSlack));
}

int64_t max_applications_of(const std::string& user, const Queue& leaf, const SchedulerSpec& spec) {
  const int64_t of_queue = max_applications(leaf, spec);
  const double factor = leaf.spec->user_limit_factor;
  if (factor < 0) return of_queue;
  const double share = leaf.spec->minimum_user_limit_percent / 100 * factor * leaf.weight_of(user);
  if (share >= 1) return of_queue;
  return std::min(of_queue, std::max<int64_t>(1, static_cast<int64_t>(of_queue * share + kSlack)));
}

int64_t max_parallel_apps_of(const std::string& user, const SchedulerSpec& spec) {
  const auto found = spec.max_parallel_apps_by_user.find(user);
  return found == spec.max_parallel_apps_by_user.end() ? spec.max_parallel_apps_per_user
                                                       : found->second;
}

Resources to_resources(double amount, const Partition& partition, Calculator calculator) {
  Resources resources = partition.total;
  if (resources.memory_mb() == 0) return {};
  const double share = amount / static_cast<double>(resources.memory_mb());
  const size_t limited = calculator == Calculator::dominant ? kMaxResources : 1;
  for (size_t i = 0; i < limited; ++i) {
    resources[i] = static_cast<int64_t>(static_cast<double>(resources[i]) * share + kSlack);
  }
  return resources;
}

}  // namespace heddle::scheduler
