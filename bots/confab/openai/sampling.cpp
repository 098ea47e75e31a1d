#include "openai/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace confab::openai {
namespace {

constexpr std::size_t max_stops = 16;
constexpr std::size_t max_stop_bytes = 256;

std::vector<std::string> read_stops(Fields& body) {
  const Json* given = body.value("stop");
  if (given == nullptr) return {};
  const Json listed = given->is_array() ? *given : Json::array({*given});
  const auto fits = [](const Json& stop) {
    return stop.is_string() && stop.get_ref<const std::string&>().size() <= max_stop_bytes;
  };
  if (listed.size() > max_stops || !std::ranges::all_of(listed, fits)) {
    throw body.fault("stop", fmt::format("must be a string, or an array of up to {}, each of up to {} bytes", max_stops,
                                         max_stop_bytes));
  }
  auto stops = listed.get<std::vector<std::string>>();
  std::erase(stops, "");
  return stops;
}

std::optional<std::string> read_effort(Fields& holder, const char* name) {
  return holder.word(name, {"none", "minimal", "low", "medium", "high", "xhigh", "max"});
}

/// Its keys are the tokens of one vocabulary, which the bot's model need not have.
void check_logit_bias(Fields& body) {
  const Json* biases = body.value("logit_bias");
  const auto is_binding = [](const Json& bias) { return bias.is_number() && std::abs(bias.get<double>()) >= 100; };
  if (biases != nullptr && std::ranges::any_of(*biases, is_binding))
    throw bad_param("logit_bias", "cannot force or ban a token here; leave it out", "unsupported_value");
  body.hint("logit_bias", {"{}"});
}

}  // namespace

std::optional<std::string> read_reasoning_summary(Fields& body, bool is_chat) {
  // A chat completion has reasoning in a field of its own. In a response it moves the reply away from `output[0]`.
  std::optional<std::string> summary;
  if (is_chat) summary = "auto";
  std::optional<Fields> reasoning = body.object("reasoning");
  if (!reasoning) return summary;
  for (const char* name : {"generate_summary", "summary"}) {
    if (auto given = reasoning->word(name, {"auto", "concise", "detailed", "none"})) summary = std::move(given);
  }
  if (summary == "none" || reasoning->flag("exclude").value_or(false)) return std::nullopt;
  return summary;
}

Sampling read_sampling(Fields& body) {
  Sampling sampling{.temperature = body.number("temperature", 0, 2),
                    .top_p = body.number("top_p", 0, 1),
                    .frequency_penalty = body.number("frequency_penalty", -2, 2),
                    .presence_penalty = body.number("presence_penalty", -2, 2),
                    .seed = body.integer("seed"),
                    .stop = read_stops(body),
                    .reasoning_effort = read_effort(body, "reasoning_effort"),
                    .parallel_tool_calls = body.flag("parallel_tool_calls"),
                    .prompt_cache_key = body.text("prompt_cache_key"),
                    .safety_identifier = body.text("safety_identifier")};
  // Only one that the client asks for, which is never a chat completion's default.
  sampling.reasoning_summary = read_reasoning_summary(body, false);
  // The older name of the same thing.
  if (!sampling.safety_identifier) sampling.safety_identifier = body.text("user");
  if (std::optional<Fields> reasoning = body.object("reasoning")) {
    if (auto effort = read_effort(*reasoning, "effort")) sampling.reasoning_effort = std::move(effort);
    reasoning->pass_over({"summary", "generate_summary", "exclude"});
    for (const char* name : {"mode", "context", "enabled", "max_tokens"}) reasoning->hint(name);
    reasoning->refuse_rest();
  }
  check_logit_bias(body);
  // Not OpenAI's, but clients that are made for local servers send them to all.
  for (const char* name : {"top_k", "min_p", "repetition_penalty", "repeat_penalty"}) body.hint(name);
  return sampling;
}

}  // namespace confab::openai
