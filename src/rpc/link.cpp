#include "rpc/link.hpp"

#include <fmt/core.h>

#include "io/protobuf.hpp"
#include "security/random.hpp"

namespace heddle::rpc {
namespace {

constexpr size_t kClientIdSize = 16;
constexpr size_t kMaxReply = size_t{256} << 20;

Error error_from(const Refusal& refusal) {
  return {std::string(exception_class(refusal.kind())), refusal.what()};
}

}  // namespace

Link::Link(io::Loop& loop, Client::Options options, std::weak_ptr<Owner> owner)
    : Stream(loop),
      options_(std::move(options)),
      owner_(std::move(owner)),
      client_id_(security::random_bytes(kClientIdSize)) {}

void Link::start() {
  connect(options_.server);
  output().append(kMagic).append({kVersion, 0, options_.token ? kSasl : kNoSasl});
  if (options_.token) {
    send_own(kSaslCall, SaslMessage{.state = SaslMessage::State::negotiate});
  } else {
    finish_handshake();
  }
}

template <typename Message>
void Link::send_own(int32_t call_id, const Message& message) {
  FrameWriter frame(output());
  frame.add_with([&](std::string& out) { RequestHeader{call_id}.write(out, client_id_); });
  frame.add_with([&](std::string& out) { message.write(out); });
  frame.finish();
}

void Link::finish_handshake() {
  const std::string_view user = options_.token ? std::string_view() : options_.user;
  send_own(kContextCall, ConnectionContext{.user = user, .protocol = options_.protocol});
  output() += std::exchange(early_calls_, {});
  prover_.reset();
  ready_ = true;
}

void Link::send(int32_t call_id, std::string_view method, std::string_view request) {
  FrameWriter frame(ready_ ? output() : early_calls_);
  frame.add_with([&](std::string& out) { RequestHeader{call_id}.write(out, client_id_); });
  frame.add_with([&](std::string& out) { MethodHeader{method, options_.protocol}.write(out); });
  frame.add(request);
  frame.finish();
}

size_t Link::on_input(std::string_view bytes) {
  const auto length = frame_length(bytes);
  if (length > kMaxReply) close("it does not speak Hadoop RPC");
  if (!length || bytes.size() - kLengthSize < *length) return 0;
  on_frame(bytes.substr(kLengthSize, *length));
  return kLengthSize + *length;
}

void Link::on_frame(std::string_view frame) {
  using Status = ResponseHeader::Status;
  ResponseHeader header;
  std::string_view reply;
  try {
    header = ResponseHeader::parse(pb::take_delimited(frame));
    if (header.status == Status::success) reply = pb::take_delimited(frame);
    if (header.status == Status::success && !ready_) return on_sasl(SaslMessage::parse(reply));
  } catch (const protozero::exception&) {
    return close("it sent a malformed frame");
  } catch (const Refusal& refusal) {
    return break_off(error_from(refusal));
  }

  const auto owner = owner_.lock();
  if (!owner) return;
  if (header.status == Status::success) return owner->on_answer(header.call_id, nullptr, reply);
  const Error error{std::string(header.exception_class), std::string(header.message)};
  if (header.status != Status::error || !ready_) return break_off(error);
  owner->on_answer(header.call_id, &error, {});
}

void Link::on_sasl(const SaslMessage& message) {
  if (message.state == SaslMessage::State::negotiate && message.token && !prover_) {
    answer_challenge(message.token_challenge);
  } else if (message.state == SaslMessage::State::success && prover_) {
    prover_->check_server(message.payload);
    finish_handshake();
  } else {
    throw Refusal(Refusal::Kind::forbidden,
                  fmt::format("{} does not take tokens.", to_string(options_.server)));
  }
}

void Link::answer_challenge(std::string_view challenge) {
  loop().offload([token = *options_.token,
                  challenge = std::string(challenge)] { return digest::Prover(token, challenge); },
                 [this, weak = weak_from_this()](const std::exception_ptr& error,
                                                 std::optional<digest::Prover> prover) {
                   const auto self = weak.lock();
                   if (!self || !is_open() || prover_ || ready_) return;
                   try {
                     if (error) std::rethrow_exception(error);
                   } catch (const Refusal& refusal) {
                     return break_off(error_from(refusal));
                   }
                   prover_ = std::move(prover);
                   send_own(kSaslCall, SaslMessage{.state = SaslMessage::State::initiate,
                                                   .payload = prover_->response(),
                                                   .token = true});
                 });
}

void Link::break_off(Error error) {
  last_words_ = std::move(error);
  close({});
}

void Link::on_closed(const std::string& reason) {
  const auto owner = owner_.lock();
  if (!owner) return;
  owner->on_broken(last_words_.value_or(
      Error{.message = fmt::format("No answer from {}: {}.", to_string(options_.server), reason),
            .connection_failure = true}));
}

}  // namespace heddle::rpc
