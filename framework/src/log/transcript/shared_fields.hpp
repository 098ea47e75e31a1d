#pragma once

#include <array>
#include <confab/text.hpp>
#include <string_view>

#include "base/json_writer.hpp"
#include "log/transcript/record.hpp"

/// Values that are spelled the same in records, checkpoints and outcome lines.
namespace confab {

/// In the order of `Quote::Form`.
constexpr std::array<std::string_view, 4> quote_forms{"", "json", "derived", "place"};

JsonWriter& write_fields(JsonWriter& out, const HandoffMark& mark);
JsonWriter& write_fields(JsonWriter& out, const Cut& cut);
JsonWriter& write_fields(JsonWriter& out, const Omission& omission);
JsonWriter& write_fields(JsonWriter& out, const Measure& measure);
JsonWriter& write_fields(JsonWriter& out, const Usage& usage);
JsonWriter& write_fields(JsonWriter& out, const Call& call);
JsonWriter& write_fields(JsonWriter& out, const Estimate& estimate);
JsonWriter& write_fields(JsonWriter& out, const Fingerprint& fingerprint);
JsonWriter& write_fields(JsonWriter& out, const Error& error);

HandoffMark read_handoff(const Json& fields);
Cut read_cut(const Json& fields);
Omission read_omission(const Json& fields);
Measure read_measure(const Json& fields);
Fingerprint read_fingerprint(const Json& fields);
Usage read_usage(const Json& fields);
Estimate read_estimate(const Json& fields);

/// Visits each `std::optional` of a `Sampling`, with its stored name.
void for_each_option(auto& sampling, const auto& visit) {
  visit("temperature", sampling.temperature);
  visit("max_output", sampling.max_output);
  visit("top_p", sampling.top_p);
  visit("frequency_penalty", sampling.frequency_penalty);
  visit("presence_penalty", sampling.presence_penalty);
  visit("seed", sampling.seed);
  visit("reasoning_effort", sampling.reasoning_effort);
  visit("reasoning_summary", sampling.reasoning_summary);
  visit("parallel_tool_calls", sampling.parallel_tool_calls);
  visit("prompt_cache_key", sampling.prompt_cache_key);
  visit("safety_identifier", sampling.safety_identifier);
}
Call read_call(Json& json);

}  // namespace confab
