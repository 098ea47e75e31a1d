#include "fact_list.hpp"

#include <algorithm>
#include <confab/facts.hpp>
#include <confab/kept.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/characters.hpp"

namespace confab::memory {
namespace {

const char* how_it_came(const Fact& fact) {
  if (fact.is_learned) return "Learned";
  const bool is_of_first_release = fact.passage.source.time == Time();
  return fact.origin || is_of_first_release ? "Remembered" : "Corrected";
}

Task<std::vector<KeptItem>> facts_as_items(Context& context) {
  std::vector<KeptItem> items;
  for (const Fact& fact : co_await context.facts()->all()) {
    KeptItem item{.id = std::to_string(fact.id),
                  .text = fact.text(),
                  .detail = how_it_came(fact),
                  .source = fact.origin,
                  .goes_with_source = fact.is_learned};
    if (fact.passage.source.time != Time()) item.made = fact.passage.source.time;
    items.push_back(std::move(item));
  }
  std::ranges::reverse(items);
  co_return items;
}

Task<> correct_fact(Context& context, KeptItem item, std::string text) {
  if (count_characters(text) > 500) throw Error(Errc::invalid_input, "a fact has at most 500 characters; shorten it");
  co_await context.facts()->replace(std::stoll(item.id), std::move(text));
}

Task<> forget_fact(Context& context, KeptItem item) { co_await context.facts()->forget(std::stoll(item.id)); }

}  // namespace

void add_fact_list(PluginSetup& setup) {
  setup.add_kept_list({.name = "facts",
                       .title = "Facts",
                       .remove_label = "Forget",
                       .remove_effect = "The bot stops recalling this, and learned facts that say the same. Your own "
                                        "message stays in its conversation until you delete that.",
                       .items = facts_as_items,
                       .correct = correct_fact,
                       .remove = forget_fact});
}

}  // namespace confab::memory
