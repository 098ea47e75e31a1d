#include "engine/hooks/own_documents.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "engine/collections/collections.hpp"
#include "engine/hooks/documents.hpp"
#include "engine/hooks/recalling.hpp"

namespace confab {
namespace {

/// A request that is made again, after a crash or for a fallback, has its note already.
bool has_note_of_own_documents(const TurnState& turn, const ReadyPlugin& plugin) {
  const auto quotes_them = [&plugin](const Note* note) {
    return note != nullptr && std::ranges::any_of(note->quotes, [&plugin](const Quote& quote) {
             return std::ranges::count(plugin.collections, quote.source.owner, &Scope::owner) > 0;
           });
  };
  return std::ranges::any_of(since_last_prompt(turn.records()), quotes_them, &Record::as<Note>) ||
         std::ranges::any_of(turn.new_notes, [&quotes_them](const Note& note) { return quotes_them(&note); });
}

}  // namespace

Task<> refresh_documents(TurnState& turn) {
  const std::shared_ptr<Collections> collections = turn.bot.assembly.collections;
  if (collections->empty()) co_return;
  const auto remarks = std::make_shared<std::vector<std::string>>();
  const auto catch_up = [collections, remarks]() -> Task<> { *remarks = co_await collections->catch_up(); };
  co_await turn.bot.supervisor.run(catch_up, std::nullopt, turn.stop.get());
  for (const std::string& remark : *remarks) turn.note_change("confab", turn.bot.environment.redact(remark));
}

Task<std::vector<Hit>> search_own_documents(BotCore& bot, const Asker& asker, const ReadyPlugin& plugin,
                                            std::string query, std::size_t max_bytes) {
  if (plugin.collections.empty()) co_return std::vector<Hit>();
  // A turn has done this already, but a command has not.
  if (dynamic_cast<const TurnContext*>(&asker.context()) == nullptr) co_await bot.assembly.collections->catch_up();
  std::vector<Hit> hits = co_await search_collections(bot, asker, plugin.collections, std::move(query), max_bytes);
  co_return co_await bot.assembly.collections->current_among(std::move(hits));
}

Task<std::vector<Hit>> recall_own_documents(TurnState& turn, const Asker& asker, const ReadyPlugin& plugin,
                                            const Request& view, std::size_t max_bytes) {
  if (plugin.collections.empty() || has_been_sent(turn.records()) || has_note_of_own_documents(turn, plugin))
    co_return std::vector<Hit>();
  std::vector<Hit> hits = co_await recall_passages(turn, asker, plugin.collections, view, max_bytes);
  co_return co_await turn.bot.assembly.collections->current_among(std::move(hits));
}

}  // namespace confab
