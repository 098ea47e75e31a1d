#pragma once

#include <string>
#include <vector>

#include "engine/core/bot_core.hpp"

/// The one way by which files get into a conversation.
namespace confab {

/// Throws `too_large` or `invalid_input` for the files of one message, without reading them.
void check_files(const std::vector<Part>& parts);

/// Stores the files of the commit's messages, reads or transcribes them, and leaves references in their place. One that
/// cannot be read is kept with its `fault`. `user` pays for a transcription; by default, the message's author does.
/// Its span goes into the trace of `caller`.
///
/// For a holder of the conversation's line. Throws `cancelled` if its `running` is asked to stop meanwhile.
Task<> take_in_files(BotCore& bot, const Conversation& conversation, Commit& commit, std::string user = {},
                     TraceContext caller = {});

/// `message` with the `data` of its stored images.
Task<Message> with_image_data(Store& store, Scope conversation, Message message);

}  // namespace confab
