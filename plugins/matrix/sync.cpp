#include "sync.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace confab::matrix {
namespace {

constexpr std::chrono::milliseconds sync_time(50'000);
constexpr int max_join_tries = 20;
/// How far back the bot's invitation is looked for.
constexpr std::size_t max_events_before_joining = 1000;
constexpr std::string_view event_filter =
    R"({"limit":100,"types":["m.room.message","m.room.encrypted","m.sticker","m.poll.start",)"
    R"("org.matrix.msc3381.poll.start","m.room.member","m.room.join_rules","m.room.history_visibility",)"
    R"("m.room.third_party_invite"]})";

std::string sync_path(const std::string& since, bool may_wait) {
  const std::string filter = fmt::format(
      R"({{"presence":{{"types":[]}},"account_data":{{"types":[]}},"room":{{"timeline":{},"state":{{"types":[]}},)"
      R"("ephemeral":{{"types":[]}},"account_data":{{"types":[]}}}}}})",
      event_filter);
  const std::string path = "/sync?filter=" + escaped(filter);
  return since.empty() ? path
                       : fmt::format("{}&since={}&timeout={}", path, escaped(since), may_wait ? sync_time.count() : 0);
}

bool is_membership(const Json& event) { return field(event, {"type"}) == "m.room.member"; }

/// What `user` has become by this event, or empty. A change of name does not count.
std::string new_membership(const Json& event, const std::string& user) {
  const std::string now = text_field(event, {"content", "membership"});
  const bool is_change = now != text_field(event, {"unsigned", "prev_content", "membership"});
  return is_membership(event) && field(event, {"state_key"}) == user && is_change ? now : "";
}

}  // namespace

Task<> Sync::advance(Inbox& inbox) {
  const bool may_wait = std::exchange(is_caught_up_, false);
  const Time began = environment_.clock().now();
  if (!read_until_) read_until_ = began;
  // Another node may have moved the cursor, past someone who joined.
  if (std::exchange(rooms_since_, {}) != text_field(inbox.cursor(), {"since"})) rooms_.clear();
  me_ = co_await server_.user_id();
  // Another account's place in the stream means nothing.
  const bool is_mine = field(inbox.cursor(), {"user"}) == me_;
  const std::string since = is_mine ? text_field(inbox.cursor(), {"since"}) : "";
  if (!std::exchange(is_connected_, true))
    environment_.log(LogLevel::notice, fmt::format("matrix: connected as {}", me_));
  Json news;
  try {
    news = co_await server_.call("GET", sync_path(since, may_wait), nullptr, sync_time + std::chrono::seconds(30));
  } catch (const Error& error) {
    if (error.code() != Errc::request_refused || since.empty()) throw;
    environment_.log(LogLevel::warning,
                     fmt::format("matrix: cannot go on from where it was, and starts afresh: {}", error.what()));
  }
  if (news.is_null()) co_return co_await inbox.store({}, nullptr);

  std::vector<Incoming> messages;
  for (const auto& [room, left] : field(news, {"rooms", "leave"}).items()) rooms_.erase(room);
  for (const auto& [room, joined] : field(news, {"rooms", "join"}).items()) {
    const Events events = co_await new_events(room, field(joined, {"timeline"}), since);
    if (std::ranges::any_of(events, changes_room)) rooms_.erase(room);
    co_await read_room(room, events, messages);
  }
  Json cursor{{"user", me_}, {"since", news.at("next_batch")}};
  cursor["joining"] =
      co_await join_all(field(news, {"rooms", "invite"}), is_mine ? field(inbox.cursor(), {"joining"}) : Json());
  const bool is_quiet = messages.empty();
  co_await inbox.store(std::move(messages), std::move(cursor));
  is_caught_up_ = may_wait || is_quiet;
  rooms_since_ = text_field(news, {"next_batch"});
  read_until_ = began;
}

/// A stranger's invitation is accepted too, or they could not be told their id. Returns the rooms to try again, each
/// with its count of tries: neither a server that is away nor a limit on joining may hold up the other rooms.
Task<Json> Sync::join_all(const Json& invitations, Json tries) {
  for (const auto& [room, invitation] : invitations.items()) tries[room] = 0;
  Json again = Json::object();
  for (const auto& [room, count] : tries.items()) {
    if (environment_.clock().now() < no_joins_before_) {
      again[room] = count;
      continue;
    }
    try {
      co_await server_.call("POST", "/join/" + escaped(room), Json::object());
    } catch (const Error& error) {
      if (error.code() == Errc::cancelled) throw;
      environment_.log(LogLevel::warning, fmt::format("matrix: cannot join {}: {}", room, error.what()));
      if (error.code() == Errc::rate_limited) {
        no_joins_before_ = environment_.clock().now() + error.retry_after().value_or(sync_time);
        again[room] = count;
      } else if (error.retryable() && count < max_join_tries) {
        again[room] = count.get<int>() + 1;
      }
    }
  }
  co_return again;
}

/// What has been said since the cursor; in a room that the bot has just joined, since it was invited.
Task<Sync::Events> Sync::new_events(const std::string& room, const Json& timeline, const std::string& since) {
  const Json& latest = field(timeline, {"events"});
  Events events(latest.begin(), latest.end());
  if (since.empty()) {
    // A first sync brings old messages, which were answered already or are not for this bot.
    const Json longest_age = (environment_.clock().now() - *read_until_).count();
    std::erase_if(events, [&](const Json& event) {
      return !field(event, {"unsigned", "age"}).is_number() || field(event, {"unsigned", "age"}) > longest_age;
    });
    co_return events;
  }
  const std::string start = text_field(timeline, {"prev_batch"});
  const auto put_before = [&](const Events& earlier) {
    events = earlier;
    events.insert(events.end(), latest.begin(), latest.end());
  };
  const auto find_last = [&](std::string_view membership) {
    return std::find_if(events.rbegin(), events.rend(),
                        [&](const Json& event) { return new_membership(event, me_) == membership; });
  };
  if (field(timeline, {"limited"}) == true) put_before(co_await read_back(room, start, since));
  if (find_last("join") == events.rend()) co_return events;

  const bool was_invited = field(*find_last("join"), {"unsigned", "prev_content", "membership"}) == "invite";
  if (was_invited && find_last("invite") == events.rend()) put_before(co_await read_back(room, start, ""));
  const auto beginning = find_last(was_invited && find_last("invite") != events.rend() ? "invite" : "join");
  if (beginning != events.rend()) events.erase(events.begin(), std::prev(beginning.base()));
  co_return events;
}

/// The events between two tokens. With an empty `to`, at least those back to the bot's invitation.
Task<Sync::Events> Sync::read_back(const std::string& room, std::string from, std::string to) {
  const std::string path = fmt::format("/rooms/{}/messages?dir=b&limit=100&filter={}{}", escaped(room),
                                       escaped(event_filter), to.empty() ? "" : "&to=" + escaped(to));
  const auto is_invitation = [&](const Json& event) { return new_membership(event, me_) == "invite"; };
  Events events;
  while (!from.empty()) {
    Json page;
    try {
      page = co_await server_.call("GET", fmt::format("{}&from={}", path, escaped(from)));
    } catch (const Error& error) {
      if (error.code() != Errc::request_refused) throw;
      environment_.log(LogLevel::warning, fmt::format("matrix: cannot read back in {}: {}", room, error.what()));
    }
    const Json& chunk = field(page, {"chunk"});
    events.insert(events.end(), chunk.begin(), chunk.end());
    if (to.empty() && (events.size() >= max_events_before_joining || std::ranges::any_of(chunk, is_invitation))) break;
    const std::string end = text_field(page, {"end"});
    from = end != from ? end : "";
  }
  std::ranges::reverse(events);
  co_return events;
}

Task<> Sync::read_room(const std::string& room, const Events& events, std::vector<Incoming>& messages) {
  if (std::ranges::all_of(events, changes_room)) co_return;
  if (!rooms_.contains(room)) {
    Room found = co_await server_.room(room);
    if (found.members.empty()) co_return;
    rooms_[room] = std::move(found);
  }
  for (const Json& event : events) {
    std::optional<Incoming> message;
    if (edited_event(event).empty()) {
      message = co_await read_if_for_me(rooms_.at(room), event);
    } else {
      message = co_await read_edit(rooms_.at(room), event);
    }
    if (message) messages.push_back(std::move(*message));
  }
}

Task<std::optional<Incoming>> Sync::read_edit(const Room& room, const Json& edit) {
  // A bot's drafts are not worth a look at their originals.
  if (field(edit, {"sender"}) == me_ || field(edit, {"content", "msgtype"}) == "m.notice") co_return std::nullopt;
  const Json original = co_await server_.event(room.id, edited_event(edit));
  const Json edited = as_edited(original, edit);
  if (edited.is_null()) co_return std::nullopt;
  std::optional<Incoming> message = co_await read_if_for_me(room, edited);
  if (!message) co_return message;
  message->id = text_field(edit, {"event_id"});
  message->is_edit = true;
  co_return message;
}

Task<std::optional<Incoming>> Sync::read_if_for_me(const Room& room, const Json& event) {
  std::optional<Incoming> message = read_event(event, room);
  if (!message || !message->apology.empty()) co_return message;
  const std::string replied_id = replied_event(event);
  const Json replied = co_await server_.event(room.id, replied_id);
  const bool replies_to_me = field(replied, {"sender"}) == me_;
  if (!replies_to_me && !room.has_only(message->sender) && !mentions(event, me_)) co_return std::nullopt;

  const std::string referred_id = referred_event(event);
  // A thread in which the bot has just spoken needs no reminder of how it began.
  if (referred_id.empty() || (referred_id != replied_id && replies_to_me)) co_return message;
  Json referred = replied;
  if (referred_id != replied_id) referred = co_await server_.event(room.id, referred_id);
  message->quotations.insert(message->quotations.begin(), quote_referred(event, referred, room));
  co_return message;
}

}  // namespace confab::matrix
