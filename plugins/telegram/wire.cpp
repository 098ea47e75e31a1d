#include "wire.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <optional>

#include "common/chat_words.hpp"
#include "common/cut_secrets.hpp"
#include "content.hpp"
#include "entities.hpp"

namespace confab::telegram {
namespace {

bool is_in_name(std::string_view text, std::size_t at) {
  return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
}

/// Whether `text` is a command or names the bot. Takes the name out of a command, and off the text's start.
bool take_address(std::string& text, const Identity& me) {
  const std::string handle = boost::to_lower_copy('@' + me.username);
  const std::string folded = boost::to_lower_copy(text);
  if (text.starts_with('/') && is_in_name(text, 1)) {
    const std::string_view word = std::string_view(folded).substr(0, folded.find_first_of(" \n"));
    if (word.find('@') == std::string_view::npos) return true;
    if (!word.ends_with(handle)) return false;
    text.erase(word.size() - handle.size(), handle.size());
    return true;
  }
  for (std::size_t at = folded.find(handle); at != std::string::npos; at = folded.find(handle, at + 1)) {
    if (is_in_name(text, at + handle.size()) || (at > 0 && is_in_name(text, at - 1))) continue;
    const std::size_t rest = text.find_first_not_of(",: \n", handle.size());
    if (at == 0 && rest != std::string::npos) text.erase(0, rest);
    return true;
  }
  return false;
}

/// Null if there is none. Every message of a topic replies to the one that opened it, which does not count.
const Json& replied_message(const Json& message) {
  static const Json none;
  const Json& replied = field(message, {"reply_to_message"});
  return replied.contains("forum_topic_created") ? none : replied;
}

bool is_for_me(const Json& message, const Identity& me) {
  const auto is_me = [&](const Json& entity) { return text_field(entity, {"user", "id"}) == me.id; };
  return text_field(replied_message(message), {"from", "id"}) == me.id ||
         std::ranges::any_of(field(message, {"entities"}), is_me) ||
         std::ranges::any_of(field(message, {"caption_entities"}), is_me);
}

/// When someone writes in the name of a group or a channel, `from` is a stand-in that all such people share.
const Json& sender_of(const Json& message) {
  return field(message, {message.contains("sender_chat") ? "sender_chat" : "from"});
}

/// `source` is a message or an `ExternalReplyInfo`, and `words` that or a part of it.
QuotedMessage quotation_of(QuotedMessage::Kind kind, const Json& source, const Json& words, const Identity& me) {
  const Json& origin = field(source, {source.contains("origin") ? "origin" : "forward_origin"});
  const Json* author = origin.is_null() ? &sender_of(source) : &origin;
  for (const char* key : {"sender_user", "sender_chat", "chat"}) {
    if (origin.contains(key)) author = &origin[key];
  }
  Content content = read_content(words);
  return {.kind = kind,
          .author = name_of(*author) + text_field(origin, {"sender_user_name"}),
          .is_from_bot = text_field(*author, {"id"}) == me.id,
          .text = std::move(content.text),
          .images = std::move(content.images),
          .files = std::move(content.files)};
}

std::vector<QuotedMessage> read_replied(const Json& message, const Identity& me) {
  using Kind = QuotedMessage::Kind;
  const Json& source = message.contains("external_reply") ? message["external_reply"] : replied_message(message);
  std::vector<QuotedMessage> quotations;
  if (!source.is_null()) quotations.push_back(quotation_of(Kind::reply, source, source, me));
  if (message.contains("quote")) quotations.push_back(quotation_of(Kind::excerpt, source, message["quote"], me));
  if (message.contains("reply_to_story")) quotations.push_back({.text = unopened_attachment("story", "")});
  return quotations;
}

/// Ids are numbers on the wire.
Json number(const std::string& id) {
  std::int64_t value = 0;
  const char* end = id.data() + id.size();
  const auto [rest, fault] = std::from_chars(id.data(), end, value);
  return fault == std::errc() && rest == end ? Json(value) : Json(id);
}

/// A person's message, which need not be for the bot.
struct Reading {
  Incoming incoming;
  bool is_for_me = false;
  bool is_forward = false;
  std::string album;
  /// In seconds.
  double date = 0;

  [[nodiscard]] bool is_command() const {
    return !incoming.pressed.empty() ||
           (incoming.text.starts_with('/') && incoming.images.empty() && incoming.files.empty());
  }
};

/// Telegram also calls it an edit when a live location moves.
const Json& message_of(const Json& update) {
  const Json& edited = field(update, {"edited_message"});
  const bool has_words = edited.contains("text") || edited.contains("caption") || edited.contains("rich_message");
  const bool is_correction = has_words && edited.contains("edit_date") && !edited.contains("forward_origin");
  return is_correction ? edited : field(update, {"message"});
}

/// What `author` does in the chat of `message`, without its content.
Incoming envelope_of(const Json& update, const Json& message, const Json& author, const Identity& me) {
  const std::string room = text_field(message, {"chat", "id"});
  const std::string sender = text_field(author, {"id"});
  const bool is_direct = text_field(message, {"chat", "type"}) == "private";
  const bool is_in_topic = field(message, {"is_topic_message"}) == true;
  const std::string message_id = text_field(message, {"message_id"});
  // After a silent week update ids start anew, at random.
  return {.id = fmt::format("{}:{}:{}", me.id, text_field(update, {"update_id"}), message_id),
          .chat = {is_direct ? sender : room, room, is_in_topic ? text_field(message, {"message_thread_id"}) : ""},
          .sender = sender,
          .sender_name = name_of(author),
          .reply_to = message_id,
          .message_id = message_id};
}

std::optional<Reading> read_press(const Json& update, const Json& query, const Identity& me) {
  Incoming press = envelope_of(update, field(query, {"message"}), field(query, {"from"}), me);
  press.pressed = text_field(query, {"data"});
  if (press.pressed.empty() || press.chat.room.empty()) return std::nullopt;
  return Reading{.incoming = std::move(press), .is_for_me = true};
}

/// It names no sender: drafts with a stop button are in direct chats alone.
std::optional<Reading> read_stop(const Json& update, const Json& stopped, const Identity& me) {
  if (text_field(stopped, {"chat", "type"}) != "private") return std::nullopt;
  Incoming stop = envelope_of(update, stopped, field(stopped, {"chat"}), me);
  stop.chat.topic = text_field(stopped, {"message_thread_id"});
  stop.text = "/stop";
  return Reading{.incoming = std::move(stop), .is_for_me = true};
}

std::optional<Reading> read_update(const Json& update, const Identity& me) {
  if (const Json& query = field(update, {"callback_query"}); !query.is_null()) return read_press(update, query, me);
  if (const Json& stopped = field(update, {"stopped_message_generation"}); !stopped.is_null())
    return read_stop(update, stopped, me);
  const Json& message = message_of(update);
  const Json& author = sender_of(message);
  if (author.is_null() || field(author, {"is_bot"}) == true) return std::nullopt;
  const bool is_direct = text_field(message, {"chat", "type"}) == "private";
  Reading reading{.is_for_me = is_direct, .album = text_field(message, {"media_group_id"})};
  Incoming incoming = envelope_of(update, message, author, me);
  incoming.is_edit = !update.contains("message");
  incoming.may_continue = !reading.album.empty();
  if (const Json& date = field(message, {"date"}); date.is_number()) reading.date = date.get<double>();
  // What is forwarded is not said by its sender: it addresses nobody, and gives no command. A channel's post, which
  // Telegram itself forwards to the channel's group, has the channel as its sender.
  if (message.contains("forward_origin") && !message.contains("is_automatic_forward")) {
    incoming.quotations.push_back(quotation_of(QuotedMessage::Kind::forward, message, message, me));
    reading.is_forward = true;
    reading.incoming = std::move(incoming);
    return reading;
  }

  Content content = read_content(message);
  if (content.is_empty()) return std::nullopt;
  incoming.text = std::move(content.text);
  incoming.images = std::move(content.images);
  incoming.files = std::move(content.files);
  reading.is_for_me = take_address(incoming.text, me) || is_direct || is_for_me(message, me);
  // A client sends it when a chat is first opened.
  if (incoming.text == "/start" || incoming.text.starts_with("/start ")) incoming.text = "/help";
  incoming.quotations = read_replied(message, me);
  reading.incoming = std::move(incoming);
  return reading;
}

bool continues(const Reading& next, const Reading& earlier) {
  if (next.incoming.is_edit || earlier.incoming.is_edit) return false;
  if (!next.album.empty() && next.album == earlier.album) return true;
  // A second may begin between the two.
  return next.is_forward && !earlier.is_command() && std::abs(next.date - earlier.date) <= 1;
}

void append(Reading& whole, Reading next) {
  Incoming& message = whole.incoming;
  // If a crash has the first part delivered again with more behind it, the whole must not count as seen.
  message.id = std::move(next.incoming.id);
  add_line(message.text, next.incoming.text);
  std::ranges::move(next.incoming.images, std::back_inserter(message.images));
  std::ranges::move(next.incoming.files, std::back_inserter(message.files));
  // An edit of the comment would come without the forwards.
  if (next.is_forward) message.message_id.clear();
  // Each part of an album replies to the same message.
  if (next.is_forward) std::ranges::move(next.incoming.quotations, std::back_inserter(message.quotations));
  whole.is_for_me = whole.is_for_me || next.is_for_me;
  whole.album = std::move(next.album);
  whole.date = next.date;
}

/// Has what goes on with a message for the bot count as for the bot too.
void follow_unfinished(Reading& reading, UnfinishedMessages& unfinished) {
  // Telegram's apps cut a paste at 4,096 characters, or at a line's end in the second half of that.
  constexpr std::size_t shortest_cut_piece = 2048;
  constexpr double most_seconds_apart = 2;
  const Incoming& message = reading.incoming;
  if (message.is_edit || reading.is_forward || reading.is_command() || !is_group(message.chat)) return;
  std::erase_if(unfinished, [&reading](const auto& one) { return one.second.date < reading.date - 60; });
  const std::string place = fmt::format("{}/{}/{}", message.chat.room, message.chat.topic, message.sender);
  if (const auto found = unfinished.find(place); found != unfinished.end() && found->second.album == reading.album) {
    const double gap = reading.date - found->second.date;
    reading.is_for_me = reading.is_for_me || !reading.album.empty() || (gap >= 0 && gap <= most_seconds_apart);
  }
  if (reading.is_for_me && (!reading.album.empty() || message.text.size() >= shortest_cut_piece))
    unfinished[place] = {reading.album, reading.date};
}

std::vector<Reading> read_joined(const Json& updates, const Identity& me) {
  std::vector<Reading> readings;
  for (const Json& update : updates) {
    std::optional<Reading> next = read_update(update, me);
    if (!next) continue;
    const Incoming& part = next->incoming;
    const auto earlier = std::find_if(readings.rbegin(), readings.rend(), [&part](const Reading& one) {
      const Chat& chat = one.incoming.chat;
      return one.incoming.sender == part.sender && chat.room == part.chat.room && chat.topic == part.chat.topic;
    });
    if (earlier != readings.rend() && continues(*next, *earlier)) {
      append(*earlier, std::move(*next));
    } else {
      readings.push_back(std::move(*next));
    }
  }
  return readings;
}

}  // namespace

std::vector<Incoming> read_updates(const Json& updates, const Identity& me, UnfinishedMessages& unfinished) {
  std::vector<Incoming> messages;
  for (Reading& reading : read_joined(updates, me)) {
    follow_unfinished(reading, unfinished);
    if (reading.is_for_me) messages.push_back(std::move(reading.incoming));
  }
  return messages;
}

bool may_be_continued(const Json& updates, const Identity& me) {
  const std::vector<Reading> readings = read_joined(updates, me);
  const auto is_open = [](const Reading& one) {
    return !one.incoming.is_edit && (one.is_for_me || !one.album.empty());
  };
  return std::ranges::any_of(readings, is_open) && std::ranges::none_of(readings, &Reading::is_command);
}

Json address_of(const Chat& chat) {
  Json parameters{{"chat_id", number(chat.room)}};
  if (!chat.topic.empty()) parameters["message_thread_id"] = number(chat.topic);
  return parameters;
}

Json address_of(const Outgoing& message) {
  Json parameters = address_of(message.chat);
  if (is_group(message.chat) && message.piece == 0 && !message.reply_to.empty())
    parameters["reply_parameters"] = {{"message_id", number(message.reply_to)}, {"allow_sending_without_reply", true}};
  return parameters;
}

Json write_message(const Outgoing& message) {
  Json parameters = address_of(message);
  parameters["text"] = message.content.text;
  for (const StyledText::Span& span : message.content.spans)
    parameters["entities"].push_back(entity_of(span, message.content.text));
  // A preview would fetch whatever URL a model was talked into writing.
  parameters["link_preview_options"] = {{"is_disabled", true}};
  for (const Button& button : message.buttons)
    parameters["reply_markup"]["inline_keyboard"][0].push_back(
        {{"text", button.label}, {"callback_data", button.value}});
  return parameters;
}

Json write_edit(const Outgoing& message) {
  Json parameters = write_message(message);
  parameters.erase("message_thread_id");
  parameters.erase("reply_parameters");
  parameters["message_id"] = number(message.draft);
  return parameters;
}

Json address_of_draft(const Chat& chat, const std::string& draft) {
  Json parameters = address_of(chat);
  parameters["draft_id"] = number(draft);
  return parameters;
}

Json address_of_message(const Chat& chat, const std::string& message_id) {
  return {{"chat_id", number(chat.room)}, {"message_id", number(message_id)}};
}

Json write_menu(const std::vector<MenuEntry>& menu) {
  constexpr std::size_t max_commands = 100;
  Json commands = Json::array();
  for (const MenuEntry& entry : menu) {
    const bool is_taken = entry.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
    if (!is_taken || commands.size() == max_commands) continue;
    const std::string help = entry.help.empty() ? entry.name : entry.help;
    commands.push_back({{"command", entry.name}, {"description", std::string(shorten(help, 256))}});
  }
  return {{"commands", std::move(commands)}};
}

Error failure_of(const ApiResponse& response, std::string_view method) {
  const Json body = response.json();
  const std::string words =
      fmt::format("{} got {} {}", method, response.status, whole_words(text_field(body, {"description"}), 300));
  if (response.status == 401 || response.status == 404)
    return {Errc::unauthorized, words + "; check `token` and `url`. @BotFather shows the token under /mybots"};
  if (response.status == 409) return {Errc::unavailable, words + "; only one program may use a token"};
  // Only Telegram's own word is final, and not that of a proxy before it.
  if ((response.status == 400 || response.status == 403) && field(body, {"ok"}) == false)
    return {Errc::request_refused, words};
  Error error(response.status == 429 ? Errc::rate_limited : Errc::unavailable, words);
  const Json& seconds = field(body, {"parameters", "retry_after"});
  error.set_retry_after(seconds.is_number_integer() ? std::chrono::seconds(seconds.get<int>()) : response.retry_after);
  return error;
}

}  // namespace confab::telegram
