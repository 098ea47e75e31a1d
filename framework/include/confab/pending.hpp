#pragma once

#include <condition_variable>
#include <confab/task.hpp>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace confab {
namespace detail {

/// Something that ends once, on one thread, while others wait for it.
class Completion {
 public:
  /// `would_deadlock` tells whether the calling thread is needed for the end to come.
  explicit Completion(std::function<bool()> would_deadlock) : would_deadlock_(std::move(would_deadlock)) {}

  void finish();
  void block();
  Task<> wait();
  void then(std::function<void()> next);

 private:
  std::function<bool()> would_deadlock_;
  std::mutex mutex_;
  std::condition_variable finished_;
  bool is_finished_ = false;
  std::vector<std::function<void()>> next_;
};

template <class T>
struct Result : Completion {
  using Completion::Completion;

  void set(T result) {
    value.emplace(std::move(result));
    finish();
  }

  std::optional<T> value;
};

}  // namespace detail

/// The result of work that a `Bot` has begun, and does whether or not anyone waits. Safe from any thread.
template <class T>
class Pending {
 public:
  explicit Pending(std::shared_ptr<detail::Result<T>> result) : result_(std::move(result)) {}

  /// Blocks. On the bot's own thread or event loop that would never end, so there it throws `invalid_input`.
  T get() const {  // NOLINT(modernize-use-nodiscard): it may be called just to wait
    result_->block();
    return result_->value.value();
  }

  /// For a coroutine on any executor, where it then goes on. Cancelling that coroutine does not end the wait.
  [[nodiscard]] Task<T> wait() const { return await(result_); }

  /// Calls `next`, which must not block or throw: on the bot's thread, or here and now if the result is there.
  void then(std::function<void(const T&)> next) const {
    result_->then([result = result_.get(), next = std::move(next)] { next(result->value.value()); });
  }

 private:
  static Task<T> await(std::shared_ptr<detail::Result<T>> result) {
    co_await result->wait();
    co_return result->value.value();
  }

  std::shared_ptr<detail::Result<T>> result_;
};

}  // namespace confab
