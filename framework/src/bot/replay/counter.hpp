#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bot/replay/prompt_cache.hpp"
#include "bot/replay/recorded_turn.hpp"
#include "bot/replay/token_gauge.hpp"

namespace confab::replay {

/// What the history has shown of the services, and what a replay has had to assume. Both files share it.
struct Evidence {
  struct KnownModel {
    TokenGauge gauge;
    std::shared_ptr<const Tokenizer> tokenizer;
    /// Nothing until a recorded count has told.
    std::optional<bool> drops_tools;

    [[nodiscard]] Counting counting() const { return {tokenizer.get(), drops_tools.value_or(false)}; }
  };

  /// One call of the current turn under the first file, with which the second file's is compared.
  struct Anchor {
    /// The reply that it asked for; nothing for a call on the side.
    std::optional<std::size_t> reply;
    /// The id of the model whose service reported it, and its report over what its gauge counts.
    std::string recorded_model;
    double correction = 1;
    std::string service_and_model;
    std::uint64_t digest = 0;
    double repeated = 0;
    Usage usage;
  };

  /// By the id that its provider knows.
  std::map<std::string, KnownModel> models;
  /// Likewise, as they were last recorded.
  std::map<std::string, std::int64_t> windows;
  /// For each service, and for each of its models.
  std::map<std::string, CacheHabits> caches;
  std::vector<Anchor> anchors;
  /// The estimated size of the definitions of tools that only a server can list.
  std::int64_t unlisted_tool_tokens = 0;
  std::int64_t summaries = 0;
  double summary_bytes = 0;
  std::int64_t replies = 0;
  double reply_bytes = 0;

  /// The notes of one run.
  struct Doubts {
    std::int64_t reported_calls = 0;
    /// Of those, the ones whose request the first file does not make again.
    std::int64_t drifted_calls = 0;
    /// The names of models that have no usage on record, each with the id of the one that it is counted as, if any.
    std::map<std::string, std::string> borrowed_counts;
    /// The names of models, by what is known of their caches.
    std::set<std::string> caches_seen, caches_absent, caches_assumed;
    /// The tokens of tools' definitions, for models that have reported only requests without any.
    double unseen_tool_tokens = 0;
    /// The names of models whose tools are left out of the count.
    std::set<std::string> dropping_tools;
    std::int64_t made_up_summaries = 0;
    std::int64_t made_up_summary_tokens = 0;
    std::int64_t made_up_replies = 0;
    std::int64_t missing_verdicts = 0;
    std::int64_t other_side_calls = 0;
    std::set<std::string> unknown_tools;
  } doubts;
};

/// Gives the usage that each of one file's requests would be billed for.
///
/// Where the first file makes a recorded request again, that is the recorded usage. Other requests are counted by a
/// gauge that is fitted to those, and corrected by its error on the same call.
class Counter {
 public:
  /// `first` is the file that the history belongs to; `config` may be the same object. All must outlive it.
  Counter(Evidence& evidence, const Config& first, const Config& config)
      : evidence_(evidence), first_(first), config_(config) {}

  struct Question {
    const RecordedTurn& turn;
    const Model& model;
    const Request& request;
    Time time;
    /// As in `Anchor`.
    std::optional<std::size_t> reply;
    /// The call that it stands for, or null.
    const Call* recorded = nullptr;
  };
  struct Count {
    /// Of the input alone.
    Usage usage;
    std::int64_t repeated = 0;
    /// The first file asked another model, or something else.
    bool is_changed = true;
  };

  Count count(const Question& question);
  [[nodiscard]] std::int64_t count_text(const Model& model, std::string_view text);
  void forget(const Scope& conversation) { trails_.erase(conversation); }

 private:
  /// The latest request of a conversation to one model.
  struct Sent {
    std::vector<Prefix> tail;
    std::uint64_t fixed_digest = 0;
    Time time;
    /// 0 unless it is as recorded.
    double reported = 0;
  };
  struct Trail {
    std::map<std::string, Sent> by_model;
    /// By how much the estimate of the latest recorded request was above that of its replay.
    std::int64_t drift = 0;
  };

  Evidence::KnownModel& known(const std::string& id);
  /// The model itself, or else the one that it is counted as.
  std::pair<std::string, Evidence::KnownModel*> counted_as(const Model& model, const Evidence::Anchor* anchor);
  void test_for_dropped_tools(const Question& question);
  /// Returns whether the request is the recorded one.
  bool learn_from(const Question& question, const Outline& outline, Sent& sent, Evidence::Anchor& anchor);
  std::optional<double> drift_of(const Question& question, const Tokenizer* tokenizer);
  Repetition repetition_in(const Question& question, const Outline& outline, const Sent& sent, TokenGauge& gauge,
                           double tokens);
  void apply_cache(const Question& question, const Repetition& repetition, bool is_as_recorded, Usage& usage);

  Evidence& evidence_;
  const Config& first_;
  const Config& config_;
  std::map<Scope, Trail> trails_;
  PromptUses prompts_;
  KnownSizes sizes_;
};

}  // namespace confab::replay
