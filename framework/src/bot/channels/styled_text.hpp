#pragma once

#include <confab/channel.hpp>
#include <cstddef>
#include <vector>

#include "bot/channels/errand.hpp"

/// From a reply to the messages that carry it.
namespace confab::channels {

/// The passages, with blank lines between them. HTML stays text, an image becomes a link, and a table a code block.
StyledText render(const std::vector<Passage>& passages);

/// Pieces as `Outgoing::content` promises them. Each ends with a paragraph, or failing that a line, a sentence, a word
/// or a character. A span that is cut goes on in the next piece.
std::vector<StyledText> split(const StyledText& whole, std::size_t max_length);
/// And so that `channel` finds that each fits.
std::vector<StyledText> split(const StyledText& whole, const Channel& channel);

}  // namespace confab::channels
