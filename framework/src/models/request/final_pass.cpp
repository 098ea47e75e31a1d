#include "models/request/final_pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <functional>
#include <numeric>
#include <span>

#include "models/request/file_forms.hpp"
#include "models/request/output_words.hpp"
#include "models/request/unseen.hpp"

namespace confab {
namespace {

/// Less than this says nothing.
constexpr std::size_t smallest_excerpt = 160;

std::int64_t tokens_of(std::span<const Message> messages, const TokenScale& scale) {
  return std::accumulate(messages.begin(), messages.end(), std::int64_t{0},
                         [&](std::int64_t sum, const Message& message) { return sum + scale.of(message); });
}

/// `message` with no item longer than `max_bytes`.
Message capped(const Message& message, std::size_t max_bytes, bool keep_images) {
  bool changed = false;
  const auto is_long = [&](const std::string& text) {
    changed = changed || text.size() > max_bytes;
    return text.size() > max_bytes;
  };
  std::vector<Part> parts;
  for (const Part& part : message.parts()) {
    if (const auto* text = part.as<Text>(); text != nullptr && is_long(text->text)) {
      parts.emplace_back(Text{excerpt(text->text, max_bytes), text->commentary, text->transcribed});
    } else if (const auto* note = part.as<Note>(); note != nullptr && is_long(note->text)) {
      parts.emplace_back(Note{note->from, excerpt(note->text, max_bytes)});
    } else if (const auto* result = part.as<ToolResult>(); result != nullptr && is_long(result->text)) {
      parts.emplace_back(ToolResult{result->call_id, excerpt(result->text, max_bytes), result->is_error});
    } else if (const auto* call = part.as<ToolCall>(); call != nullptr && is_long(call->arguments)) {
      std::string arguments = R"({"excerpt":)";
      append_json_string(arguments, excerpt(call->arguments, max_bytes));
      parts.emplace_back(ToolCall{call->id, call->name, arguments + '}'}, part.opaque());
    } else if (part.as<Image>() != nullptr && !keep_images) {
      changed = true;
      parts.emplace_back(Text{std::string(image_without_room)});
    } else if (part.as<Attachment>() != nullptr && !keep_images) {
      changed = true;
      parts.emplace_back(Text{std::string(file_without_room)});
    } else if (const auto* reasoning = part.as<Reasoning>(); reasoning == nullptr || !is_long(reasoning->text)) {
      parts.push_back(part);
    }
  }
  if (!keep_images) {
    // The words in place of many images could fill a small window by themselves.
    const auto repeats =
        std::ranges::unique(parts, [](const Part& a, const Part& b) { return a.as<Text>() != nullptr && a == b; });
    changed = changed || !repeats.empty();
    parts.erase(repeats.begin(), repeats.end());
  }
  return changed ? message.with_parts(std::move(parts)) : message;
}

/// Shortens the longest items of `messages`, as little as lets them fit. Returns false if no excerpts would.
bool fit_by_excerpts(std::vector<Message>& messages, std::int64_t room, const TokenScale& scale, bool keep_images) {
  const auto capped_at = [&](std::size_t max_bytes) {
    std::vector<Message> shorter;
    shorter.reserve(messages.size());
    for (const Message& message : messages) shorter.push_back(capped(message, max_bytes, keep_images));
    return shorter;
  };
  if (tokens_of(capped_at(smallest_excerpt), scale) > room) return false;
  // Hardly any text has more than 12 bytes a token. What does gets a shorter excerpt than it might.
  std::size_t fits = smallest_excerpt;
  std::size_t too_long = static_cast<std::size_t>(room) * 12 + smallest_excerpt;
  while (too_long - fits > std::max<std::size_t>(8, fits / 64)) {
    const std::size_t middle = std::midpoint(fits, too_long);
    (tokens_of(capped_at(middle), scale) <= room ? fits : too_long) = middle;
  }
  messages = capped_at(fits);
  return true;
}

/// Drops the older half of the tool rounds that follow the first message, and once those are gone, of the messages that
/// have joined it, but never the last, which the reply answers. Returns false if there is none.
bool drop_older_rounds(std::vector<Message>& turn) {
  std::vector<std::ptrdiff_t> starts;
  for (std::ptrdiff_t at = 1; at < std::ssize(turn); ++at) {
    if (turn[static_cast<std::size_t>(at)].role() == Role::assistant) starts.push_back(at);
  }
  if (turn.size() <= 1) return false;
  const auto older = turn.begin() + 1;
  if (std::all_of(older, turn.end(), is_users_own)) {
    const std::ptrdiff_t dropped = (std::ssize(turn) - 1) / 2;
    turn.erase(older, older + dropped);
    return dropped > 0;
  }
  const auto newer = starts.size() > 1 ? turn.begin() + starts[starts.size() / 2] : turn.end();
  turn.erase(std::remove_if(older, newer, std::not_fn(is_users_own)), newer);
  return true;
}

void shrink_current_turn(FittedRequest& fitted, std::int64_t room, const Target& target) {
  std::vector<Message>& turn = fitted.request.messages;
  while (!fit_by_excerpts(turn, room, target.scale, true) && !fit_by_excerpts(turn, room, target.scale, false)) {
    if (!drop_older_rounds(turn)) {
      throw Error(Errc::context_overflow,
                  fmt::format("the system prompt and tools leave no room for a message in the {} tokens that a request "
                              "to {} may take; shorten them, raise max_context or lower max_output",
                              target.room, target.model.name));
    }
  }
  fitted.has_excerpts = true;
  if (has_shortened_prompt(fitted, target)) return;
  fitted.losses.push_back(fmt::format("this turn is too long for {}, which gets only an excerpt", target.model.name));
}

/// Lowers the documents' forms until the request fits, which costs less than any text of the conversation. Those of the
/// current turn give way only to the rest of that turn.
void lower_documents_to_fit(FittedRequest& fitted, const Target& target) {
  const std::span<Message> all = fitted.request.messages;
  if (std::ranges::none_of(all, has_attachments)) return;
  const std::int64_t room = target.room - target.scale.of_fixed(fitted.request);
  const auto lower = [&](std::span<Message> lowered, std::span<const Message> counted) {
    for (const FileForm most : {FileForm::text, FileForm::name}) {
      if (tokens_of(counted, target.scale) <= room) return;
      std::size_t count = 0;
      for (Message& message : lowered) {
        if (lower_forms(message, most) == 0) continue;
        ++count;
        if (most == FileForm::name) fitted.documents_cut_at = std::max(fitted.documents_cut_at, message.seq() + 1);
      }
      if (count == 0) continue;
      fitted.losses.emplace_back(most == FileForm::text ? "sent the text of PDFs in their place, to fit"
                                                        : "sent only the names of documents, to fit");
    }
  };
  const std::size_t current = current_turn_start(fitted.request.messages, target.prompt);
  lower(all.subspan(current), all.subspan(current));
  lower(all.first(current), all);
}

void fit(FittedRequest& fitted, const Target& target) {
  Request& request = fitted.request;
  if (target.scale.of(request) <= target.room) return;
  lower_documents_to_fit(fitted, target);
  std::int64_t tokens = target.scale.of(request);
  if (tokens <= target.room) return;

  // A summary may take a third of the room, which at worst is a token for each byte.
  if (target.scale.of(Message(Role::user, request.summary)) > target.room / 3 && !request.summary.empty()) {
    request.summary = excerpt(request.summary, static_cast<std::size_t>(target.room / 3));
    fitted.losses.emplace_back("the summary was shortened to fit");
    tokens = target.scale.of(request);
    if (tokens <= target.room) return;
  }

  // Cutting to a half keeps the next cut, and with it the loss of the provider's cache, far off.
  const std::int64_t fixed = target.scale.of_fixed(request);
  const std::size_t before = request.messages.size();
  std::size_t count = 0;
  while (count < before && tokens - fixed > (target.room - fixed) / 2)
    tokens -= target.scale.of(request.messages[count++]);
  fitted.cut_at = drop_oldest(request.messages, count, target.prompt);
  if (fitted.cut_at != 0)
    fitted.losses.push_back(fmt::format("dropped {} old messages to fit", before - request.messages.size()));
  if (target.scale.of(request) > target.room) shrink_current_turn(fitted, target.room - fixed, target);
}

}  // namespace

bool is_users_own(const Message& message) {
  return message.role() == Role::user && message.seq() != 0 && !is_from_tool(message);
}

std::size_t current_turn_start(const std::vector<Message>& messages, const Message& prompt) {
  const auto is_user = [](const Message& message) { return message.role() == Role::user; };
  auto found = std::find_if(messages.rbegin(), messages.rend(),
                            [&](const Message& message) { return is_user(message) && message.seq() == prompt.seq(); });
  if (found == messages.rend()) found = std::find_if(messages.rbegin(), messages.rend(), is_user);
  return found == messages.rend() ? 0 : static_cast<std::size_t>(messages.rend() - found) - 1;
}

Seq drop_oldest(std::vector<Message>& messages, std::size_t count, const Message& prompt) {
  const std::size_t limit = current_turn_start(messages, prompt);
  count = std::min(count, limit);
  if (count == 0) return 0;
  while (count < limit && is_from_tool(messages[count])) ++count;
  messages.erase(messages.begin(), messages.begin() + static_cast<std::ptrdiff_t>(count));
  const auto stored = std::ranges::find_if(messages, [](const Message& message) { return message.seq() != 0; });
  return std::max<Seq>(1, stored == messages.end() ? prompt.seq() : std::min(stored->seq(), prompt.seq()));
}

void drop_before(std::vector<Message>& messages, Seq first) {
  std::erase_if(messages, [first](const Message& message) { return message.seq() != 0 && message.seq() < first; });
}

FittedRequest final_pass(const Request& view, const Target& target) {
  FittedRequest fitted{.request = {.system = valid_utf8(view.system), .summary = valid_utf8(view.summary)}};
  Request& request = fitted.request;
  request.sampling = view.sampling;
  if (auto& limit = request.sampling.max_output) limit = std::min(*limit, target.model.max_output);
  if (target.model.tools) request.tools = view.tools;
  request.output = view.output;
  if (!request.tools.empty()) request.required_call = view.required_call;
  if (request.output && !target.rules.takes_output_format) {
    tell_output(request);
    request.output.reset();
  }
  request.messages = repair(view.messages, target);
  if (std::ranges::none_of(request.messages, [](const Message& message) { return message.role() == Role::user; })) {
    const std::vector<Message> prompt = repair({}, target);
    request.messages.insert(request.messages.begin(), prompt.begin(), prompt.end());
  }
  fit(fitted, target);
  std::ranges::move(unseen_of(fitted, target), std::back_inserter(fitted.losses));
  if (request.required_call && !target.rules.takes_required_call) {
    tell_required_call(request);
    request.required_call.reset();
  }

  if (!request.summary.empty()) {
    fitted.has_summary = true;
    const Note note{"the summary of earlier turns", std::exchange(request.summary, {})};
    request.messages.emplace(request.messages.begin(), MessageFields{.parts = {note}});
  } else if (!target.rules.accepts_leading_assistant) {
    request.messages.erase(request.messages.begin(), std::ranges::find(request.messages, Role::user, &Message::role));
  }
  return fitted;
}

}  // namespace confab
