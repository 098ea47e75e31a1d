#pragma once

#include <confab/network.hpp>
#include <confab/text.hpp>
#include <vector>

/// The arguments that a modern server over HTTP wants repeated in headers.
namespace confab::mcp {

struct ParamHeader {
  std::string name;
  /// The keys that lead to the argument.
  std::vector<std::string> path;
};

/// The `x-mcp-header` marks of a tool's schema. Throws `bad_response` for one that the protocol forbids.
std::vector<ParamHeader> param_headers_in(const Json& schema);

Headers headers_for(const std::vector<ParamHeader>& wanted, const Json& arguments);

/// `text`, or the protocol's base64 wrapper if a header cannot hold it as it is.
std::string header_value(const std::string& text);

}  // namespace confab::mcp
