#include "log/history/log_reader.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "log/history/log_message.hpp"

namespace confab {
namespace {

constexpr std::string_view forms =
    R"(a chat log is JSON in UTF-8, made of objects such as {"role": "user", "content": "…"} or {"messages": […]})";

std::optional<std::string> name_at(const Json& object, const char* key, std::string_view what) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  if (!found->is_string() && !found->is_number_integer()) {
    throw Error(Errc::invalid_input, fmt::format(R"("{}" is not a string; make it one, or leave it out)", key));
  }
  std::string name = found->is_string() ? found->get<std::string>() : dump_json(*found);
  check_id(what, name);
  return name;
}

/// Messages of several conversations would otherwise be merged in silence.
void check_same_conversation(const Json& message, std::optional<std::string>& seen) {
  const auto found = message.find("conversation");
  if (found == message.end() || found->is_null()) return;
  if (!seen) seen = dump_json(*found);
  if (*seen == dump_json(*found)) return;
  throw Error(Errc::invalid_input, R"(its "conversation" is not that of the messages before it; write each )"
                                   R"(conversation as {"conversation": "…", "messages": […]})");
}

}  // namespace

Task<std::optional<ChatLog>> ChatLogReader::next() {
  Conversation conversation;
  ChatLog& log = conversation.log;
  while (co_await find_entry()) {
    const std::uint64_t line = scanner_.line();
    if (!log.is_bare) log.line = line;
    const bool has_messages = co_await read_entry(conversation);
    if (has_messages && log.is_bare) {
      throw scanner_.error_at(line, "a whole conversation follows single messages; give each form its own file");
    }
    if (has_messages) {
      read_names(log);
      ++conversations_;
      co_return std::move(log);
    }
    if (conversations_ > 0) {
      throw scanner_.error_at(line, R"(this has no "messages", unlike the conversations before it; add them)");
    }
    log.is_bare = true;
    add_message(conversation, line);
  }
  if (!log.is_bare) co_return std::nullopt;
  co_return std::move(log);
}

Task<bool> ChatLogReader::find_entry() {
  const bool is_first = layout_ == Layout::unknown;
  if (is_first) {
    if (!co_await scanner_.peek()) throw scanner_.error_at(1, fmt::format("the file is empty; {}", forms));
    first_line_ = scanner_.line();
    layout_ = co_await scanner_.accept('[') ? Layout::array : Layout::series;
  }
  if (layout_ == Layout::series) {
    // Lines that were cut out of an array keep their commas.
    if (!is_first) co_await scanner_.accept(',');
    co_return (co_await scanner_.peek()).has_value();
  }
  if (layout_ == Layout::array && co_await scanner_.find_element(is_first, first_line_)) co_return true;
  layout_ = Layout::ended;
  if (!co_await scanner_.peek()) co_return false;
  throw scanner_.error_at(scanner_.line(),
                          R"(more follows the array; for several conversations, write each as {"messages": […]})");
}

Task<bool> ChatLogReader::read_entry(Conversation& conversation) {
  const std::uint64_t line = scanner_.line();
  if (!co_await scanner_.accept('{')) throw scanner_.error_at(line, fmt::format("expected a {{ here; {}", forms));
  std::string members = "{";
  bool has_messages = false;
  while (const std::optional<std::string> key = co_await scanner_.find_member(members.size() == 1, line)) {
    if (members.size() > 1) members += ',';
    members += *key + ':';
    if (*key == R"("messages")") {
      if (std::exchange(has_messages, true)) throw scanner_.error_at(line, R"("messages" is given twice; keep one)");
      co_await read_messages(conversation);
      members += "null";
    } else {
      co_await scanner_.take_value(members);
    }
  }
  text_ = std::move(members += '}');
  co_return has_messages;
}

Task<> ChatLogReader::read_messages(Conversation& conversation) {
  if (!co_await scanner_.accept('[')) {
    throw scanner_.error_at(scanner_.line(), R"("messages" is not a list; write it as [{"role": …}, …])");
  }
  const std::uint64_t array_line = scanner_.line();
  for (bool is_first = true; co_await scanner_.find_element(is_first, array_line); is_first = false) {
    const std::uint64_t line = scanner_.line();
    text_.clear();
    co_await scanner_.take_value(text_);
    add_message(conversation, line);
  }
}

void ChatLogReader::add_message(Conversation& conversation, std::uint64_t line) {
  ChatLog& log = conversation.log;
  std::optional<LogMessage> decoded;
  try {
    const Json object = parse_piece(text_);
    check_same_conversation(object, conversation.named_by_messages);
    decoded = conversation.decoder.decode(object);
  } catch (const Error& error) {
    const std::uint64_t number = log.messages.size() + log.system_messages + 1;
    throw scanner_.error_at(line, fmt::format("message {}: {}", number, error.what()), error.code());
  }
  progress_("messages read", ++messages_);
  if (!decoded) {
    ++log.system_messages;
    return;
  }
  for (const Part& part : decoded->message.parts()) log.foreign_parts += part.as<OtherPart>() != nullptr ? 1 : 0;
  log.messages.add(*decoded);
}

void ChatLogReader::read_names(ChatLog& log) const {
  try {
    const Json object = parse_piece(text_);
    log.conversation = name_at(object, "conversation", "conversation id");
    log.user = name_at(object, "user", "user id");
    if (!log.messages.first_time()) log.time = logged_time(object);
  } catch (const Error& error) {
    throw scanner_.error_at(log.line, error.what(), error.code());
  }
}

}  // namespace confab
