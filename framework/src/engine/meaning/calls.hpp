#pragma once

#include <confab/backoff.hpp>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/core/bot_core.hpp"
#include "models/embeddings/client.hpp"
#include "models/embeddings/splitting.hpp"

namespace confab {

/// For whom texts are embedded.
struct Payer {
  /// Optional.
  decltype(CallPlan::admit) admit;
  /// Gets each request that the service may have billed.
  std::function<Task<>(Call)> bill;
  /// Off for work in the background, each request of which is a trace of its own.
  Span span;
};

/// A bot's calls of its embedding service, which are guarded and billed as those of a model are.
class EmbeddingCalls {
 public:
  /// Turns and background work rest apart, since a service that is too slow for the one may do for the other.
  enum class Use : std::uint8_t { queries, background };

  EmbeddingCalls(BotCore& bot, const Options& options)
      : bot_(bot), client_(bot.environment, options), service_(ModelService::of("openai", options)) {}

  [[nodiscard]] const EmbeddingModel& model() const { return client_.model(); }
  [[nodiscard]] std::size_t size() const { return client_.size(); }

  /// See `Splitter::embed`. Throws `timeout` after `patience`, and `cancelled` on `stop`.
  Task<std::vector<Embedding>> embed(std::span<const std::string> texts, EmbedAs kind, const Payer& payer,
                                     std::optional<Duration> patience = std::nullopt, StopSource* stop = nullptr);

  /// Starts a rest, which is longer after each failure in a row. An outage is warned of once.
  void note_failure(Use use, const Error& error);
  void note_success(Use use);
  /// How long the service should still be left alone for that use.
  [[nodiscard]] Duration rest_left(Use use) const;
  [[nodiscard]] int failures(Use use) const {
    return use == Use::queries ? queries_.failures() : background_.failures();
  }

 private:
  struct Rest : Backoff {
    using Backoff::Backoff;

    Time since;
    Duration length{};
    bool is_for_slowness = false;
  };

  /// Takes from `patience` the time that it waited for the service.
  Task<std::vector<Embedding>> request(std::vector<std::string> texts, EmbedAs kind, const Payer& payer,
                                       std::optional<Duration>& patience, StopSource* stop);

  BotCore& bot_;
  EmbeddingClient client_;
  ModelService service_;
  Splitter splitter_;
  Rest queries_{std::chrono::seconds(10), std::chrono::minutes(5)};
  Rest background_{std::chrono::milliseconds(500), std::chrono::minutes(1)};
};

/// Whether a failure to embed is the service's, rather than a guard's, the store's or a cancellation.
bool is_fault_of_service(const Error& error);

}  // namespace confab
