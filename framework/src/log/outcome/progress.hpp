#pragma once

#include <confab/turn.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/async.hpp"

namespace confab {

struct Annex;
struct Record;

/// How a reply's text was streamed. It is stored just before the reply, so that the same stream can be given again.
struct Delivery {
  /// The reasoning that came before the text. Only noted for a client that asked to be shown it.
  struct Thinking {
    /// As for the text, but it outlasts a withdrawal. 0 if there was none.
    Seq anchor = 0;
    /// How many pieces came before `pieces`, and were withdrawn.
    std::uint32_t withdrawn = 0;
    std::vector<std::uint32_t> pieces;
  };

  /// Nothing unless `record` is one.
  static std::optional<Delivery> of(const Record& record);
  [[nodiscard]] Annex as_annex() const;

  /// The next free number when the text began: a name for the reply that is known before it is stored.
  Seq anchor = 0;
  /// The sizes of the pieces, in bytes.
  std::vector<std::uint32_t> pieces;
  /// How often text was withdrawn since the turn's last delivery.
  std::uint32_t resets = 0;
  Thinking thinking;
};

/// A running turn, for any number of followers. They compare it with what they last saw, so one that is slow or late
/// costs no memory.
class Progress {
 public:
  Progress(Scope scope, std::span<const Record> so_far, std::shared_ptr<StopSource> turn_stop);
  ~Progress();

  void show(const Event& event);
  /// They have been stored.
  void add(std::span<const Record> stored);
  void end();
  /// Cancels the turn, and waits for its end.
  Task<> cancel();
  /// For a follower to wait on. It is set at each change, and at once reset.
  Signal& changed() {
    is_followed_ = true;
    return changed_;
  }
  [[nodiscard]] bool is_followed() const { return is_followed_; }
  /// What to store before a reply with this text. Nothing if there is nothing to tell.
  [[nodiscard]] std::optional<Delivery> delivery_of(std::string_view stored_text) const;

  const Scope conversation;
  /// The turn's number, and those of its first and latest records.
  const std::uint64_t turn;
  const Seq start;
  Seq latest = 0;
  /// All that is stored of the turn, for the service to read.
  std::vector<Record> records;
  /// Rises when a message is stored, and when the turn opens, parks or ends.
  std::uint64_t milestones = 0;
  /// Of the current model call, and so provisional.
  std::string text;
  std::string reasoning;
  Delivery delivery;
  /// A follower sets this on passing on any of `text`. Until then a reply that breaks off can be asked for again.
  mutable bool text_is_seen = false;
  std::vector<std::string> notices;

  /// Rises when `text` and `reasoning` start afresh.
  std::uint64_t drafts = 0;
  /// Rises with every change.
  std::uint64_t changes = 0;

  /// Cancels this turn, and no later one.
  const std::shared_ptr<StopSource> stop;
  /// The turn is closed or parked, unless the store failed.
  Signal ended;
  /// Known by then.
  Outcome outcome;
  /// For the bot's watcher.
  std::function<void(const Progress&)> on_end;

 private:
  void keep(const Record& record);
  void start_afresh();
  void announce();

  Signal changed_;
  bool is_followed_ = false;
  bool notes_thinking_ = false;
};

}  // namespace confab
