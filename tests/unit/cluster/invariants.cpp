#include "cluster/invariants.hpp"

#include <absl/container/node_hash_map.h>

#include <cmath>
#include <set>

#include "scheduler/limits.hpp"

#define REQUIRE(condition) require(condition, __LINE__, #condition)

namespace heddle::cluster {
namespace {

using namespace scheduler;  // NOLINT(google-build-using-namespace)

void require(bool holds, int line, const char* condition) {
  if (!holds) throw Broken("line " + std::to_string(line) + ": " + condition);
}

std::vector<Run*> runs_of(const Cluster& cluster) {
  std::vector<Run*> runs;
  for (const auto& [id, app] : cluster.applications.all()) {
    REQUIRE(app->run != nullptr || app->is_over());
    if (app->run != nullptr) runs.push_back(app->run);
  }
  return runs;
}

// Offers go by the ids of an attempt 0.
std::map<ContainerId, const Allocation*> grants_in(const Cluster& cluster) {
  std::map<ContainerId, const Allocation*> grants;
  for (Run* run : runs_of(cluster)) {
    for (const Container* container : run->live()) grants[container->id()] = container;
    if (!run->framework) continue;
    for (const auto& [number, offer] : run->framework->offers)
      grants[{{run->app.id, 0}, number}] = &offer;
  }
  return grants;
}

bool within(const Resources& used, const Resources& shape, const Resources& limit) {
  for (size_t i = 0; i < kMaxResources; ++i) {
    if (shape[i] > 0 && used[i] + shape[i] > limit[i]) return false;
  }
  return true;
}

bool has_headroom(const Queue& leaf, const Pool& pool, const Resources& shape, bool with_holds) {
  for (const Queue* queue = &leaf; queue->parent != nullptr; queue = queue->parent) {
    const QueueAccount& account = queue->account(pool);
    if (!within(with_holds ? account.charged : account.used(), shape, account.size.maximum))
      return false;
  }
  return true;
}

bool is_barred(const Run& run, const Node& node) {
  return (run.hosted && !node.hosts) || std::ranges::any_of(run.blacklist, [&](const auto& entry) {
           const std::string& name = entry.first->name;
           return name == node.id || name == node.host || name == node.rack_name;
         });
}

bool is_offerable(const Run& run, const Node& node) {
  const auto is_own = [&](const Allocation* each) {
    return each->key().is_offer() && each->account()->app == &run;
  };
  return node.hosts && std::ranges::none_of(node.allocations, is_own) &&
         std::ranges::count(node.filters, &run, &Filter::run) == 0;
}

bool may_go(const Ask& ask, const Node& node) {
  if (ask.key.is_offer() && !is_offerable(static_cast<Run&>(*ask.app), node)) return false;
  if (ask.key.role == AskKey::Role::worker && is_barred(static_cast<Run&>(*ask.app), node))
    return false;
  for (const std::string* name : {&node.id, &node.host, &node.rack_name}) {
    for (const auto& [place, preference] : ask.preferences) {
      if (place->name == *name) return !preference.forbids;
    }
  }
  return ask.anywhere;
}

class Audit {
 public:
  explicit Audit(Cluster& cluster) : cluster_(cluster), tree_(cluster.scheduler.queues()) {}

  void run() {
    const std::vector<Run*> runs = runs_of(cluster_);
    for (Run* run : runs) {
      count_application(*run);
      count_containers(*run);
      if (run->framework) count_framework(*run);
      for (const auto& [key, ask] : run->asks) count_ask(*ask);
    }
    for (Run* run : runs) {
      for (const auto& account : run->accounts) {
        REQUIRE(account->user().user == run->owner && account->leaf().queue == run->queue);
        check_account(*account);
      }
    }
    for (const auto& queue : tree_.queues()) check_queue(*queue);
    for (const Node& node : cluster_.nodes.all()) check_node(node);
    for (const Partition& partition : cluster_.scheduler.machines().partitions())
      check_partition(partition);
  }

 private:
  struct Sums {
    Resources used, held, doomed, in_masters, masters;
    size_t asks = 0;
  };
  struct Counts {
    int64_t all = 0;
    int64_t admitted = 0;
  };

  void add(const Account& account, Resources Sums::* field, const Resources& amount) {
    for (const Account* level = &account; level; level = level->parent)
      sums_[level].*field += amount;
  }

  void count_application(Run& run) {
    REQUIRE(run.queue->path() == run.app.queue && run.queue->spec->leaf);
    REQUIRE(run.admitted ? run.owner->admitted.contains(&run)
                         : run.owner->unadmitted.contains(&run));
    for (const Queue* queue = run.queue; queue != nullptr; queue = queue->parent) {
      ++apps_[queue].all;
      apps_[queue].admitted += run.admitted;
    }
    if (!run.admitted) return;
    const UserAccount& user = run.queue->account(*run.owner, *run.master_pool);
    sums_[&user].masters += run.master_size;
    sums_[&user.leaf()].masters += run.master_size;
  }

  void count_containers(Run& run) {
    int64_t live = 0;
    int64_t unstarted = 0;
    size_t doomed = 0;
    for (const auto& each : run.containers) {
      const Container& container = *each;
      if (container.state == Container::State::ended) continue;
      ++live;
      unstarted += container.state == Container::State::granted;
      REQUIRE(container.node->allocations.at(container.position_on_node) == &container);
      REQUIRE(container.account()->pool().partition == container.node->partition);
      add(*container.account(), &Sums::used, container.size());
      used_[container.node] += container.size();
      if (container.is_master()) add(*container.account(), &Sums::in_masters, container.size());
      if (container.doomed_for() == nullptr) continue;
      ++doomed;
      add(*container.account(), &Sums::doomed, container.size());
      REQUIRE(std::ranges::count(container.doomed_for()->victims, &container) == 1);
    }
    REQUIRE(run.live_containers == live && run.unstarted_containers == unstarted);
    REQUIRE(run.framework ||
            (run.doomed.size() == doomed && run.memory_mb == run.used().memory_mb()));
    // An ended container stays only until its master has heard.
    REQUIRE(run.containers.size() ==
            live + run.session.news.completed.size() + run.session.delivered.completed.size());
    if (run.hosted && !run.framework && !run.app.is_over()) {
      REQUIRE(run.pending() == run.plan.size * std::ssize(run.waiting_tasks));
    }
  }

  void count_framework(Run& run) {
    const Framework& framework = *run.framework;
    int64_t offered_mb = 0;
    for (const auto& [number, offer] : framework.offers) {
      REQUIRE(offer.node->allocations.at(offer.position_on_node) == &offer);
      REQUIRE(cluster_.now() < offer.made + cluster_.settings.offer_lease);
      add(*offer.account(), &Sums::used, offer.size());
      if (offer.doomed_for() != nullptr) add(*offer.account(), &Sums::doomed, offer.size());
      used_[offer.node] += offer.size();
      offered_mb += offer.size().memory_mb();
      share_out(offer.host(), offer.extras);
      ++offers_[offer.node];
    }
    REQUIRE(run.memory_mb + offered_mb == run.used().memory_mb());
    REQUIRE(framework.connected || (framework.offers.empty() && run.asks.empty()));
    REQUIRE(!framework.suppressed || run.asks.empty());
    const auto standing = run.asks.find(kStandingOffer);
    REQUIRE(standing == run.asks.end() || standing->second->holds.empty());
    size_t filters = 0;
    for (const Node& node : cluster_.nodes.all()) {
      REQUIRE(!node.hosts || run.unofferable.contains(node.index) != is_offerable(run, node));
      filters += std::ranges::count(node.filters, &run, &Filter::run);
    }
    REQUIRE(filters == framework.filter_ends.size());
    for (const Container* container : run.live())
      share_out(container->host(), run.app.tasks[container->task].own->extras);
    REQUIRE(framework.resends.size() == framework.unacknowledged.size());
    for (const Task& task : run.app.tasks) {
      const bool untold = task.state == Task::State::finished && !FrameworkTasks::is_settled(task);
      REQUIRE(!untold || !framework.connected || framework.unacknowledged.contains(task.index));
    }
  }

  // No port is in two hands.
  void share_out(const Node& node, const Extras& part) {
    Extras& rest = extras_.try_emplace(&node, node.extras).first->second;
    REQUIRE(Extras({0, rest.ports}).holds({0, part.ports}));
    rest.remove(part);
  }

  void count_ask(Ask& ask) {
    REQUIRE(ask.seats.empty() == (ask.pending == 0 || !ask.app->admitted));
    REQUIRE(ask.unheld() >= 0);
    for (const Seat& seat : ask.seats) {
      REQUIRE(seat.lane->shape == counted(ask.size, tree_.spec().calculator));
      REQUIRE((seat.branch != nullptr) == (!seat.parked && ask.unheld() > 0));
      REQUIRE(seat.in_heap() == (seat.branch != nullptr));
      ++seats_[seat.lane];
      sums_[seat.account->parent].asks += !ask.key.is_standing();
      std::pair<const Account*, const Lane*> at(seat.account, seat.lane);
      while (seat.branch != nullptr && at.first != nullptr && members_[at]++ == 0)
        at.first = at.first->parent;
    }
    for (const auto& hold : ask.holds) {
      REQUIRE(hold->in_heap() && hold->size == ask.size);
      REQUIRE(hold->headroom == nullptr || hold->headroom->saving_for == hold.get());
      add(*ask.seat().account, &Sums::held, hold->size);
      if (hold->node == nullptr) continue;
      REQUIRE(std::ranges::count(hold->node->holds, hold.get()) == 1);
      REQUIRE(may_go(ask, static_cast<Node&>(*hold->node)));
      held_[hold->node] += hold->size;
      ++holds_[ask.seat().lane];
    }
    for (const auto& [place, preference] : ask.preferences) {
      const auto& list = place->is_rack() ? ask.racks_to_try : ask.hosts_to_try;
      REQUIRE(!preference.position || list.at(*preference.position) == place);
      REQUIRE(preference.forbids + preference.position.has_value() +
                  place->waiters.contains(&ask) ==
              1);
    }
  }

  static bool is_open_to(const Account& account, const Resources& shape) {
    if (account.kind == Account::Kind::user)
      return !static_cast<const UserAccount&>(account).paused();
    return account.kind == Account::Kind::app ||
           within(account.charged, shape, static_cast<const QueueAccount&>(account).size.maximum);
  }

  void check_account(const Account& account) {
    const Sums& sums = sums_[&account];
    REQUIRE(account.used() == sums.used && account.held == sums.held);
    REQUIRE(account.doomed == sums.doomed && account.in_masters == sums.in_masters);
    for (const auto& branch : account.branches) {
      const size_t members = members_[{&account, branch->lane}];
      REQUIRE(members > 0 && branch->members == members);
      if (account.parent == nullptr) continue;
      REQUIRE(branch->in_heap() ==
              (!branch->waiting.empty() && is_open_to(account, branch->lane->shape)));
      if (!branch->in_heap()) continue;
      const Rank& rank =
          account.kind == Account::Kind::user ? branch->waiting.top_key() : account.rank;
      const auto& siblings = branch->parent->waiting;
      REQUIRE(!(rank < siblings.top_key()));
      REQUIRE(&siblings.top() != branch.get() || !(siblings.top_key() < rank));
    }
  }

  void check_queue(const Queue& queue) {
    REQUIRE(queue.apps == apps_[&queue].all && queue.admitted_apps == apps_[&queue].admitted);
    size_t not_admitted = 0;
    std::set<App*> firsts;
    for (const auto& [name, user] : queue.users) {
      REQUIRE(user.apps() > 0);
      not_admitted += user.admitted.empty();
      std::set<size_t> lines;
      for (App* app : user.unadmitted) {
        if (lines.insert(ByLine::line_of(app)).second) firsts.insert(app);
      }
    }
    REQUIRE(queue.users_not_admitted == not_admitted);
    REQUIRE(std::set(queue.next_to_admit.begin(), queue.next_to_admit.end()) == firsts);
    for (const auto& account : queue.accounts) {
      check_account(*account);
      check_users(queue, *account);
    }
  }

  void check_users(const Queue& queue, const QueueAccount& leaf) {
    size_t active = 0;
    double weight = 0;
    Resources usage;
    for (const auto& [name, user] : queue.users) {
      const size_t pool = leaf.pool->index;
      if (pool >= user.accounts.size() || !user.accounts[pool]) continue;
      const UserAccount& account = *user.accounts[pool];
      check_account(account);
      REQUIRE(account.asks == sums_[&account].asks && account.masters == sums_[&account].masters);
      REQUIRE(!account.paused() || (!user.admitted.empty() && over_user_limit(account)));
      if (account.asks == 0) continue;
      ++active;
      weight += queue.weight_of(name);
      usage += account.charged;
    }
    REQUIRE(leaf.active_users == active && leaf.active_usage == usage);
    REQUIRE(std::abs(leaf.active_weight - weight) < 1e-6 && leaf.masters == sums_[&leaf].masters);
  }

  void check_node(const Node& node) {
    REQUIRE(node.used == used_[&node] && node.offers == offers_[&node]);
    REQUIRE(node.is_member() == (node.partition != nullptr));
    REQUIRE(node.open == (node.state == NodeState::running));
    const bool works = node.open && !node.silent;
    REQUIRE(works || node.holds.empty());
    REQUIRE(node.room ==
            (works ? max_each(node.total - node.used - held_[&node], {}) : Resources{}));
  }

  void check_partition(const Partition& partition) {
    Resources total;
    size_t holds = 0;
    for (const Node& node : cluster_.nodes.all()) {
      const bool member = node.partition == &partition;
      REQUIRE(partition.nodes.contains(node.index) == member);
      if (member) total += node.open ? node.total : node.used;
      if (member) holds += node.holds.size();
      for (const auto& lane : partition.lanes) {
        if (lane->shape.is_zero()) continue;  // A growth in a resource that no longer counts.
        REQUIRE(lane->fits.contains(node.index) == (member && lane->shape.fits_in(node.room)));
      }
    }
    REQUIRE(partition.total == total && partition.holds == holds);
    for (const auto& lane : partition.lanes) {
      REQUIRE(lane->seats == seats_[lane.get()] && lane->holds.size() == holds_[lane.get()]);
    }
  }

  Cluster& cluster_;
  const QueueTree& tree_;
  absl::node_hash_map<const Account*, Sums> sums_;
  std::map<const Queue*, Counts> apps_;
  std::map<const scheduler::Node*, Resources> used_, held_;
  std::map<const scheduler::Node*, size_t> offers_;
  std::map<const Node*, Extras> extras_;
  std::map<const Lane*, size_t> seats_, holds_;
  std::map<std::pair<const Account*, const Lane*>, size_t> members_;
};

void check_ask_is_blocked(Cluster& cluster, const Ask& ask) {
  const Queue& leaf = *ask.app->queue;
  const Resources shape = counted(ask.size, cluster.scheduler.spec().calculator);
  const bool borrows =
      ask.key.role == AskKey::Role::worker && ask.anywhere && ask.pool->partition->name.empty();
  for (const Pool& pool : cluster.scheduler.queues().pools()) {
    const bool own = &pool == ask.pool;
    if (!own && !(borrows && pool.loans && leaf.spec->may_use(pool.partition->name))) continue;
    const bool waits_for_its_place = own && ask.in_heap();
    const bool more = ask.unheld() > 0 && !waits_for_its_place &&
                      has_headroom(leaf, pool, shape, true) &&
                      !over_user_limit(leaf.account(*ask.app->owner, pool));
    const bool held = own && has_headroom(leaf, pool, shape, false);
    for (const Node& node : cluster.nodes.all()) {
      if (node.partition != pool.partition || !node.open || node.silent || !may_go(ask, node))
        continue;
      const bool fits = shape.fits_in(node.room) && !ask.app->is_capped_on(node);
      REQUIRE(!(more && fits));
      for (const auto& hold : ask.holds) {
        if (!held || hold->node == nullptr || hold->replaces) continue;
        REQUIRE(!(fits && ask.preferences.empty()));
        const bool alone = hold->node == &node && node.holds.size() == 1 && hold->victims.empty();
        REQUIRE(!(alone && within(node.used, shape, node.total)));
      }
    }
  }
}

}  // namespace

Sizes live_containers(const Cluster& cluster) {
  Sizes sizes;
  for (const auto& [id, grant] : grants_in(cluster)) sizes[id] = grant->size();
  return sizes;
}

void check_books(Cluster& cluster) { Audit(cluster).run(); }

void check_grants(Cluster& cluster, const Sizes& before) {
  for (const auto& [id, grant] : grants_in(cluster)) {
    const Resources& size = grant->size();
    const auto old = before.find(id);
    if (old != before.end() && old->second == size) continue;
    const Node& node = static_cast<Node&>(*grant->node);
    const Run& run = static_cast<Run&>(*grant->account()->app);
    const Resources added = counted(old == before.end() ? size : size - old->second,
                                    cluster.scheduler.spec().calculator);
    REQUIRE(run.admitted);
    REQUIRE(added.is_zero() || (node.open && !node.silent));
    REQUIRE(within(node.used - added, added, node.total));
    REQUIRE(old != before.end() || grant->is_master() || !is_barred(run, node));
    for (const Queue* queue = run.queue; queue->parent; queue = queue->parent) {
      const QueueAccount& account = queue->account(grant->account()->pool());
      REQUIRE(within(account.used() - added, added, account.size.maximum));
    }
  }
}

void check_nothing_idles(Cluster& cluster) {
  for (Run* run : runs_of(cluster)) {
    bool waits = run->app.state == AppState::accepted;
    for (const auto& [key, ask] : run->asks) {
      waits |= ask->pending > 0;
      if (ask->pending > 0 && run->admitted) check_ask_is_blocked(cluster, *ask);
    }
    const auto reason = cluster.why_waiting(run->app);
    REQUIRE(!waits || (reason && !reason->code.empty() && !reason->summary.empty()));
    // However low the limits on masters, one application of each queue starts.
    if (run->queue->admitted_apps == 0) REQUIRE(reason->code.ends_with("parallel_apps"));
  }
}

}  // namespace heddle::cluster
