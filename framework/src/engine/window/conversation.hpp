#pragma once

#include <list>
#include <map>
#include <memory>
#include <variant>

#include "base/async.hpp"
#include "engine/window/window.hpp"
#include "log/conversations/list_place.hpp"
#include "log/outcome/outcome.hpp"
#include "log/outcome/progress.hpp"

namespace confab {

/// Records that are yet to be numbered, and the state that changes with them.
struct Commit {
  std::vector<std::variant<MessageFields, Record::Body>> records;
  std::vector<StateWrite> state;
  /// Set once its files have been taken in. It keeps them from being swept until the commit has ended.
  std::shared_ptr<void> held_files;

  void add(MessageFields message) { records.emplace_back(std::move(message)); }
  void add(Record::Body body) { records.emplace_back(std::move(body)); }
};

/// A conversation in use: its window, kept equal to the store, and the line of those who want to write to it.
class Conversation {
 public:
  /// A message with an id that has no outcome yet.
  struct Unanswered {
    std::vector<Part> parts;
    Signal answered;
    Outcome outcome;
  };

  Conversation(Environment& environment, Store& store, Scope scope)
      : environment_(environment), store_(store), scope_(std::move(scope)) {}

  [[nodiscard]] const Scope& scope() const { return scope_; }
  [[nodiscard]] const Window& window() const { return window_; }

  /// Claims the conversation and reads its window, unless that is current. Only for whoever has its `Hold`.
  /// In a shared store it waits for whoever holds the claim, until `running` is asked to stop.
  Task<> load();
  /// For a holder who has changed the store by other means than `commit`.
  void unload() { is_current_ = false; }
  /// Returns once the records are durable and in the window. Overlapping commits take turns.
  /// After a failure every commit fails, until the next `load`: memory and store never disagree.
  Task<> commit(Commit commit);
  void release_claim() { claim_.reset(); }
  /// Lets go of large images until the next `load`.
  void rest();
  /// For the running turn; see `WindowShelf`. If the history cannot be read again, it is as if a commit had failed.
  std::vector<Message> take_history() { return std::exchange(window_.history, {}); }
  Task<> read_history_again(Seq first);

  /// Stops the turn that is running.
  std::shared_ptr<StopSource> running;
  std::map<std::string, std::shared_ptr<Unanswered>> unanswered;
  /// Those in its line whose order matters, oldest first; see `InLine`.
  std::list<std::shared_ptr<struct Waiting>> waiting;
  /// While its turn answers a message that went aside: the conversation to which that was sent.
  Conversation* diverted_from = nullptr;
  /// Of the turn that is running, in a bot that is watched.
  std::shared_ptr<Progress> progress;
  /// The window's turns as the last request showed them. Null unless they quote something.
  std::shared_ptr<class ShownTurns> shown;
  /// What the running turn's requests begin with, and is not to be stored.
  std::vector<Message> lent;

 private:
  friend class Hold;

  Task<> take_claim();

  Environment& environment_;
  Store& store_;
  Gate line_;
  /// That of the holder's bot.
  const Horizon* horizon_ = nullptr;
  Scope scope_;
  std::unique_ptr<Claim> claim_;
  Window window_;
  OwnMark mark_;
  bool is_current_ = false;
  std::uint64_t horizon_version_ = 0;
  std::optional<Error> failure_;
  Gate writers_;
};

/// The conversations in use, and the most recently used idle ones up to a fixed amount of memory.
/// All versions of a bot share them, so messages keep their order across a reload.
/// While the store is shared none is kept idle, since its claim would hold up other processes.
class Conversations {
  struct Entry;
  using Entries = std::map<Scope, Entry>;

 public:
  /// Keeps a conversation in use.
  class Lease {
   public:
    Lease(Conversations& conversations, const Scope& scope);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Conversation* operator->() const { return shared().get(); }
    Conversation& operator*() const { return *shared(); }
    /// Keeps its memory, though not its place here.
    [[nodiscard]] const std::shared_ptr<Conversation>& shared() const;

   private:
    Conversations& conversations_;
    Entries::iterator entry_;
  };

  Conversations(Environment& environment, Store& store) : environment_(environment), store_(store) {}

  /// Null if it is not in memory.
  [[nodiscard]] Conversation* find(const Scope& scope) const;
  void for_each(const std::function<void(Conversation&)>& visit) const;
  /// Call it when the store has become shared.
  void forget_idle() { evict_down_to(0); }
  void forget_if_idle(const Scope& scope);
  /// Waits until none is in use, and forgets them all.
  Task<> close();
  [[nodiscard]] std::size_t in_use() const { return entries_.size() - idle_.size(); }

  /// For `read_history_again`, so that replies which end together do not all hold their histories at once.
  Gate rereading{32};

 private:
  struct Entry {
    std::shared_ptr<Conversation> conversation;
    std::size_t leases = 0;
    /// While idle.
    std::size_t bytes = 0;
    std::list<Entries::iterator>::iterator place;
  };

  void evict_down_to(std::size_t bytes);
  void evict(Entries::iterator idle);

  Environment& environment_;
  Store& store_;

  Entries entries_;
  /// Least recently used first.
  std::list<Entries::iterator> idle_;
  std::size_t idle_bytes_ = 0;
  Signal all_idle_;
};

/// A place in a conversation's line, which admits one turn or other writer at a time. It is taken on construction.
class Hold : public Conversations::Lease {
 public:
  Hold(Conversations& conversations, const Scope& scope, const Horizon& horizon)
      : Lease(conversations, scope), horizon_(horizon), ticket_(shared()->line_) {}

  Task<> wait();
  /// Waits, and then loads the conversation.
  Task<> load();

 private:
  const Horizon& horizon_;
  Gate::Ticket ticket_;
};

}  // namespace confab
