#include "markup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/grammar/lut_chars.hpp>
#include <string_view>

#include "common/utf16.hpp"

namespace confab::discord {
namespace {

using Span = StyledText::Span;
using Style = StyledText::Style;

/// Shows as nothing, and keeps two marks from being read as one.
constexpr const char* spacer = "\u200B";

bool is_web_address(std::string_view text) { return text.starts_with("https://") || text.starts_with("http://"); }
bool is_at_line_start(std::string_view before) {
  const std::size_t last = before.find_last_not_of(' ');
  return last == std::string_view::npos || before[last] == '\n';
}

void append_escaped(std::string& out, std::string_view text) {
  while (!text.empty()) {
    // Discord takes all of a bare address as it is, a backslash too.
    const std::size_t size = is_web_address(text) ? std::min(text.find_first_of(" \t\n<"), text.size()) : 1;
    const char byte = text.front();
    if (std::string_view("\\*_~`|<[]").find(byte) != std::string_view::npos ||
        (std::string_view(">#-").find(byte) != std::string_view::npos && is_at_line_start(out)))
      out += '\\';
    out += text.substr(0, size);
    text.remove_prefix(size);
  }
}

/// Nothing can be escaped in code, so a row of backticks is broken up instead.
std::string without_row(std::string code, std::string_view backticks) {
  for (std::size_t at = code.find(backticks); at != std::string::npos; at = code.find(backticks, at + 1))
    code.insert(at + 1, spacer);
  return code;
}

std::string write_link(const std::string& url, std::string_view words, const std::string& marked_words) {
  const std::string shown = boost::replace_all_copy(std::string(words), "\u2060", "");
  // Only the web can be linked to.
  if (!is_web_address(url)) {
    const std::string_view address = std::string_view(url).substr(url.find(':') + 1);
    std::string text = marked_words;
    if (shown != address) append_escaped(text, fmt::format(" ({})", address));
    return text;
  }
  constexpr boost::urls::grammar::lut_chars unfit("<>\\`");
  const std::string target = boost::urls::encode(url, ~unfit);
  return shown == url ? fmt::format("<{}>", target) : fmt::format("[{}](<{}>)", marked_words, target);
}

class MarkupWriter {
 public:
  explicit MarkupWriter(const StyledText& content) : text_(content.text), spans_(content.spans) {}

  /// With the spans that lie within it.
  std::string write(std::size_t begin, std::size_t end) {
    std::string out;
    while (next_ < spans_.size() && spans_[next_].begin < end) {
      const Span& span = spans_[next_++];
      append_escaped(out, text_.substr(begin, span.begin - begin));
      append_span(out, span);
      begin = span.end;
    }
    append_escaped(out, text_.substr(begin, end - begin));
    return out;
  }

 private:
  void append_span(std::string& out, const Span& span) {
    const std::string_view words = text_.substr(span.begin, span.end - span.begin);
    const std::string inner = write(span.begin, span.end);
    switch (span.style) {
      case Style::bold:
        return enclose(out, inner, "**");
      case Style::italic:
        return enclose(out, inner, "*");
      case Style::struck:
        return enclose(out, inner, "~~");
      case Style::code:
        if (words.find('`') == std::string_view::npos) return enclose(out, words, "`");
        return append_marked(out, fmt::format("`` {} ``", without_row(std::string(words), "``")));
      case Style::code_block:
        return append_marked(out, fmt::format("```{}\n{}\n```", span.detail, without_row(std::string(words), "```")));
      case Style::quote:
        out += out.empty() || out.ends_with('\n') ? "> " : "\n> ";
        out += boost::replace_all_copy(inner, "\n", "\n> ");
        return;
      case Style::link:
        out += write_link(span.detail, words, inner);
    }
  }

  /// A mark that stands next to white space would be none.
  static void enclose(std::string& out, std::string_view inner, std::string_view mark) {
    const std::size_t first = std::min(inner.find_first_not_of(" \n"), inner.size());
    out += inner.substr(0, first);
    if (first == inner.size()) return;
    const std::size_t end = inner.find_last_not_of(" \n") + 1;
    append_marked(out, fmt::format("{0}{1}{0}", mark, inner.substr(first, end - first)));
    out += inner.substr(end);
  }

  static void append_marked(std::string& out, std::string_view marked) {
    if (out.ends_with(marked.front())) out += spacer;
    out += marked;
  }

  std::string_view text_;
  const std::vector<Span>& spans_;
  std::size_t next_ = 0;
};

}  // namespace

std::string write_markup(const StyledText& content) { return MarkupWriter(content).write(0, content.text.size()); }

bool fits_in_message(const StyledText& content) { return utf16_length(write_markup(content)) <= max_content_length; }

}  // namespace confab::discord
