#include "engine/meaning/batches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "engine/core/advances.hpp"
#include "log/conversations/claims.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/quotes/forgettings.hpp"
#include "log/search/document_words.hpp"
#include "log/vectors/sifting.hpp"

namespace confab {
namespace {

constexpr std::size_t most_batch_pieces = 128;
constexpr std::size_t most_batch_conversations = 32;

std::uint64_t count_messages(const Portion& portion) {
  std::set<Seq> messages;
  for (const Portion::Piece& piece : portion.pieces()) messages.insert(piece.message);
  return messages.size();
}

}  // namespace

void VectorQueue::push_back(const Scope& conversation) {
  if (members_.insert(conversation).second) order_.push_back(conversation);
}

void VectorQueue::push_front(const Scope& conversation) {
  if (!members_.insert(conversation).second) std::erase(order_, conversation);
  order_.push_front(conversation);
}

std::optional<Scope> VectorQueue::take(const std::string& owner) {
  constexpr std::size_t near = 256;
  const auto end = order_.begin() + static_cast<std::ptrdiff_t>(std::min(order_.size(), near));
  const auto found = std::ranges::find(order_.begin(), end, owner, &Scope::owner);
  if (found == end) return std::nullopt;
  Scope conversation = std::move(*found);
  order_.erase(found);
  members_.erase(conversation);
  return conversation;
}

void VectorQueue::drop(const std::string& owner) {
  const auto is_theirs = [&owner](const Scope& conversation) { return conversation.owner == owner; };
  std::erase_if(order_, is_theirs);
  std::erase_if(members_, is_theirs);
}

Task<std::vector<Scope>> VectorBatches::survey(const Scope& within) {
  std::vector<std::pair<Time, Scope>> lagging;
  std::string owner;
  Time forgotten;
  ScopeReader scopes(*bot_.store, within);
  while (std::optional<Scope> scope = co_await scopes.next()) {
    if (scope->conversation.empty() || bot_.is_unstored(*scope) || holds_bytes(*scope)) continue;
    if (std::exchange(owner, scope->owner) != scope->owner)
      forgotten = (co_await read_forgettings(*bot_.store, *scope)).latest();
    try {
      co_await sift_vectors(bot_.environment, *bot_.store, *scope, forgotten);
      if (const std::optional<Time> time = co_await find_vector_lag(*bot_.store, *scope, space()))
        lagging.emplace_back(*time, *scope);
    } catch (const Error& error) {
      pass_over(*scope, error);
    }
  }
  std::ranges::sort(lagging, std::greater());
  std::vector<Scope> conversations;
  conversations.reserve(lagging.size());
  for (auto& [time, conversation] : lagging) conversations.push_back(std::move(conversation));
  co_return conversations;
}

Task<std::uint64_t> VectorBatches::make(VectorQueue& queue, Leftovers leftovers, StopSource& stop) {
  std::vector<Portion> portions = co_await read(queue, leftovers.busy);
  std::vector<Embedding> vectors;
  try {
    vectors = co_await embed(portions, stop);
  } catch (const Error& error) {
    const bool is_erased = error.code() == Errc::store_conflict;
    if (!is_fault_of_service(error) && !is_erased) throw;
    // Last to first, so that they keep their order.
    for (std::size_t left = portions.size(); left > 0; --left)
      queue.push_front(portions[left - 1].origin().conversation);
    if (!is_erased) throw;
    co_return 0;
  }

  std::uint64_t messages = 0;
  std::span<const Embedding> rest = vectors;
  for (Portion& portion : portions) {
    const bool is_stored = co_await portion.write(rest.first(portion.pieces().size()));
    rest = rest.subspan(portion.pieces().size());
    if (is_stored) messages += count_messages(portion);
    if (!is_stored || !portion.is_last()) leftovers.unfinished.push_front(portion.origin().conversation);
    for (const Scope& text : portion.texts()) leftovers.unfinished.push_front(text);
  }
  co_return messages;
}

Task<std::vector<Portion>> VectorBatches::read(VectorQueue& queue, VectorQueue& busy) {
  const std::string owner = queue.front().owner;
  const std::optional<Time> cutoff = bot_.config.expiry_cutoff(bot_.environment.clock());
  std::vector<Portion> portions;
  std::set<Scope> taken;
  for (std::size_t pieces = 0; pieces < most_pieces_ && taken.size() < most_batch_conversations;) {
    const std::optional<Scope> conversation = queue.take(owner);
    if (!conversation) break;
    if (!taken.insert(*conversation).second) {
      // It has had another turn since it was read.
      queue.push_back(*conversation);
      break;
    }
    Portion portion(bot_.environment, *bot_.store, *conversation);
    try {
      if (!co_await portion.claim()) {
        busy.push_back(*conversation);
      } else if (co_await portion.read(space(), most_pieces_ - pieces, cutoff)) {
        pieces += portion.pieces().size();
        portions.push_back(std::move(portion));
      }
    } catch (const Error& error) {
      pass_over(*conversation, error);
    }
  }
  co_return portions;
}

Task<std::vector<Embedding>> VectorBatches::embed(const std::vector<Portion>& portions, StopSource& stop) {
  std::vector<std::string> texts;
  for (const Portion& portion : portions) {
    for (const Portion::Piece& piece : portion.pieces()) texts.push_back(piece.text);
  }
  if (texts.empty()) co_return std::vector<Embedding>();

  const Origin& first = portions.front().origin();
  // A collection is paid for as the bot's other calls of its own are.
  const Scope spender = is_in_collection(first.conversation) ? bot_.scope_of({}) : first.conversation;
  const Model& model = calls_.model().model;
  const Admit guards =
      with_advance(bot_, guards_(first.conversation, bot_.config.user(spender.owner), model, {}), spender.owner, model);
  Payer payer;
  // Erased text must reach no model, and neither a guard nor the tally may count for a person who is gone.
  payer.admit = [&](const Request& request, std::int64_t tokens) -> Task<Settlement> {
    const std::unique_ptr<Claim> no_erasure = co_await claim_erasure(bot_.environment, *bot_.store, first.conversation);
    for (const Portion& portion : portions) {
      if (co_await portion.origin().is_erased()) throw Error(Errc::store_conflict, "it was deleted meanwhile");
    }
    co_return co_await guards(request, tokens);
  };
  payer.bill = [&](Call call) -> Task<> {
    const auto count = [&] { return add_to_tally(bot_, spender, std::span(&call, 1)); };
    for (const Portion& portion : portions) {
      if (!co_await attempt(portion.origin().unless_erased(count))) break;
    }
  };

  const Time start = bot_.environment.clock().now();
  std::vector<Embedding> vectors = co_await calls_.embed(texts, EmbedAs::passage, payer, std::nullopt, &stop);
  calls_.note_success(EmbeddingCalls::Use::background);
  const Duration took = bot_.environment.clock().now() - start;
  if (took > calls_.model().timeout / 2) most_pieces_ = std::max(most_pieces_ / 2, least_pieces);
  if (took < calls_.model().timeout / 4 && texts.size() >= most_pieces_)
    most_pieces_ = std::min(most_pieces_ * 2, most_batch_pieces);
  co_return vectors;
}

/// One damaged conversation must not keep the others from having vectors.
void VectorBatches::pass_over(const Scope& conversation, const Error& error) {
  if (error.code() != Errc::store_unreadable) throw Error(error);
  if (damaged_.insert(conversation).second)
    bot_.environment.log(LogLevel::warning,
                         fmt::format("{} gets no vectors: {}", describe(conversation), error.what()));
}

}  // namespace confab
