#pragma once

#include "turn/bot_core.hpp"

namespace confab {

/// Of a loaded conversation, for `plugin`, with sizes as `model` counts them.
std::unique_ptr<Snapshot> take_snapshot(BotCore& bot, const Conversation& conversation, const BotModel& model,
                                        const ReadyPlugin& plugin);

}  // namespace confab
