#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>

namespace confab {

/// What is left out of another program's export.
enum class Skipped : std::uint8_t {
  other_branches,
  hidden,
  tools,
  reasoning,
  notices,
  empty_messages,
  empty_conversations,
  secret_chats,
  too_long,
  missing_files,
  other_media,
  erased,
  expired,
};

using SkipCounts = std::map<Skipped, std::uint64_t>;

struct SkippedName {
  /// In JSON.
  std::string_view key;
  std::string_view words;
};

inline SkippedName name_of(Skipped kind) {
  constexpr std::array<SkippedName, 13> names{{
      {"other_branches", "messages on branches that were not on screen"},
      {"hidden", "system and hidden messages"},
      {"tools", "tool calls and results"},
      {"reasoning", "pieces of reasoning"},
      {"notices", "notices and error messages"},
      {"empty_messages", "messages without words"},
      {"empty_conversations", "empty conversations"},
      {"secret_chats", "chats of login codes or bot tokens"},
      {"too_long", "messages of more than 16 MiB"},
      {"missing_files", "files that are only named (a zip or folder may have them)"},
      {"other_media", "recordings, stickers, other media, and files of more than 10 MiB"},
      {"erased", "messages that you imported and then deleted (--with-erased brings them back)"},
      {"expired", "messages older than the bot's `retention`"},
  }};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace confab
