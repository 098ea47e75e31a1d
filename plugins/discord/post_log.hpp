#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "api.hpp"

namespace confab::discord {

/// Finds a post whose outcome was lost, even once Discord has forgotten its nonce.
///
/// A history shows no keys. But a room's posts are made one at a time, so it is enough to store which is being made,
/// and an id that lies between the bot's earlier messages and that one.
class PostLog {
 public:
  PostLog(Environment& environment, Api& api) : environment_(environment), api_(api) {}

  /// Posts wait for this.
  void open(State state);
  /// Before each try to post `message`. Returns what an earlier try has left, or null.
  Task<Json> begin(const Outgoing& message);
  /// After it has become the message with this id.
  void end(const Outgoing& message, const std::string& id);

 private:
  struct Post {
    std::string key;
    /// Once it is made, no message of the bot's in its room has a higher id.
    std::uint64_t bound = 0;
    bool is_made = false;
  };

  Task<Json> first_own_message(std::string room, std::uint64_t after);

  Environment& environment_;
  Api& api_;
  std::optional<State> state_;
  Signal opened_;
  /// By room. It saves a look at the history before each reply.
  std::map<std::string, Post> latest_;
};

}  // namespace confab::discord
