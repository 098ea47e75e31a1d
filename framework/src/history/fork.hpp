#pragma once

#include <confab/store.hpp>
#include <optional>

namespace confab {

/// Copies `source` to the new conversation `target`, up to the end of `turn` or else of its last closed turn, with its
/// state but without provider handles. The copy appears only when complete. Returns the last turn copied.
/// Throws `not_found` or `already_exists`. No turn may be running in either conversation.
Task<std::uint64_t> fork_conversation(Store& store, Scope source, Scope target, std::optional<std::uint64_t> turn);

}  // namespace confab
