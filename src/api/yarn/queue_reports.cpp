#include "api/yarn/queue_reports.hpp"

#include "api/yarn/reports.hpp"
#include "base/refusal.hpp"
#include "scheduler/limits.hpp"
#include "wire/convert.hpp"

namespace heddle::api::yarn {
namespace {

using scheduler::Queue;
using scheduler::QueueAccount;

float ratio(const Resources& part, const Resources& whole) {
  return whole.memory_mb() > 0
             ? static_cast<float>(part.memory_mb()) / static_cast<float>(whole.memory_mb())
             : 0;
}

void write_shares(const QueueAccount& account, const ResourceTypes& types,
                  wire::QueueConfigurations* out) {
  const auto& parent =
      account.parent != nullptr ? static_cast<const QueueAccount&>(*account.parent) : account;
  const Resources& total = account.pool->partition->total;
  out->set_capacity(ratio(account.size.minimum, parent.size.minimum));
  out->set_maxcapacity(ratio(account.size.maximum, parent.size.maximum));
  out->set_absolutecapacity(ratio(account.size.minimum, total));
  out->set_absolutemaxcapacity(ratio(account.size.maximum, total));
  out->set_maxampercentage(static_cast<float>(master_fraction(account)));
  wire::write(account.size.minimum, types, out->mutable_effectivemincapacity());
  wire::write(account.size.maximum, types, out->mutable_effectivemaxcapacity());
}

void write_statistics(const Queue& queue, const QueueAccount& account,
                      const std::vector<const cluster::Run*>& runs, wire::QueueStatistics* out) {
  Resources pending;
  for (const cluster::Run* run : runs) {
    pending += run->pending();
    out->set_numappsrunning(out->numappsrunning() + (run->app.state == cluster::AppState::running));
    out->set_allocatedcontainers(out->allocatedcontainers() + run->live_containers);
    for (const auto& [key, ask] : run->asks)
      out->set_pendingcontainers(out->pendingcontainers() + ask->pending);
  }
  const Resources available = max_each(reach(account) - account.charged, {});
  out->set_numappspending(std::ssize(runs) - out->numappsrunning());
  out->set_numactiveusers(std::ssize(queue.users));
  out->set_availablememorymb(available.memory_mb());
  out->set_availablevcores(available.vcores());
  out->set_allocatedmemorymb(account.used().memory_mb());
  out->set_allocatedvcores(account.used().vcores());
  out->set_pendingmemorymb(pending.memory_mb());
  out->set_pendingvcores(pending.vcores());
  out->set_reservedmemorymb(account.held.memory_mb());
  out->set_reservedvcores(account.held.vcores());
}

void collect_runs(const scheduler::QueueTree& tree, const Queue& queue,
                  std::vector<const cluster::Run*>& runs) {
  for (const int child : queue.spec->children) collect_runs(tree, *tree.queues()[child], runs);
  const auto collect = [&](const auto& apps) {
    for (const scheduler::App* app : apps) runs.push_back(static_cast<const cluster::Run*>(app));
  };
  for (const auto& [name, user] : queue.users) {
    collect(user.admitted);
    collect(user.unadmitted);
  }
}

std::vector<const cluster::Run*> write_queue(const scheduler::QueueTree& tree, const Queue& queue,
                                             int depth, wire::QueueInfo* out) {
  constexpr std::array kStates{wire::Q_RUNNING, wire::Q_DRAINING, wire::Q_STOPPED};
  const scheduler::QueueSpec& spec = *queue.spec;
  const bool preempts = tree.spec().preemption.enabled && spec.preemptable;
  out->set_queuename(spec.name);
  out->set_queuepath(spec.path);
  out->set_schedulertype("CapacityScheduler");
  out->set_state(kStates.at(static_cast<size_t>(queue.state())));
  out->mutable_accessiblenodelabels()->Assign(spec.labels.begin(), spec.labels.end());
  if (spec.all_labels) out->add_accessiblenodelabels("*");
  if (!spec.default_label.empty()) out->set_defaultnodelabelexpression(spec.default_label);
  out->set_preemptiondisabled(!preempts);
  out->set_intraqueuepreemptiondisabled(
      !(preempts && tree.spec().preemption.within_queues && spec.preemptable_within));
  out->set_maxparallelapps(
      static_cast<int32_t>(std::min<int64_t>(spec.max_parallel_apps, INT32_MAX)));
  out->set_weight(-1);
  if (const auto own = spec.capacities.find(""); own != spec.capacities.end()) {
    const scheduler::Portion& memory = own->second.minimum.portions[kMemory];
    if (memory.kind == scheduler::Portion::Kind::weight)
      out->set_weight(static_cast<float>(memory.value) / scheduler::Portion::kScale);
  }
  for (const scheduler::Pool& pool : tree.pools()) {
    if (pool.loans || !pool.partition->declared || !spec.may_use(pool.partition->name)) continue;
    wire::QueueConfigurationsMap* entry = out->add_queueconfigurationsmap();
    entry->set_partitionname(pool.partition->name);
    write_shares(queue.account(pool), tree.spec().types, entry->mutable_queueconfigurations());
  }
  const QueueAccount& account = queue.account(tree.pools().front());
  out->set_capacity(out->queueconfigurationsmap(0).queueconfigurations().capacity());
  out->set_maximumcapacity(out->queueconfigurationsmap(0).queueconfigurations().maxcapacity());
  out->set_currentcapacity(static_cast<float>(account.utilization(account.used())));

  std::vector<const cluster::Run*> runs;
  collect_runs(tree, queue, runs);
  write_statistics(queue, account, runs, out->mutable_queuestatistics());
  if (depth == 0) return runs;
  for (const int child : spec.children)
    write_queue(tree, *tree.queues()[child], depth - 1, out->add_childqueues());
  return runs;
}

}  // namespace

void write_queue_info(Backend& backend, const Keys& keys, const wire::GetQueueInfoRequest& request,
                      const Identity& who, wire::GetQueueInfoResponse& response) {
  const scheduler::QueueTree& tree = backend.cluster().scheduler.queues();
  const Queue* queue = nullptr;
  try {
    queue = &tree.get(request.queuename());
  } catch (const Refusal&) {
    return;
  }
  const int depth = !request.includechildqueues() ? 0 : request.recursive() ? INT32_MAX : 1;
  const auto runs = write_queue(tree, *queue, depth, response.mutable_queueinfo());
  if (!request.includeapplications()) return;
  for (const cluster::Run* run : runs)
    write_report(backend, keys, run->app, who, response.mutable_queueinfo()->add_applications());
}

}  // namespace heddle::api::yarn
