#pragma once

#include <confab/hooks.hpp>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace confab::memory {

/// The messages of one person that are still to be learned from, by reference. docs/formats/records.md gives the stored
/// form. Any number of processes may share it.
class LearnQueue {
 public:
  LearnQueue(const Context& context, std::size_t every);

  /// Those of one turn. The oldest go if learning has long been failing. Returns whether it is time to learn.
  Task<bool> add(std::vector<QuoteSource> messages) const;
  /// If it is time to learn, all that no other run has taken, oldest first. They are then this run's, for as long as a
  /// hook can last.
  Task<std::vector<QuoteSource>> take() const;
  Task<> remove(std::span<const QuoteSource> messages) const;
  /// For the next run, which comes after as many turns as usual.
  Task<> give_back(std::span<const QuoteSource> messages) const;

 private:
  State state_;
  std::string key_;
  const Clock& clock_;
  std::size_t every_;
};

}  // namespace confab::memory
