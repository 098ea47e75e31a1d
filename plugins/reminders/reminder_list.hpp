#pragma once

#include <confab/hooks.hpp>
#include <confab/state.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

/// Reminders as they are stored; docs/formats/channels.md has the keys.
namespace confab::reminders {

struct Reminder {
  std::int64_t number = 0;
  /// That of the tool call which set it.
  std::string key;
  std::string text;
  /// What `When::parse` reads.
  std::string when;
  Time due;
  /// As in `Post`.
  std::string to;
  std::string topic;
  std::string author;
  /// The message in whose turn it was set. Those of release 0.1 have none.
  std::optional<QuoteSource> source;
};

struct Reminders {
  std::int64_t last_number = 0;
  /// The soonest first.
  std::vector<Reminder> pending;
};

/// One person's reminders. They lie in that person's state, and the bot's has only a wake-up call for the soonest.
/// If the person's zone has changed, those that were set by the clock keep their local time.
class ReminderList {
 public:
  ReminderList(State of_user, State of_bot, const User& user)
      : of_user_(std::move(of_user)), of_bot_(std::move(of_bot)), user_(user.name), zone_(user.timezone) {}

  Task<Reminders> read() const;
  /// Atomic, and then leaves a wake-up call. After a crash between the two it must be called again.
  Task<> change(std::function<void(Reminders&)> edit) const;

 private:
  State of_user_;
  State of_bot_;
  std::string user_;
  std::string zone_;
};

/// A time at which to look at someone's reminders. There may be nothing due by then.
struct WakeUp {
  std::string key;
  Time time;
  std::string user;
  std::string zone;
};

/// A page of those whose keys follow `after`, the soonest first.
Task<std::vector<WakeUp>> read_wake_ups(State of_bot, std::string after, std::size_t limit);

}  // namespace confab::reminders
