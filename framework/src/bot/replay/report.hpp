#pragma once

#include <confab/model.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "log/explain/spending.hpp"

/// What a replay finds. docs/replay.md says how.
namespace confab::replay {

/// Why a model was chosen, as in a turn's closing record.
struct Choice {
  std::string why;
  std::string model;

  auto operator<=>(const Choice&) const = default;
};

struct Share {
  std::int64_t turns = 0;
  Spending spent;
};

/// Turns that ended in one way, and the first one's message.
struct Trouble {
  std::int64_t turns = 0;
  std::string example;
};

/// The selected turns, as they went under one file.
struct Totals {
  Spending all;
  std::map<std::string, Spending> by_model;
  /// The calls that plugins made on the side.
  std::map<std::string, Spending> by_plugin;
  /// In UTC.
  std::map<std::string, Spending> by_day;
  std::map<Choice, Share> choices;
  /// By who made them.
  std::map<std::string, std::int64_t> cuts;
  std::int64_t summaries = 0;
  /// Of the input, what repeats the start of an earlier request: all that any cache could serve.
  std::int64_t repeated_tokens = 0;
  Trouble over_budget;
  /// Those turns for each of the first people to meet a limit.
  std::map<std::string, std::int64_t> over_budget_by_user;
  /// Turns that had completed, and now fail or are refused for another reason.
  Trouble broken;
};

struct RecordedTool {
  ToolCall call;
  ToolResult result;
  /// Set if it ended the turn, as `handoff` does: what the user was then told.
  std::optional<std::string> last_words;
};

/// A turn to put to the new file's model.
struct Sample {
  Scope conversation;
  std::uint64_t turn = 0;
  Time time;
  std::string question;

  std::string old_model;
  std::string old_reply;
  std::vector<RecordedTool> tools;

  Choice choice;
  /// The turn's first, as its provider gets it.
  Request request;
  /// What the replay counted for each of the turn's calls.
  std::vector<Usage> expected;
  /// The two files differ in its model or its request.
  bool is_changed = false;
  /// The request holds a summary that no model wrote.
  bool has_made_up_summary = false;
};

struct Report {
  std::int64_t turns = 0;
  std::int64_t conversations = 0;
  /// Of the first and last of those turns.
  Time from;
  Time to;
  /// What the services reported then, at the prices of then.
  Spending recorded;
  Totals before;
  Totals after;
  /// Whole sentences.
  std::vector<std::string> assumptions;
  /// Oldest first.
  std::vector<Sample> samples;
};

}  // namespace confab::replay
