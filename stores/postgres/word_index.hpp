#pragma once

#include <confab/search.hpp>

#include "postgres/pool.hpp"

namespace confab::stores::postgres {

/// The tables `words` and `indexed`, which all nodes share.
class WordIndex : public SearchIndex {
 public:
  explicit WordIndex(Pool& pool) : pool_(pool) {}

  Task<std::vector<Lag>> lagging(const Scope& within) override;
  Task<bool> add(const std::vector<Update>& updates) override;
  Task<std::vector<Place>> find(const std::vector<Scope>& within, const std::vector<std::string>& words, Match match,
                                std::size_t limit) override;
  Task<std::vector<Seq>> around(const Scope& conversation, Seq seq, std::size_t each_side) override;
  Task<std::vector<Found>> look_up(const Lookup& lookup) override;
  Task<> clear(const std::string& bot) override;

 private:
  Pool& pool_;
};

}  // namespace confab::stores::postgres
