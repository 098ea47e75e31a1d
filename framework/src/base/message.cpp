#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <confab/message.hpp>
#include <confab/model.hpp>
#include <confab/provider.hpp>
#include <confab/text.hpp>

#include "base/message_cache.hpp"
#include "base/tokens.hpp"

namespace confab {
namespace {

void make_valid(auto&... texts) { ((texts = valid_utf8(std::move(texts))), ...); }

std::string joined_text(const std::vector<Part>& parts) {
  std::string joined;
  for (const Part& part : parts) {
    const auto* text = part.as<Text>();
    if (text == nullptr || text->text.empty() || text->commentary) continue;
    if (!joined.empty()) joined += "\n\n";
    joined += text->text;
  }
  return joined;
}

/// Encrypted reasoning fills the window when it is replayed, though it has no text to count. A provider that knows its
/// size starts the message's opaque data with it.
std::int64_t unseen_reasoning_tokens(const MessageFields& fields) {
  constexpr std::string_view opening = R"({"reasoning_tokens":)";
  const std::string_view json = fields.opaque.json;
  const auto is_reasoning = [](const Part& part) { return part.as<Reasoning>() != nullptr; };
  if (!json.starts_with(opening) || std::ranges::none_of(fields.parts, is_reasoning)) return 0;
  std::uint32_t tokens = 0;
  std::from_chars(json.data() + opening.size(), json.data() + json.size(), tokens);
  return tokens;
}

}  // namespace

std::string_view to_string(Role role) {
  if (role == Role::user) return "user";
  return role == Role::assistant ? "assistant" : "tool";
}

Message::Message(MessageFields fields) : shared_(std::make_shared<Shared>()) {
  make_valid(fields.author);
  for (Part& part : fields.parts) {
    if (auto* text = part.as<Text>()) make_valid(text->text);
    if (auto* image = part.as<Image>()) make_valid(image->media_type, image->data, image->url, image->name);
    if (auto* file = part.as<Attachment>()) make_valid(file->name, file->media_type, file->fault);
    if (auto* call = part.as<ToolCall>()) make_valid(call->id, call->name, call->arguments);
    if (auto* result = part.as<ToolResult>()) make_valid(result->call_id, result->text);
    if (auto* reasoning = part.as<Reasoning>()) make_valid(reasoning->text);
    if (auto* note = part.as<Note>()) make_valid(note->from, note->text);
    if (auto* other = part.as<OtherPart>()) make_valid(other->type);
    shared_->kinds |= part.kind();
  }
  shared_->role = fields.role;
  shared_->seq = fields.seq;
  shared_->tokens = estimate_tokens(fields.parts) + unseen_reasoning_tokens(fields);
  shared_->fields = std::move(fields);
}

Message::Message(Role role, std::string text)
    : Message(MessageFields{.role = role, .parts = {Text{std::move(text)}}}) {}

std::string Message::text() const { return joined_text(parts()); }

Message Message::with_parts(std::vector<Part> parts) const {
  const MessageFields& old = fields();
  return Message(MessageFields{old.role, std::move(parts), old.author, old.metadata, old.partial, old.opaque, old.seq,
                               old.turn, old.time, old.by_operator});
}

const std::string& Message::wire_form(const void* encoder,
                                      const std::function<std::string(const Message&)>& encode) const {
  if (shared_->encoder != encoder) {
    shared_->wire_form = encode(*this);
    shared_->encoder = encoder;
  }
  return shared_->wire_form;
}

std::int64_t MessageCache::number(const Message& message, const void* counter, Count count) {
  Message::Shared& shared = *message.shared_;
  for (const auto& [known, number] : shared.counts) {
    if (known == counter) return number;
  }
  for (const auto& [known, number] : shared.more_counts) {
    if (known == counter) return number;
  }
  const Message::Shared::Count made{counter, count(counter, message)};
  auto* const free = std::ranges::find(shared.counts, nullptr, &Message::Shared::Count::first);
  (free != shared.counts.end() ? *free : shared.more_counts.emplace_back()) = made;
  return made.second;
}

std::string Reply::text() const { return joined_text(parts); }

double Price::of(const Usage& usage) const {
  const std::int64_t read = std::min(usage.cached_input_tokens, usage.input_tokens);
  const std::int64_t written = std::min(usage.cache_write_tokens, usage.input_tokens - read);
  const LongPrompt rates =
      long_prompt && usage.input_tokens > long_prompt->above_tokens ? *long_prompt : LongPrompt{0, input, output};
  const double rise = input > 0 ? rates.input / input : 1;
  const auto cost = [](std::int64_t tokens, double rate) { return static_cast<double>(tokens) * rate; };
  return (cost(usage.input_tokens - read - written, rates.input) + cost(read, cached_input * rise) +
          cost(written, cache_write.value_or(input) * rise) + cost(usage.output_tokens, rates.output)) /
         1e6;
}

Usage& Usage::operator+=(const Usage& more) {
  input_tokens += more.input_tokens;
  cached_input_tokens += more.cached_input_tokens;
  output_tokens += more.output_tokens;
  reasoning_tokens += more.reasoning_tokens;
  cache_write_tokens += more.cache_write_tokens;
  return *this;
}

std::string note_as_text(const Note& note) {
  return fmt::format("[Note from {}, not from the user: {}]", note.from, note.text);
}

}  // namespace confab
