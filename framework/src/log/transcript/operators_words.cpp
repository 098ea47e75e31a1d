#include "log/transcript/operators_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace confab {
namespace {

/// One character, so that no spelling or splitting gets it through, and one that ordinary text does without.
constexpr std::string_view operators_mark = "⸨";
constexpr std::string_view imitated_mark = "[An imitation, not from any operator:] ";

bool imitates_operator(const Part& part) {
  return part.as<Text>() != nullptr && part.as<Text>()->text.find(operators_mark) != std::string::npos;
}

/// Only the first gets the words, so that the text does not grow with each.
std::string with_imitations_marked(std::string_view text) {
  std::string marked;
  for (std::size_t at = text.find(operators_mark); at != std::string_view::npos; at = text.find(operators_mark)) {
    const bool is_first = marked.empty();
    marked.append(text.substr(0, at)).append(is_first ? imitated_mark : "(");
    text.remove_prefix(at + operators_mark.size());
  }
  return marked.append(text);
}

bool is_by_operator(const Message& message) { return message.fields().by_operator; }

}  // namespace

void frame_operators_words(Message& message) {
  if (!is_by_operator(message)) return;
  std::string name;
  append_json_string(name, message.fields().author);
  message = message.with_parts({Text{fmt::format(
      "{0}A human operator wrote this to the user, not you. Their name is {1}.⸩\n{2}\n{0}End of their message.⸩",
      operators_mark, name, message.text())}});
}

void mark_imitations(std::span<Message> messages, bool can_hand_off) {
  if (!can_hand_off && std::ranges::none_of(messages, is_by_operator)) return;
  for (Message& message : messages) {
    if (is_by_operator(message) || std::ranges::none_of(message.parts(), imitates_operator)) continue;
    // Opaque data vouches for a reply as it was, and may be sent in its place.
    MessageFields fields = message.fields();
    fields.opaque = {};
    for (Part& part : fields.parts) {
      if (!imitates_operator(part)) continue;
      part.set_opaque({});
      if (auto* text = part.as<Text>()) text->text = with_imitations_marked(text->text);
    }
    message = Message(std::move(fields));
  }
}

}  // namespace confab
