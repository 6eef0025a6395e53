#pragma once

#include <absl/container/flat_hash_map.h>

#include "api/backend.hpp"
#include "api/yarn/keys.hpp"
#include "rpc/call.hpp"

namespace heddle::api::yarn {

// Answers getApplicationReport. spark-submit asks once a second, so it would learn that its
// application runs, or is over, half a second late. Its repeated question is therefore held until
// the answer differs. Nobody else's is: other callers may be waiting for something else.
class ReportPolls {
 public:
  ReportPolls(Backend& backend, const Keys& keys) : backend_(backend), keys_(keys) {}

  void on_submitted(const cluster::Application& app, const rpc::Caller& caller);
  void answer(AppId id, const Identity& who, rpc::Call& call);

 private:
  struct Submitter {
    uint64_t connection = 0;
    std::optional<cluster::AppState> told;
    Time told_at;
  };

  void reply(AppId id, const Identity& who, rpc::Call& call);

  Backend& backend_;
  const Keys& keys_;
  absl::flat_hash_map<AppId, Submitter> submitters_;
  size_t sweep_at_ = 64;
};

}  // namespace heddle::api::yarn
