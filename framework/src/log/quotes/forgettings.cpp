#include "log/quotes/forgettings.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "log/quotes/sought.hpp"
#include "log/quotes/stored_facts.hpp"

namespace confab {
namespace {

/// Each is looked for in every old reply. Notes and results need none to lose a fact.
constexpr std::size_t max_traces = 256;
/// The turn that forgets a fact may name it once more in its reply.
constexpr Duration longest_parting_turn = std::chrono::minutes(10);

Forgetting decode_forgetting(const Json& json) {
  using Digests = std::vector<std::uint32_t>;
  return {stored_time(json, "at"),
          json.value("plugin", ""),
          json.value("id", std::uint64_t{0}),
          stored_time(json, "made"),
          marks_in(json),
          {json.value("words", Digests()), json.value("rare", Digests()), json.value("sentences", std::size_t{1})}};
}

Json encode_forgetting(const Forgetting& one) {
  Json json{{"at", to_stored_time(one.at)}, {"plugin", one.plugin}, {"id", one.id}};
  if (one.made != Time()) json["made"] = to_stored_time(one.made);
  put_marks(json, one.turns);
  if (!one.trace.words.empty())
    json.update({{"words", one.trace.words}, {"rare", one.trace.rare}, {"sentences", one.trace.sentences}});
  return json;
}

}  // namespace

Time Forgetting::since() const {
  Time first = made;
  for (const TurnMark& mark : turns) first = std::min(first, mark.time);
  return first;
}

bool Forgetting::is_of(const QuoteSource& fact) const {
  return fact.plugin == plugin && fact.number == id && fact.time == made;
}

bool Forgetting::came_from(const Message& message) const {
  return std::ranges::any_of(turns, [&message](const TurnMark& mark) { return mark.is_at(message); });
}

std::string_view Forgetting::end_user() const {
  const std::size_t slash = plugin.find('/');
  return slash == std::string::npos ? std::string_view() : std::string_view(plugin).substr(slash + 1);
}

Forgettings Forgettings::decode(const std::optional<std::string>& stored) {
  Forgettings decoded;
  if (!stored) return decoded;
  for (const Json& one : parse_json(*stored)) decoded.list.push_back(decode_forgetting(one));
  return decoded;
}

std::optional<std::string> Forgettings::encode() const {
  if (list.empty()) return std::nullopt;
  Json json = Json::array();
  for (const Forgetting& one : list) json.push_back(encode_forgetting(one));
  return dump_json(json);
}

void Forgettings::add(Forgetting forgetting) {
  forgetting.at = std::max(forgetting.at, latest() + Duration(1));
  list.push_back(std::move(forgetting));
  if (list.size() > max_traces) list[list.size() - max_traces - 1].trace = {};
}

bool Forgettings::cover(const Message& message, std::optional<std::string_view> end_user) const {
  const Duration leeway = message.role() == Role::user ? Duration(0) : longest_parting_turn;
  return Sought(*this, message.fields().time - leeway, message.fields().time, end_user).is_in(message.text());
}

bool Forgettings::void_summary(const Record& summary) const {
  const Summary& body = *summary.as<Summary>();
  if (latest() <= body.forgotten) return false;
  if (list.size() > max_traces && list[list.size() - max_traces - 1].at > body.forgotten) return true;
  return std::ranges::any_of(list, [&](const Forgetting& one) {
    return one.at > body.forgotten && (summary.time >= one.since() || has_traces(body.text, std::array{&one.trace}));
  });
}

Task<Forgettings> read_forgettings(Store& store, const Scope& conversation) {
  const Scope owner{.bot = conversation.bot, .owner = conversation.owner};
  co_return Forgettings::decode(co_await store.read_state(owner, Forgettings::key));
}

}  // namespace confab
