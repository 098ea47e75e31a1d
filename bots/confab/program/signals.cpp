#include "program/signals.hpp"

#include <boost/asio/signal_set.hpp>
#include <csignal>

namespace confab::cli {

struct SignalWatch::Parts : std::enable_shared_from_this<Parts> {
  Parts(Environment& environment, std::function<void(int)> handler)
      : signals(environment.executor()), on_signal(std::move(handler)) {}

  void await_next() {
    signals.async_wait([watch = weak_from_this()](const boost::system::error_code& fault, int number) {
      const std::shared_ptr<Parts> live = watch.lock();
      if (fault || !live) return;
      live->await_next();
      live->on_signal(number);
    });
  }

  boost::asio::signal_set signals;
  std::function<void(int)> on_signal;
};

SignalWatch::SignalWatch(Environment& environment, const std::vector<int>& numbers, std::function<void(int)> on_signal)
    : parts_(std::make_shared<Parts>(environment, std::move(on_signal))) {
  for (const int number : numbers) parts_->signals.add(number);
  parts_->await_next();
}

SignalWatch::~SignalWatch() = default;

void SignalWatch::release() { parts_->signals.clear(); }

StopOnSignal::StopOnSignal(Environment& environment, std::function<void()> stop)
    : watch_(environment, {SIGINT, SIGTERM}, [this, stop = std::move(stop)](int) {
        watch_.release();
        stop();
      }) {}

}  // namespace confab::cli
