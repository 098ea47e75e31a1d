#include "messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/chat_words.hpp"
#include "common/tagged_text.hpp"
#include "markup.hpp"

namespace confab::discord {
namespace {

std::optional<std::string> words_for_tag(std::string_view tag, const Json& message, const Identity& me) {
  if (tag.starts_with(':') || tag.starts_with("a:")) {
    const std::size_t name = tag.find(':');
    return std::string(tag.substr(name, tag.rfind(':') + 1 - name));
  }
  if (!tag.starts_with('@')) return std::nullopt;
  tag.remove_prefix(tag.starts_with("@!") || tag.starts_with("@&") ? 2 : 1);
  if (!tag.empty() && (tag == me.id || tag == me.role)) return '@' + me.name;
  for (const Json& user : field(message, {"mentions"})) {
    if (text_field(user, {"id"}) == tag) return '@' + name_of(user);
  }
  return std::nullopt;
}

/// Other kinds of embed are previews of the links in the text.
void add_embed(const Json& embed, std::string& text) {
  if (text_field(embed, {"type"}) != "rich") return;
  add_line(text, text_field(embed, {"title"}));
  add_line(text, text_field(embed, {"description"}));
  for (const Json& entry : field(embed, {"fields"}))
    add_line(text, fmt::format("{}: {}", text_field(entry, {"name"}), text_field(entry, {"value"})));
}

ChatContent read_content(const Json& message, std::string_view text, const Identity& me) {
  ChatContent content{.text =
                          replace_tags(text, [&](std::string_view tag) { return words_for_tag(tag, message, me); })};
  for (const Json& file : field(message, {"attachments"})) {
    content.add({text_field(file, {"url"}), text_field(file, {"filename"}), text_field(file, {"content_type"}),
                 stated_size(field(file, {"size"}))});
  }
  for (const Json& sticker : field(message, {"sticker_items"}))
    add_line(content.text, fmt::format("[A sticker: {}]", text_field(sticker, {"name"})));
  if (const Json& poll = field(message, {"poll"}); !poll.is_null()) {
    add_line(content.text, fmt::format("[A poll: {}]", text_field(poll, {"question", "text"})));
    for (const Json& answer : field(poll, {"answers"}))
      add_line(content.text, "- " + text_field(answer, {"poll_media", "text"}));
  }
  return content;
}

/// A forward has no author.
QuotedMessage quotation_of(QuotedMessage::Kind kind, const Json& message, const Identity& me) {
  ChatContent content = read_content(message, text_field(message, {"content"}), me);
  for (const Json& embed : field(message, {"embeds"})) add_embed(embed, content.text);
  return {.kind = kind,
          .author = name_of(field(message, {"author"})),
          .is_from_bot = text_field(message, {"author", "id"}) == me.id,
          .text = std::move(content.text),
          .images = std::move(content.images),
          .files = std::move(content.files)};
}

void add_forwards(const Json& message, const Identity& me, std::vector<QuotedMessage>& quotations) {
  for (const Json& snapshot : field(message, {"message_snapshots"}))
    quotations.push_back(quotation_of(QuotedMessage::Kind::forward, field(snapshot, {"message"}), me));
}

std::string description_of(const std::string& words, const char* otherwise) {
  return words.empty() ? otherwise : std::string(shorten(words, 100));
}

}  // namespace

std::uint64_t number_of(const std::string& id) {
  std::uint64_t number = 0;
  std::from_chars(id.data(), id.data() + id.size(), number);
  return number;
}

std::string name_of(const Json& user) {
  const std::string shown = text_field(user, {"global_name"});
  return shown.empty() ? text_field(user, {"username"}) : shown;
}

Chat chat_in(const Json& channel, const std::string& sender) {
  constexpr int direct = 1;
  constexpr int announcement_thread = 10;
  constexpr int public_thread = 11;
  const std::string room = text_field(channel, {"id"});
  const Json& type = field(channel, {"type"});
  if (type == direct) return {.id = sender, .room = room};
  // A private thread is a group by itself, since topics share their group's memory.
  if (type == announcement_thread || type == public_thread) return {text_field(channel, {"parent_id"}), room, room};
  return {.id = room, .room = room};
}

bool is_from_person(const Json& message) {
  constexpr int ordinary = 0;
  constexpr int reply = 19;
  const Json& type = field(message, {"type"});
  return (type == ordinary || type == reply) && message.contains("author") && !message.contains("webhook_id") &&
         field(message, {"author", "bot"}) != true && field(message, {"author", "system"}) != true;
}

bool addresses(const Json& message, const Identity& me) {
  const auto is_me = [&me](const Json& user) { return text_field(user, {"id"}) == me.id; };
  const auto is_my_role = [&me](const Json& role) { return role == me.role; };
  return is_me(field(message, {"referenced_message", "author"})) ||
         std::ranges::any_of(field(message, {"mentions"}), is_me) ||
         std::ranges::any_of(field(message, {"mention_roles"}), is_my_role);
}

Incoming read_message(const Json& message, Chat chat, const Identity& me) {
  const std::string written = text_field(message, {"content"});
  std::string_view text = written;
  for (const std::string& address : {"<@" + me.id, "<@!" + me.id, "<@&" + me.role})
    text = without_leading_tag(text, address + '>');
  ChatContent content = read_content(message, text, me);
  const std::string id = text_field(message, {"id"});
  Incoming incoming{.id = id,
                    .chat = std::move(chat),
                    .sender = text_field(message, {"author", "id"}),
                    .sender_name = name_of(field(message, {"author"})),
                    .text = std::move(content.text),
                    .images = std::move(content.images),
                    .reply_to = id,
                    .files = std::move(content.files),
                    .message_id = id};
  if (const Json& replied = field(message, {"referenced_message"}); replied.is_object()) {
    incoming.quotations.push_back(quotation_of(QuotedMessage::Kind::reply, replied, me));
    // In a group, only a reply can bring a forward to the bot.
    add_forwards(replied, me, incoming.quotations);
  }
  add_forwards(message, me, incoming.quotations);
  return incoming;
}

const Json& sender_of(const Json& interaction) {
  return interaction.contains("member") ? field(interaction, {"member", "user"}) : field(interaction, {"user"});
}

std::optional<Incoming> read_interaction(const Json& interaction, Chat chat) {
  constexpr int command = 2;
  constexpr int press = 3;
  Incoming incoming{.id = text_field(interaction, {"id"}),
                    .chat = std::move(chat),
                    .sender = text_field(sender_of(interaction), {"id"}),
                    .sender_name = name_of(sender_of(interaction))};
  const Json& type = field(interaction, {"type"});
  if (type == command) {
    incoming.text = '/' + text_field(interaction, {"data", "name"});
    for (const Json& option : field(interaction, {"data", "options"}))
      incoming.text += ' ' + text_field(option, {"value"});
    return incoming;
  }
  if (type != press) return std::nullopt;
  incoming.pressed = text_field(interaction, {"data", "custom_id"});
  incoming.reply_to = incoming.message_id = text_field(interaction, {"message", "id"});
  return incoming;
}

Json write_message(const Outgoing& message) {
  constexpr int action_row = 1;
  constexpr int button = 2;
  constexpr int grey = 2;
  // A preview would fetch whatever URL a model was talked into writing.
  constexpr int suppress_embeds = 4;
  Json buttons = Json::array();
  for (const Button& one : message.buttons)
    buttons.push_back({{"type", button}, {"style", grey}, {"label", shorten(one.label, 80)}, {"custom_id", one.value}});
  Json rows = Json::array();
  if (!buttons.empty()) rows.push_back({{"type", action_row}, {"components", std::move(buttons)}});
  return {{"content", write_markup(message.content)},
          {"components", std::move(rows)},
          {"flags", suppress_embeds},
          {"allowed_mentions", {{"parse", Json::array()}}}};
}

Json write_commands(const std::vector<MenuEntry>& menu) {
  constexpr std::size_t max_commands = 100;
  constexpr int text_option = 3;
  const auto is_capital = [](unsigned char byte) { return std::isupper(byte) != 0; };
  Json commands = Json::array();
  for (const MenuEntry& entry : menu) {
    if (!is_plain_name(entry.name, 32) || std::ranges::any_of(entry.name, is_capital)) continue;
    // In servers that have the bot, and in direct chats with it: nowhere else can it answer.
    Json command{{"name", entry.name},
                 {"description", description_of(entry.help, "A command.")},
                 {"contexts", Json::array({0, 1})},
                 {"integration_types", Json::array({0})}};
    if (!entry.argument.empty()) {
      const Json option{{"type", text_option}, {"name", "text"}, {"description", description_of(entry.argument, "")}};
      command["options"].push_back(option);
    }
    if (commands.size() < max_commands) commands.push_back(std::move(command));
  }
  return commands;
}

}  // namespace confab::discord
