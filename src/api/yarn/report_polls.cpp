#include "api/yarn/report_polls.hpp"

#include "api/yarn/reports.hpp"
#include "api/yarn/user_calls.hpp"

namespace heddle::api::yarn {
namespace {

// A caller that asks more often than this hears soon enough by itself.
constexpr Duration kSlowPoll{900};
constexpr Duration kLongestHold{3000};

}  // namespace

void ReportPolls::on_submitted(const cluster::Application& app, const rpc::Caller& caller) {
  if (app.type != "SPARK") return;
  if (submitters_.size() >= sweep_at_) {
    const cluster::Applications& applications = backend_.cluster().applications;
    absl::erase_if(submitters_, [&](const auto& entry) {
      return applications.find_run(entry.first) == nullptr;
    });
    sweep_at_ = 2 * submitters_.size() + 64;
  }
  submitters_[app.id] = {.connection = caller.connection};
}

void ReportPolls::answer(AppId id, const Identity& who, rpc::Call& call) {
  const cluster::Cluster& cluster = backend_.cluster();
  const cluster::Application& app = cluster.applications.get(id);
  const auto submitter = submitters_.find(id);
  const bool hold = submitter != submitters_.end() &&
                    submitter->second.connection == call.caller().connection &&
                    submitter->second.told == app.state && !app.is_over() &&
                    cluster.now() - submitter->second.told_at >= kSlowPoll;
  if (!hold) return reply(id, who, call);
  backend_.when_changed(id, kLongestHold, [this, id, who, call = std::move(call)]() mutable {
    try {
      reply(id, who, call);
    } catch (const std::exception& error) {
      call.fail(error);
    }
  });
}

void ReportPolls::reply(AppId id, const Identity& who, rpc::Call& call) {
  const cluster::Cluster& cluster = backend_.cluster();
  const cluster::Application& app = cluster.applications.get(id);
  const auto submitter = submitters_.find(id);
  if (submitter != submitters_.end() && submitter->second.connection == call.caller().connection) {
    submitter->second.told = app.state;
    submitter->second.told_at = cluster.now();
  }
  rpc::Scratch scratch;
  auto& response = scratch.make<wire::GetApplicationReportResponse>();
  write_report(backend_, keys_, app, who, response.mutable_application_report());
  UserCalls::reply_when_durable(backend_, call, response.SerializeAsString(), id);
}

}  // namespace heddle::api::yarn
