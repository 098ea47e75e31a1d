#pragma once

#include <confab/search.hpp>
#include <vector>

#include "bot/service/door.hpp"

namespace confab::web {

/// Messages in which each of the query's words begins a word, by conversation, newest first. The index has only whole
/// words, so this reads messages, and only the latest of the latest conversations.
Task<std::vector<Hit>> find_half_words(Door bot, Scope within, SearchQuery query);

}  // namespace confab::web
