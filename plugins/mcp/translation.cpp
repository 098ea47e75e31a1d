#include "translation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <cctype>

#include "transport.hpp"

namespace confab::mcp {
namespace {

constexpr std::size_t max_name_size = 64;
constexpr std::size_t max_description_bytes = 8192;

std::string fitted_name(const std::string& whole) {
  std::string name = whole;
  std::ranges::replace_if(name, [](unsigned char c) { return c >= 0x80 || (std::isalnum(c) == 0 && c != '-'); }, '_');
  if (name == whole && name.size() <= max_name_size) return name;
  boost::crc_32_type digest;
  digest.process_bytes(whole.data(), whole.size());
  return fmt::format("{}_{:08x}", name.substr(0, max_name_size - 9), digest.checksum());
}

std::string text_of_block(const Json& block) {
  const std::string type = text_of(block, "type");
  if (type == "text") return text_of(block, "text");
  if (type == "resource_link") return fmt::format("[a link to {}: {}]", text_of(block, "name"), text_of(block, "uri"));
  if (type == "resource") {
    const Json& resource = member(block, "resource");
    const std::string uri = text_of(resource, "uri");
    return resource.contains("text") ? fmt::format("[{}]\n{}", uri, text_of(resource, "text"))
                                     : fmt::format("[{} is binary, and not shown]", uri);
  }
  return fmt::format("[content of type {} is not shown]",
                     shorten(block.contains("mimeType") ? text_of(block, "mimeType") : type, 100));
}

}  // namespace

ToolSpec spec_for(const std::string& server, const Json& tool) {
  Json schema = member(tool, "inputSchema").is_object() ? tool["inputSchema"] : Json::object();
  // Some providers refuse the whole request for a schema without these.
  schema["type"] = "object";
  if (!member(schema, "properties").is_object()) schema["properties"] = Json::object();
  return {.name = fitted_name(server + "__" + text_of(tool, "name")),
          .description =
              excerpt(text_of(tool, tool.contains("description") ? "description" : "title"), max_description_bytes),
          .parameters = dump_json(schema)};
}

std::string text_of_result(const Json& result) {
  std::vector<std::string> pieces;
  bool has_text = false;
  for (const Json& block : member(result, "content")) {
    pieces.push_back(text_of_block(block));
    has_text = has_text || member(block, "type") == "text";
  }
  // Servers are asked to repeat it as text, and most do.
  if (!has_text && result.contains("structuredContent")) pieces.push_back(dump_json(result["structuredContent"]));
  return fmt::to_string(fmt::join(pieces, "\n"));
}

}  // namespace confab::mcp
