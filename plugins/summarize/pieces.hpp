#pragma once

#include <confab/hooks.hpp>
#include <cstdint>
#include <string>

#include "backlog.hpp"

namespace confab::summaries {

struct Commission {
  Model model;
  std::string prompt;
  /// The size to ask for, if the model can write and reread that much.
  std::int64_t summary_tokens = 0;
};

/// Rolls `backlog` into the snapshot's summary, in pieces that fit the model, and offers the summary after each.
/// Returns false if the conversation has changed under it. Throws if a piece fails; those before it stand.
Task<bool> summarize_in_pieces(Context& context, Snapshot& snapshot, Backlog backlog, Commission commission);

}  // namespace confab::summaries
