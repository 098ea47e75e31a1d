#pragma once

#include <confab/task.hpp>
#include <confab/turn.hpp>
#include <string>
#include <vector>

namespace confab::channels {

/// What there is to see of a running turn.
class LiveReply {
 public:
  void hear(const Event& event);
  void start_afresh() {
    text.clear();
    tools.clear();
  }

  /// Of the latest model call that has any. It may end within a character.
  std::string text;
  /// The names of those that are running.
  std::vector<std::string> tools;
  /// Set by each change, and reset by whoever shows it.
  Signal changed;

 private:
  /// The call that wrote `text` is over.
  bool is_settled_ = false;
};

}  // namespace confab::channels
