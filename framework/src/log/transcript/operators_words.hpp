#pragma once

#include <confab/message.hpp>
#include <span>

/// How a model is shown who wrote what, where an operator can answer in its place.
namespace confab {

/// Encloses an operator's words in lines that name them, and begin with a reserved character. Other messages stay.
void frame_operators_words(Message& message);

/// Takes that character out of everyone else's text, as a user's and a model's that was told to repeat it. It does
/// nothing unless a hand-off is possible, or one of `messages` is an operator's.
void mark_imitations(std::span<Message> messages, bool can_hand_off);

}  // namespace confab
