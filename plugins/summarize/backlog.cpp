#include "backlog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <iterator>
#include <set>
#include <utility>
#include <vector>

namespace confab::summaries {
namespace {

constexpr std::size_t page_messages = 64;
/// Whom the note is from that holds what a group said while a call awaited approval.
constexpr std::string_view side_conversation = "the side conversation";
/// What mattered in a longer result is likely in the reply that followed it.
constexpr std::size_t max_tool_bytes = 4000;

/// The messages that follow the summary, newest first: those of the view, then those that were trimmed from it.
class TurnReader {
 public:
  TurnReader(Context& context, const Snapshot& snapshot, Seq after)
      : context_(context),
        summarized_(after),
        unread_(snapshot.view().messages.rbegin(), snapshot.view().messages.rend()),
        before_(unread_.empty() ? 0 : unread_.back().seq()) {
    const auto is_of_member = [&owner = context.conversation().owner](const Message& message) {
      return !message.fields().author.empty() && message.fields().author != owner;
    };
    // Only the history has what a group said on the side.
    if (std::ranges::none_of(unread_, is_of_member)) return;
    before_ = unread_.front().seq() + 1;
    unread_.clear();
  }

  /// Starts below that message instead, if it is older than the view.
  void skip_to(Seq before) {
    if (before >= before_) return;
    unread_.clear();
    before_ = before;
  }

  /// One turn's messages, oldest first. None at the end.
  Task<std::deque<Message>> next() {
    std::deque<Message> turn;
    while (true) {
      if (unread_.empty() && before_ > summarized_) co_await read_page();
      if (unread_.empty() || unread_.front().seq() <= summarized_) break;
      if (!turn.empty() && unread_.front().turn() != turn.front().turn()) break;
      turn.push_front(std::move(unread_.front()));
      unread_.pop_front();
    }
    co_return turn;
  }

 private:
  Task<> read_page() {
    const std::vector<Message> page = co_await context_.read_history(before_, page_messages);
    unread_.assign(page.begin(), page.end());
    before_ = page.empty() ? 0 : page.back().seq();
  }

  Context& context_;
  Seq summarized_;
  std::deque<Message> unread_;
  Seq before_;
};

/// The history still has what the view has dropped.
void drop_transient_results(std::deque<Message>& turn) {
  std::set<std::string> transient;
  std::deque<Message> kept;
  for (Message& message : turn) {
    bool is_dropped = false;
    for (const Part& part : message.parts()) {
      if (const auto* call = part.as<ToolCall>(); call != nullptr && call->transient) transient.insert(call->id);
      if (const auto* result = part.as<ToolResult>()) is_dropped = transient.erase(result->call_id) > 0;
    }
    if (!is_dropped) kept.push_back(std::move(message));
  }
  turn = std::move(kept);
}

/// Empty for reasoning and plugins' notes, which nobody said.
std::string text_of(const Part& part) {
  if (const auto* note = part.as<Note>()) return note->from == side_conversation ? note->text : "";
  if (const auto* text = part.as<Text>()) return text->text;
  if (const auto* file = part.as<Attachment>())
    return fmt::format("[The file {}; keep its name in the summary]", excerpt(file->name, 300));
  if (const auto* result = part.as<ToolResult>())
    return (result->is_error ? "[Error] " : "") + excerpt(result->text, max_tool_bytes);
  if (const auto* call = part.as<ToolCall>()) {
    return call->transient
               ? fmt::format("[The tool {} ran.]", call->name)
               : fmt::format("[Called the tool {} with {}]", call->name, excerpt(call->arguments, max_tool_bytes));
  }
  return part.as<Image>() != nullptr ? "[An image]" : "";
}

std::string lines_of(const std::deque<Message>& turn, const std::string& owner) {
  std::string lines;
  for (const Message& message : turn) {
    const std::string& author = message.fields().author;
    for (const Part& part : message.parts()) {
      const std::string text = text_of(part);
      if (text.empty()) continue;
      const bool is_own = part.as<Note>() == nullptr;
      const std::string_view speaker = message.fields().by_operator ? "human operator" : to_string(message.role());
      lines += fmt::format(R"({{"{}":)", is_own ? speaker : "on the side");
      append_json_string(lines, text);
      if (is_own && !author.empty() && author != owner) append_json_string(lines += R"(,"name":)", author);
      lines += "}\n";
    }
  }
  return lines;
}

/// Reads newest first. Past `max_tokens` it stops, or else if it `prefers_oldest` lets go of the newest.
Task<Backlog> read_turns(Context& context, const Snapshot& snapshot, TurnReader reader, std::int64_t keep_turns,
                         std::int64_t max_tokens, bool prefers_oldest) {
  Backlog backlog;
  std::int64_t room = max_tokens;
  while (true) {
    std::deque<Message> turn = co_await reader.next();
    if (turn.empty()) break;
    const Seq first = turn.front().seq();
    const Seq last = turn.back().seq();
    const Seq first_in_view = snapshot.view().messages.front().seq();
    if (keep_turns-- > 0 && last >= first_in_view) continue;

    drop_transient_results(turn);
    // One enormous turn must not crowd out all before it.
    std::string lines = excerpt_within(lines_of(turn, context.conversation().owner), max_tokens / 2);
    const std::int64_t tokens = tokens_in(lines);
    room -= tokens;
    if (room < 0 && !prefers_oldest) {
      backlog.passes_over = true;
      break;
    }
    for (; room < 0 && !backlog.turns.empty(); backlog.turns.pop_back()) {
      room += backlog.turns.back().tokens;
      backlog.is_first_part = true;
    }
    backlog.turns.push_front({first, last, std::move(lines), tokens});
    for (const Message& message : turn) {
      backlog.request_tokens += snapshot.tokens(message);
      if (message.seq() < first_in_view) backlog.trimmed_tokens += snapshot.tokens(message);
    }
  }
  co_return backlog;
}

}  // namespace

std::int64_t tokens_in(std::string_view text) { return Message(Role::user, std::string(text)).estimated_tokens(); }

std::string excerpt_within(std::string text, std::int64_t max_tokens) {
  const std::int64_t tokens = tokens_in(text);
  if (tokens <= max_tokens) return text;
  auto bytes = static_cast<std::size_t>(std::ssize(text) * max_tokens / tokens);
  while (bytes > 0 && tokens_in(excerpt(text, bytes)) > max_tokens) bytes = bytes * 7 / 8;
  return excerpt(text, bytes);
}

Task<bool> has_trimmed_turns(Context& context, const Snapshot& snapshot) {
  if (snapshot.view().messages.empty()) co_return false;
  const std::vector<Message> earlier = co_await context.read_history(snapshot.view().messages.front().seq(), 1);
  co_return !earlier.empty() && earlier.front().seq() > snapshot.summarized_through();
}

Task<Backlog> read_backlog(Context& context, const Snapshot& snapshot, std::int64_t keep_turns,
                           std::int64_t max_tokens) {
  return read_turns(context, snapshot, {context, snapshot, snapshot.summarized_through()}, keep_turns, max_tokens,
                    false);
}

Task<Backlog> read_oldest_backlog(Context& context, const Snapshot& snapshot, std::int64_t keep_turns,
                                  std::int64_t max_tokens, Seq from) {
  if (snapshot.view().messages.empty()) co_return Backlog();
  const Seq after = std::max(snapshot.summarized_through(), std::max<Seq>(from, 1) - 1);
  // History is read backwards, so this starts ever later until there is more than enough. The turn that it starts in
  // the middle of is then among those left for the next run.
  for (Seq span = page_messages;; span *= 4) {
    TurnReader reader(context, snapshot, after);
    reader.skip_to(after + span);
    Backlog backlog = co_await read_turns(context, snapshot, std::move(reader), keep_turns, max_tokens, true);
    if (!backlog.is_first_part && after + span < snapshot.view().messages.front().seq()) continue;
    if (after > snapshot.summarized_through()) {
      const std::vector<Message> older = co_await context.read_history(after + 1, 1);
      backlog.passes_over = !older.empty() && older.front().seq() > snapshot.summarized_through();
    }
    co_return backlog;
  }
}

}  // namespace confab::summaries
