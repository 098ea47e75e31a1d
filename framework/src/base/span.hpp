#pragma once

#include <chrono>
#include <confab/environment.hpp>
#include <confab/error.hpp>
#include <confab/task.hpp>
#include <confab/trace.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace confab {

/// OpenTelemetry's numbers.
enum class SpanKind : std::uint8_t { internal = 1, client = 3 };

struct SpanData {
  using Value = std::variant<std::string, std::int64_t, double, bool, std::vector<std::string>>;
  using Moment = std::chrono::sys_time<std::chrono::nanoseconds>;

  /// The ids are bytes: 16, 8, and 8 or none.
  std::string trace_id;
  std::string id;
  std::string parent_id;
  std::string tracestate;
  std::string name;
  SpanKind kind = SpanKind::internal;
  Moment start;
  Moment end;
  std::vector<std::pair<std::string_view, Value>> attributes;
  /// Present if it failed, though maybe empty.
  std::optional<std::string> failure;
};

class Tracer;

/// A stretch of work in a trace. Copies are the same span. A default one is off, as are its children, and costs
/// nothing. Bot's thread only; it must not be used after its tracer has gone.
class Span {
 public:
  Span() = default;

  /// Whether it belongs to a trace, which may be one that is not sampled.
  explicit operator bool() const { return state_ != nullptr; }
  /// Whether it will be sent.
  [[nodiscard]] bool is_recording() const;
  /// Whether it will be sent, and may hold what people and models said.
  [[nodiscard]] bool takes_content() const;

  /// Starts one named "`operation` `subject`". That may be after this one has ended.
  [[nodiscard]] Span child(std::string_view operation, std::string_view subject,
                           SpanKind kind = SpanKind::internal) const;
  /// `key` must be a literal.
  void set(std::string_view key, SpanData::Value value) const;
  /// `text` as a part of its content: without secrets, and only then cut to size. Empty unless it `takes_content`.
  [[nodiscard]] std::string quoted(std::string_view text) const;
  /// Sets it only if it `takes_content`, and without secrets. What may be long must have been `quoted`.
  void set_content(std::string_view key, std::string text) const;
  /// An error's message may quote the conversation, so it counts as content. Only the first call counts.
  void end(const std::optional<Error>& error = std::nullopt) const;

  [[nodiscard]] std::chrono::duration<double> age() const;
  /// For whatever is called within it.
  [[nodiscard]] TraceContext context() const;

 private:
  friend class Tracer;
  struct State;

  explicit Span(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// Starts traces, and takes the spans that have ended.
class Tracer {
 public:
  struct Policy {
    /// The share of traces that are sent.
    double sample = 1;
    /// A caller's own choice holds for the traces that it began.
    bool follows_caller = true;
    bool takes_content = false;
  };

  Tracer(Environment& environment, Policy policy);
  virtual ~Tracer() = default;

  /// Starts a span within the caller's trace or, if that is absent or malformed, in a new one.
  [[nodiscard]] Span start(std::string_view operation, std::string_view subject, const TraceContext& caller = {},
                           SpanKind kind = SpanKind::internal);
  /// Gives the spans that have not left yet one short chance. Later ones are dropped.
  virtual Task<> close() = 0;

 protected:
  virtual void take(const SpanData& span) = 0;

 private:
  friend class Span;

  [[nodiscard]] std::string new_id(std::size_t bytes);

  Environment& environment_;
  Policy policy_;
  std::mt19937_64 random_;
};

}  // namespace confab
