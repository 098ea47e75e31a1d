#pragma once

#include <confab/store.hpp>
#include <functional>
#include <string>
#include <vector>

#include "log/conversations/conversations.hpp"
#include "log/quotes/stored_facts.hpp"

/// A learned fact is kept under a person's name, which an erasure does not know. So each conversation lists the books
/// that have learned from it.
namespace confab {

/// A book of facts.
struct Learner {
  Scope person;
  std::string plugin;

  auto operator<=>(const Learner&) const = default;
};

Task<std::vector<Learner>> read_learners(Store& store, Scope conversation);
/// Drops the learned facts whose origin `goes`, and brings back those that they had replaced. Returns whether any went.
bool drop_learned(StoredFacts& stored, const std::function<bool(const QuoteSource&)>& goes);

/// The write that lists this book, to be made together with that of the fact.
Task<StateWrite> list_learner(Store& store, Scope conversation, std::string person, std::string plugin);

/// Drops the facts that were learned from the conversations `within`; with `records`, only from those of one. In a
/// store that is in use, hold `claim_erasure` until the records are gone, so that none is learned meanwhile.
Task<> erase_learned_facts(Store& store, Scope within, const SeqRanges* records);

}  // namespace confab
