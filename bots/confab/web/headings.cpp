#include "web/headings.hpp"

#include <boost/algorithm/hex.hpp>
#include <nlohmann/json.hpp>

#include "base/time.hpp"
#include "web/request.hpp"

namespace confab::web {
namespace {

const char* listed_status(const ConversationInfo& info) {
  if (info.is_damaged) return "damaged";
  if (info.has_open_turn) return "open";
  return info.is_parked ? "awaiting_approval" : "idle";
}

}  // namespace

Json heading_as_json(const ConversationInfo& info) {
  return {{"id", info.scope.conversation},
          {"user", info.scope.owner},
          {"title", info.title},
          {"turns", info.turns},
          {"updated", info.turns > 0 ? Json(format_time(info.updated)) : Json()},
          {"status", listed_status(info)},
          {"fork", info.is_fork},
          {"pinned", info.is_pinned}};
}

ListCursor cursor_in_query(const serve::Call& call) {
  constexpr std::size_t most_bytes = 3200;
  const std::optional<std::string> text = call.query("cursor");
  if (!text) return {};
  try {
    ListCursor cursor{boost::algorithm::unhex(*text)};
    if (cursor.after.ends_with("\"]") && cursor.after.size() <= most_bytes && valid_utf8(cursor.after) == cursor.after)
      return cursor;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): refused below.
  }
  throw bad_field("cursor", "must be the `next` of an earlier page");
}

Json cursor_as_json(const std::optional<ListCursor>& next) {
  return next ? Json(boost::algorithm::hex_lower(next->after)) : Json();
}

}  // namespace confab::web
