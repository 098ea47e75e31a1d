#include "receiver.hpp"

#include <date/date.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "markup.hpp"

namespace confab::discord {
namespace {

/// An id begins with the time at which it was made.
std::uint64_t id_at(Time time) {
  constexpr Time epoch = std::chrono::sys_days(std::chrono::year(2015) / 1 / 1);
  return static_cast<std::uint64_t>((std::max(time, epoch) - epoch).count()) << 22U;
}

/// An answer that only the person who gave a command sees.
Json receipt_saying(std::string words) {
  constexpr int with_message = 4;
  constexpr int ephemeral_without_embeds = 64 + 4;
  Json data = write_message({.content = {.text = std::move(words)}});
  data["flags"] = ephemeral_without_embeds;
  return {{"type", with_message}, {"data", std::move(data)}};
}

}  // namespace

Task<> Receiver::run(Inbox& inbox) {
  constexpr Duration patience_for_guild = std::chrono::seconds(5);
  const bool is_first = me_.id.empty();
  me_ = co_await api_.identity();
  if (is_first) environment_.log(LogLevel::notice, fmt::format("discord: connected as {}", me_.name));
  const Json first_place{{"after", std::to_string(id_at(started_))}};
  co_await bookmark_.open(inbox, me_.id, first_place);
  news_ = {.after = number_of(text_field(bookmark_.place(), {"after"}))};
  gap_ = {};
  Gateway gateway(environment_, api_, field(bookmark_.place(), {"session"}));
  const auto place = [&] { return Json{{"after", std::to_string(news_.after)}, {"session", gateway.session()}}; };
  co_await gateway.open();

  // A new session has caught up when its servers have shown up, or when the rest seem to have an outage.
  std::optional<Time> deadline;
  for (bool is_caught_up = false; !is_caught_up;) {
    std::optional<Duration> patience;
    if (deadline) patience = std::max(*deadline - environment_.clock().now(), Duration(1));
    const Gateway::Event event = co_await gateway.next(patience);
    if (event.type == "RECONNECT") co_return;
    co_await take(inbox, event);
    const Time now = environment_.clock().now();
    if (event.type == "READY" || (deadline && event.type == "GUILD_CREATE")) deadline = now + patience_for_guild;
    is_caught_up = event.type == "RESUMED" || (deadline && (gap_.guilds.empty() || now >= *deadline));
  }
  co_await bookmark_.catch_up(inbox, std::exchange(news_.messages, {}), place());

  for (;;) {
    co_await send_receipts();
    const Gateway::Event event = co_await gateway.next(std::nullopt);
    if (event.type == "RECONNECT") co_return;
    co_await take(inbox, event);
    if (event.type == "GUILD_CREATE") leave_out_approvals(news_.messages);
    co_await bookmark_.advance(inbox, std::exchange(news_.messages, {}), place());
  }
}

Task<> Receiver::take(Inbox& inbox, const Gateway::Event& event) {
  const Json& data = event.data;
  if (event.type == "READY") {
    co_await begin_session(inbox, data);
  } else if (event.type == "GUILD_CREATE") {
    if (field(data, {"unavailable"}) != true && gap_.guilds.erase(text_field(data, {"id"})) > 0)
      co_await read_guild(inbox, data);
  } else if (event.type == "MESSAGE_CREATE") {
    co_await take_message(inbox, data, false);
    news_.after = std::max(news_.after, number_of(text_field(data, {"id"})));
  } else if (event.type == "MESSAGE_UPDATE") {
    // A pin or a link's preview is an update too, and then the time is that of an edit long ago, or null.
    const std::string lately = date::format("%FT%T", environment_.clock().now() - std::chrono::hours(1));
    if (text_field(data, {"edited_timestamp"}) > lately) co_await take_message(inbox, data, true);
  } else if (event.type == "INTERACTION_CREATE") {
    co_await take_interaction(inbox, data);
  }
}

Task<> Receiver::begin_session(Inbox& inbox, const Json& ready) {
  const Time now = environment_.clock().now();
  gap_ = {.begin = std::max(news_.after, id_at(now - longest_catch_up)), .end = id_at(now)};
  for (const Json& guild : field(ready, {"guilds"})) gap_.guilds.insert(text_field(guild, {"id"}));
  for (const std::string& room : co_await direct_rooms(inbox)) co_await read_history(inbox, room, "");
}

/// Discord lists no direct chats. These are the ones that the bot has heard in, and those of the people under `allow`.
Task<std::set<std::string>> Receiver::direct_rooms(Inbox& inbox) {
  const State state = inbox.state();
  std::map<std::string, std::string> rooms;
  for (KeyRange range{.prefix = "direct/"};;) {
    const std::vector<std::pair<std::string, Json>> page = co_await state.list(range);
    if (page.empty()) break;
    for (const auto& [key, entry] : page) rooms[key.substr(range.prefix.size())] = text_field(entry, {"room"});
    range.after = page.back().first;
  }
  for (const std::string& entry : allowed_) {
    const std::string id = entry.substr(entry.find(':') + 1);
    if (id == "*" || rooms.contains(id)) continue;
    try {
      const std::string room = co_await api_.direct_room(id);
      co_await chat_of(inbox, room, id);
      rooms[id] = room;
    } catch (const Error& error) {
      // It is a group's id, or Discord finds that the bot opens too many chats.
      if (error.code() != Errc::request_refused && error.code() != Errc::rate_limited) throw;
    }
  }
  std::set<std::string> ids;
  for (const auto& [person, room] : rooms) ids.insert(room);
  co_return ids;
}

Task<> Receiver::read_guild(Inbox& inbox, const Json& guild) {
  constexpr int forum = 15;
  constexpr int gallery = 16;
  for (const char* kind : {"channels", "threads"}) {
    for (const Json& channel : field(guild, {kind})) {
      const Json& type = field(channel, {"type"});
      if (type != forum && type != gallery && number_of(text_field(channel, {"last_message_id"})) > gap_.begin)
        co_await read_history(inbox, text_field(channel, {"id"}), text_field(guild, {"id"}));
    }
  }
}

Task<> Receiver::read_history(Inbox& inbox, std::string room, std::string guild) {
  constexpr std::size_t page_size = 100;
  for (std::uint64_t after = gap_.begin; after < gap_.end;) {
    Json page = co_await api_.look_up(fmt::format("/channels/{}/messages?after={}&limit={}", room, after, page_size));
    if (!page.is_array() || page.empty()) co_return;
    for (auto message = page.rbegin(); message != page.rend(); ++message) {
      if (!guild.empty()) (*message)["guild_id"] = guild;
      co_await take_message(inbox, *message, false);
    }
    const std::uint64_t before = std::exchange(after, number_of(text_field(page.front(), {"id"})));
    // What came since the session began may still be on its way, from other channels.
    news_.after = std::max(news_.after, std::min(after, gap_.end));
    if (page.size() < page_size || after <= before) co_return;
  }
}

Task<> Receiver::take_message(Inbox& inbox, const Json& message, bool is_edit) {
  if (!is_from_person(message)) co_return;
  Identity me = me_;
  const std::string guild = text_field(message, {"guild_id"});
  if (!guild.empty() && !field(message, {"mention_roles"}).empty()) me.role = co_await role_in(guild);
  const bool is_addressed = addresses(message, me);
  if (!guild.empty() && !is_addressed) co_return;
  const std::string sender = text_field(message, {"author", "id"});
  std::optional<Chat> chat = co_await chat_of(inbox, text_field(message, {"channel_id"}), sender);
  if (!chat || (chat->id != sender && !is_addressed)) co_return;

  Incoming incoming = read_message(message, std::move(*chat), me);
  incoming.is_edit = is_edit;
  if (is_edit) incoming.id += ':' + text_field(message, {"edited_timestamp"});
  news_.messages.push_back(std::move(incoming));
}

Task<> Receiver::take_interaction(Inbox& inbox, const Json& interaction) {
  constexpr int without_change = 6;
  const std::string path =
      fmt::format("/interactions/{}/{}/callback", text_field(interaction, {"id"}), text_field(interaction, {"token"}));
  std::optional<Chat> chat =
      co_await chat_of(inbox, text_field(interaction, {"channel_id"}), text_field(sender_of(interaction), {"id"}));
  if (!chat) {
    news_.receipts.emplace_back(path, receipt_saying("I cannot answer here, since I may not view this channel."));
  } else if (std::optional<Incoming> incoming = read_interaction(interaction, std::move(*chat))) {
    // A command leaves no message behind, so it is repeated. Its answer is an ordinary message, which can wait.
    news_.receipts.emplace_back(
        path, incoming->text.empty() ? Json{{"type", without_change}}
                                     : receipt_saying(std::string(shorten(incoming->text, max_content_length / 2))));
    news_.messages.push_back(std::move(*incoming));
  }
}

Task<> Receiver::send_receipts() {
  for (const auto& [path, receipt] : std::exchange(news_.receipts, {})) {
    try {
      co_await api_.request("POST", path, receipt, Duration::zero());
    } catch (const Error& error) {
      // It is of no use after three seconds.
      if (error.code() == Errc::cancelled) throw;
    }
  }
}

Task<std::optional<Chat>> Receiver::chat_of(Inbox& inbox, std::string room, std::string sender) {
  constexpr std::size_t max_channels = 10'000;
  if (!channels_.contains(room)) {
    const Json channel = co_await api_.look_up("/channels/" + room);
    if (channel.is_null()) co_return std::nullopt;
    if (channels_.size() == max_channels) channels_.clear();
    channels_[room] = {{"id", room}, {"type", field(channel, {"type"})}, {"parent_id", field(channel, {"parent_id"})}};
  }
  Chat chat = chat_in(channels_[room], sender);
  if (chat.id == sender) {
    const State state = inbox.state();
    const std::string key = "direct/" + sender;
    const Json entry{{"room", room}, {"erase_with", "discord:" + sender}};
    if (co_await state.get(key) != entry) co_await state.set(key, entry);
  }
  co_return chat;
}

Task<std::string> Receiver::role_in(std::string guild) {
  if (!roles_.contains(guild)) {
    const Json roles = co_await api_.look_up(fmt::format("/guilds/{}/roles", guild));
    std::string& mine = roles_[guild];
    for (const Json& role : roles) {
      if (text_field(role, {"tags", "bot_id"}) == me_.id) mine = text_field(role, {"id"});
    }
  }
  co_return roles_[guild];
}

}  // namespace confab::discord
