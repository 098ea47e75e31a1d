#pragma once

#include <confab/hooks.hpp>
#include <confab/quote.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace confab {

/// One thing that a plugin keeps about a person. All its texts are shown as plain text.
struct KeptItem {
  /// Names it within its list. Never give it to another item of this person.
  std::string id;
  /// What the person reads, and may correct.
  std::string text;
  /// A few words beside it, such as when it is due.
  std::string detail;
  /// When it was made, if that is known.
  std::optional<Time> made;
  /// The message that it came from: see `passage_of` in search.hpp.
  std::optional<QuoteSource> source;
  /// It is erased with that message, as what `FactBook::learn` keeps is. Else a deletion says that it stays.
  bool goes_with_source = false;
};

/// Shows people what a plugin keeps about them, on the web page and under /confab/.
///
/// Each function gets the person as `Context::user`, outside any conversation. It can use their state, the bot's, the
/// facts and the archive, but no model. To tell them of a mistake, it throws `refused`, `not_found` or `invalid_input`.
struct KeptList {
  /// A plain word, which no other list of the bot has.
  std::string name;
  /// Such as "Reminders".
  std::string title;
  /// The button for `remove`, and a sentence on what that does, shown before it is done.
  std::string remove_label = "Remove";
  std::string remove_effect;

  /// In the order in which they are shown.
  std::function<Task<std::vector<KeptItem>>(Context&)> items;
  /// Either may be empty, and is then not offered. `item` has just been listed, and reads as the person saw it. `text`
  /// is not blank, and secrets in it are redacted.
  std::function<Task<>(Context&, KeptItem item, std::string text)> correct;
  std::function<Task<>(Context&, KeptItem item)> remove;
};

}  // namespace confab
