#pragma once

#include <memory>
#include <optional>

#include "engine/window/conversation.hpp"

/// What a running turn can see of its conversation's line, so that messages may join it in their order.
namespace confab {

struct Waiting {
  /// The message, while it may join a turn. No later message passes an entry that has none.
  const Prompt* steering = nullptr;
  /// Its sender's, while `steering` is set.
  const Listener* listener = nullptr;
  /// Of the turn that it joined, once that has ended or parked.
  std::optional<Outcome> outcome;
  /// The store failed in its joining, so it may or may not be stored.
  std::optional<Error> failure;
};

/// Takes it out of `Conversation::waiting`, if it is there.
void stop_waiting(Conversation& conversation, const Waiting& waiting);

/// An entry in `Conversation::waiting`, for a message or a command. Background work has none, and is passed.
class InLine {
 public:
  explicit InLine(Conversation& conversation);
  /// Both must outlive this.
  InLine(Conversation& conversation, const Prompt& prompt, const Listener& listener);
  InLine(const InLine&) = delete;
  InLine& operator=(const InLine&) = delete;
  ~InLine();

  Waiting* operator->() const { return waiting_.get(); }
  void leave() const { stop_waiting(conversation_, *waiting_); }

 private:
  Conversation& conversation_;
  std::shared_ptr<Waiting> waiting_;
};

}  // namespace confab
