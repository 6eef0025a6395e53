// Plain pages for the applications, where tracking URLs lead.

#include <absl/time/time.h>
#include <fmt/core.h>

#include <ranges>

#include "api/rest/door.hpp"
#include "api/rest/records.hpp"
#include "base/text.hpp"

namespace heddle::api::rest {
namespace {

using cluster::Application;

constexpr size_t kMostRows = 500;

std::string html(std::string_view text) { return http::escape_html(printable(text, "\n\t")); }

std::string link(std::string_view url, std::string_view text) {
  return fmt::format("<a href=\"{}\">{}</a>", html(url), html(text));
}

std::string row(std::initializer_list<std::string> cells, std::string_view tag = "td") {
  std::string text = "<tr>";
  for (const std::string& cell : cells) text += fmt::format("<{0}>{1}</{0}>", tag, cell);
  return text + "</tr>\n";
}

std::string time_of(Time time) {
  if (time == Time()) return "";
  return absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", absl::FromUnixMillis(to_millis(time)),
                          absl::UTCTimeZone());
}

void send_page(Call& call, std::string_view title, std::string_view body) {
  http::Response page = http::Response::html(fmt::format(
      R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{0} - Heddle</title>
<style>
:root {{ color-scheme: light dark; font: 15px system-ui, sans-serif }}
th, td {{ text-align: left; padding: .2em 1.2em .2em 0 }}
pre {{ white-space: pre-wrap }}
</style>
<h1>{0}</h1>
{1})",
      html(title), body));
  page.headers.emplace_back("Content-Security-Policy",
                            "default-src 'none'; style-src 'unsafe-inline'");
  call.answer(std::move(page));
}

void applications_page(Call& call) {
  const auto& all = call.cluster().applications.all();
  if (all.empty()) {
    return send_page(call, "Applications",
                     "<p>There are none yet. Try <code>heddle run -- echo hello</code>.</p>\n");
  }
  std::string body =
      "<table>\n" + row({"Id", "Name", "User", "Queue", "State", "Result", "Submitted"}, "th");
  size_t rows = 0;
  for (const bool over : {false, true}) {
    for (auto next = all.rbegin(); next != all.rend() && rows < kMostRows; ++next) {
      const Application& app = *next->second;
      if (app.is_over() != over) continue;
      const std::string id = to_string(app.id);
      body += row({link("/cluster/app/" + id, id), html(app.name), html(app.user), html(app.queue),
                   html(name_of(app.state)), over ? html(name_of(app.outcome)) : "",
                   time_of(app.submitted)});
      ++rows;
    }
  }
  body += "</table>\n";
  if (rows < all.size())
    body += fmt::format("<p><code>heddle apps</code> lists all {}.</p>\n", all.size());
  send_page(call, "Applications", body);
}

std::string logs_table(const Application& app) {
  std::string rows;
  const auto add = [&](std::string what, const std::optional<cluster::Launch>& launch) {
    if (!launch) return;
    const std::string url = log_url(launch->node_http_address, launch->container, app.user);
    rows += row({std::move(what), link(url, to_string(launch->container)), html(launch->node)});
  };
  for (const cluster::Attempt& attempt : app.attempts)
    add(fmt::format("Attempt {}", attempt.number), attempt.master);
  for (const cluster::Task& task : app.tasks | std::views::take(kMostRows))
    add(fmt::format("Task {}", task.index), task.launch);
  if (rows.empty()) return "";
  return fmt::format(
      "<h2>Logs</h2>\n<table>\n{}</table>\n"
      "<p><code>heddle logs {}</code> prints those of every container.</p>\n",
      rows, to_string(app.id));
}

void application_page(Call& call) {
  const Application& app = call.viewable_app();
  const std::string id = to_string(app.id);
  std::string body = "<p>" + link("/cluster", "All applications") + "</p>\n<table>\n";
  const auto add = [&](std::string name, std::string value) {
    if (!value.empty()) body += row({std::move(name), std::move(value)});
  };
  add("Name", html(app.name));
  add("Type", html(app.type));
  add("User", html(app.user));
  add("Queue", html(app.queue));
  add("State", html(name_of(app.state)));
  if (app.is_over()) add("Result", html(name_of(app.outcome)));
  add("Submitted", time_of(app.submitted));
  add("Finished", time_of(app.finished));
  if (!own_page(app).empty()) add("Its own page", link("/proxy/" + id + "/", "Open"));
  body += "</table>\n";
  if (const std::string diagnostics = call.cluster().diagnostics(app); !diagnostics.empty())
    body += "<h2>Diagnostics</h2>\n<pre>" + html(diagnostics) + "</pre>\n";
  send_page(call, id, body + logs_table(app));
}

}  // namespace

void add_page_routes(const Door& door) {
  for (const char* path : {"/", "/cluster", "/cluster/apps"})
    door.route("GET", path, applications_page);
  door.route("GET", "/cluster/app/{app}", application_page);
}

}  // namespace heddle::api::rest
