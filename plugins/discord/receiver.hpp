#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api.hpp"
#include "common/pushed_events.hpp"
#include "gateway.hpp"

namespace confab::discord {

/// Brings the gateway's events to the inbox, and after a session's end what the channels' histories have.
class Receiver {
 public:
  /// `allowed` is what stands under `allow`.
  Receiver(Environment& environment, Api& api, std::vector<std::string> allowed)
      : environment_(environment), api_(api), allowed_(std::move(allowed)), started_(environment.clock().now()) {}

  /// Lasts for one connection.
  Task<> run(Inbox& inbox);

 private:
  /// What one connection has read, and not yet stored.
  struct News {
    std::vector<Incoming> messages;
    /// Each interaction's path, and the answer that it gets once it is stored.
    std::vector<std::pair<std::string, Json>> receipts;
    /// The id of the last message that has been read.
    std::uint64_t after = 0;
  };
  /// The time between two sessions, as ids.
  struct Gap {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    /// The servers that have not shown up yet.
    std::set<std::string> guilds;
  };

  Task<> take(Inbox& inbox, const Gateway::Event& event);
  Task<> begin_session(Inbox& inbox, const Json& ready);
  Task<> read_guild(Inbox& inbox, const Json& guild);
  Task<> read_history(Inbox& inbox, std::string room, std::string guild);
  Task<std::set<std::string>> direct_rooms(Inbox& inbox);
  Task<> take_message(Inbox& inbox, const Json& message, bool is_edit);
  Task<> take_interaction(Inbox& inbox, const Json& interaction);
  Task<> send_receipts();

  /// Nothing if the bot cannot see that room.
  Task<std::optional<Chat>> chat_of(Inbox& inbox, std::string room, std::string sender);
  Task<std::string> role_in(std::string guild);

  Environment& environment_;
  Api& api_;
  std::vector<std::string> allowed_;
  Time started_;
  Identity me_;
  Bookmark bookmark_;
  News news_;
  Gap gap_;
  /// What has been looked up, by the id of its channel or server.
  std::map<std::string, Json> channels_;
  std::map<std::string, std::string> roles_;
};

}  // namespace confab::discord
