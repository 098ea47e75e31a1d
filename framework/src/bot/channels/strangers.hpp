#pragma once

#include <confab/channel.hpp>
#include <string>
#include <vector>

#include "bot/channels/errand.hpp"

namespace confab::channels {

struct Station;

/// Whether `author`, who has the channel's name before them, or their group is under `allow` or paired.
Task<bool> is_let_in(const Station& station, std::string author, Chat chat);

/// Queues a code for the sender of `errand`, unless they have one that still holds. The first time, the channel's
/// administrators get it too, with a button. Returns the chats that it wrote to.
Task<std::vector<std::string>> meet_stranger(Station& station, Errand errand, std::string name);

}  // namespace confab::channels
