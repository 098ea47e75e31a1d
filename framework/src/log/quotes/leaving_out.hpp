#pragma once

#include <optional>
#include <span>
#include <vector>

#include "log/quotes/forgettings.hpp"

/// Takes what was forgotten out of what people and models said, which holds no references. It changes views, never the
/// log, and but for `read_for_summary` does no I/O.
namespace confab {

/// Cuts `messages`, which are oldest first, into their turns.
std::vector<std::span<Message>> split_into_turns(std::span<Message> messages);

struct Reach {
  /// The turn is over, so no provider needs its reasoning.
  bool is_closed = true;
  /// Also the person's own words, and all the words of a turn that a fact came from.
  bool covers_all_speakers = false;
};

/// Takes the facts that were forgotten since `turn` began out of its replies and reasoning. Call it before the turn is
/// filled. Returns whether anything changed.
bool leave_out_forgotten(const Forgettings& forgettings, std::span<Message> turn, Reach reach);

/// Makes whole turns fit to be summarized: nothing forgotten is left, and nothing quoted, since a summary could not
/// give it up again when its source goes.
void prepare_for_summary(const Forgettings& forgettings, std::span<Message> messages);

/// See `Context::read_history`.
Task<std::vector<Message>> read_for_summary(Store& store, Scope conversation, Seq before, std::size_t limit);

/// The source that a tool's result is wholly derived from, as that of `remember` is from its fact.
std::optional<QuoteSource> fact_added_by(const Part& part);

}  // namespace confab
