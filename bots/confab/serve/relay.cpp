#include "serve/relay.hpp"

#include <fmt/format.h>

#include "serve/node.hpp"
#include "serve/url_text.hpp"

namespace confab::serve {
namespace {

constexpr const char* relayed_header = "confab-relayed";
constexpr Duration between_asks(200);
/// Above the time between a stream's heartbeats.
constexpr Duration relay_patience = std::chrono::seconds(40);

Task<bool> read_relayed(Call& call, HttpRequest request, const RelayedEvent& on_event) {
  const std::unique_ptr<HttpResponse> response = co_await call.node().environment().network().send(request);
  if (response->status() != 200) throw Error(Errc::bad_response, fmt::format("status {}", response->status()));
  SseParser parser;
  for (;;) {
    const std::string_view bytes = co_await response->read(relay_patience);
    if (bytes.empty()) co_return true;
    if (!on_event) continue;
    parser.feed(bytes);
    while (const std::optional<SseParser::Event> event = parser.next()) {
      if (!co_await on_event(*event)) co_return false;
    }
  }
}

Task<bool> pause(Call& call) {
  if (call.node().is_draining() || is_relayed(call)) co_return false;
  Signal due;
  const Alarm alarm(call.node().environment().clock(), between_asks, [&due] { due.set(); });
  co_return co_await call.wait_for(due);
}

}  // namespace

bool is_relayed(const Call& call) { return call.header(relayed_header).has_value(); }

Task<bool> relay(Call& call, Scope conversation, std::string url, std::string method, std::string target,
                 RelayedEvent on_event, std::string body) {
  Environment& environment = call.node().environment();
  HttpRequest request{.method = std::move(method),
                      .url = url + target,
                      .headers = {{relayed_header, "1"}},
                      .body = std::move(body),
                      .idle_timeout = std::chrono::seconds(10)};
  for (const char* name :
       {"authorization", "confab-user", "x-openwebui-user-id", "x-user-id", "traceparent", "tracestate"}) {
    if (const auto value = call.header(name)) request.headers.emplace_back(name, *value);
  }
  if (!request.body.empty()) {
    // A message without an id would be stored twice.
    request.is_repeatable = false;
    request.headers.emplace_back("content-type", "application/json");
    request.headers.emplace_back("accept", "text/event-stream");
  } else if (const auto accepted = call.header("accept")) {
    request.headers.emplace_back("accept", *accepted);
  }

  bool is_whole = false;
  Signal ended;
  TaskGroup tasks(environment);
  const TaskGroup::Canceller give_up = tasks.spawn([&]() -> Task<> {
    try {
      is_whole = co_await read_relayed(call, std::move(request), on_event);
    } catch (...) {
      const Error error = Error::from(std::current_exception());
      if (error.code() != Errc::cancelled)
        environment.log(LogLevel::warning, fmt::format("cannot relay from {}: {}", url, error.what()));
    }
    ended.set();
  });
  // A node that is frozen keeps its connections open.
  tasks.spawn([&]() -> Task<> {
    for (bool is_held = true; is_held && !call.client_has_gone();) {
      try {
        is_held = co_await call.bot(conversation.bot).holder(conversation) == url;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the relay needs no store.
      }
      // Also after the holder has let go, so that its last events arrive.
      co_await environment.clock().sleep(std::chrono::seconds(1));
    }
    give_up();
  });
  co_await ended.wait_uninterrupted();
  tasks.cancel_all();
  co_await tasks.join();
  co_return is_whole;
}

Task<bool> pursue_turn(Call& call, Scope conversation, Pursuit pursuit) {
  do {
    Whereabouts where{.is_open = true, .here = std::exchange(pursuit.known, nullptr)};
    if (!where.here) where = co_await call.bot(conversation.bot).locate_turn(conversation);
    if (where.here && co_await pursuit.here(where.here)) co_return true;
    const bool may_relay = pursuit.elsewhere && !is_relayed(call);
    if (where.elsewhere && may_relay && co_await pursuit.elsewhere(*where.elsewhere)) co_return true;
    if (co_await pursuit.in_store(where.is_open)) co_return true;
  } while (co_await pause(call));
  co_return false;
}

Task<bool> stop_turn(Call& call, Scope conversation, std::optional<std::uint64_t> turn) {
  constexpr int most_tries = 50;
  const Door bot = call.bot(conversation.bot);
  const std::optional<std::uint64_t> open = co_await bot.open_turn(conversation);
  if (!open || turn.value_or(*open) != *open) co_return false;

  bool stopped = false;
  int tries = 0;
  Pursuit pursuit;
  pursuit.here = [&](std::shared_ptr<Progress> live) -> Task<bool> {
    stopped = live->turn == *open;
    if (stopped) co_await live->cancel();
    co_return true;
  };
  pursuit.elsewhere = [&](std::string url) -> Task<bool> {
    std::string target = fmt::format("/confab/bots/{}/conversations/{}/stop?turn={}", encode_segment(conversation.bot),
                                     encode_segment(conversation.conversation), *open);
    if (call.caller().oversees) target += "&user=" + encode_segment(conversation.owner);
    stopped = co_await relay(call, conversation, std::move(url), "POST", std::move(target));
    co_return stopped;
  };
  pursuit.in_store = [&](bool) -> Task<bool> {
    co_return ++tries == most_tries || co_await bot.open_turn(conversation) != open;
  };
  if (co_await pursue_turn(call, conversation, std::move(pursuit)) && tries < most_tries) co_return stopped;
  throw Error(Errc::unavailable, "the turn cannot be reached: a command runs it, or it is changing hands; try again");
}

}  // namespace confab::serve
