#pragma once

#include <functional>
#include <string>

#include "io/loop.hpp"
#include "manager/records.hpp"
#include "security/keys.hpp"

namespace heddle::manager {

// Keeps one key ring stored and rolls it. A new key is announced, and signs only after `notice`,
// when every peer that is alive has had time to learn it.
class RollingKey {
 public:
  struct Schedule {
    Duration interval;
    Duration notice;
  };

  // Replaces `ring` with the stored one, if there is one.
  RollingKey(io::Loop& loop, Records& records, std::string name, security::KeyRing& ring,
             Schedule schedule, std::function<void()> on_activated = {});

 private:
  void arm(Time changed);
  void roll();

  io::Loop& loop_;
  Records& records_;
  std::string name_;
  security::KeyRing& ring_;
  Schedule schedule_;
  std::function<void()> on_activated_;
  io::Timer timer_;
};

}  // namespace heddle::manager
