#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/finder.hpp>
#include <boost/algorithm/string/iter_find.hpp>
#include <nlohmann/json.hpp>

#include "base/json_document.hpp"
#include "log/foreign/format.hpp"
#include "log/foreign/values.hpp"
#include "log/history/log_message.hpp"

namespace confab::foreign {
namespace {

class ChatGpt final : public Format {
 public:
  ChatGpt()
      : Format({.program = "ChatGPT",
                .id_prefix = "chatgpt",
                .telling = {"mapping", "conversations/mapping"},
                .kept = {"conversation_id", "id", "title", "create_time", "current_node"},
                .messages = {"mapping"},
                .current = {"current_node"},
                .lists = {"conversations"}}) {}

  [[nodiscard]] Heading heading(const Json& header, Ends ends) const override {
    std::string id = text_at(header, "conversation_id");
    if (id.empty()) id = text_at(header, "id");
    if (id.empty()) id = fmt::format("{} {}", dump_json(member(header, "create_time")), ends.first);
    return {.id = id, .title = text_at(header, "title"), .time = time_in(member(header, "create_time"))};
  }

  [[nodiscard]] Stamp stamp(const Json& node) const override {
    return {.id = text_at(node, "id"),
            .parent = node.contains("parent") ? std::optional(text_at(node, "parent")) : std::nullopt,
            .time = time_in(member(member(node, "message"), "create_time"))};
  }

  [[nodiscard]] std::optional<Said> decode(const Json& node, const Setting& setting) const override {
    const Json& message = member(node, "message");
    if (message.is_null()) return std::nullopt;
    const std::string role = text_at(member(message, "author"), "role");
    const Json& content = member(message, "content");
    Said said{.role = role == "user" ? Role::user : Role::assistant};
    if (const std::optional<Skipped> kind = why_unseen(message, role)) {
      if (*kind == Skipped::tools) add_shown_work(message, said);
      if (!said.text.empty() || !said.files.empty()) return said;
      ++setting.skipped[*kind];
      return std::nullopt;
    }
    add_paragraph(said.text, text_at(content, "text"));
    for (const Json& part : list_at(content, "parts")) add_part(part, said, setting.skipped);
    for (const Json& file : list_at(member(message, "metadata"), "attachments")) {
      FileSource source{.name = text_at(file, "name"), .id = text_at(file, "id")};
      const auto same = std::ranges::find(said.files, source.id, &FileSource::id);
      (same != said.files.end() ? *same : said.files.emplace_back()) = std::move(source);
    }
    if (said.role == Role::assistant) said.text = without_markup(said.text);
    return said;
  }

 private:
  static std::optional<Skipped> why_unseen(const Json& message, const std::string& role) {
    const std::string type = text_at(member(message, "content"), "content_type");
    const std::string recipient = text_at(message, "recipient");
    const Json& metadata = member(message, "metadata");
    if (role == "system" || type.ends_with("_editable_context") ||
        member(metadata, "is_visually_hidden_from_conversation") == true) {
      return Skipped::hidden;
    }
    if (type == "thoughts" || type == "reasoning_recap" || text_at(message, "channel") == "analysis" ||
        member(metadata, "is_thinking_preamble_message") == true) {
      return Skipped::reasoning;
    }
    const bool is_talk = type.empty() || type == "text" || type == "multimodal_text";
    if (role == "user" || (role == "assistant" && is_talk && (recipient.empty() || recipient == "all")))
      return std::nullopt;
    return Skipped::tools;
  }

  /// What was on screen of a tool's work: a picture that it drew, or a document that was begun on the canvas.
  static void add_shown_work(const Json& message, Said& said) {
    const Json& content = member(message, "content");
    std::string arguments = text_at(content, "text");
    for (const Json& part : list_at(content, "parts")) {
      if (part.is_string()) arguments += part.get_ref<const std::string&>();
      const Json& metadata = member(part, "metadata");
      if (member(metadata, "dalle").is_object() || member(metadata, "generation").is_object())
        said.files.push_back(pointed_to(part));
    }
    if (text_at(message, "recipient") == "canmore.create_textdoc")
      said.text = text_at(json_or_null(arguments), "content");
  }

  static FileSource pointed_to(const Json& part) {
    const std::string pointer = text_at(part, "asset_pointer");
    return {.id = pointer.substr(pointer.rfind('/') + 1)};
  }

  static void add_part(const Json& part, Said& said, SkipCounts& skipped) {
    if (part.is_string()) {
      add_paragraph(said.text, part.get_ref<const std::string&>());
    } else if (text_at(part, "content_type") == "image_asset_pointer") {
      said.files.push_back(pointed_to(part));
    } else if (part.contains("text")) {
      // What was said aloud.
      add_paragraph(said.text, text_at(part, "text"));
    } else {
      ++skipped[Skipped::other_media];
    }
  }

  /// A widget is its kind and its values, between characters of the private use area. Few stand for words.
  static std::string words_of_widget(std::string_view widget) {
    std::vector<std::string> fields;
    boost::algorithm::iter_split(fields, widget, boost::algorithm::first_finder("\uE202"));
    fields.resize(3);
    if (fields[0].ends_with("entity")) {
      const Json values = json_or_null(fields[1]);
      return values.is_array() && values.size() > 1 && values[1].is_string() ? values[1].get<std::string>() : "";
    }
    if (fields[0] == "url" && fields[2].starts_with("http")) return fmt::format("[{}]({})", fields[1], fields[2]);
    return fields[0] == "url" || fields[0] == "video" || fields[0] == "link_title" ? fields[1] : "";
  }

  static std::string without_markup(std::string_view written) {
    static const RE2 widget(R"(( ?\x{E200}[^\x{E200}\x{E201}]*)(?:\x{E201}|$))");
    static const RE2 citation(
        R"([\x{E200}-\x{E206}]|【\d+(?::\d+)?†[^】\n]*】| ?:contentReference\[oaicite:\d+\]\{index=\d+\})");
    static const RE2 writing_block(R"((?ms)^:::writing\{[^\n]*\}\n(.*?)\n:::$)");
    std::string text = replace_each(written, widget, [](std::string_view found) {
      constexpr std::string_view opening = "\uE200";
      const std::size_t space = found.find(opening);
      const std::string words = words_of_widget(found.substr(space + opening.size()));
      return words.empty() ? words : std::string(space, ' ') + words;
    });
    RE2::GlobalReplace(&text, citation, "");
    RE2::GlobalReplace(&text, writing_block, R"(\1)");
    return text;
  }
};

}  // namespace

const Format& chatgpt() {
  static const ChatGpt format;
  return format;
}

}  // namespace confab::foreign
