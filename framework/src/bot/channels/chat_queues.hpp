#pragma once

#include <confab/async.hpp>
#include <confab/environment.hpp>
#include <confab/state.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bot/channels/errand.hpp"

namespace confab::channels {

/// An errand that is taken from its queue, and what the store holds of it.
struct Head {
  Errand errand;
  StateEntry stored;
  /// Its drafts are stored beside its stages.
  std::shared_ptr<Gate> writers = std::make_shared<Gate>();
};

/// One channel's durable queues, one for each chat. Any node may add to them; the one that runs the channel does the
/// rest.
class ChatQueues {
 public:
  ChatQueues(Environment& environment, Store& store, std::string bot, std::string channel);

  /// A platform's id as the bot knows it, such as "telegram:123".
  [[nodiscard]] std::string full_id(const std::string& id) const { return channel_ + ':' + id; }
  /// The channel's state for one of its chats or people.
  [[nodiscard]] State state_of(const std::string& id) const { return {store_, scope_of(id), prefix_}; }
  [[nodiscard]] State state_in(Scope conversation) const { return {store_, std::move(conversation), prefix_}; }
  [[nodiscard]] State own_state() const { return {store_, everyone_, prefix_}; }

  /// Adds, in one write with `more`, those whose ids are new. Give it no more than `max_batch`.
  Task<> add(std::vector<Errand> errands, std::vector<StateWrite> more);
  static constexpr std::size_t max_batch = 256;

  /// The ids of the chats that may have errands.
  Task<std::vector<std::string>> busy_chats();
  /// Nothing if the queue is empty, and the chat is then no longer busy.
  Task<std::optional<Head>> head(std::string chat);
  /// One page of the queue, behind that key.
  Task<std::vector<StateEntry>> list(const std::string& chat, std::optional<std::string> after);
  /// Reads it again. Returns false, and leaves it as it is, if it is gone.
  Task<bool> reload(Head& head);
  /// These throw `store_conflict` if the errand has been erased, or changed by another node.
  Task<> save(Head& head, std::vector<StateWrite> more = {});
  /// Leaves the rest of it as it was last saved.
  Task<> save_drafts(Head& head);
  Task<> remove(const Head& head, std::vector<StateWrite> more = {});
  /// What `remove` writes, for making it part of another errand's write.
  [[nodiscard]] StateWrite removal_of(const Head& head) const;

 private:
  [[nodiscard]] Scope scope_of(const std::string& id) const { return {everyone_.bot, full_id(id)}; }
  Task<> write_errand(const Head& head, std::optional<std::string> value, std::vector<StateWrite> writes);

  Environment& environment_;
  Store& store_;
  Scope everyone_;
  std::string channel_;
  std::string prefix_;
};

}  // namespace confab::channels
