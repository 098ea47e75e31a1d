#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/async.hpp"
#include "models/request/call_spans.hpp"
#include "models/request/final_pass.hpp"
#include "models/request/lessons.hpp"

namespace confab {

/// An entry under `models`, ready to be called.
struct ReadyModel {
  Model model;
  std::unique_ptr<Provider> provider;
  int retries = 0;
  /// How long its fallbacks go first after it has failed.
  Duration cooldown{};
  /// Null if its sizes are estimated.
  std::shared_ptr<const Tokenizer> tokenizer;
  /// Gives the room that a request really has, if the service cuts a longer one in silence. `model` may change.
  std::function<Task<std::optional<std::int64_t>>()> find_silent_room;
  /// In a bot: the limit that each plugin's cuts are kept under, then the final pass's own.
  std::vector<std::string> cut_limits;
  ModelService service;
};

/// Follows a call while it runs.
class CallObserver {
 public:
  virtual ~CallObserver() = default;

  virtual void on_text(std::string_view text) = 0;
  virtual void on_reasoning(std::string_view text) = 0;
  /// What was streamed is void.
  virtual void on_reset() = 0;
  /// A retry, or something that the request had to give up.
  virtual void on_notice(const std::string& what) = 0;
  /// Before each try.
  virtual void on_request(const FittedRequest&, const Target&) {}
  /// Something that differs from what the caller asked for, which is worth no interruption.
  virtual void on_remark(const std::string& /*what*/) {}
  /// Whether any of the current try's text has reached a person or a client.
  [[nodiscard]] virtual bool has_shown_text() const { return true; }
  /// Whether a person or a client may be reading along.
  [[nodiscard]] virtual bool has_audience() const { return true; }
};

/// Can keep a request's earlier messages out of memory while its reply streams.
class HistoryShelf {
 public:
  virtual ~HistoryShelf() = default;

  /// Returns whether it may take messages out of `sent`, and of the view, from now until `put_back`.
  virtual bool offer(std::vector<Message>& sent) = 0;
  virtual Task<> put_back() = 0;
};

/// Told how a try ended: its usage, zero if it surely cost nothing, or nothing if that is unknown. It does not throw.
using Settlement = std::function<Task<>(std::optional<Usage>)>;

struct CallPlan {
  const ReadyModel& model;
  Target target;
  /// What to try leaving out, one at a time, if the provider refuses the request.
  std::vector<Omission> remedies;
  /// All optional.
  CallObserver* observer = nullptr;
  StopSource* stop = nullptr;
  /// Makes the continuity of each attempt.
  std::function<std::shared_ptr<Continuity>()> make_continuity;
  /// Whether a request that the provider finds too long may be cut.
  bool may_cut = true;
  /// Gets each try's request and its size, and may refuse it by throwing.
  std::function<Task<Settlement>(const Request&, std::int64_t)> admit;
  /// Gets each try that the service may have billed, the one that succeeds too.
  std::function<void(Call)> on_billed;
  /// Gives a message that refers to stored files as a provider must have it. It is asked only of those that are sent.
  std::function<Task<Message>(Message)> fetch_files;
  Lessons lessons;
  /// Each try gets a span below it.
  Span span;
  HistoryShelf* shelf = nullptr;
};

struct CallResult {
  Reply reply;
  /// What made the request that succeeded: where it started if it was cut, what it left out, and its room.
  Seq cut_at = 0;
  std::optional<Omission> remedy;
  std::int64_t room = 0;
  std::optional<Measure> measure;
  /// As in `FittedRequest`.
  Seq documents_cut_at = 0;
};

/// Gets one reply: runs the final pass, and retries by the class of the error. A request that is too long is cut, one
/// that is refused gets the plan's remedies, and none is repeated once its text has been shown.
Task<CallResult> call_model(Environment& environment, Supervisor& supervisor, const Request& view, CallPlan plan);

}  // namespace confab
