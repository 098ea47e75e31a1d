#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "log/conversations/conversations.hpp"

namespace confab {

/// Leads from what one end user and the bot have said to the kept chats that hold it. An entry is only a hint, which
/// the log must confirm. It is erased with the record that it names. docs/formats/records.md gives the stored form.
class ChatIndex {
 public:
  struct Place {
    Scope conversation;
    Seq seq = 0;
  };

  /// `end_user` is as `end_user_named` gives.
  ChatIndex(Store& store, Scope owner, const std::string& end_user);

  /// Both give a few at most, newest first. `latest` has each chat's last message.
  [[nodiscard]] Task<std::vector<Place>> find(std::string_view words) const;
  [[nodiscard]] Task<std::vector<Place>> latest() const;
  /// Whether a kept chat of theirs has ever lost something to an erasure, or to `retention`.
  [[nodiscard]] Task<bool> has_erased() const;

  /// For one who holds the conversation. A record is listed once.
  void list(std::string_view words, const Place& place, Time now, std::vector<StateWrite>& writes) const;
  /// A chat's earlier entry must be taken off with the same writes.
  void list_as_latest(const Place& place, Time now, std::vector<StateWrite>& writes) const;
  [[nodiscard]] Task<std::vector<StateWrite>> unlist_latest(Scope conversation) const;

  /// Erases the entries for these records of a conversation, or for all, and leaves the mark for `has_erased`.
  static Task<> erase(Store& store, Scope conversation, const SeqRanges* records);

 private:
  [[nodiscard]] Task<std::vector<Place>> read(std::string heading) const;
  void add(std::string_view heading, std::string_view receipt, const Place& place, Time now,
           std::vector<StateWrite>& writes) const;

  Store& store_;
  Scope owner_;
  std::string prefix_;
};

}  // namespace confab
