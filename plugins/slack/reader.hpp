#pragma once

#include <map>
#include <optional>
#include <string>

#include "api.hpp"
#include "content.hpp"

namespace confab::slack {

struct Room {
  std::string id;
  bool is_direct = false;
};

/// Finds what is for the bot, and looks up the threads and names that this takes.
class Reader {
 public:
  explicit Reader(Api& api) : api_(api) {}

  /// Forgets what it has looked up, which may have changed while no events came.
  void start(std::string me);

  /// It must be given every message, in order to follow threads.
  Task<std::optional<Incoming>> read_message(const Json& message, Room room);
  /// For an event of the type `message`, which may be an edit.
  Task<std::optional<Incoming>> read_event(const Json& event);
  /// `/confab undo` is `/undo`. Nothing if the bot is not in that channel. There it answers only in threads, which take
  /// no slash commands, so one about the last reply goes to its sender's latest thread.
  Task<std::optional<Incoming>> read_command(const Json& command);
  Task<std::optional<Incoming>> read_press(const Json& interaction);

 private:
  /// Times are Slack's `ts`, which compare as text.
  struct Thread {
    Json root;
    /// When the bot was first spoken to in it, or empty.
    std::string addressed_at;
    /// The first person to write in it, and when a second one did, or empty.
    std::string person;
    std::string shared_at;
  };

  [[nodiscard]] bool is_from_person(const Json& message) const;
  [[nodiscard]] bool mentions_me(const Json& message) const;
  void note(Thread& thread, const Json& message, const Room& room) const;
  /// Null for a thread that cannot concern the bot.
  Task<const Thread*> follow_thread(const Json& reply, const Room& room);
  /// Of those in the channel that both the person and the bot are in, the one with the newest message; or empty.
  Task<std::string> latest_thread(std::string room, std::string person);
  Task<> learn_names(const Json& message);
  Task<std::string> name_of(std::string person);

  Api& api_;
  std::string me_;
  std::map<std::string, Thread> threads_;
  Names names_;
};

}  // namespace confab::slack
