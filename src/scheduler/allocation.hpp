#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include "scheduler/queue.hpp"

namespace heddle::scheduler {

struct AppAccount : Account {
  App* app = nullptr;

  UserAccount& user() const { return static_cast<UserAccount&>(*parent); }
  QueueAccount& leaf() const { return user().leaf(); }
  Pool& pool() const { return *leaf().pool; }
};

// Names an ask within its application. Asks are served in this order.
struct AskKey {
  enum class Role : int8_t { master, growth, worker, offer };

  Role role = Role::worker;
  int32_t priority = 0;  // Lower goes first.
  int64_t request_id = 0;

  bool is_offer() const { return role == Role::offer; }
  // For whatever is free, again and again, with no claim to hold a node or to preempt.
  bool is_standing() const { return is_offer() && priority > 0; }

  auto operator<=>(const AskKey&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const AskKey& key) {
    return H::combine(std::move(state), key.role, key.priority, key.request_id);
  }
};

inline constexpr AskKey kNeededOffer{AskKey::Role::offer, 0};
inline constexpr AskKey kStandingOffer{AskKey::Role::offer, 1};

// What containers that are granted together have in common. A manager holds millions of
// containers, and sharing this makes each a quarter of the size.
struct Terms {
  Resources size;
  AppAccount* account = nullptr;
  AskKey key;
  Time created;
  Hold* doomed_for = nullptr;
  int32_t version = 0;  // One more for each change of size.
  uint32_t sharers = 0;

  friend void intrusive_ptr_add_ref(Terms* terms) { ++terms->sharers; }
  friend void intrusive_ptr_release(Terms* terms) {
    if (--terms->sharers == 0) delete terms;
  }
};
using SharedTerms = boost::intrusive_ptr<Terms>;

inline SharedTerms share(Terms terms) {
  terms.sharers = 0;
  return new Terms(terms);
}

// The scheduler's side of a container. Its owner keeps it at one address until it is released.
class Allocation {
 public:
  Allocation(SharedTerms terms, Node& on) : terms_(std::move(terms)), node(&on) {}

  const Resources& size() const { return terms_->size; }
  AppAccount* account() const { return terms_->account; }
  const AskKey& key() const { return terms_->key; }
  Time created() const { return terms_->created; }
  Hold* doomed_for() const { return terms_->doomed_for; }
  int32_t version() const { return terms_->version; }
  bool is_master() const { return key().role == AskKey::Role::master; }
  bool is_loan() const { return account()->pool().loans; }
  bool shares_terms_with(const Allocation& other) const { return terms_ == other.terms_; }

  // Its terms, to be changed for it alone.
  Terms& amend() {
    if (terms_->sharers > 1) terms_ = share(*terms_);
    return *terms_;
  }

 private:
  SharedTerms terms_;

 public:
  Node* node;
  Moment granted_at = 0;
  uint32_t position_on_node = 0;
};

}  // namespace heddle::scheduler
