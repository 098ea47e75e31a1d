#pragma once

#include <confab/environment.hpp>
#include <confab/message.hpp>
#include <confab/text.hpp>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>

namespace confab {

/// A message of a chat log, with its time if the log gives one.
struct LogMessage {
  Message message;
  std::optional<Time> time;
  /// It has the key `time`, which is the only one that release 0.1 read.
  bool has_time_key = true;
};

/// Converts the messages of one OpenAI-style conversation, in order.
class LogMessageDecoder {
 public:
  /// None for a system or developer message. Throws `invalid_input` or `too_large`, with the fault and the fix.
  std::optional<LogMessage> decode(const Json& object);

 private:
  void add_calls(const Json& object, std::vector<Part>& parts);
  ToolCall decode_call(const Json& function, std::string id);
  ToolResult decode_result(const Json& object);

  /// Of the latest assistant message; their arguments are left out.
  std::deque<ToolCall> unanswered_;
  std::uint64_t unnamed_calls_ = 0;
};

/// The time of a chat log's message or conversation, under any of the names and in any of the forms that logs use.
/// None if it has none. Throws `invalid_input` for one that is there, but cannot be read or can be read in two ways.
std::optional<Time> logged_time(const Json& object);
/// A value in any of those forms. None if it is no certain time, or lies in the future.
std::optional<Time> time_in(const Json& value);

}  // namespace confab
