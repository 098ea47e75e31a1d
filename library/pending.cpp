#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <confab/error.hpp>
#include <confab/pending.hpp>

namespace confab::detail {

namespace asio = boost::asio;

void Completion::finish() {
  std::unique_lock lock(mutex_);
  is_finished_ = true;
  const auto all_next = std::exchange(next_, {});
  lock.unlock();
  finished_.notify_all();
  for (const auto& next : all_next) next();
}

void Completion::block() {
  const bool is_needed = would_deadlock_();
  std::unique_lock lock(mutex_);
  if (is_needed && !is_finished_) {
    throw Error(Errc::invalid_input, "get() would block the thread that the bot runs on; use wait() or then() here");
  }
  finished_.wait(lock, [this] { return is_finished_; });
}

Task<> Completion::wait() {
  const auto enlist = [this]<class Handler>(Handler handler) {
    then([waiter = std::make_shared<Handler>(std::move(handler))] { asio::post(std::move(*waiter)); });
  };
  co_await asio::async_initiate<const asio::use_awaitable_t<>&, void()>(enlist, asio::use_awaitable);
}

void Completion::then(std::function<void()> next) {
  std::unique_lock lock(mutex_);
  if (!is_finished_) return next_.push_back(std::move(next));
  lock.unlock();
  next();
}

}  // namespace confab::detail
