#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "log/history/asides.hpp"
#include "log/history/side_sources.hpp"

/// A message withdraws only its own author's waiting calls. Anyone else's is answered in a conversation on the side.
namespace confab {

/// Whether a message by `author` must go aside, given the calls for which its conversation is parked.
inline bool must_go_aside(const Config& config, const std::vector<AwaitedCall>& awaited, const std::string& author) {
  return !awaited.empty() && config.user(awaited.front().asked_by).name != config.user(author).name;
}

inline std::string aside_of(const std::string& conversation) { return conversation + std::string(aside_suffix); }

/// Whether `prompt` is that of a group's member, in a conversation on the side.
bool is_aside_in_group(const Scope& conversation, const Message& prompt);

/// Those that exist of the conversation on its side, the one on the side of that, and so on.
Task<std::vector<Scope>> asides_by_name(Store& store, Scope conversation);

/// Whom the note of `lend_side_turns` is from.
inline const std::string side_note_sender = "the side conversation";
/// What such notes were made from, by the number of the prompt that has each.
using LentSources = std::map<Seq, SideSources>;

/// These two give words for one request, which are not to be stored. They leave out what has been forgotten, and what
/// was written before `cutoff`.
///
/// The latest words of the conversation that `aside` stands beside, oldest first and without its waiting turn.
Task<std::vector<Message>> borrow_words(Store& store, Scope aside, Time cutoff, bool can_hand_off);
/// Adds each turn that has ended on the side of a group's conversation to the first of its prompts that came later, as
/// a note. So what has been sent stays as it was, and a cut takes the note along. Returns whether there was any.
/// With `sources`, which it adds to, the notes are for a summary, and are not shortened.
Task<bool> lend_side_turns(Store& store, Scope conversation, std::vector<Message>& messages, Time cutoff,
                           LentSources* sources = nullptr);

}  // namespace confab
