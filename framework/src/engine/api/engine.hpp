#pragma once

#include "engine/assembly/assembly.hpp"
#include "engine/window/conversation.hpp"
#include "log/history/deletion.hpp"
#include "log/search/nearness.hpp"

namespace confab {

struct BotCore;

/// One version of a bot, as its file was when it was read. It asks nobody's permission: the service does that, and
/// its `Door` has the contracts of what is not described here.
class Engine {
 public:
  using Held = std::shared_ptr<Conversation>;

  /// Builds the providers and plugins, and throws one `invalid_config` for all that refuse. Touches no store or model.
  Engine(Environment& environment, Config config, const std::function<std::vector<Command>(Engine&)>& builtin_commands);
  ~Engine();

  /// All that follows needs it. See `BotCore` for the last two.
  void open(Store& store, Conversations& conversations, std::string unstored_prefix,
            std::function<void(const std::shared_ptr<Progress>&)> watch);
  /// Waits for background work. No call may be running.
  Task<> close();
  Task<> settle();

  Task<Outcome> send(Prompt prompt, Listener listener);
  Task<std::optional<Outcome>> resume(Scope conversation, Listener listener);
  Task<std::optional<Outcome>> parked(Scope conversation);
  Task<std::optional<Outcome>> proceed(Address address, std::vector<ToolResult> results, Listener listener);
  Task<std::optional<Outcome>> dismiss(Scope conversation, Seq begun_by);
  /// With `as_admin`, the command sees its author as an administrator.
  Task<CommandReply> run_command(const Owned<Command>& command, CommandLine typed, std::string argument, bool as_admin);
  /// Runs a plugin's code for the person who has the id `user`, outside any conversation; see `KeptList`.
  Task<> run_for_person(const ReadyPlugin& plugin, std::string user, std::function<Task<>(Context&)> code);
  /// After such code has changed something: the vectors of what was forgotten go, in the background.
  void note_changed_facts(const std::string& user);
  Task<std::uint64_t> fork(Scope source, Scope target, std::optional<std::uint64_t> turn);
  Task<Deletion> erase(Erasure erasure, OnErased report);
  Task<RemoteErasure> finish_erasing(Scope within);
  Task<Reply> ask_model(const ReadyModel& ready, Request request);
  /// See `History::nearness`. The call counts for `user`.
  Task<std::optional<Nearness>> nearness(std::string user, std::vector<Scope> within, std::string query);
  /// See `BotService` for these two.
  void keep_indexing();
  Task<std::uint64_t> index_all(OnProgress progress);
  /// Leaves the making of vectors to the next version, which must be open.
  void hand_over(Engine& successor);
  /// From now on no turn starts.
  void shut_down();

  [[nodiscard]] Hold hold(const Scope& conversation);
  /// Drops its window from memory.
  void forget_if_idle(const Scope& conversation);
  /// Holds the conversation, finishes its open turn, and awaits `work`, which may call the two below. The conversation
  /// is then loaded, and its last turn is closed or parked.
  Task<> prepare(Scope conversation, std::function<Task<>(const Held&)> work);
  /// Stores the files of the messages in `commit`, reads them, and leaves references in their place. `run_turn` does
  /// this by itself. `user` pays for a transcription.
  Task<> take_in_files(Held conversation, Commit& commit, std::string user);
  /// Stores `opening`, which opens a turn or resumes the parked one, and takes that turn to its end.
  Task<Outcome> run_turn(Held conversation, Commit opening, Listener listener);
  /// Closes the parked turn as cancelled.
  Task<Outcome> dismiss_turn(Held conversation, std::string why);

  [[nodiscard]] Environment& environment() const;
  [[nodiscard]] const Config& config() const;
  [[nodiscard]] Store& store() const;
  [[nodiscard]] Assembly& assembly() const;
  /// The one that the conversation's next turn would start with.
  [[nodiscard]] const Model& usual_model(const Window& window) const;
  /// Redacted and of bounded length: fit to be shown and stored.
  [[nodiscard]] Error presentable(const Error& error) const;
  [[nodiscard]] bool is_shut_down() const;

 private:
  std::unique_ptr<BotCore> core_;
};

}  // namespace confab
