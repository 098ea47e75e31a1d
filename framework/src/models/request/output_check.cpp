#include "models/request/output_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "base/strings.hpp"
#include "models/request/reply.hpp"
#include "models/schema/schema.hpp"

namespace confab {
namespace {

struct FoundJson {
  std::string_view text;
  Json value;
};

std::optional<FoundJson> json_if_valid(std::string_view text) {
  // The parser passes over this mark, and a client's may not.
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  while (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  try {
    return FoundJson{trimmed(text), parse_json(text)};
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Many models put it in a code block or between sentences, whatever they are told.
std::optional<FoundJson> json_within(std::string_view text) {
  if (std::optional<FoundJson> whole = json_if_valid(text)) return whole;
  if (const std::size_t fence = text.find("```"); fence != std::string_view::npos) {
    const std::size_t start = text.find('\n', fence);
    const std::size_t end = text.rfind("```");
    if (auto fenced = start < end ? json_if_valid(text.substr(start, end - start)) : std::nullopt) return fenced;
  }
  const std::size_t start = text.find_first_of("{[");
  const std::size_t end = text.find_last_of("}]");
  if (end == std::string_view::npos || start > end) return std::nullopt;
  return json_if_valid(text.substr(start, end + 1 - start));
}

bool is_answer(const Part& part) { return part.as<Text>() != nullptr && !part.as<Text>()->commentary; }

/// The reply has some.
void replace_answer(Reply& reply, std::string_view text) {
  const auto first = std::ranges::find_if(reply.parts, is_answer);
  first->as<Text>()->text = text;
  reply.parts.erase(std::remove_if(std::next(first), reply.parts.end(), is_answer), reply.parts.end());
}

std::optional<Misfit> hold_to_format(const OutputFormat& format, Reply& reply) {
  const std::string text = valid_utf8(reply.text());
  const bool is_cut = reply.stop == Stop::length;
  // A model that is held to JSON may go on with white space up to its limit. A number has no end to show that by.
  const std::optional<FoundJson> found = is_cut ? json_if_valid(text) : json_within(text);
  if (is_cut && (!found || found->value.is_number()))
    return Misfit{"it was cut off at the limit on output", "it was cut off; make it shorter"};
  if (!found) return Misfit{is_blank(text) ? "it is empty" : "it is not JSON"};

  const Json schema = parse_json(format.schema);
  if (std::optional<std::string> fault = output_fault(schema, found->value, Keys::all))
    return Misfit{output_fault(schema, found->value, Keys::of_schema).value_or("it does not fit"), std::move(*fault)};
  // A service takes its reasoning back, and builds on its own copy, only with a reply that is unchanged.
  if (is_cut || found->text != trimmed(text)) replace_answer(reply, found->text);
  reply.stop = Stop::end;
  return std::nullopt;
}

bool offers(const Request& request, const std::string& tool) {
  return std::ranges::find(request.tools, tool, &ToolSpec::name) != request.tools.end();
}

std::optional<Misfit> hold_to_call(const Request& asked, Reply& reply) {
  const std::string& tool = asked.required_call->tool;
  const auto is_wanted = [&](const Part& part) {
    const auto* call = part.as<ToolCall>();
    return call != nullptr && (tool.empty() ? offers(asked, call->name) : call->name == tool);
  };
  if (reply.stop == Stop::length)
    return Misfit{"it was cut off at the limit on output", "it was cut off; make it shorter"};
  if (std::ranges::none_of(reply.parts, is_wanted))
    return Misfit{tool.empty() ? "it calls none of the tools" : fmt::format("it does not call `{}`", tool)};
  std::erase_if(reply.parts, [&](const Part& part) { return part.as<ToolCall>() != nullptr && !is_wanted(part); });
  return std::nullopt;
}

}  // namespace

void check_output_format(OutputFormat& format) {
  format.name = valid_utf8(std::move(format.name));
  format.description = valid_utf8(std::move(format.description));
  try {
    format.schema = checked_output_schema(parse_json(format.schema));
  } catch (const Error& error) {
    throw Error(Errc::invalid_input, fmt::format("no reply can be checked against this schema: {}", error.what()));
  }
}

void check_required_call(const Request& request, const Model& model) {
  if (!request.required_call) return;
  const std::string& tool = request.required_call->tool;
  if (tool.empty() ? request.tools.empty() : !offers(request, tool)) {
    throw Error(Errc::invalid_input,
                tool.empty()
                    ? "a tool call is required, but no tool is offered"
                    : fmt::format("a call to `{}` is required, but no such tool is offered", shorten(tool, 100)));
  }
  if (!model.tools) {
    throw Error(Errc::invalid_input,
                fmt::format("a tool call is required, but {} takes no tools; use a model that does", model.name));
  }
}

std::optional<Misfit> hold_to(const Request& asked, Reply& reply) {
  if (!asked.output && !asked.required_call) return std::nullopt;
  if (reply.stop == Stop::refusal)
    return Misfit{.fault = "the model declined, or its provider's filter stopped it", .is_final = true};
  if (std::optional<Misfit> misfit = asked.required_call ? hold_to_call(asked, reply) : std::nullopt) return misfit;
  if (!asked.output) return std::nullopt;
  if (!has_calls(reply.parts)) return hold_to_format(*asked.output, reply);
  for (Part& part : reply.parts) {
    if (auto* text = part.as<Text>()) text->commentary = true;
  }
  return std::nullopt;
}

Error no_fitting_reply(const Misfit& last, int tries) {
  if (last.is_final) return {Errc::invalid_output, "there is no reply that fits: " + last.fault};
  return {
      Errc::invalid_output,
      fmt::format("the model gave no reply that fits in {} tries; in the last, {}. Ask for less, or choose an abler "
                  "model",
                  tries, last.fault)};
}

}  // namespace confab
