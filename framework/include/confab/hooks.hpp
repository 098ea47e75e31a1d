#pragma once

#include <confab/error.hpp>
#include <confab/model.hpp>
#include <confab/state.hpp>
#include <confab/turn.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace confab {

class Archive;
class FactBook;
class Documents;
struct Hit;

/// A text's meaning, as a vector of length 1: the nearer two are, the greater their dot product.
using Embedding = std::vector<float>;
/// Some models are told whether a text seeks or is sought.
enum class EmbedAs : std::uint8_t { query, passage };

/// A person: an entry under `users`, or else a bare id.
struct User {
  std::string name;
  std::vector<std::string> ids;
  /// An IANA name, or empty for this machine's zone.
  std::string timezone;
  bool admin = false;
  /// Whether they may read everyone's conversations, at the desk.
  bool is_operator = false;
};

/// What hooks, tools and commands can all do. A context is valid until the coroutine that was given it ends.
class Context {
 public:
  virtual ~Context() = default;

  [[nodiscard]] virtual Environment& environment() const = 0;
  [[nodiscard]] virtual const Scope& conversation() const = 0;
  /// The author of the current message.
  [[nodiscard]] virtual const User& user() const = 0;
  /// Where `user` is a program that names the people whom it serves: a digest of the name that this conversation is
  /// for. Else empty. The archive and facts are kept apart by it; put it in the key of other state about a person.
  [[nodiscard]] virtual std::string end_user() const = 0;
  [[nodiscard]] virtual const std::vector<Model>& models() const = 0;
  /// A fork copies conversation state; undo leaves it alone.
  [[nodiscard]] virtual State state(StateScope scope) const = 0;

  /// Up to `limit` standing messages numbered below `before`, newest first, trimmed and summarized ones included.
  /// Quotes are not filled in, and what has been forgotten is left out, so that neither gets into what is made of them.
  /// For `after_turn`, and after `snapshot`, what a group said on the side comes as a `Note` from "the side
  /// conversation".
  virtual Task<std::vector<Message>> read_history(Seq before, std::size_t limit) = 0;
  /// The conversations that whoever reads this one may see; search.hpp has the class. Valid as long as the context.
  [[nodiscard]] virtual std::unique_ptr<Archive> archive() const = 0;
  /// What this plugin remembers of `user`; facts.hpp has the class. Valid as long as the context.
  [[nodiscard]] virtual std::unique_ptr<FactBook> facts() const = 0;
  /// The bytes of an `Image` or `Attachment` of this conversation. Throws `not_found` once it has been erased.
  virtual Task<std::string> read_file(std::string digest) = 0;
  /// The passages of this plugin's `Documents` that bear on `query`, best first, with up to `max_bytes` of text.
  virtual Task<std::vector<Hit>> search_documents(std::string query, std::size_t max_bytes) = 0;
  /// Asks a model on the side: fitted and retried like any request, but with no hooks, and nothing is stored.
  virtual Task<Reply> call_model(std::string model, Request request) = 0;
  /// Likewise, for a reply that fits a JSON Schema. It asks up to twice more, naming the fault, and then throws
  /// `invalid_output`.
  virtual Task<Json> call_model_for_json(std::string model, Request request, const Json& schema) = 0;
  /// One for each text, from the bot's `embeddings` service; it counts as a model call. Throws `refused` without one.
  virtual Task<std::vector<Embedding>> embed(std::vector<std::string> texts, EmbedAs kind) = 0;
  /// With `tracing`, the span of this hook or tool, to pass on to whatever it calls.
  [[nodiscard]] virtual TraceContext trace() const = 0;
};

/// Hooks run in listed order and may run again after a crash. One that throws or overruns `hook_timeout` fails the
/// turn, under its plugin's name. To refuse a message, throw an `Error` with the code `refused`.
class TurnContext : public Context {
 public:
  /// The user's message that opened the turn, with the parts of those that have joined it since.
  [[nodiscard]] virtual const Message& message() const = 0;
  /// Each of those by itself, as it is stored: quote these.
  [[nodiscard]] virtual std::vector<Message> messages() const = 0;
  /// What the caller sent with the first: an object, maybe empty.
  [[nodiscard]] virtual const Json& metadata() const = 0;
  /// The model chosen so far.
  [[nodiscard]] virtual const Model& model() const = 0;
};

/// Asks for a person to take the bot's place in a conversation.
struct PauseRequest {
  /// For the operators.
  std::string reason;
  /// Stored with the pause, or not at all; see `State::as_write`.
  std::vector<StateWrite> writes;
};

/// A turn whose message is stored, and which no other hook has seen. What is asked here is stored with the turn's end.
/// In a paused conversation the turn ends here, with or without an answer, and has no `after_turn`.
class BeforeTurn : public TurnContext {
 public:
  /// Ends the turn with this reply. No other hook runs, and no model is called.
  virtual void answer(std::string text) = 0;

  /// `none`, `waiting` or `taken`.
  [[nodiscard]] virtual Handoff handoff() const = 0;
  /// As in `ToolContext`.
  virtual Task<> pause(const PauseRequest& request) = 0;
  /// Ends a pause. Without an `answer`, the model then gets this message.
  virtual void resume() = 0;
};

class BeforeSend : public TurnContext {
 public:
  /// It is `first_call` again after a message has joined the turn.
  enum class Occasion : std::uint8_t { first_call, tool_round, fallback, recovery };

  [[nodiscard]] virtual Occasion occasion() const = 0;
  [[nodiscard]] virtual const Request& view() const = 0;
  /// Edits last for this request alone. The final pass repairs whatever they make invalid.
  [[nodiscard]] virtual Request& edit_view() = 0;

  /// The whole view's size for the chosen model: an estimate, corrected by the usage that the model has reported.
  [[nodiscard]] virtual std::int64_t tokens() const = 0;
  [[nodiscard]] virtual std::int64_t tokens(const Message& message) const = 0;
  /// As `tokens`, with what has been cut from the view so far. Choose a model by this, which may hold more.
  [[nodiscard]] virtual std::int64_t uncut_tokens() const = 0;

  /// Drops the `count` oldest messages, and with a call its results, but nothing of the current turn.
  /// The cut is recorded, and is made again before this plugin next runs with the same options and window size.
  virtual void cut(std::size_t count) = 0;
  /// Attaches text to the current message, for good. Only a plugin's first note for a message counts.
  virtual void attach_note(std::string text) = 0;
  virtual void attach_note(QuotingText text) = 0;
  /// For a plugin with several kinds of note: each `topic`, a plain word, counts as if it were another plugin's.
  virtual void attach_note(std::string_view topic, QuotingText text) = 0;
  /// The passages of the archive that bear on the current message and are not in view, best first, with up to
  /// `max_bytes` of text. Often there are none. It waits neither for a long backlog to be indexed nor for a slow
  /// embedding service, and gives none once the message has been sent. Call it from `before_send_last`.
  virtual Task<std::vector<Hit>> recall(std::size_t max_bytes) = 0;
  /// Likewise, from this plugin's `Documents`.
  virtual Task<std::vector<Hit>> recall_documents(std::size_t max_bytes) = 0;
  /// For what the model should know on every turn. After the last hook it is attached as a note, unless the plugin's
  /// newest note in what is left of the view says the same. So it is sent once, and again after a change or a cut.
  /// Between tool rounds a change waits for the next message, so that what has been sent stays as it is.
  virtual void keep_in_view(std::string text) = 0;
  virtual void keep_in_view(QuotingText text) = 0;
  /// Picks the model for the rest of the turn, unless the user has picked one. `why` goes in the closing record.
  /// If earlier hooks have shaped the view for another model, it is made afresh: those that looked at the model or
  /// changed the view run once more, and cannot pick again.
  virtual void use_model(std::string_view name, std::string why) = 0;
  /// Ends the turn with this reply. Later `before_send` hooks do not run, and no model is called.
  virtual void answer(std::string text) = 0;
};

class AfterReceive : public TurnContext {
 public:
  /// Not yet stored. In a failing turn, the text streamed so far, if any.
  [[nodiscard]] virtual const Reply& reply() const = 0;
  [[nodiscard]] virtual Reply& edit_reply() = 0;
  /// Null unless the turn is failing or cancelled.
  [[nodiscard]] virtual const Error* error() const = 0;
  /// Whether the turn has anything to show for itself: a reply with text, or a tool that was started or awaited.
  [[nodiscard]] virtual bool has_effects() const = 0;
  /// Takes the failing turn out of the history and frees its id. Does nothing once a tool has been started, nor for a
  /// message without an id whose recovery meets a passing failure, since nobody would send that again.
  virtual void retract() = 0;
};

/// What a tool, and the hooks around it, know of the call.
class ToolContext : public TurnContext {
 public:
  [[nodiscard]] virtual const ToolCall& call() const = 0;
  /// The same for this call after any restart, and for no other call: a key for idempotency.
  [[nodiscard]] virtual const std::string& call_key() const = 0;
  /// Gives the result for a tool to return, so that its quotes are stored as references.
  [[nodiscard]] virtual std::string result_of(QuotingText text) = 0;
  /// Adds an image or any other file to the result. The model gets it as it would the user's, and can send it on;
  /// with `for_user` it goes to the user at once. It has no effect before the tool runs.
  virtual void attach(Attachment file) = 0;
  /// For a running tool that then succeeds: pauses the bot in this conversation, which ends the turn after this round.
  /// It does nothing in one that is paused. Throws `refused` without `PluginSetup::allow_handoff`, and where an
  /// operator's words could not reach the user.
  virtual Task<> pause(const PauseRequest& request) = 0;
};

class BeforeTool : public ToolContext {
 public:
  /// Keeps the tool from running; the model gets `reason` as an error.
  virtual void deny(std::string reason) = 0;

  /// The consent that the call still lacks. If it lacks any after the last hook, the turn is parked; when it proceeds,
  /// the hooks run again.
  [[nodiscard]] virtual Approval needs() const = 0;
  /// Says that the consent has been given, and `by` whom.
  virtual void approve(std::string_view by) = 0;
};

class AfterTool : public ToolContext {
 public:
  /// Not yet stored or sent.
  [[nodiscard]] virtual const ToolResult& result() const = 0;
  virtual void replace_result(std::string text) = 0;
  /// What the tool has attached, with the bytes. A hook may take files out.
  [[nodiscard]] virtual std::vector<Attachment>& files() = 0;
};

/// A conversation as it stood between two turns.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  /// The summary and the recent messages, before any plugin's edits. They read as in `Context::read_history`.
  [[nodiscard]] virtual const Request& view() const = 0;
  /// The view's size for the conversation's model, and no less than that model last reported for it.
  [[nodiscard]] virtual std::int64_t tokens() const = 0;
  [[nodiscard]] virtual std::int64_t tokens(const Message& message) const = 0;
  /// The last message that the summary stands for, or 0. Those between it and the view have been trimmed.
  [[nodiscard]] virtual Seq summarized_through() const = 0;
  /// The same for a later summary that no longer stands, since it may tell of a forgotten fact; or 0.
  [[nodiscard]] virtual Seq voided_through() const = 0;

  /// Offers `text` to stand for the summary, and for every turn up to the one that holds message `through`. It is
  /// stored between turns, and the snapshot follows. Returns false, having stored nothing, if the text is blank or what
  /// it covers has changed, or a fact has been forgotten since the snapshot.
  virtual Task<bool> offer_summary(Seq through, std::string text) = 0;
};

/// Runs in the background once the turn is closed, for up to ten minutes. A failure is logged and fails nothing.
class AfterTurn : public TurnContext {
 public:
  /// Null if the turn completed.
  [[nodiscard]] virtual const Error* error() const = 0;
  /// As the turn left it, or as it is now if a summary has been stored since.
  [[nodiscard]] virtual Snapshot& snapshot() = 0;
};

/// One try of any model call, side calls too, as a guard sees it. A guard cannot call a model itself, and is told of no
/// end user.
class GuardedCall : public Context {
 public:
  [[nodiscard]] virtual const Model& model() const = 0;
  /// Exactly what is sent.
  [[nodiscard]] virtual const Request& request() const = 0;
  [[nodiscard]] virtual std::int64_t input_tokens() const = 0;
  /// Once the try is over: what was reported, zero if it surely cost nothing, and nothing if that is unknown.
  [[nodiscard]] virtual const std::optional<Usage>& usage() const = 0;
  /// The guard's own, from before the try to after it.
  [[nodiscard]] virtual Json& memo() = 0;
};

}  // namespace confab
