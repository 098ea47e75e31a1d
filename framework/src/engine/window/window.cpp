#include "engine/window/window.hpp"

#include <algorithm>
#include <atomic>

#include "base/limits.hpp"
#include "log/conversations/end_users.hpp"
#include "log/quotes/erasure_count.hpp"
#include "log/quotes/first_release.hpp"
#include "log/quotes/forgettings.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {
namespace {

/// What `Conversation::shown` holds for a text with quotes: a copy of its message, and each source whole. A source is
/// taken to go on for as long again as its passage.
std::size_t bytes_to_show(const std::string& text, const std::vector<Quote>& quotes) {
  constexpr std::size_t per_copy = 768;
  constexpr std::size_t per_source = 768;
  if (quotes.empty()) return 0;
  std::size_t total = per_copy + text.size();
  for (const Quote& quote : quotes) total += per_source + std::min(quote.from + 2 * quote.size, limits::message_bytes);
  return total;
}

Seq oldest_visible(const Window& window, const Horizon& horizon) {
  const Seq summarized = window.summary ? window.summary->as<Summary>()->through + 1 : 0;
  return std::max(summarized, horizon.oldest(window.checkpoint));
}

/// Keeps one message's images more than a request may hold, so that it is seen to be too heavy and gets a cut.
void drop_old_images(Window& window) {
  const Seq first = window.checkpoint.cut_under(image_limit);
  ImageLoad load;
  for (auto message = window.history.rbegin(); message != window.history.rend(); ++message) {
    if (!has_images(*message)) continue;
    if (message->seq() < first || load.is_too_heavy()) *message = without_images(*message);
    load.add(*message);
  }
}

/// Keeps one message more than fills the horizon, so that a request is always seen to be too long and gets a cut.
void drop_past_horizon(Window& window, const Horizon& horizon) {
  drop_old_images(window);
  const Seq oldest = oldest_visible(window, horizon);
  Horizon::Room room = horizon.room(window.checkpoint);
  auto first = window.history.end();
  while (first != window.history.begin() && !room.is_exceeded() && std::prev(first)->seq() >= oldest) {
    room.take(*--first);
  }
  window.history.erase(window.history.begin(), first);
}

Task<> read_recent_turns(Store& store, const Scope& conversation, const Horizon& horizon, Window& window) {
  const Seq oldest = oldest_visible(window, horizon);
  Horizon::Room room = horizon.room(window.checkpoint);
  Horizon::Room room_within_turn = room;
  bool may_be_open = true;
  // Both are newest first.
  std::vector<Record> turn;
  std::vector<Message> history;

  const auto take_closed_turn = [&] {
    std::ranges::reverse(turn);
    const std::vector<Message> view = view_of(turn, true);
    for (const Message& message : view) room.take(message);
    history.insert(history.end(), view.rbegin(), view.rend());
    room_within_turn = room;
    turn.clear();
  };

  StandingReader reader(store, conversation);
  reader.leave_out_images_before(window.checkpoint.cut_under(image_limit));
  ImageLoad images;
  while (std::optional<Record> record = co_await reader.next()) {
    if (record->as<TurnEnd>() != nullptr) may_be_open = false;
    if (!may_be_open && (record->seq < oldest || room_within_turn.is_exceeded())) break;
    // A result may yet turn out to be transient, so it counts only when its turn has been read.
    const auto* message = record->as<Message>();
    if (message != nullptr && message->role() != Role::tool) room_within_turn.take(*message);
    if (message != nullptr) images.add(*message);
    if (images.is_too_heavy()) reader.leave_out_images_before(last_seq);

    if (turn.emplace_back(std::move(*record)).as<TurnStart>() == nullptr) continue;
    if (std::exchange(may_be_open, false)) {
      window.open_turn.assign(turn.rbegin(), turn.rend());
      room_within_turn = room;
      turn.clear();
    } else {
      take_closed_turn();
    }
  }
  take_closed_turn();
  window.history.assign(history.rbegin(), history.rend());
  drop_past_horizon(window, horizon);
}

/// Goes back to the newest summary that tells of no forgotten fact, so that what came before the fact is not lost.
Task<> pass_over_void_summaries(Store& store, const Scope& conversation, Window& window) {
  constexpr int most_steps = 256;
  const Forgettings forgettings = co_await read_forgettings(store, conversation);
  for (int step = 0; window.summary && forgettings.void_summary(*window.summary); ++step) {
    const Summary& summary = *window.summary->as<Summary>();
    window.voided_through = std::max(window.voided_through, summary.through);
    const Checkpoint earlier{.summary = step < most_steps ? summary.replaces : 0};
    window.summary = co_await read_summary(store, conversation, earlier);
  }
}

}  // namespace

TokenScale scale_for(const Checkpoint& checkpoint, const ReadyModel& ready) {
  const auto found = checkpoint.measures.find(ready.model.name);
  const Tokenizer* tokenizer = ready.tokenizer.get();
  return found == checkpoint.measures.end() ? TokenScale(tokenizer) : TokenScale(found->second, tokenizer);
}

void Horizon::Room::take(const Message& message) {
  // Images give way to text, so they must not push it out of sight.
  ImageLoad images;
  images.add(message);
  const std::int64_t of_images = static_cast<std::int64_t>(images.count) * tokens_per_image;
  for (auto& [tokenizer, tokens] : left_) tokens -= count_tokens(message, tokenizer) - of_images;
  std::erase_if(left_, [](const auto& entry) { return entry.second < 0; });
}

void Horizon::set(const ReadyModel& ready, std::vector<std::string> limits) {
  std::erase_if(models_, [&ready](const auto& entry) { return entry.first == &ready; });
  models_.emplace_back(&ready, std::move(limits));
  static std::atomic<std::uint64_t> latest;
  version_ = ++latest;
}

Seq Horizon::oldest(const Checkpoint& checkpoint) const {
  Seq oldest = last_seq;
  for (const auto& [model, limits] : models_) {
    Seq start = 0;
    for (const std::string& limit : limits) start = std::max(start, checkpoint.cut_under(limit));
    oldest = std::min(oldest, start);
  }
  return oldest;
}

Horizon::Room Horizon::room(const Checkpoint& checkpoint) const {
  Room room;
  for (const auto& [ready, limits] : models_) {
    std::int64_t& most = room.left_[ready->tokenizer.get()];
    most = std::max(most, scale_for(checkpoint, *ready).estimate_reaching(ready->model.max_context));
  }
  return room;
}

void Window::advance(Record record, const Horizon& horizon) {
  revision = record.seq;
  turn = record.turn;
  if (record.as<Summary>() != nullptr) {
    summary = std::move(record);
    voided_through = 0;
    drop_past_horizon(*this, horizon);
  } else if (record.as<TurnEnd>() != nullptr) {
    if (last_of<Retraction>(open_turn) == nullptr)
      std::ranges::move(view_of(open_turn, true), std::back_inserter(history));
    open_turn.clear();
    drop_past_horizon(*this, horizon);
  } else if (const auto* part = record.as<Retraction>();
             part != nullptr && !open_turn.empty() && part->from > open_turn.front().seq) {
    std::erase_if(open_turn, [part](const Record& one) { return one.seq >= part->from; });
  } else if (!open_turn.empty() || record.as<TurnStart>() != nullptr) {
    open_turn.push_back(std::move(record));
  }
}

std::size_t Window::bytes() const {
  // Each message is held as it is and in its wire form.
  constexpr std::size_t per_message = 512;
  constexpr std::size_t per_token = 7;
  std::size_t total = 2048;
  const auto add = [&total](const Message& message) {
    total += per_message + per_token * static_cast<std::size_t>(message.estimated_tokens());
    for (const Part& part : message.parts()) {
      total += 2 * part.opaque().json.size();
      if (const auto* note = part.as<Note>()) total += bytes_to_show(note->text, note->quotes);
      if (const auto* result = part.as<ToolResult>()) total += bytes_to_show(result->text, result->quotes);
      // An image's tokens say nothing of what it holds.
      if (const auto* image = part.as<Image>())
        total = total - per_token * tokens_per_image + per_message + 2 * (image->data.size() + image->url.size());
    }
  };
  std::ranges::for_each(history, add);
  for (const Record& record : open_turn) {
    if (const auto* message = record.as<Message>()) add(*message);
  }
  return total;
}

Task<Window> read_window(Store& store, const Scope& conversation, const Horizon& horizon) {
  Window window;
  if (co_await store.read_state(conversation, keys::draft)) co_await erase_draft(store, conversation);
  window.revision = co_await store.revision(conversation);
  if (window.revision == 0) co_return window;

  if (const auto stored = co_await store.read_state(conversation, keys::checkpoint)) {
    window.checkpoint = Checkpoint::decode(*stored);
  }
  co_await recover_end_user(store, conversation, window.checkpoint);
  for (const StoredRecord& last : co_await store.read(conversation, {.direction = Direction::backward, .limit = 1})) {
    window.turn = decode_record(last).turn;
  }
  window.summary = co_await read_summary(store, conversation, window.checkpoint);
  if (window.summary) co_await pass_over_void_summaries(store, conversation, window);
  co_await read_recent_turns(store, conversation, horizon, window);
  window.has_copies = std::ranges::any_of(window.history, first_release::may_hold_copies) ||
                      std::ranges::any_of(view_of(window.open_turn, false), first_release::may_hold_copies);
  co_return window;
}

Task<std::vector<Message>> read_history(Store& store, const Scope& conversation, const Horizon& horizon,
                                        const Window& window) {
  Window fresh{.checkpoint = window.checkpoint, .summary = window.summary};
  co_await read_recent_turns(store, conversation, horizon, fresh);
  co_return std::move(fresh.history);
}

Task<bool> has_void_summary(Store& store, const Scope& conversation, const Window& window) {
  if (!window.summary) co_return false;
  const Forgettings forgettings = co_await read_forgettings(store, conversation);
  co_return window.summary&& forgettings.void_summary(*window.summary);
}

}  // namespace confab
