#include "engine/turn/turn_span.hpp"

#include "models/request/call_spans.hpp"

namespace confab {

void begin_turn_span(TurnState& turn) {
  if (!turn.bot.tracer) return;
  const Span& span = turn.span = turn.bot.tracer->start("invoke_agent", turn.bot.config.name, turn.listener.trace);
  span.set("gen_ai.operation.name", std::string("invoke_agent"));
  span.set("gen_ai.agent.name", turn.bot.config.name);
  // Each owner may have a conversation of the same id.
  const Scope& scope = turn.conversation->scope();
  span.set("gen_ai.conversation.id", scope.owner + '/' + scope.conversation);
  span.set("user.id", turn.user.name);
  span.set("confab.turn", static_cast<std::int64_t>(turn.prompt.turn()));
  if (last_of<Recovery>(turn.records()) != nullptr) span.set("confab.recovered", true);
}

void end_turn_span(const TurnState& turn, const Outcome& outcome) {
  const Span& span = turn.span;
  if (!span.is_recording()) return;
  span.set("confab.status", std::string(to_string(outcome.status)));
  if (!outcome.model.empty()) span.set("confab.model", outcome.model);
  const Config& config = turn.bot.config;
  for (const ModelConfig& entry : config.models) {
    if (entry.model.name == (outcome.model.empty() ? config.default_model : outcome.model))
      span.set("gen_ai.provider.name", ModelService::of(entry.provider->name, entry.options).provider);
  }
  if (span.takes_content()) {
    const Message reply(Role::assistant, outcome.text);
    span.set_content("gen_ai.input.messages", messages_for_span(span, turn.prompts));
    if (!outcome.text.empty())
      span.set_content("gen_ai.output.messages",
                       messages_for_span(span, {&reply, 1}, outcome.error ? "error" : "stop"));
  }
  span.end(outcome.error);
}

}  // namespace confab
