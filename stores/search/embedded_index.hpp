#pragma once

#include <confab/async.hpp>
#include <confab/search.hpp>
#include <memory>
#include <set>

#include "common/batcher.hpp"
#include "common/engine.hpp"
#include "search/index_file.hpp"

namespace confab::stores {

/// The search index of an embedded store. To find what lags it compares each conversation of a scope once, and from
/// then on notes which of them are appended to. So a bot that never searches notes nothing.
class EmbeddedIndex : public SearchIndex {
 public:
  EmbeddedIndex(Engine& engine, IndexFile& file, Access access, Environment* environment);

  Task<std::vector<Lag>> lagging(const Scope& within) override;
  Task<bool> add(const std::vector<Update>& updates) override;
  Task<std::vector<Place>> find(const std::vector<Scope>& within, const std::vector<std::string>& words, Match match,
                                std::size_t limit) override;
  Task<std::vector<Seq>> around(const Scope& conversation, Seq seq, std::size_t each_side) override;
  Task<std::vector<Found>> look_up(const Lookup& lookup) override;
  Task<> clear(const std::string& bot) override;

  /// After an append that may have happened.
  void note_append(const Scope& conversation);

 private:
  struct Job {
    std::function<void()> work;
    std::exception_ptr failure;
  };

  Task<> run(std::function<void()> work);
  [[nodiscard]] bool is_watched(const Scope& scope) const;
  std::vector<Scope> take_changed(const Scope& within);
  void stop_watching();
  /// These two block.
  void compare(const std::vector<Scope>& conversations, std::vector<Lag>& lags);
  void compare_all(const Scope& within, std::vector<Lag>& lags);

  Engine& engine_;
  IndexFile& file_;
  Access access_;
  Batcher<Job> jobs_;
  Gate comparing_;
  /// Within these scopes, only the conversations in `changed_` can lag, as long as the file's generation stays.
  std::set<Scope> watched_;
  std::set<Scope> changed_;
  std::uint64_t generation_ = 0;
};

}  // namespace confab::stores
