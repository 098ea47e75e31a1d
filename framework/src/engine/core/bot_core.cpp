#include "engine/core/bot_core.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "engine/window/document_forms.hpp"
#include "engine/window/turn_settings.hpp"
#include "log/transcript/operators_words.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {

BotCore::BotCore(Environment& bot_environment, Config bot_config, std::vector<Command> builtin_commands)
    : environment(bot_environment),
      config(std::move(bot_config)),
      assembly(environment, config, std::move(builtin_commands)) {}

Scope BotCore::scope_of(const Address& address) const {
  check_id("user", address.owner);
  check_id("conversation id", address.conversation);
  return {config.name, address.owner, address.conversation};
}

Error BotCore::presentable(const Error& error) const {
  return error.with_message(excerpt(environment.redact(error.what()), 2000));
}

Request BotCore::view(const Window& window) const {
  Request request{.system = config.system, .tools = assembly.tools.specs()};
  if (const auto* settings = last_of<TurnSettings>(window.open_turn)) apply_settings(*settings, request);
  if (window.summary) request.summary = window.summary->as<Summary>()->text;
  request.messages.reserve(window.history.size() + window.open_turn.size());
  request.messages.assign(window.history.begin(), window.history.end());
  std::ranges::move(view_of(window.open_turn, false), std::back_inserter(request.messages));
  mark_imitations(request.messages, assembly.handoff.has_value());
  return request;
}

std::pair<const ReadyModel&, std::string> BotCore::usual_model(const Window& window) const {
  if (const ReadyModel* chosen = assembly.models.find(window.checkpoint.chosen_model)) return {*chosen, "/model"};
  if (!config.default_model.empty()) return {assembly.models.get(config.default_model), "default"};

  // A reply is taken to be this long when prices are compared.
  constexpr std::int64_t typical_output = 300;
  const Request request = view(window);
  const Message* prompt = prompt_of(window.open_turn);
  const bool has_files = std::ranges::any_of(request.messages, has_attachments);
  const auto rank = [&](const Model& model) {
    const ReadyModel& ready = assembly.models.get(model.name);
    std::optional<Request> formed;
    if (has_files) give_forms(formed.emplace(request).messages, ready, window.checkpoint);
    const std::int64_t tokens = scale_for(window.checkpoint, ready).of(formed ? *formed : request);
    const bool is_unfit =
        (!model.vision && prompt != nullptr && prompt->has<Image>()) || (!model.tools && !request.tools.empty());
    const double cost = model.price.value_or(Price{}).of({.input_tokens = tokens, .output_tokens = typical_output});
    return std::tuple(is_unfit, has_files ? count_too_long(request.messages, ready) : 0,
                      std::max<std::int64_t>(tokens, model.room()) - model.room(), cost);
  };
  const Model& best = *std::ranges::min_element(assembly.models.listed(), {}, rank);
  return {assembly.models.get(best.name),
          std::get<2>(rank(best)) == 0 ? "auto: the cheapest that fits" : "auto: none fits, and it holds most"};
}

}  // namespace confab
