// When a master calls, and what it asks for.

#include "load/master.hpp"

#include <algorithm>

#include "load/hosts.hpp"
#include "proto/master.pb.h"
#include "wire/protocols.hpp"

namespace heddle::load {
namespace {

constexpr Duration kIdlePoll = std::chrono::seconds(1);

}  // namespace

void Turns::take(Master& master) {
  if (free_ == 0) return waiting_.push_back(&master);
  --free_;
  master.allocate();
}

void Turns::give_back() {
  ++free_;
  if (waiting_.empty()) return;
  take(*waiting_.front());
  waiting_.pop_front();
}

Master::Master(Surroundings around, const MasterGroup& group, MasterTally& tally,
               int64_t& memory_in_use, const Application& application, uint64_t seed)
    : around_(around),
      group_(group),
      tally_(tally),
      memory_in_use_(memory_in_use),
      app_(application.id),
      client_(around.driver.connect(around.driver.workload.scheduler, wire::kMasterProtocol,
                                    application.token)),
      timer_(around.driver.loop, [this] { around_.turns.take(*this); }),
      random_(seed),
      asks_(group.open_asks),
      has_node_token_(around.nodes.size()) {}

void Master::register_then(std::function<void()> done) {
  wire::RegisterApplicationMasterRequest request;
  request.set_host("");
  request.set_rpc_port(-1);
  client_.call<wire::Empty>("registerApplicationMaster", request,
                            [done = std::move(done)](const rpc::Error* error, const wire::Empty&) {
                              require_success(error);
                              done();
                            });
}

void Master::start() { timer_.after(some_of(std::max(group_.poll, group_.pause))); }

Duration Master::some_of(Duration most) { return Duration(random_() % (most.count() + 1)); }

Master::Ask* Master::ask_to_renew() {
  const auto met = std::ranges::find(asks_, 0, &Ask::missing);
  return met != asks_.end() && held_ + missing_ < group_.holds ? &*met : nullptr;
}

void Master::allocate() {
  last_call_ = around_.driver.loop.now();
  std::string bytes;
  pb::Writer request(bytes);
  if (Ask* ask = ask_to_renew(); ask != nullptr && last_call_ >= next_ask_) renew(*ask, request);
  request.add_int32(4, response_id_);
  request.add_float(5, 0);

  client_.call_raw("allocate", bytes, [this](const rpc::Error* error, std::string_view reply) {
    require_success(error);
    on_reply(reply);
    around_.turns.give_back();
    plan_next_call();
  });
}

void Master::renew(Ask& ask, pb::Writer& request) {
  const Size* size = &group_.sizes[random_() % group_.sizes.size()];
  if (std::exchange(ask.size, size) != size) ++ask.changes_of_size;
  ask.missing = std::min(group_.batch, group_.holds - held_ - missing_);
  ask.call = response_id_;
  missing_ += ask.missing;

  // As Hadoop's client library does, it takes the last ask's places back by naming them with zero.
  for (auto& [node, count] : ask.hosts) count = 0;
  for (auto& [rack, count] : ask.racks) count = 0;
  for (int64_t i = 0; i < group_.hosts_per_ask; ++i) {
    const size_t node = random_() % around_.nodes.size();
    const auto share = static_cast<int32_t>(ask.missing / group_.hosts_per_ask);
    ask.hosts[node] += share;
    ask.racks[rack_of(node)] += share;
  }
  for (const auto& [node, count] : ask.hosts) add_row(request, ask, host_name(node), count);
  for (const auto& [rack, count] : ask.racks) add_row(request, ask, rack_name(rack), count);
  add_row(request, ask, "*", ask.missing);
  for (Counts* counts : {&ask.hosts, &ask.racks}) {
    absl::erase_if(*counts, [](const auto& entry) { return entry.second == 0; });
  }
  ask.since = instant();
}

void Master::add_row(pb::Writer& request, const Ask& ask, std::string_view place,
                     int64_t count) const {
  pb::Writer row(request, 1);
  pb::Writer(row, 1).add_int32(1, 1);  // The priority.
  pb::add_bytes(row, 2, place);
  row.add_message(3, ask.size->encoded);
  row.add_int32(4, static_cast<int32_t>(count));
  row.add_bool(5, true);
  if (!group_.label.empty()) row.add_string(6, group_.label);
  row.add_uint64(8, id_of(ask));
}

void Master::plan_next_call() {
  Time next = last_call_ + (missing_ > 0 ? group_.poll : std::max(group_.poll, kIdlePoll));
  if (ask_to_renew() != nullptr) next = std::min(next, next_ask_);
  if (next > around_.driver.loop.now()) return timer_.at(next);
  around_.turns.take(*this);
}

}  // namespace heddle::load
