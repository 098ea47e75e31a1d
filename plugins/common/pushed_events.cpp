#include "common/pushed_events.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>
#include <utility>

namespace confab {

Task<std::unique_ptr<WebSocket>> open_event_socket(Network& network, const OwnHosts& home, std::string url) {
  constexpr std::size_t max_event_bytes = std::size_t{64} << 20U;
  if (!home.has(url)) throw Error(Errc::bad_response, "the address for events is not the platform's own; check `url`");
  const HttpRequest request{.url = std::move(url), .idle_timeout = std::chrono::seconds(30)};
  Upgrade upgrade = co_await network.open_websocket(request, max_event_bytes);
  if (!upgrade.socket)
    throw Error(Errc::unavailable, fmt::format("the request for a WebSocket got {}", upgrade.refusal->status()));
  co_return std::move(upgrade.socket);
}

Error lost_connection(std::string_view why, Duration age) {
  Error error(Errc::network, std::string(why));
  if (age > std::chrono::seconds(30)) error.set_retry_after(std::chrono::seconds(1));
  return error;
}

void leave_out_approvals(std::vector<Incoming>& messages) {
  std::erase_if(messages, [](const Incoming& one) { return boost::trim_left_copy(one.text).starts_with("/approve"); });
}

Task<> Bookmark::open(Inbox& inbox, std::string user, Json first_place) {
  user_ = std::move(user);
  if (text_field(inbox.cursor(), {"user"}) != user_) {
    co_await store(inbox, {}, std::move(first_place));
  } else if (inbox.cursor() != stored_) {
    place_ = stored_ = inbox.cursor();
  }
}

Task<> Bookmark::advance(Inbox& inbox, std::vector<Incoming> messages, Json place) {
  // Others' talk is stored now and then, so that a restart need not read months of it.
  constexpr int max_moves = 200;
  place["user"] = user_;
  if (place != place_) ++moves_;
  if (!messages.empty() || moves_ >= max_moves) co_return co_await store(inbox, std::move(messages), std::move(place));
  // It writes nothing, but fails if another node has taken over.
  co_await inbox.store({}, stored_);
  place_ = std::move(place);
}

Task<> Bookmark::catch_up(Inbox& inbox, std::vector<Incoming> messages, Json place) {
  co_await store(inbox, std::move(messages), std::move(place));
  // The inbox takes a large batch for only a part of the pile.
  co_await inbox.store({}, stored_);
}

Task<> Bookmark::store(Inbox& inbox, std::vector<Incoming> messages, Json place) {
  place["user"] = user_;
  co_await inbox.store(std::move(messages), place);
  place_ = stored_ = std::move(place);
  moves_ = 0;
}

}  // namespace confab
