#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

/// The record of what operators did, in the bot's state. docs/formats/records.md has its form.
namespace confab {

/// One thing that an operator asks for. None of it is text of a message or of a query.
struct OperatorAct {
  /// A word in the past tense, such as "read" or "approved".
  std::string action;
  /// The owner whom it concerns; empty for everyone.
  std::string user;
  std::string conversation;
  /// A few fixed words, such as "turn 3" or a tool's name.
  std::string detail;
  /// For an act on everyone: the owners whose words it showed.
  std::vector<std::string> people;
  /// Such an act is not recorded again while a like one is recent, which only gains its `people`.
  bool only_reads = false;
};

struct OperatorEntry {
  /// Unique, and smaller for a later entry.
  std::string id;
  Time time;
  /// The operator's name.
  std::string by;
  OperatorAct act;
  /// The code of the error that the act ended with, if it changes anything.
  std::string error;
  /// Someone whom it named has been erased since.
  bool is_blanked = false;
};

/// Durable on return. Gives the id of the entry that stands for the act.
Task<std::string> record_operator_act(Store& store, std::string bot, Time now, std::string by, OperatorAct act);
/// Does nothing if the entry has gone.
Task<> record_operator_error(Store& store, std::string bot, std::string id, std::string error);
/// Newest first, behind the entry `after`. Fewer than `limit` are the last.
Task<std::vector<OperatorEntry>> read_operator_record(Store& store, std::string bot, std::optional<std::string> after,
                                                      std::size_t limit);

/// Takes these owners, and the ids of their conversations, out of all entries.
Task<> blank_operator_record(Store& store, std::string bot, std::span<const std::string> owners);
/// Returns whether there was any.
Task<bool> erase_old_operator_record(Store& store, std::string bot, Time before);

}  // namespace confab
