#pragma once

#include <optional>
#include <string>

#include "engine/core/bot_core.hpp"

namespace confab {

/// Sets what a stored file's text comes to, or its `fault`. Each file is read once for its owner, across a crash too.
/// For whoever holds the file.
///
/// With a `payer`, a recording is transcribed, and the result is what is said in it. Otherwise the result is empty.
Task<std::string> read_attachment(BotCore& bot, Scope conversation, Attachment& file, std::optional<User> payer,
                                  TraceContext caller = {});

}  // namespace confab
