#include "wire.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace confab::telegram {
namespace {

constexpr std::array unreadable_kinds{"animation", "audio",   "contact", "dice",  "document",   "location",
                                      "poll",      "sticker", "story",   "video", "video_note", "voice"};

std::string lowered(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char byte) { return static_cast<char>(std::tolower(byte)); });
  return text;
}

bool is_in_name(std::string_view text, std::size_t at) {
  return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
}

/// Whether `text` is a command or names the bot. Takes the name out of a command, and off the text's start.
bool take_address(std::string& text, const Identity& me) {
  const std::string handle = lowered('@' + me.username);
  const std::string folded = lowered(text);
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

bool is_for_me(const Json& message, const Identity& me) {
  const auto is_me = [&](const Json& entity) { return text_field(entity, {"user", "id"}) == me.id; };
  // Every message of a topic replies to the one that opened it.
  const bool replies = text_field(message, {"reply_to_message", "from", "id"}) == me.id &&
                       field(message, {"reply_to_message", "forum_topic_created"}).is_null();
  return replies || std::ranges::any_of(field(message, {"entities"}), is_me) ||
         std::ranges::any_of(field(message, {"caption_entities"}), is_me);
}

std::string image_of(const Json& message) {
  const Json& sizes = field(message, {"photo"});
  const auto is_narrower = [](const Json& a, const Json& b) { return field(a, {"width"}) < field(b, {"width"}); };
  if (!sizes.empty()) return text_field(*std::max_element(sizes.begin(), sizes.end(), is_narrower), {"file_id"});
  return text_field(message, {"document", "mime_type"}).starts_with("image/")
             ? text_field(message, {"document", "file_id"})
             : "";
}

/// Ids are numbers on the wire.
Json number(const std::string& id) {
  std::int64_t value = 0;
  const char* end = id.data() + id.size();
  const auto [rest, fault] = std::from_chars(id.data(), end, value);
  return fault == std::errc() && rest == end ? Json(value) : Json(id);
}

std::size_t utf16_length(std::string_view text) {
  std::size_t length = 0;
  for (const unsigned char byte : text) length += byte >= 0xF0 ? 2 : (byte & 0xC0) != 0x80 ? 1 : 0;
  return length;
}

Json entity_of(const StyledText::Span& span, std::string_view text) {
  constexpr std::array types{"bold", "italic", "strikethrough", "code", "pre", "blockquote", "text_link"};
  Json entity{{"type", types.at(static_cast<std::size_t>(span.style))},
              {"offset", utf16_length(text.substr(0, span.begin))},
              {"length", utf16_length(text.substr(span.begin, span.end - span.begin))}};
  if (!span.detail.empty()) entity[span.style == StyledText::Style::link ? "url" : "language"] = span.detail;
  return entity;
}

}  // namespace

std::optional<Incoming> read_update(const Json& update, const Identity& me) {
  const Json& message = field(update, {"message"});
  // When someone writes in the name of a group or a channel, `from` is a stand-in that all such people share.
  const Json& author = field(message, {message.contains("sender_chat") ? "sender_chat" : "from"});
  if (author.is_null() || field(author, {"is_bot"}) == true) return std::nullopt;
  const std::string room = text_field(message, {"chat", "id"});
  const std::string sender = text_field(author, {"id"});
  const bool is_direct = text_field(message, {"chat", "type"}) == "private";
  const bool is_in_topic = field(message, {"is_topic_message"}) == true;
  const std::string name = text_field(author, {"first_name"}) + text_field(author, {"title"});
  const std::string last_name = text_field(author, {"last_name"});
  const std::string message_id = text_field(message, {"message_id"});
  // After a silent week update ids start anew, at random.
  Incoming incoming{
      .id = fmt::format("{}:{}:{}", me.id, text_field(update, {"update_id"}), message_id),
      .chat = {is_direct ? sender : room, room, is_in_topic ? text_field(message, {"message_thread_id"}) : ""},
      .sender = sender,
      .sender_name = name + (last_name.empty() ? "" : ' ' + last_name),
      .text = text_field(message, {"text"}) + text_field(message, {"caption"}),
      .reply_to = message_id};
  if (!take_address(incoming.text, me) && !is_direct && !is_for_me(message, me)) return std::nullopt;
  // A client sends it when a chat is first opened.
  if (incoming.text == "/start" || incoming.text.starts_with("/start ")) incoming.text = "/help";

  const auto* kind = std::ranges::find_if(unreadable_kinds, [&](const char* key) { return message.contains(key); });
  if (std::string image = image_of(message); !image.empty()) {
    incoming.images.push_back(std::move(image));
  } else if (kind != unreadable_kinds.end()) {
    incoming.text +=
        fmt::format("{}[An attachment that cannot be opened: {}]", incoming.text.empty() ? "" : "\n", *kind);
  }
  if (incoming.text.empty() && incoming.images.empty()) return std::nullopt;
  return incoming;
}

Json address_of(const Chat& chat) {
  Json parameters{{"chat_id", number(chat.room)}};
  if (!chat.topic.empty()) parameters["message_thread_id"] = number(chat.topic);
  return parameters;
}

Json write_message(const Outgoing& message) {
  Json parameters = address_of(message.chat);
  parameters["text"] = message.content.text;
  for (const StyledText::Span& span : message.content.spans)
    parameters["entities"].push_back(entity_of(span, message.content.text));
  // A preview would fetch whatever URL a model was talked into writing.
  parameters["link_preview_options"] = {{"is_disabled", true}};
  if (message.chat.room.starts_with('-') && message.piece == 0 && !message.reply_to.empty())
    parameters["reply_parameters"] = {{"message_id", number(message.reply_to)}, {"allow_sending_without_reply", true}};
  return parameters;
}

Error failure_of(const ApiResponse& response, std::string_view method) {
  const Json body = response.json();
  const std::string words =
      fmt::format("{} got {} {}", method, response.status, shorten(text_field(body, {"description"}), 300));
  if (response.status == 401 || response.status == 404)
    return {Errc::unauthorized, words + "; check `token` and `url`"};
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
