#include "api/yarn/master_service.hpp"

#include "api/yarn/allocate_codec.hpp"
#include "api/yarn/user_calls.hpp"
#include "proto/master.pb.h"

namespace heddle::api::yarn {
namespace {

// Spark keeps a lock across the call, so a long hold would delay its kills and new asks.
constexpr Duration kLongestHold{1000};
// A master that calls more often than this hears soon enough by itself.
constexpr Duration kSlowPoll{150};

security::AmrmIdentifier token_of(const rpc::Call& call) {
  return security::AmrmIdentifier::parse(call.caller().token_identifier).value();
}

}  // namespace

void MasterService::serve(rpc::Protocol& protocol) {
  protocol.require_token(security::kAmrmTokenKind, [this](std::string_view identifier) {
    return security::amrm_token_secret(identifier, keys_.masters);
  });
  protocol.on<wire::RegisterApplicationMasterRequest>(
      "registerApplicationMaster", [this](const auto& request, rpc::Call& call) {
        if (!request.placement_constraints().empty()) {
          throw Refusal(Refusal::Kind::unsupported,
                        "Heddle does not support placement constraints.");
        }
        const AttemptId attempt = token_of(call).attempt;
        on_news(attempt.app);
        cluster::Cluster& cluster = backend_.cluster();
        cluster::Run& run = cluster.masters.run_of(attempt);
        const cluster::News welcome = cluster.masters.enrol(
            run, {request.host(), request.rpc_port(), request.tracking_url()});
        // This need not be durable: after a restart the master registers again.
        call.reply_with(
            [&](std::string& out) { write_registration(cluster, keys_, run, welcome, out); });
      });
  protocol.on_raw("allocate",
                  [this](std::string_view request, rpc::Call& call) { allocate(request, call); });
  protocol.on<wire::FinishApplicationMasterRequest>(
      "finishApplicationMaster", [this](const auto& request, rpc::Call& call) {
        const AttemptId attempt = token_of(call).attempt;
        on_news(attempt.app);
        backend_.cluster().masters.finish(
            attempt, static_cast<cluster::Outcome>(request.final_application_status()),
            request.diagnostics(), request.tracking_url());
        wire::FinishApplicationMasterResponse response;
        response.set_isunregistered(true);
        UserCalls::reply_when_durable(backend_, call, response.SerializeAsString(), attempt.app);
      });
}

void MasterService::allocate(std::string_view request, rpc::Call& call) {
  const security::AmrmIdentifier token = token_of(call);
  const AppId app = token.attempt.app;
  on_news(app);
  cluster::Cluster& cluster = backend_.cluster();
  cluster::MasterCall heard;
  read_allocate(request, cluster.scheduler.spec().types, heard);
  cluster::Run* run = &cluster.masters.run_of(token.attempt);
  const Duration since_last = cluster.now() - run->session.last_heard;
  if (!cluster.masters.hear(*run, heard)) return answer(*run, token.key_id, call);

  // What is asked for is granted in this very answer, if there is room.
  if (!heard.is_poll()) {
    cluster.decide();
    run = &cluster.masters.run_of(token.attempt);
  }
  // A master that only polls, slowly, for what it still waits for hears the moment it is granted.
  // One outside the cluster may serve many applications from one thread, and is never held.
  if (heard.is_poll() && since_last >= kSlowPoll && run->app.kind == cluster::Kind::managed &&
      !run->asks.empty() && run->session.news.empty() && run->doomed.empty()) {
    run->session.listening = true;
    Held held{std::move(call), token, io::Timer(backend_.loop(), [this, app] { on_news(app); })};
    held_.emplace(app, std::move(held))
        .first->second.timer.after(std::min(since_last * 2, kLongestHold));
    return;
  }
  cluster.masters.deliver(*run);
  answer(*run, token.key_id, call);
}

void MasterService::answer(cluster::Run& run, int32_t caller_key, rpc::Call& call) {
  call.reply_with(
      [&](std::string& out) { write_allocate(backend_.cluster(), keys_, run, caller_key, out); });
}

void MasterService::on_news(AppId app) {
  if (held_.empty()) return;
  auto entry = held_.extract(app);
  if (!entry) return;
  Held& held = entry.mapped();
  try {
    cluster::Masters& masters = backend_.cluster().masters;
    cluster::Run& run = masters.run_of(held.token.attempt);
    masters.deliver(run);
    answer(run, held.token.key_id, held.call);
  } catch (const Refusal& refusal) {
    held.call.fail(refusal);
  }
}

}  // namespace heddle::api::yarn
