#include "engine/meaning/calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/time.hpp"
#include "base/tokens.hpp"
#include "engine/core/service_bills.hpp"

namespace confab {

bool is_fault_of_service(const Error& error) {
  constexpr std::array others{Errc::cancelled,    Errc::refused,        Errc::plugin_failed,   Errc::store_failed,
                              Errc::store_locked, Errc::store_conflict, Errc::store_unreadable};
  return std::ranges::count(others, error.code()) == 0;
}

Task<std::vector<Embedding>> EmbeddingCalls::embed(std::span<const std::string> texts, EmbedAs kind, const Payer& payer,
                                                   std::optional<Duration> patience, StopSource* stop) {
  const Splitter::Send send = [&](std::vector<std::string> some) {
    return request(std::move(some), kind, payer, patience, stop);
  };
  co_return co_await splitter_.embed(texts, send);
}

Task<std::vector<Embedding>> EmbeddingCalls::request(std::vector<std::string> texts, EmbedAs kind, const Payer& payer,
                                                     std::optional<Duration>& patience, StopSource* stop) {
  if (stop != nullptr && stop->requested()) throw Error(Errc::cancelled, "cancelled");
  const std::string& prefix = kind == EmbedAs::query ? model().query_prefix : model().passage_prefix;
  std::int64_t guess = 0;
  for (const std::string& text : texts) guess += estimate_tokens(prefix + text);
  Settlement settle;
  if (payer.admit) {
    Request shown;
    for (const std::string& text : texts) shown.messages.emplace_back(Role::user, text);
    settle = co_await payer.admit(shown, guess);
  }

  const Span span = bot_.span_under(payer.span, "embeddings", model().model.id, SpanKind::client);
  const auto answer = std::make_shared<Embedded>();
  const auto ask = [this, answer, kind, sent = std::move(texts), trace = span.context()]() -> Task<> {
    *answer = co_await client_.embed(sent, kind, trace);
  };
  const Time start = bot_.environment.clock().now();
  const auto wait = [&]() -> Task<> {
    const Supervisor::Ending ending = co_await bot_.supervisor.run(ask, patience, stop);
    if (ending == Supervisor::Ending::stopped) throw Error(Errc::cancelled, "cancelled");
    if (ending == Supervisor::Ending::finished) co_return;
    throw Error(Errc::timeout, fmt::format("it gave no answer in {}; if it is just slow, raise `embeddings.timeout`",
                                           format_duration(model().timeout)));
  };
  describe_call(span, "embeddings", model().model, service_);
  const std::optional<Error> error = co_await attempt(wait());
  describe_usage(span, answer->usage.value_or(Usage{}), model().model.price);
  span.end(error);
  if (patience) *patience = std::max(*patience - (bot_.environment.clock().now() - start), Duration(1));

  std::optional<Usage> usage = error ? std::nullopt : answer->usage;
  if (error && is_free_failure(*error)) usage.emplace();
  if (usage != Usage{})
    co_await payer.bill(service_call(model().model, usage, {.input_tokens = guess}, error.has_value()));
  if (settle) co_await settle(usage);
  if (error) throw bot_.presentable(*error);
  co_return std::move(answer->vectors);
}

void EmbeddingCalls::note_failure(Use use, const Error& error) {
  if (queries_.failures() == 0 && background_.failures() == 0) {
    bot_.environment.log(LogLevel::warning,
                         fmt::format("the embedding service failed, so words alone answer for now: {}", error.what()));
  }
  // Turns that failed side by side count as one.
  if (rest_left(use) > Duration::zero()) return;
  Rest& rest = use == Use::queries ? queries_ : background_;
  rest.since = bot_.environment.clock().now();
  rest.length =
      std::max(rest.next(), std::min<Duration>(error.retry_after().value_or(Duration()), std::chrono::minutes(10)));
  rest.is_for_slowness = error.code() == Errc::timeout;
}

void EmbeddingCalls::note_success(Use use) {
  const auto end = [](Rest& rest) {
    rest.reset();
    rest.length = {};
  };
  if (use == Use::background) end(background_);
  if (use == Use::queries || !queries_.is_for_slowness) end(queries_);
}

Duration EmbeddingCalls::rest_left(Use use) const {
  const Rest& rest = use == Use::queries ? queries_ : background_;
  const Duration passed = bot_.environment.clock().now() - rest.since;
  // The clock may have been set back.
  return passed < Duration::zero() ? Duration::zero() : std::max(rest.length - passed, Duration::zero());
}

}  // namespace confab
