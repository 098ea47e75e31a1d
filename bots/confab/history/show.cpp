#include "history/printing.hpp"

#include <fmt/format.h>

#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "console/style.hpp"
#include "history/wording.hpp"

namespace confab {
namespace {

constexpr std::size_t label_characters = 200;

Json parse_record(const LogEntry& entry) { return parse_json(entry.json, max_json_depth + 8); }

Task<> add_image_data(const History& history, const Scope& conversation, Json& part) {
  if (part.value("type", "") != "image" || !part.contains("digest")) co_return;
  try {
    const std::string bytes = co_await history.read_file(conversation, part["digest"].get<std::string>());
    part["data"] = base64(bytes);
  } catch (const Error& error) {
    // It may have been erased since the call began.
    if (error.code() != Errc::not_found) throw;
  }
}

Task<std::string> message_line(const History& history, const Scope& conversation, const LogEntry& entry) {
  Json record = parse_record(entry);
  if (entry.message->has<Image>()) {
    for (Json& part : record["content"]) co_await add_image_data(history, conversation, part);
  }
  Json line = Json::object();
  for (const char* key : {"seq", "turn", "time", "role", "content", "partial"}) {
    if (record.contains(key)) line[key] = std::move(record[key]);
  }
  if (entry.message->fields().by_operator) line["operator"] = entry.message->fields().author;
  co_return dump_json(line);
}

std::string record_line(const LogEntry& entry) {
  if (!entry.is_retracted) return std::string(entry.json);
  return std::string(entry.json.substr(0, entry.json.rfind('}'))) + R"(,"retracted":true})";
}

/// Only headings start in the first column, so no text can pass for another message.
std::string indented(std::string_view text) {
  std::string lines = "  ";
  for (const char byte : printable(text)) {
    if (byte == '\n' && lines.ends_with("\n  ")) lines.resize(lines.size() - 2);
    lines += byte;
    if (byte == '\n') lines += "  ";
  }
  lines.erase(lines.find_last_not_of(" \n") + 1);
  return lines.empty() ? lines : lines + '\n';
}

std::string file_text(const Attachment& file) {
  return fmt::format("[file{}: {}, {}, {}{}, digest {}]{}", file.for_user ? " for the user" : "", file.name,
                     file.media_type, counted(file.size, "byte"),
                     file.pages > 0 ? ", " + counted(file.pages, "page") : "", file.digest,
                     file.fault.empty() ? "" : fmt::format("\n[not read: {}]", file.fault));
}

std::string part_text(const Part& part, bool all) {
  if (const auto* text = part.as<Text>()) return (text->transcribed ? "[transcribed] " : "") + text->text;
  if (const auto* file = part.as<Attachment>()) return file_text(*file);
  if (const auto* image = part.as<Image>()) {
    if (!image->url.empty()) return fmt::format("[image: {}]", image->url);
    return fmt::format("[image: {}, {} bytes]", image->media_type,
                       image->digest.empty() ? image->data.size() / 4 * 3 : image->size);
  }
  if (const auto* call = part.as<ToolCall>()) return fmt::format("[calls {} {}]", call->name, call->arguments);
  if (const auto* result = part.as<ToolResult>()) return (result->is_error ? "[failed] " : "") + result->text;
  if (const auto* other = part.as<OtherPart>()) return fmt::format("[{} part]", other->type);
  if (const auto* reasoning = part.as<Reasoning>()) return all ? "[reasoning] " + reasoning->text : "";
  return {};
}

class TextView {
 public:
  TextView(std::string owner, bool all) : owner_(std::move(owner)), all_(all) {}

  std::string render(const LogEntry& record) {
    std::string text;
    if (std::exchange(turn_, record.turn) != record.turn) {
      text = is_first_ ? "" : "\n";
      text +=
          style_.paint(Tone::dim, fmt::format("-- turn {}, {} UTC", record.turn, format_minute(record.time))) + '\n';
      is_first_ = false;
    }
    const std::string number = all_ ? fmt::format("#{} ", record.seq) : "";
    const std::string_view mark = record.is_retracted ? " (retracted)" : "";
    const Message* message = record.message;
    if (message == nullptr) return text + other(record, number, mark);
    text += style_.paint(Tone::strong, fmt::format("{}{}{}:", number, speaker(message->fields()), mark)) + '\n';
    for (const Part& part : message->parts()) text += indented(part_text(part, all_));
    return text;
  }

 private:
  [[nodiscard]] std::string speaker(const MessageFields& message) const {
    std::string name(message.by_operator ? "operator" : to_string(message.role));
    if (!message.author.empty() && (message.by_operator || message.author != owner_)) {
      name += fmt::format(" ({})", printable_line(message.author, label_characters));
    }
    return message.partial ? name + " (partial)" : name;
  }

  /// Shows whatever fields the record has, so kinds from later releases show too.
  [[nodiscard]] std::string other(const LogEntry& entry, std::string_view number, std::string_view mark) const {
    const Json record = parse_record(entry);
    std::string heading;
    std::string body;
    for (const auto& field : record.items()) {
      const std::string& key = field.key();
      const Json& value = field.value();
      if (key == "seq" || key == "turn" || key == "time" || (value.is_structured() && value.empty())) continue;
      const std::string text = value.is_string() ? value.get<std::string>() : dump_json(value);
      if (key == "kind") {
        heading.insert(0, text);
      } else if (key == "text") {
        body = indented(text);
      } else {
        heading += fmt::format(" {}={}", key, text);
      }
    }
    const std::string line = printable_line(heading, heading.size());
    return style_.paint(Tone::dim, fmt::format("{}[{}]{}", number, line, mark)) + '\n' + body;
  }

  Style style_{Stream::out};
  std::string owner_;
  bool all_;
  std::optional<std::uint64_t> turn_;
  bool is_first_ = true;
};

}  // namespace

Task<> show_conversation(const History& history, Scope conversation, ShowOptions options) {
  TextView view(conversation.owner, options.all);
  std::string output;
  co_await history.read_log(conversation, [&](const LogEntry& entry) -> Task<> {
    if (!options.all && (entry.is_retracted || entry.message == nullptr)) co_return;
    if (!options.json) {
      output += view.render(entry);
    } else if (options.all) {
      output += printable_json(record_line(entry)) + '\n';
    } else {
      const std::string line = co_await message_line(history, conversation, entry);
      output += printable_json(line) + '\n';
    }
    if (output.size() >= 64 * limits::kib) write_out(std::exchange(output, {}));
  });
  write_out(output);
}

}  // namespace confab
