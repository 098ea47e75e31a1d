#include "facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/trim_all.hpp>
#include <cmath>
#include <confab/error.hpp>
#include <confab/search.hpp>
#include <map>
#include <nlohmann/json.hpp>

namespace confab::memory {
namespace {

constexpr std::string_view key = "facts";
constexpr std::size_t compared_bytes = 8192;

std::string as_line(const Fact& fact) { return fmt::format("\n[{}] {}", fact.id, fact.text); }

/// By id.
std::map<std::int64_t, double> relevance(const std::vector<Fact>& facts, std::string_view message) {
  const std::set<std::string> asked = search_words(shorten(message, compared_bytes));
  std::map<std::string, std::vector<std::int64_t>> holders;
  for (const Fact& fact : facts) {
    for (const std::string& word : search_words(fact.text)) {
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

Task<std::vector<Fact>> Facts::all() const {
  Json stored = co_await state_.get(key);
  std::vector<Fact> facts;
  for (const Json& fact : stored["facts"]) facts.push_back({fact.at("id"), fact.at("text")});
  co_return facts;
}

Task<std::int64_t> Facts::add(std::string text, std::size_t most) const {
  boost::trim_fill_if(text, " ", boost::is_any_of(" \t\r\n\v\f"));
  if (text.empty()) throw Error(Errc::invalid_input, "the fact is empty");
  std::int64_t id = 0;
  co_await state_.update(key, [&](Json& stored) {
    if (stored.is_null()) stored = {{"next", 1}, {"facts", Json::array()}};
    Json& facts = stored["facts"];
    const auto known =
        std::find_if(facts.begin(), facts.end(), [&](const Json& fact) { return fact.at("text") == text; });
    id = known != facts.end() ? known->at("id") : stored.at("next");
    if (known != facts.end()) return;
    if (facts.size() >= most) {
      throw Error(Errc::refused,
                  fmt::format("only {} facts can be kept; forget one that matters less, then try again", most));
    }
    facts.push_back({{"id", id}, {"text", text}});
    stored["next"] = id + 1;
  });
  co_return id;
}

Task<> Facts::remove(std::int64_t id) const {
  co_await state_.update(key, [id](Json& stored) {
    Json& facts = stored["facts"];
    const auto found = std::find_if(facts.begin(), facts.end(), [id](const Json& fact) { return fact.at("id") == id; });
    if (found == facts.end())
      throw Error(Errc::not_found, fmt::format("there is no fact {}; list them to see their numbers", id));
    facts.erase(found);
  });
}

std::string as_lines(const std::vector<Fact>& facts) {
  std::string lines;
  for (const Fact& fact : facts) lines += as_line(fact);
  return lines;
}

std::vector<Fact> most_relevant(std::vector<Fact> facts, std::string_view message, std::size_t max_bytes) {
  if (as_lines(facts).size() <= max_bytes) return facts;
  std::map<std::int64_t, double> scores = relevance(facts, message);
  std::ranges::sort(facts, std::greater(), [&scores](const Fact& fact) { return std::pair(scores[fact.id], fact.id); });
  std::vector<Fact> chosen;
  for (Fact& fact : facts) {
    const std::size_t bytes = as_line(fact).size();
    if (bytes > max_bytes) continue;
    max_bytes -= bytes;
    chosen.push_back(std::move(fact));
  }
  std::ranges::sort(chosen, {}, &Fact::id);
  return chosen;
}

}  // namespace confab::memory
