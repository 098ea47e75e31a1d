#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/meaning/calls.hpp"
#include "log/vectors/portion.hpp"

namespace confab {

/// See `guards_for`.
using GuardsFor =
    std::function<decltype(CallPlan::admit)(const Scope& conversation, const User&, const Model&, const Span&)>;

/// Conversations that may lack vectors, each once.
class VectorQueue {
 public:
  [[nodiscard]] bool empty() const { return order_.empty(); }
  [[nodiscard]] const Scope& front() const { return order_.front(); }
  void push_back(const Scope& conversation);
  void push_front(const Scope& conversation);
  /// The first of that owner, if it is near the front.
  std::optional<Scope> take(const std::string& owner);
  void drop(const std::string& owner);

 private:
  std::deque<Scope> order_;
  std::set<Scope> members_;
};

/// Makes and stores vectors, one request's worth at a time.
class VectorBatches {
 public:
  /// Where each conversation that a batch has taken goes, unless it is done.
  struct Leftovers {
    VectorQueue& unfinished;
    /// Another process or version of the bot is at these.
    VectorQueue& busy;
  };

  VectorBatches(BotCore& bot, EmbeddingCalls& calls, GuardsFor guards)
      : bot_(bot), calls_(calls), guards_(std::move(guards)) {}

  [[nodiscard]] VectorSpace space() const { return {calls_.model().space, calls_.size()}; }

  /// Removes the vectors in `within` of what has been forgotten, and gives the conversations there that lack some, the
  /// latest first.
  Task<std::vector<Scope>> survey(const Scope& within);
  /// Takes conversations of one owner from the front of `queue`, and returns how many messages got vectors. If the
  /// service fails, they go back there. After any other failure, `stop` too, they are in no queue.
  Task<std::uint64_t> make(VectorQueue& queue, Leftovers leftovers, StopSource& stop);

 private:
  Task<std::vector<Portion>> read(VectorQueue& queue, VectorQueue& busy);
  Task<std::vector<Embedding>> embed(const std::vector<Portion>& portions, StopSource& stop);
  void pass_over(const Scope& conversation, const Error& error);

  BotCore& bot_;
  EmbeddingCalls& calls_;
  GuardsFor guards_;
  static constexpr std::size_t least_pieces = 16;
  /// It grows while the service is quick, since a turn's query may have to wait for a batch.
  std::size_t most_pieces_ = least_pieces;
  std::set<Scope> damaged_;
};

}  // namespace confab
