#include "log/quotes/leaving_out.hpp"

#include <algorithm>

#include "log/quotes/filling.hpp"
#include "log/quotes/first_release.hpp"
#include "log/quotes/sought.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

/// Whether the fact was added in this turn, for the first time or again.
bool is_origin(const Forgetting& forgetting, std::span<const Message> turn) {
  const auto names_it = [&forgetting](const Part& part) {
    const std::optional<QuoteSource> fact = fact_added_by(part);
    return fact && forgetting.is_of(*fact);
  };
  return std::ranges::any_of(turn, [&](const Message& message) {
    return forgetting.came_from(message) || std::ranges::any_of(message.parts(), names_it);
  });
}

/// Reasoning may be encrypted, and opaque data vouches for a reply as it was.
void drop_reasoning(MessageFields& reply) {
  reply.opaque = {};
  std::erase_if(reply.parts, [](const Part& part) { return part.as<Reasoning>() != nullptr; });
  for (Part& part : reply.parts) part.set_opaque({});
}

void withhold_quotes(std::span<Message> turn, std::size_t at) {
  const Message& message = turn[at];
  const auto is_copy = [](const Part& part) {
    return part.as<Note>() != nullptr && first_release::holds_copies(*part.as<Note>());
  };
  if (message.role() != Role::tool && std::ranges::none_of(message.parts(), is_copy)) return;
  std::vector<Part> parts = message.parts();
  std::erase_if(parts, is_copy);
  for (Part& part : parts) {
    auto* result = part.as<ToolResult>();
    if (result == nullptr) continue;
    const auto [caller, call] = call_of(turn, at, result->call_id);
    if (result->quotes.empty() && (call == nullptr || !first_release::holds_copies(*call, *result))) continue;
    if (call != nullptr) turn[caller] = without_arguments(turn[caller], result->call_id);
    *result = {result->call_id, "[This quoted facts or messages.]", result->is_error};
  }
  if (parts != message.parts()) turn[at] = message.with_parts(std::move(parts));
}

/// Any tool may have been told a fact, and may have said it back.
void leave_out_of_tools(const Sought& sought, std::span<const Message> turn, std::size_t at, std::vector<Part>& parts) {
  for (Part& part : parts) {
    if (auto* call = part.as<ToolCall>(); call != nullptr && sought.is_in_data(call->arguments)) call->arguments = "{}";
    auto* result = part.as<ToolResult>();
    if (result == nullptr) continue;
    // Filling takes out what these repeat, and needs their text as it is.
    const ToolCall* call = call_of(turn, at, result->call_id).second;
    const auto is_hole = [](const Quote& quote) { return quote.form != Quote::Form::derived; };
    if (std::ranges::any_of(result->quotes, is_hole) ||
        (call != nullptr && first_release::holds_copies(*call, *result)))
      continue;
    result->text = sought.taken_from(result->text);
    if (sought.is_in_data(result->text)) result->text = forgotten_mark;
  }
}

}  // namespace

std::optional<QuoteSource> fact_added_by(const Part& part) {
  const auto* result = part.as<ToolResult>();
  if (result == nullptr) return std::nullopt;
  if (result->quotes.size() == 1 && result->quotes.front().form == Quote::Form::derived)
    return result->quotes.front().source;
  return first_release::fact_named_by(*result);
}

std::vector<std::span<Message>> split_into_turns(std::span<Message> messages) {
  std::vector<std::span<Message>> turns;
  std::size_t first = 0;
  for (std::size_t end = 1; end <= messages.size(); ++end) {
    if (end < messages.size() && messages[end].turn() == messages[first].turn()) continue;
    turns.push_back(messages.subspan(first, end - first));
    first = end;
  }
  return turns;
}

bool leave_out_forgotten(const Forgettings& forgettings, std::span<Message> turn, Reach reach) {
  const Time start = turn.front().fields().time;
  if (forgettings.list.empty() || forgettings.latest() < start) return false;
  const Sought sought(forgettings, start, turn.back().fields().time);
  bool was_in_view = false;
  bool goes_whole = false;
  for (const Forgetting& one : forgettings.list) {
    if (one.at < start) continue;
    was_in_view = was_in_view || turn.back().fields().time >= one.since();
    goes_whole = goes_whole || (reach.covers_all_speakers && is_origin(one, turn));
  }

  bool has_changed = false;
  for (std::size_t at = 0; at < turn.size(); ++at) {
    Message& message = turn[at];
    const bool is_reply = message.role() == Role::assistant;
    if (message.role() == Role::user && !reach.covers_all_speakers) continue;
    MessageFields fields = message.fields();
    for (Part& part : fields.parts) {
      if (auto* text = part.as<Text>())
        text->text = goes_whole ? std::string(forgotten_mark) : sought.taken_from(text->text);
    }
    if (reach.is_closed) leave_out_of_tools(sought, turn, at, fields.parts);
    if (is_reply && reach.is_closed && (was_in_view || fields.parts != message.parts())) drop_reasoning(fields);
    if (fields.parts == message.parts() && fields.opaque == message.fields().opaque) continue;
    message = Message(std::move(fields));
    has_changed = true;
  }
  return has_changed;
}

void prepare_for_summary(const Forgettings& forgettings, std::span<Message> messages) {
  for (const std::span<Message> turn : split_into_turns(messages)) {
    leave_out_forgotten(forgettings, turn, {.covers_all_speakers = true});
    for (std::size_t at = 0; at < turn.size(); ++at) withhold_quotes(turn, at);
  }
}

Task<std::vector<Message>> read_for_summary(Store& store, Scope conversation, Seq before, std::size_t limit) {
  // What a message must lose depends on the rest of its turn, so the turns at both ends are read whole.
  constexpr std::size_t longest_turn = 1024;
  std::vector<Message> messages;
  StandingReader reader(store, conversation, 1, std::max<Seq>(before, 1) - 1);
  ImageLoad images;
  while (const std::optional<Record> record = co_await reader.next()) {
    const bool has_enough = messages.size() >= limit;
    if (has_enough && (limit == 0 || record->turn != messages.back().turn() || messages.size() - limit >= longest_turn))
      break;
    if (const auto* message = record->as<Message>()) images.add(messages.emplace_back(*message));
    if (images.is_too_heavy()) reader.leave_out_images_before(last_seq);
  }
  if (messages.empty()) co_return messages;
  const Forgettings forgettings = co_await read_forgettings(store, conversation);
  std::ranges::reverse(messages);
  const std::size_t count = messages.size();
  if (const Message last = messages.back(); last.has<ToolCall>() || forgettings.latest() >= last.fields().time) {
    for (const Record& record : co_await read_turn(store, conversation, last.seq())) {
      if (record.seq > last.seq() && record.as<Message>() != nullptr) messages.push_back(*record.as<Message>());
    }
  }
  prepare_for_summary(forgettings, messages);
  const auto newest = messages.rend() - static_cast<std::ptrdiff_t>(count);
  co_return std::vector<Message>(newest, newest + static_cast<std::ptrdiff_t>(std::min(count, limit)));
}

}  // namespace confab
