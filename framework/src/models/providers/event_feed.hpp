#pragma once

#include <confab/environment.hpp>
#include <confab/sse.hpp>
#include <cstdint>
#include <string>
#include <string_view>

#include "models/providers/character_joiner.hpp"

namespace confab {

/// Turns one reply's events into a reply. Does no I/O.
class EventDecoder {
 public:
  enum class Progress : std::uint8_t {
    unfinished,
    /// The reply is whole, though more about it, such as its usage, may follow.
    whole,
    ended,
  };

  virtual ~EventDecoder() = default;

  /// Throws the service's error, or `bad_response`.
  virtual Progress take_event(const SseParser::Event& event) = 0;
  /// For a server that answers with one JSON body although a stream was asked for.
  virtual Progress take_body(std::string_view json) = 0;
  /// As in `ModelCall`.
  [[nodiscard]] virtual Duration tolerated_delay() const { return {}; }
};

/// Reads an answer that is one JSON body: a reply, or an error in spite of its status.
EventDecoder::Progress take_whole_body(std::string_view body, EventDecoder& decoder);

/// Brings the bytes of a stream to a decoder. Some servers call one JSON body a stream, so that is read too.
class EventFeed {
 public:
  using Progress = EventDecoder::Progress;

  explicit EventFeed(EventDecoder& decoder) : decoder_(decoder) {}

  [[nodiscard]] Progress progress() const { return progress_; }
  /// Returns whether `bytes` ended an event other than a ping.
  bool take(std::string_view bytes);
  /// At the body's end.
  Progress finish();
  /// When the connection is lost. A last event without its blank line counts, unless it turns out to be cut short.
  Progress break_off();

 private:
  void pass_on();

  EventDecoder& decoder_;
  SseParser events_;
  CharacterJoiner joiner_;
  Progress progress_ = Progress::unfinished;
  bool is_stream_ = false;
  /// All that has come, for as long as it may be JSON.
  std::string body_;
};

}  // namespace confab
