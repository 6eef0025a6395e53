// YARN's /scheduler: the tree of queues, as the CapacityScheduler shows it.

#include "api/rest/door.hpp"
#include "api/rest/queue_figures.hpp"
#include "api/rest/records.hpp"
#include "scheduler/limits.hpp"

namespace heddle::api::rest {
namespace {

using scheduler::Portion;
using scheduler::Queue;
using scheduler::QueueAccount;
using scheduler::QueueSpec;
using Share = QueueFigures::Share;

// Java's clients read these counts into an int.
int64_t as_int(int64_t count) { return std::min<int64_t>(count, INT32_MAX); }

int64_t seconds_of(const std::optional<Duration>& lifetime) {
  return lifetime ? *lifetime / std::chrono::seconds(1) : -1;
}

class TreeWriter {
 public:
  TreeWriter(json::Writer& out, cluster::Cluster& cluster)
      : out_(out), scheduler_(cluster.scheduler), spec_(scheduler_.spec()), figures_(cluster) {}

  void write_queue(const Queue& queue) {
    const QueueSpec& spec = *queue.spec;
    if (queue.parent == nullptr || spec.leaf)
      out_.field("type", spec.leaf ? "capacitySchedulerLeafQueueInfo" : "capacityScheduler");
    write_settings(queue);
    write_usage(queue);
    if (spec.leaf) return write_leaf(queue);
    out_.field("orderingPolicyInfo", spec.queue_order == scheduler::QueueOrder::utilization
                                         ? "utilization"
                                         : "priority-utilization");
    out_.object("queues").list("queue");
    for (const int child : spec.children) {
      out_.object();
      write_queue(*figures_.tree().queues()[child]);
      out_.end();
    }
    out_.end().end();
  }

 private:
  void write(std::string_view name, const Resources& resources) {
    write_resource(out_, name, resources, spec_.types);
  }

  void write_limit(std::string_view name, double amount, const QueueAccount& leaf) {
    write(name, to_resources(amount, *leaf.pool->partition, spec_.calculator));
  }

  void write_settings(const Queue& queue) {
    constexpr std::array kModes{"absolute", "percentage", "weight"};
    constexpr std::array kCreation{"off", "legacy", "flexible"};
    const QueueSpec& spec = *queue.spec;
    const auto claim = spec.capacities.find("");
    const Portion portion = claim == spec.capacities.end() || queue.parent == nullptr
                                ? Portion::percent(100)
                                : claim->second.minimum.memory();
    out_.field("queueName", spec.name).field("queuePath", spec.path);
    out_.field("state", name_of(queue.state())).field("queueType", spec.leaf ? "leaf" : "parent");
    out_.field("mode", kModes.at(static_cast<size_t>(portion.kind)));
    out_.field("isAbsoluteResource", portion.kind == Portion::Kind::absolute);
    out_.field("weight", portion.kind == Portion::Kind::weight
                             ? static_cast<double>(portion.value) / Portion::kScale
                             : -1.0);
    out_.field("creationMethod", creation_method(queue));
    out_.field("autoCreationEligibility", kCreation.at(static_cast<size_t>(spec.auto_creation)));
    out_.field("autoCreateChildQueueEnabled",
               spec.auto_creation == scheduler::AutoCreation::leaves);
    out_.field("maxParallelApps", as_int(spec.max_parallel_apps));
    out_.field("queuePriority", spec.priority);
    out_.list("nodeLabels");
    if (spec.all_labels) out_.item("*");
    for (const std::string& label : spec.labels) out_.item(label);
    out_.end();
    if (!spec.default_label.empty()) out_.field("defaultNodeLabelExpression", spec.default_label);
    write("maximumAllocation", scheduler_.max_allocation(queue));
  }

  static std::string_view creation_method(const Queue& queue) {
    if (!queue.spec->dynamic) return "static";
    const bool legacy = queue.parent->spec->auto_creation == scheduler::AutoCreation::leaves;
    return legacy ? "dynamicLegacy" : "dynamicFlexible";
  }

  void write_capacities(const Queue& queue, size_t partition) {
    const Share& share = figures_.shares(queue)[partition];
    const Share& above = figures_.shares(queue.parent ? *queue.parent : queue)[partition];
    const scheduler::Measure& measure = share.partition().measure;
    const double used = measure(share.used);
    out_.field("capacity", percent(share.guaranteed_percent, above.guaranteed_percent));
    out_.field("maxCapacity", percent(share.maximum_percent, above.maximum_percent));
    out_.field("usedCapacity", percent(used, measure(share.account->size.minimum)));
    out_.field("absoluteCapacity", share.guaranteed_percent);
    out_.field("absoluteMaxCapacity", share.maximum_percent);
    out_.field("absoluteUsedCapacity", percent(used, measure(share.partition().total)));
  }

  void write_usage(const Queue& queue) {
    const std::vector<Share>& shares = figures_.shares(queue);
    const QueueFigures::Counts& containers = figures_.containers(queue);
    write_capacities(queue, 0);
    out_.field("numApplications", queue.apps).field("allocatedContainers", containers.running);
    out_.field("pendingContainers", containers.pending);
    out_.field("reservedContainers", containers.reserved);
    write("resourcesUsed", shares[0].used);
    write("minEffectiveCapacity", shares[0].account->size.minimum);
    write("maxEffectiveCapacity", shares[0].account->size.maximum);

    out_.object("capacities").list("queueCapacitiesByPartition");
    for (size_t partition = 0; partition < shares.size(); ++partition) {
      const Share& share = shares[partition];
      if (!share.matters()) continue;
      out_.object().field("partitionName", share.partition().name);
      write_capacities(queue, partition);
      out_.field("maxAMLimitPercentage",
                 queue.spec->leaf ? 100 * master_fraction(*share.account) : 0.0);
      write("effectiveMinResource", share.account->size.minimum);
      write("effectiveMaxResource", share.account->size.maximum);
      out_.end();
    }
    out_.end().end().object("resources").list("resourceUsagesByPartition");
    for (const Share& share : shares) {
      if (!share.matters()) continue;
      out_.object().field("partitionName", share.partition().name);
      write("used", share.used);
      write("reserved", share.account->held);
      write("pending", share.pending);
      if (queue.spec->leaf) {
        write("amUsed", share.account->masters);
        write_limit("amLimit", master_limit(*share.account), *share.account);
      }
      out_.end();
    }
    out_.end().end();
  }

  void write_leaf(const Queue& queue) {
    const QueueSpec& spec = *queue.spec;
    const QueueAccount& account = *figures_.shares(queue)[0].account;
    out_.field("orderingPolicyInfo", spec.app_order == scheduler::AppOrder::fifo ? "fifo" : "fair");
    out_.field("numActiveApplications", queue.admitted_apps);
    out_.field("numPendingApplications", queue.apps - queue.admitted_apps);
    out_.field("numContainers", figures_.containers(queue).running);
    out_.field("maxApplications", as_int(max_applications(queue, spec_)));
    out_.field("maxApplicationsPerUser", as_int(max_applications_of("", queue, spec_)));
    out_.field("userLimit", spec.minimum_user_limit_percent);
    out_.field("userLimitFactor", spec.user_limit_factor);
    out_.field("configuredMaxAMResourceLimit", spec.master_fraction);
    write_limit("AMResourceLimit", master_limit(account), account);
    write("usedAMResource", account.masters);
    const bool preemptable = spec_.preemption.enabled && spec.preemptable;
    const bool within = preemptable && spec_.preemption.within_queues && spec.preemptable_within;
    out_.field("preemptionDisabled", !preemptable).field("intraQueuePreemptionDisabled", !within);
    out_.field("defaultPriority", spec.default_app_priority);
    out_.field("isAutoCreatedLeafQueue", spec.dynamic);
    out_.field("maxApplicationLifetime", seconds_of(spec.max_lifetime));
    out_.field("defaultApplicationLifetime", seconds_of(spec.default_lifetime));
    out_.object("users");
    if (!queue.users.empty()) {
      out_.list("user");
      for (const auto& [name, user] : queue.users) write_user(user, account);
      out_.end();
    }
    out_.end();
  }

  void write_user(const scheduler::User& user, const QueueAccount& leaf) {
    const scheduler::UserAccount* account =
        user.accounts.empty() ? nullptr : user.accounts.front().get();
    const double weight = leaf.queue->weight_of(user.name);
    out_.object().field("username", user.name).field("userWeight", weight);
    out_.field("numActiveApplications", user.admitted.size());
    out_.field("numPendingApplications", user.unadmitted.size());
    out_.field("isActive", account != nullptr && account->asks > 0);
    write("resourcesUsed", account != nullptr ? account->used() : Resources());
    write("AMResourceUsed", account != nullptr ? account->masters : Resources());
    write_limit("userResourceLimit", user_limit(leaf) * weight, leaf);
    out_.end();
  }

  json::Writer& out_;
  const scheduler::Scheduler& scheduler_;
  const scheduler::SchedulerSpec& spec_;
  const QueueFigures figures_;
};

void get_scheduler(Call& call) {
  json::Writer out;
  out.object().object("scheduler").object("schedulerInfo");
  TreeWriter(out, call.cluster()).write_queue(call.cluster().scheduler.queues().root());
  call.answer(out);
}

}  // namespace

void add_scheduler_routes(const Door& door) { door.yarn_route("GET", "/scheduler", get_scheduler); }

}  // namespace heddle::api::rest
