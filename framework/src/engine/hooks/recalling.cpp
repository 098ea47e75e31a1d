#include "engine/hooks/recalling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "engine/hooks/archive.hpp"
#include "engine/hooks/in_view.hpp"
#include "engine/hooks/passages.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/files/uses.hpp"
#include "log/history/asides.hpp"

namespace confab {
namespace {

/// The texts that the request has whole, or whose passages come in a note of their own.
Task<std::set<Scope>> texts_at_hand(TurnState& turn, const InView& in_view) {
  std::set<Scope> texts = in_view.texts();
  if (!turn.conversation->window().checkpoint.has_documents) co_return texts;
  for (const FileUse& use :
       co_await documents_of(*turn.bot.store, turn.conversation->scope(), max_documents_in_reach)) {
    if (use.message.role() == Role::user) texts.insert(text_scope(use.conversation, use.file));
  }
  co_return texts;
}

}  // namespace

Seq first_unsent(const TurnState& turn) {
  const Message* reply = last_reply_of(turn.records());
  const auto is_later = [reply](const Message& prompt) { return reply == nullptr || prompt.seq() > reply->seq(); };
  const auto first = std::ranges::find_if(turn.prompts, is_later);
  return first != turn.prompts.end() ? first->seq() : turn.prompt.seq();
}

Task<std::vector<Hit>> recall_with(TurnState& turn, const Asker& asker, const Request& view, std::size_t max_bytes,
                                   Recollection look) {
  std::vector<Hit> hits;
  if (has_been_sent(turn.records()) || !turn.ticket.is_null() || max_bytes == 0) co_return hits;
  const InView in_view(turn, view, max_bytes);
  const Intent intent = intent_of(in_view.cue());
  if (intent.kind == Intent::Kind::nothing) co_return hits;
  const auto find = [&]() -> Task<> { hits = co_await look(in_view, intent); };
  if (const std::optional<Error> failure = co_await attempt(find())) {
    if (failure->code() == Errc::cancelled) throw Error(*failure);
    const std::string what = fmt::format("could not recall: {}", failure->what());
    asker.remark(what);
    turn.bot.environment.log(LogLevel::warning, what);
  }
  co_return hits;
}

Task<std::vector<Hit>> recall_for(TurnState& turn, const Asker& asker, const Request& view, std::size_t max_bytes) {
  const auto look = [&turn, &asker, max_bytes](const InView& in_view, const Intent& intent) -> Task<std::vector<Hit>> {
    std::vector<Hit> hits;
    if (in_view.is_crowded(turn.model->model.room()) && intent.kind != Intent::Kind::question) co_return hits;
    VisibleConversations archive(turn.bot, asker);
    const auto is_new = [&in_view](std::string_view text) { return !in_view.holds_text(text); };
    std::set<Scope> spared = co_await texts_at_hand(turn, in_view);
    hits = co_await archive.recall(in_view.cue(), intent, turn.prompt.turn(), in_view.first(), is_new,
                                   std::move(spared), max_bytes);
    std::erase_if(hits, [&in_view](const Hit& hit) {
      const bool may_be_lent = hit.conversation.conversation.ends_with(aside_suffix);
      return (may_be_lent || hit.passage.text.size() >= 200) && in_view.has_note_with(hit.passage.text);
    });
    co_return hits;
  };
  return recall_with(turn, asker, view, max_bytes, look);
}

}  // namespace confab
