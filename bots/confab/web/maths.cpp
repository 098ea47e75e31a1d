#include "web/maths.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cctype>
#include <charconv>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/strings.hpp"

namespace confab::web {
namespace {

/// Stands on both sides of a formula's number. Unicode keeps it for a program's own use.
constexpr std::string_view stand_in = "\uFDD2";
constexpr std::size_t nowhere = std::string_view::npos;

bool is_tex_letter(char byte) { return std::isalpha(static_cast<unsigned char>(byte)) != 0; }
bool is_tex_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_tex_word_part(char byte) { return is_tex_letter(byte) || is_tex_digit(byte); }
bool holds(std::string_view text, std::string_view part) { return text.find(part) != nowhere; }
bool has_operator(std::string_view tex) { return tex.find_first_of("\\^_=+<>{") != nowhere; }

/// Whether a space is followed by so many letters, or any other script is used.
bool has_word(std::string_view tex, std::size_t letters) {
  if (std::ranges::any_of(tex, [](char byte) { return static_cast<unsigned char>(byte) >= 0xE3; })) return true;
  for (std::size_t at = tex.find(' '); at != nowhere; at = tex.find(' ', at + 1)) {
    const std::string_view word = tex.substr(at + 1, letters);
    if (word.size() == letters && std::ranges::all_of(word, is_tex_letter)) return true;
  }
  return false;
}

/// As between the signs of "$5 or 5$", or in "\[see above\]".
bool is_prose(std::string_view tex) {
  if (holds(tex, "\\")) return false;
  if (std::ranges::none_of(tex, is_tex_word_part)) return trimmed(tex).size() != tex.size() || tex.size() > 3;
  const bool may_be_price = is_tex_digit(trimmed(tex).front());
  if (has_operator(tex)) return may_be_price && has_word(tex, 3);
  return has_word(tex, may_be_price ? 2 : 3);
}

/// Whether a formula of this text would swallow Markdown around it: code, a link or the end of a paragraph.
bool crosses_markup(std::string_view tex) {
  if (holds(tex, "`") || holds(tex, "](http")) return true;
  for (std::size_t at = tex.find('\n'); at != nowhere; at = tex.find('\n', at + 1)) {
    const std::size_t next = tex.find_first_not_of(" \t\r>", at + 1);
    if (next != nowhere && tex[next] == '\n') return true;
  }
  return false;
}

/// A formula that might be one, with the rest of its first and its last line.
struct Candidate {
  std::string_view before;
  std::string_view tex;
  std::string_view after;
};

/// Pandoc's rule, and more: a price or a shell's variable is no formula, but `$ x^2 $` is one.
bool fits_single_dollars(const Candidate& found) {
  const auto& [before, tex, after] = found;
  if (holds(tex, "\n") || (!before.empty() && is_tex_word_part(before.back()))) return false;
  const bool goes_on = !after.empty() && (is_tex_word_part(after.front()) || holds("{(_$", after.substr(0, 1)));
  if (goes_on && !after.starts_with("th ")) return false;
  if (tex.starts_with(' ') != tex.ends_with(' ')) return false;
  if (!tex.starts_with(' ')) return true;
  return std::ranges::any_of(tex, is_tex_letter) && (has_operator(tex) || trimmed(tex).size() == 1);
}

bool is_formula(std::string_view opener, const Candidate& found) {
  const auto& [before, tex, after] = found;
  if (is_blank(tex) || crosses_markup(tex) || is_prose(tex)) return false;
  const bool spans_cells = trimmed(before).starts_with('|') && holds(tex, " | ") && !holds(tex, "\\");
  if (spans_cells) return false;
  if (opener == "$") return fits_single_dollars(found);
  if (opener == "$$") return !after.starts_with('$');
  // Within a line, "\[1\]" is how Markdown writes brackets.
  return opener == "\\(" || has_operator(tex) || holds(tex, "\n") || (is_blank(before) && is_blank(after));
}

/// The mark that `text` begins with: an escape, a run of dollars, or else one byte.
std::string_view first_mark(std::string_view text) {
  if (text.starts_with('$')) return text.substr(0, text.find_first_not_of('$'));
  return text.substr(0, text.starts_with('\\') ? 2 : 1);
}

/// Where the formula that `opener` begins just before `from` ends. The search stops at the next of its kind, so that
/// all searches together are linear.
std::optional<std::size_t> find_closer(std::string_view text, std::size_t from, std::string_view opener) {
  const std::string_view closer = opener == "\\(" ? "\\)" : opener == "\\[" ? "\\]" : opener;
  for (std::size_t at = from; (at = text.find_first_of("$\\", at)) != nowhere;) {
    const std::string_view mark = first_mark(text.substr(at));
    if (mark == closer) return at;
    if (mark == opener || (opener == "$" && mark.starts_with('$'))) break;
    at += mark.size();
  }
  return std::nullopt;
}

/// Without the marks of the quotation that it stands in.
std::string unquoted(std::string_view tex) {
  std::string plain;
  for (std::size_t end = 0; (end = tex.find('\n')) != nowhere;) {
    plain += tex.substr(0, end + 1);
    tex.remove_prefix(std::min(tex.find_first_not_of(" >", end + 1), tex.size()));
  }
  return plain += tex;
}

}  // namespace

bool Formulas::may_be_in(std::string_view markdown) {
  // Markdown can also spell the stand-in as an entity, and so repeat a long formula thousands of times.
  const auto has_stand_in = [markdown] {
    return holds(markdown, stand_in) || holds(markdown, "64978;") || boost::icontains(markdown, "fdd2;");
  };
  return (holds(markdown, "$") || holds(markdown, "\\(") || holds(markdown, "\\[")) && !has_stand_in();
}

std::string Formulas::take_out(std::string_view markdown, const std::vector<bool>& is_code) {
  std::string rest;
  std::size_t prose = 0;
  for (std::size_t line = 0, start = 0; start < markdown.size(); ++line) {
    std::size_t end = std::min(markdown.find_first_of("\r\n", start), markdown.size() - 1) + 1;
    if (markdown.substr(end - 1).starts_with("\r\n")) ++end;
    if (line < is_code.size() && is_code[line]) {
      take_from_prose(markdown.substr(prose, start - prose), rest);
      rest += markdown.substr(start, end - start);
      prose = end;
    }
    start = end;
  }
  take_from_prose(markdown.substr(prose), rest);
  return rest;
}

void Formulas::take_from_prose(std::string_view prose, std::string& rest) {
  // So much of a line is enough to judge by.
  constexpr std::size_t glance = 16;
  std::size_t line = 0;
  for (std::size_t at = 0; at < prose.size();) {
    const std::string_view mark = first_mark(prose.substr(at));
    const std::size_t from = at + mark.size();
    const bool opens = mark == "$" || mark == "$$" || mark == "\\(" || mark == "\\[";
    if (const std::optional<std::size_t> closer = opens ? find_closer(prose, from, mark) : std::nullopt) {
      const std::size_t end = *closer + mark.size();
      const std::string_view after = prose.substr(end, glance);
      const Candidate found{prose.substr(line, at - line), prose.substr(from, *closer - from),
                            after.substr(0, after.find('\n'))};
      if (is_formula(mark, found)) {
        const std::string tex = trimmed(found.before).starts_with('>') ? unquoted(found.tex) : std::string(found.tex);
        rest += fmt::format("{0}{1}{0}", stand_in, formulas_.size());
        formulas_.push_back(
            {std::string(prose.substr(at, end - at)), std::string(trimmed(tex)), mark == "$$" || mark == "\\["});
        at = end;
        continue;
      }
    }
    rest += mark;
    // Without its indentation, which each formula on the line would pass over again.
    if (mark.ends_with('\n') || (line == at && is_blank(mark))) line = from;
    at = from;
  }
}

const Formulas::Formula* Formulas::next_in(std::string_view& text, std::string& before) const {
  const std::size_t start = text.find(stand_in);
  const std::size_t end = start == nowhere ? nowhere : text.find(stand_in, start + 1);
  std::size_t number = formulas_.size();
  if (end != nowhere) std::from_chars(text.begin() + start + stand_in.size(), text.begin() + end, number);
  if (number >= formulas_.size()) {
    before += std::exchange(text, {});
    return nullptr;
  }
  before += text.substr(0, start);
  text.remove_prefix(end + stand_in.size());
  return &formulas_[number];
}

std::string Formulas::as_written(std::string_view text) const {
  std::string written;
  while (const Formula* formula = next_in(text, written)) written += formula->written;
  return written;
}

Json Formulas::split(std::string_view text) const {
  Json nodes = Json::array();
  while (!text.empty()) {
    std::string before;
    const Formula* formula = next_in(text, before);
    if (!before.empty()) nodes.push_back(std::move(before));
    if (formula != nullptr)
      nodes.push_back({{"tag", "math"}, {"children", Json::array({formula->tex})}, {"display", formula->is_display}});
  }
  return nodes;
}

void Formulas::put_back(Json& children) const {
  if (formulas_.empty()) return;
  Json whole = Json::array();
  for (Json& node : children) {
    if (node.is_string()) {
      for (Json& piece : split(node.get_ref<const std::string&>())) whole.push_back(std::move(piece));
      continue;
    }
    const bool is_address = node.contains("href") && node["children"] == Json::array({node["href"]});
    for (const char* key : {"href", "language"}) {
      if (node.contains(key)) node[key] = as_written(node[key].get_ref<const std::string&>());
    }
    if (node["tag"] == "code" || node["tag"] == "pre" || is_address) {
      node["children"][0] = as_written(node["children"][0].get_ref<const std::string&>());
    } else {
      put_back(node["children"]);
    }
    whole.push_back(std::move(node));
  }
  children = std::move(whole);
}

}  // namespace confab::web
