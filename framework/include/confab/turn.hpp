#pragma once

#include <confab/error.hpp>
#include <confab/model.hpp>
#include <confab/trace.hpp>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What goes into a turn and what comes out, for channels and for programs that embed a bot.
namespace confab {

/// One of a bot's conversations.
struct Address {
  std::string owner = "local";
  std::string conversation = "default";
};

/// What a caller asks of one turn, beyond the bot's file.
struct TurnSettings {
  /// Follows the system prompt.
  std::string instructions;
  Sampling sampling;
  /// Tools that the caller runs itself: a call to one parks the turn. They hide the bot's tools of the same name.
  std::vector<ToolSpec> tools;
  /// The names of those whose arguments must fit their schema. A call that does not goes back to the model.
  std::vector<std::string> strict_tools;
  /// If false, the model is offered `tools` alone.
  bool with_bots_tools = true;
  /// The names of the caller's hints that have no place here, for the turn's explanation.
  std::vector<std::string> passed_over;
  /// For a caller that serves many people as one user: which of them this is. A conversation belongs to the one that
  /// its first settings name, and recalls only theirs. Once another is named in it, it is treated as a group's.
  std::string end_user;
  /// Takes the place of the file's `output`. The outcome's text then fits it, or the turn fails with `invalid_output`.
  std::optional<OutputFormat> output;
  /// For the next reply alone, and enforced likewise.
  std::optional<RequiredCall> required_call;
};

struct Prompt {
  Address to;
  std::vector<Part> parts;
  /// Makes sending safe to repeat.
  std::optional<std::string> id;
  /// The owner, if empty.
  std::string author;
  /// A JSON object, or empty.
  std::string metadata;
  std::optional<TurnSettings> settings;
  /// It joins its author's running turn at the next model call, or else is answered together with their messages that
  /// wait next to it and steer too.
  bool steers = false;
};

/// A slash command as someone typed it.
struct CommandLine {
  Address to;
  std::string line;
  /// The owner, if empty.
  std::string author;
  /// It comes from someone at this machine, who may use every command, those that read its files too.
  bool is_local = false;
  /// The keys of the awaited calls that its author had been shown on sending it. By default, of those that waited when
  /// the bot was given it: a front end that queues commands, or whose screen can be out of date, must say.
  std::optional<std::vector<std::string>> shown;
  /// The number of the last turn that its author saw, or 0 for none. If that is no longer the last, a command that acts
  /// on the last turn is refused.
  std::optional<std::uint64_t> seen_turn;
  /// Its author is an operator, and the conversation someone else's. Only commands with `at_desk` take that.
  bool is_from_desk = false;
  /// The trace that the span of a plugin's command continues; by default, that of its `Listener`.
  TraceContext trace;
};

enum class Status : std::uint8_t { completed, failed, cancelled, awaiting_approval };
std::string_view to_string(Status status);

/// Whose consent a call to a tool needs: nobody's, that of the person who asked, or an administrator's.
enum class Approval : std::uint8_t { none, ask, admin };

std::string_view to_string(Approval approval);

/// A call for which its turn is parked.
struct AwaitedCall {
  ToolCall call;
  /// See `ToolContext::call_key`.
  std::string key;
  /// `none` for one of the caller's own tools, which awaits its result.
  Approval needs = Approval::none;
  /// Who wrote the message that led to it.
  std::string asked_by;
  /// For a command: false if its author had not seen this call on sending it. The command must then not settle it.
  bool was_shown = true;
};

/// Where a turn leaves a hand-off to a person. While it is `waiting` or `taken`, the bot is paused there.
enum class Handoff : std::uint8_t { none, waiting, taken, ended };

std::string_view to_string(Handoff handoff);
constexpr bool is_paused(Handoff handoff) { return handoff == Handoff::waiting || handoff == Handoff::taken; }

/// How a turn ended, or why it is parked.
struct Outcome {
  std::string conversation;
  std::string owner;
  std::optional<std::string> id;
  Status status = Status::failed;
  /// The last reply's text, which is partial if the turn did not complete.
  std::string text;
  Stop stop = Stop::end;
  /// The model's name in the YAML; empty if none was called.
  std::string model;
  Usage usage;
  /// Redacted.
  std::optional<Error> error;
  /// Nobody asked for this outcome: its turn was left open by a crash, and has now been finished.
  bool recovered = false;
  /// The turn's number; 0 if the message was not stored.
  std::uint64_t turn = 0;
  /// Not empty exactly if the status is `awaiting_approval`.
  std::vector<AwaitedCall> awaiting;
  /// For its sender: what of this message the model was not shown, such as the middle of a text that did not fit.
  std::vector<std::string> unseen;
  /// What the turn's tools sent to the user. From a `Bot` or a `Host`, each has its `bytes`.
  std::vector<Attachment> files;
  /// Its message joined a turn that another had opened. The outcome of that one has the same reply: show it once.
  bool joined = false;
  /// Unless it is `none`, a completed turn's text may be empty, and need not fit a schema.
  Handoff handoff = Handoff::none;
};

/// For people: each call with its exact arguments, and who can settle it.
std::string describe_awaited(const std::vector<AwaitedCall>& calls);

/// Something provisional to show while a turn runs.
struct Event {
  enum class Kind : std::uint8_t {
    text,
    reasoning,
    /// Withdraws the text and reasoning of the current model call.
    reset,
    /// `text` is the tool's name and `detail` its arguments.
    tool_started,
    /// `text` is the tool's name; `detail` is empty, or the error.
    tool_finished,
    /// A retry, a cut, a shortened message.
    notice,
    /// An open turn is being finished; `text` is its message.
    recovering,
    /// A message has joined the turn; `text` is that message, and `detail` its id, if it has one.
    steered,
  };

  Kind kind = Kind::text;
  std::string_view text;
  std::string_view detail;
};

/// Each callback is optional, is called on the bot's thread, and must not throw.
struct Listener {
  std::function<void(const Event&)> on_event;
  /// An open turn had to be finished first. Events up to this call were that turn's.
  std::function<void(const Outcome&)> on_recovered;
  /// The message is durable, in a turn with this number whose records begin at `start`.
  std::function<void(std::uint64_t turn, Seq start)> on_opened;
  /// False if `on_event` shows nobody the text. A reply that breaks off is then asked for again, after a `reset`.
  bool shows_text = true;
  /// With `tracing`, the turn's span goes below this one.
  TraceContext trace;
};

}  // namespace confab
