#pragma once

#include <cstddef>

#include "engine/hooks/turn_state.hpp"
#include "log/quotes/sources.hpp"

/// What a request shows of the window: quotes filled in, documents in their forms, and old files left out.
namespace confab {

/// The bot's facts and messages, with its people and its `retention`.
Sources sources_of(const BotCore& bot);

/// `BotCore::view` with its quotes filled in, and without what has been forgotten or erased since it was stored.
/// It reads each source that the window quotes, and nothing in a bot without tools that has never quoted any.
Task<Request> shown_view(TurnState& turn);

/// Gives each document its form for the turn's model, under the cuts so far.
Task<> choose_document_forms(TurnState& turn, Request& view);

// Old images and documents leave a request before any text does, in batches, so that its prefix stays the same in
// between.

/// Where the turn's requests start, by the cuts so far.
Seq first_sent(const TurnState& turn);
/// The number of the first of the messages that were sent together with message `seq`, as those of an album are.
Seq first_sent_with(const Request& view, Seq seq);
/// The view's size without the messages before record `first`.
std::int64_t tokens_from(const TurnState& turn, const Request& view, Seq first);

/// Puts words in place of the images that cuts have left out for the turn's model. It makes a new cut if those that
/// remain are too many or too large, or if the view nearly fills the model; the newest message with images keeps them.
/// Returns how many images a new cut took.
std::size_t cut_old_images(TurnState& turn, Request& view);

bool is_cut_of_images(const Cut& cut);

/// If the view nearly fills the model, or has more PDFs than its provider takes, makes a new cut: old PDFs become their
/// text, then old documents their names, and the newest go last. Returns how many it took.
std::size_t cut_old_documents(TurnState& turn, Request& view);

}  // namespace confab
