#include "search/embedded_index.hpp"

#include "common/checks.hpp"
#include "common/queries.hpp"

namespace confab::stores {
namespace {

/// Bounds the memory. Past it, scopes are compared in full again.
constexpr std::size_t max_noted = 4096;

bool holds(const Scope& scope, const Scope& conversation) {
  return scope.bot == conversation.bot && (scope.owner.empty() || scope.owner == conversation.owner) &&
         (scope.conversation.empty() || scope.conversation == conversation.conversation);
}

}  // namespace

EmbeddedIndex::EmbeddedIndex(Engine& engine, IndexFile& file, Access access, Environment* environment)
    : engine_(engine),
      file_(file),
      access_(access),
      jobs_(environment, [](std::span<Job* const> batch) { batch.front()->work(); }) {}

Task<> EmbeddedIndex::run(std::function<void()> work) {
  Job job{std::move(work)};
  // Each fills a batch, so its failure is its own.
  co_await jobs_.run(job, Batcher<Job>::max_weight);
}

bool EmbeddedIndex::is_watched(const Scope& scope) const {
  return watched_.contains({scope.bot}) || watched_.contains({scope.bot, scope.owner}) || watched_.contains(scope);
}

void EmbeddedIndex::stop_watching() {
  watched_.clear();
  changed_.clear();
}

void EmbeddedIndex::note_append(const Scope& conversation) {
  if (watched_.empty() || !is_watched(conversation)) return;
  changed_.insert(conversation);
  if (changed_.size() > max_noted) stop_watching();
}

std::vector<Scope> EmbeddedIndex::take_changed(const Scope& within) {
  std::vector<Scope> taken;
  for (auto at = changed_.lower_bound(within); at != changed_.end() && holds(within, *at); at = changed_.erase(at)) {
    taken.push_back(*at);
  }
  return taken;
}

void EmbeddedIndex::compare(const std::vector<Scope>& conversations, std::vector<Lag>& lags) {
  file_.use([&](WordTables& tables) {
    const std::vector<Seq> progress = tables.progress(conversations);
    for (std::size_t at = 0; at < conversations.size(); ++at) {
      Lag lag{conversations[at], progress[at], read_revision(engine_, conversations[at]), file_.erasures()};
      // Only a log that was put back from a copy is behind its index; but a reader's view of it may be.
      if (lag.indexed > lag.revision && access_ == Access::write) {
        tables.erase(lag.conversation);
        lag.indexed = 0;
      }
      if (lag.indexed < lag.revision) lags.push_back(std::move(lag));
    }
  });
}

void EmbeddedIndex::compare_all(const Scope& within, std::vector<Lag>& lags) {
  constexpr std::size_t page_size = 1024;
  for (std::optional<Scope> after;;) {
    std::vector<Scope> page = list_scopes(engine_, within, after, page_size);
    if (page.empty()) return;
    after = page.back();
    std::erase_if(page, [](const Scope& scope) { return scope.conversation.empty(); });
    compare(page, lags);
  }
}

Task<std::vector<SearchIndex::Lag>> EmbeddedIndex::lagging(const Scope& within) {
  check_scope(within);
  Gate::Ticket ticket(comparing_);
  co_await ticket.wait();
  const std::uint64_t generation = file_.generation();
  if (std::exchange(generation_, generation) != generation || watched_.size() >= max_noted) stop_watching();
  const bool was_watched = is_watched(within);
  if (!was_watched) watched_.insert(within);
  const std::vector<Scope> changed = take_changed(within);
  std::vector<Lag> lags;
  if (was_watched && changed.empty()) co_return lags;
  try {
    co_await run([&] { was_watched ? compare(changed, lags) : compare_all(within, lags); });
  } catch (...) {
    stop_watching();
    throw;
  }
  // They stay noted until a later call finds that they have caught up.
  for (const Lag& lag : lags) note_append(lag.conversation);
  co_return lags;
}

Task<bool> EmbeddedIndex::add(const std::vector<Update>& updates) {
  bool took_all = false;
  co_await run([&] { took_all = file_.add(updates); });
  co_return took_all;
}

Task<std::vector<SearchIndex::Place>> EmbeddedIndex::find(const std::vector<Scope>& within,
                                                          const std::vector<std::string>& words, Match match,
                                                          std::size_t limit) {
  std::vector<Place> places;
  co_await run([&] { file_.use([&](WordTables& tables) { places = tables.find(within, words, match, limit); }); });
  co_return places;
}

Task<std::vector<Seq>> EmbeddedIndex::around(const Scope& conversation, Seq seq, std::size_t each_side) {
  std::vector<Seq> numbers;
  co_await run([&] { file_.use([&](WordTables& tables) { numbers = tables.around(conversation, seq, each_side); }); });
  co_return numbers;
}

Task<std::vector<SearchIndex::Found>> EmbeddedIndex::look_up(const Lookup& lookup) {
  std::vector<Found> found;
  co_await run([&] { file_.use([&](WordTables& tables) { found = tables.look_up(lookup); }); });
  co_return found;
}

// The whole file goes, since that is what other processes notice.
Task<> EmbeddedIndex::clear(const std::string&) {
  return run([this] { file_.discard(); });
}

}  // namespace confab::stores
