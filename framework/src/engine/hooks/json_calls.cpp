#include "engine/hooks/json_calls.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/schema/schema.hpp"

namespace confab {
namespace {

std::optional<Json> json_if_valid(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Many models put it in a code block or between sentences, whatever they are told.
std::optional<Json> json_within(std::string_view text) {
  if (std::optional<Json> whole = json_if_valid(text)) return whole;
  if (const std::size_t fence = text.find("```"); fence != std::string_view::npos) {
    const std::size_t start = text.find('\n', fence);
    const std::size_t end = text.rfind("```");
    if (std::optional<Json> fenced = start < end ? json_if_valid(text.substr(start, end - start)) : std::nullopt)
      return fenced;
  }
  const std::size_t start = text.find_first_of("{[");
  const std::size_t end = text.find_last_of("}]");
  if (end == std::string_view::npos || start > end) return std::nullopt;
  return json_if_valid(text.substr(start, end + 1 - start));
}

/// It joins the question, since a later message could push that out of a small window.
Request with_correction(Request request, std::string_view reply, std::string_view fault) {
  constexpr std::size_t reply_bytes = 120;
  constexpr std::size_t fault_bytes = 200;
  std::string correction = fmt::format("Your last reply began:\n{}\nIt does not fit: {}. Reply again, with JSON alone.",
                                       shorten(reply, reply_bytes), shorten(fault, fault_bytes));
  if (request.messages.empty() || request.messages.back().role() != Role::user) {
    request.messages.emplace_back(Role::user, std::move(correction));
    return request;
  }
  std::vector<Part> parts = request.messages.back().parts();
  parts.emplace_back(Text{std::move(correction)});
  request.messages.back() = request.messages.back().with_parts(std::move(parts));
  return request;
}

/// Without the words about tools.
std::string fault_in_reply(const std::string& fault) {
  const std::size_t colon = fault.find(": ");
  return colon == std::string::npos ? fault : fault.substr(colon + 2);
}

}  // namespace

Task<Json> call_for_json(std::function<Task<Reply>(Request)> call, Request request, Json schema) {
  constexpr int most_tries = 3;
  if (const std::optional<std::string> flaw = schema_flaw(schema))
    throw Error(Errc::invalid_input, fmt::format("no reply can be checked against this schema: {}", *flaw));
  request.system += fmt::format("{}Reply with JSON alone. It must fit this JSON Schema:\n{}",
                                request.system.empty() ? "" : "\n\n", dump_json(schema));
  Request asked = request;
  for (int tries = 0; tries < most_tries; ++tries) {
    const Reply reply = co_await call(std::move(asked));
    const std::string text = reply.text();
    const bool is_cut = reply.stop == Stop::length;
    std::string fault = is_cut ? "it was cut off; make it shorter" : "it is not JSON";
    if (std::optional<Json> value = is_cut ? json_if_valid(text) : json_within(text)) {
      const std::optional<std::string> misfit = schema_fault(schema, *value);
      if (!misfit) co_return std::move(*value);
      fault = fault_in_reply(*misfit);
    }
    asked = with_correction(request, text, fault);
  }
  // The fault may quote the reply, which no log may hold.
  throw Error(Errc::invalid_output,
              fmt::format("the model gave no JSON that fits the schema in {} tries; choose an abler one", most_tries));
}

}  // namespace confab
