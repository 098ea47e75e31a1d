#include "common/tagged_text.hpp"

namespace confab {

std::string replace_tags(std::string_view text,
                         const std::function<std::optional<std::string>(std::string_view)>& words_for) {
  std::string result;
  for (std::size_t end = text.find('>'); end != std::string_view::npos; end = text.find('>')) {
    const std::size_t begin = text.rfind('<', end);
    std::optional<std::string> words;
    if (begin != std::string_view::npos) words = words_for(text.substr(begin + 1, end - begin - 1));
    result.append(text.substr(0, words ? begin : end + 1)).append(words.value_or(""));
    text.remove_prefix(end + 1);
  }
  return result.append(text);
}

std::string_view without_leading_tag(std::string_view text, std::string_view tag) {
  if (!text.starts_with(tag)) return text;
  const std::size_t rest = text.find_first_not_of(",: \n", tag.size());
  return rest == std::string_view::npos ? text : text.substr(rest);
}

}  // namespace confab
