#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "log/foreign/format.hpp"
#include "log/foreign/values.hpp"
#include "log/history/log_message.hpp"

namespace confab::foreign {
namespace {

class LibreChat final : public Format {
 public:
  LibreChat()
      : Format({.program = "LibreChat",
                .id_prefix = "librechat",
                .telling = {"messagesTree", "messages/isCreatedByUser"},
                .kept = {"conversationId", "title"},
                .messages = {"messagesTree", "messages"},
                .is_nested = true}) {}

  [[nodiscard]] Heading heading(const Json& header, Ends ends) const override {
    const std::string id = text_at(header, "conversationId");
    return {.id = id.empty() ? fmt::to_string(ends.first) : id, .title = text_at(header, "title")};
  }

  [[nodiscard]] Stamp stamp(const Json& message) const override {
    const bool has_parent = message.contains("parentMessageId");
    return {.id = text_at(message, "messageId"),
            .parent = has_parent ? std::optional(text_at(message, "parentMessageId")) : std::nullopt,
            .time = time_in(member(message, "createdAt")),
            .may_be_edited = true};
  }

  [[nodiscard]] std::optional<Said> decode(const Json& message, const Setting& setting) const override {
    Said said{.role = member(message, "isCreatedByUser") == true ? Role::user : Role::assistant};
    if (said.role == Role::assistant && member(message, "error") == true) {
      ++setting.skipped[Skipped::notices];
      return std::nullopt;
    }
    for (const Json& part : list_at(message, "content")) add_part(part, said, setting.skipped);
    if (said.text.empty()) said.text = text_at(message, "text");
    if (said.role == Role::assistant) remove_markup(said.text, setting.skipped);
    for (const Json& file : list_at(message, "files"))
      said.files.push_back(text_of_file(text_at(file, "filename"), text_at(file, "text")));
    return said;
  }

 private:
  static void add_part(const Json& part, Said& said, SkipCounts& skipped) {
    const std::string type = text_at(part, "type");
    if (type == "text") {
      add_paragraph(said.text, text_at(part, "text") + text_at(member(part, "text"), "value"));
    } else if (type == "think") {
      ++skipped[Skipped::reasoning];
    } else if (type.starts_with("image")) {
      said.files.emplace_back();
    } else if (!part.is_null()) {
      ++skipped[type == "tool_call" ? Skipped::tools : Skipped::notices];
    }
  }

  static void remove_markup(std::string& text, SkipCounts& skipped) {
    static const RE2 thinking(R"((?s)^:::thinking.*?:::\s*)");
    // Models write the marks of a citation as characters, or spell out their escapes.
    static const RE2 citation(R"( ?(?:\x{E202}|\\ue202)turn\d+[a-z]+\d+|[\x{E200}-\x{E206}]|\\ue20[0-6])");
    if (RE2::Replace(&text, thinking, "")) ++skipped[Skipped::reasoning];
    RE2::GlobalReplace(&text, citation, "");
  }
};

}  // namespace

const Format& librechat() {
  static const LibreChat format;
  return format;
}

}  // namespace confab::foreign
