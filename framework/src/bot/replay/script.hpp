#pragma once

#include <confab/plugin.hpp>
#include <confab/provider.hpp>
#include <functional>
#include <optional>
#include <vector>

#include "bot/replay/counter.hpp"
#include "bot/replay/sealed_environment.hpp"

namespace confab::replay {

/// Plays the part of models and tools in one turn, from its record.
class Script {
 public:
  struct Props {
    SealedEnvironment& environment;
    /// The real one.
    Store& store;
    Evidence& evidence;
    Counter& counter;
    std::optional<std::int64_t> summary_tokens;
  };
  /// Is shown the request for each reply.
  using Watcher = std::function<void(const Model&, const Request&, const Usage&, bool is_changed)>;

  Script(const Props& props, const RecordedTurn& turn, Watcher watch)
      : props_(props), turn_(turn), watch_(std::move(watch)) {}

  Reply answer(const Model& model, ModelCall& call);
  /// Where a tool has ended the turn with words of its own, as `handoff` does, these come again.
  void end_if_a_tool_did(BeforeSend& context) const;
  /// Consents to each call, or refuses it as it was refused.
  void settle(BeforeTool& context) const;
  Task<std::string> run_tool(ToolContext& context) const;
  /// For a tool that the caller runs. Nothing if no result came.
  [[nodiscard]] std::optional<ToolResult> result_of(const ToolCall& call) const;

  [[nodiscard]] const RecordedTurn& turn() const { return turn_; }
  [[nodiscard]] std::int64_t repeated_tokens() const { return repeated_tokens_; }
  [[nodiscard]] bool has_made_up_summary() const { return has_made_up_summary_; }

 private:
  Reply next_reply(const Model& model, ModelCall& call);
  Reply side_reply(const Model& model, const Request& request);
  std::string summary_for(const Model& model, const Request& request, std::int64_t most_words);
  void bill(const Counter::Question& question, bool is_as_recorded, Reply& reply);

  const Props& props_;
  const RecordedTurn& turn_;
  Watcher watch_;
  std::size_t replies_given_ = 0;
  std::size_t side_calls_made_ = 0;
  std::size_t summaries_given_ = 0;
  std::int64_t repeated_tokens_ = 0;
  bool has_made_up_summary_ = false;
};

}  // namespace confab::replay
