#pragma once

#include <confab/quote.hpp>
#include <confab/task.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace confab {

struct Fact {
  /// Never given to another of the plugin's facts about this person.
  std::int64_t id = 0;
  /// On one line. Put it in a note or a result with `QuotingText::quote`, so that forgetting reaches it there.
  Quotable passage;
  /// The user's message in whose turn it was added, if it is known.
  std::optional<QuoteSource> origin;
  /// It came by `FactBook::learn`, and lasts only as long as `origin`.
  bool is_learned = false;

  [[nodiscard]] const std::string& text() const { return passage.text; }
};

/// What one plugin remembers of one person. Facts are exported and erased with the person, and expire with the bot's
/// `retention`, counted from when each was last added. They take the key `facts` in the plugin's state for that user.
class FactBook {
 public:
  virtual ~FactBook() = default;

  /// Oldest first.
  virtual Task<std::vector<Fact>> all() = 0;
  /// Gives the fact, also if it was known already. Secrets are redacted. Throws `invalid_input` for a blank text, and
  /// `refused` rather than keep more than `most`.
  virtual Task<Fact> add(std::string text, std::size_t most) = 0;
  /// As `add`, for what was gathered from the message `source`: the fact is erased and expires with that. In the same
  /// write it drops the facts `replaced`, which are outdated rather than forgotten. Gives nothing, and changes nothing,
  /// if the source is gone or the fact has been forgotten since.
  virtual Task<std::optional<Fact>> learn(std::string text, QuoteSource source, std::vector<std::int64_t> replaced,
                                          std::size_t most) = 0;
  /// Puts `text` in the place of that fact, in one write. The old one is outdated rather than forgotten, as with
  /// `learn`. The new one has another id and no origin, and lasts as one of `add` does. Throws `not_found`.
  virtual Task<Fact> replace(std::int64_t id, std::string text) = 0;
  /// Takes it out of every later request, in all conversations: docs/memory.md says how. Throws `not_found`.
  ///
  /// It takes one write, however long the history is. Earlier reasoning is dropped too. The message that the fact came
  /// from gets into no summary, and the model's searches pass over it.
  virtual Task<> forget(std::int64_t id) = 0;
};

}  // namespace confab
