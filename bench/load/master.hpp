#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <random>
#include <string>
#include <vector>

#include "load/applications.hpp"
#include "load/meter.hpp"
#include "load/nodes.hpp"

namespace heddle::load {

class Master;

// Keeps the masters' calls in flight to a number, and lets those who wait go in order.
class Turns {
 public:
  explicit Turns(size_t limit) : free_(limit) {}

  void take(Master& master);
  void give_back();

 private:
  size_t free_;
  std::deque<Master*> waiting_;
};

// What one group of masters has seen.
struct MasterTally {
  int64_t calls = 0;
  int64_t granted = 0;
  int64_t completed = 0;
  int64_t host_local = 0;
  int64_t rack_local = 0;
  int64_t asks_met = 0;
  int64_t asks_met_in_one_call = 0;
  Latencies ask_to_grant;  // Until an ask's last container.
};

// Plays one application master, and ends the run at any grant or completion that cannot be right.
//
// An ask is never changed while it is open, so no grant can cross a new count on the wire, and a
// manager has no excuse for granting more than was asked.
class Master {
 public:
  struct Surroundings {
    Driver& driver;
    Nodes& nodes;
    Turns& turns;
  };

  Master(Surroundings around, const MasterGroup& group, MasterTally& tally, int64_t& memory_in_use,
         const Application& application, uint64_t seed);

  void register_then(std::function<void()> done);
  void start();
  void allocate();

  int64_t held() const { return held_; }

 private:
  using Counts = absl::flat_hash_map<size_t, int32_t>;

  // Its place in `asks_` is its allocation request id.
  struct Ask {
    const Size* size = nullptr;
    int64_t missing = 0;
    uint64_t changes_of_size = 0;
    Instant since;
    int32_t call = 0;
    Counts hosts;
    Counts racks;
  };
  enum class Fate : uint8_t { unseen, granted, completed };

  // Each size has a request id of its own, or YARN would fill a reservation made for the last one.
  uint64_t id_of(const Ask& ask) const {
    return ask.changes_of_size * asks_.size() + (&ask - asks_.data());
  }
  Ask* ask_to_renew();
  void renew(Ask& ask, pb::Writer& request);
  void add_row(pb::Writer& request, const Ask& ask, std::string_view place, int64_t count) const;
  void plan_next_call();
  Duration some_of(Duration most);

  void on_reply(std::string_view reply);
  void on_grant(std::string_view container);
  void count_grant(Ask& ask, size_t node);
  void check_token(std::string_view token, ContainerKey key, size_t node) const;
  void on_completion(std::string_view status);
  size_t node_of(std::string_view node_id) const;
  Fate& fate_of(ContainerKey key);

  Surroundings around_;
  const MasterGroup& group_;
  MasterTally& tally_;
  int64_t& memory_in_use_;
  AppId app_;
  rpc::Client client_;
  io::Timer timer_;
  std::minstd_rand random_;

  std::vector<Ask> asks_;
  std::vector<Fate> fates_;  // By sequence number.
  std::vector<bool> has_node_token_;
  int32_t response_id_ = 0;
  int64_t held_ = 0;
  int64_t missing_ = 0;
  Time last_call_;
  Time next_ask_;
};

}  // namespace heddle::load
