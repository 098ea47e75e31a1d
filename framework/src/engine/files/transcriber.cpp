#include "engine/files/transcriber.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/asio/this_coro.hpp>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "base/time.hpp"
#include "base/tokens.hpp"
#include "engine/core/service_bills.hpp"
#include "engine/hooks/contexts.hpp"
#include "models/request/retry.hpp"
#include "models/transcription/client.hpp"
#include "models/transcription/length.hpp"

namespace confab {
namespace {

/// Nobody speaks faster, in any script.
constexpr double most_spoken_bytes_per_second = 60;

std::int64_t tokens_of_sound(double seconds) {
  return std::max<std::int64_t>(std::llround(seconds * TranscriptionModel::tokens_per_second), 1);
}

/// What a try adds to `confab usage`, and what the guards are told of it.
struct TranscriptBill {
  Call call;
  Usage counted;
};

TranscriptBill bill_for(const TranscriptionModel& settings, const Transcript& transcript, double own_length) {
  // A file may lie about its length.
  const double least_length = static_cast<double>(transcript.text.size()) / most_spoken_bytes_per_second;
  const Usage by_time{.input_tokens = tokens_of_sound(transcript.seconds.value_or(std::max(own_length, least_length)))};
  const Usage guess{.input_tokens = by_time.input_tokens, .output_tokens = estimate_tokens(transcript.text)};
  std::optional<Usage> reported = transcript.tokens;
  if (!reported && transcript.seconds) reported = by_time;

  TranscriptBill bill{service_call(settings.model, reported, guess, false), reported.value_or(guess)};
  if (transcript.tokens && settings.is_priced_by_time) {
    bill.call.cost = settings.model.price.value_or(Price{}).of(by_time);
    // Only input has a price, so this gives the guards both the money and the count.
    const std::int64_t rest = bill.counted.input_tokens + bill.counted.output_tokens - by_time.input_tokens;
    bill.counted = {.input_tokens = by_time.input_tokens, .output_tokens = std::max<std::int64_t>(rest, 0)};
  }
  return bill;
}

}  // namespace

struct Transcriber::Order {
  Attachment recording;
  /// In seconds.
  double length = 0;
  decltype(CallPlan::admit) admit;
  Scope payer;
  TraceContext caller;
};

Transcriber::Transcriber(BotCore& bot, const Options& options)
    : bot_(bot), settings_(options), client_(std::make_unique<TranscriptionClient>(bot.environment, options)) {}

Transcriber::~Transcriber() = default;

Task<std::string> Transcriber::transcribe(Scope conversation, User user, Attachment recording, TraceContext caller) {
  try {
    co_return co_await try_often(std::move(conversation), std::move(user), std::move(recording), std::move(caller));
  } catch (const Error& error) {
    if (error.code() == Errc::cancelled || error.code() == Errc::refused) throw;
    const Error shown = bot_.presentable(error);
    bot_.environment.log(LogLevel::warning, fmt::format("the transcription service failed: {}", shown.what()));
    throw shown.with_message(
        fmt::format("{}{}", shown.what(), error.retryable() ? "; send it again later, or write" : ""));
  }
}

Task<std::string> Transcriber::try_often(Scope conversation, User user, Attachment recording, TraceContext caller) {
  const double length = length_of_recording(*recording.bytes);
  Model model = settings_.model;
  // Speech has about four tokens to a second.
  if (model.price && model.price->output > 0) model.max_output = tokens_of_sound(length) / 2;
  const Order order{std::move(recording), length,
                    with_advance(bot_, guards_for(bot_, conversation, user, model), user.name, model),
                    Scope{conversation.bot, user.name}, std::move(caller)};

  for (int retries = 0;; ++retries) {
    std::optional<Duration> pause;
    try {
      co_return co_await try_once(order);
    } catch (const Error& error) {
      // After a timeout the service may still be at work, and would bill again.
      if (error.code() != Errc::timeout)
        pause = retry_delay(error, retries, settings_.retries, bot_.environment.random());
      if (!pause) throw;
    }
    const auto rest = [&clock = bot_.environment.clock(), time = *pause] { return clock.sleep(time); };
    if (co_await bot_.supervisor.run(rest, std::nullopt, &bot_.shutdown) != Supervisor::Ending::finished)
      throw Error(Errc::cancelled, "cancelled");
  }
}

Task<std::string> Transcriber::try_once(const Order& order) {
  const Usage reserved{.input_tokens = tokens_of_sound(order.length)};
  Settlement settle;
  if (order.admit) {
    Request shown;
    shown.messages.emplace_back(MessageFields{.role = Role::user, .parts = {order.recording}});
    settle = co_await order.admit(shown, reserved.input_tokens);
  }

  const Span span = bot_.span_in(order.caller, "transcription", settings_.model.id, SpanKind::client);
  const auto transcript = std::make_shared<Transcript>();
  const auto ask = [this, transcript, recording = order.recording, trace = span.context()]() -> Task<> {
    *transcript = co_await client_->transcribe(recording, trace);
  };
  const auto wait = [&]() -> Task<> {
    const Duration patience = settings_.timeout + std::chrono::seconds(std::llround(order.length));
    const Supervisor::Ending ending = co_await bot_.supervisor.run(ask, patience, &bot_.shutdown);
    if (ending == Supervisor::Ending::stopped) throw Error(Errc::cancelled, "cancelled");
    if (ending == Supervisor::Ending::finished) co_return;
    throw Error(Errc::timeout, fmt::format("the service gave no answer in {}, which `transcription.timeout` can raise",
                                           format_duration(patience)));
  };
  describe_call(span, "transcription", settings_.model, {.provider = "openai"});
  const std::optional<Error> error = co_await attempt(wait());
  span.end(error);

  std::optional<Usage> counted;
  std::optional<Call> billed;
  if (!error) {
    TranscriptBill bill = bill_for(settings_, *transcript, order.length);
    counted = bill.counted;
    billed = std::move(bill.call);
  } else if (is_free_failure(*error)) {
    counted.emplace();
  } else {
    billed = service_call(settings_.model, std::nullopt, reserved, true);
  }
  // Stopping a message does not make its recording free. No turn is open yet, so it goes straight into the sums.
  co_await boost::asio::this_coro::throw_if_cancelled(false);
  if (billed) co_await add_to_tally(bot_, order.payer, std::span(&*billed, 1));
  if (settle) co_await settle(counted);
  co_await boost::asio::this_coro::throw_if_cancelled(true);
  if (error) throw Error(*error);
  co_return std::move(transcript->text);
}

Task<std::string> Transcriber::check() {
  const Scope spender = bot_.scope_of({});
  const Time start = bot_.environment.clock().now();
  const auto hear = [&]() -> Task<> {
    co_await try_often(spender, bot_.config.user(spender.owner), silent_voice_note());
  };
  const std::optional<Error> error = co_await attempt(hear());
  const Duration took = bot_.environment.clock().now() - start;
  if (error) throw bot_.presentable(*error);
  co_return fmt::format("{} reads voice notes, and took {} ms for a second of silence", settings_.model.id,
                        took.count());
}

}  // namespace confab
