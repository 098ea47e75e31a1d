#include "openai/erasing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "history/conversations.hpp"
#include "history/erasure.hpp"
#include "openai/placement.hpp"
#include "serve/node.hpp"
#include "support/scope_exit.hpp"
#include "transcript/reader.hpp"
#include "turn/intake.hpp"
#include "turn/live_erasure.hpp"
#include "turn/turn.hpp"

namespace confab::openai {
namespace {

struct Span {
  Seq from = 1;
  Seq to = last_seq;
  /// The conversation itself goes.
  bool is_whole = false;
};

Task<bool> holds_directive(Store& store, const Scope& conversation, Span span) {
  RecordReader records(store, conversation, {.from = span.from, .to = span.to});
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    if (record.as<Annex>() != nullptr && record.as<Annex>()->name == directive_annex) co_return true;
  }
  co_return false;
}

/// They repeat the directives that were in force.
Task<> erase_later_settings(Store& store, const Scope& conversation, Seq from) {
  RecordReader records(store, conversation, {.from = from});
  while (const StoredRecord* stored = co_await records.next()) {
    if (decode_record(*stored).as<TurnSettings>() != nullptr)
      co_await store.erase_records(conversation, stored->seq, stored->seq);
  }
}

Task<std::set<std::pair<std::string, Seq>>> read_forks(Store& store, const Scope& conversation) {
  std::set<std::pair<std::string, Seq>> forks;
  StateReader listed(store, conversation, fork_prefix);
  while (const StateEntry* fork = co_await listed.next())
    forks.emplace(fork->key.substr(fork_prefix.size()), parse_json(fork->value).get<Seq>());
  co_return forks;
}

/// Whether it is a chain of which nothing is left, not even the way to a fork.
Task<bool> is_spent(Store& store, const Scope& conversation) {
  const KeyRange own_state{.prefix = keys::front_prefix, .limit = 1};
  co_return (co_await store.read(conversation, {.limit = 1})).empty() &&
      (co_await store.list_state(conversation, own_state)).empty();
}

Task<> erase_here(BotCore& bot, const std::shared_ptr<Conversation>& conversation, Span span) {
  const Scope& scope = conversation->scope();
  const bool is_in_settings = !span.is_whole && co_await holds_directive(*bot.store, scope, span);
  const std::vector<Record>& parked = conversation->window().open_turn;
  if (!parked.empty() && (parked.front().seq <= span.to || is_in_settings)) {
    const bool reaches_the_end = span.to >= conversation->window().revision;
    const Outcome outcome = co_await dismiss_turn(bot, conversation, "a part of it was deleted");
    if (!parked.empty()) throw Error(*outcome.error);
    if (reaches_the_end) span.to = last_seq;
  }
  const ScopeExit forget([&] {
    conversation->unload();
    ++bot.erasures;
  });
  if (is_in_settings) co_await erase_later_settings(*bot.store, scope, span.from);
  co_await erase_span(*bot.store, scope, span.from, span.to);
}

Task<> erase_with_forks(BotCore& bot, Scope conversation, Span span) {
  const auto erase_in = [&](const std::pair<std::string, Seq>& fork) -> Task<> {
    const Scope copy{conversation.bot, conversation.owner, fork.first};
    if (span.from <= fork.second) co_await erase_with_forks(bot, copy, {span.from, std::min(span.to, fork.second)});
  };
  // The forks go first, so that after a crash the same request can be made again.
  const auto forks = co_await read_forks(*bot.store, conversation);
  for (const auto& fork : forks) co_await erase_in(fork);

  std::set<std::pair<std::string, Seq>> with_late_ones;
  co_await hold_conversation(bot, conversation, [&](const std::shared_ptr<Conversation>& held) -> Task<> {
    co_await erase_here(bot, held, span);
    with_late_ones = co_await read_forks(*bot.store, conversation);
    if (span.is_whole || co_await is_spent(*bot.store, conversation)) co_await bot.store->erase(conversation);
  });
  for (const auto& fork : with_late_ones) {
    if (!forks.contains(fork)) co_await erase_in(fork);
  }
  const Erasure remote{.selection = {conversation}};
  co_await erase_remote_copies(bot, remote);
}

Task<> erase_and_scrub(serve::Call& call, Scope conversation, Span span) {
  const std::shared_ptr<BotRuntime> bot = call.bot(conversation.bot);
  co_await erase_with_forks(bot->core(), conversation, span);
  co_await call.node().scrub_soon(conversation.bot);
}

}  // namespace

Task<> erase_response(serve::Call& call, const Response& response) {
  return erase_and_scrub(call, response.conversation, {response.first, response.last});
}

Task<> erase_item(serve::Call& call, Scope conversation, Item item) {
  if (item.role == "user") {
    // Notes are made from the message.
    for (const Record& record : co_await read_turn(call.bot(conversation.bot)->store(), conversation, item.seq)) {
      if (record.as<Note>() != nullptr) co_await erase_and_scrub(call, conversation, {record.seq, record.seq});
    }
  }
  co_await erase_and_scrub(call, std::move(conversation), {item.seq, item.seq});
}

Task<> erase_conversation(serve::Call& call, Scope conversation) {
  return erase_and_scrub(call, std::move(conversation), {.is_whole = true});
}

}  // namespace confab::openai
