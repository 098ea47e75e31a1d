#pragma once

#include <functional>

#include "log/conversations/conversations.hpp"
#include "log/foreign/format.hpp"
#include "log/foreign/thread.hpp"
#include "log/history/json_scanner.hpp"

namespace confab::foreign {

/// Gets one conversation once its object has ended. `header` is as in `Setting`, and `line` where it starts.
using OnConversation = std::function<Task<>(const Json& header, Thread& thread, std::uint64_t line)>;

/// Reads a series or an array of conversations, holding one message at a time. Its errors name the line.
Task<> read_conversations(JsonScanner& scanner, const Format& format, OnProgress progress, OnConversation take);
/// Likewise, but it passes over the messages, so each thread is empty.
Task<> read_headers(JsonScanner& scanner, const Format& format, OnConversation take);

}  // namespace confab::foreign
