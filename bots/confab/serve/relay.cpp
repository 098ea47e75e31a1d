#include "serve/relay.hpp"

#include <fmt/format.h>

#include "serve/node.hpp"
#include "serve/served_store.hpp"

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

}  // namespace

Task<Whereabouts> locate_turn(Call& call, Scope conversation) {
  Node& node = call.node();
  if (auto progress = node.running_turn(conversation)) co_return Whereabouts{.here = std::move(progress)};
  std::optional<std::string> holder = co_await node.store(conversation.bot).holder(conversation, {});
  if (!holder) node.take_over(conversation);
  if (holder == "" || holder == node.url() || call.header(relayed_header)) holder.reset();
  co_return Whereabouts{.elsewhere = std::move(holder)};
}

Task<bool> pause(Call& call) {
  if (call.node().is_draining() || call.header(relayed_header)) co_return false;
  Signal due;
  const Alarm alarm(call.node().environment().clock(), between_asks, [&due] { due.set(); });
  co_return co_await call.wait_for(due);
}

Task<bool> relay(Call& call, Scope conversation, std::string url, std::string method, std::string target,
                 RelayedEvent on_event) {
  Environment& environment = call.node().environment();
  HttpRequest request{.method = std::move(method),
                      .url = url + target,
                      .headers = {{relayed_header, "1"}},
                      .idle_timeout = std::chrono::seconds(10)};
  for (const char* name : {"authorization", "confab-user", "accept"}) {
    if (const auto value = call.header(name)) request.headers.emplace_back(name, *value);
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
        is_held = co_await call.node().store(conversation.bot).holder(conversation, {}) == url;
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

}  // namespace confab::serve
