#include "api/rest/app_listing.hpp"

#include <fmt/core.h>

#include <memory>

#include "api/rest/query.hpp"
#include "api/rest/records.hpp"
#include "api/yarn/application_filter.hpp"
#include "base/refusal.hpp"

namespace heddle::api::rest {
namespace {

using cluster::Application;

constexpr size_t kPieceBytes = size_t{64} << 10;
constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
constexpr std::string_view kStates[] = {"NEW",     "NEW_SAVING", "SUBMITTED", "ACCEPTED",
                                        "RUNNING", "FINISHED",   "FAILED",    "KILLED"};
constexpr std::string_view kOutcomes[] = {"UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED"};

std::pair<int64_t, int64_t> read_period(const http::Request& request, const std::string& name) {
  const int64_t begin = query_number(request, name + "Begin", 0);
  const int64_t end = query_number(request, name + "End", kLargest);
  if (end < begin) throw Refusal(fmt::format("{0}End is before {0}Begin.", name));
  return {begin, end};
}

wire::GetApplicationsRequest read_filter(const Call& call) {
  const http::Request& request = call.request;
  wire::GetApplicationsRequest filter;
  for (const char* parameter : {"states", "state"}) {
    for (const std::string& name : query_choices(request, parameter, kStates)) {
      wire::YarnApplicationState state = wire::NEW;
      if (YarnApplicationState_Parse(name, &state)) filter.add_application_states(state);
    }
  }
  for (const auto& type : query_words(request, "applicationTypes"))
    filter.add_application_types(type);
  for (const auto& tag : query_words(request, "applicationTags")) filter.add_applicationtags(tag);
  if (const auto user = query_text(request, "user"); !user.empty()) filter.add_users(user);
  if (const auto name = query_text(request, "name"); !name.empty()) filter.set_name(name);
  if (const auto queue = query_text(request, "queue"); !queue.empty())
    filter.add_queues(call.cluster().scheduler.queues().get(queue).path());
  const auto [start_begin, start_end] = read_period(request, "startedTime");
  filter.set_start_begin(start_begin);
  filter.set_start_end(start_end);
  const auto [finish_begin, finish_end] = read_period(request, "finishedTime");
  filter.set_finish_begin(finish_begin);
  filter.set_finish_end(finish_end);
  filter.set_limit(query_number(request, "limit", kLargest, 1));
  return filter;
}

struct Listing {
  wire::GetApplicationsRequest filter;
  Words outcomes;
  ListingForm form;
  Call call;
  json::Writer out;
  int64_t listed = 0;
  std::optional<AppId> resume_below;

  // Returns whether the list is complete.
  bool write_piece() {
    const auto& all = call.cluster().applications.all();
    auto next = resume_below ? all.lower_bound(*resume_below) : all.end();
    while (next != all.begin() && listed < filter.limit()) {
      const Application& app = *(--next)->second;
      if (!outcomes.empty() && !outcomes.contains(name_of(app.outcome))) continue;
      if (!yarn::matches(filter, app)) continue;
      form.item(out, call, app);
      ++listed;
      if (out.size() < kPieceBytes) continue;
      resume_below = app.id;
      return false;
    }
    return true;
  }
};

void send_piece(std::unique_ptr<Listing> listing, bool is_last) {
  Backend& backend = listing->call.backend;
  backend.when_durable([listing = std::move(listing), is_last]() mutable {
    http::Reply& reply = listing->call.reply;
    reply.write(is_last ? listing->out.finish() : listing->out.take());
    if (is_last) return reply.end();
    reply.when_drained([listing = std::move(listing)]() mutable {
      const bool complete = listing->write_piece();
      send_piece(std::move(listing), complete);
    });
  });
}

}  // namespace

void list_applications(Call& call, ListingForm form) {
  auto listing = std::make_unique<Listing>(
      Listing{read_filter(call), query_choices(call.request, "finalStatus", kOutcomes),
              std::move(form), std::move(call)});
  listing->form.begin(listing->out);
  if (!listing->write_piece()) {
    listing->call.reply.begin(http::Response::json(""));
    return send_piece(std::move(listing), /*is_last=*/false);
  }
  listing->call.answer(
      http::Response::json(listing->listed > 0 ? listing->out.finish() : listing->form.if_empty));
}

}  // namespace heddle::api::rest
