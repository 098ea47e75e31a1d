#pragma once

#include <confab/text.hpp>
#include <optional>

#include "serve/call.hpp"

/// Conversations and pages of them, as the routes give and take them.
namespace confab::web {

Json heading_as_json(const ConversationInfo& info);
/// The query's `cursor`, or that of the first page.
ListCursor cursor_in_query(const serve::Call& call);
/// Null after the last page.
Json cursor_as_json(const std::optional<ListCursor>& next);

}  // namespace confab::web
