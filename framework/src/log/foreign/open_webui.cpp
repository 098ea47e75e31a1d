#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/given_files.hpp"
#include "base/strings.hpp"
#include "log/foreign/format.hpp"
#include "log/foreign/values.hpp"
#include "log/history/log_message.hpp"

namespace confab::foreign {
namespace {

class OpenWebUi final : public Format {
 public:
  OpenWebUi()
      : Format({.program = "Open WebUI",
                .id_prefix = "openwebui",
                .telling = {"chat/history", "chat/messages", "history/currentId"},
                .kept = {"id", "user_id", "title", "created_at", "chat/title", "chat/history/currentId",
                         "history/currentId"},
                .messages = {"chat/history/messages", "history/messages", "chat/messages", "messages"},
                .current = {"chat/history/currentId", "history/currentId"},
                .has_accounts = true}) {}

  [[nodiscard]] Heading heading(const Json& header, Ends ends) const override {
    const std::string id = text_at(header, "id");
    const std::string title = text_at(header, "title");
    const std::string account = text_at(header, "user_id");
    return {.id = id.empty() ? fmt::to_string(ends.first) : id,
            .title = title.empty() ? text_at(header, "chat/title") : title,
            .time = time_in(member(header, "created_at")),
            .account = account.starts_with("shared-") ? "" : account};
  }

  [[nodiscard]] Stamp stamp(const Json& message) const override {
    return {.id = text_at(message, "id"),
            .parent = message.contains("parentId") ? std::optional(text_at(message, "parentId")) : std::nullopt,
            .time = time_in(member(message, "timestamp")),
            .may_be_edited = true};
  }

  [[nodiscard]] std::optional<Said> decode(const Json& message, const Setting& setting) const override {
    const std::string role = text_at(message, "role");
    if (role != "user" && role != "assistant") {
      ++setting.skipped[role == "tool" ? Skipped::tools : Skipped::hidden];
      return std::nullopt;
    }
    Said said{.role = role == "user" ? Role::user : Role::assistant, .text = text_at(message, "content")};
    for (const Json& part : list_at(message, "content")) add_paragraph(said.text, text_at(part, "text"));
    if (is_blank(said.text)) {
      for (const Json& item : list_at(message, "output")) add_output(item, said.text, setting.skipped);
    }
    if (said.role == Role::assistant) remove_work(said.text, setting.skipped);
    take_out_images(said);
    for (const Json& file : list_at(message, "files")) said.files.push_back(source_of(file));
    return said;
  }

 private:
  /// Newer releases keep a reply as the items of OpenAI's Responses API.
  static void add_output(const Json& item, std::string& text, SkipCounts& skipped) {
    const std::string type = text_at(item, "type");
    if (type != "message") {
      ++skipped[type == "reasoning" ? Skipped::reasoning : Skipped::tools];
      return;
    }
    for (const Json& part : list_at(item, "content")) add_paragraph(text, text_at(part, "text"));
  }

  /// A `details` without a type is the model's own.
  static void remove_work(std::string& text, SkipCounts& skipped) {
    static const RE2 work(R"re((?s)<details\s+type="(\w+)".*?(?:</details>|$)\s*)re");
    static const RE2 thinking(R"((?s)^\s*<think>.*?</think>\s*)");
    text = replace_each(text, work, [&skipped](std::string_view type) {
      ++skipped[type == "reasoning" ? Skipped::reasoning : Skipped::tools];
      return std::string();
    });
    if (RE2::Replace(&text, thinking, "")) ++skipped[Skipped::reasoning];
  }

  static void take_out_images(Said& said) {
    static const RE2 image(R"(!\[[^\]\n]*\]\((data:[^)]*)\))");
    said.text = replace_each(said.text, image, [&said](std::string_view url) {
      said.files.push_back({.bytes = decode_file("", url).bytes});
      return std::string();
    });
  }

  static FileSource source_of(const Json& file) {
    const std::string url = text_at(file, "url");
    if (url.starts_with("data:")) return {.name = text_at(file, "name"), .bytes = decode_file("", url).bytes};
    return text_of_file(text_at(file, "name"), text_at(member(member(file, "file"), "data"), "content"));
  }
};

}  // namespace

const Format& open_webui() {
  static const OpenWebUi format;
  return format;
}

}  // namespace confab::foreign
