#include "api/mesos/stream.hpp"

#include <absl/strings/escaping.h>

#include "api/mesos/json.hpp"
#include "security/random.hpp"

namespace heddle::api::mesos {
namespace {

constexpr size_t kMaxBacklog = size_t{64} << 20;

std::string record_of(const v1::Event& event, Format format) {
  std::string body = event.SerializeAsString();
  if (format == Format::json) body = to_json("Event", body);
  return std::to_string(body.size()) + "\n" + body;
}

}  // namespace

const char* media_type(Format format) {
  return format == Format::json ? "application/json" : "application/x-protobuf";
}

Stream::Stream(io::Loop& loop, http::Reply reply, Format format, io::Task on_broken)
    : reply_(std::move(reply)),
      format_(format),
      id_(absl::BytesToHexString(security::random_bytes(16))),
      on_broken_(std::move(on_broken)),
      heartbeat_(loop, [this] { beat(); }),
      broken_(loop, [this] {
        if (io::Task tell = std::exchange(on_broken_, nullptr)) tell();
      }) {
  reply_.begin({.headers = {{"Content-Type", media_type(format)}, {"Mesos-Stream-Id", id_}}});
  reply_.when_client_leaves([this] { broken_.after(Duration(0)); });
  heartbeat_.after(kHeartbeatInterval);
}

void Stream::add(const v1::Event& event) {
  bytes_ += records_.emplace_back(record_of(event, format_)).size();
  if (bytes_ > kMaxBacklog) broken_.after(Duration(0));
}

void Stream::release(size_t count) {
  released_ = std::max(released_, count);
  write();
}

void Stream::write() {
  if (blocked_) return;
  while (written_ < released_ && !blocked_) {
    blocked_ = !reply_.write(records_.front());
    bytes_ -= records_.front().size();
    records_.pop_front();
    ++written_;
  }
  if (!blocked_) return;
  reply_.when_drained([this] {
    blocked_ = false;
    write();
  });
}

void Stream::beat() {
  heartbeat_.after(kHeartbeatInterval);
  if (!records_.empty()) return;
  v1::Event event;
  event.set_type(v1::Event::HEARTBEAT);
  add(event);
  release(added());
}

void Stream::end() {
  written_ = released_ = added();
  for (const std::string& record : std::exchange(records_, {})) reply_.write(record);
  reply_.end();
}

}  // namespace heddle::api::mesos
