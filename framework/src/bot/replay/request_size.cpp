#include "bot/replay/request_size.hpp"

#include <algorithm>
#include <bit>
#include <confab/provider.hpp>
#include <confab/text.hpp>
#include <functional>
#include <span>
#include <string>
#include <tuple>

#include "base/message_cache.hpp"
#include "base/tokens.hpp"
#include "tokenizer/tokenizer.hpp"

namespace confab::replay {
namespace {

std::uint64_t stirred(std::uint64_t digest, std::uint64_t more) {
  const std::uint64_t product = (digest ^ more) * 0x9E3779B97F4A7C15U;
  return (product ^ (product >> 29U)) + 1;
}
std::uint64_t stirred(std::uint64_t digest, std::string_view more) {
  return stirred(digest, std::hash<std::string_view>()(more));
}

/// Runs of letters, of up to three digits and of up to three signs, line ends, and each character of a script that
/// has no spaces.
double count_pieces(std::string_view text) {
  enum class Run : std::uint8_t { space, letters, digits, signs, line_ends, ideograph };
  std::size_t pieces = 0;
  std::size_t length = 0;
  for (Run previous = Run::space; const unsigned char byte : text) {
    if ((byte & 0xC0U) == 0x80U) continue;
    Run run = Run::signs;
    if (byte == ' ' || byte == '\t') run = Run::space;
    if (byte == '\n' || byte == '\r') run = Run::line_ends;
    if (byte >= '0' && byte <= '9') run = Run::digits;
    if (((byte | 0x20U) >= 'a' && (byte | 0x20U) <= 'z') || byte >= 0xC0)
      run = byte >= 0xE0 ? Run::ideograph : Run::letters;
    const bool is_full = run == Run::ideograph || (length == 3 && (run == Run::digits || run == Run::signs));
    if (std::exchange(previous, run) != run || is_full) length = 0;
    if (length++ == 0 && run != Run::space) ++pieces;
  }
  return static_cast<double>(pieces);
}

void for_each_text(const Message& message, const std::function<void(std::string_view)>& visit) {
  for (const Part& part : message.parts()) {
    if (const auto* text = part.as<Text>()) visit(text->text);
    if (const auto* note = part.as<Note>()) visit(note_as_text(*note));
    if (const auto* reasoning = part.as<Reasoning>()) visit(reasoning->text);
    if (const auto* result = part.as<ToolResult>()) visit(result->text);
    if (const auto* call = part.as<ToolCall>()) visit(call->name + ' ' + call->arguments);
  }
}

/// Every request asks this of each message in its window, so the answer is kept with the message, in two numbers.
struct PackedText {
  std::uint64_t bytes : 23;
  std::uint64_t words : 20;
  std::uint64_t tokens : 21;
};
struct PackedRest {
  std::uint64_t digest : 26;
  std::uint64_t pieces : 20;
  std::uint64_t images : 10;
  std::uint64_t calls_and_results : 8;
};

std::uint64_t within_bits(double count, unsigned bits) {
  return std::min(static_cast<std::uint64_t>(count), (std::uint64_t{1} << bits) - 1);
}

constexpr char no_tokenizer = 0;

/// `counter` is one byte into a tokenizer, since the engine keeps its own counts under the tokenizer itself.
std::int64_t pack_text(const void* counter, const Message& message) {
  const auto* tokenizer =
      counter == &no_tokenizer ? nullptr : reinterpret_cast<const Tokenizer*>(static_cast<const char*>(counter) - 1);
  Size size;
  for_each_text(message, [&](std::string_view text) { size += size_of_text(text, tokenizer); });
  for (const Part& part : message.parts()) {
    const auto* file = part.as<Attachment>();
    if (file == nullptr) continue;
    const auto tokens = static_cast<double>(file->text_tokens);
    size.of[Size::tokens] += tokens;
    size.of[Size::bytes] += tokens * 3.4;
    size.of[Size::words] += tokens * 0.6;
  }
  return std::bit_cast<std::int64_t>(PackedText{within_bits(size.of[Size::bytes], 23),
                                                within_bits(size.of[Size::words], 20),
                                                within_bits(size.of[Size::tokens], 21)});
}

std::int64_t pack_rest(const void* /*counter*/, const Message& message) {
  auto digest = static_cast<std::uint64_t>(message.role());
  double pieces = 0;
  for_each_text(message, [&](std::string_view text) {
    digest = stirred(digest, text);
    pieces += count_pieces(text);
  });
  double images = 0;
  double calls = 0;
  for (const Part& part : message.parts()) {
    if (const auto* image = part.as<Image>()) {
      digest = stirred(stirred(digest, image->digest.empty() ? image->data : image->digest), image->url);
      ++images;
    }
    if (const auto* file = part.as<Attachment>()) {
      digest = stirred(digest, file->digest);
      images += file->pages;
      pieces += static_cast<double>(file->text_tokens) * 0.7;
    }
    if (part.as<ToolCall>() != nullptr || part.as<ToolResult>() != nullptr) ++calls;
  }
  return std::bit_cast<std::int64_t>(
      PackedRest{digest >> 38U, within_bits(pieces, 20), within_bits(images, 10), within_bits(calls, 8)});
}

/// As chat templates write JSON: with a space after each comma and colon.
std::string as_shown(const ToolSpec& tool) {
  std::string text = R"({"type": "function", "function": {"name": ")" + tool.name + R"(", "description": )";
  append_json_string(text, tool.description);
  text += R"(, "parameters": )";
  for (std::size_t at = 0; const char byte : tool.parameters) {
    text += byte;
    const char next = tool.parameters[++at];
    if ((byte == ',' || byte == ':') && next != ' ') text += ' ';
  }
  return text + "}}";
}

Size size_of_prompt(const Request& request, const Tokenizer* tokenizer) {
  Size size = size_of_text(request.system, tokenizer);
  size.of[Size::requests] = 1;
  if (request.output) size += size_of_text(request.output->schema, tokenizer);
  return size;
}

Size size_of_tools(const decltype(Request::tools)& tools, const Tokenizer* tokenizer) {
  Size size;
  for (const auto& tool : tools) {
    if (tool->description == recorded_tool_description) continue;
    const Size text = size_of_text(as_shown(*tool), tokenizer);
    size += text;
    size.of[Size::tool_lists] = 1;
    size.of[Size::tool_bytes] += text.of[Size::bytes];
  }
  return size;
}

void outline_fixed_part(const Request& request, Counting counting, KnownSizes& known, Outline& outline) {
  constexpr std::size_t most_known = 256;
  const Tokenizer* tokenizer = counting.tokenizer;
  const decltype(request.tools) none;
  const auto& tools = counting.drops_tools ? none : request.tools;
  std::uint64_t& digest = outline.fixed_digest = stirred(0, request.system);
  if (request.output) digest = stirred(digest, request.output->schema);
  std::size_t unlisted_bytes = 0;
  for (const auto& tool : tools) {
    if (tool->name == unlisted_tools_name) {
      unlisted_bytes = tool->description.size() + 1;
    } else if (tool->description != recorded_tool_description) {
      digest = stirred(stirred(stirred(digest, tool->name), tool->description), tool->parameters);
    }
  }
  if (known.fixed.size() > most_known) known.fixed.clear();
  const auto [entry, is_new] = known.fixed.try_emplace({stirred(digest, unlisted_bytes), tokenizer});
  if (is_new) entry->second = {size_of_prompt(request, tokenizer), size_of_tools(tools, tokenizer)};
  std::tie(outline.fixed, outline.tools) = entry->second;
  outline.fixed += outline.tools;
}

/// Leaves `walked` with a start for no message, and one for each.
void walk_messages(const std::vector<Message>& messages, std::uint64_t fixed_digest, const Tokenizer* tokenizer,
                   KnownSizes::Latest& walked) {
  static constexpr char rest = 0;
  const void* counter = tokenizer != nullptr ? reinterpret_cast<const char*>(tokenizer) + 1 : &no_tokenizer;
  const std::pair key(fixed_digest, tokenizer);
  if (walked.starts.empty() || walked.key != key) walked = {key, {}, {{.digest = fixed_digest}}};
  const auto [first_new, first_stale] = std::ranges::mismatch(messages, walked.messages, are_copies);
  walked.messages.erase(first_stale, walked.messages.end());
  walked.starts.resize(walked.messages.size() + 1);
  for (const Message& message : std::span(first_new, messages.end())) {
    const auto text = std::bit_cast<PackedText>(MessageCache::number(message, counter, pack_text));
    const auto other = std::bit_cast<PackedRest>(MessageCache::number(message, &rest, pack_rest));
    auto [size, digest] = walked.starts.back();
    size.of[Size::messages] += 1;
    size.of[Size::bytes] += text.bytes;
    size.of[Size::words] += text.words;
    size.of[Size::tokens] += text.tokens;
    size.of[Size::pieces] += other.pieces;
    size.of[Size::images] += other.images;
    size.of[Size::calls_and_results] += other.calls_and_results;
    walked.starts.push_back({size, stirred(digest, other.digest)});
    walked.messages.push_back(message);
  }
}

}  // namespace

Size& Size::operator+=(const Size& more) {
  std::ranges::transform(of, more.of, of.begin(), std::plus());
  return *this;
}

Size Size::operator-(const Size& less) const {
  Size rest;
  std::ranges::transform(of, less.of, rest.of.begin(), std::minus());
  return rest;
}

Size size_of_text(std::string_view text, const Tokenizer* tokenizer) {
  std::size_t words = 0;
  for (bool was_space = true; const char byte : text) {
    const bool is_space = byte == ' ' || byte == '\n' || byte == '\t';
    words += was_space && !is_space ? 1 : 0;
    was_space = is_space;
  }
  Size size;
  size.of[Size::bytes] = static_cast<double>(text.size());
  size.of[Size::words] = static_cast<double>(words);
  size.of[Size::pieces] = count_pieces(text);
  size.of[Size::tokens] = static_cast<double>(tokenizer != nullptr ? tokenizer->count(text) : estimate_tokens(text));
  return size;
}

Outline outline_of(const Request& request, Counting counting, const std::vector<Prefix>& earlier, KnownSizes& known) {
  constexpr std::size_t tail_length = 12;
  Outline outline;
  outline_fixed_part(request, counting, known, outline);
  KnownSizes::Latest aside;
  KnownSizes::Latest& walked = request.messages.size() > 1 ? known.latest : aside;
  walk_messages(request.messages, outline.fixed_digest, counting.tokenizer, walked);

  const std::vector<KnownSizes::Start>& starts = walked.starts;
  const std::size_t count = request.messages.size();
  (outline.whole = outline.fixed) += starts.back().messages;
  outline.digest = starts.back().digest;
  for (std::size_t at = count - std::min(count, tail_length) + 1; at <= count; ++at)
    outline.tail.push_back({at, starts[at].digest});
  for (const Prefix& prefix : earlier) {
    if (prefix.messages > count || starts[prefix.messages].digest != prefix.digest) break;
    (outline.shared = outline.fixed) += starts[prefix.messages].messages;
    outline.extends = &prefix == &earlier.back();
  }
  return outline;
}

}  // namespace confab::replay
