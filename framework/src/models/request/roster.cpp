#include "models/request/roster.hpp"

#include <fmt/format.h>

#include "config/known_models.hpp"

namespace confab {
namespace {

/// The file's `max_output` stands, unless it was meant for a larger window and would crowd out the request.
void set_window(Model& model, const ModelConfig& entry, std::int64_t tokens) {
  const bool follows_window = (entry.output_is_guessed && entry.context_is_guessed) ||
                              (tokens < entry.model.max_context && entry.model.max_output > tokens / 2);
  model.max_context = tokens;
  model.max_output = follows_window ? default_max_output(tokens) : entry.model.max_output;
}

/// Unless the file says: if its provider can send them, and it is known to or `is_listed` as one that does.
bool reads_pdfs(const ModelConfig& entry, const Provider& provider, bool is_listed) {
  if (entry.options.has("pdf")) return entry.options.boolean("pdf");
  return provider.rules().max_pdf_bytes != 0 && entry.model.vision && (is_listed || find_known_model(entry.model.id));
}

}  // namespace

std::string describe_factory_fault(const std::string& name) {
  const Error error = Error::from(std::current_exception());
  return error.code() == Errc::invalid_config ? error.what() : fmt::format("{}: {}", name, error.what());
}

Roster::Roster(Environment& environment, const Config& config)
    : environment_(environment), config_(config), asking_(environment) {
  for (const ModelConfig& entry : config.models) {
    listed_.push_back(entry.model);
    if (entry.context_is_guessed) unknown_.push_back(&entry);
  }
}

void Roster::connect(std::vector<std::string> other_faults, std::function<void(ReadyModel&)> on_limits) {
  std::vector<std::string> faults = std::move(other_faults);
  on_limits_ = std::move(on_limits);
  for (const ModelConfig& entry : config_.models) {
    ReadyModel& ready = models_.emplace_back(ReadyModel{
        .model = entry.model, .retries = entry.retries, .cooldown = entry.cooldown, .tokenizer = entry.tokenizer});
    ready.find_silent_room = [this, &entry] { return keep_to_silent_window(entry); };
    try {
      ready.provider = entry.provider->create(environment_, ready.model, entry.options);
      if (config_.tracing) ready.service = ModelService::of(entry.provider->name, entry.options);
      Model model = entry.model;
      model.pdf = reads_pdfs(entry, *ready.provider, false);
      if (model.pdf && ready.provider->rules().max_pdf_bytes == 0)
        entry.options.refuse("pdf", "this provider cannot send PDFs; leave `pdf` out, and the model gets their text");
      if (model.price && !model.price->cache_write)
        model.price->cache_write = model.price->input * ready.provider->cache_write_factor();
      replace(model);
    } catch (...) {
      faults.push_back(describe_factory_fault(entry.model.name));
    }
  }
  if (!faults.empty()) throw Error(Errc::invalid_config, environment_.redact(fmt::to_string(fmt::join(faults, "\n"))));
}

void Roster::replace(const Model& model) {
  const auto listed = std::ranges::find(listed_, model.name, &Model::name);
  ReadyModel& ready = models_[static_cast<std::size_t>(listed - listed_.begin())];
  *listed = ready.model = model;
  if (on_limits_) on_limits_(ready);
}

void Roster::set_limits(const ModelConfig& entry, const ModelLimits& limits) {
  Model changed = get(entry.model.name).model;
  if (limits.max_context != 0) set_window(changed, entry, limits.max_context);
  if (entry.output_is_guessed && limits.max_output != 0)
    changed.max_output = std::min(changed.max_output, limits.max_output);
  changed.vision = entry.model.vision && limits.vision;
  changed.pdf = reads_pdfs(entry, *get(entry.model.name).provider, limits.pdf);
  changed.tools = entry.model.tools && limits.tools;
  replace(changed);
}

Task<std::optional<std::int64_t>> Roster::keep_to_silent_window(const ModelConfig& entry) {
  const ReadyModel& ready = get(entry.model.name);
  const std::optional<std::int64_t> window = co_await ready.provider->look_up_silent_window();
  if (!window) co_return std::nullopt;
  const std::int64_t tokens = entry.context_is_guessed ? *window : std::min(*window, entry.model.max_context);
  if (tokens != ready.model.max_context) {
    Model changed = ready.model;
    set_window(changed, entry, tokens);
    replace(changed);
    if (!entry.context_is_guessed && tokens < entry.model.max_context) {
      environment_.log(LogLevel::warning,
                       fmt::format("{} has a window of {} tokens, not its max_context of {}, so confab keeps to that; "
                                   "raise the window (Ollama's is OLLAMA_CONTEXT_LENGTH), or leave max_context out",
                                   changed.name, tokens, entry.model.max_context));
    }
  }
  co_return ready.model.room();
}

const ReadyModel* Roster::find(std::string_view name) const {
  const auto found =
      std::ranges::find_if(models_, [name](const ReadyModel& ready) { return ready.model.name == name; });
  return found == models_.end() ? nullptr : &*found;
}

const ReadyModel& Roster::get(std::string_view name) const {
  if (const ReadyModel* found = find(name)) return *found;
  std::vector<std::string> names;
  names.reserve(listed_.size());
  for (const Model& listed : listed_) names.push_back(listed.name);
  throw Error(Errc::not_found, fmt::format("there is no model `{}`; choose one of: {}", name, fmt::join(names, ", ")));
}

Task<> Roster::find_limits() {
  if (!unknown_.empty() && environment_.clock().now() >= next_round_) {
    next_round_ = environment_.clock().now() + std::chrono::minutes(1);
    for (const ModelConfig* entry : std::exchange(unknown_, {})) asking_.spawn([this, entry] { return ask(*entry); });
  }
  if (first_round_is_over_) co_return;
  co_await asking_.join();
  first_round_is_over_ = true;
}

Task<> Roster::ask(const ModelConfig& entry) {
  try {
    const std::optional<ModelLimits> limits = co_await get(entry.model.name).provider->look_up_limits();
    if (limits) set_limits(entry, *limits);
    if (!limits || limits->max_context == 0) {
      environment_.log(LogLevel::notice,
                       fmt::format("the service does not give the window of {}, so {} tokens are assumed; set "
                                   "max_context to the real one",
                                   entry.model.name, entry.model.max_context));
    }
  } catch (const Error& error) {
    environment_.log(LogLevel::debug,
                     fmt::format("the limits of {} are not known yet: {}", entry.model.name, error.what()));
    unknown_.push_back(&entry);
  }
}

Task<> Roster::stop_asking() {
  asking_.cancel_all();
  co_await asking_.join();
}

Task<> Roster::close() {
  co_await stop_asking();
  for (const ReadyModel& ready : models_) co_await ready.provider->close();
}

}  // namespace confab
