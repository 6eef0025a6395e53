#include "scheduler/explain.hpp"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "scheduler/limits.hpp"
#include "scheduler/queue_rules.hpp"

namespace heddle::scheduler {
namespace {

using absl::StrCat;

class Explainer {
 public:
  Explainer(const App& app, const Machines& machines, const SchedulerSpec& spec)
      : app_(app), leaf_(*app.queue), machines_(machines), spec_(spec) {}

  Reason unadmitted(const Admission& admission) const {
    const Pool& pool = *app_.master_pool;
    const Gate gate = admission.gate(app_);
    const std::string wanted = StrCat("Its master needs ", amount(app_.master_size));
    if (gate.kind == Gate::Kind::queue_parallel_apps) {
      return {"queue_parallel_apps",
              StrCat("Queue ", gate.queue->path(), " runs ", gate.queue->admitted_apps,
                     " applications, and its limit is ", gate.queue->spec->max_parallel_apps, "."),
              property_of(*gate.queue, "max-parallel-apps"),
              "It starts when one of them ends, or if the limit is raised."};
    }
    if (gate.kind == Gate::Kind::user_parallel_apps) {
      const bool own = spec_.max_parallel_apps_by_user.contains(app_.user);
      return {
          "user_parallel_apps",
          StrCat("User ", app_.user, " runs ", admission.admitted_apps_of(app_.user),
                 " applications, and the limit is ", max_parallel_apps_of(app_.user, spec_), "."),
          StrCat("yarn.scheduler.capacity.user.", own ? app_.user + "." : "", "max-parallel-apps"),
          "It starts when one of them ends, or if the limit is raised."};
    }
    if (pool.partition->total.is_zero()) return no_nodes(wanted, pool);
    const UserAccount& user = leaf_.account(*app_.owner, pool);
    const std::string property = labelled(leaf_, pool, "maximum-am-resource-percent");
    if (gate.kind == Gate::Kind::user_masters) {
      return {"user_master_limit",
              StrCat(wanted, ", but the masters of user ", app_.user, " use ", amount(user.masters),
                     " of the ", limit(user_master_limit(user), pool),
                     " that one user's masters may use in queue ", leaf_.path(),
                     " (the user's AM limit)."),
              property,
              "It starts when another of the user's applications ends, or if this setting or the "
              "queue's user-limit-factor is raised."};
    }
    const char* behind =
        gate.kind == Gate::Kind::open ? " An earlier application waits for it too." : "";
    return {
        "master_limit",
        absl::StrFormat("%s, but masters use %s of the %s that they may use in queue %s (the "
                        "queue's AM limit, %g%% of what it can reach).%s",
                        wanted, amount(user.leaf().masters), limit(master_limit(user.leaf()), pool),
                        leaf_.path(), master_fraction(user.leaf()) * 100, behind),
        property,
        "It starts when another application of the queue ends, or if the limit is raised."};
  }

  Reason waiting(const Ask& ask) const {
    const Seat& seat = ask.seat();
    const Pool& pool = *ask.pool;
    const Resources& shape = seat.lane->shape;
    const std::string wanted = describe(ask);
    if (pool.partition->total.is_zero()) return no_nodes(wanted, pool);
    const auto large_enough = [&](uint32_t index) {
      return !machines_.node(index).silent && machines_.node(index).open &&
             shape.fits_in(machines_.node(index).total);
    };
    if (!pool.partition->nodes.find(0, large_enough)) {
      const auto answers = [&](uint32_t index) { return !machines_.node(index).silent; };
      if (!pool.partition->nodes.find(0, answers)) return no_nodes(wanted, pool);
      return {"no_node_large_enough",
              StrCat(wanted, ", but no working node", in(pool), " is that large."),
              "yarn.nodemanager.resource.memory-mb",
              "Ask for smaller containers, or add a larger node."};
    }
    if (!ask.holds.empty() && ask.holds.front()->node != nullptr)
      return held(wanted, *ask.holds.front());
    // A maximum of the whole partition only says that the cluster is full.
    const QueueAccount* full = full_queue(*seat.account, shape);
    if (full != nullptr && !stays_within(full->charged, shape, pool.partition->total) &&
        full->size.maximum == pool.partition->total) {
      return no_room(wanted, seat);
    }
    if (full != nullptr) return queue_maximum(wanted, *full, shape);
    if (over_user_limit(seat.account->user())) return user_over_limit(wanted, seat.account->user());
    if (seat.lane->fits.empty() || !seat.parked) return no_room(wanted, seat);
    if (ask.in_heap()) {
      return {"locality_delay", StrCat(wanted, ", and waits briefly for room where its data is."),
              "yarn.scheduler.capacity.node-locality-delay",
              "It will take other nodes within two heartbeats."};
    }
    if (!ask.anywhere) {
      return {"strict_locality",
              StrCat(wanted, " on certain hosts or racks only, and none of those has room."), "",
              "It is served when room appears there, or if it relaxes its locality."};
    }
    const auto is_capped = [&](uint32_t index) { return app_.is_capped_on(machines_.node(index)); };
    if (seat.lane->fits.find(0, is_capped)) {
      return {"per_node_cap",
              StrCat(wanted, ", but it may have only ", app_.max_per_node,
                     " on a node, and has that many on each node with room."),
              "", "It is served when one of its containers ends, or room appears on another node."};
    }
    if (app_.hosted && !app_.blacklist.empty()) {
      return {"avoiding_nodes",
              StrCat(wanted, ", but room is free only on nodes where it has failed twice."), "",
              "It is served when room appears on another node."};
    }
    if (app_.hosted) {
      return {"no_heddle_node",
              StrCat(wanted, ", but only stock NodeManagers have room, and they cannot run it."),
              "", "It is served when room appears on a Heddle node."};
    }
    return {"blacklisted",
            StrCat(wanted, ", but it has ruled out each of the ", seat.lane->fits.size(),
                   " nodes with room."),
            "", "It is served when room appears on another node, or if it shortens its blacklist."};
  }

 private:
  std::string amount(const Resources& resources) const { return spec_.types.describe(resources); }

  // Only what the calculator counts.
  std::string bound(const Resources& resources) const {
    if (spec_.calculator == Calculator::dominant) return amount(resources);
    return spec_.types.describe(kMemory, resources.memory_mb());
  }

  std::string limit(double measured, const Pool& pool) const {
    return bound(to_resources(measured, *pool.partition, spec_.calculator));
  }

  static std::string in(const Pool& pool) {
    return pool.partition->name.empty() ? "" : " with the label " + pool.partition->name;
  }

  static std::string labelled(const Queue& queue, const Pool& pool, const std::string& name) {
    const std::string& label = pool.partition->name;
    return property_of(queue,
                       label.empty() ? name : StrCat("accessible-node-labels.", label, ".", name));
  }

  std::string describe(const Ask& ask) const {
    if (ask.key.role == AskKey::Role::master) return "Its master needs " + amount(ask.size);
    if (ask.key.is_offer()) return "It waits for an offer of at least " + amount(ask.size);
    if (ask.key.role == AskKey::Role::growth)
      return "It asks to grow a container by " + amount(ask.size);
    return StrCat("It asks for ", ask.pending, ask.pending == 1 ? " container" : " containers",
                  " of ", amount(ask.size));
  }

  Reason no_nodes(const std::string& wanted, const Pool& pool) const {
    const size_t closed = pool.partition->nodes.size();
    if (closed > 0) {
      return {"no_nodes",
              StrCat(wanted, ", but the cluster has no nodes", in(pool),
                     " that take work: ", closed, " are unhealthy or do not answer."),
              "", "`heddle nodes` shows what is wrong with them."};
    }
    return {
        "no_nodes",
        StrCat(wanted, ", but the cluster has no nodes", in(pool), ", so it has ", amount({}), "."),
        "", "It starts when a node joins."};
  }

  Reason held(const std::string& wanted, const Hold& hold) const {
    if (hold.preempts) {
      return {
          "preempting",
          StrCat(wanted, ". Containers are being preempted for it on ", hold.node->address(), "."),
          "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill",
          absl::StrFormat("Their masters have %g s to give them up.",
                          std::chrono::duration<double>(spec_.preemption.grace).count())};
    }
    return {"gathering_room",
            StrCat(wanted, ". No node has that much free, so ", hold.node->address(),
                   " is held for it: ", bound(hold.node->used), " of its ", bound(hold.node->total),
                   " are still in use."),
            "", "It is served when enough containers end there, or on any other node."};
  }

  Reason queue_maximum(const std::string& wanted, const QueueAccount& queue,
                       const Resources& shape) const {
    const std::string maximum = bound(queue.size.maximum);
    const std::string& path = queue.queue->path();
    const std::string property = labelled(*queue.queue, *queue.pool, "maximum-capacity");
    if (!shape.fits_in(queue.size.maximum)) {
      return {"queue_maximum",
              StrCat(wanted, ", which is more than the maximum capacity of queue ", path, ", ",
                     maximum, in(*queue.pool), "."),
              property,
              "Ask for smaller containers, use another queue, or raise the queue's capacity."};
    }
    const std::string held =
        queue.held.is_zero() ? "" : StrCat(", and holds ", bound(queue.held), " for larger asks");
    return {"queue_maximum",
            StrCat(wanted, ", but queue ", path, " is full: it uses ", bound(queue.used()),
                   " of its maximum capacity of ", maximum, in(*queue.pool), held, "."),
            property, "It is served when work in that queue ends, or if the maximum is raised."};
  }

  Reason user_over_limit(const std::string& wanted, const UserAccount& user) const {
    const QueueAccount& leaf = user.leaf();
    const double each = user_limit(leaf);
    const bool capped = !exceeds(leaf.user_limit.cap, each);
    return {"user_limit",
            StrCat(wanted, ", but user ", app_.user, " uses ", bound(user.charged), " of queue ",
                   leaf_.path(), ", and the user limit is ", limit(each * user.weight, *leaf.pool),
                   capped ? "." : StrCat(" while ", leaf.active_users, " users ask for more.")),
            property_of(leaf_, capped ? "user-limit-factor" : "minimum-user-limit-percent"),
            "It is served when some of the user's work ends, or if this setting is raised."};
  }

  Reason no_room(const std::string& wanted, const Seat& seat) const {
    const QueueAccount& leaf = seat.account->leaf();
    const Pool& pool = *leaf.pool;
    const Account* root = &leaf;
    while (root->parent != nullptr) root = root->parent;
    Reason reason{
        "cluster_full",
        StrCat(wanted, ", but no node", in(pool), " has that much free: the cluster is full, with ",
               bound(root->used()), " of ", bound(pool.partition->total), " in use. Queue ",
               leaf_.path(), " uses ", bound(leaf.used()), " and is guaranteed ",
               bound(leaf.size.minimum), "."),
        "", "It is served when other containers end, or when nodes join."};
    if (stays_within(leaf.charged, seat.lane->shape, leaf.size.minimum) &&
        !spec_.preemption.enabled) {
      reason.property = "yarn.resourcemanager.scheduler.monitor.enable";
      reason.advice += " With preemption on, the queue would get its guarantee back sooner.";
    }
    return reason;
  }

  const App& app_;
  const Queue& leaf_;
  const Machines& machines_;
  const SchedulerSpec& spec_;
};

}  // namespace

std::string Reason::text() const {
  return StrCat(summary, " ", advice, property.empty() ? "" : StrCat(" (", property, ")"));
}

std::optional<Reason> explain(const App& app, const Machines& machines, const SchedulerSpec& spec,
                              const Admission& admission) {
  const Explainer explainer(app, machines, spec);
  if (!app.admitted) return explainer.unadmitted(admission);
  for (const auto& [key, ask] : app.asks) {
    if (!ask->seats.empty()) return explainer.waiting(*ask);
  }
  return std::nullopt;
}

}  // namespace heddle::scheduler
