#include "io/tracing/exporter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <confab/backoff.hpp>
#include <utility>

#include "base/limits.hpp"
#include "base/scope_exit.hpp"
#include "io/net/http_parser.hpp"
#include "io/net/url.hpp"
#include "io/tracing/otlp.hpp"

namespace confab {
namespace {

constexpr std::size_t max_queued_bytes = 8 * limits::mib;
constexpr std::size_t batch_bytes = 256 * limits::kib;
constexpr Duration gathering_time = std::chrono::seconds(1);
constexpr Duration longest_asked_pause = std::chrono::minutes(10);
constexpr Duration patience_at_close = std::chrono::seconds(2);

/// OTLP's list.
bool is_passing_status(int status) { return status == 429 || status == 502 || status == 503 || status == 504; }

}  // namespace

Exporter::Exporter(Environment& environment, Policy policy, HttpRequest request, Headers resource)
    : Tracer(environment, policy),
      environment_(environment),
      request_(std::move(request)),
      resource_(std::move(resource)),
      tasks_(environment) {
  request_head(request_.method, "/", Url::parse(request_.url).host, request_.headers, 0);
}

void Exporter::take(const SpanData& span) {
  if (closing_.is_set()) return;
  if (queued_bytes_ >= max_queued_bytes) {
    ++lost_;
    return;
  }
  queued_bytes_ += queue_.emplace_back(otlp::encode_span(span)).size();
  if (queued_bytes_ >= batch_bytes) batch_is_due_.set();
  if (!std::exchange(is_draining_, true)) tasks_.spawn([this] { return drain(); });
}

Task<> Exporter::drain() {
  const ScopeExit end([this] { is_draining_ = false; });
  while (!queue_.empty()) {
    co_await within(environment_, gathering_time, [this] { return batch_is_due_.wait(); });
    co_await deliver(next_batch());
  }
}

std::vector<std::string> Exporter::next_batch() {
  std::vector<std::string> batch;
  for (std::size_t bytes = 0; bytes < batch_bytes && !queue_.empty(); queue_.pop_front()) {
    bytes += queue_.front().size();
    queued_bytes_ -= batch.emplace_back(std::move(queue_.front())).size();
  }
  if (queued_bytes_ < batch_bytes && !closing_.is_set()) batch_is_due_.reset();
  return batch;
}

Task<> Exporter::post(std::string body) {
  HttpRequest request = request_;
  request.body = std::move(body);
  const std::unique_ptr<HttpResponse> response = co_await environment_.network().send(request);
  const int status = response->status();
  std::string answer;
  const auto read = [&]() -> Task<> { answer = co_await response->read_all(64 * limits::kib, request.idle_timeout); };
  co_await attempt(read());
  if (status / 100 == 2) {
    lost_ += otlp::count_rejected(answer);
    co_return;
  }
  Error refusal(Errc::unavailable, fmt::format("{} answered HTTP {}", Url::parse(request.url).authority(), status));
  refusal.set_retryable(is_passing_status(status));
  const std::string_view delay = response->header("retry-after").value_or("");
  if (int seconds = 0; std::from_chars(delay.begin(), delay.end(), seconds).ec == std::errc())
    refusal.set_retry_after(std::min<Duration>(std::chrono::seconds(seconds), longest_asked_pause));
  throw Error(refusal);
}

Task<> Exporter::deliver(std::vector<std::string> batch) {
  const std::string body = otlp::encode_request(resource_, batch);
  lost_ += batch.size();
  for (Backoff backoff(std::chrono::seconds(1), std::chrono::seconds(30));;) {
    const std::optional<Error> failure = co_await attempt(post(body));
    if (!failure) break;
    if (failure->code() == Errc::cancelled) throw Error(*failure);
    if (!std::exchange(is_failing_, true)) {
      environment_.log(LogLevel::warning,
                       fmt::format("cannot send traces: {}; check the collector and `tracing`", failure->what()));
    }
    if (!failure->retryable() || closing_.is_set()) co_return;
    const Duration pause = std::max(backoff.next(), failure->retry_after().value_or(Duration(0)));
    co_await within(environment_, pause, [this] { return closing_.wait(); });
  }
  lost_ -= batch.size();
  is_failing_ = false;
  // While the collector is too slow, that would be said after every batch.
  if (queued_bytes_ < batch_bytes) report_losses();
}

void Exporter::report_losses() {
  if (lost_ == 0) return;
  environment_.log(LogLevel::warning, fmt::format("{} spans were dropped, since the collector did not take them",
                                                  std::exchange(lost_, 0)));
}

Task<std::string> Exporter::check() {
  if (const std::optional<Error> failure = co_await attempt(post(otlp::encode_request(resource_, {})))) {
    throw failure->with_message(fmt::format(
        "{}. Check that the collector runs and takes OTLP over HTTP, and `url` and `headers` under `tracing`",
        failure->what()));
  }
  co_return fmt::format("{} takes traces", Url::parse(request_.url).authority());
}

Task<> Exporter::close() {
  closing_.set();
  batch_is_due_.set();
  const Alarm give_up(environment_.clock(), patience_at_close, [this] { tasks_.cancel_all(); });
  co_await tasks_.join();
  lost_ += queue_.size();
  queue_.clear();
  report_losses();
}

}  // namespace confab
