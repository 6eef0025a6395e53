#include "rpc/call.hpp"

#include <google/protobuf/message_lite.h>

#include <protozero/exception.hpp>

#include "io/log.hpp"
#include "rpc/errors.hpp"
#include "rpc/session.hpp"

namespace heddle::rpc {

Call& Call::operator=(Call&& other) noexcept {
  Call taken(std::move(other));
  std::swap(session_, taken.session_);
  std::swap(id_, taken.id_);
  return *this;
}

Call::~Call() {
  if (session_) fail(exception_class(Refusal::Kind::unavailable), "The call was given up.");
}

bool Call::waiting() const { return session_ && session_->is_open(); }

const Caller& Call::caller() const { return session_->caller(); }

void Call::reply(std::string_view encoded) {
  reply_with([&](std::string& out) { out += encoded; });
}

void Call::reply(const google::protobuf::MessageLite& message) {
  reply_with([&](std::string& out) { message.AppendPartialToString(&out); });
}

void Call::reply_with(absl::FunctionRef<void(std::string&)> append) {
  if (session_) session_->reply(id_, append);
  session_.reset();
}

void Call::fail(std::string_view exception_class, std::string_view message) {
  if (session_) session_->fail(id_, exception_class, message);
  session_.reset();
}

void Call::fail(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) {
    fail(exception_class(refusal->kind()), refusal->what());
  } else if (dynamic_cast<const protozero::exception*>(&error) != nullptr) {
    fail(kYarnException, "The request is malformed.");
  } else {
    log::error("A call failed unexpectedly: {}", error.what());
    fail(kYarnException, fmt::format("Heddle failed unexpectedly: {}", error.what()));
  }
}

void Call::fail(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    fail(thrown);
  }
}

}  // namespace heddle::rpc
