#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "bot/commands/commands.hpp"
#include "engine/window/retried_turn.hpp"
#include "log/conversations/claims.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/listing.hpp"
#include "log/quotes/learned_facts.hpp"
#include "log/transcript/reader.hpp"
#include "log/transcript/rollback.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {
namespace {

Scope sibling(const Scope& conversation, const std::string& id) {
  check_id("conversation id", id);
  return {conversation.bot, conversation.owner, id};
}

/// The conversation that the command's argument names, which must be new, or else the first free `stem-N`.
Task<Scope> unused_conversation(Engine& bot, const CommandContext& context, std::string stem) {
  if (!context.argument().empty()) {
    Scope named = sibling(context.conversation(), context.argument());
    if (!co_await conversation_exists(bot.store(), named)) co_return named;
    throw Error(Errc::already_exists,
                fmt::format("there is a conversation {0} already; /switch {0} opens it", named.conversation));
  }
  for (int serial = 1;; ++serial) {
    Scope numbered = sibling(context.conversation(), fmt::format("{}-{}", shorten(stem, 200), serial));
    if (numbered != context.conversation() && !co_await conversation_exists(bot.store(), numbered)) co_return numbered;
  }
}

Task<CommandReply> start_new(Engine& bot, CommandContext& context) {
  const Scope fresh =
      co_await unused_conversation(bot, context, format_time(bot.environment().clock().now()).substr(0, 10));
  co_return CommandReply{
      .text = fmt::format("Started {}. /switch {} goes back.", fresh.conversation, context.conversation().conversation),
      .switch_to = fresh.conversation};
}

Task<std::string> list_recent(Engine& bot, const Scope& current) {
  constexpr std::size_t most = 30;
  std::vector<ConversationInfo> recent;
  std::size_t total = 0;
  co_await list_conversations(bot.store(), {current.bot, current.owner}, [&](const ConversationInfo& info) {
    ++total;
    recent.insert(std::ranges::upper_bound(recent, info.updated, std::greater(), &ConversationInfo::updated), info);
    if (recent.size() > most) recent.pop_back();
  });
  if (recent.empty()) co_return "There are no conversations yet.";
  std::string text;
  for (const ConversationInfo& info : recent) {
    text += fmt::format("{} {}  {:>5} {:5}  {}\n", info.scope == current ? '*' : ' ',
                        format_time(info.updated).substr(0, 10), info.turns, info.turns == 1 ? "turn" : "turns",
                        info.scope.conversation);
  }
  if (total > most) text += fmt::format("… and {} older ones, which `confab history list` shows.\n", total - most);
  co_return text + "/switch ID opens one.";
}

Task<CommandReply> switch_to(Engine& bot, CommandContext& context) {
  if (context.argument().empty()) co_return CommandReply{.text = co_await list_recent(bot, context.conversation())};
  const Scope target = sibling(context.conversation(), context.argument());
  const bool is_known = co_await conversation_exists(bot.store(), target);
  co_return CommandReply{.text = fmt::format("Now in {}{}.", target.conversation, is_known ? "" : ", which is new"),
                         .switch_to = target.conversation};
}

void require_closed_turn(const Conversation& conversation) {
  if (parking_of(conversation.window().open_turn) != nullptr)
    throw Error(Errc::invalid_input, "the last turn is waiting; settle it first, with /approve or /deny");
  if (!conversation.window().open_turn.empty()) {
    throw Error(Errc::invalid_input,
                "the last turn is unfinished; send a message, or run `confab resume`, to finish it");
  }
}

/// The records of the very last turn if it was rolled back and not undone, or else of the newest that stands, if any.
Task<std::vector<Record>> last_turn(Engine& bot, const Conversation& conversation) {
  bool or_rolled_back = true;
  RecordReader reader(bot.store(), conversation.scope(), {.direction = Direction::backward, .limit = 16});
  bool within_turn = false;
  while (const StoredRecord* stored = co_await reader.next()) {
    const Record record = decode_record(*stored);
    if (record.as<TurnStart>() != nullptr) co_return co_await read_turn(bot.store(), conversation.scope(), record.seq);
    within_turn = within_turn || record.as<TurnEnd>() != nullptr;
    if (const auto* retraction = record.as<Retraction>(); retraction != nullptr && !(or_rolled_back && within_turn)) {
      reader.skip_to_before(retraction->from);
      or_rolled_back = false;
    }
  }
  co_return std::vector<Record>();
}

/// For a holder of the conversation's line.
Task<> require_seen_turn(Engine& bot, const Conversation& conversation, const CommandContext& context) {
  if (!context.seen_turn()) co_return;
  const std::vector<Record> last = co_await last_turn(bot, conversation);
  const std::uint64_t number = last.empty() ? 0 : last.front().turn;
  // Whoever watched a retry fail has not seen the copy that came back, but means the same message.
  if (context.seen_turn() == number || (is_restored_turn(last) && context.seen_turn() == number - 1)) co_return;
  throw Error(Refusal::stale, "the conversation has changed since you saw it, so nothing was done; look at it again");
}

Task<CommandReply> fork(Engine& bot, CommandContext& context) {
  const Scope& source = context.conversation();
  const Scope target = co_await unused_conversation(bot, context, source.conversation + "-fork");
  if (target == source) throw Error(Errc::not_found, "there is nothing to fork yet; say something first");
  if (context.seen_turn()) {
    Hold conversation = bot.hold(source);
    co_await conversation.wait();
    co_await require_seen_turn(bot, *conversation, context);
  }
  const std::uint64_t turn = co_await bot.fork(source, target, std::nullopt);
  co_return CommandReply{.text = fmt::format("Forked after turn {}; now in {}. /switch {} goes back.", turn,
                                             target.conversation, source.conversation),
                         .switch_to = target.conversation};
}

Task<> retract(Engine& bot, Conversation& conversation, TurnRecords turn, bool to_send_again) {
  const Seq from = co_await retraction_start(bot.store(), conversation.scope(), turn.front().seq);
  const std::unique_ptr<Claim> no_learning =
      co_await claim_erasure(bot.environment(), bot.store(), conversation.scope());
  SeqRanges undone;
  undone.add(turn.front().seq, last_seq);
  co_await erase_learned_facts(bot.store(), conversation.scope(), &undone);
  Commit commit;
  if (to_send_again) commit.add(retry_mark(turn.front().seq));
  commit.add(Retraction{from});
  co_await conversation.commit(std::move(commit));
  // Older messages may have come back into view.
  conversation.unload();
}

/// The name of a tool that ran in `turn` and is not safe to run again, or nothing.
std::optional<std::string> tool_with_effects(const Engine& bot, TurnRecords turn) {
  if (last_of<ToolStart>(turn) == nullptr) return std::nullopt;
  for (const Message& message : view_of(turn, false)) {
    for (const Part& part : message.parts()) {
      const auto* call = part.as<ToolCall>();
      if (call == nullptr) continue;
      // A tool that is found at run time may not be known yet.
      const auto tool = bot.assembly().tools.find(call->name);
      if (!tool || !tool->value.idempotent) return call->name;
    }
  }
  return std::nullopt;
}

/// Where several people talk, a turn is its author's. `/retry` sends the words under the name of whoever typed it.
void require_right_to_turn(const Engine& bot, const CommandContext& context, const Message& prompt, bool send_again) {
  const auto is_caller = [&](const std::string& id) { return bot.config().user(id).name == context.user().name; };
  const std::string& author = prompt.fields().author;
  if (context.is_local() || is_caller(context.conversation().owner) || (!author.empty() && is_caller(author))) return;
  if (send_again) throw Error(Refusal::permission, "the last message is someone else's; only they may /retry it");
  if (!context.user().admin)
    throw Error(Refusal::permission, "the last message is someone else's; only they or an administrator may /undo it");
}

Task<CommandReply> take_back(Engine& bot, CommandContext& context, bool send_again) {
  Hold conversation = bot.hold(context.conversation());
  co_await conversation.load();

  co_await require_seen_turn(bot, *conversation, context);
  require_closed_turn(*conversation);
  const std::vector<Record> turn = co_await last_turn(bot, *conversation);
  if (turn.empty()) throw Error(Errc::not_found, "there is no turn to take back in this conversation");
  if (handoff_of(turn) != Handoff::none && !was_rolled_back(turn))
    throw Error(Errc::refused, "the last turn is part of a hand-off to a person, and cannot be taken back");
  const Message prompt = whole_prompt_of(turn);
  require_right_to_turn(bot, context, prompt, send_again);
  const std::optional<std::string> tool = tool_with_effects(bot, turn);
  if (send_again && tool) {
    throw Error(
        Errc::refused,
        fmt::format(
            "the tool {} ran in that turn, and could run again; if that is fine, /undo and send the message anew",
            *tool));
  }
  if (send_again && prompt.parts().empty()) throw Error(Errc::not_found, "the last turn has no message to send again");
  // A turn that was rolled back is still the last for its author, who does not mean the one before it.
  const bool is_rolled_back = was_rolled_back(turn);
  if (!is_rolled_back || !send_again) {
    co_await retract(bot, *conversation, turn, send_again);
  } else {
    co_await mark_for_resending(*conversation, turn);
  }
  if (send_again) co_return CommandReply{.send = prompt.parts()};

  const std::string text = prompt.text();
  std::string what = fmt::format("\"{}\"", abbreviated(text, std::min<std::size_t>(text.find('\n'), 60)));
  if (const std::size_t count = prompts_of(turn).size(); count > 1) what += fmt::format(" ({} messages)", count);
  if (is_rolled_back) co_return CommandReply{.text = fmt::format("Took back {}, which had no reply.", what)};
  co_return CommandReply{.text = fmt::format("Took back {} and its reply.{}", what,
                                             tool ? fmt::format(" What the tool {} did stays done.", *tool) : "")};
}

}  // namespace

void add_conversation_commands(Engine& bot, std::vector<Command>& commands) {
  const auto add = [&](const char* name, const char* argument, const char* help, auto run) {
    commands.push_back(
        {name, argument, help, false, [&bot, run](CommandContext& context) { return run(bot, context); }});
  };
  add("new", "[ID]", "Start a new conversation.", start_new);
  add("switch", "[ID]", "Go to another conversation, or list them.", switch_to);
  add("fork", "[ID]", "Go on in a copy of this conversation.", fork);
  add("retry", "", "Ask again for the last reply.",
      [](Engine& core, CommandContext& context) { return take_back(core, context, true); });
  add("undo", "", "Take back the last message and its reply.",
      [](Engine& core, CommandContext& context) { return take_back(core, context, false); });
}

}  // namespace confab
