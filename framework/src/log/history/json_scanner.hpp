#pragma once

#include <confab/error.hpp>
#include <confab/task.hpp>
#include <confab/text.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace confab {

/// Gives the next piece of a file, valid until the next call; an empty one is the end.
using ByteSource = std::function<Task<std::string_view>()>;

/// Cuts a stream of JSON into values, however it is laid out in lines, so that a caller can step through a huge array
/// or object and parse one part at a time. It finds where values end, and leaves checking them to `parse_piece`.
class JsonScanner {
 public:
  /// `name` is the file's, for errors.
  JsonScanner(ByteSource source, std::string name) : source_(std::move(source)), name_(std::move(name)) {}

  /// Passes white space and byte-order marks, and gives the byte after them; none at the end.
  Task<std::optional<char>> peek();
  /// As `peek`, and passes that byte too if it is `expected`.
  Task<bool> accept(char expected);
  /// At least the next `size` bytes, or all that are left, without passing them.
  Task<std::string_view> look_ahead(std::size_t size);
  /// Appends the text of the next value to `out`. Throws once `out` passes `limits::line_bytes`.
  Task<> take_value(std::string& out) { return pass_value(&out); }
  /// Passes the next value, of any size.
  Task<> skip_value() { return pass_value(nullptr); }
  /// Within an array that was opened on `array_line`: moves to the next element, or else passes the `]`.
  Task<bool> find_element(bool is_first, std::uint64_t array_line);
  /// Within an object: gives the next key as it is written, with its quotes, and moves to its value. At the end it
  /// passes the `}`.
  Task<std::optional<std::string>> find_member(bool is_first, std::uint64_t object_line);

  /// Counts from 1.
  [[nodiscard]] std::uint64_t line() const { return line_; }
  /// As in `log.json: line 12: fault`.
  [[nodiscard]] Error error_at(std::uint64_t line, std::string_view fault, Errc code = Errc::invalid_input) const;

 private:
  Task<bool> refill();
  Task<> pass_value(std::string* out);

  ByteSource source_;
  std::string name_;
  std::string_view unread_;
  std::string looked_ahead_;
  std::uint64_t line_ = 1;
  bool ended_ = false;
};

/// `parse_json` for a piece of a file. Its errors give no position, since that would not be the file's.
Json parse_piece(std::string_view text, int max_depth = max_json_depth);

}  // namespace confab
