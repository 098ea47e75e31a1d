#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Words for faults that both flags and batch lines can have.
namespace confab::cli {

/// Why `id` cannot name a conversation, user or message, as in "is empty".
std::optional<std::string> fault_in_id(const std::string& id);

/// The warning for input whose bad bytes were replaced. `what` is as in "line 3".
std::string not_utf8(std::string_view what);

/// "did you mean `X`?" for the candidate that `word` is a slip for, else "choose one of: …".
std::string advise(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace confab::cli
