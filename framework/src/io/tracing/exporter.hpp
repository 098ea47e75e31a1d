#pragma once

#include <confab/async.hpp>
#include <confab/network.hpp>
#include <deque>

#include "base/span.hpp"

namespace confab {

/// Sends spans to a collector, in batches and in the background. What does not fit its queue is dropped.
class Exporter : public Tracer {
 public:
  /// `request` lacks only its body. Throws `invalid_input` if its address or headers could never be sent.
  Exporter(Environment& environment, Policy policy, HttpRequest request, Headers resource);

  /// Sends an empty batch, and throws if the collector does not take it.
  Task<std::string> check();
  Task<> close() override;

 private:
  void take(const SpanData& span) override;
  Task<> drain();
  [[nodiscard]] std::vector<std::string> next_batch();
  Task<> post(std::string body);
  Task<> deliver(std::vector<std::string> batch);
  void report_losses();

  Environment& environment_;
  HttpRequest request_;
  Headers resource_;
  std::deque<std::string> queue_;
  std::size_t queued_bytes_ = 0;
  std::size_t lost_ = 0;
  /// Cuts the wait for more spans short.
  Signal batch_is_due_;
  Signal closing_;
  bool is_draining_ = false;
  bool is_failing_ = false;
  TaskGroup tasks_;
};

}  // namespace confab
