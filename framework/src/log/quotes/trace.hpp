#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace confab {

/// Stands where something forgotten was.
constexpr std::string_view forgotten_mark = "[forgotten]";

/// What is left of a forgotten fact: short digests of its words, by which a sentence that repeats it is recognized.
/// It does no I/O.
struct Trace {
  /// Of the words that carry meaning, sorted. The last four bits of each are its weight.
  std::vector<std::uint32_t> words;
  /// Those among them that no remaining fact has. Without any, there is nothing to hide.
  std::vector<std::uint32_t> rare;
  std::size_t sentences = 1;

  static Trace of(std::string_view fact, std::span<const std::string_view> remaining_facts);

  /// Whether `fact` says again what this one alone said.
  [[nodiscard]] bool is_restated_by(std::string_view fact) const;
  /// Whether `fact` has all of this one's words, or most of them and no other. One other word may make another fact.
  [[nodiscard]] bool is_repeated_by(std::string_view fact) const;
};

/// The words of a whole text, whatever its sentences.
class TextWords {
 public:
  explicit TextWords(std::string_view text);

  /// Whether it has any of the rare words.
  [[nodiscard]] bool touches(const Trace& trace) const;
  /// Whether it has one as a name or a number.
  [[nodiscard]] bool names(const Trace& trace) const;
  /// Whether it has one, and with others more than half of the weight.
  [[nodiscard]] bool tells(const Trace& trace) const;

 private:
  std::vector<std::uint32_t> words_;
  std::vector<std::uint32_t> names_;
};

/// `text` with a mark for each sentence that holds a rare word of a trace and more than half of its words' weight.
/// A trace of several sentences is looked for in as many.
std::string without_traces(std::string_view text, std::span<const Trace* const> traces);
bool has_traces(std::string_view text, std::span<const Trace* const> traces);

}  // namespace confab
