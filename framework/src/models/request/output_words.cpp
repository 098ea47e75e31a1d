#include "models/request/output_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <string>

#include "base/strings.hpp"

namespace confab {
namespace {

constexpr const char* demand_source = "the program that reads your reply";
constexpr const char* correction_source = "the check of your reply";

bool is_note_from(const Part& part, std::string_view source) {
  return part.as<Note>() != nullptr && part.as<Note>()->from == source;
}

std::string call_demand(const RequiredCall& call) {
  return call.tool.empty() ? "by calling one of your tools" : fmt::format("by calling the tool `{}`", call.tool);
}

}  // namespace

void tell_output(Request& request) {
  const OutputFormat& output = *request.output;
  if (!request.system.empty()) request.system += "\n\n";
  request.system += request.tools.empty() ? "Reply" : "Whenever you call no tool, reply";
  request.system += " with JSON alone. It must fit this JSON Schema:\n" + output.schema;
  if (!output.description.empty()) request.system += "\nWhat it is for: " + output.description;
}

void tell_required_call(Request& request) {
  const Note note{demand_source, fmt::format("Reply {}, not with text.", call_demand(*request.required_call))};
  request.messages.emplace_back(MessageFields{.parts = {note}});
}

Note correction_of(std::string_view reply, std::size_t quoted_bytes, std::string_view fault, const Request& request) {
  const std::string opening =
      is_blank(reply) ? "Your last reply" : fmt::format("Your last reply began:\n{}\nIt", shorten(reply, quoted_bytes));
  return {correction_source,
          fmt::format("{} does not fit: {}. Reply again, {}.", opening, fault,
                      request.required_call ? call_demand(*request.required_call) : "with JSON alone")};
}

bool is_correction(const Request& request) {
  return !request.messages.empty() && std::ranges::any_of(request.messages.back().parts(), [](const Part& part) {
    return is_note_from(part, correction_source);
  });
}

bool is_passing_word(const Message& message) {
  if (message.seq() != 0 || message.parts().size() != 1) return false;
  return is_note_from(message.parts().front(), demand_source) ||
         is_note_from(message.parts().front(), correction_source);
}

}  // namespace confab
