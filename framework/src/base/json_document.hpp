#pragma once

#include <confab/error.hpp>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <string_view>

#include "base/strings.hpp"

namespace confab {

/// Whether all of a reply is one JSON object or array. Read as Markdown, it would lose backslashes and asterisks.
inline bool is_json_document(std::string_view text) {
  text = trimmed(text);
  return (text.starts_with('{') || text.starts_with('[')) && Json::accept(text);
}

/// Null for what `parse_json` refuses. `Json::parse` has no limit on depth, and can overflow the stack.
inline Json json_or_null(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace confab
