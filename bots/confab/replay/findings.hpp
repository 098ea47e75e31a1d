#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "bot/replay/live.hpp"

namespace confab::cli {

/// All that a replay has to show.
struct ReplayFindings {
  /// The names of the two files.
  std::string before;
  std::string after;
  replay::Report report;
  std::optional<replay::LiveResult> live;
  /// The judge's name, or empty.
  std::string judge;
  /// Where the page is, or empty.
  std::string page;
};

/// The first row is the heading. Each other has a label, and then figures.
using ReplayTable = std::vector<std::vector<std::string>>;

/// What the terminal and the page both show.
std::string replay_headline(const ReplayFindings& findings);
std::vector<ReplayTable> replay_tables(const ReplayFindings& findings);
/// On budgets, failures and the live run.
std::vector<std::string> replay_remarks(const ReplayFindings& findings);

std::string format_cost(const std::optional<double>& cost);

constexpr std::array all_verdicts{replay::Verdict::new_is_better, replay::Verdict::same, replay::Verdict::old_is_better,
                                  replay::Verdict::unclear};
/// As in "new is better".
const char* words_for(replay::Verdict verdict);
std::int64_t count_verdicts(const replay::LiveResult& live, replay::Verdict verdict);

std::string replay_as_text(const ReplayFindings& findings);
std::string replay_as_json(const ReplayFindings& findings);
/// One HTML file, which has no script and loads nothing.
std::string replay_as_page(const ReplayFindings& findings);

}  // namespace confab::cli
