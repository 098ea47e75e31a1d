#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "log/quotes/trace.hpp"
#include "log/quotes/turn_mark.hpp"
#include "log/transcript/record.hpp"

namespace confab {

/// What an owner's conversations must know of a fact that was forgotten. It holds no text, and names no person, since
/// a group gets one too.
struct Forgetting {
  /// Later than the one before it in the list, whatever the clocks say.
  Time at;
  /// As in the fact's `QuoteSource`.
  std::string plugin;
  std::uint64_t id = 0;
  Time made;
  /// Those that it came from, as far as they are known.
  std::vector<TurnMark> turns;
  /// Only the latest forgettings keep theirs.
  Trace trace;

  /// From when a request could hold the fact. Zero if that is unknown.
  [[nodiscard]] Time since() const;
  [[nodiscard]] bool is_of(const QuoteSource& fact) const;
  [[nodiscard]] bool came_from(const Message& message) const;
  /// As `Context::end_user` was.
  [[nodiscard]] std::string_view end_user() const;
};

/// An owner's forgettings, oldest first. docs/formats/records.md gives the stored form.
struct Forgettings {
  /// In the state of the owner.
  static inline const std::string key = "forgotten";

  std::vector<Forgetting> list;

  static Forgettings decode(const std::optional<std::string>& stored);
  /// Nothing for an empty list.
  [[nodiscard]] std::optional<std::string> encode() const;

  void add(Forgetting forgetting);
  /// Zero if there is none.
  [[nodiscard]] Time latest() const { return list.empty() ? Time() : list.back().at; }

  /// Whether a stored message repeats a fact that was forgotten afterwards, by this end user if one is given.
  [[nodiscard]] bool cover(const Message& message, std::optional<std::string_view> end_user = std::nullopt) const;
  /// A summary may tell of a fact in any words, so it stands only if it was made in knowledge of every forgetting, or
  /// else before the fact was, and shows no trace of it.
  [[nodiscard]] bool void_summary(const Record& summary) const;
};

Task<Forgettings> read_forgettings(Store& store, const Scope& conversation);

}  // namespace confab
