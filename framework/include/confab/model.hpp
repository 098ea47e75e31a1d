#pragma once

#include <confab/message.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace confab {

struct Usage;

/// Money per million tokens.
struct Price {
  /// What a whole call costs once its input is longer than `above_tokens`. The cache's rates rise as `input` does.
  struct LongPrompt {
    std::int64_t above_tokens = 0;
    double input = 0;
    double output = 0;
  };

  double input = 0;
  double cached_input = 0;
  double output = 0;
  /// If absent, a write costs what `input` does.
  std::optional<double> cache_write;
  std::optional<LongPrompt> long_prompt;

  /// The cost of one call; a sum of calls would be taken for a long prompt.
  [[nodiscard]] double of(const Usage& usage) const;
};

/// An entry under `models`.
struct Model {
  /// Its key in the YAML.
  std::string name;
  /// What the provider calls it.
  std::string id;
  std::int64_t max_context = 0;
  std::int64_t max_output = 0;
  bool vision = true;
  bool tools = true;
  std::optional<Price> price;
  /// The models that take over when this one fails, in order.
  std::vector<std::string> fallback;
  /// It reads PDFs itself. Other models get their text.
  bool pdf = false;

  /// The tokens that a request may take: the window, less the answer and headroom for miscounting.
  [[nodiscard]] std::int64_t room() const { return (max_context - max_output) * 19 / 20; }
};

/// As the provider reported it. Tokens read from the cache or written to it are part of the input, and reasoning is
/// part of the output.
struct Usage {
  std::int64_t input_tokens = 0;
  std::int64_t cached_input_tokens = 0;
  std::int64_t output_tokens = 0;
  std::int64_t reasoning_tokens = 0;
  std::int64_t cache_write_tokens = 0;

  Usage& operator+=(const Usage& more);
  bool operator==(const Usage&) const = default;
};

struct ToolSpec {
  /// 1 to 64 of `A-Za-z0-9_-`.
  std::string name;
  std::string description;
  /// A JSON Schema.
  std::string parameters = R"({"type":"object","properties":{}})";
};

/// Overrides of a model's settings, for one request. A provider passes over those that its model cannot take.
struct Sampling {
  std::optional<double> temperature;
  /// No more than the model's own `max_output` is asked for.
  std::optional<std::int64_t> max_output;
  std::optional<double> top_p;
  std::optional<double> frequency_penalty;
  std::optional<double> presence_penalty;
  std::optional<std::int64_t> seed;
  /// The reply ends before the first of these texts.
  std::vector<std::string> stop;
  /// In OpenAI's words, from `none` to `max`.
  std::optional<std::string> reasoning_effort;
  std::optional<bool> parallel_tool_calls;
  std::optional<std::string> prompt_cache_key;
  std::optional<std::string> safety_identifier;
  /// `auto`, `concise` or `detailed`, for a service that shows its reasoning only when asked.
  std::optional<std::string> reasoning_summary;
};

/// What a reply that calls no tool must be: JSON that fits a schema.
struct OutputFormat {
  /// A JSON Schema.
  std::string schema = R"({"type":"object"})";
  /// For the model; either may be empty.
  std::string name;
  std::string description;

  bool operator==(const OutputFormat&) const = default;
};

/// The reply must call a tool.
struct RequiredCall {
  /// Any of those offered, if empty.
  std::string tool;

  bool operator==(const RequiredCall&) const = default;
};

/// What one model call is sent.
struct Request {
  std::string system;
  std::vector<std::shared_ptr<const ToolSpec>> tools;
  /// Stands for the turns before `messages`. Providers never see it here: the final pass makes it a message.
  std::string summary;
  std::vector<Message> messages;
  Sampling sampling;
  /// A provider sees these two only as its `ProviderRules` allow; else the final pass puts them in words. Either way,
  /// confab checks the reply.
  std::optional<OutputFormat> output;
  std::optional<RequiredCall> required_call;
};

enum class Stop : std::uint8_t {
  /// The model said all that it meant to.
  end,
  /// It ran into the limit on output.
  length,
  /// It declined, or the provider's filter stopped it.
  refusal,
};

std::string_view to_string(Stop stop);

struct Reply {
  std::vector<Part> parts;
  Opaque opaque;
  Stop stop = Stop::end;
  Usage usage;

  /// Its `Text` parts but for commentary, joined by blank lines.
  [[nodiscard]] std::string text() const;
};

}  // namespace confab
