#include "events.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "content.hpp"

namespace confab::matrix {
namespace {

using Style = StyledText::Style;

/// A mention shows in the body as the user's id, or as their name with a colon.
std::string_view without_address(std::string_view body, const Room& room) {
  const std::string& name = room.members.at(room.me);
  for (const std::string& address : {room.me + ':', room.me + ' ', name + ':', name + " /"}) {
    if (address.size() < 3 || !body.starts_with(address)) continue;
    const std::size_t rest = body.find_first_not_of(' ', address.size() - (address.ends_with('/') ? 1 : 0));
    if (rest != std::string_view::npos) return body.substr(rest);
  }
  return body;
}

/// Matrix has no mark for a forward yet. Some clients add one that is proposed. Null if there is none.
const Json& forward_mark(const Json& content) {
  for (const char* key : {"org.matrix.msc4553.forwarded", "com.famedly.app.forwarded"}) {
    if (content.contains(key)) return content[key];
  }
  return field(content, {"m.forwarded"});
}

QuotedMessage quotation_by(const std::string& author, QuotedMessage::Kind kind, Content content, const Room& room) {
  return {.kind = kind,
          .author = room.name_of(author),
          .is_from_bot = author == room.me,
          .text = std::move(content.text),
          .images = std::move(content.images),
          .files = std::move(content.files)};
}

void append_escaped(std::string& html, std::string_view text, bool keeps_lines) {
  for (const char byte : text) {
    switch (byte) {
      case '&':
        html += "&amp;";
        break;
      case '<':
        html += "&lt;";
        break;
      case '>':
        html += "&gt;";
        break;
      case '"':
        html += "&quot;";
        break;
      case '\n':
        html += keeps_lines ? "\n" : "<br>";
        break;
      default:
        html += byte;
    }
  }
}

/// Writes a text both as HTML and as the plain body, in which a link's URL follows its words.
class BodyWriter {
 public:
  explicit BodyWriter(const StyledText& content) : text_(content.text) {
    for (const StyledText::Span& span : content.spans) {
      close_up_to(span.begin);
      // A client would show such a link as a mention.
      if (!span.detail.starts_with("https://matrix.to/") && !span.detail.starts_with("http://matrix.to/")) open(span);
    }
    close_up_to(text_.size());
  }

  std::string html;
  std::string plain;

 private:
  static constexpr std::array tags{"strong", "em", "del", "code", "code", "blockquote", "a"};
  static const char* tag_of(const StyledText::Span& span) { return tags.at(static_cast<std::size_t>(span.style)); }
  static bool is_block(const StyledText::Span& span) {
    return span.style == Style::code_block || span.style == Style::quote;
  }

  void open(const StyledText::Span& span) {
    // A block brings its own line breaks.
    while (is_block(span) && html.ends_with("<br>")) html.resize(html.size() - 4);
    html += fmt::format("{}<{}", span.style == Style::code_block ? "<pre>" : "", tag_of(span));
    if (!span.detail.empty()) {
      html += span.style == Style::link ? " href=\"" : " class=\"language-";
      append_escaped(html, span.detail, true);
      html += '"';
    }
    html += '>';
    open_.push_back(&span);
  }

  void close_up_to(std::size_t position) {
    for (; !open_.empty() && open_.back()->end <= position; open_.pop_back()) {
      const StyledText::Span& span = *open_.back();
      write_up_to(span.end);
      html += fmt::format("</{}>{}", tag_of(span), span.style == Style::code_block ? "</pre>" : "");
      is_after_block_ = is_block(span);
      if (span.style == Style::link && !span.detail.ends_with(text_.substr(span.begin, span.end - span.begin)))
        plain += fmt::format(" ({})", span.detail);
    }
    write_up_to(position);
  }

  void write_up_to(std::size_t position) {
    std::string_view run = text_.substr(written_, position - written_);
    written_ = position;
    if (run.empty()) return;
    plain += run;
    if (std::exchange(is_after_block_, false)) run.remove_prefix(std::min(run.find_first_not_of('\n'), run.size()));
    append_escaped(html, run, !open_.empty() && open_.back()->style == Style::code_block);
  }

  std::string_view text_;
  std::size_t written_ = 0;
  std::vector<const StyledText::Span*> open_;
  bool is_after_block_ = false;
};

/// A server that knows no `m.mentions` looks for this in the body, code and all.
std::string without_room_ping(std::string body) {
  const auto is_same = [](unsigned char byte, char lower) { return std::tolower(byte) == lower; };
  for (std::size_t at = body.find('@'); at != std::string::npos; at = body.find('@', at + 1)) {
    if (std::ranges::equal(body.substr(at + 1, 4), std::string_view("room"), is_same)) body.insert(at + 1, "\u2060");
  }
  return body;
}

}  // namespace

std::optional<Incoming> read_event(const Json& event, const Room& room) {
  const std::string sender = text_field(event, {"sender"});
  const Json& content = field(event, {"content"});
  const Json& relation = field(content, {"m.relates_to"});
  if (sender == room.me) return std::nullopt;

  Incoming message{.id = text_field(event, {"event_id"}),
                   .chat = {room.is_direct_with(sender) ? sender : room.id, room.id},
                   .sender = sender};
  if (field(event, {"type"}) == "m.room.encrypted") {
    message.apology = "I cannot read encrypted rooms. Invite me to a room without encryption.";
    return message;
  }
  // Without the edit that a server may add, which comes as an event of its own.
  Content read = read_content({{"type", field(event, {"type"})}, {"content", content}});
  if (read.is_empty() || field(content, {"msgtype"}) == "m.notice") return std::nullopt;
  message.message_id = message.id;
  if (const auto member = room.members.find(sender); member != room.members.end()) message.sender_name = member->second;
  const std::string thread = field(relation, {"rel_type"}) == "m.thread" ? text_field(relation, {"event_id"}) : "";
  message.reply_to = dump_json({{"event", message.id}, {"thread", shorten(thread, 255)}});
  if (const Json& forward = forward_mark(content); forward.is_object()) {
    message.quotations.push_back(
        quotation_by(text_field(forward, {"sender"}), QuotedMessage::Kind::forward, std::move(read), room));
  } else {
    message.text = without_address(read.text, room);
    message.images = std::move(read.images);
    message.files = std::move(read.files);
  }
  return message;
}

std::string edited_event(const Json& event) {
  const Json& relation = field(event, {"content", "m.relates_to"});
  return field(relation, {"rel_type"}) == "m.replace" ? text_field(relation, {"event_id"}) : "";
}

Json as_edited(const Json& original, const Json& edit) {
  const Json& before = field(original, {"content"});
  Json content = field(edit, {"content", "m.new_content"});
  const auto is_same = [&](const char* key) { return field(original, {key}) == field(edit, {key}); };
  if (!is_same("sender") || !is_same("type") || before.empty() || !edited_event(original).empty() ||
      !content.is_object())
    return nullptr;
  // An edit cannot change what a message replies to.
  content["m.relates_to"] = field(before, {"m.relates_to"});
  Json edited = original;
  edited["content"] = std::move(content);
  return edited;
}

bool mentions(const Json& event, const std::string& user) {
  const Json& listed = field(event, {"content", "m.mentions", "user_ids"});
  const std::string html = text_field(event, {"content", "formatted_body"});
  return std::find(listed.begin(), listed.end(), user) != listed.end() ||
         without_quotation(text_field(event, {"content", "body"})).find(user) != std::string_view::npos ||
         html_without_quotation(html).find("matrix.to/#/" + user) != std::string_view::npos;
}

std::string replied_event(const Json& event) {
  return text_field(event, {"content", "m.relates_to", "m.in_reply_to", "event_id"});
}

std::string referred_event(const Json& event) {
  const Json& relation = field(event, {"content", "m.relates_to"});
  // In a thread, a message that its sender made no reply still names the latest one, for clients without threads.
  const bool is_reply = relation.contains("m.in_reply_to") && field(relation, {"is_falling_back"}) != true;
  return field(relation, {"rel_type"}) == "m.thread" && !is_reply ? text_field(relation, {"event_id"})
                                                                  : replied_event(event);
}

QuotedMessage quote_referred(const Json& event, const Json& referred, const Room& room) {
  Content content = read_content(referred);
  if (referred.is_null()) {
    const std::string body = text_field(event, {"content", "body"});
    content.text = body.substr(0, body.size() - without_quotation(body).size());
  }
  if (content.is_empty()) content.text = "[A message that cannot be read]";
  return quotation_by(text_field(referred, {"sender"}), QuotedMessage::Kind::reply, std::move(content), room);
}

Json write_content(const Outgoing& message) {
  const BodyWriter body(message.content);
  // Bots do not answer a notice, so two cannot talk for ever. But a notice rings no phone, as a reminder must.
  Json content{{"msgtype", message.reply_to.empty() ? "m.text" : "m.notice"},
               {"body", without_room_ping(body.plain)},
               {"m.mentions", Json::object()}};
  if (!message.content.spans.empty()) {
    content["format"] = "org.matrix.custom.html";
    content["formatted_body"] = body.html;
  }
  if (message.reply_to.empty()) return content;
  const Json origin = parse_json(message.reply_to);
  const Json reply{{"event_id", origin.at("event")}};
  if (!text_field(origin, {"thread"}).empty()) {
    content["m.relates_to"] = {{"rel_type", "m.thread"},
                               {"event_id", origin.at("thread")},
                               {"is_falling_back", true},
                               {"m.in_reply_to", reply}};
  } else if (message.piece == 0 && message.chat.id == message.chat.room) {
    content["m.relates_to"] = {{"m.in_reply_to", reply}};
  }
  return content;
}

Json write_edit(const Outgoing& message) {
  constexpr std::size_t max_content_bytes = 60'000;
  Json content = write_content(message);
  content.erase("m.relates_to");
  Json edit{{"msgtype", content.at("msgtype")},
            {"body", "* " + text_field(content, {"body"})},
            {"m.mentions", Json::object()},
            {"m.new_content", content},
            {"m.relates_to", {{"rel_type", "m.replace"}, {"event_id", message.draft}}}};
  // This third copy is only for clients that know no edits.
  if (dump_json(edit).size() > max_content_bytes) edit["body"] = "* …";
  return edit;
}

Json write_file_content(const Outgoing& message, const Attachment& file, const std::string& uri) {
  Json content = write_content(message);
  const std::string_view type = file.media_type;
  const bool is_picture = is_image_type(type);
  content["msgtype"] = "m.file";
  if (is_picture) content["msgtype"] = "m.image";
  if (type.starts_with("audio/")) content["msgtype"] = "m.audio";
  content["filename"] = file.name;
  content["url"] = uri;
  content["info"] = {{"mimetype", file.media_type}, {"size", file.bytes->size()}};
  return content;
}

}  // namespace confab::matrix
