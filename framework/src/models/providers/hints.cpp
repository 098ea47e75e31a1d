#include "models/providers/hints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>

namespace confab {
namespace {

constexpr const char* effort_name = "reasoning_effort";
constexpr const char* summary_name = "reasoning_summary";

Json::json_pointer pointer_to(std::string_view place) { return Json::json_pointer(std::string(place)); }

/// Where `word` first stands in `text` with no letter or digit next to it.
std::size_t find_word(std::string_view text, std::string_view word) {
  const auto is_letter_at = [text](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  std::size_t at = text.find(word);
  while (at != std::string_view::npos && ((at > 0 && is_letter_at(at - 1)) || is_letter_at(at + word.size()))) {
    at = text.find(word, at + 1);
  }
  return at;
}

}  // namespace

HintPlanner::HintPlanner(Protocol protocol, const KnownService& service, const Model& model, const Json& options)
    : protocol_(protocol),
      service_(service),
      model_name_(model.name),
      known_(find_known_model(model.id)),
      has_tool_choice_(!options.value("tool_choice", Json()).is_null()) {
  for (const Hint& hint : known_hints()) {
    if (hint.binds_as_option || place_of(hint).empty()) continue;
    const Json::json_pointer place = pointer_to(place_of(hint));
    if (options.contains(place) && !options.at(place).is_null())
      from_options_[std::string(hint.name)] = options.at(place);
  }
}

Json HintPlanner::wanted_by(const Request& request) const {
  Json wanted = from_options_;
  const auto add = [&wanted](const char* name, const auto& value) {
    if (value) wanted[name] = *value;
  };
  const Sampling& sampling = request.sampling;
  add("temperature", sampling.temperature);
  add("top_p", sampling.top_p);
  add("frequency_penalty", sampling.frequency_penalty);
  add("presence_penalty", sampling.presence_penalty);
  add("seed", sampling.seed);
  if (!sampling.stop.empty()) wanted["stop"] = sampling.stop;
  add(effort_name, sampling.reasoning_effort);
  // In the other protocols, reasoning comes unasked.
  if (protocol_ == Protocol::responses) add(summary_name, sampling.reasoning_summary);
  if (!request.tools.empty()) add("parallel_tool_calls", sampling.parallel_tool_calls);
  add("prompt_cache_key", sampling.prompt_cache_key);
  add("safety_identifier", sampling.safety_identifier);
  return wanted;
}

std::string_view HintPlanner::place_of(const Hint& hint) const {
  for (const auto& [name, place] : service_.moved_hints) {
    if (protocol_ == Protocol::chat && name == hint.name) return place;
  }
  return hint.places.at(static_cast<std::size_t>(protocol_));
}

bool HintPlanner::is_taken(const Hint& hint, bool is_reasoning) const {
  if (place_of(hint).empty() || is_listed(hint.name, service_.refused_hints)) return false;
  if (!known_) return true;
  if (hint.name == effort_name || hint.name == summary_name) return known_->reasoning != KnownModel::Reasoning::never;
  return !hint.is_sampling || known_->temperature == KnownModel::Taken::always ||
         (known_->temperature == KnownModel::Taken::without_reasoning && !is_reasoning);
}

bool HintPlanner::settle_effort(Json& wanted, bool must_not_reason, HintPlan& plan) const {
  const Json effort = wanted.contains(effort_name) ? wanted[effort_name] : Json();
  if (must_not_reason) {
    if (effort == "none") return false;
    wanted[effort_name] = "none";
    plan.passed_over.push_back(fmt::format(
        "reasoning is off, since {} takes tools only without it here; `provider: openai-responses` allows both",
        model_name_));
    return false;
  }
  const bool is_too_low = protocol_ == Protocol::messages
                              ? effort == "none" || effort == "minimal"
                              : effort == "none" && known_ && known_->reasoning == KnownModel::Reasoning::always;
  if (is_too_low && !(known_ && known_->reasoning == KnownModel::Reasoning::never)) {
    wanted[effort_name] = "low";
    plan.passed_over.push_back(fmt::format("`{}` is sent as `low`, since {} does not take `{}`", effort_name,
                                           model_name_, effort.get<std::string>()));
    return true;
  }
  return effort.is_null() ? known_ && known_->reasons_by_default() : effort != "none";
}

void HintPlanner::write(const Hint& hint, const Json& value, Json& changes) const {
  Json& field = changes[pointer_to(place_of(hint))];
  if (protocol_ != Protocol::messages || hint.name != "parallel_tool_calls") {
    field = value;
    return;
  }
  field = !value.get<bool>();
  if (!has_tool_choice_) changes["tool_choice"]["type"] = "auto";
}

HintPlan HintPlanner::plan(Json wanted, HintSet refused, bool must_not_reason) const {
  HintPlan plan;
  if (wanted.is_null() && !must_not_reason) return plan;
  const bool is_reasoning = settle_effort(wanted, must_not_reason, plan);
  Json changes;
  HintSet next_bit = 1;
  for (const Hint& hint : known_hints()) {
    const HintSet bit = std::exchange(next_bit, next_bit << 1U);
    const std::string name(hint.name);
    if (!wanted.contains(name)) continue;
    const bool is_option = from_options_.contains(name);
    if ((refused & bit) == 0 && is_taken(hint, is_reasoning)) {
      plan.sent |= bit;
      if (!is_option || from_options_[name] != wanted[name]) write(hint, wanted[name], changes);
      continue;
    }
    if (is_option) changes[pointer_to(place_of(hint))] = nullptr;
    plan.passed_over.push_back(fmt::format("`{}` is not sent, since {} {}", name, model_name_,
                                           (refused & bit) != 0 ? "refuses it" : "does not take it"));
  }
  if (!changes.is_null()) plan.changes = dump_json(changes);
  return plan;
}

HintSet HintPlanner::blamed_by(std::string_view refusal, HintSet sent) const {
  const std::string words = boost::to_lower_copy(std::string(refusal));
  HintSet blamed = 0;
  std::size_t earliest = std::string_view::npos;
  HintSet next_bit = 1;
  for (const Hint& hint : known_hints()) {
    const HintSet bit = std::exchange(next_bit, next_bit << 1U);
    if ((sent & bit) == 0) continue;
    const std::string_view place = place_of(hint);
    std::size_t at = find_word(words, place.substr(place.rfind('/') + 1));
    for (const std::string_view alias : hint.aliases) {
      at = std::min(at, find_word(words, boost::to_lower_copy(std::string(alias))));
    }
    if (at >= earliest) continue;
    earliest = at;
    blamed = bit;
  }
  return blamed;
}

}  // namespace confab
