#include <condition_variable>
#include <deque>
#include <iterator>
#include <mutex>
#include <thread>

#include "base/refusal.hpp"
#include "store/database.hpp"
#include "store/store.hpp"

namespace heddle::store {
namespace {

// Group commit: while the disk syncs one transaction, the writes for the next one gather.
class SqliteStore final : public Store {
 public:
  SqliteStore(io::Loop& loop, const std::filesystem::path& file, OnFailure on_failure)
      : loop_(loop), on_failure_(std::move(on_failure)), database_(file) {}

  ~SqliteStore() override { hand_over(); }

  void flush() override {
    hand_over();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return committed_ == written_ || failure_; });
    if (failure_) throw Refusal(*failure_);
  }

  void load(std::string_view table, Visitor visit) override {
    flush();
    database_.load(table, visit);
  }

  void put(std::string_view table, std::string_view key, std::string value) override {
    add({std::string(table), std::string(key), std::move(value)});
  }

  void erase(std::string_view table, std::string_view key) override {
    add({std::string(table), std::string(key), std::nullopt});
  }

  void when_durable(io::Task task) override {
    if (durable_ == written_ && waiters_.empty()) return task();
    waiters_.push_back({written_, std::move(task)});
  }

 private:
  struct Waiter {
    uint64_t writes;
    io::Task task;
  };

  io::Task while_alive(io::Task task) {
    return [alive = std::weak_ptr(alive_), task = std::move(task)]() mutable {
      if (!alive.expired()) task();
    };
  }

  void add(Write write) {
    if (batch_.empty()) loop_.defer(while_alive([this] { hand_over(); }));
    batch_.push_back(std::move(write));
    ++written_;
  }

  void hand_over() {
    {
      const std::scoped_lock lock(mutex_);
      if (!failure_) std::ranges::move(batch_, std::back_inserter(queue_));
    }
    batch_.clear();
    changed_.notify_all();
  }

  void release_waiters(uint64_t durable) {
    durable_ = durable;
    const std::weak_ptr alive = alive_;
    while (!alive.expired() && !waiters_.empty() && waiters_.front().writes <= durable) {
      io::Task task = std::move(waiters_.front().task);
      waiters_.pop_front();
      task();
    }
  }

  // The writer's thread. It empties the queue before it stops.
  void write_until(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!failure_ && changed_.wait(lock, stop, [this] { return !queue_.empty(); })) {
      const size_t count = queue_.size();
      std::optional<std::string> failure;
      try {
        const std::vector<Write> writes = std::exchange(queue_, {});
        lock.unlock();
        database_.commit(writes);
      } catch (const std::exception& error) {
        failure = error.what();
      }
      lock.lock();
      if (failure) {
        failure_ = failure;
        loop_.post(while_alive([this, failure] { on_failure_(*failure); }));
      } else {
        committed_ += count;
        loop_.post(while_alive([this, durable = committed_] { release_waiters(durable); }));
      }
      changed_.notify_all();
    }
  }

  // The loop's.
  io::Loop& loop_;
  OnFailure on_failure_;
  std::vector<Write> batch_;
  std::deque<Waiter> waiters_;
  uint64_t written_ = 0;
  uint64_t durable_ = 0;
  const std::shared_ptr<bool> alive_ = std::make_shared<bool>();

  // The writer's while it has work.
  Database database_;

  // Shared, under the mutex.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Write> queue_;
  uint64_t committed_ = 0;
  std::optional<std::string> failure_;

  std::jthread writer_{[this](const std::stop_token& stop) { write_until(stop); }};
};

}  // namespace

std::unique_ptr<Store> open_sqlite(io::Loop& loop, const std::filesystem::path& file,
                                   OnFailure on_failure) {
  return std::make_unique<SqliteStore>(loop, file, std::move(on_failure));
}

}  // namespace heddle::store
