#include "receiver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "blocks.hpp"

namespace confab::slack {
namespace {

using std::chrono::seconds;

std::string ts_at(Time time) {
  const auto milliseconds = time.time_since_epoch().count();
  return fmt::format("{:010}.{:03}000", milliseconds / 1000, milliseconds % 1000);
}

std::string ts_of(const Json& message) { return text_field(message, {"ts"}); }

}  // namespace

Task<> Receiver::run(Inbox& inbox) {
  // Slack asks for a new connection every few hours. TCP finds a dead one much sooner, unless a proxy is between.
  constexpr Duration longest_silence = std::chrono::hours(6);
  std::unique_ptr<WebSocket> socket = std::move(successor_);
  if (!socket) {
    const Identity me = co_await api_.identity();
    const Json first_place{{"after", ts_at(started_)}};
    co_await bookmark_.open(inbox, me.id, first_place);
    socket = co_await connect();
    environment_.log(LogLevel::notice, fmt::format("slack: connected as @{} in {}", me.name, me.team));
    reader_.start(me.id);
    co_await catch_up(inbox);
  }
  for (;;) {
    const bool is_caught_up = gap_.rooms.empty();
    const Duration patience = is_caught_up ? longest_silence : std::max(gap_.not_before - now(), Duration(1));
    if (const std::optional<std::string_view> text = co_await socket->receive(patience)) {
      const Json frame = lenient_json(*text);
      if (field(frame, {"type"}) == "disconnect") co_return co_await hand_over(inbox, *socket, frame);
      co_await take(inbox, *socket, frame);
    } else if (socket->has_ended() || is_caught_up) {
      throw lost_connection("the connection to Slack was lost", now() - connected_);
    } else {
      co_await catch_up_late(inbox);
    }
  }
}

Task<std::unique_ptr<WebSocket>> Receiver::connect() {
  std::unique_ptr<WebSocket> socket =
      co_await open_event_socket(environment_.network(), api_.hosts(), co_await api_.socket_url());
  const Json hello = lenient_json((co_await socket->receive(seconds(30))).value_or(""));
  if (field(hello, {"type"}) != "hello") throw lost_connection("Slack did not say hello", Duration::zero());
  connected_ = now();
  co_return socket;
}

Task<> Receiver::hand_over(Inbox& inbox, WebSocket& socket, const Json& notice) {
  if (field(notice, {"reason"}) == "link_disabled")
    throw Error(Errc::invalid_config, "Socket Mode is off; turn it on in the app's settings");
  if (now() - connected_ < seconds(1)) co_await environment_.clock().sleep(seconds(1));
  std::unique_ptr<WebSocket> next = co_await connect();
  // Until it is closed, events may come on either.
  while (now() - connected_ < seconds(2)) {
    const std::optional<std::string_view> text = co_await socket.receive(Duration(200));
    if (!text) break;
    const Json frame = lenient_json(*text);
    co_await take(inbox, socket, frame);
  }
  co_await socket.close(WebSocket::normal, seconds(1));
  successor_ = std::move(next);
}

Task<> Receiver::take(Inbox& inbox, WebSocket& socket, const Json& envelope) {
  if (!envelope.contains("envelope_id")) co_return;
  const Json& event = field(envelope, {"payload", "event"});
  std::optional<Incoming> message;
  try {
    message = co_await read_envelope(envelope);
  } catch (const Error& error) {
    if (error.code() != Errc::rate_limited && error.code() != Errc::request_refused) throw;
    environment_.log(LogLevel::warning, fmt::format("slack: cannot read an event now: {}", error.what()));
    // Slack sends an event again, but only three times.
    if (event.contains("channel")) {
      if (gap_.rooms.empty()) gap_.begin = after_;
      gap_.rooms.push_back({text_field(event, {"channel"}), field(event, {"channel_type"}) == "im"});
    }
    co_return;
  }

  Json receipt{{"envelope_id", envelope["envelope_id"]}};
  // A command leaves no message behind, so its sender is shown it.
  if (field(envelope, {"type"}) == "slash_commands") {
    const char* place = message && !message->chat.topic.empty() ? " (in your latest thread)" : "";
    receipt["payload"]["text"] = message ? write_text(message->text) + place : "Invite me to this channel first.";
  }
  if (field(event, {"hidden"}) != true) after_ = std::max(after_, ts_of(event));
  std::vector<Incoming> messages;
  if (message) messages.push_back(std::move(*message));
  co_await bookmark_.advance(inbox, std::move(messages), place());
  socket.send(dump_json(receipt));
}

Task<std::optional<Incoming>> Receiver::read_envelope(const Json& envelope) {
  const std::string type = text_field(envelope, {"type"});
  const Json& payload = field(envelope, {"payload"});
  if (type == "slash_commands") co_return co_await reader_.read_command(payload);
  if (type == "interactive") co_return co_await reader_.read_press(payload);
  if (field(payload, {"event", "type"}) == "message") co_return co_await reader_.read_event(payload["event"]);
  co_return std::nullopt;
}

/// New events wait meanwhile, so in a large workspace the rest is read between them.
Task<> Receiver::catch_up(Inbox& inbox) {
  constexpr Duration longest_delay = seconds(10);
  after_ = text_field(bookmark_.place(), {"after"});
  gap_ = {.begin = std::max(after_, ts_at(now() - longest_catch_up)), .end = ts_at(connected_)};
  const Json arguments{{"types", "im,mpim,private_channel,public_channel"}, {"exclude_archived", true}};
  for (const Json& room : co_await api_.list_all("users.conversations", arguments, "channels", std::chrono::minutes(1)))
    gap_.rooms.push_back({text_field(room, {"id"}), field(room, {"is_im"}) == true});
  std::vector<Incoming> messages;
  while (!gap_.rooms.empty() && gap_.not_before <= now() && now() - connected_ < longest_delay)
    co_await read_next_room(messages);
  co_await bookmark_.catch_up(inbox, std::move(messages), place());
}

Task<> Receiver::catch_up_late(Inbox& inbox) {
  std::vector<Incoming> messages;
  co_await read_next_room(messages);
  leave_out_approvals(messages);
  co_await bookmark_.advance(inbox, std::move(messages), place());
}

Task<> Receiver::read_next_room(std::vector<Incoming>& messages) {
  constexpr int rooms_at_once = 20;
  constexpr Duration between_rooms = seconds(2);
  const Room room = gap_.rooms.front();
  try {
    for (const Json& message : co_await history_of(room.id)) {
      if (std::optional<Incoming> read = co_await reader_.read_message(message, room))
        messages.push_back(std::move(*read));
      // What came since the gap may still be on its way, from other rooms.
      after_ = std::max(after_, std::min(ts_of(message), gap_.end));
    }
    gap_.rooms.pop_front();
    // Replies need some of the 50 histories that may be read in a minute.
    if (++gap_.rooms_read >= rooms_at_once) gap_.not_before = now() + between_rooms;
  } catch (const Error& error) {
    if (error.code() != Errc::rate_limited) throw;
    gap_.not_before = now() + error.retry_after().value_or(seconds(1));
  }
}

/// Oldest first. A history leaves out replies, so it is read past the gap, for the threads that have new ones.
Task<std::vector<Json>> Receiver::history_of(std::string room) {
  std::map<std::string, Json> found;
  Json arguments{{"channel", room}, {"limit", 100}};
  Duration may_wait = Duration::zero();
  for (bool has_more = true; has_more;) {
    const Json page = co_await api_.look_up("conversations.history", arguments, may_wait);
    // Putting the room off from here on would have it read from its start again, perhaps for ever.
    may_wait = std::chrono::minutes(1);
    const Json& latest = field(page, {"messages"});
    for (const Json& message : latest) {
      found[ts_of(message)] = message;
      if (text_field(message, {"latest_reply"}) <= gap_.begin) continue;
      const Json thread{{"channel", room}, {"ts", ts_of(message)}, {"oldest", gap_.begin}};
      for (const Json& reply : co_await api_.list_all("conversations.replies", thread, "messages", may_wait))
        found[ts_of(reply)] = reply;
    }
    const std::string cursor = text_field(page, {"response_metadata", "next_cursor"});
    has_more = !cursor.empty() && !latest.empty() && ts_of(latest.back()) > gap_.begin;
    arguments["cursor"] = cursor;
  }
  std::vector<Json> messages;
  for (auto entry = found.upper_bound(gap_.begin); entry != found.end(); ++entry)
    messages.push_back(std::move(entry->second));
  co_return messages;
}

Json Receiver::place() const { return {{"after", gap_.rooms.empty() ? after_ : gap_.begin}}; }

}  // namespace confab::slack
