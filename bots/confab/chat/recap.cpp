#include "chat/recap.hpp"

#include <algorithm>
#include <confab/text.hpp>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "console/printable.hpp"

namespace confab::cli {
namespace {

constexpr std::size_t messages_read = 100;
constexpr std::size_t turns_shown = 3;
constexpr std::size_t characters_shown = 300;
constexpr std::size_t name_characters = 60;
constexpr std::size_t max_recalled_bytes = 64 * limits::kib;

std::string summary_of(const Message& message, std::string_view text) {
  std::string line = printable_line(shorten(text, 16 * characters_shown), characters_shown);
  if (message.has<Image>()) line += line.empty() ? "[image]" : " [image]";
  for (const Part& part : message.parts()) {
    if (const auto* file = part.as<Attachment>())
      line += (line.empty() ? "[" : " [") + printable_line(file->name, name_characters) + ']';
  }
  if (message.fields().by_operator) line.insert(0, printable_line(message.fields().author, name_characters) + ": ");
  if (message.fields().partial && !line.empty()) line += " [unfinished]";
  return line;
}

}  // namespace

Task<Recap> read_recap(const Door& bot, Address address) {
  Recap recap;

  std::size_t turns = 0;
  for (const Message& message : co_await bot.read_messages(bot.scope_of(address), messages_read)) {
    if (message.role() == Role::tool) continue;

    std::string text = message.text();
    if (turns >= turns_shown) {
      recap.has_earlier = true;
    } else if (std::string line = summary_of(message, text); !line.empty()) {
      recap.entries.push_back({message.role(), std::move(line)});
    }
    if (message.role() != Role::user) continue;
    ++turns;
    if (!is_blank(text) && text.size() <= max_recalled_bytes) recap.sent.push_back(std::move(text));
  }
  std::ranges::reverse(recap.entries);
  std::ranges::reverse(recap.sent);
  co_return recap;
}

Task<std::string> read_operators_words(const Door& bot, Address address) {
  std::string words;
  std::size_t own_messages = 0;
  for (const Message& message : co_await bot.read_messages(bot.scope_of(address), messages_read)) {
    if (message.role() == Role::user && ++own_messages == 2) break;
    if (own_messages == 0 || !message.fields().by_operator) continue;
    words.insert(0, printable_line(message.fields().author, name_characters) + ": " + message.text() +
                        (words.empty() ? "" : "\n"));
  }
  co_return words;
}

}  // namespace confab::cli
