#include "common/limit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace confab::spending {
namespace {

constexpr double billion = 1e9;

std::int64_t whole(double number) { return std::llround(std::clamp(number, 0.0, static_cast<double>(Amount::most))); }

}  // namespace

Amount Amount::of(const Usage& usage, const Model& model) {
  return {whole(static_cast<double>(usage.input_tokens) + static_cast<double>(usage.output_tokens)),
          whole(model.price.value_or(Price{}).of(usage) * billion)};
}

Option Limit::option(std::string name, std::string help) {
  return Option::object(
      std::move(name), std::move(help),
      {Option::integer("tokens", "Input and output tokens together.").between(0, 1e15),
       Option::number("money", "In the currency of the models' prices.").between(0, billion),
       Option::choice("per", "The calendar's period.", {"day", "month"}).required(),
       Option::choice("for", "Whether it counts all calls, or each user's.", {"bot", "user"}).defaults_to("bot")});
}

Limit Limit::read(const Options& options, const std::vector<Model>& models) {
  const bool is_money = options.has("money");
  if (is_money == options.has("tokens")) options.refuse("money", "give either `tokens` or `money` here");
  const auto unpriced = std::ranges::find_if(models, [](const Model& model) { return !model.price; });
  if (is_money && unpriced != models.end()) {
    options.refuse("money", fmt::format("money cannot be counted, since the model `{}` has no price; give it one "
                                        "(`price: {{input: 0, output: 0}}` if it is free), or count `tokens`",
                                        unpriced->name));
  }
  const bool is_shared = options.text("for") == "bot" || options.text("for") == "all";
  return {is_money, is_money ? whole(options.number("money") * billion) : options.integer("tokens"),
          options.text("per") == "day" ? Period::day : Period::month, is_shared ? StateScope::bot : StateScope::user};
}

std::string Limit::format(std::int64_t part) const {
  if (!is_money) return fmt::format("{} tokens", part);
  std::string text = fmt::format("{:.6f}", static_cast<double>(part) / billion);
  const std::size_t through_cents = text.size() - 4;
  text.resize(std::max(through_cents, text.find_last_not_of('0') + 1));
  return text;
}

std::string Limit::describe(const std::string& user) const {
  return fmt::format("{} a {} for {}", format(size), period == Period::day ? "day" : "month",
                     scope == StateScope::bot ? everyone : user);
}

}  // namespace confab::spending
