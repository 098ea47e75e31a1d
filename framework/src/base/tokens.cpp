#include "base/tokens.hpp"

#include <algorithm>

#include "base/limits.hpp"

namespace confab {
namespace {

constexpr std::int64_t per_message = 6;
constexpr std::int64_t per_call = 16;
constexpr std::int64_t per_note = 14;
constexpr std::int64_t per_file = 70;
/// Chat templates add text of their own, and more when there are tools.
constexpr std::int64_t per_request = 32;
constexpr std::int64_t per_tool_list = 100;

/// Words up to this long take a token per four letters; longer runs are likely noise, at a token per two.
constexpr int longest_word = 12;

/// A run of letters and digits that starts anew this often is encoded data, at three tokens for four letters.
constexpr int most_restarts = 3;

/// In quarters of a token, for the character that `lead` starts. Scripts that vocabularies know less cost up to a
/// token for each byte.
int quarters_for(unsigned char lead) {
  if (lead >= 0xF0 || lead == 0xE1 || lead == 0xE2) return 12;
  if (lead >= 0xE0) return 8;
  const bool is_latin_or_cyrillic = lead <= 0xC5 || lead == 0xD0 || lead == 0xD1;
  const bool is_greek_hebrew_or_arabic = lead == 0xCE || lead == 0xCF || (lead >= 0xD7 && lead <= 0xDB);
  if (is_latin_or_cyrillic) return 4;
  return is_greek_hebrew_or_arabic ? 6 : 9;
}

/// How many small letters stand at `start`, up to those of the longest word.
std::size_t small_word_at(std::string_view text, std::size_t start) {
  const std::size_t limit = std::min(text.size(), start + longest_word);
  std::size_t end = start;
  while (end < limit && text[end] >= 'a' && text[end] <= 'z') ++end;
  return end - start;
}

/// The least that any text of their size is estimated at.
std::int64_t unfilled_tokens(const std::vector<Quote>& quotes) {
  std::size_t bytes = 0;
  for (const Quote& quote : quotes) bytes += std::min(quote.size, limits::message_bytes);
  return static_cast<std::int64_t>(bytes * 2 / 7);
}

std::int64_t quarters_in(std::string_view text) {
  std::int64_t quarters = 0;
  int letters = 0;
  int restarts = 0;
  unsigned char previous = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ' ' && previous != ' ') {
      // Most text is small words, which are priced whole as they would be below.
      const std::size_t size = small_word_at(text, at + 1);
      quarters += static_cast<std::int64_t>((size + 3) / 4 * 4);
      letters = static_cast<int>(size);
      restarts = 0;
      at += size;
      previous = static_cast<unsigned char>(text[at]);
      continue;
    }
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool upper = byte >= 'A' && byte <= 'Z';
    if (upper || (byte >= 'a' && byte <= 'z')) {
      if ((upper && previous >= 'a') || (previous >= '0' && previous <= '9')) {
        letters = 0;
        restarts = std::min(restarts + 1, most_restarts);
      }
      const bool dense = upper || letters >= longest_word;
      if (restarts == most_restarts) {
        quarters += letters == 0 ? 4 : 3;
      } else if (letters % (dense ? 2 : 4) == 0) {
        quarters += 4;
      }
      ++letters;
    } else {
      letters = 0;
      if (byte < '0' && byte != '+' && byte != '/' && byte != '-') restarts = 0;
      if (byte == ' ') {
        quarters += 2;
      } else if (byte < 0x80) {
        // A space joins the word after it, but not a digit.
        quarters += previous == ' ' && byte >= '0' && byte <= '9' ? 8 : 4;
      } else if (byte >= 0xC0) {
        quarters += quarters_for(byte);
      }
    }
    previous = byte;
  }
  return quarters;
}

/// By stretches from all over it, since reading megabytes would hold up other turns, and few windows hold as much.
std::int64_t sampled_quarters_in(std::string_view text) {
  constexpr std::size_t stretches = 256;
  constexpr std::size_t stretch_bytes = 1021;
  std::int64_t quarters = 0;
  for (std::size_t at = 0; at < stretches; ++at)
    quarters += quarters_in(text.substr((text.size() - stretch_bytes) * at / (stretches - 1), stretch_bytes));
  return quarters * std::ssize(text) / static_cast<std::int64_t>(stretches * stretch_bytes);
}

}  // namespace

std::int64_t estimate_tokens(std::string_view text) {
  const std::int64_t quarters = text.size() > limits::mib ? sampled_quarters_in(text) : quarters_in(text);
  return std::max((quarters + 3) / 4, (static_cast<std::int64_t>(text.size()) * 2 + 6) / 7);
}

std::int64_t estimate_tokens(const Attachment& file) {
  const std::int64_t label = per_file + estimate_tokens(file.name) + estimate_tokens(file.fault);
  if (file.form == Attachment::Form::name) return label;
  if (file.form == Attachment::Form::text) return label + file.text_tokens;
  constexpr std::uint64_t bytes_of_uncounted_page = 50 * limits::kib;
  const auto pages = static_cast<std::int64_t>(file.pages > 0 ? file.pages : 1 + file.size / bytes_of_uncounted_page);
  return label + file.text_tokens + pages * tokens_per_pdf_page;
}

std::int64_t estimate_tokens(const std::vector<Part>& message) {
  std::int64_t tokens = per_message;
  for (const Part& part : message) {
    if (const auto* text = part.as<Text>()) tokens += estimate_tokens(text->text);
    if (const auto* reasoning = part.as<Reasoning>()) tokens += estimate_tokens(reasoning->text);
    if (const auto* note = part.as<Note>())
      tokens += per_note + estimate_tokens(note->text) + unfilled_tokens(note->quotes);
    if (const auto* result = part.as<ToolResult>())
      tokens += per_call + estimate_tokens(result->text) + unfilled_tokens(result->quotes);
    if (const auto* call = part.as<ToolCall>()) {
      tokens += per_call + estimate_tokens(call->name) + estimate_tokens(call->arguments);
    }
    if (part.as<Image>() != nullptr) tokens += tokens_per_image;
    if (const auto* file = part.as<Attachment>()) tokens += estimate_tokens(*file);
  }
  return tokens;
}

std::int64_t estimate_fixed_tokens(const Request& request) {
  std::int64_t tokens = per_request + estimate_tokens(request.system);
  if (!request.summary.empty()) tokens += per_message + per_note + estimate_tokens(request.summary);
  if (const auto& output = request.output)
    tokens += per_message + per_note + estimate_tokens(output->schema) + estimate_tokens(output->description);
  if (!request.tools.empty()) tokens += per_tool_list;
  for (const auto& tool : request.tools) {
    tokens +=
        per_call + estimate_tokens(tool->name) + estimate_tokens(tool->description) + estimate_tokens(tool->parameters);
  }
  return tokens;
}

}  // namespace confab
