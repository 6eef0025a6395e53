#include "manager/rolling_key.hpp"

namespace heddle::manager {

RollingKey::RollingKey(io::Loop& loop, Records& records, std::string name, security::KeyRing& ring,
                       Schedule schedule, std::function<void()> on_activated)
    : loop_(loop),
      records_(records),
      name_(std::move(name)),
      ring_(ring),
      schedule_(schedule),
      on_activated_(std::move(on_activated)),
      timer_(loop, [this] { roll(); }) {
  const std::optional<KeyRecord> stored = records_.stored<KeyRecord>(name_);
  if (stored) {
    ring_ = security::KeyRing::parse(stored->ring);
  } else {
    records_.put(name_, KeyRecord{ring_.serialize(), loop_.now()});
  }
  // Peers could learn nothing while the manager was away, so the notice starts afresh.
  arm(stored && !ring_.next() ? stored->changed : loop_.now());
}

void RollingKey::arm(Time changed) {
  timer_.at(io::later(changed, ring_.next() ? schedule_.notice : schedule_.interval));
}

void RollingKey::roll() {
  security::KeyRing next = ring_;
  next.next() ? next.activate_next() : next.announce_next();
  records_.put(name_, KeyRecord{next.serialize(), loop_.now()});
  records_.when_durable([this, next] {
    ring_ = next;
    if (!ring_.next() && on_activated_) on_activated_();
    arm(loop_.now());
  });
}

}  // namespace heddle::manager
