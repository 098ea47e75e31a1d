#pragma once

#include <string>
#include <utility>
#include <vector>

namespace confab {

/// A place in a distributed trace, as the two headers of W3C Trace Context. Both are empty where there is none.
struct TraceContext {
  /// Each of the two that is not empty, under its header's name.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> fields() const {
    if (traceparent.empty()) return {};
    if (tracestate.empty()) return {{"traceparent", traceparent}};
    return {{"traceparent", traceparent}, {"tracestate", tracestate}};
  }

  std::string traceparent;
  std::string tracestate;
};

}  // namespace confab
