#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/hooks/turn_state.hpp"
#include "log/search/intent.hpp"

namespace confab {

/// What a request holds already of all that could be recalled for it. It keeps copies, since the view may be made anew
/// while a search waits.
class InView {
 public:
  /// It counts only what will be sent even if a note of `note_bytes` makes the final pass cut the older half.
  InView(const TurnState& turn, const Request& view, std::size_t note_bytes);
  InView(const InView&) = delete;
  InView& operator=(const InView&) = delete;

  /// The turn's message, with what this knows.
  [[nodiscard]] const Cue& cue() const { return cue_; }
  /// The first record of this conversation.
  [[nodiscard]] Seq first() const { return first_; }
  /// Whether notes fill a window of `room` tokens so fast that its cuts would spoil the provider's cache. At four bytes
  /// to a token, they may take a fiftieth of it for each turn.
  [[nodiscard]] bool is_crowded(std::int64_t room) const {
    return recalled_bytes_ > (turns_ + 1) * static_cast<std::size_t>(room) * 4 / 50;
  }
  /// As when a fork has a copy, or a client sends its history along.
  [[nodiscard]] bool holds_text(std::string_view text) const;
  /// A passage of a long message is in view only if a note has quoted that very one.
  [[nodiscard]] bool has_note_with(const std::string& passage) const;
  /// The text scopes of the files that its messages bring for the model.
  [[nodiscard]] const std::set<Scope>& texts() const { return texts_; }

 private:
  [[nodiscard]] bool holds(const Scope& conversation, Seq seq) const;
  void add(const Note& note);
  void add_passages(const std::vector<Quote>& quotes);

  const Scope& here_;
  std::vector<Message> sent_;
  Cue cue_;
  Seq first_;
  std::size_t turns_ = 0;
  std::size_t recalled_bytes_ = 0;
  /// Those that hold the sources of `quoted_`, which is in order of number.
  std::vector<Message> stored_;
  std::vector<const QuoteSource*> quoted_;
  std::set<QuoteSource> passages_;
  std::set<Scope> texts_;
};

}  // namespace confab
