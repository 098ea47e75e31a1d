#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "log/foreign/format.hpp"
#include "log/foreign/values.hpp"
#include "log/history/log_message.hpp"

namespace confab::foreign {
namespace {

class TelegramDesktop final : public Format {
 public:
  TelegramDesktop()
      : Format({.program = "Telegram",
                .id_prefix = "telegram",
                .telling = {"messages/from_id", "messages/actor_id", "messages/text_entities", "personal_information",
                            "chats/list", "left_chats/list", "frequent_contacts/list", "profile_pictures"},
                .kept = {"id", "name", "type", "personal_information/user_id"},
                .messages = {"messages"},
                .lists = {"chats/list", "left_chats/list"},
                .is_numbered = true}) {}

  [[nodiscard]] Heading heading(const Json& header, Ends) const override {
    constexpr std::string_view login_codes = "777000";
    constexpr std::string_view bot_father = "93372553";
    const std::string type = text_at(header, "type");
    const std::string id = text_at(header, "id");
    const std::string name = type == "saved_messages" ? "Saved Messages" : text_at(header, "name");
    // People, small groups and channels are numbered apart. A group's type changes when it is made public.
    const bool is_channel = type.ends_with("_supergroup") || type.ends_with("_channel");
    const std::string_view kind = is_channel ? "channel" : type == "private_group" ? "chat" : "user";
    return {.id = fmt::format("{}{}", kind, id.empty() ? " " + name : id),
            .title = name,
            .is_secret = type == "verification_codes" || (kind == "user" && (id == login_codes || id == bot_father))};
  }

  /// `date` is in the zone of the computer that made the export, and is all that old ones have.
  [[nodiscard]] Stamp stamp(const Json& message) const override {
    return {.id = text_at(message, "id"),
            .time = time_in(member(message, message.contains("date_unixtime") ? "date_unixtime" : "date")),
            .may_be_edited = message.contains("edited")};
  }

  [[nodiscard]] std::optional<Said> decode(const Json& message, const Setting& setting) const override {
    if (const std::string type = text_at(message, "type"); type == "service" || type == "unsupported") {
      ++setting.skipped[type == "service" ? Skipped::notices : Skipped::other_media];
      return std::nullopt;
    }
    Said said = speaker_of(message, setting);
    add_words(member(message, "text"), said.text);
    add_words(member(message, "rich_message"), said.text);
    add_words(member(member(message, "poll"), "question"), said.text);
    if (message.contains("photo")) said.files.push_back({.path = text_at(message, "photo")});
    constexpr std::array others{"media_type", "location_information", "contact_information", "todo_list"};
    if (std::ranges::any_of(others, [&](const char* key) { return message.contains(key); })) {
      ++setting.skipped[Skipped::other_media];
      if (said.text.empty()) return std::nullopt;
    } else if (message.contains("file")) {
      said.files.push_back({.name = text_at(message, "file_name"), .path = text_at(message, "file")});
    }
    return said;
  }

 private:
  /// Only a bot, in the chat with it, is the assistant. Whatever is not the owner's own bears a name.
  static Said speaker_of(const Json& message, const Setting& setting) {
    const std::string chat = text_at(setting.header, "id");
    const std::string type = text_at(setting.header, "type");
    const std::string name = text_at(message, "from");
    std::string sender = text_at(message, "from_id");
    if (sender.starts_with("user")) sender.erase(0, std::string_view("user").size());
    const bool is_peer = chat.empty() || sender.empty() ? name == text_at(setting.header, "name") : sender == chat;
    if (type == "bot_chat" && is_peer) return {.role = Role::assistant};

    const std::string author = "telegram:" + std::string(shorten(sender, limits::id_bytes / 2));
    const bool is_of_two = type == "bot_chat" || type == "personal_chat";
    const bool is_own = type == "saved_messages" || (is_of_two && !is_peer) || setting.person.contains(author) ||
                        (!sender.empty() && sender == text_at(setting.header, "personal_information/user_id"));
    Said said;
    if (!is_own) said = {.author = author, .speaker = name.empty() ? "Someone" : name};
    if (message.contains("forwarded_from")) {
      const std::string origin = text_at(message, "forwarded_from");
      said.speaker +=
          fmt::format("{} from {}", is_own ? "Forwarded" : ", forwarded", origin.empty() ? "someone" : origin);
    }
    return said;
  }

  /// A text is a string, or pieces that have a `text` in turn. A rich one has those in blocks, lists and tables.
  static void add_words(const Json& value, std::string& text) {
    if (value.is_string()) text += value.get_ref<const std::string&>();
    if (value.is_array()) {
      for (const Json& piece : value) add_words(piece, text);
    }
    if (!value.is_object() || text_at(value, "type") == "thinking") return;
    add_words(member(value, "text"), text);
    if (const std::string link = text_at(value, "href"); !link.empty()) text += fmt::format(" ({})", link);
    for (const char* key : {"blocks", "items", "rows", "cells"}) {
      for (const Json& block : list_at(value, key)) {
        if (!text.empty() && !text.ends_with('\n')) text += '\n';
        add_words(block, text);
      }
    }
  }
};

}  // namespace

const Format& telegram() {
  static const TelegramDesktop format;
  return format;
}

}  // namespace confab::foreign
