#pragma once

#include <deque>
#include <string>

#include "http/server.hpp"
#include "src/api/mesos/mesos.pb.h"

namespace heddle::api::mesos {

enum class Format { json, protobuf };

const char* media_type(Format format);

// The endless answer to a subscription: events in RecordIO, each in a chunk of its own. An event
// waits here from `add` until it is released, and then until the client can take it.
class Stream {
 public:
  static constexpr Duration kHeartbeatInterval{5000};

  // `on_broken` runs from the loop, if the client leaves or falls too far behind.
  Stream(io::Loop& loop, http::Reply reply, Format format, io::Task on_broken);

  const std::string& id() const { return id_; }
  void add(const v1::Event& event);
  // How many events have been added.
  size_t added() const { return written_ + records_.size(); }
  void release(size_t count);
  // From now on, nobody is told that it broke.
  void detach() { on_broken_ = nullptr; }
  // Ends the answer after all that has been added.
  void end();

 private:
  void beat();
  void write();

  http::Reply reply_;
  Format format_;
  std::string id_;
  std::deque<std::string> records_;
  size_t bytes_ = 0;
  size_t written_ = 0;
  size_t released_ = 0;
  bool blocked_ = false;
  io::Task on_broken_;
  io::Timer heartbeat_;
  io::Timer broken_;
};

}  // namespace heddle::api::mesos
