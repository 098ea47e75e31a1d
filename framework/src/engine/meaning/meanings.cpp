#include "engine/meaning/meanings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/search/passage_candidates.hpp"
#include "log/vectors/pieces.hpp"

namespace confab {

Payer Meanings::payer_for(const std::string& owner) const {
  const Scope spender = bot_.scope_of({.owner = owner});
  return {guards_(spender, bot_.config.user(owner), model(), {}),
          [&bot = bot_, spender](Call call) -> Task<> { co_await add_to_tally(bot, spender, std::span(&call, 1)); }};
}

Task<std::vector<Embedding>> Meanings::embed(std::vector<std::string> texts, EmbedAs kind, Payer payer) {
  for (std::string& text : texts) {
    if (is_blank(text)) throw Error(Errc::invalid_input, "a blank text has no meaning to embed");
    text = valid_utf8(std::move(text));
  }
  std::vector<Embedding> vectors = co_await calls_.embed(texts, kind, payer);
  if (std::ranges::any_of(vectors, &Embedding::empty))
    throw Error(Errc::request_refused, "the embedding service refuses one of the texts, however short");
  co_return vectors;
}

Task<std::optional<Nearness>> Meanings::nearness(const std::vector<Scope>& within,
                                                 const std::optional<std::string>& end_user, const std::string& query,
                                                 Payer payer, Remark remark) {
  try {
    co_return co_await compare(within, end_user, query, payer, remark);
  } catch (const Error& error) {
    if (error.code() == Errc::cancelled) throw;
    // A service's own words may quote the query, and an explanation must hold no copy of it.
    const bool is_budget = error.refusal() == Refusal::budget;
    remark(is_budget ? "searched by words alone, since a limit on spending is reached"
                     : fmt::format("searched by words alone, since embedding failed ({})", to_string(error.code())));
  }
  co_return std::nullopt;
}

Task<std::optional<Nearness>> Meanings::compare(const std::vector<Scope>& within,
                                                const std::optional<std::string>& end_user, const std::string& query,
                                                const Payer& payer, const Remark& remark) {
  constexpr auto use = EmbeddingCalls::Use::queries;
  const std::vector<std::string> texts{std::string(shorten(trimmed(query), max_piece_bytes))};
  if (texts.front().empty()) co_return std::nullopt;
  if (!memory_) memory_ = std::make_unique<VectorMemory>(bot_.environment, *bot_.store, calls_.model().space);
  std::vector<Scope> with_files = within;
  for (const Scope& scope : within) {
    if (scope.conversation.empty() || is_file_scope(scope)) continue;
    for (Scope& text : co_await scopes_of_sent_texts(*bot_.store, {scope})) with_files.push_back(std::move(text));
  }
  const VectorMemory::Reach reach = co_await memory_->reach(with_files, end_user, calls_.model().timeout);
  if (!reach.is_whole) remark("searched part of the history by meaning, since the rest is still being read");
  if (reach.runs.empty()) co_return std::nullopt;
  // A timeout is also stored, so that one-shot commands do not each wait it out.
  const std::string name = "embeddings/" + calls_.model().space;
  co_await bot_.cooldowns.load(*bot_.store);
  if (calls_.rest_left(use) > Duration::zero() || bot_.cooldowns.is_cooling(name)) {
    remark("searched by words alone, since the embedding service failed a moment ago");
    co_return std::nullopt;
  }

  std::vector<Embedding> vectors;
  const auto ask = [&]() -> Task<> {
    vectors = co_await calls_.embed(texts, EmbedAs::query, payer, calls_.model().timeout);
  };
  if (const std::optional<Error> error = co_await attempt(ask())) {
    if (is_fault_of_service(*error)) calls_.note_failure(use, *error);
    const ReadyModel slow{.model = {.name = name}, .cooldown = calls_.rest_left(use)};
    if (error->code() == Errc::timeout) co_await bot_.cooldowns.start(*bot_.store, slow, *error);
    throw Error(*error);
  }
  calls_.note_success(use);
  if (vectors.front().empty()) throw Error(Errc::request_refused, "the embedding service refuses the query");
  co_return co_await memory_->compare(reach, vectors.front());
}

Task<std::string> Meanings::check() {
  const std::vector<std::string> texts{"A cat sat on the mat.", "The train leaves at noon."};
  const Payer payer = payer_for(Address().owner);
  // The first call may have to load the model.
  co_await embed(texts, EmbedAs::passage, payer);
  const Time start = bot_.environment.clock().now();
  co_await embed({"Where is the cat?"}, EmbedAs::query, payer);
  const Duration took = bot_.environment.clock().now() - start;
  if (took > calls_.model().timeout) {
    bot_.environment.log(LogLevel::warning,
                         fmt::format("a query took {} ms, but a turn waits only {}; raise `embeddings.timeout`",
                                     took.count(), format_duration(calls_.model().timeout)));
  }
  co_return fmt::format("{} gives vectors of {} numbers, and a query took {} ms", model().id, calls_.size(),
                        took.count());
}

void Meanings::note(const Scope& conversation, const User& user) {
  if (bot_.is_unstored(conversation)) return;
  const std::shared_ptr<Meanings> successor = successor_.lock();
  successor ? successor->note(conversation, user) : backfill_.note(conversation, user);
}

void Meanings::note_collection(Scope collection) {
  const std::shared_ptr<Meanings> successor = successor_.lock();
  successor ? successor->note_collection(std::move(collection)) : backfill_.survey_anew(collection);
}

void Meanings::note_erased(const Scope& conversation) {
  if (memory_) memory_->drop(conversation);
}

void Meanings::hand_over(const std::shared_ptr<Meanings>& successor) {
  successor_ = successor;
  for (const Scope& conversation : backfill_.retire()) note(conversation, {});
}

Task<> Meanings::close() {
  if (memory_) co_await memory_->close();
}

}  // namespace confab
