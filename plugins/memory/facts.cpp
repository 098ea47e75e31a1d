#include "facts.hpp"

#include <date/date.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <confab/search.hpp>
#include <confab/text.hpp>
#include <map>
#include <nlohmann/json.hpp>

#include "common/zone.hpp"

namespace confab::memory {
namespace {

constexpr std::size_t compared_bytes = 8192;

std::string label_of(const Fact& fact) { return fmt::format("[{}] ", fact.id); }

std::size_t line_bytes(const Fact& fact) {
  constexpr std::size_t date_bytes = std::string_view(" (said 2026-03-01)").size();
  return 1 + label_of(fact).size() + fact.text().size() + (fact.is_learned ? date_bytes : 0);
}

/// By id.
std::map<std::int64_t, double> relevance(const std::vector<Fact>& facts, std::string_view message) {
  const std::set<std::string> asked = search_words(shorten(message, compared_bytes));
  std::map<std::string, std::vector<std::int64_t>> holders;
  for (const Fact& fact : facts) {
    for (const std::string& word : search_words(fact.text())) {
      if (asked.contains(word)) holders[word].push_back(fact.id);
    }
  }
  std::map<std::int64_t, double> scores;
  for (const auto& [word, ids] : holders) {
    for (const std::int64_t id : ids)
      scores[id] += std::log(static_cast<double>(facts.size()) / static_cast<double>(ids.size()));
  }
  return scores;
}

}  // namespace

std::string day_of(Time time, const std::string& zone) { return date::format("%F", time + offset_at(time, zone)); }

QuotingText& add_lines(QuotingText& text, const std::vector<Fact>& facts, const std::string& zone,
                       Provenance provenance) {
  for (const Fact& fact : facts) {
    text.add(&fact == &facts.front() ? "" : "\n").add(label_of(fact)).quote(fact.passage);
    if (!fact.is_learned || !fact.origin) continue;
    text.add(" (said ").add(day_of(fact.origin->time, zone));
    if (provenance == Provenance::date_and_place)
      text.add(fmt::format(" in {}, message {}", dump_json(fact.origin->conversation), fact.origin->number));
    text.add(")");
  }
  return text;
}

std::vector<Fact> most_relevant(std::vector<Fact> facts, std::string_view message, std::size_t max_bytes) {
  std::size_t total = 0;
  for (const Fact& fact : facts) total += line_bytes(fact);
  if (total <= max_bytes) return facts;
  std::map<std::int64_t, double> scores = relevance(facts, message);
  std::ranges::sort(facts, std::greater(), [&scores](const Fact& fact) { return std::pair(scores[fact.id], fact.id); });
  std::vector<Fact> chosen;
  for (Fact& fact : facts) {
    const std::size_t bytes = line_bytes(fact);
    if (bytes > max_bytes) continue;
    max_bytes -= bytes;
    chosen.push_back(std::move(fact));
  }
  std::ranges::sort(chosen, {}, &Fact::id);
  return chosen;
}

}  // namespace confab::memory
