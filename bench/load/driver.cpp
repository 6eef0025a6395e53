#include "load/driver.hpp"

namespace heddle::load {

rpc::Client Driver::connect(const io::Address& server, std::string_view protocol,
                            std::optional<security::Token> token) {
  return {loop,
          {.server = server,
           .protocol = std::string(protocol),
           .user = "bench",
           .token = std::move(token),
           .timeout = std::chrono::minutes(10)}};
}

void Driver::wait(Duration duration) {
  io::Timer timer(loop, [this] { loop.stop(); });
  timer.after(duration);
  loop.run();
}

void Driver::for_each(size_t count, const Step& step) {
  size_t started = 0;
  size_t finished = 0;
  const std::function<void(size_t)> start_next = [&](size_t lane) {
    if (started == count) return;
    step(started++, lane, [&, lane] { ++finished == count ? loop.stop() : start_next(lane); });
  };
  for (size_t lane = 0; lane < kLanes; ++lane) start_next(lane);
  if (count > 0) loop.run();
}

}  // namespace heddle::load
