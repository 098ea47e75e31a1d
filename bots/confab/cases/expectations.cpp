#include "cases/expectations.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "models/schema/schema.hpp"

namespace confab::cases {
namespace {

/// In any letter case, in all scripts.
bool has_words(const std::string& text, const std::string& words) {
  RE2::Options options(RE2::Quiet);
  options.set_literal(true);
  options.set_case_sensitive(false);
  return text.find(words) != std::string::npos || RE2::PartialMatch(text, RE2(words, options));
}

/// Gives each expected call one of its own, moving earlier ones where that helps.
bool assign_call(std::size_t wanted, const std::vector<CallPattern>& patterns, const std::vector<ToolCall>& calls,
                 std::vector<std::optional<std::size_t>>& taken_by, std::vector<bool>& tried) {
  for (std::size_t at = 0; at < calls.size(); ++at) {
    if (tried[at] || !patterns[wanted].matches(calls[at])) continue;
    tried[at] = true;
    const std::optional<std::size_t> holder = taken_by[at];
    if (holder && !assign_call(*holder, patterns, calls, taken_by, tried)) continue;
    taken_by[at] = wanted;
    return true;
  }
  return false;
}

class Checker {
 public:
  Checker(const Step& step, const Observed& observed) : step_(step), expect_(step.expect), observed_(observed) {}

  std::vector<Failure> run() && {
    check_text();
    check_schema();
    check_calls();
    if (expect_.has("model") && expect_.text("model") != observed_.model) {
      fail(position_of(expect_, "model"), "another model answered", expect_.text("model"),
           observed_.model.empty() ? "no model" : observed_.model);
    }
    if (expect_.has("max_cost")) check_cost(expect_.number("max_cost"));
    return std::move(failures_);
  }

 private:
  void fail(Position position, std::string what, std::string expected, std::string got) {
    failures_.push_back({position, std::move(what), {{"expected", std::move(expected)}, {"got", std::move(got)}}});
  }

  void check_text() {
    const std::string reply(trimmed(observed_.text));
    if (expect_.has("text")) {
      const std::string wanted(trimmed(expect_.text("text")));
      if (wanted != reply) fail(position_of(expect_, "text"), "the reply is another text", wanted, reply);
    }
    for (const Options& words : expect_.list("contains")) {
      if (!has_words(reply, std::string(trimmed(words.text()))))
        fail(position_of(words), "the reply lacks a text", "a reply with: " + words.text(), reply);
    }
    for (const Options& words : expect_.list("lacks")) {
      if (has_words(reply, std::string(trimmed(words.text()))))
        fail(position_of(words), "the reply has a text that it must lack", "a reply without: " + words.text(), reply);
    }
    for (const Options& pattern : expect_.list("pattern")) {
      std::string source = pattern.text();
      // A block of YAML ends in one.
      if (source.ends_with('\n')) source.pop_back();
      if (!RE2::PartialMatch(reply, RE2(source, RE2::Quiet)))
        fail(position_of(pattern), "the reply does not match a pattern", "a match of: " + source, reply);
    }
  }

  void check_schema() {
    if (!step_.schema) return;
    std::optional<std::string> fault;
    try {
      fault = output_fault(parse_json(step_.schema->schema), parse_json(observed_.text), Keys::all);
    } catch (const Error&) {
      fault = "it is not JSON";
    }
    if (fault) {
      fail(position_of(expect_, "schema"), "the reply does not fit the schema: " + *fault, step_.schema->schema,
           observed_.text);
    }
  }

  void check_calls() {
    const std::vector<ToolCall>& calls = observed_.calls;
    std::string made;
    for (const ToolCall& call : calls) made += (made.empty() ? "" : "\n") + describe_call(call.name, call.arguments);
    if (made.empty()) made = "no call";

    std::vector<CallPattern> patterns;
    for (const Options& entry : expect_.list("calls")) patterns.push_back(call_pattern_in(entry));
    if (expect_.has("calls") && patterns.empty() && !calls.empty())
      fail(position_of(expect_, "calls"), "the model called a tool", "no call", made);
    std::vector<std::optional<std::size_t>> taken_by(calls.size());
    for (std::size_t at = 0; at < patterns.size(); ++at) {
      if (std::vector<bool> tried(calls.size()); assign_call(at, patterns, calls, taken_by, tried)) continue;
      const CallPattern& missing = patterns[at];
      const auto fits = [&missing](const ToolCall& call) { return missing.matches(call); };
      std::string what = "the model did not call " + missing.tool.name;
      if (std::ranges::any_of(calls, fits)) {
        what += " often enough";
      } else if (std::ranges::count(calls, missing.tool.name, &ToolCall::name) > 0) {
        what += " with these arguments";
      }
      fail(missing.tool.position, what, describe_call(missing.tool.name, missing.arguments), made);
    }

    for (const Options& entry : expect_.list("never_calls")) {
      const CallPattern banned = call_pattern_in(entry);
      if (std::ranges::none_of(calls, [&banned](const ToolCall& call) { return banned.matches(call); })) continue;
      fail(banned.tool.position, "the model called " + banned.tool.name,
           "no call of " + describe_call(banned.tool.name, banned.arguments), made);
    }
  }

  void check_cost(double most) {
    const Position position = position_of(expect_, "max_cost");
    const std::string expected = fmt::format("at most {:.6g}", most);
    // The cost is a difference of sums.
    constexpr double rounding = 1e-12;
    if (!observed_.cost) {
      fail(position, "the cost is unknown", expected,
           fmt::format("a call of {}, which has no `price`; give it one in the bot's file", observed_.unpriced));
    } else if (*observed_.cost > most + rounding) {
      fail(position, "the turn cost too much", expected, fmt::format("{:.6g}", *observed_.cost));
    }
  }

  const Step& step_;
  const Options& expect_;
  const Observed& observed_;
  std::vector<Failure> failures_;
};

}  // namespace

std::string describe_call(const std::string& name, const std::string& arguments) {
  try {
    return arguments.empty() ? name : name + ' ' + dump_json(parse_json(arguments));
  } catch (const Error&) {
    return name + ' ' + arguments;
  }
}

std::optional<Failure> check_ending(const Step& step, const Observed& observed, bool may_wait) {
  const Options& expect = step.expect;
  const bool is_waiting = observed.status == Status::awaiting_approval;
  std::string wanted = is_waiting && may_wait ? "awaiting_approval" : "completed";
  if (expect.has("status")) wanted = expect.text("status");
  std::string ending(to_string(observed.status));
  const std::string with_code = observed.error ? fmt::format("{} with {}", ending, to_string(*observed.error)) : ending;
  if (expect.has("error")) {
    wanted = "failed with " + expect.text("error");
    ending = with_code;
  }
  if (ending == wanted) return std::nullopt;

  const char* key = expect.has("error") ? "error" : "status";
  Failure failure{expect.has(key) ? position_of(expect, key) : step.position,
                  is_waiting ? "the turn waits for an approval" : "the turn " + std::string(to_string(observed.status)),
                  {{"expected", wanted}, {"got", fmt::format("{}: {}", with_code, observed.text)}}};
  if (is_waiting && !expect.has(key))
    failure.details.emplace_back("fix", "say /approve or /deny next, or expect `status: awaiting_approval`");
  return failure;
}

std::vector<Failure> check_expectations(const Step& step, const Observed& observed) {
  return Checker(step, observed).run();
}

}  // namespace confab::cases
