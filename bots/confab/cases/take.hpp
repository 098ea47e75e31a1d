#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/rehearsal/rehearsal.hpp"
#include "cases/case_file.hpp"
#include "cases/recording.hpp"
#include "cases/result.hpp"

namespace confab::cases {

/// One run of one case: what its stand-ins go by, and what they find.
struct Take {
  /// The words of what stand-ins throw once the case has ended.
  static constexpr const char* stopped = "the case has failed";

  /// Ends the case, unless it has ended already. From then on every stand-in throws.
  void stop(Failure failure, bool breaks_off = true);
  /// As `stop`, at the current step, and then throws.
  [[noreturn]] void give_up(std::string what, std::vector<std::pair<std::string, std::string>> details,
                            bool breaks_off = true);
  /// Gives up, since the recording has nothing for what the bot does now.
  [[noreturn]] void refuse_as_stale(std::string_view why, std::vector<std::pair<std::string, std::string>> details);
  /// Gives up if `what` cannot be asked: because of `--offline`, or of a variable in its `options` that is not set.
  void require_reachable(std::string_view what, const Config& config, const Options& options);
  void throw_if_stopped() const;
  [[nodiscard]] int turn() const { return step != nullptr ? step->number : 0; }

  const Case& script;
  /// It grows with each answer from outside.
  Recording recording;
  /// The bot's models and tool servers answer from the recording, and from nowhere else.
  bool plays = false;
  /// What the recording need not or cannot answer may be asked of the real services.
  bool may_ask = false;
  /// For a case made from a conversation: the replies of each turn, which are given in order.
  std::optional<std::map<int, std::deque<Reply>>> stored_replies;

  const Step* step = nullptr;
  std::optional<Failure> trouble;
  bool broke_off = false;
  /// The current step's.
  std::vector<ToolCall> calls;
  std::vector<std::string> results;
  /// The tools that finders have given so far; nothing if the bot has no finder.
  std::optional<std::vector<std::string>> found_tools;
  /// Of the real calls to models.
  int asked = 0;
  double cost = 0;
};

std::vector<std::string> model_names_in(const Config& config);
/// Whether `options` hold the made-up value of a variable that is not set.
bool lacks_variable(const Config& config, const Options& options);

/// The names under which confab's own tools are offered.
inline constexpr std::array builtin_tools{"read_file", "send_file", "confab_read_file", "confab_send_file"};
/// Whether the tools of that plugin reach nothing but the bot's store, which is the case's own.
bool is_harmless(std::string_view source);

/// Each fills its part of `stand_ins`. `take` and `config` must outlive the bot.
void stand_in_for_models(StandIns& stand_ins, Take& take, const Config& config, Environment& environment, bool judges);
void stand_in_for_tools(StandIns& stand_ins, Take& take, const Config& config, Environment& environment);

}  // namespace confab::cases
