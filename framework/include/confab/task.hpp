#pragma once

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 14
#error "g++ before 14 miscompiles coroutines without a warning. Use clang++-19, or g++ 14 or later."
#endif

// Boost 1.81's awaitable.hpp uses std::exchange without including this.
#include <utility>
// clang-format off
#include <boost/asio/awaitable.hpp>
// clang-format on
#include <vector>

namespace confab {

/// A coroutine on the bot's thread. It starts when awaited, and reports failure by throwing.
///
/// Reference parameters must outlive the `co_await`. Once a task is cancelled, each further `co_await` in it throws.
template <class T = void>
using Task = boost::asio::awaitable<T>;

/// A flag that coroutines can wait for. Bot's thread only; it must outlive the waits that it has not yet ended.
class Signal {
 public:
  Signal() = default;
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal() = default;

  /// Wakes every waiter, after the caller next suspends. Later waits return at once, until `reset`.
  void set();
  void reset() { is_set_ = false; }
  [[nodiscard]] bool is_set() const { return is_set_; }

  /// Throws if the awaiting task is cancelled.
  Task<> wait() { return suspend(true); }
  /// Waits even through cancellation, for callers whose memory is in use until the signal is set.
  Task<> wait_uninterrupted() { return suspend(false); }

 private:
  struct Waiter;
  Task<> suspend(bool cancellable);

  std::vector<Waiter*> waiters_;
  bool is_set_ = false;
};

}  // namespace confab
