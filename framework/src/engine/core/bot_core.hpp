#pragma once

#include <limits>
#include <memory>
#include <span>

#include "engine/assembly/assembly.hpp"
#include "engine/core/backlog.hpp"
#include "engine/core/cooldowns.hpp"
#include "engine/window/conversation.hpp"

namespace confab {

/// Where the state of `scope` is kept, for a turn or command in `conversation` by `user`.
inline Scope state_scope(StateScope scope, const Scope& conversation, const User& user) {
  if (scope == StateScope::conversation) return conversation;
  return {.bot = conversation.bot, .owner = scope == StateScope::user ? user.name : ""};
}

/// What a bot's turns and commands share.
struct BotCore {
  BotCore(Environment& bot_environment, Config bot_config, std::vector<Command> builtin_commands);

  /// Throws `invalid_input` for names that cannot be stored.
  [[nodiscard]] Scope scope_of(const Address& address) const;
  [[nodiscard]] Hold hold(const Scope& scope) const { return {*conversations, scope, assembly.horizon}; }

  /// Redacted and of bounded length: fit to be shown and stored.
  [[nodiscard]] Error presentable(const Error& error) const;
  /// The system prompt, the tools, and what stands of the conversation.
  [[nodiscard]] Request view(const Window& window) const;

  /// The user's choice, else the file's; for `model: auto`, the cheapest that the conversation fits. Also gives why.
  [[nodiscard]] std::pair<const ReadyModel&, std::string> usual_model(const Window& window) const;

  [[nodiscard]] bool is_unstored(const Scope& conversation) const {
    return !unstored_prefix.empty() && conversation.conversation.starts_with(unstored_prefix);
  }

  /// A span in the caller's trace or, if there is none, the first of a new one. Off unless the bot is traced.
  [[nodiscard]] Span span_in(const TraceContext& caller, std::string_view operation, std::string_view subject,
                             SpanKind kind = SpanKind::internal) const {
    return tracer ? tracer->start(operation, subject, caller, kind) : Span();
  }
  /// A span below `parent` or, if that is off, the first of a trace.
  [[nodiscard]] Span span_under(const Span& parent, std::string_view operation, std::string_view subject,
                                SpanKind kind = SpanKind::internal) const {
    return parent ? parent.child(operation, subject, kind) : span_in({}, operation, subject, kind);
  }

  Environment& environment;
  const Config config;
  Assembly assembly;

  Store* store = nullptr;
  Conversations* conversations = nullptr;

  /// If set, it is told of each turn that starts, is taken up or is dismissed.
  std::function<void(const std::shared_ptr<Progress>&)> watch;
  /// Begins the id of a conversation that lasts for one turn, and that the store keeps only in memory. Such a turn
  /// leaves nothing with a provider, and has no `after_turn`.
  std::string unstored_prefix;

  Supervisor supervisor{environment};
  TaskGroup background{environment};

  Backlog backlog{environment};
  Cooldowns cooldowns{environment, config.name};
  /// Every turn passes it, so that one can run with no other beside it.
  Gate turns{std::numeric_limits<std::size_t>::max()};
  /// Requested by `Engine::shut_down`.
  StopSource shutdown;

  /// Null unless the file sets `retention` and the bot is open.
  std::shared_ptr<class Retention> retention;
  /// Null unless the file sets `embeddings`.
  std::shared_ptr<class Meanings> meanings;
  /// Null unless the file sets `transcription`.
  std::shared_ptr<class Transcriber> transcriber;
  /// Null unless the bot is traced.
  std::shared_ptr<Tracer> tracer;
  /// Null until an unstored turn has spent something.
  std::shared_ptr<class Tally> tally;
};

/// Adds calls that no record lists, as in an unstored conversation or for vectors, to the owner's sums, durably. A
/// failure of the store is only logged, since they are paid for by then.
Task<> add_to_tally(BotCore& bot, const Scope& conversation, std::span<const Call> calls);

}  // namespace confab
