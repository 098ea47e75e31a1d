#include "bot/chats/chores.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "engine/api/engine.hpp"
#include "log/conversations/chat_index.hpp"

namespace confab::chats {
namespace {

bool opens_with(std::string_view text, const re2::RE2& pattern) {
  constexpr std::size_t opening_bytes = 400;
  return re2::RE2::PartialMatch(shorten(text, opening_bytes), pattern);
}

/// An order to name this chat, as opposed to an essay or a book.
bool asks_for_title(std::string_view text) {
  static const re2::RE2 order(
      R"((?i)\b(?:generat|creat|writ|provid|giv|suggest|produc)\w*\b[^.\n]{0,60}\btitles?\b[^.\n]{0,80})"
      R"(\b(?:(?:the|this|our|a|new) (?:following )?(?:conversation|chat)s?(?: history| sessions?)?(?:[.,:\n]|$| with))"
      R"(|first message))");
  return opens_with(text, order);
}

/// Open WebUI's, which may come before the chat's own first request, and so quote nothing that is kept.
bool is_task_template(const std::string& instructions, const std::string& prompt) {
  static const re2::RE2 history(R"((?s)<chat_history>.*</chat_history>)");
  static const re2::RE2 others(R"(^(?:Your task is to reflect the speaker's likely facial expression|)"
                               R"(### Task:\s+You are an autocompletion system|Available Tools: ))");
  return re2::RE2::PartialMatch(prompt, history) || opens_with(prompt, others) || opens_with(instructions, others);
}

/// Below this many bytes, words may be there by chance, unless they stand behind the name of their speaker.
constexpr std::size_t telling_quote_bytes = 32;

std::size_t find_quoted(std::string_view text, const std::string& words, std::size_t from, bool needs_label) {
  for (std::size_t at = find_long(text, words, from); at != std::string_view::npos;
       at = find_long(text, words, at + 1)) {
    const std::string_view before = text.substr(0, at);
    if (!needs_label || before.ends_with("：") || (at > 0 && std::string_view(":>\"").find(before.back()) < 3))
      return at;
  }
  return std::string_view::npos;
}

/// Whether `text` has the beginnings of both the message and its reply, in that order. Neither has white space.
bool quotes(std::string_view text, const Exchange& exchange) {
  const std::string prompt = without_white_space(exchange.prompt).substr(0, telling_quote_bytes);
  const std::string reply = exchange.reply.substr(0, telling_quote_bytes);
  if (prompt.empty() || reply.empty()) return false;
  const bool needs_labels = prompt.size() + reply.size() < telling_quote_bytes;
  const std::size_t at = find_quoted(text, prompt, 0, needs_labels);
  return at != std::string_view::npos &&
         find_quoted(text, reply, at + prompt.size(), needs_labels) != std::string_view::npos;
}

/// Whether `request`, with `text`, awaits something about a message whose own answer has only just been streamed.
Task<bool> is_about_streamed(const Door& bot, const openai::TurnRequest& request, std::string_view text,
                             Scope conversation, const Exchange& last) {
  constexpr Duration moment = std::chrono::minutes(2);
  const std::string prompt = without_white_space(last.prompt);
  if (request.streams || prompt.empty() || last.response == 0 || last.time + moment < bot.environment().clock().now())
    co_return false;
  const bool is_alone = text == prompt;
  if (!is_alone && find_quoted(text, prompt, 0, prompt.size() < telling_quote_bytes) == std::string_view::npos)
    co_return false;
  openai::Response response(std::move(conversation), last.response);
  co_await response.read(bot);
  if (!response.exists() || !parse_json(response.request).contains("stream")) co_return false;
  // With no order of its own, it is the same message asked again.
  const std::string& instructions = request.settings.instructions;
  co_return !is_alone || (!instructions.empty() && instructions != response.settings.instructions);
}

/// A UI may ask another bot than the one that it chats with.
Task<bool> quotes_latest_exchange(const openai::Doors& bots, const openai::TurnRequest& request, std::string text) {
  constexpr Duration just_now = std::chrono::minutes(15);
  for (const Door& bot : bots) {
    Store& store = bot.engine().store();
    const ChatIndex index(store, bot.own(), end_user_named(request.settings.end_user));
    for (const ChatIndex::Place& place : co_await index.latest()) {
      std::optional<Exchange> last;
      try {
        ExchangeReader reader(store, place.conversation);
        last = co_await reader.next();
      } catch (const Error& error) {
        if (error.code() != Errc::store_unreadable) throw;
      }
      if (last && last->time + just_now < bot.environment().clock().now()) break;
      if (!last) continue;
      if (quotes(text, *last)) co_return true;
      if (co_await is_about_streamed(bot, request, text, place.conversation, *last)) co_return true;
    }
  }
  co_return false;
}

}  // namespace

Task<bool> is_chore(const openai::Doors& bots, const openai::TurnRequest& request, std::span<const Exchange> sent) {
  const Exchange& asked = sent.back();
  const std::string& instructions = request.settings.instructions;
  if (!asked.results.empty()) co_return false;
  // A UI streams to people, and waits for what it needs itself.
  if (!request.streams && asks_for_title(asked.prompt)) co_return true;
  if (std::ranges::any_of(sent, [](const Exchange& each) { return !each.reply.empty(); })) co_return false;
  if (!request.streams && (asks_for_title(instructions) || is_task_template(instructions, asked.prompt)))
    co_return true;
  if (request.streams && instructions.empty()) co_return false;
  co_return co_await quotes_latest_exchange(bots, request, without_white_space(asked.prompt));
}

}  // namespace confab::chats
