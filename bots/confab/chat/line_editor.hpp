#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "chat/keyboard.hpp"
#include "chat/typed_ahead.hpp"
#include "console/output.hpp"

namespace confab::cli {

/// A prompt on the terminal, by libedit. The terminal is raw only during `read`.
///
/// `nudge` is safe from any thread; the other calls must not overlap.
class LineEditor {
 public:
  /// Draws on `screen`. Tab completes `commands`, which have their slashes.
  LineEditor(Stream screen, std::vector<std::string> commands);
  ~LineEditor();

  /// Blocks until the user has entered something, which may span lines. None after Ctrl-D, a `stop` or a hang-up.
  std::optional<std::string> read();
  /// Between two `read`s. The Up key recalls its entry.
  TypedAhead typed_ahead();
  /// Takes effect in the running `read`, or else in the next one.
  void nudge(Nudge nudge);
  /// Replaces what the Up key recalls. The oldest comes first.
  void set_history(const std::vector<std::string>& lines);
  [[nodiscard]] InputProgress progress() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace confab::cli
