#include "models/request/token_count.hpp"

#include "base/limits.hpp"
#include "base/message_cache.hpp"
#include "base/tokens.hpp"
#include "tokenizer/tokenizer.hpp"

namespace confab {
namespace {

/// A longer text would hold up the bot's thread, only to show that it needs an excerpt, and that is counted.
constexpr std::size_t longest_counted = 4 * limits::mib;

std::int64_t count_once(const void* counter, const Message& message) {
  std::int64_t tokens = message.estimated_tokens();
  const auto recount = [&](std::string_view text) {
    if (text.size() > longest_counted) return;
    tokens += static_cast<const Tokenizer*>(counter)->count(text) - estimate_tokens(text);
  };
  for (const Part& part : message.parts()) {
    if (const auto* text = part.as<Text>()) recount(text->text);
    if (const auto* reasoning = part.as<Reasoning>()) recount(reasoning->text);
    if (const auto* note = part.as<Note>()) recount(note->text);
    if (const auto* result = part.as<ToolResult>()) recount(result->text);
    if (const auto* call = part.as<ToolCall>()) {
      recount(call->name);
      recount(call->arguments);
    }
  }
  return tokens;
}

}  // namespace

std::int64_t count_tokens(const Message& message, const Tokenizer* tokenizer) {
  return tokenizer == nullptr ? message.estimated_tokens() : MessageCache::number(message, tokenizer, count_once);
}

std::int64_t count_fixed_tokens(const Request& request, const Tokenizer* tokenizer) {
  std::int64_t tokens = estimate_fixed_tokens(request);
  if (tokenizer == nullptr) return tokens;
  const auto recount = [&](std::string_view text) {
    if (text.size() <= longest_counted) tokens += tokenizer->count_recurring(text) - estimate_tokens(text);
  };
  recount(request.system);
  recount(request.summary);
  if (request.output) recount(request.output->schema);
  for (const auto& tool : request.tools) {
    recount(tool->name);
    recount(tool->description);
    recount(tool->parameters);
  }
  return tokens;
}

std::string_view counting_name(const Tokenizer* tokenizer) {
  return tokenizer == nullptr ? std::string_view() : tokenizer->name();
}

}  // namespace confab
