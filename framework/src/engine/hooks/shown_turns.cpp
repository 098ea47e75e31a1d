#include "engine/hooks/view.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "base/message_cache.hpp"
#include "engine/hooks/passages.hpp"
#include "engine/hooks/turn_tools.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/quotes/filling.hpp"
#include "log/quotes/first_release.hpp"
#include "log/quotes/leaving_out.hpp"
#include "log/transcript/images.hpp"

namespace confab {

/// Keeps what was made of each turn for as long as its sources stay the same, and with it each message's size and wire
/// form.
class ShownTurns {
 public:
  ShownTurns(const BotCore& bot, Seq first) : sources(sources_of(bot)), first_(first) {}

  /// For a window that has moved on: keeps only what the turns that are left need.
  ShownTurns(const ShownTurns& earlier, Seq first)
      : sources(earlier.sources.narrowed_to(earlier.quoted_from(first))),
        first_(first),
        turns_(earlier.turns_.lower_bound(first), earlier.turns_.end()) {}

  [[nodiscard]] Seq first() const { return first_; }

  [[nodiscard]] bool knows(std::span<const Message> turn) const {
    const auto known = turns_.find(turn.front().seq());
    return known != turns_.end() && std::ranges::equal(known->second.stored, turn, are_copies);
  }

  /// Returns whether anything had to be left out.
  Task<bool> show(const Scope& conversation, std::span<Message> turn, Reach reach) {
    const Seq start = turn.front().seq();
    if (knows(turn) && turns_.at(start).covers_all_speakers == reach.covers_all_speakers) {
      const Shown& known = turns_.at(start);
      std::ranges::copy(known.shown, turn.begin());
      co_return known.has_gaps;
    }
    Shown made{.stored = {turn.begin(), turn.end()}, .covers_all_speakers = reach.covers_all_speakers};
    const Forgettings* forgettings = co_await sources.forgettings(conversation.owner);
    const bool has_forgotten = leave_out_forgotten(*forgettings, turn, reach);
    const bool has_gaps = co_await fill_turn(sources, conversation, turn, References::fill) || has_forgotten;
    // Inline images are too large to be held twice.
    if (reach.is_closed && !has_inline_images(turn.front())) {
      made.shown.assign(turn.begin(), turn.end());
      made.has_gaps = has_gaps;
      turns_.insert_or_assign(start, std::move(made));
    }
    co_return has_gaps;
  }

  Sources sources;

 private:
  struct Shown {
    std::vector<Message> stored;
    std::vector<Message> shown;
    bool covers_all_speakers = false;
    bool has_gaps = false;
  };

  [[nodiscard]] std::set<Sources::Place> quoted_from(Seq first) const {
    std::set<Sources::Place> quoted;
    for (auto turn = turns_.lower_bound(first); turn != turns_.end(); ++turn) {
      for (const Message& message : turn->second.stored) sources.add_places_quoted(message, quoted);
    }
    return quoted;
  }

  Seq first_;
  /// By their first message.
  std::map<Seq, Shown> turns_;
};

Sources sources_of(const BotCore& bot) {
  return {*bot.store, bot.config.name, [&bot](const std::string& id) { return bot.config.user(id).name; },
          bot.config.expiry_cutoff(bot.environment.clock())};
}

namespace {

/// What still holds of `earlier`, which may be null, for a view that starts at `first`.
Task<std::shared_ptr<ShownTurns>> still_current(std::shared_ptr<ShownTurns> earlier, const BotCore& bot,
                                                const Window& window, Seq first) {
  // The first release's copies do not name their sources.
  if (earlier && earlier->first() != first && window.has_copies) earlier.reset();
  if (earlier && earlier->first() != first) earlier = std::make_shared<ShownTurns>(*earlier, first);
  if (earlier && co_await earlier->sources.is_current(bot.config.expiry_cutoff(bot.environment.clock())))
    co_return earlier;
  co_return std::make_shared<ShownTurns>(bot, first);
}

/// The conversation itself, and the texts of the files that were sent in it.
Task<std::set<Scope>> shared_sources(const TurnState& turn) {
  const Scope& here = turn.conversation->scope();
  std::set<Scope> shared{here};
  if (!turn.conversation->window().checkpoint.has_documents) co_return shared;
  for (const FileUse& use : co_await documents_of(*turn.bot.store, here, max_documents_in_reach))
    shared.insert(text_scope(here, use.file));
  co_return shared;
}

/// What was brought in for one end user, before another wrote here.
void withhold_what_is_personal(std::vector<Message>& messages, const std::set<Scope>& shared) {
  const auto is_personal = [&shared](const Part& part) {
    const auto is_from_elsewhere = [&shared](const Quote& quote) {
      const Scope source{shared.begin()->bot, quote.source.owner, quote.source.conversation};
      return !shared.contains(source) && !is_in_collection(source);
    };
    if (const auto* note = part.as<Note>()) return std::ranges::any_of(note->quotes, is_from_elsewhere);
    return part.as<ToolResult>() != nullptr && std::ranges::any_of(part.as<ToolResult>()->quotes, is_from_elsewhere);
  };
  for (Message& message : messages) {
    if (std::ranges::none_of(message.parts(), is_personal)) continue;
    std::vector<Part> parts;
    for (const Part& part : message.parts()) {
      const auto* result = part.as<ToolResult>();
      if (!is_personal(part)) {
        parts.push_back(part);
      } else if (result != nullptr) {
        parts.emplace_back(
            ToolResult{result->call_id, "[This is not shown in a shared conversation.]", result->is_error});
      }
    }
    message = message.with_parts(std::move(parts));
  }
}

}  // namespace

Task<Request> shown_view(TurnState& turn) {
  Conversation& conversation = *turn.conversation;
  const Window& window = conversation.window();
  Request view = turn.bot.view(window);
  offer_turn_tools(turn, view);
  // A tool may have kept a fact that this conversation tells of and never quoted, as when its call was interrupted.
  const bool may_have_changed = window.checkpoint.has_quotes || window.has_copies || window.summary ||
                                window.voided_through != 0 || !turn.bot.assembly.tools.specs().empty();
  if (!may_have_changed || view.messages.empty()) co_return view;
  if (turn.has_several_end_users) withhold_what_is_personal(view.messages, co_await shared_sources(turn));

  const std::shared_ptr<ShownTurns> shown =
      co_await still_current(conversation.shown, turn.bot, window, view.messages.front().seq());
  conversation.shown = shown;
  const Forgettings* forgettings = co_await shown->sources.forgettings(conversation.scope().owner);

  if (window.summary && forgettings->void_summary(*window.summary)) view.summary.clear();
  if (window.voided_through != 0 || (window.summary && view.summary.empty()))
    turn.note_change("confab", "left out a summary that may tell of a forgotten fact");
  const auto needs_filling = [&window](const Message& message) {
    return has_quotes_or_errors(message) || (window.has_copies && first_release::may_hold_copies(message));
  };
  std::vector<std::span<Message>> changing;
  std::set<Sources::Place> quoted;
  for (const std::span<Message> messages : split_into_turns(view.messages)) {
    if (forgettings->latest() < messages.front().fields().time && std::ranges::none_of(messages, needs_filling))
      continue;
    changing.push_back(messages);
    if (shown->knows(messages)) continue;
    for (const Message& message : messages) shown->sources.add_places_quoted(message, quoted);
  }
  co_await shown->sources.fetch(quoted);
  bool has_gaps = false;
  for (const std::span<Message> messages : changing) {
    const Message& opening = messages.front();
    // What comes back in place of a void summary must not tell what the summary may not.
    const Reach reach{.is_closed = opening.turn() != turn.prompt.turn(),
                      .covers_all_speakers = opening.seq() <= window.voided_through};
    has_gaps = co_await shown->show(conversation.scope(), messages, reach) || has_gaps;
  }
  if (has_gaps) turn.note_change("confab", "left out what has been forgotten or erased, or has expired");
  co_return view;
}

}  // namespace confab
