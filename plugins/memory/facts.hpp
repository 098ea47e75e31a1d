#pragma once

#include <confab/state.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace confab::memory {

struct Fact {
  /// Never given to another fact of the same person.
  std::int64_t id = 0;
  /// On one line.
  std::string text;
};

/// What is remembered of one person, as `{next, facts: [{id, text}]}` in their state.
class Facts {
 public:
  explicit Facts(State state) : state_(std::move(state)) {}

  /// Oldest first.
  [[nodiscard]] Task<std::vector<Fact>> all() const;
  /// Gives its id, also if it was known already. Throws `refused` rather than keep more than `most`.
  [[nodiscard]] Task<std::int64_t> add(std::string text, std::size_t most) const;
  /// Throws `not_found`.
  [[nodiscard]] Task<> remove(std::int64_t id) const;

 private:
  State state_;
};

/// A line for each.
std::string as_lines(const std::vector<Fact>& facts);

/// As many as have `max_bytes` of lines, oldest first. If not all fit, those come first that share the rarest words
/// with `message`, and then the newest.
std::vector<Fact> most_relevant(std::vector<Fact> facts, std::string_view message, std::size_t max_bytes);

}  // namespace confab::memory
