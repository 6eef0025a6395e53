// YARN's calls on applications that exist.

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "api/rest/app_listing.hpp"
#include "api/rest/body.hpp"
#include "api/rest/query.hpp"
#include "api/rest/records.hpp"
#include "api/yarn/reports.hpp"

namespace heddle::api::rest {
namespace {

using cluster::Application;
using cluster::Attempt;

constexpr std::string_view kDeselectable[] = {"resourceRequests", "timeouts", "resourceInfo",
                                              "appNodeLabelExpression", "amNodeLabelExpression"};

void write_tracking(json::Writer& out, const Backend& backend, const Application& app) {
  if (app.state == cluster::AppState::accepted) {
    out.field("trackingUI", "UNASSIGNED");
  } else {
    out.field("trackingUI", app.is_over() ? "History" : "ApplicationMaster");
    out.field("trackingUrl", tracking_url(backend, app));
  }
}

void write_master(json::Writer& out, const Application& app) {
  if (app.attempts.empty()) return;
  const Attempt& attempt = app.attempt();
  if (const auto& master = attempt.master) {
    out.field("amContainerLogs", log_url(master->node_http_address, master->container, app.user));
    out.field("amHostHttpAddress", master->node_http_address).field("masterNodeId", master->node);
  }
  if (!attempt.host.empty())
    out.field("amRPCAddress", fmt::format("{}:{}", attempt.host, attempt.rpc_port));
}

void write_usage(json::Writer& out, cluster::Cluster& cluster, const Application& app) {
  const cluster::Run* run = app.is_over() ? nullptr : app.run;
  Resources used = Resources::of(-1, -1);
  Resources held = used;
  double queue_share = 0;
  double cluster_share = 0;
  if (run != nullptr) {
    used = run->used();
    held = {};
    for (const auto& account : run->accounts) held += account->held;
    const scheduler::Pool& pool = *run->master_pool;
    const scheduler::Measure& measure = pool.partition->measure;
    queue_share = percent(measure(used), measure(run->queue->account(pool).size.minimum));
    cluster_share = percent(measure(used), measure(pool.partition->total));
  }
  const cluster::Usage usage = run != nullptr ? run->usage(cluster.now()) : app.usage;
  out.field("allocatedMB", used.memory_mb()).field("allocatedVCores", used[kCpu] / kMilli);
  out.field("reservedMB", held.memory_mb()).field("reservedVCores", held[kCpu] / kMilli);
  out.field("runningContainers", run != nullptr ? run->live_containers : -1);
  out.field("memorySeconds", static_cast<int64_t>(usage.memory_mb_seconds));
  out.field("vcoreSeconds", static_cast<int64_t>(usage.vcore_seconds));
  out.field("queueUsagePercentage", queue_share).field("clusterUsagePercentage", cluster_share);
  out.field("numNonAMContainerPreempted", usage.preempted_containers);
}

void write_timeouts(json::Writer& out, const Application& app, Time now) {
  out.object("timeouts").list("timeout").object().field("type", "LIFETIME");
  if (app.deadline == kNever) {
    out.field("expiryTime", "UNLIMITED").field("remainingTimeInSeconds", -1);
  } else {
    out.field("expiryTime", yarn::format_time(app.deadline));
    const Duration left = app.is_over() ? Duration(0) : std::max(app.deadline - now, Duration(0));
    out.field("remainingTimeInSeconds", left / std::chrono::seconds(1));
  }
  out.end().end().end();
}

void write_app(json::Writer& out, const Call& call, const Application& app,
               const Words& deselected) {
  cluster::Cluster& cluster = call.cluster();
  out.field("id", to_string(app.id)).field("user", app.user).field("name", app.name);
  out.field("queue", app.queue).field("state", name_of(app.state));
  out.field("finalStatus", name_of(app.outcome));
  out.field("progress", app.is_over() ? 100.0 : 100.0 * app.run->session.progress);
  out.field("clusterId", to_millis(cluster.settings.started)).field("applicationType", app.type);
  out.field("applicationTags", absl::StrJoin(app.tags, ",")).field("priority", app.priority);
  out.field("unmanagedApplication", app.kind == cluster::Kind::unmanaged);
  if (!cluster.applications.may_view(app, call.who)) {
    out.field("trackingUI", "UNASSIGNED").field("diagnostics", "");
    return;
  }
  write_tracking(out, call.backend, app);
  out.field("diagnostics", cluster.diagnostics(app));
  out.field("startedTime", to_millis(app.submitted)).field("launchTime", to_millis(app.launched));
  out.field("finishedTime", to_millis(app.finished));
  out.field("elapsedTime",
            ((app.is_over() ? app.finished : cluster.now()) - app.submitted).count());
  write_master(out, app);
  write_usage(out, cluster, app);
  out.field("logAggregationStatus", "DISABLED");
  if (!deselected.contains("appNodeLabelExpression"))
    out.field("appNodeLabelExpression", app.label.value_or(""));
  if (!deselected.contains("amNodeLabelExpression"))
    out.field("amNodeLabelExpression", app.run ? app.run->master_pool->partition->name : "");
  if (!deselected.contains("timeouts")) write_timeouts(out, app, cluster.now());
}

void list_apps(Call& call) {
  Words deselected = query_choices(call.request, "deSelects", kDeselectable);
  list_applications(call,
                    {.begin = [](json::Writer& out) { out.object().object("apps").list("app"); },
                     .item =
                         [deselected = std::move(deselected)](json::Writer& out, const Call& call,
                                                              const Application& app) {
                           write_app(out.object(), call, app, deselected);
                           out.end();
                         },
                     .if_empty = R"({"apps":{}})"});
}

void get_app(Call& call) {
  json::Writer out;
  write_app(out.object().object("app"), call, call.app(),
            query_choices(call.request, "deSelects", kDeselectable));
  call.answer(out);
}

void list_attempts(Call& call) {
  constexpr std::array kStates{"SCHEDULED", "LAUNCHED", "RUNNING", "FINISHED", "FAILED", "KILLED"};
  const Application& app = call.viewable_app();
  json::Writer out;
  out.object().object("appAttempts").list("appAttempt");
  for (const Attempt& attempt : app.attempts) {
    const std::optional<cluster::Launch>& master = attempt.master;
    out.object().field("id", attempt.number);
    out.field("appAttemptId", to_string(AttemptId{app.id, attempt.number}));
    out.field("appAttemptState", kStates.at(static_cast<size_t>(attempt.state)));
    out.field("startTime", to_millis(attempt.started));
    out.field("finishedTime", to_millis(attempt.ended));
    out.field("containerId", master ? to_string(master->container) : "");
    out.field("nodeId", master ? master->node : "");
    out.field("nodeHttpAddress", master ? master->node_http_address : "");
    out.field("logsLink",
              master ? log_url(master->node_http_address, master->container, app.user) : "");
    out.end();
  }
  call.answer(out);
}

template <typename T>
void answer_field(Call& call, std::string_view name, const T& value) {
  json::Writer out;
  call.answer(out.object().field(name, value));
}

const json::Value& required(const json::Value& body, std::string_view name) {
  if (!body[name]) throw Refusal(fmt::format("The request's body lacks \"{}\".", name));
  return body[name];
}

void get_state(Call& call) { answer_field(call, "state", name_of(call.app().state)); }
void get_queue(Call& call) { answer_field(call, "queue", call.app().queue); }
void get_priority(Call& call) { answer_field(call, "priority", call.app().priority); }

void put_state(Call& call) {
  const json::Value body = read_body(call.request);
  const std::string target = required(body, "state").text();
  if (target != name_of(call.app().state)) {
    if (target != "KILLED") throw Refusal("Only 'KILLED' is allowed as a target state.");
    call.cluster().applications.kill(call.app_id(), call.who, body["diagnostics"].text());
  }
  get_state(call);
}

void put_queue(Call& call) {
  const std::string target = required(read_body(call.request), "queue").text();
  if (target != call.app().queue) call.cluster().applications.move(call.app_id(), target, call.who);
  get_queue(call);
}

void put_priority(Call& call) {
  const int32_t target = required(read_body(call.request), "priority").integer32();
  if (target != call.app().priority)
    call.cluster().applications.set_priority(call.app_id(), target, call.who);
  get_priority(call);
}

}  // namespace

void add_app_routes(const Door& door) {
  door.yarn_route("GET", "/apps", list_apps);
  door.yarn_route("GET", "/apps/{app}", get_app);
  door.yarn_route("GET", "/apps/{app}/appattempts", list_attempts);
  door.yarn_route("GET", "/apps/{app}/state", get_state);
  door.yarn_route("PUT", "/apps/{app}/state", put_state);
  door.yarn_route("GET", "/apps/{app}/queue", get_queue);
  door.yarn_route("PUT", "/apps/{app}/queue", put_queue);
  door.yarn_route("GET", "/apps/{app}/priority", get_priority);
  door.yarn_route("PUT", "/apps/{app}/priority", put_priority);
}

}  // namespace heddle::api::rest
