#include "scheduler/queue.hpp"

#include "scheduler/app.hpp"

namespace heddle::scheduler {

bool ByPriority::operator()(const App* a, const App* b) const {
  return a->priority != b->priority ? a->priority > b->priority : a->sequence < b->sequence;
}

size_t ByLine::line_of(const App* app) {
  return app->master_size.is_zero() ? 0 : app->master_pool->index + 1;
}

bool ByLine::operator()(const App* a, const App* b) const {
  return line_of(a) != line_of(b) ? line_of(a) < line_of(b) : ByPriority()(a, b);
}

UserAccount& Queue::account(User& user, const Pool& pool) const {
  if (user.accounts.size() <= pool.index) user.accounts.resize(pool.index + 1);
  std::unique_ptr<UserAccount>& known = user.accounts[pool.index];
  if (!known) {
    known = std::make_unique<UserAccount>();
    known->kind = Account::Kind::user;
    known->parent = &account(pool);
    known->user = &user;
    known->weight = weight_of(user.name);
  }
  return *known;
}

double Queue::weight_of(const std::string& user) const {
  const auto found = spec->user_weights.find(user);
  return found == spec->user_weights.end() ? 1 : found->second;
}

}  // namespace heddle::scheduler
