#pragma once

#include <confab/error.hpp>
#include <confab/model.hpp>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "transcript/record.hpp"

namespace confab {

/// How a turn ended.
struct Outcome {
  std::string conversation;
  std::string user;
  std::optional<std::string> id;
  Status status = Status::failed;
  /// The last reply's text, which is partial if the turn did not complete.
  std::string text;
  Stop stop = Stop::end;
  /// The model's name in the YAML; empty if none was called.
  std::string model;
  Usage usage;
  /// Redacted.
  std::optional<Error> error;
  /// Nobody asked for this outcome: its turn was left open by a crash, and has now been finished.
  bool recovered = false;
};

/// The outcome line, without a newline.
std::string outcome_line(const Outcome& outcome);

/// Something provisional to show while a turn runs.
struct Event {
  enum class Kind : std::uint8_t {
    text,
    reasoning,
    /// Withdraws the text and reasoning of the current model call.
    reset,
    /// `text` is the tool's name and `detail` its arguments.
    tool_started,
    /// `text` is the tool's name; `detail` is empty, or the error.
    tool_finished,
    /// A retry, a cut, a shortened message.
    notice,
    /// An open turn is being finished; `text` is its message.
    recovering,
  };

  Kind kind = Kind::text;
  std::string_view text;
  std::string_view detail;
};

/// Each callback is optional, is called on the bot's thread, and must not throw.
struct Listener {
  std::function<void(const Event&)> on_event;
  /// An open turn had to be finished first. Events up to this call were that turn's.
  std::function<void(const Outcome&)> on_recovered;
};

}  // namespace confab
