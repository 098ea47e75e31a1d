#include "bot/replay/counter.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "config/value.hpp"
#include "models/request/token_scale.hpp"

namespace confab::replay {
namespace {

const ModelConfig* entry_named(const Config& config, const std::string& name) {
  const auto found = std::ranges::find(config.models, name, [](const ModelConfig& one) { return one.model.name; });
  return found != config.models.end() ? &*found : nullptr;
}

/// The same for the models that share a cache's rules.
std::string service_of(const ModelConfig& entry) {
  std::string service = entry.provider->name;
  for (const char* option : {"url", "cache"}) {
    if (const auto value = Value::of(entry.options).child(option)) service += ' ' + value->identity;
  }
  return service + ' ';
}

/// As the recorded `Measure` has it.
std::int64_t estimate_as_measured(const Request& request, const Tokenizer* tokenizer) {
  Request fixed{.system = request.system, .tools = request.tools, .output = request.output};
  std::erase_if(fixed.tools, [](const auto& tool) { return tool->description == recorded_tool_description; });
  std::int64_t tokens = count_fixed_tokens(fixed, tokenizer);
  for (const Message& message : request.messages) tokens += count_tokens(message, tokenizer);
  return tokens;
}

bool is_near(double one, double other, double share) { return std::abs(one - other) <= share * other; }

}  // namespace

Evidence::KnownModel& Counter::known(const std::string& id) {
  if (const auto found = evidence_.models.find(id); found != evidence_.models.end()) return found->second;
  std::shared_ptr<const Tokenizer> tokenizer;
  for (const Config* config : {&config_, &first_}) {
    for (const ModelConfig& entry : config->models) {
      if (entry.model.id == id) tokenizer = entry.tokenizer;
    }
  }
  return evidence_.models.emplace(id, Evidence::KnownModel{TokenGauge(tokenizer != nullptr), tokenizer}).first->second;
}

std::pair<std::string, Evidence::KnownModel*> Counter::counted_as(const Model& model, const Evidence::Anchor* anchor) {
  Evidence::KnownModel& own = known(model.id);
  if (own.gauge.has_learned() || own.tokenizer) return {model.id, &own};
  auto other = anchor != nullptr ? evidence_.models.find(anchor->recorded_model) : evidence_.models.end();
  if (other == evidence_.models.end())
    other = std::ranges::find_if(evidence_.models, [](const auto& one) { return one.second.gauge.has_learned(); });
  const bool borrows = other != evidence_.models.end();
  evidence_.doubts.borrowed_counts[model.name] = borrows ? other->first : "";
  return borrows ? std::pair(other->first, &other->second) : std::pair(model.id, &own);
}

std::int64_t Counter::count_text(const Model& model, std::string_view text) {
  Evidence::KnownModel& counting = *counted_as(model, nullptr).second;
  return std::max<std::int64_t>(std::llround(counting.gauge.count(size_of_text(text, counting.tokenizer.get()))), 1);
}

/// The size of the recorded request over that of this one; nothing if they are the same. The file may have changed
/// since. Only a turn's last request is measured, so the others are taken to differ as the one before them did.
std::optional<double> Counter::drift_of(const Question& question, const Tokenizer* tokenizer) {
  const RecordedTurn& turn = question.turn;
  std::int64_t& drift = trails_[turn.conversation].drift;
  const std::int64_t estimate = estimate_as_measured(question.request, tokenizer);
  if (question.reply == turn.replies.size() - 1 && turn.end && turn.end->measure &&
      turn.end->measure->tokenizer == counting_name(tokenizer)) {
    drift = turn.end->measure->estimated - estimate;
    const bool has_unlisted = std::ranges::count(question.request.tools, unlisted_tools_name, &ToolSpec::name) > 0;
    if (has_unlisted && turn.end->fill && turn.end->fill->fingerprint.count == question.request.messages.size() &&
        turn.end->fill->summary == 0 && std::abs(drift) > 2)
      evidence_.unlisted_tool_tokens = std::max<std::int64_t>(evidence_.unlisted_tool_tokens + drift, 0);
  }
  if (std::abs(drift) <= 2 + estimate / 500) return std::nullopt;
  return std::max(static_cast<double>(estimate + drift) / static_cast<double>(estimate), 0.01);
}

/// A chat template that has no place for tools drops them without a word. That shows where they are most of a request.
void Counter::test_for_dropped_tools(const Question& question) {
  const Request& request = question.request;
  const std::optional<TurnEnd>& end = question.turn.end;
  Evidence::KnownModel& model = known(question.model.id);
  if (model.drops_tools || request.tools.empty() || request.messages.size() > 3 || question.turn.replies.size() != 1 ||
      question.recorded->model != question.model.name || !end || !end->measure)
    return;
  // Else the tools may have been added to the file since.
  const auto estimate = static_cast<double>(estimate_as_measured(request, model.tokenizer.get()));
  if (!is_near(static_cast<double>(end->measure->estimated), estimate, 0.05)) return;

  const Outline outline = outline_of(request, model.counting(), {}, sizes_);
  TokenGauge usual(model.tokenizer != nullptr);
  const double tools = usual.count(outline.tools);
  const double rest = usual.count(outline.whole) - tools;
  if (tools < rest) return;
  model.drops_tools = static_cast<double>(question.recorded->usage.input_tokens) < rest + tools / 4;
  // What it has learned so far was of other sizes.
  if (model.drops_tools == true) model.gauge = usual;
}

bool Counter::learn_from(const Question& question, const Outline& outline, Sent& sent, Evidence::Anchor& anchor) {
  const Call& call = *question.recorded;
  const ModelConfig* entry = entry_named(first_, call.model);
  anchor.recorded_model = entry != nullptr ? entry->model.id : call.model;
  Evidence::KnownModel& model = known(anchor.recorded_model);
  const bool is_same_model = anchor.recorded_model == question.model.id;
  const Size size = is_same_model ? outline.whole : outline_of(question.request, model.counting(), {}, sizes_).whole;
  auto tokens = static_cast<double>(call.usage.input_tokens);

  std::optional<double> drift;
  if (question.reply) {
    drift = drift_of(question, model.tokenizer.get());
    tokens /= drift.value_or(1);
    ++evidence_.doubts.reported_calls;
    if (drift || !is_same_model) ++evidence_.doubts.drifted_calls;
    // The less alike the two requests are, the less the report says of this one.
    model.gauge.learn(size, tokens, 1 + tokens * (drift ? 0.03 + std::abs(std::log(*drift)) / 2 : 0.01));
    // What a few more messages have added tells the rates of text apart far better than whole requests do.
    const double added = tokens - sent.reported;
    if (!drift && is_same_model && outline.extends && sent.reported > 0 && added >= 0)
      model.gauge.learn(size - outline.shared, added, 1.5 + added * 0.03);
  } else if (!is_same_model || !is_near(model.gauge.count(size), tokens, 0.15)) {
    anchor.recorded_model.clear();
    return false;
  }
  anchor.correction = tokens / std::max(model.gauge.count(size), 1e-6);
  return !drift && is_same_model;
}

Repetition Counter::repetition_in(const Question& question, const Outline& outline, const Sent& sent, TokenGauge& gauge,
                                  double tokens) {
  const double correction = tokens / std::max(gauge.count(outline.whole), 1e-6);
  const Duration own_age = std::max(question.time - sent.time, Duration::zero());
  std::optional<Duration> age =
      prompts_.note(outline.fixed_digest ^ std::hash<std::string>()(question.model.id), question.time);
  if (sent.fixed_digest == outline.fixed_digest) age = std::min(age.value_or(own_age), own_age);
  if (!age) return {};
  Repetition repetition{correction * gauge.count(outline.fixed), *age};
  if (outline.shared.of[Size::messages] == 0) return repetition;
  repetition.history = correction * gauge.count(outline.shared - outline.fixed);
  repetition.history_age = own_age;
  return repetition;
}

void Counter::apply_cache(const Question& question, const Repetition& repetition, bool is_as_recorded, Usage& usage) {
  const ModelConfig& entry = *entry_named(config_, question.model.name);
  const std::string service = service_of(entry);
  CacheHabits& of_service = evidence_.caches.try_emplace(service, entry).first->second;
  CacheHabits& of_model = evidence_.caches.try_emplace(service + entry.model.id, entry).first->second;
  if (&config_ == &first_ && question.recorded != nullptr && question.recorded->model == question.model.name &&
      (is_as_recorded || question.reply)) {
    // In proportion, where the recorded request had another size.
    Usage seen = question.recorded->usage;
    const double scale = static_cast<double>(usage.input_tokens) / static_cast<double>(seen.input_tokens);
    for (std::int64_t* tokens : {&seen.input_tokens, &seen.cached_input_tokens, &seen.cache_write_tokens})
      *tokens = std::llround(static_cast<double>(*tokens) * scale);
    of_service.learn(repetition, seen);
    of_model.learn(repetition, seen);
  }
  const CacheHabits& habits = of_model.has_learned() ? of_model : of_service;
  habits.apply(repetition, usage);
  Evidence::Doubts& doubts = evidence_.doubts;
  auto& unseen = habits.never_serves() ? doubts.caches_absent : doubts.caches_assumed;
  (habits.has_served() ? doubts.caches_seen : unseen).insert(question.model.name);
}

Counter::Count Counter::count(const Question& question) {
  Sent alone;
  Sent& sent = question.reply ? trails_[question.turn.conversation].by_model[question.model.id] : alone;
  const bool is_first = &config_ == &first_;
  if (is_first && question.reply && question.recorded != nullptr) test_for_dropped_tools(question);
  const Counting own_way = known(question.model.id).counting();
  if (own_way.drops_tools && !question.request.tools.empty())
    evidence_.doubts.dropping_tools.insert(question.model.name);
  Outline outline = outline_of(question.request, own_way, sent.tail, sizes_);
  Evidence::Anchor own{.reply = question.reply,
                       .service_and_model = service_of(*entry_named(config_, question.model.name)) + question.model.id,
                       .digest = outline.digest};
  const bool is_as_recorded = is_first && question.recorded != nullptr && learn_from(question, outline, sent, own);

  const auto twin = std::ranges::find_if(evidence_.anchors, [&](const Evidence::Anchor& other) {
    return other.reply == own.reply && (own.reply || other.digest == own.digest);
  });
  const Evidence::Anchor* anchor = twin != evidence_.anchors.end() ? &*twin : nullptr;
  if (is_first) anchor = &own;
  const auto [id, counting] = counted_as(question.model, anchor);
  if (counting->tokenizer.get() != own_way.tokenizer)
    outline = outline_of(question.request, {counting->tokenizer.get(), own_way.drops_tools}, sent.tail, sizes_);
  if (outline.whole.of[Size::tool_lists] > 0 && counting->gauge.has_learned() && !counting->gauge.has_seen_tools())
    evidence_.doubts.unseen_tool_tokens += counting->gauge.count(outline.tools);
  const double correction = anchor != nullptr && anchor->recorded_model == id ? anchor->correction : 1;
  double tokens = std::max(counting->gauge.count(outline.whole) * correction, 1.0);
  const bool is_unchanged = !is_first && anchor != nullptr && anchor->digest == own.digest &&
                            anchor->service_and_model == own.service_and_model;
  if (is_unchanged) tokens = static_cast<double>(anchor->usage.input_tokens);

  const Repetition repetition = repetition_in(question, outline, sent, counting->gauge, tokens);
  own.repeated = repetition.total();
  own.usage.input_tokens = std::llround(tokens);
  apply_cache(question, repetition, is_as_recorded, own.usage);
  if (is_as_recorded) own.usage = question.recorded->usage;
  if (is_unchanged && is_near(own.repeated, anchor->repeated, 0.02)) own = *anchor;

  sent = {std::move(outline.tail), outline.fixed_digest, question.time, is_as_recorded ? tokens : 0};
  const Count count{own.usage, std::max<std::int64_t>(std::llround(own.repeated), own.usage.cached_input_tokens),
                    !is_unchanged};
  if (is_first) evidence_.anchors.push_back(std::move(own));
  return count;
}

}  // namespace confab::replay
