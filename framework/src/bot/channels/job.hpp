#pragma once

#include <confab/environment.hpp>
#include <confab/error.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "bot/channels/chat_queues.hpp"
#include "bot/channels/live_reply.hpp"

namespace confab::channels {

/// An errand in a courier's hands: where its chat's `Lineup` and the task that answers it meet.
struct Job {
  enum class Phase : std::uint8_t {
    idle,
    preparing,
    /// It waits for `go`, so that messages which belong together reach the bot together.
    ready,
    /// The bot has it.
    sent,
    done,
  };

  explicit Job(Head queued) : head(std::move(queued)) {}

  [[nodiscard]] const Errand& errand() const { return head.errand; }
  [[nodiscard]] bool is_under_way() const { return phase != Phase::idle && phase != Phase::done; }

  Head head;
  Phase phase = Phase::idle;

  // The lineup says these.

  /// A file that cannot be downloaded is worth another try.
  bool may_wait = true;
  /// The conversation whose turn it is to join, or empty.
  std::string joins;
  /// For an edit: its message is in that turn, so the model must hear of it now.
  bool edit_steers = false;
  /// It follows a job that had itself passed others, so nothing follows it while those wait.
  bool is_last_to_pass = false;
  bool is_stopped = false;
  /// An edit is about to take its turn back.
  bool is_superseded = false;
  /// The id of this or a later errand for which an edit waits. A dead process may have cancelled their turn for that.
  std::string edited;
  /// The rest of its message may still come, until `patience` rings.
  bool awaits_rest = false;
  std::optional<Alarm> patience;
  Signal go;

  // The task says these, and then calls `on_change`.

  /// Its author's next messages may join its turn.
  bool is_steerable = false;
  /// No answer may come, since the bot is or may be paused there, so the chat is shown no sign of work.
  bool is_quiet = false;
  /// The number of its turn, once that is open.
  std::uint64_t turn = 0;
  std::optional<Error> failure;
  bool is_erased = false;
  std::function<void()> on_change;

  LiveReply live;
};

}  // namespace confab::channels
