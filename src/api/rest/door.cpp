#include "api/rest/door.hpp"

#include <fmt/core.h>

#include "base/refusal.hpp"

namespace heddle::api::rest {
namespace {

template <typename Step>
http::Server::Handler identified(Backend& backend, Step step) {
  return [&backend, step](const http::Request& request, http::Reply& reply) {
    backend.identify(
        {.user = request.user},
        [step, call = Call{backend, request, std::move(reply)}](const Identity& who) mutable {
          call.who = who;
          call.attempt(step);
        });
  };
}

}  // namespace

AppId read_app_id(std::string_view text) {
  if (const std::optional<AppId> id = parse_app_id(text)) return *id;
  throw Refusal(fmt::format(
      "\"{:.100}\" is not an application id, such as application_1700000000000_0001.", text));
}

AppId Call::app_id() const { return read_app_id(request.param("app")); }

const cluster::Application& Call::viewable_app() const {
  const cluster::Application& found = app();
  if (cluster().applications.may_view(found, who)) return found;
  throw Refusal(Refusal::Kind::forbidden,
                fmt::format("User {} may not view {}, which belongs to {}.", who.user,
                            to_string(found.id), found.user));
}

void Call::answer(http::Response response) {
  io::Task send = [reply = std::move(reply), response = std::move(response)]() mutable {
    reply.send(response);
  };
  const auto subject = request.params.find("app");
  const auto id = subject == request.params.end() ? std::nullopt : parse_app_id(subject->second);
  id ? backend.when_durable(*id, std::move(send)) : backend.when_durable(std::move(send));
}

bool Call::wants_xml() const {
  const std::string_view accept = request.header("Accept").value_or("");
  const auto names = [&](std::string_view type) { return accept.find(type) != accept.npos; };
  return names("xml") && !names("json") && !names("*/*");
}

void Door::route(std::string_view method, std::string_view pattern, Handler handler) const {
  server.route(method, pattern, identified(backend, handler));
}

void Door::yarn_route(std::string_view method, std::string_view path, Handler handler) const {
  server.route(method, fmt::format("/ws/v1/cluster{}", path),
               identified(backend, [handler](Call& call) {
                 if (!call.wants_xml()) return handler(call);
                 call.answer(http::Response::error(
                     406, "java.lang.UnsupportedOperationException",
                     "Answers in XML are not supported here; accept application/json."));
               }));
}

}  // namespace heddle::api::rest
