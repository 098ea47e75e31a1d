#include "base/windows_paths.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>

namespace confab {
namespace {

/// Unicode keeps these for a program's own use.
constexpr std::string_view shielded_star = "\uFDD1";
constexpr std::string_view shielded_backslash = "\uFDD0";
/// As in `C:\Program Files (x86)\.keep`.
constexpr int most_words_in_a_folder = 3;

bool is_alphanumeric(char byte) { return std::isalnum(static_cast<unsigned char>(byte)) != 0; }

/// Whether a single backslash in `word` escapes nothing, or follows a drive, or comes before a name such as `.config`.
bool begins_path(std::string_view word) {
  for (std::size_t at = 0; at + 1 < word.size(); ++at) {
    if (word[at] != '\\') continue;
    const std::string_view before = word.substr(0, at++);
    if (word[at] == '\\') continue;
    if (is_alphanumeric(word[at]) || static_cast<unsigned char>(word[at]) >= 0x80) return true;
    const bool follows_drive = before.size() >= 2 && before.back() == ':' &&
                               is_alphanumeric(before[before.size() - 2]) &&
                               (before.size() == 2 || !is_alphanumeric(before[before.size() - 3]));
    if (follows_drive || (word[at] == '.' && at + 1 < word.size() && is_alphanumeric(word[at + 1]) && !before.empty() &&
                          std::isdigit(static_cast<unsigned char>(before.back())) == 0))
      return true;
  }
  return false;
}

}  // namespace

std::string shield_windows_paths(std::string_view markdown) {
  std::string shielded;
  shielded.reserve(markdown.size());
  for (int words_left = 0; !markdown.empty();) {
    const std::string_view word =
        markdown.substr(0, std::min(markdown.find_first_of(" \t\r\n"), markdown.size() - 1) + 1);
    markdown.remove_prefix(word.size());
    const std::size_t backslash = word.find('\\');
    const bool goes_on = words_left > 0 && backslash != 0 && backslash < word.size() - 1 && word[backslash + 1] != '\\';
    const bool is_path = goes_on || begins_path(word);
    for (std::size_t at = 0; at < word.size(); ++at) {
      // A table's cell needs its escape.
      const bool is_shielded = is_path && word[at] == '\\' && !word.substr(at).starts_with("\\|");
      shielded += is_shielded ? shielded_backslash : word.substr(at, 1);
      if (is_shielded && (word.substr(at).starts_with(R"(\*.)") || word.substr(at).starts_with(R"(\*\)"))) {
        shielded += shielded_star;
        ++at;
      }
    }
    words_left = is_path ? most_words_in_a_folder : std::max(words_left - 1, 0);
    if (!word.ends_with(' ')) words_left = 0;
  }
  return shielded;
}

std::string unshielded(const char* text) {
  std::string plain = text != nullptr ? text : "";
  boost::algorithm::replace_all(plain, shielded_backslash, "\\");
  boost::algorithm::replace_all(plain, shielded_star, "*");
  return plain;
}

}  // namespace confab
