#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "log/foreign/format.hpp"
#include "log/foreign/values.hpp"
#include "log/history/log_message.hpp"

namespace confab::foreign {
namespace {

class Claude final : public Format {
 public:
  Claude()
      : Format({.program = "Claude",
                .id_prefix = "claude",
                .telling = {"chat_messages", "conversations/chat_messages"},
                .kept = {"uuid", "name", "created_at", "account/uuid", "current_leaf_message_uuid"},
                .messages = {"chat_messages"},
                .current = {"current_leaf_message_uuid"},
                .lists = {"conversations"},
                .has_accounts = true}) {}

  [[nodiscard]] Heading heading(const Json& header, Ends ends) const override {
    const std::string id = text_at(header, "uuid");
    return {.id = id.empty() ? fmt::to_string(ends.first) : id,
            .title = text_at(header, "name"),
            .time = time_in(member(header, "created_at")),
            .account = text_at(header, "account/uuid")};
  }

  [[nodiscard]] Stamp stamp(const Json& message) const override {
    const std::string parent = text_at(message, "parent_message_uuid");
    return {.id = text_at(message, "uuid"),
            .parent = parent.empty() ? std::nullopt : std::optional(parent),
            .time = time_in(member(message, "created_at"))};
  }

  [[nodiscard]] std::optional<Said> decode(const Json& message, const Setting& setting) const override {
    const std::string sender = text_at(message, "sender");
    if (sender != "human" && sender != "assistant") {
      ++setting.skipped[Skipped::hidden];
      return std::nullopt;
    }
    Said said{.role = sender == "human" ? Role::user : Role::assistant};
    // Beside blocks, `text` has the reasoning too, and a stock phrase for each tool.
    const std::span<const Json> blocks = list_at(message, "content");
    for (const Json& block : blocks) add_block(block, said.text, setting.skipped);
    const auto is_text = [](const Json& block) { return text_at(block, "type") == "text"; };
    if (said.text.empty() && std::ranges::all_of(blocks, is_text)) said.text = text_at(message, "text");
    if (said.role == Role::assistant) said.text = without_tags(said.text, setting.skipped);

    std::set<std::string> with_text;
    for (const Json& file : list_at(message, "attachments")) {
      with_text.insert(text_at(file, "file_name"));
      said.files.push_back(text_of_file(text_at(file, "file_name"), text_at(file, "extracted_content")));
    }
    for (const Json& file : list_at(message, "files")) {
      const std::string name = text_at(file, "file_name");
      if (!with_text.contains(name)) said.files.push_back({.name = name, .id = text_at(file, "file_uuid")});
    }
    return said;
  }

 private:
  static void add_block(const Json& block, std::string& text, SkipCounts& skipped) {
    const std::string type = text_at(block, "type");
    const bool is_artifact = type == "tool_use" && text_at(block, "name") == "artifacts";
    if (type == "text" || type == "voice_note") {
      add_paragraph(text, text_at(block, block.contains("text") ? "text" : "transcript"));
    } else if (is_artifact && member(block, "input").contains("content")) {
      add_paragraph(text, text_at(member(block, "input"), "content"));
    } else if (type.ends_with("thinking")) {
      ++skipped[Skipped::reasoning];
    } else {
      ++skipped[type.starts_with("tool_") ? Skipped::tools : Skipped::hidden];
    }
  }

  /// As replies had them before there were blocks.
  static std::string without_tags(std::string text, SkipCounts& skipped) {
    static const RE2 thinking(R"((?s)<antThinking>.*?</antThinking>\s*)");
    static const RE2 tag(R"(<antArtifact\b[^>]*>\n?|\n?</antArtifact>)");
    if (const int count = RE2::GlobalReplace(&text, thinking, "")) skipped[Skipped::reasoning] += count;
    RE2::GlobalReplace(&text, tag, "");
    return text;
  }
};

}  // namespace

const Format& claude() {
  static const Claude format;
  return format;
}

}  // namespace confab::foreign
