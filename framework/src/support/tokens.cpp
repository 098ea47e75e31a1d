#include "support/tokens.hpp"

#include <algorithm>

namespace confab {
namespace {

constexpr std::int64_t per_message = 6;
constexpr std::int64_t per_call = 16;
constexpr std::int64_t per_note = 14;
constexpr std::int64_t per_image = 1600;
/// Chat templates add text of their own, and more when there are tools.
constexpr std::int64_t per_request = 32;
constexpr std::int64_t per_tool_list = 100;

/// Words up to this long take a token per four letters; longer runs are likely noise, at a token per two.
constexpr int longest_word = 12;

}  // namespace

std::int64_t estimate_tokens(std::string_view text) {
  std::int64_t halves = 0;
  int letters = 0;
  unsigned char previous = 0;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    const bool upper = byte >= 'A' && byte <= 'Z';
    if (upper || (byte >= 'a' && byte <= 'z')) {
      if (upper && previous >= 'a') letters = 0;
      const bool dense = upper || letters >= longest_word;
      if (letters % (dense ? 2 : 4) == 0) halves += 2;
      ++letters;
    } else {
      letters = 0;
      if (byte == ' ') {
        halves += previous == ' ' ? 1 : 0;
      } else if (byte < 0x80) {
        // A space joins the word after it, but not a digit.
        halves += previous == ' ' && byte >= '0' && byte <= '9' ? 4 : 2;
      } else if (byte >= 0xF0) {
        halves += 6;
      } else if (byte >= 0xE0) {
        halves += 4;
      } else if (byte >= 0xC0) {
        halves += 2;
      }
    }
    previous = byte;
  }
  return std::max((halves + 1) / 2, (static_cast<std::int64_t>(text.size()) * 2 + 6) / 7);
}

std::int64_t estimate_tokens(const std::vector<Part>& message) {
  std::int64_t tokens = per_message;
  for (const Part& part : message) {
    if (const auto* text = part.as<Text>()) tokens += estimate_tokens(text->text);
    if (const auto* reasoning = part.as<Reasoning>()) tokens += estimate_tokens(reasoning->text);
    if (const auto* note = part.as<Note>()) tokens += per_note + estimate_tokens(note->text);
    if (const auto* result = part.as<ToolResult>()) tokens += per_call + estimate_tokens(result->text);
    if (const auto* call = part.as<ToolCall>()) {
      tokens += per_call + estimate_tokens(call->name) + estimate_tokens(call->arguments);
    }
    if (part.as<Image>() != nullptr) tokens += per_image;
  }
  return tokens;
}

std::int64_t estimate_fixed_tokens(const Request& request) {
  std::int64_t tokens = per_request + estimate_tokens(request.system);
  if (!request.summary.empty()) tokens += per_message + per_note + estimate_tokens(request.summary);
  if (!request.tools.empty()) tokens += per_tool_list;
  for (const auto& tool : request.tools) {
    tokens +=
        per_call + estimate_tokens(tool->name) + estimate_tokens(tool->description) + estimate_tokens(tool->parameters);
  }
  return tokens;
}

}  // namespace confab
