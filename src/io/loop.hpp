#pragma once

#include <absl/functional/any_invocable.h>

#include <exception>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/time.hpp"

namespace heddle::io {

using Task = absl::AnyInvocable<void()>;

// `time + delay`, or kNever if that is too far off to hold.
constexpr Time later(Time time, Duration delay) {
  return delay >= kNever - time ? kNever : time + delay;
}

// One thread's events: sockets, timers, signals, and the results of work done beside it.
// Only post(), stop() and now() may be called from other threads. A loop must outlive
// everything that was given a reference to it.
class Loop {
 public:
  Loop();
  ~Loop();

  // Serves events until stop(), and can then be called again. An exception that a callback lets
  // out leaves through here.
  void run();
  void stop();

  Time now() const;

  void post(Task task);

  // `hook` runs after every batch of events that were ready together.
  void after_each_batch(Task hook);
  // `task` runs once, at the end of this batch and after the hooks.
  void defer(Task task);

  void on_signal(std::initializer_list<int> signals, std::function<void(int)> handler);

  // Runs `work` on a worker thread, then `done` on the loop with what `work` threw, if anything.
  // Work that has not begun when the loop is destroyed is dropped.
  void offload(Task work, absl::AnyInvocable<void(std::exception_ptr)> done);

  // The same for work with a result: `done(error, std::optional<T> result)`.
  template <typename Work, typename Done, typename T = std::invoke_result_t<Work&>>
    requires(!std::is_void_v<T>)
  void offload(Work work, Done done) {
    auto result = std::make_shared<std::optional<T>>();
    offload([result, work = std::move(work)]() mutable { result->emplace(work()); },
            [result, done = std::move(done)](const std::exception_ptr& error) mutable {
              done(error, std::move(*result));
            });
  }

 private:
  friend class Timer;
  friend class Watch;
  struct State;
  std::unique_ptr<State> state_;
};

// Fires once for each arming. It never fires after cancel() or its destruction, and its own
// callback may arm or destroy it.
class Timer {
 public:
  Timer(Loop& loop, Task on_expiry);
  Timer(Timer&&) noexcept = default;
  ~Timer();

  // These replace any earlier time; kNever cancels.
  void at(Time time);
  void after(Duration delay);
  void cancel() { at(kNever); }

  Time expiry() const;  // kNever unless armed.

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Owns a descriptor (a socket, a pipe, a pidfd) and tells when it is ready. Each wait is answered
// once, and never after the watch is destroyed, which its own callback may do.
class Watch {
 public:
  Watch(Loop& loop, int fd);
  Watch(Watch&&) noexcept = default;
  ~Watch();

  int fd() const;
  void when_readable(Task task);
  void when_writable(Task task);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace heddle::io
