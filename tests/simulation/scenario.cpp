#include "simulation/scenario.hpp"

#include <charconv>

namespace confab::simulation {
namespace {

constexpr std::int64_t max_output = 200;

std::string model_entry(std::string_view name, std::string_view provider, std::int64_t window, std::string_view more) {
  return fmt::format(
      "  {0}: {{provider: {1}, url: 'http://model.invalid/v1', model: {0}, max_context: {2}, max_output: {3}{4}}}\n",
      name, provider, window, max_output, more);
}

std::string model_entries(Dice& dice, std::int64_t window) {
  const auto providers = {"openai-chat", "anthropic", "openai-responses"};
  const char* const first = dice.pick(providers);
  const char* const second = dice.pick(providers);
  std::string entries = model_entry("first", first, window, dice.pick({"", ", fallback: [second]"}));
  entries += model_entry("second", second, window, dice.pick({"", "", ", tools: false"}));
  return entries + model_entry("scribe", "openai-chat", 16000, "");
}

std::string plugin_entries(Dice& dice) {
  return dice.pick({
      "[unruly]",
      "[unruly, clock, {trim: {max_messages: 6}}]",
      "[{summarize: {above_tokens: 150, keep_turns: 1, model: scribe}}, unruly]",
      "[unruly, {trim: {max_messages: 8}}, {route: {timezone: UTC, rules: [{matches: '[0369]#', model: second}]}}]",
      "[{budget: {timezone: UTC, limits: [{tokens: 1000000000, per: day}]}}, unruly, {rollback: false}]",
      "[unruly, {record_tools: {exclude: [look], max_result_bytes: 200}}, {trim: {max_messages: 4, cut_to: 1}}]",
      "[{memory: {search: false}}, unruly, {trim: false}]",
      "[{memory: {search: false, learn: scribe, learn_every: 2}}, unruly]",
      "[{memory: {search: false}}, {summarize: {above_tokens: 400, keep_turns: 1, model: scribe}}, unruly]",
  });
}

}  // namespace

std::optional<std::string> Errand::id() const {
  return has_id ? std::optional(fmt::format("m{}", number)) : std::nullopt;
}

std::optional<std::size_t> errand_in(std::string_view text) {
  const std::size_t end = text.rfind('#');
  if (end == std::string_view::npos || end == 0) return std::nullopt;
  const std::size_t start = text.rfind('#', end - 1);
  if (start == std::string_view::npos) return std::nullopt;
  std::size_t number = 0;
  const auto read = std::from_chars(text.data() + start + 1, text.data() + end, number);
  return read.ec == std::errc() ? std::optional(number) : std::nullopt;
}

std::string filler(Dice& dice, std::size_t words) {
  std::string text;
  for (; words > 0; --words) {
    text += dice.pick({" the", " river", " keeps", " what", " it", " carries,", " \"slowly\"", " año", "\nand"});
  }
  return text;
}

Scenario::Scenario(Dice& dice, std::string_view store) {
  const auto window = dice.pick<std::int64_t>({1500, 16000});
  room = window - max_output;
  yaml = fmt::format("name: bot\nsystem: Be brief.\nstore: {{type: {}, path: /simulated/store}}\n", store);
  yaml += "users: {ana: {timezone: UTC}, bo: {timezone: UTC}}\nmodels:\n" + model_entries(dice, window);
  yaml += "plugins: " + plugin_entries(dice) + "\n";
  has_handoff = dice.percent(25);
  if (has_handoff) yaml.insert(yaml.rfind(']'), ", {handoff: {tool: false}}");
  if (dice.percent(30)) yaml += "embeddings: {url: 'http://model.invalid/v1', model: embedder}\n";
  has_memory = yaml.find("{memory:") != std::string::npos;

  const std::size_t count = dice.between(1, 3);
  const bool has_visitor = yaml.find("{budget:") != std::string::npos;
  if (has_visitor) {
    yaml +=
        "visitors: {origins: ['https://shop.invalid'], tools: [look, wire], budget: [{tokens: 1000000000, per: "
        "day}], secret: signs-the-identities-of-visitors-0123}\n";
  }
  const std::string second = has_visitor ? "web-visitor:bo" : "bo";
  for (std::size_t at = 0; at < count; ++at)
    conversations.push_back({at == 1 ? second : "ana", fmt::format("c{}", at)});
  const auto add = [&](std::size_t conversation, std::size_t words) -> Errand& {
    const std::size_t number = errands.size();
    return errands.emplace_back(number, conversation, fmt::format("#{}#{}", number, filler(dice, words)));
  };
  for (std::size_t left = dice.between(3, dice.percent(10) ? 24 : 8); left > 0; --left) {
    const std::size_t words = dice.percent(3) ? 1500 : dice.below(40);
    Errand& errand = add(dice.below(count), words);
    errand.has_id = dice.percent(80);
    if (dice.percent(10)) errand.images = dice.pick<std::size_t>({1, 6, 60});
    if (dice.percent(15)) errand.file = dice.below(4);
  }
  has_archivist = dice.percent(40);
  if (dice.percent(15)) settings = {.output = OutputFormat{R"({"type":"array","items":{"type":"string"}})"}};
  if (dice.percent(4)) errands[dice.below(errands.size())].is_poison = true;
  if (dice.percent(50)) {
    for (Errand& errand : errands) errand.steers = !errand.is_poison && dice.percent(80);
    has_second_node = dice.percent(30);
  }
  for (std::size_t at = 0; at < count; ++at) add(at, 3).is_last = true;
  has_chat_ui = dice.percent(30);
  for (std::size_t left = has_chat_ui ? dice.between(2, 6) : 0; left > 0; --left)
    add(count, dice.below(20)).has_id = false;

  // Each seed leaves some kinds of fault out, so that the others get further.
  const auto sometimes = [&](std::size_t most) { return dice.percent(60) ? dice.between(1, most) : 0; };
  weather = {sometimes(8), sometimes(5), sometimes(60), sometimes(60), sometimes(12)};
  stormy_lives = dice.between(1, 6);
}

}  // namespace confab::simulation
