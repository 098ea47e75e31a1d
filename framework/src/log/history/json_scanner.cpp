#include "log/history/json_scanner.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/limits.hpp"

namespace confab {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_space(char byte) { return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; }

/// Follows the strings and brackets of one value, a byte at a time.
class ValueEnd {
 public:
  enum class Step : std::uint8_t { inside, last, past, broken_string };

  Step step(char byte) {
    if (in_string_) return step_in_string(byte);
    switch (byte) {
      case '"':
        in_string_ = true;
        return Step::inside;
      case '{':
      case '[':
        ++depth_;
        return Step::inside;
      case '}':
      case ']':
        if (depth_ == 0) return Step::past;
        return --depth_ == 0 ? Step::last : Step::inside;
      default:
        return depth_ == 0 && (byte == ',' || is_space(byte)) ? Step::past : Step::inside;
    }
  }

  [[nodiscard]] bool is_unclosed() const { return in_string_ || depth_ > 0; }

 private:
  Step step_in_string(char byte) {
    if (byte == '\n') return Step::broken_string;
    if (std::exchange(escaped_, false)) return Step::inside;
    escaped_ = byte == '\\';
    in_string_ = byte != '"';
    return !in_string_ && depth_ == 0 ? Step::last : Step::inside;
  }

  std::size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace

Task<bool> JsonScanner::refill() {
  if (!ended_) unread_ = co_await source_();
  ended_ = unread_.empty();
  co_return !ended_;
}

Task<std::string_view> JsonScanner::look_ahead(std::size_t size) {
  if (unread_.size() >= size) co_return unread_;
  std::string gathered(std::exchange(unread_, {}));
  while (gathered.size() < size && co_await refill()) gathered += std::exchange(unread_, {});
  looked_ahead_ = std::move(gathered);
  unread_ = looked_ahead_;
  co_return unread_;
}

Task<std::optional<char>> JsonScanner::peek() {
  while (!unread_.empty() || co_await refill()) {
    const char byte = unread_.front();
    if (is_space(byte)) {
      if (byte == '\n') ++line_;
      unread_.remove_prefix(1);
    } else if (byte == byte_order_mark.front() &&
               (co_await look_ahead(byte_order_mark.size())).starts_with(byte_order_mark)) {
      unread_.remove_prefix(byte_order_mark.size());
    } else {
      co_return byte;
    }
  }
  co_return std::nullopt;
}

Task<bool> JsonScanner::accept(char expected) {
  if (!unread_.starts_with(expected) && co_await peek() != expected) co_return false;
  unread_.remove_prefix(1);
  co_return true;
}

Task<> JsonScanner::pass_value(std::string* out) {
  using Step = ValueEnd::Step;
  co_await peek();
  const std::uint64_t first_line = line_;
  ValueEnd end;
  Step step = Step::inside;
  while (step == Step::inside && (!unread_.empty() || co_await refill())) {
    std::size_t size = 0;
    for (; size < unread_.size() && (step = end.step(unread_[size])) == Step::inside; ++size) {
      if (unread_[size] == '\n') ++line_;
    }
    if (step == Step::last) ++size;
    if (out != nullptr && out->size() + size > limits::line_bytes) {
      throw error_at(first_line,
                     fmt::format("the value that starts here passes the limit of {} MiB; shorten it, or close its "
                                 "brackets if one is missing",
                                 limits::line_bytes / limits::mib),
                     Errc::too_large);
    }
    if (out != nullptr) *out += unread_.substr(0, size);
    unread_.remove_prefix(size);
  }
  if (step == Step::broken_string) {
    throw error_at(line_, R"(a string is not closed on this line; add its quote, or write a line break in it as \n)");
  }
  if (step == Step::inside && end.is_unclosed()) {
    throw error_at(first_line, "the file ends inside the value that starts here; it is cut short or lacks a bracket");
  }
}

Task<bool> JsonScanner::find_element(bool is_first, std::uint64_t array_line) {
  const bool is_separated = is_first || co_await accept(',');
  if (co_await accept(']')) co_return false;
  if (!co_await peek()) {
    throw error_at(array_line, "the file ends inside the array that starts here; it is cut short or lacks a ]");
  }
  if (is_separated) co_return true;
  throw error_at(line_, fmt::format("the array that starts on line {} needs a comma or a ] here", array_line));
}

Task<std::optional<std::string>> JsonScanner::find_member(bool is_first, std::uint64_t object_line) {
  const auto malformed = [&](std::string_view needed) {
    return error_at(object_line,
                    fmt::format("the object that starts here is cut short or is not valid JSON: it needs {} on line {}",
                                needed, line_));
  };
  if (co_await accept('}')) co_return std::nullopt;
  if (!is_first && !co_await accept(',')) throw malformed("a comma or a }");
  if (co_await peek() != '"') throw malformed("a key in double quotes");
  std::string key;
  co_await take_value(key);
  if (!co_await accept(':')) throw malformed("a colon");
  co_return key;
}

Error JsonScanner::error_at(std::uint64_t line, std::string_view fault, Errc code) const {
  return {code, fmt::format("{}: line {}: {}", name_, line, fault)};
}

Json parse_piece(std::string_view text, int max_depth) {
  try {
    return parse_json(text, max_depth);
  } catch (const Error& error) {
    const std::string_view reason = error.what();
    const std::size_t cause = reason.find(" - ");
    if (cause == std::string_view::npos) throw;
    throw error.with_message(fmt::format("it must be valid JSON in UTF-8 ({})", reason.substr(cause + 3)));
  }
}

}  // namespace confab
