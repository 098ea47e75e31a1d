#include "cases/take.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/value.hpp"

namespace confab::cases {
namespace {

bool holds_text(const Value& value, const std::string& text) {
  const auto* scalar = std::get_if<std::string>(&value.scalar);
  return (scalar != nullptr && scalar->find(text) != std::string::npos) ||
         std::ranges::any_of(value.children, [&text](const auto& child) { return holds_text(*child.second, text); });
}

}  // namespace

std::vector<std::string> model_names_in(const Config& config) {
  std::vector<std::string> names;
  names.reserve(config.models.size());
  for (const ModelConfig& entry : config.models) names.push_back(entry.model.name);
  return names;
}

bool lacks_variable(const Config& config, const Options& options) {
  const Value& value = Value::of(options);
  return std::ranges::any_of(config.unset_variables, [&value](const std::string& name) {
    // A made-up port is too short to tell from other text.
    const auto made_up = value.file->variables.values.find(name);
    return made_up != value.file->variables.values.end() && made_up->second.size() > 5 &&
           holds_text(value, made_up->second);
  });
}

void Take::stop(Failure failure, bool breaks_off) {
  if (trouble) return;
  failure.turn = turn();
  trouble = std::move(failure);
  broke_off = breaks_off;
}

void Take::throw_if_stopped() const {
  // With this code, nothing is tried again and no other model takes over.
  if (trouble) throw Error(Errc::invalid_input, stopped);
}

void Take::give_up(std::string what, std::vector<std::pair<std::string, std::string>> details, bool breaks_off) {
  stop({step != nullptr ? step->position : script.position, std::move(what), std::move(details)}, breaks_off);
  throw Error(Errc::invalid_input, stopped);
}

void Take::refuse_as_stale(std::string_view why, std::vector<std::pair<std::string, std::string>> details) {
  details.emplace_back("fix", "if that is as you meant it, run again with --record");
  give_up(fmt::format("the recording is stale: {}", why), std::move(details));
}

void Take::require_reachable(std::string_view what, const Config& config, const Options& options) {
  const std::string fault = fmt::format("{} must be asked, since no recording answers for it", what);
  if (!may_ask) give_up(fault, {{"fix", "run without --offline, and keep the answer with --record"}});
  if (!lacks_variable(config, options)) return;
  give_up(fault, {{"not set", fmt::to_string(fmt::join(config.unset_variables, ", "))},
                  {"fix", "set what it needs; after one run with --record, the case needs no key"}});
}

}  // namespace confab::cases
