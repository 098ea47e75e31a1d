#include "models/request/fill.hpp"

#include <functional>
#include "base/message_cache.hpp"
#include "models/request/output_words.hpp"

namespace confab {
namespace {

/// Digests only explain, so a collision, or a library with another hash, costs one wrong sentence.
std::uint32_t mixed(std::uint32_t digest, std::size_t more) {
  return static_cast<std::uint32_t>((digest + 1) * 0x9E3779B1U ^ more);
}
std::uint32_t mixed(std::uint32_t digest, std::string_view more) {
  return mixed(digest, std::hash<std::string_view>()(more));
}

std::int64_t compute_digest(const void*, const Message& message) {
  auto digest = static_cast<std::uint32_t>(message.role());
  for (const Part& part : message.parts()) {
    if (const auto* text = part.as<Text>()) digest = mixed(digest, text->text);
    if (const auto* note = part.as<Note>()) digest = mixed(digest, note->text);
    if (const auto* image = part.as<Image>())
      digest = mixed(mixed(digest, image->digest.empty() ? image->data : image->digest), image->url);
    if (const auto* file = part.as<Attachment>())
      digest = mixed(mixed(mixed(digest, file->digest), file->name), static_cast<std::size_t>(file->form));
    if (const auto* call = part.as<ToolCall>()) digest = mixed(mixed(digest, call->id), call->arguments);
    if (const auto* result = part.as<ToolResult>()) digest = mixed(digest, result->text);
    if (const auto* reasoning = part.as<Reasoning>()) digest = mixed(digest, reasoning->text);
  }
  return digest;
}

std::size_t digest_of(const Message& message) {
  static constexpr char counter = 0;
  return static_cast<std::size_t>(MessageCache::number(message, &counter, compute_digest));
}

/// In the order in which a provider reads a request.
std::string first_difference(const Fingerprint& before, const Fingerprint& now, bool starts_with_its_messages) {
  if (before.model != now.model) return "model";
  if (before.tools != now.tools) return "tools";
  if (before.system != now.system) return "system";
  if (before.summary != now.summary) return "summary";
  if (starts_with_its_messages) return "";
  return before.first != now.first ? "cut" : "messages";
}

}  // namespace

Fill fill_of(const FittedRequest& fitted, const Target& target, const std::optional<Fingerprint>& previous) {
  const Request& request = fitted.request;
  Fill fill{.window = target.model.max_context,
            .system = target.scale.of_fixed({.system = request.system, .output = request.output})};
  if (!request.tools.empty()) fill.tools = target.scale.of_fixed(request) - fill.system;
  Fingerprint& print = fill.fingerprint;
  print = {.model = target.model.name, .system = mixed(0, request.system)};
  if (request.output) print.system = mixed(mixed(print.system, request.output->schema), request.output->description);
  for (const auto& tool : request.tools)
    print.tools = mixed(mixed(mixed(print.tools, tool->name), tool->description), tool->parameters);

  const std::size_t current = current_turn_start(request.messages, target.prompt);
  bool repeats_previous = false;
  for (std::size_t at = 0; at < request.messages.size(); ++at) {
    const Message& message = request.messages[at];
    if (at == 0 && fitted.has_summary) {
      fill.summary = target.scale.of(message);
      print.summary = mixed(0, digest_of(message));
      continue;
    }
    (at < current ? fill.history : fill.current) += target.scale.of(message);
    if (is_passing_word(message)) continue;
    if (print.first == 0) print.first = message.seq();
    print.messages = mixed(print.messages, digest_of(message));
    ++print.count;
    if (previous && print.count == previous->count) repeats_previous = print.messages == previous->messages;
  }
  fill.prefix_break = previous ? first_difference(*previous, print, repeats_previous) : "first";
  return fill;
}

}  // namespace confab
