#pragma once

#include <confab/environment.hpp>
#include <confab/error.hpp>
#include <map>
#include <string>

namespace confab::channels {

/// Keeps drafts within a platform's rate limits, and from using up what whole messages need.
class Pace {
 public:
  explicit Pace(Clock& clock) : clock_(clock) {}

  [[nodiscard]] Duration until_draft(const std::string& chat) const;
  [[nodiscard]] Duration until_message(const std::string& chat) const;
  /// Takes the next place among the drafts of all chats, and says how long it is until then.
  Duration take_slot();

  /// `interval` is the channel's, for drafts in that chat.
  void note_draft(const std::string& chat, Duration interval);
  void note_message(const std::string& chat, Duration interval);
  /// Keeps its `retry_after`.
  void note_failure(const std::string& chat, const Error& error);

  /// The most that a message and a draft keep apart.
  static constexpr Duration gap = std::chrono::seconds(1);

 private:
  struct Limits {
    Time draft;
    Time message;
  };

  void put_off(const std::string& chat, Duration draft, Duration message);
  [[nodiscard]] Duration until(const std::string& chat, Time Limits::* limit) const;

  Clock& clock_;
  std::map<std::string, Limits> chats_;
  Time next_slot_;
  /// A clock that is set back behind this makes all the other times void.
  Time last_noted_;
};

}  // namespace confab::channels
