#pragma once

#include <confab/hooks.hpp>
#include <confab/options.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace confab {

class TaskGroup;
class Vault;
struct KeptList;
struct Login;
struct Service;

struct Tool {
  ToolSpec spec;
  /// Safe to start again when a crash hid its outcome.
  bool idempotent = false;
  /// Then it is cancelled, and the model is told that the outcome is unknown.
  Duration timeout = std::chrono::seconds(60);
  /// Returns the result. The arguments fit the tool's schema. What it throws goes to the model as an error.
  std::function<Task<std::string>(ToolContext&)> run;
  Approval approve = Approval::none;
};

/// Gives all of a plugin's tools that are known only at run time, or nothing if they are as it last said.
using ToolFinder = std::function<Task<std::optional<std::vector<Tool>>>()>;
/// Gives the tools that only this turn has, as when they depend on who is asking.
using TurnToolFinder = std::function<Task<std::vector<Tool>>(TurnContext&)>;

class CommandContext : public Context {
 public:
  /// What follows the command's name, without white space around it.
  [[nodiscard]] virtual const std::string& argument() const = 0;
  /// Waits for the turns that are under way. The result is valid as long as this context is.
  virtual Task<std::unique_ptr<Snapshot>> snapshot() = 0;
  /// Waits likewise, and gives the calls for which the conversation's turn is parked.
  virtual Task<std::vector<AwaitedCall>> awaited_calls() = 0;
  /// Whether it was typed at this machine, rather than sent through a server or a channel.
  [[nodiscard]] virtual bool is_local() const = 0;
  /// See `CommandLine::seen_turn`.
  [[nodiscard]] virtual std::optional<std::uint64_t> seen_turn() const = 0;
  /// Whether an operator gave it in someone else's conversation. `user` is then the operator.
  [[nodiscard]] virtual bool is_from_desk() const = 0;
};

/// What the front end does after a command, in this order.
struct CommandReply {
  /// Shown to the user.
  std::string text;
  /// The same owner's conversation to go on in.
  std::optional<std::string> switch_to;
  /// Added to the next message.
  std::vector<Part> attach;
  /// Takes the parked turn further.
  bool proceed = false;
  /// Sent as the user's message, if not empty.
  std::vector<Part> send;
};

/// A slash command, which every front end offers.
struct Command {
  /// Without the slash.
  std::string name;
  /// Such as "[NAME]".
  std::string argument;
  std::string help;
  /// It reaches this machine's files, so only the terminal offers it.
  bool local_only = false;
  /// To tell the user of a mistake, it throws `refused`, `not_found` or `invalid_input`.
  std::function<Task<CommandReply>(CommandContext&)> run;
  /// By default, `hook_timeout`.
  std::optional<Duration> timeout;
  /// Through a server or a channel, only administrators may use it.
  bool admin_only = false;
  /// An operator may give it in someone else's conversation. Its reply can then send nothing.
  bool at_desk = false;
};

/// Something that `confab doctor` tries, such as a token or a server. It must change nothing that people would see.
struct Checkup {
  /// Such as "tool server files".
  std::string subject;
  /// Returns a few words on what it found, or throws an `Error` that says how to mend it.
  std::function<Task<std::string>()> run;
};

/// What the bot tells the user when a conversation is paused, taken over and handed back.
struct HandoffWords {
  std::string waiting;
  std::string taken;
  std::string ended;
};

template <class HookContext>
using Hook = std::function<Task<>(HookContext&)>;

/// Given to a plugin's factory, and valid only during that call. What is added lives as long as the bot.
class PluginSetup {
 public:
  virtual ~PluginSetup() = default;

  [[nodiscard]] virtual const Options& options() const = 0;
  [[nodiscard]] virtual Environment& environment() const = 0;
  [[nodiscard]] virtual const std::vector<Model>& models() const = 0;
  /// The entries under `users`.
  [[nodiscard]] virtual std::vector<User> users() const = 0;

  /// Lets conversations be paused, and operators answer in them. In a bot where no plugin does, a message ends a pause.
  virtual void allow_handoff(HandoffWords words) = 0;

  /// Once for each turn, and again if a crash comes before its first reply. Messages that join it do not pass here.
  virtual void before_turn(Hook<BeforeTurn> hook) = 0;
  /// Before the first model call, each tool round, fallback and recovery; not before a plain retry.
  virtual void before_send(Hook<BeforeSend> hook) = 0;
  /// Likewise, but after every plugin's `before_send`, so that it sees what their cuts have left.
  virtual void before_send_last(Hook<BeforeSend> hook) = 0;
  /// On each reply before it is stored, and once for every failing turn.
  virtual void after_receive(Hook<AfterReceive> hook) = 0;
  virtual void before_tool(Hook<BeforeTool> hook) = 0;
  virtual void after_tool(Hook<AfterTool> hook) = 0;
  virtual void after_turn(Hook<AfterTurn> hook) = 0;

  /// `admit` runs before each try of a model call, and can only refuse it, by throwing `refused`. `settle` runs after
  /// each try that it admitted, unless the process dies first. Either may be empty.
  virtual void guard(Hook<GuardedCall> admit, Hook<GuardedCall> settle) = 0;

  virtual void add_tool(Tool tool) = 0;
  /// `find` is awaited before each turn, by several turns at once too. If it throws, its tools stay as they were.
  virtual void add_tool_finder(ToolFinder find) = 0;
  /// `find` is awaited whenever a turn begins or goes on, after those finders. Its tools take the place of this entry's
  /// other tools of the same names. If it throws, that is logged and the turn goes without them.
  virtual void add_turn_tool_finder(TurnToolFinder find) = 0;
  virtual void add_command(Command command) = 0;
  /// Work that `confab serve` keeps running, such as a channel. host.hpp has the type.
  virtual void add_service(Service service) = 0;
  virtual void add_checkup(Checkup checkup) = 0;
  /// Lets each person see, correct and remove what this plugin keeps about them. kept.hpp has the type.
  virtual void add_kept_list(KeptList list) = 0;
  /// login.hpp has the types of these two. `name` is a plain word, by which entries of one type keep apart.
  virtual void add_login(Login login) = 0;
  [[nodiscard]] virtual std::shared_ptr<Vault> vault(const std::string& name) = 0;

  /// The documents that this plugin keeps for the whole bot; documents.hpp has the class. They are usable from its
  /// first hook, command or service until the bot has closed. Entries of one type keep apart by `collection`.
  [[nodiscard]] virtual std::shared_ptr<Documents> documents(std::string collection) = 0;

  /// For work that outlives the hook or tool which starts it; async.hpp has the class. It lives as long as the bot,
  /// which cancels and joins the tasks when it closes. The factory itself must start none.
  [[nodiscard]] virtual TaskGroup& tasks() const = 0;
  /// Runs when the bot closes, after its last turn and before those tasks are cancelled.
  virtual void on_close(std::function<Task<>()> close) = 0;
};

}  // namespace confab
