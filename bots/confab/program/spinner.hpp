#pragma once

#include <confab/environment.hpp>
#include <optional>
#include <string>

#include "console/style.hpp"

namespace confab::cli {

/// A sign of life on an empty row of stderr. It appears only after a moment, so quick work shows none.
class Spinner {
 public:
  explicit Spinner(Clock& clock);
  Spinner(const Spinner&) = delete;
  Spinner& operator=(const Spinner&) = delete;
  ~Spinner() { stop(); }

  /// Does nothing unless stdout and stderr are both capable terminals.
  void start(std::string label);
  /// Leaves the row empty.
  void stop();

 private:
  void draw_later();
  void draw();

  Clock& clock_;
  Style style_{Stream::err};
  bool enabled_;
  std::string label_;
  std::size_t frames_drawn_ = 0;
  std::optional<Clock::AlarmId> alarm_;
};

}  // namespace confab::cli
