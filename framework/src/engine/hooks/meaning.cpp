#include "engine/hooks/meaning.hpp"

#include <utility>

#include "engine/hooks/contexts.hpp"
#include "engine/meaning/meanings.hpp"

namespace confab {
namespace {

Payer payer_of(BotCore& bot, const Asker& asker) {
  Payer payer{.span = asker.span};
  payer.admit = side_guards_for(bot, asker, bot.meanings->model());
  payer.bill = [&asker](Call call) -> Task<> {
    asker.bill(std::move(call));
    co_return;
  };
  return payer;
}

}  // namespace

Task<std::vector<Embedding>> embed_for(BotCore& bot, const Asker& asker, std::vector<std::string> texts, EmbedAs kind) {
  if (!bot.meanings) throw Error(Errc::refused, "this bot has no embedding service; add `embeddings` to its file");
  co_return co_await bot.meanings->embed(std::move(texts), kind, payer_of(bot, asker));
}

Task<std::optional<Nearness>> nearness_of(BotCore& bot, const Asker& asker, const std::vector<Scope>& within,
                                          const std::optional<std::string>& end_user, const std::string& query) {
  if (!bot.meanings) co_return std::nullopt;
  co_return co_await bot.meanings->nearness(within, end_user, query, payer_of(bot, asker),
                                            [&asker](const std::string& what) { asker.remark(what); });
}

void update_vectors(BotCore& bot, const Scope& conversation, const User& user) {
  if (bot.meanings) bot.meanings->note(conversation, user);
}

}  // namespace confab
