#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "log/conversations/conversations.hpp"
#include "log/history/json_scanner.hpp"
#include "log/history/log_spool.hpp"

namespace confab {

/// One conversation of an OpenAI-style chat log, read and checked whole.
struct ChatLog {
  /// It is a file of bare messages, rather than an object with `messages`.
  bool is_bare = false;
  std::optional<std::string> conversation;
  std::optional<std::string> user;
  /// Where it starts.
  std::uint64_t line = 0;
  LogSpool messages;
  /// The conversation's own, which is read only if no message has one.
  std::optional<Time> time;
  std::uint64_t system_messages = 0;
  /// Parts of a type, such as audio, that is kept but never sent to a model.
  std::uint64_t foreign_parts = 0;
};

/// Reads a chat log in any layout, holding one message at a time. A file is a series of objects, or one array of them;
/// either all are messages, or all are conversations.
class ChatLogReader {
 public:
  ChatLogReader(JsonScanner& scanner, OnProgress progress) : scanner_(scanner), progress_(std::move(progress)) {}

  /// None at the end. Throws `invalid_input` or `too_large`, naming the line.
  Task<std::optional<ChatLog>> next();

 private:
  enum class Layout : std::uint8_t { unknown, series, array, ended };

  struct Conversation {
    ChatLog log;
    LogMessageDecoder decoder;
    std::optional<std::string> named_by_messages;
  };

  Task<bool> find_entry();
  /// Gathers the object's members in `text_`, but for `messages`, which it streams. Returns whether it had those.
  Task<bool> read_entry(Conversation& conversation);
  Task<> read_messages(Conversation& conversation);
  void add_message(Conversation& conversation, std::uint64_t line);
  void read_names(ChatLog& log) const;

  JsonScanner& scanner_;
  OnProgress progress_;
  Layout layout_ = Layout::unknown;
  std::uint64_t first_line_ = 0;
  std::uint64_t conversations_ = 0;
  std::uint64_t messages_ = 0;
  std::string text_;
};

}  // namespace confab
