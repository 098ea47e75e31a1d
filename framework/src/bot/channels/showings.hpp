#pragma once

#include <confab/channel.hpp>
#include <map>
#include <string>
#include <vector>

namespace confab::channels {

class ChatQueues;

/// The calls of one conversation that a chat has been asked to approve.
struct Showing {
  std::string conversation;
  /// A digest of the name of the person whose message led to them.
  std::string asker;
  /// Empty to say that none waits any more.
  std::vector<std::string> keys;
  /// When the platform had all of the message that shows them.
  Time at;
  /// The platform's name for the piece that has their buttons, if it is known.
  std::string message;
};

Json encode_showings(const std::vector<Showing>& showings);
std::vector<Showing> decode_showings(const Json& stored);

/// Replaces a chat's list.
StateWrite write_showings(const ChatQueues& queues, const Chat& chat, const std::vector<Showing>& showings);

/// What each chat has been shown, oldest first. An approval reaches only what was there when it was sent.
class Showings {
 public:
  /// Makes a chat's new list count at once, for as long as it takes to store it: the answer may be quicker.
  class Update {
   public:
    /// `earlier` is the chat's list so far.
    Update(Showings& showings, const ChatQueues& queues, const Chat& chat, std::vector<Showing> earlier,
           Showing latest);
    Update(const Update&) = delete;
    Update& operator=(const Update&) = delete;
    ~Update() { showings_.unstored_.erase(place_); }

    std::vector<StateWrite> writes;

   private:
    Showings& showings_;
    std::pair<std::string, std::string> place_;
  };

  Task<std::vector<Showing>> read(const ChatQueues& queues, Chat chat, Time until = Time::max());

 private:
  /// By chat and topic.
  std::map<std::pair<std::string, std::string>, std::vector<Showing>> unstored_;
};

}  // namespace confab::channels
