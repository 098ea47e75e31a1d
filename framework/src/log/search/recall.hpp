#pragma once

#include <functional>
#include <string>
#include <vector>

#include "log/search/search.hpp"

/// Decides what a message brings back of the past, if anything.
namespace confab {

/// A message, and what led to it.
struct Cue {
  std::string message;
  /// The texts of the few messages before it, newest first.
  std::vector<Message> earlier;
  /// Whether the request holds that message already. Such a one is no hit, and must not crowd out those that are.
  std::function<bool(const Scope& conversation, Seq seq)> is_in_view;
};

/// What to look for, in words that an embedding model can take. Empty for a message that calls for nothing, such as
/// "thanks".
std::string query_for(const Cue& cue);

/// Best first, with up to `max_bytes` in their passages, and no text twice.
Task<std::vector<Hit>> recall(Store& store, std::vector<Scope> within, const Cue& cue, std::size_t max_bytes,
                              SearchSetting setting);

}  // namespace confab
