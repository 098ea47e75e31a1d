#include "openai/following.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "serve/http_error.hpp"
#include "serve/node.hpp"
#include "serve/relay.hpp"
#include "serve/served_store.hpp"
#include "turn/intake.hpp"
#include "turn/turn.hpp"

namespace confab::openai {
namespace {

/// The code of an error after which the client can resume the same generation.
constexpr std::string_view interrupted = "stream_interrupted";

Task<> refresh(serve::Call& call, Response& response) {
  return response.read(call.node().store(response.conversation.bot));
}

/// A turn here that is not the response's counts as out of reach.
Task<serve::Whereabouts> locate(serve::Call& call, const Response& response) {
  serve::Whereabouts where = co_await serve::locate_turn(call, response.conversation);
  if (where.here && where.here->records.front().seq > response.number) where.here = nullptr;
  co_return where;
}

Error draining() { return {Errc::unavailable, "this server is stopping; the response goes on, so ask again"}; }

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

Task<bool> flush(serve::Call& call, const Response& response, const Progress* live, EventWriter& events) {
  for (;;) {
    const std::string due = events.catch_up(response, live);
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

/// `after` follows what has been sent.
Task<> stream_to_the_end(serve::Call& call, Response& response, std::shared_ptr<Progress> live,
                         std::optional<std::uint64_t>& after) {
  for (bool is_first = true;; is_first = false) {
    if (!is_first) co_await refresh(call, response);
    serve::Whereabouts where{.here = std::exchange(live, nullptr)};
    if (!where.here && !response.has_stopped()) where = co_await locate(call, response);

    ResponseEvents events(after);
    bool has_stayed = false;
    if (where.here) {
      has_stayed = co_await stream_live_turn(call, response, where.here, events);
    } else {
      has_stayed = co_await flush(call, response, nullptr, events);
    }
    after = events.position();
    if (!has_stayed || events.is_done()) co_return;
    if (where.elsewhere && co_await stream_from(call, response, *where.elsewhere, after)) co_return;
    if (!co_await serve::pause(call)) throw draining();
  }
}

Task<> dismiss(serve::Call& call, Seq parked_at, Scope scope) {
  const std::shared_ptr<BotRuntime> bot = call.bot(scope.bot);
  co_await hold_conversation(bot->core(), std::move(scope), [&](const std::shared_ptr<Conversation>& held) -> Task<> {
    const std::vector<Record>& turn = held->window().open_turn;
    if (turn.empty() || turn.front().seq > parked_at) co_return;
    const Outcome outcome = co_await dismiss_turn(bot->core(), held, "cancelled");
    if (!turn.empty()) throw Error(*outcome.error);
  });
}

}  // namespace

Task<bool> wait_until_stopped(serve::Call& call, Response& response, std::shared_ptr<Progress> live) {
  while (!response.has_stopped()) {
    if (!live) live = (co_await locate(call, response)).here;
    if (live) {
      while (!live->ended.is_set()) {
        if (!co_await call.wait_for(live->ended)) co_return false;
      }
      response.add(live->records);
      if (!response.has_stopped()) throw_unless_taken_over(response, *std::exchange(live, nullptr));
    } else {
      if (!co_await serve::pause(call)) throw draining();
      co_await refresh(call, response);
    }
  }
  co_return true;
}

Task<bool> stream_live_turn(serve::Call& call, Response& response, std::shared_ptr<Progress> live,
                            EventWriter& events) {
  for (;;) {
    // Nothing is awaited between these two, so the records and the draft agree.
    response.add(live->records);
    const std::string due = events.catch_up(response, live.get());
    if (!due.empty()) {
      if (!co_await call.write(due)) co_return false;
    } else if (events.is_done() || live->ended.is_set()) {
      co_return true;
    } else if (!co_await call.wait_for(live->changed)) {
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
  while (!response.has_ended) {
    if (response.has_stopped()) {
      co_await dismiss(call, response.last, response.conversation);
    } else if (const serve::Whereabouts where = co_await locate(call, response); where.here) {
      // The turn may have gone on to a later response meanwhile.
      response.add(where.here->records);
      if (response.has_ended) break;
      where.here->stop->request();
      while (!where.here->ended.is_set()) co_await where.here->ended.wait();
    } else {
      const std::string target = fmt::format("/v1/responses/{}/cancel", response.id());
      const bool is_relayed =
          where.elsewhere && co_await serve::relay(call, response.conversation, *where.elsewhere, "POST", target);
      if (!is_relayed && !co_await serve::pause(call)) throw draining();
    }
    const Seq seen = response.last;
    co_await refresh(call, response);
    if (response.has_stopped() && response.last == seen) break;
  }
}

}  // namespace confab::openai
