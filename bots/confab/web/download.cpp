#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "base/time.hpp"
#include "serve/url_text.hpp"
#include "web/handlers.hpp"
#include "web/request.hpp"

// A download holds the messages that stand. Notes, errors and plugins' state are not every user's to read.
namespace confab::web {
namespace {

/// Text that Markdown shows as it is, within one line.
std::string markdown_escaped(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    if (std::string_view("\\`*_[]<>&#~$|").find(byte) != std::string_view::npos) escaped += '\\';
    escaped += byte == '\n' || byte == '\r' ? ' ' : byte;
  }
  return escaped;
}

/// With the end of a block of code that it leaves open, as a reply that was stopped does.
std::string with_fences_closed(std::string_view text) {
  std::string_view fence;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (!line.starts_with("```") && !line.starts_with("~~~")) continue;
    const std::string_view run = line.substr(0, line.find_first_not_of(line.front()));
    const std::string_view info = line.substr(run.size());
    if (fence.empty()) {
      if (info.find('`') == std::string_view::npos) fence = run;
    } else if (run.starts_with(fence) && is_blank(info)) {
      fence = {};
    }
  }
  return fence.empty() ? std::string(text) : fmt::format("{}\n{}", text, fence);
}

/// Empty for reasoning, and for what a tool told the model.
std::string part_as_markdown(const Part& part, Role role) {
  if (const auto* file = part.as<Attachment>(); file != nullptr && (role != Role::tool || file->for_user))
    return fmt::format("*File: {}*", markdown_escaped(file->name));
  if (role == Role::tool) return {};
  if (const auto* text = part.as<Text>())
    return (text->transcribed ? "*Transcribed:* " : "") + with_fences_closed(text->text);
  if (const auto* call = part.as<ToolCall>()) return fmt::format("*Tool: {}*", markdown_escaped(call->name));
  return part.as<Image>() != nullptr ? "*Image*" : "";
}

class MarkdownDownload {
 public:
  MarkdownDownload(std::string user, std::string bot) : user_(std::move(user)), bot_(std::move(bot)) {}

  std::string add(const Message& message) {
    std::string text;
    for (const Part& part : message.parts()) {
      if (const std::string shown = part_as_markdown(part, message.role()); !is_blank(shown))
        text += "\n" + shown + "\n";
    }
    if (text.empty()) return text;
    const std::string& author = message.fields().author;
    const std::string& speaker = !author.empty() ? author : message.role() == Role::user ? user_ : bot_;
    if (std::exchange(speaker_, speaker) == speaker && message.role() != Role::user) return text;
    const std::string time = format_time(message.fields().time);
    return fmt::format("\n## {}, {} {} UTC\n{}", markdown_escaped(speaker), time.substr(0, 10), time.substr(11, 5),
                       text);
  }

 private:
  std::string user_;
  std::string bot_;
  std::string speaker_;
};

/// As a chat log has it, with the bytes of its images.
Task<std::string> logged_message(const Place& place, const LogEntry& entry) {
  Json record = parse_json(entry.json, max_json_depth + 8);
  Json message{{"seq", entry.seq}, {"turn", entry.turn}, {"role", record["role"]}, {"time", record["time"]}};
  message["content"] = Json::array();
  if (const std::string& author = entry.message->fields().author; !author.empty() && author != place.scope.owner)
    message["name"] = author;
  if (entry.message->fields().partial) message["partial"] = true;
  const std::vector<Part>& parts = entry.message->parts();
  for (std::size_t at = 0; at < std::min(parts.size(), record["content"].size()); ++at) {
    // Only a provider understands it.
    if (parts[at].as<OtherPart>() != nullptr) continue;
    message["content"].push_back(std::move(record["content"][at]));
    Json& part = message["content"].back();
    for (const char* key : {"opaque", "quotes", "end_user"}) part.erase(key);
    if (part.value("type", "") != "image" || !part.contains("digest")) continue;
    const std::string bytes = co_await place.bot.read_file(place.scope, part["digest"].get<std::string>());
    part["data"] = base64(bytes);
  }
  co_return dump_json(message);
}

}  // namespace

Task<> get_download(serve::Call& call) {
  const Place place(call);
  const std::string format = call.query("format").value_or("json");
  if (format != "json" && format != "markdown") throw bad_field("format", "must be json or markdown");
  const bool is_json = format == "json";
  co_await place.bot.require(place.scope);
  const std::string& id = place.scope.conversation;
  const std::string title = co_await place.bot.title(place.scope);

  const std::string name = serve::encode_segment(id + (is_json ? ".json" : ".md"));
  Headers headers{{"Content-Disposition", "attachment; filename*=UTF-8''" + name},
                  {"Content-Security-Policy", "default-src 'none'; sandbox"}};
  co_await call.begin_stream(is_json ? "application/json" : "text/markdown; charset=utf-8", std::move(headers));
  std::string unsent = is_json ? fmt::format(R"({{"conversation":{},"title":{},"messages":[)", dump_json(Json(id)),
                                             dump_json(Json(title)))
                               : fmt::format("# {}\n", markdown_escaped(title.empty() ? id : title));
  MarkdownDownload markdown(place.scope.owner, place.scope.bot);
  const char* separator = "\n";
  co_await place.bot.read_log(place.scope, [&](const LogEntry& entry) -> Task<> {
    if (entry.message == nullptr || entry.is_retracted) co_return;
    if (is_json) {
      unsent += std::exchange(separator, ",\n");
      unsent += co_await logged_message(place, entry);
    } else {
      unsent += markdown.add(*entry.message);
    }
    if (unsent.size() < 64 * limits::kib) co_return;
    if (!co_await call.write(unsent)) throw Error(Errc::cancelled, "the client has gone");
    unsent.clear();
  });
  if (is_json) unsent += "\n]}\n";
  if (!unsent.empty()) co_await call.write(unsent);
}

}  // namespace confab::web
