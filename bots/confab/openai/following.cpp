#include "openai/following.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/quick.hpp"
#include "serve/http_error.hpp"
#include "serve/node.hpp"
#include "serve/relay.hpp"

namespace confab::openai {
namespace {

/// The code of an error after which the client can resume the same generation.
constexpr std::string_view interrupted = "stream_interrupted";

Task<> refresh(serve::Call& call, Response& response) { co_await response.read(call.bot(response.conversation.bot)); }

/// Pursues the response's turn until the response has stopped, unless a step ends that sooner.
Task<> pursue(serve::Call& call, Response& response, serve::Pursuit pursuit) {
  // A later turn is not the response's.
  pursuit.here = [&response, here = std::move(pursuit.here)](std::shared_ptr<Progress> live) -> Task<bool> {
    co_return live->start <= response.number&& co_await here(live);
  };
  pursuit.in_store = [&, then = std::move(pursuit.in_store)](bool is_open) -> Task<bool> {
    co_await refresh(call, response);
    co_return (then && co_await then(is_open)) || response.has_stopped();
  };
  if (!co_await serve::pursue_turn(call, response.conversation, std::move(pursuit)))
    throw Error(Errc::unavailable, "this server is stopping; the response goes on, so ask again");
}

/// For a turn that ended here without closing. One that this node has lost to another is worth waiting for.
void throw_unless_taken_over(const Response& response, const Progress& live) {
  Error error = live.outcome.error.value_or(Error(Errc::internal, "the turn broke off"));
  if (error.code() == Errc::store_conflict) return;
  // The message is stored and will be answered, so an SDK must not send it again.
  error.set_retryable(false);
  serve::HttpError refusal(error);
  refusal.headers.emplace_back("Confab-Response", response.id());
  throw serve::HttpError(refusal);
}

bool is_unread(const SentFile& sent) { return sent.id.empty() && !sent.file.bytes; }

/// Nobody could fetch the files of a response that is not stored.
Task<> read_unstored_files(serve::Call& call, Response& response) {
  for (SentFile& sent : response.files) {
    if (!is_unread(sent)) continue;
    const Door bot = call.bot(response.conversation.bot);
    sent.file.bytes =
        std::make_shared<const std::string>(co_await bot.read_file(response.conversation, sent.file.digest));
  }
}

/// The events that end a response hold its whole text several times over.
bool has_long_ending(const Response& response) {
  return std::ranges::any_of(response.output, [](const Item& item) { return item.text.size() > quick_bytes; });
}

/// `live` is null or has ended, so that nothing changes meanwhile.
Task<std::string> catch_up_aside(serve::Call& call, const Response& response, const Progress* live,
                                 EventWriter& events) {
  std::string due;
  co_await call.node().environment().workers().run([&] { due = events.catch_up(response, live); });
  co_return due;
}

Task<bool> flush(serve::Call& call, const Response& response, EventWriter& events) {
  for (;;) {
    const std::string due = has_long_ending(response) ? co_await catch_up_aside(call, response, nullptr, events)
                                                      : events.catch_up(response, nullptr);
    if (due.empty()) co_return true;
    if (!co_await call.write(due)) co_return false;
  }
}

/// Passes on the holder's events. Returns whether the last of them has come.
Task<bool> stream_from(serve::Call& call, const Response& response, std::string url,
                       std::optional<std::uint64_t>& after) {
  bool is_done = false;
  const auto pass_on = [&](const SseParser::Event& event) -> Task<bool> {
    const Json data = parse_json(event.data, max_json_depth + 8);
    if (event.name == "error" && data.value("code", "") == interrupted) co_return false;
    after = data.value("sequence_number", std::uint64_t{0});
    is_done = event.name == "error" || (data.contains("response") && data["response"]["status"] != "in_progress");
    co_return co_await call.write_event(event.name, event.data);
  };
  std::string target = fmt::format("/v1/responses/{}?stream=true", response.id());
  if (after) target += fmt::format("&starting_after={}", *after);
  co_await serve::relay(call, response.conversation, std::move(url), "GET", std::move(target), pass_on);
  co_return is_done;
}

/// Returns whether there is no more to send. `after` follows what has been sent, and `live` may be null.
Task<bool> stream_here(serve::Call& call, Response& response, std::shared_ptr<Progress> live,
                       std::optional<std::uint64_t>& after) {
  ResponseEvents events(after);
  const bool has_stayed =
      co_await (live ? stream_live_turn(call, response, live, events) : flush(call, response, events));
  after = events.position();
  co_return !has_stayed || events.is_done();
}

Task<> stream_from_anywhere(serve::Call& call, Response& response, std::optional<std::uint64_t>& after) {
  const auto write_events = [&](std::shared_ptr<Progress> live) {
    return stream_here(call, response, std::move(live), after);
  };
  const auto relay_events = [&](std::string url) -> Task<bool> {
    co_return co_await write_events(nullptr) || co_await stream_from(call, response, std::move(url), after);
  };
  co_await pursue(call, response, {write_events, relay_events, [&](bool) { return write_events(nullptr); }});
}

Task<> stream_to_the_end(serve::Call& call, Response& response, std::shared_ptr<Progress> live,
                         std::optional<std::uint64_t>& after) {
  if ((live || response.has_stopped()) && co_await stream_here(call, response, std::move(live), after)) co_return;
  co_await stream_from_anywhere(call, response, after);
}

}  // namespace

Task<bool> wait_until_stopped(serve::Call& call, Response& response, std::shared_ptr<Progress> live) {
  const auto wait = [&](std::shared_ptr<Progress> running) -> Task<bool> {
    if (!co_await call.wait_until_set(running->ended)) co_return true;
    response.add(*running);
    if (!response.has_stopped()) throw_unless_taken_over(response, *running);
    co_return response.has_stopped();
  };
  if (!response.has_stopped()) co_await pursue(call, response, {.here = wait, .known = std::move(live)});
  if (response.has_stopped()) co_await read_unstored_files(call, response);
  co_return response.has_stopped();
}

Task<bool> stream_live_turn(serve::Call& call, Response& response, std::shared_ptr<Progress> live,
                            EventWriter& events) {
  for (;;) {
    response.add(*live);
    if (std::ranges::any_of(response.files, is_unread)) {
      co_await read_unstored_files(call, response);
      continue;
    }
    // Nothing has been awaited since `add`, so the records and the draft agree.
    const bool goes_aside = live->ended.is_set() && response.has_stopped() && has_long_ending(response);
    const std::string due = goes_aside ? co_await catch_up_aside(call, response, live.get(), events)
                                       : events.catch_up(response, live.get());
    if (!due.empty()) {
      if (!co_await call.write(due)) co_return false;
    } else if (events.is_done() || live->ended.is_set()) {
      co_return true;
    } else if (!co_await call.wait_for(live->changed())) {
      co_return false;
    }
  }
}

Task<> stream_response(serve::Call& call, Response& response, std::shared_ptr<Progress> live,
                       std::optional<std::uint64_t> after) {
  co_await call.begin_stream();
  if (const std::optional<Error> failure = co_await attempt(stream_to_the_end(call, response, std::move(live), after)))
    co_await call.write(ResponseEvents(after).fail(interrupted, call.node().environment().redact(failure->what())));
}

Task<> cancel_response(serve::Call& call, Response& response) {
  const Scope& scope = response.conversation;
  const auto cancel_here = [&](std::shared_ptr<Progress> live) -> Task<bool> {
    // The turn may have gone on to a later response meanwhile.
    response.add(*live);
    if (!response.has_ended) co_await live->cancel();
    co_return true;
  };
  const auto ask_holder = [&](std::string url) {
    return serve::relay(call, scope, std::move(url), "POST", fmt::format("/v1/responses/{}/cancel", response.id()));
  };
  while (!response.has_ended) {
    const Seq parked_at = response.has_stopped() ? response.last : 0;
    if (parked_at == 0) {
      co_await pursue(call, response, {cancel_here, ask_holder});
    } else if (const auto outcome =
                   co_await call.bot(scope.bot).dismiss({scope.owner, scope.conversation}, parked_at)) {
      if (outcome->status != Status::cancelled) throw Error(*outcome->error);
    }
    co_await refresh(call, response);
    if (response.last == parked_at) break;
  }
}

void throw_if_failed(const Response& response, bool is_stored) {
  if (response.ending != Status::failed || !response.error) return;
  Error error = *response.error;
  // An SDK would send the message again by itself, and with it repeat what the turn has done.
  if (!response.is_retracted) error.set_retryable(false);
  serve::HttpError refusal(error);
  if (is_stored) refusal.headers.emplace_back("Confab-Response", response.id());
  throw serve::HttpError(refusal);
}

}  // namespace confab::openai
