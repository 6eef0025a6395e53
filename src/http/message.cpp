#include "http/message.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/refusal.hpp"
#include "io/log.hpp"
#include "json/writer.hpp"

namespace heddle::http {
namespace {

Response typed(std::string type, std::string body, int status) {
  return {status, {{"Content-Type", std::move(type)}}, std::move(body)};
}

std::pair<int, std::string_view> status_and_class(Refusal::Kind kind) {
  switch (kind) {
    using enum Refusal::Kind;
    case forbidden:
    case invalid_token:
      return {403, "org.apache.hadoop.yarn.webapp.ForbiddenException"};
    case unknown_application:
    case unknown_attempt:
    case unknown_container:
      return {404, "org.apache.hadoop.yarn.webapp.NotFoundException"};
    case unavailable:
      return {503, "org.apache.hadoop.ipc.RetriableException"};
    case unsupported:
      return {400, "java.lang.UnsupportedOperationException"};
    default:
      return {400, "org.apache.hadoop.yarn.webapp.BadRequestException"};
  }
}

}  // namespace

std::optional<std::string_view> find_header(const Fields& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (absl::EqualsIgnoreCase(key, {name.data(), name.size()})) return value;
  }
  return std::nullopt;
}

std::optional<std::string_view> Request::query_value(std::string_view name) const {
  const auto found = std::ranges::find(query, name, &Fields::value_type::first);
  if (found == query.end()) return std::nullopt;
  return found->second;
}

std::string_view Request::raw_query() const {
  return std::string_view(target).substr(std::min(target.find('?'), target.size()));
}

Response Response::json(std::string body, int status) {
  return typed("application/json; charset=utf-8", std::move(body), status);
}

Response Response::text(std::string body, int status) {
  return typed("text/plain; charset=utf-8", std::move(body), status);
}

Response Response::html(std::string body, int status) {
  return typed("text/html; charset=utf-8", std::move(body), status);
}

Response Response::redirect(std::string location, int status) {
  return {status, {{"Location", std::move(location)}}};
}

Response Response::error(int status, std::string_view java_class, std::string_view message) {
  json::Writer out;
  out.object().object("RemoteException");
  out.field("exception", java_class.substr(java_class.rfind('.') + 1));
  out.field("message", message).field("javaClassName", java_class);
  return json(out.finish(), status);
}

Response Response::error(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) {
    const auto [status, java_class] = status_and_class(refusal->kind());
    return Response::error(status, java_class, error.what());
  }
  log::error("A request failed unexpectedly: {}", error.what());
  return Response::error(500, "java.lang.RuntimeException", error.what());
}

std::string escape_html(std::string_view text) {
  return absl::StrReplaceAll(
      {text.data(), text.size()},
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

}  // namespace heddle::http
