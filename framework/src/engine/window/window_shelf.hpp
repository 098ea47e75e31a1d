#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/window/conversation.hpp"

namespace confab {

/// While very many turns run, one whose reply is streaming leaves its history in the store, and reads it again at the
/// reply's end. So a stream's memory does not follow the size of its window.
class WindowShelf : public HistoryShelf {
 public:
  /// For the holder of `conversation`. `view` has the messages from which requests are made.
  WindowShelf(Clock& clock, Conversations& all, Conversation& conversation, std::vector<Message>& view)
      : clock_(clock), all_(all), conversation_(conversation), view_(view) {}

  bool offer(std::vector<Message>& sent) override;
  Task<> put_back() override;

 private:
  /// The history's messages `first` to `last` belong before the one at `at`.
  struct Gap {
    std::vector<Message>* list;
    std::size_t at;
    Seq first;
    Seq last;
  };

  void take(std::vector<Message>& sent);
  void take_from(std::vector<Message>& list, const std::vector<Message>& history);

  Clock& clock_;
  Conversations& all_;
  Conversation& conversation_;
  std::vector<Message>& view_;
  std::optional<Alarm> taking_;
  /// Of the history that has been taken; else 0.
  Seq first_ = 0;
  std::vector<Gap> gaps_;
};

}  // namespace confab
