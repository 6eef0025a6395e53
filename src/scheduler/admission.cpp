#include "scheduler/admission.hpp"

#include "scheduler/limits.hpp"

namespace heddle::scheduler {
namespace {

App* first_in_line_of(const App& app) {
  const size_t line = ByLine::line_of(&app);
  const auto first = app.owner->unadmitted.lower_bound(line);
  return first != app.owner->unadmitted.end() && ByLine::line_of(*first) == line ? *first : nullptr;
}

}  // namespace

void Admission::enlist(App& app) {
  Queue& leaf = *app.queue;
  User& user = *app.owner;
  leaf.users_not_admitted -= user.admitted.empty() && !user.unadmitted.empty();
  if (app.admitted) {
    user.admitted.insert(&app);
    count_admitted(app, 1);
  } else {
    if (App* first = first_in_line_of(app)) leaf.next_to_admit.erase(first);
    user.unadmitted.insert(&app);
    leaf.next_to_admit.insert(first_in_line_of(app));
    waiting_leaves_.insert(&leaf);
  }
  leaf.users_not_admitted += user.admitted.empty();
}

void Admission::delist(App& app) {
  Queue& leaf = *app.queue;
  User& user = *app.owner;
  leaf.users_not_admitted -= user.admitted.empty();
  if (app.admitted) {
    user.admitted.erase(&app);
    count_admitted(app, -1);
  } else {
    user.unadmitted.erase(&app);
    leaf.next_to_admit.erase(&app);
    if (App* first = first_in_line_of(app)) leaf.next_to_admit.insert(first);
    if (leaf.next_to_admit.empty()) {
      waiting_leaves_.erase(&leaf);
      std::erase(to_consider_, &leaf);
    }
  }
  leaf.users_not_admitted += user.admitted.empty() && !user.unadmitted.empty();
}

void Admission::count_admitted(App& app, int change) {
  for (Queue* queue = app.queue; queue != nullptr; queue = queue->parent) {
    queue->admitted_apps += change;
  }
  const int64_t of_user = admitted_by_user_[app.user] += change;
  if (of_user == 0) admitted_by_user_.erase(app.user);
  UserAccount& user = app.queue->account(*app.owner, *app.master_pool);
  user.masters += app.master_size * change;
  user.leaf().masters += app.master_size * change;
}

void Admission::enter(App& app, Queue& leaf, bool admitted) {
  app.queue = &leaf;
  app.owner = &leaf.users[app.user];
  app.owner->name = app.user;
  app.admitted = admitted;
  for (Queue* queue = &leaf; queue != nullptr; queue = queue->parent) ++queue->apps;
  if (leaf.apps == 1 && leaf.parent->spec->auto_creation == AutoCreation::leaves) {
    queues_.sizes_changed = true;
  }
  enlist(app);
  if (!admitted) to_consider_.push_back(&leaf);
}

// Undoes the rest of `enter`, and lets others take the application's place.
void Admission::detach(App& app, Queue& leaf, User& user) {
  bool limited_above = max_parallel_apps_of(app.user, queues_.spec()) != kUnlimited;
  for (Queue* queue = &leaf; queue != nullptr; queue = queue->parent) {
    if (--queue->apps == 0) queue->idle_since = ledger_.now;
    limited_above |= queue != &leaf && queue->spec->max_parallel_apps != kUnlimited;
  }
  if (user.apps() == 0) leaf.users.erase(app.user);
  if (leaf.apps == 0 && leaf.parent->spec->auto_creation == AutoCreation::leaves) {
    queues_.sizes_changed = true;
  }
  if (limited_above) return reconsider_all();
  if (!leaf.next_to_admit.empty()) to_consider_.push_back(&leaf);
}

void Admission::leave(App& app) {
  delist(app);
  app.accounts.clear();
  detach(app, *std::exchange(app.queue, nullptr), *std::exchange(app.owner, nullptr));
}

void Admission::move(App& app, Queue& leaf) {
  for (auto& [key, ask] : app.asks) ledger_.close(*ask);
  while (!app.doomed.empty()) ledger_.pardon(*app.doomed.back());
  Queue& old_leaf = *app.queue;
  User& old_user = *app.owner;
  delist(app);
  enter(app, leaf, app.admitted);
  for (const auto& account : app.accounts) {
    ledger_.transfer(*account, leaf.account(*app.owner, account->pool()));
  }
  detach(app, old_leaf, old_user);
  for (auto& [key, ask] : app.asks) ledger_.open(*ask);
}

void Admission::set_priority(App& app, int32_t priority) {
  delist(app);
  app.priority = priority;
  enlist(app);
  for (const auto& account : app.accounts) reorder_upwards(*account);
  if (!app.admitted) to_consider_.push_back(app.queue);
}

int64_t Admission::admitted_apps_of(const std::string& user) const {
  const auto found = admitted_by_user_.find(user);
  return found == admitted_by_user_.end() ? 0 : found->second;
}

Gate Admission::gate(const App& app) const {
  const Queue& leaf = *app.queue;
  for (const Queue* queue = &leaf; queue != nullptr; queue = queue->parent) {
    if (queue->admitted_apps >= queue->spec->max_parallel_apps) {
      return {Gate::Kind::queue_parallel_apps, queue};
    }
  }
  if (admitted_apps_of(app.user) >= max_parallel_apps_of(app.user, queues_.spec())) {
    return {Gate::Kind::user_parallel_apps, &leaf};
  }
  if (app.master_size.is_zero()) return {};
  // However low the limits, one master may run in a queue, and one for each user.
  const UserAccount& user = leaf.account(*app.owner, *app.master_pool);
  const Measure& measure = app.master_pool->partition->measure;
  const Resources& masters = user.leaf().masters;
  if (masters.is_zero()) return {};
  if (measure.of_nothing() ||
      exceeds(measure(masters + app.master_size), master_limit(user.leaf()))) {
    return {Gate::Kind::queue_masters, &leaf};
  }
  if (!user.masters.is_zero() &&
      exceeds(measure(user.masters + app.master_size), user_master_limit(user))) {
    return {Gate::Kind::user_masters, &leaf};
  }
  return {};
}

void Admission::reconsider_all() {
  to_consider_.assign(waiting_leaves_.begin(), waiting_leaves_.end());
}

void Admission::admit_what_fits() {
  if (to_consider_.empty()) return;
  // Leaves can share a limit, so the one with the earliest application goes first.
  std::vector<Queue*> leaves = std::exchange(to_consider_, {});
  std::ranges::sort(leaves, ByPriority(), [](Queue* leaf) { return *leaf->next_to_admit.begin(); });
  leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
  for (Queue* leaf : leaves) admit_from(*leaf);
}

void Admission::admit_from(Queue& leaf) {
  // Once the masters' share of a pool is spent, smaller masters do not slip past a larger one.
  absl::InlinedVector<const Pool*, 2> full;
  auto next = leaf.next_to_admit.begin();
  while (next != leaf.next_to_admit.end()) {
    App& app = **next;
    const bool behind = !app.master_size.is_zero() && std::ranges::count(full, app.master_pool) > 0;
    const Gate::Kind kind = behind ? Gate::Kind::user_masters : gate(app).kind;
    if (kind == Gate::Kind::queue_parallel_apps) return;
    if (kind == Gate::Kind::queue_masters) full.push_back(app.master_pool);
    if (kind != Gate::Kind::open) {
      ++next;
      continue;
    }
    delist(app);
    app.admitted = true;
    enlist(app);
    for (auto& [key, ask] : app.asks) ledger_.open(*ask);
    next = leaf.next_to_admit.upper_bound(&app);
  }
}

}  // namespace heddle::scheduler
