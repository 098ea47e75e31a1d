#pragma once

#include <list>

#include "bot/service/door.hpp"

namespace confab {

class Conversations;
class Roster;
class Upkeep;

/// What a server adds to a bot.
struct Serving {
  /// Where other nodes reach this one.
  std::string node_url;
  /// Begins the id of a conversation that lasts for one turn, and that the store keeps only in memory.
  std::string unstored_prefix;
  /// Makes turns ones that can be followed. It is told of each that ends or is parked, with the usage since it was last
  /// told of that turn.
  std::function<void(const Outcome&)> on_turn;
};

/// A bot's life: opening, reloading and closing. All that is done in its conversations goes through a `Door`.
/// Every call is made on the environment's thread.
class BotService {
 public:
  /// Builds the providers and plugins, and throws one `invalid_config` for all that refuse. Touches no store or model.
  BotService(Environment& environment, Config config);
  ~BotService();

  /// Opens the store that the file names.
  Task<> open();
  /// Uses this store instead, and closes it at the end.
  void open(std::unique_ptr<Store> store);
  /// Uses a store that the caller owns and closes.
  void open(Store& store, Serving serving = {});
  /// For a server: from now on it finishes the turns that nobody is running, and what erasures have left to do.
  void start_upkeep();
  /// For a process that lasts: from now on it makes the vectors that anyone's messages lack, in the background.
  void keep_indexing();
  /// Brings the index of words and the vectors up to date, and returns how many messages it embedded.
  Task<std::uint64_t> index_all(OnProgress progress);
  /// Gives later doors a version of the bot with this file, whose name and store must be the same. Earlier versions
  /// close once their doors have gone. Throws `invalid_config`, having changed nothing.
  void reload(Config config);
  /// Waits for what turns have left to the background, such as summaries.
  Task<> settle();
  /// Takes over no more turns, and has the services of plugins and channels stop.
  void wind_down();
  /// Waits for all doors to go and for background work. Needed after `open`, before the bot is destroyed.
  Task<> close();

  /// The bot must be open.
  [[nodiscard]] Door door(Caller caller) { return {*this, current_, std::move(caller)}; }

  /// Finishes every open turn that no other process is running, several at once.
  Task<> resume_all(std::function<void(const Outcome&)> on_outcome);
  /// Ends the conversation's running turn as cancelled. Returns whether there was one.
  bool cancel(const Address& address);
  /// Cancels every running turn. Messages that wait, or come later, get a cancelled outcome and are not stored.
  void cancel_all();
  /// Call it when the store has become shared: gives up the claims that nobody is using.
  void let_go_of_idle();

  /// These are the latest version's, and last until a reload.
  [[nodiscard]] const Config& config() const;
  [[nodiscard]] std::vector<std::string> command_names() const;
  /// The name of each tool that is known so far, and that of the plugin which brings it.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> tools() const;
  [[nodiscard]] const std::vector<Checkup>& checkups() const;
  [[nodiscard]] const std::vector<std::shared_ptr<const Login>>& logins() const;
  [[nodiscard]] Roster& models() const;
  /// One call outside any conversation. Budgets and `confab usage` count it for the local user.
  Task<Reply> ask_model(std::string_view name, Request request);

  [[nodiscard]] Environment& environment() const { return environment_; }
  /// Throws if the store fails a read.
  Task<> probe_store() const;

  [[nodiscard]] std::size_t running_turns() const { return running_turns_; }
  [[nodiscard]] bool is_winding_down() const { return is_winding_down_; }
  /// Set by `reload` and by `wind_down`. Whoever waits for it resets it.
  [[nodiscard]] Signal& superseded() { return superseded_; }

 private:
  friend class Door;
  friend class Rehearsal;
  friend class Upkeep;
  struct Version;

  void adopt(Config config);
  void open_latest();
  void watch(const std::shared_ptr<Progress>& progress);
  [[nodiscard]] Engine& latest() const;

  Environment& environment_;
  std::unique_ptr<Store> owned_store_;
  Store* store_ = nullptr;
  Serving serving_;
  std::list<std::shared_ptr<Version>> versions_;
  /// The latest version. When the last copy has gone, that version closes.
  std::shared_ptr<Engine> current_;
  std::unique_ptr<Conversations> conversations_;
  std::unique_ptr<Upkeep> upkeep_;
  TaskGroup detached_;
  TaskGroup retiring_;
  Signal superseded_;
  std::size_t running_turns_ = 0;
  bool is_winding_down_ = false;
  bool keeps_indexing_ = false;
};

}  // namespace confab
