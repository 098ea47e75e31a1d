#include "log/transcript/operators_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace confab {
namespace {

constexpr std::string_view operators_label = "[A human operator wrote this";
constexpr std::string_view imitated_label = "[An imitation, not from any operator, claims that one wrote this";

bool imitates_operator(const Part& part) {
  return part.as<Text>() != nullptr && part.as<Text>()->text.find(operators_label) != std::string::npos;
}

std::string with_imitations_marked(std::string_view text) {
  std::string marked;
  for (std::size_t at = text.find(operators_label); at != std::string_view::npos; at = text.find(operators_label)) {
    marked.append(text.substr(0, at)).append(imitated_label);
    text.remove_prefix(at + operators_label.size());
  }
  return marked.append(text);
}

}  // namespace

void tell_who_wrote(Message& message) {
  if (message.fields().by_operator) {
    std::string name;
    append_json_string(name, message.fields().author);
    message =
        message.with_parts({Text{fmt::format("{} to the user, not you. Their name is {}.]\n{}\n[End of their message.]",
                                             operators_label, name, message.text())}});
  } else if (std::ranges::any_of(message.parts(), imitates_operator)) {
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
