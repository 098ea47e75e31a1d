#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "base/strings.hpp"

namespace confab {

/// Whether all of a reply is one JSON object or array. Read as Markdown, it would lose backslashes and asterisks.
inline bool is_json_document(std::string_view text) {
  text = trimmed(text);
  return (text.starts_with('{') || text.starts_with('[')) && Json::accept(text);
}

}  // namespace confab
