#include "engine/window/aside.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "log/quotes/leaving_out.hpp"
#include "log/transcript/operators_words.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

constexpr std::size_t max_borrowed_messages = 40;
constexpr std::size_t max_borrowed_message_bytes = 4000;
/// Of each conversation on the side.
constexpr std::size_t max_lent_turns = 100;
constexpr std::size_t max_lent_note_bytes = 12000;

/// These words are quoted from elsewhere, so not even their author's own may tell of a forgotten fact.
constexpr Reach reach_of_quotes{.covers_all_speakers = true};

struct SideTurn {
  Time end;
  bool is_cancelled = false;
  std::vector<Message> messages;
};

struct SideLines {
  std::string text;
  std::size_t depth = 0;
  Landmarks messages;
};

bool is_prompt(const Message& message) { return message.role() == Role::user; }

/// When the last prompt before record `seq` was written; nothing if there is none.
Task<std::optional<Time>> time_of_prompt_before(Store& store, Scope conversation, Seq seq) {
  StandingReader reader(store, std::move(conversation), 1, std::max<Seq>(seq, 1) - 1);
  reader.leave_out_images_before(last_seq);
  while (const std::optional<Record> record = co_await reader.next()) {
    if (const auto* message = record->as<Message>(); message != nullptr && is_prompt(*message)) co_return record->time;
  }
  co_return std::nullopt;
}

/// The latest turns that ended after `since` and by `until`, newest first. One that waits is left out: the model would
/// make its call again.
Task<std::vector<SideTurn>> read_side_turns(Store& store, Scope aside, Time since, Time until) {
  std::vector<SideTurn> turns;
  StandingReader reader(store, std::move(aside));
  reader.leave_out_images_before(last_seq);
  while (const std::optional<Record> record = co_await reader.next()) {
    if (const auto* end = record->as<TurnEnd>()) {
      if (record->time <= since || turns.size() == max_lent_turns) break;
      if (record->time <= until) turns.push_back({record->time, end->status == Status::cancelled});
    } else if (const auto* message = record->as<Message>(); message != nullptr && !turns.empty()) {
      turns.back().messages.insert(turns.back().messages.begin(), *message);
    }
  }
  std::erase_if(turns, [](const SideTurn& turn) { return turn.messages.empty(); });
  co_return turns;
}

std::string lines_of(const SideTurn& turn) {
  std::string lines;
  for (const Message& message : turn.messages) {
    const std::string text = message.text();
    if (is_blank(text)) continue;
    lines += fmt::format("\n{}: {}", is_prompt(message) ? dump_json(message.fields().author) : "You",
                         dump_json(excerpt(text, max_borrowed_message_bytes)));
  }
  return turn.is_cancelled ? lines + "\n(That request was withdrawn.)" : lines;
}

/// By the time at which each turn ended, those that ended after `since` and by `until`.
Task<std::multimap<Time, SideLines>> read_side_lines(Store& store, std::vector<Scope> asides, Time since, Time until,
                                                     Time cutoff) {
  const Forgettings forgettings = co_await read_forgettings(store, asides.front());
  std::multimap<Time, SideLines> lines;
  for (std::size_t depth = 1; depth <= asides.size(); ++depth) {
    std::vector<SideTurn> turns = co_await read_side_turns(store, asides[depth - 1], since, until);
    for (SideTurn& turn : std::views::reverse(turns)) {
      if (turn.messages.front().fields().time < cutoff) continue;
      leave_out_forgotten(forgettings, turn.messages, reach_of_quotes);
      SideLines& told = lines.emplace(turn.end, SideLines{lines_of(turn), depth})->second;
      for (const Message& message : turn.messages) told.messages.emplace(message.seq(), message.fields().time);
    }
  }
  co_return lines;
}

}  // namespace

bool is_aside_in_group(const Scope& conversation, const Message& prompt) {
  return conversation.conversation.ends_with(aside_suffix) && prompt.fields().author != conversation.owner;
}

Task<std::vector<Scope>> asides_by_name(Store& store, Scope conversation) {
  std::vector<Scope> asides;
  while (true) {
    conversation.conversation = aside_of(conversation.conversation);
    if (conversation.conversation.size() > limits::id_bytes) break;
    if (co_await store.revision(conversation) == 0) break;
    asides.push_back(conversation);
  }
  co_return asides;
}

Task<std::vector<Message>> borrow_words(Store& store, Scope aside, Time cutoff, bool can_hand_off) {
  std::string& id = aside.conversation;
  while (id.size() > aside_suffix.size() && id.ends_with(aside_suffix)) id.resize(id.size() - aside_suffix.size());
  std::vector<Message> latest = co_await read_messages_before(store, aside, last_seq, max_borrowed_messages);
  std::ranges::reverse(latest);
  const Forgettings forgettings = co_await read_forgettings(store, aside);
  for (const std::span<Message> turn : split_into_turns(latest))
    leave_out_forgotten(forgettings, turn, reach_of_quotes);
  mark_imitations(latest, can_hand_off);
  std::vector<Message> words;
  for (const Message& message : latest) {
    // Shown the request that waits, and no answer to it, the model would make the call again.
    if (message.turn() == latest.back().turn()) break;
    if (message.fields().time < cutoff) continue;
    Message told = message;
    frame_operators_words(told);
    const std::string text = told.text();
    if (!is_blank(text) && (!words.empty() || message.role() == Role::user))
      words.emplace_back(message.role(), excerpt(text, max_borrowed_message_bytes));
  }
  co_return words;
}

Task<bool> lend_side_turns(Store& store, Scope conversation, std::vector<Message>& messages, Time cutoff,
                           LentSources* sources) {
  const auto is_of_member = [&conversation](const Message& message) {
    return !message.fields().author.empty() && message.fields().author != conversation.owner;
  };
  const auto first = std::ranges::find_if(messages, is_prompt);
  if (first == messages.end() || std::ranges::none_of(messages, is_of_member)) co_return false;

  std::multimap<Time, SideLines> lines;
  try {
    const std::vector<Scope> asides = co_await asides_by_name(store, conversation);
    if (asides.empty()) co_return false;
    const std::optional<Time> since = co_await time_of_prompt_before(store, conversation, first->seq());
    const Time until = std::find_if(messages.rbegin(), messages.rend(), is_prompt)->fields().time;
    lines = co_await read_side_lines(store, asides, since.value_or(first->fields().time), until, cutoff);
  } catch (const Error& error) {
    // Damage on the side must not stop the conversation itself.
    if (error.code() != Errc::store_unreadable) throw;
  }

  bool has_lent = false;
  for (Message& message : messages) {
    if (!is_prompt(message)) continue;
    const auto later = lines.upper_bound(message.fields().time);
    std::string said;
    for (auto turn = lines.begin(); turn != later; ++turn) {
      said += turn->second.text;
      if (sources != nullptr) (*sources)[message.seq()][turn->second.depth].merge(turn->second.messages);
    }
    lines.erase(lines.begin(), later);
    if (said.empty()) continue;
    if (sources == nullptr) said = excerpt(said, max_lent_note_bytes);
    std::vector<Part> parts = message.parts();
    // In front, since the notes of plugins are added behind, both before and after they are stored.
    parts.emplace(parts.begin(), Note{side_note_sender, "Said earlier, while a call awaited approval:" + said});
    message = message.with_parts(std::move(parts));
    has_lent = true;
  }
  co_return has_lent;
}

}  // namespace confab
