#include "gateway.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/async.hpp>
#include <utility>

#include "common/chat_words.hpp"
#include "common/pushed_events.hpp"

namespace confab::discord {
namespace {

namespace op {
constexpr int dispatch = 0;
constexpr int heartbeat = 1;
constexpr int identify = 2;
constexpr int resume = 6;
constexpr int reconnect = 7;
constexpr int invalid_session = 9;
}  // namespace op

/// Servers, their messages, direct messages, and the content of messages.
constexpr unsigned intents = 1U | 1U << 9U | 1U << 12U | 1U << 15U;

/// Nothing for a code after which the bot may simply connect again.
std::optional<Error> lasting_fault(int close_code) {
  std::optional<Error> fault;
  if (close_code == 4004) {
    fault.emplace(Errc::unauthorized, "Discord's gateway refused the token; check `token`");
  } else if (close_code == 4014) {
    fault.emplace(Errc::invalid_config, intent_advice);
  } else if (close_code == 4011) {
    fault.emplace(Errc::invalid_config, "the bot is in more servers than one connection may serve");
  } else if (close_code >= 4010 && close_code <= 4013) {
    fault.emplace(Errc::bad_response, fmt::format("Discord's gateway closed with {}; upgrade confab", close_code));
  }
  if (fault) fault->set_retry_after(std::chrono::minutes(10));
  return fault;
}

/// Discord revokes the token of a bot that starts too many sessions in a day, as one in a crash loop would.
void check_sessions_left(const Json& limit) {
  constexpr int reserve = 5;
  const Json& remaining = field(limit, {"remaining"});
  if (!remaining.is_number() || remaining > reserve) return;
  Error error(Errc::quota_exceeded, "the bot has connected nearly as often as Discord allows in a day");
  error.set_retry_after(
      std::max<Duration>(Duration(stated_size(field(limit, {"reset_after"}))), std::chrono::minutes(1)));
  throw Error(error);
}

}  // namespace

Task<> Gateway::open() {
  if (session_.is_null()) co_return co_await identify();
  is_resuming_ = true;
  if (const std::optional<Error> failure = co_await attempt(connect(text_field(session_, {"url"}))))
    co_return co_await start_over(*failure);
  send(op::resume,
       {{"token", api_.token().reveal()}, {"session_id", field(session_, {"id"})}, {"seq", field(session_, {"seq"})}});
}

Task<> Gateway::connect(std::string url) {
  next_beat_.reset();
  socket_.reset();
  socket_ = co_await open_event_socket(environment_.network(), api_.hosts(),
                                       base_url(std::move(url)) + "/?v=10&encoding=json");
  opened_ = environment_.clock().now();
  const Json hello = lenient_json((co_await socket_->receive(std::chrono::seconds(30))).value_or(""));
  between_beats_ = Duration(stated_size(field(hello, {"d", "heartbeat_interval"})));
  if (between_beats_ <= Duration::zero())
    throw lost_connection("Discord's gateway did not say hello", Duration::zero());
  beat_after(Duration(environment_.random() % static_cast<std::uint64_t>(between_beats_.count())));
}

Task<> Gateway::identify() {
  const Json found = co_await api_.call("GET", "/gateway/bot");
  check_sessions_left(field(found, {"session_start_limit"}));
  session_ = nullptr;
  co_await connect(text_field(found, {"url"}));
  send(op::identify, {{"token", api_.token().reveal()},
                      {"intents", intents},
                      {"properties", {{"os", "linux"}, {"browser", "confab"}, {"device", "confab"}}}});
}

Task<> Gateway::start_over(Error error) {
  if (!std::exchange(is_resuming_, false) || error.code() == Errc::cancelled) throw Error(error);
  co_await identify();
}

Task<Gateway::Event> Gateway::next(std::optional<Duration> patience) {
  // Each heartbeat is answered.
  const Duration longest_silence = 2 * between_beats_;
  const std::optional<std::string_view> text = co_await socket_->receive(patience.value_or(longest_silence));
  if (!text && !socket_->has_ended()) {
    if (patience) co_return Event();
    throw lost_connection("Discord's gateway has stopped answering", age());
  }
  if (!text) {
    const int code = socket_->close_code().value_or(0);
    if (std::optional<Error> fault = lasting_fault(code)) throw Error(*fault);
    const std::string how = code == 0 ? "was cut" : fmt::format("was closed with {}", code);
    co_await start_over(lost_connection("the connection to Discord " + how, age()));
    co_return Event();
  }

  Json frame = lenient_json(*text);
  const Json kind = field(frame, {"op"});
  if (kind == op::dispatch) co_return read_dispatch(std::move(frame));
  if (kind == op::heartbeat) send(op::heartbeat, field(session_, {"seq"}));
  if (kind == op::invalid_session) {
    Error error(Errc::unavailable, "Discord has ended the session");
    // It lets a bot start one session in five seconds.
    if (session_.is_null()) error.set_retry_after(std::chrono::seconds(5));
    co_await start_over(error);
  }
  if (kind != op::reconnect) co_return Event();
  if (age() < std::chrono::seconds(1)) co_await environment_.clock().sleep(std::chrono::seconds(1));
  co_return Event{.type = "RECONNECT"};
}

Gateway::Event Gateway::read_dispatch(Json frame) {
  Event event{text_field(frame, {"t"}), std::move(frame["d"])};
  if (event.type == "READY")
    session_ = {{"id", text_field(event.data, {"session_id"})},
                {"url", text_field(event.data, {"resume_gateway_url"})}};
  if (event.type == "RESUMED") is_resuming_ = false;
  if (!session_.is_null() && field(frame, {"s"}).is_number()) session_["seq"] = frame["s"];
  return event;
}

void Gateway::send(int op, Json data) { socket_->send(dump_json({{"op", op}, {"d", std::move(data)}})); }

/// By an alarm, so that it goes on while the reader is busy.
void Gateway::beat_after(Duration delay) {
  next_beat_.emplace(environment_.clock(), delay, [this] {
    send(op::heartbeat, field(session_, {"seq"}));
    beat_after(between_beats_);
  });
}

}  // namespace confab::discord
