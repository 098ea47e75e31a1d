#pragma once

#include <confab/search.hpp>
#include <string>

namespace confab {

/// For people: who wrote a hit's words, or the document that has them, as in "lease.pdf, page 3".
inline std::string source_of(const Hit& hit) {
  if (hit.file.empty()) return std::string(hit.by_operator ? "operator" : to_string(hit.role));
  return hit.place.empty() ? hit.file : hit.file + ", " + hit.place;
}

}  // namespace confab
