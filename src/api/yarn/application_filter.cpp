#include "api/yarn/application_filter.hpp"

#include <absl/strings/match.h>

#include "api/yarn/reports.hpp"

namespace heddle::api::yarn {
namespace {

// By the path or the short name of the application's queue, or by the path of one above it.
bool is_in_queue(const cluster::Application& app, const std::string& queue) {
  return app.queue == queue || app.queue.ends_with("." + queue) ||
         app.queue.starts_with(queue + ".");
}

}  // namespace

bool matches(const wire::GetApplicationsRequest& filter, const cluster::Application& app) {
  const auto any = [](const auto& wanted, auto predicate) {
    return wanted.empty() || std::ranges::any_of(wanted, predicate);
  };
  const auto within = [](Time time, int64_t first, int64_t last, bool has_last) {
    return to_millis(time) >= first && (!has_last || to_millis(time) <= last);
  };
  const auto is_tag = [&](const std::string& wanted) {
    return std::ranges::any_of(
        app.tags, [&](const auto& tag) { return absl::EqualsIgnoreCase(tag, wanted); });
  };
  return any(filter.application_types(),
             [&](const auto& type) { return absl::EqualsIgnoreCase(type, app.type); }) &&
         any(filter.application_states(), [&](int state) { return state == state_of(app); }) &&
         any(filter.users(), [&](const auto& user) { return user == app.user; }) &&
         any(filter.queues(), [&](const auto& queue) { return is_in_queue(app, queue); }) &&
         any(filter.applicationtags(), is_tag) &&
         (!filter.has_name() || filter.name() == app.name) &&
         within(app.submitted, filter.start_begin(), filter.start_end(), filter.has_start_end()) &&
         within(app.finished, filter.finish_begin(), filter.finish_end(), filter.has_finish_end());
}

}  // namespace heddle::api::yarn
