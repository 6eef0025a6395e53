#include "api/rest/queue_figures.hpp"

#include "api/rest/records.hpp"

namespace heddle::api::rest {
namespace {

using scheduler::Portion;
using scheduler::Queue;

// A percentage stands as configured, so that it shows in a cluster with no nodes too.
double percent_of_partition(const Portion* configured, double parents_percent,
                            const Resources& size, const scheduler::Partition& partition) {
  if (configured != nullptr && configured->kind == Portion::Kind::percent)
    return parents_percent * static_cast<double>(configured->value) / Portion::kScale / 100;
  return percent(size.memory_mb(), partition.total.memory_mb());
}

}  // namespace

bool QueueFigures::Share::matters() const {
  return (partition().declared && account->queue->spec->may_use(partition().name)) ||
         !used.is_zero();
}

QueueFigures::QueueFigures(cluster::Cluster& cluster)
    : tree_(cluster.scheduler.queues()),
      shares_(tree_.queues().size()),
      counts_(tree_.queues().size()) {
  for (const auto& queue : tree_.queues()) {
    add_shares(*queue);
    for (const auto& [name, user] : queue->users) {
      for (const scheduler::App* app : user.admitted) add_app(*app);
      for (const scheduler::App* app : user.unadmitted) add_app(*app);
    }
  }
}

void QueueFigures::add_shares(const Queue& queue) {
  std::vector<Share>& shares = shares_[queue.index];
  for (const scheduler::Pool& pool : tree_.pools()) {
    const scheduler::QueueAccount& account = queue.account(pool);
    // A partition's pool of loans comes right after its own.
    if (!pool.loans) shares.push_back({&account, {}, {}, 100, 100});
    Share& share = shares.back();
    share.used += account.used();
    if (pool.loans || queue.parent == nullptr) continue;

    const Share& above = shares_[queue.parent->index][shares.size() - 1];
    const auto claim = queue.spec->capacities.find(pool.partition->name);
    const bool as_written = tree_.spec().legacy_mode && claim != queue.spec->capacities.end();
    share.guaranteed_percent =
        percent_of_partition(as_written ? &claim->second.minimum.memory() : nullptr,
                             above.guaranteed_percent, account.size.minimum, *pool.partition);
    share.maximum_percent =
        percent_of_partition(as_written ? &claim->second.maximum.memory() : nullptr,
                             above.maximum_percent, account.size.maximum, *pool.partition);
  }
}

void QueueFigures::add_app(const scheduler::App& app) {
  const auto& run = static_cast<const cluster::Run&>(app);
  for (const Queue* queue = run.queue; queue != nullptr; queue = queue->parent) {
    Counts& counts = counts_[queue->index];
    counts.running += run.live_containers;
    for (const auto& [key, ask] : run.asks) {
      counts.pending += ask->pending;
      counts.reserved += std::ssize(ask->holds);
      for (Share& share : shares_[queue->index]) {
        if (share.account->pool == ask->pool) share.pending += ask->size * ask->pending;
      }
    }
  }
}

}  // namespace heddle::api::rest
