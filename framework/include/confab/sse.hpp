#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace confab {

/// Splits a stream of server-sent events, however its bytes are cut. Does no I/O.
class SseParser {
 public:
  /// Valid until the parser's next call.
  struct Event {
    std::string_view name;
    std::string_view data;
  };

  /// `bytes` must stay valid until `next` has returned nothing.
  void feed(std::string_view bytes);
  /// Throws `too_large` for an event past the limit.
  std::optional<Event> next();
  /// At the stream's end: a last event that lacks only its blank line. It may be cut short.
  std::optional<Event> finish();

  /// The `id` of the last whole event that had one, with or without data.
  [[nodiscard]] const std::string& last_id() const { return last_id_; }
  /// How long the server asked clients to wait before they reconnect.
  [[nodiscard]] std::optional<std::chrono::milliseconds> retry() const { return retry_; }

 private:
  std::optional<std::string_view> next_line();
  void take_field(std::string_view line);
  std::optional<Event> dispatch();

  std::string_view input_;
  bool input_has_cr_ = false;
  bool after_cr_ = false;
  bool at_start_ = true;
  std::string partial_line_;
  std::string joined_line_;
  std::string name_;
  std::string data_;
  std::optional<std::string> id_;
  std::string last_id_;
  std::optional<std::chrono::milliseconds> retry_;
  bool has_data_ = false;
  bool dispatched_ = false;
};

}  // namespace confab
