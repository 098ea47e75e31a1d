#include "content.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <optional>

#include "common/tagged_text.hpp"

namespace confab::slack {
namespace {

std::string name_in(const Names& names, const std::string& id) {
  const auto found = names.find(id);
  return found == names.end() ? id : found->second;
}

std::string words_for_tag(std::string_view tag, const Names& names) {
  const std::size_t bar = tag.find('|');
  const std::string target(tag.substr(0, bar));
  std::string label(bar == std::string_view::npos ? "" : tag.substr(bar + 1));
  if (target.starts_with('@')) return '@' + (label.empty() ? name_in(names, target.substr(1)) : label);
  if (target.starts_with('#')) return label.empty() ? target : '#' + label;
  if (target.starts_with('!')) return label.empty() ? '@' + target.substr(1) : label;
  if (label.empty()) return std::string(tag.substr(0, bar));
  // Slack makes a link of a typed address or phone number, by putting a scheme before it.
  const bool was_typed = target == label || target.ends_with("//" + label) || target.ends_with(':' + label);
  return was_typed ? label : fmt::format("[{}]({})", label, target);
}

void add_files(const Json& message, ChatContent& content) {
  for (const Json& file : field(message, {"files"})) {
    const std::string name = text_field(file, {"name"});
    if (field(file, {"is_external"}) == true) {
      add_line(content.text, unopened_attachment("a file on another service", name));
    } else if (field(file, {"mode"}) != "tombstone") {
      // A voice clip from a phone may be called a video.
      const bool is_voice = field(file, {"subtype"}) == "slack_audio";
      content.add({text_field(file, {"id"}), name, is_voice ? "" : text_field(file, {"mimetype"}),
                   stated_size(field(file, {"size"}))});
    }
  }
}

bool is_copy_of_message(const Json& attachment) {
  return field(attachment, {"is_share"}) == true || field(attachment, {"is_msg_unfurl"}) == true;
}

}  // namespace

std::set<std::string> mentioned_in(std::string_view text) {
  std::set<std::string> ids;
  replace_tags(text, [&ids](std::string_view tag) -> std::optional<std::string> {
    if (tag.starts_with('@')) ids.emplace(tag.substr(0, tag.find('|')).substr(1));
    return std::nullopt;
  });
  return ids;
}

std::string read_text(std::string_view text, const Names& names) {
  std::string words = replace_tags(text, [&names](std::string_view tag) { return words_for_tag(tag, names); });
  boost::replace_all(words, "&lt;", "<");
  boost::replace_all(words, "&gt;", ">");
  boost::replace_all(words, "&amp;", "&");
  return words;
}

ChatContent read_content(const Json& message, const Names& names, const std::string& me) {
  const std::string text = text_field(message, {"text"});
  ChatContent content{.text = read_text(without_leading_tag(text, fmt::format("<@{}>", me)), names)};
  add_files(message, content);
  return content;
}

QuotedMessage quotation_of(QuotedMessage::Kind kind, const Json& message, const Names& names, const std::string& me) {
  ChatContent content{.text = read_text(text_field(message, {"text"}), names)};
  add_files(message, content);
  // Many apps put their alerts there.
  for (const Json& attachment : field(message, {"attachments"})) {
    if (attachment.contains("from_url")) continue;
    for (const char* key : {"pretext", "title", "text"})
      add_line(content.text, read_text(text_field(attachment, {key}), names));
  }
  const std::string author = text_field(message, {"user"}) + text_field(message, {"author_id"});
  const std::string name = text_field(message, {"author_name"}) + text_field(message, {"username"});
  return {.kind = kind,
          .author = name.empty() ? name_in(names, author) : name,
          .is_from_bot = author == me,
          .text = std::move(content.text),
          .images = std::move(content.images),
          .files = std::move(content.files)};
}

std::vector<QuotedMessage> forwards_in(const Json& message, const Names& names, const std::string& me) {
  std::vector<QuotedMessage> forwards;
  for (const Json& attachment : field(message, {"attachments"})) {
    if (is_copy_of_message(attachment))
      forwards.push_back(quotation_of(QuotedMessage::Kind::forward, attachment, names, me));
  }
  return forwards;
}

}  // namespace confab::slack
