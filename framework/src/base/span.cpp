#include "base/span.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <cmath>
#include <confab/text.hpp>
#include <utility>

#include "base/limits.hpp"
#include "base/strings.hpp"

namespace confab {
namespace {

using Stopwatch = std::chrono::steady_clock;

constexpr std::size_t trace_id_bytes = 16;
constexpr std::size_t span_id_bytes = 8;
constexpr std::size_t max_tracestate_bytes = 512;
constexpr std::size_t span_text_bytes = 16 * limits::kib;

struct Parent {
  std::string trace_id;
  std::string id;
  bool is_sampled = false;
};

/// `VERSION-TRACE-PARENT-FLAGS`, to which a later version may add fields.
std::optional<Parent> read_traceparent(std::string_view header) {
  constexpr std::string_view shape = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  const auto fits = [](char given, char wanted) {
    return wanted == '-' ? given == '-' : (given >= '0' && given <= '9') || (given >= 'a' && given <= 'f');
  };
  header = trimmed(header);
  if (!std::ranges::equal(header.substr(0, shape.size()), shape, fits) || header.starts_with("ff")) return std::nullopt;
  if (header.size() > shape.size() && (header.starts_with("00") || header[shape.size()] != '-')) return std::nullopt;
  const auto bytes_at = [header](std::size_t at, std::size_t count) {
    return boost::algorithm::unhex(std::string(header.substr(at, 2 * count)));
  };
  Parent parent{bytes_at(3, trace_id_bytes), bytes_at(36, span_id_bytes),
                (static_cast<unsigned char>(bytes_at(53, 1).front()) & 1U) != 0};
  const auto is_zero = [](const std::string& id) { return id.find_first_not_of('\0') == std::string::npos; };
  if (is_zero(parent.trace_id) || is_zero(parent.id)) return std::nullopt;
  return parent;
}

/// It goes into headers and variables as it is.
bool is_fit_to_pass_on(std::string_view tracestate) {
  return tracestate.size() <= max_tracestate_bytes &&
         std::ranges::all_of(tracestate, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

/// By the id's last seven bytes, so that all nodes decide alike for one trace.
bool is_within_share(std::string_view trace_id, double share) {
  std::uint64_t number = 0;
  for (const char byte : trace_id.substr(trace_id_bytes - 7))
    number = (number << 8U) | static_cast<unsigned char>(byte);
  return share >= 1 || std::ldexp(static_cast<double>(number), -56) < share;
}

/// Text may have been excerpted on its way to a model. The word on each side of such a cut may be half a secret.
std::string without_cut_words(std::string_view rest) {
  constexpr std::string_view mark = "[excerpt: ";
  constexpr std::size_t longest_word = 256;
  const auto is_in_word = [](char byte) { return byte > ' ' && byte <= '~'; };
  std::string kept;
  for (std::size_t at = 0; (at = rest.find(mark)) != std::string_view::npos;) {
    std::string_view before = rest.substr(0, at);
    rest.remove_prefix(at);
    const std::string_view said = rest.substr(0, std::min(rest.find(']'), rest.size() - 1) + 1);
    rest.remove_prefix(said.size());
    if (before.ends_with('\n')) before.remove_suffix(1);
    if (rest.starts_with('\n')) rest.remove_prefix(1);
    for (std::size_t n = 0; n < longest_word && !before.empty() && is_in_word(before.back()); ++n)
      before.remove_suffix(1);
    for (std::size_t n = 0; n < longest_word && !rest.empty() && is_in_word(rest.front()); ++n) rest.remove_prefix(1);
    kept.append(before).append("\n").append(said).append("\n");
  }
  return kept.append(rest);
}

std::mt19937_64 seeded_by(Environment& environment) {
  std::array<std::uint64_t, 8> words{};
  std::ranges::generate(words, [&environment] { return environment.random(); });
  std::seed_seq seed(words.begin(), words.end());
  return std::mt19937_64(seed);
}

}  // namespace

struct Span::State {
  Tracer* tracer = nullptr;
  SpanData data;
  bool is_sampled = false;
  /// The environment's clock tells only milliseconds, which most hooks do not last. So it dates a trace's first span,
  /// and all else is timed from there.
  Stopwatch::time_point started = Stopwatch::now();
  bool has_ended = false;
};

bool Span::is_recording() const { return state_ && state_->is_sampled && !state_->has_ended; }
bool Span::takes_content() const { return is_recording() && state_->tracer->policy_.takes_content; }

Span Span::child(std::string_view operation, std::string_view subject, SpanKind kind) const {
  // Under a span that is not sent there is nothing to tell apart.
  if (!state_ || !state_->is_sampled) return *this;
  const SpanData& parent = state_->data;
  auto state = std::make_shared<State>(State{.tracer = state_->tracer, .is_sampled = true});
  state->data = {.trace_id = parent.trace_id,
                 .id = state_->tracer->new_id(span_id_bytes),
                 .parent_id = parent.id,
                 .tracestate = parent.tracestate,
                 .name = fmt::format("{} {}", operation, subject),
                 .kind = kind,
                 .start = parent.start + (state->started - state_->started)};
  return Span(std::move(state));
}

void Span::set(std::string_view key, SpanData::Value value) const {
  if (is_recording()) state_->data.attributes.emplace_back(key, std::move(value));
}

std::string Span::quoted(std::string_view text) const {
  if (!takes_content()) return {};
  return excerpt(without_cut_words(state_->tracer->environment_.redact_content(std::string(text))), span_text_bytes);
}

void Span::set_content(std::string_view key, std::string text) const {
  if (takes_content()) set(key, state_->tracer->environment_.redact_content(std::move(text)));
}

void Span::end(const std::optional<Error>& error) const {
  if (!is_recording()) return;
  SpanData& data = state_->data;
  if (error) {
    set("error.type", std::string(to_string(error->code())));
    data.failure = takes_content() ? excerpt(state_->tracer->environment_.redact(error->what()), 2000) : "";
  }
  data.end = data.start + (Stopwatch::now() - state_->started);
  state_->has_ended = true;
  state_->tracer->take(data);
  data.attributes = {};
}

std::chrono::duration<double> Span::age() const {
  return state_ ? Stopwatch::now() - state_->started : Stopwatch::duration();
}

TraceContext Span::context() const {
  if (!state_) return {};
  using boost::algorithm::hex_lower;
  const SpanData& data = state_->data;
  return {fmt::format("00-{}-{}-0{:d}", hex_lower(data.trace_id), hex_lower(data.id), state_->is_sampled),
          data.tracestate};
}

Tracer::Tracer(Environment& environment, Policy policy)
    : environment_(environment), policy_(policy), random_(seeded_by(environment)) {}

Span Tracer::start(std::string_view operation, std::string_view subject, const TraceContext& caller, SpanKind kind) {
  const std::optional<Parent> parent = read_traceparent(caller.traceparent);
  auto state = std::make_shared<Span::State>(Span::State{.tracer = this});
  state->data = {.trace_id = parent ? parent->trace_id : new_id(trace_id_bytes),
                 .id = new_id(span_id_bytes),
                 .parent_id = parent ? parent->id : "",
                 .tracestate = parent && is_fit_to_pass_on(caller.tracestate) ? caller.tracestate : "",
                 .name = fmt::format("{} {}", operation, subject),
                 .kind = kind,
                 .start = environment_.clock().now()};
  state->is_sampled =
      parent && policy_.follows_caller ? parent->is_sampled : is_within_share(state->data.trace_id, policy_.sample);
  return Span(std::move(state));
}

std::string Tracer::new_id(std::size_t bytes) {
  std::string id(bytes, '\0');
  std::ranges::generate(id, [this] { return static_cast<char>(random_()); });
  return id;
}

}  // namespace confab
