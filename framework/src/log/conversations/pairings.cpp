#include "log/conversations/pairings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <confab/error.hpp>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "log/transcript/keys.hpp"

namespace confab {
namespace {

constexpr const char* asking_prefix = "asking/";
constexpr const char* admitted_prefix = "admitted/";
/// Past this, the oldest code makes way.
constexpr std::size_t most_asking = 100;

/// Of characters that nobody mistakes for one another.
std::string new_pairing_code(Environment& environment) {
  constexpr std::string_view alphabet = "23456789ABCDEFGHJKMNPQRSTUVWXYZ";
  std::string code(8, ' ');
  for (char& character : code) character = alphabet[environment.random() % alphabet.size()];
  return code;
}

Time stored_since(const Json& entry) { return Time(Duration(entry.value("since", Duration::rep{0}))); }

std::string person_in_words(const std::string& id, const std::string& name) {
  return name.empty() ? id : fmt::format("{} ({})", id, dump_json(name));
}

}  // namespace

Pairings::Pairings(Environment& environment, Store& store, const std::string& bot)
    : environment_(environment),
      store_(store),
      state_(store, {.bot = bot}, std::string(keys::plugin_prefix) + "(pairing)/") {}

Task<bool> Pairings::is_admitted(std::string id) const {
  const Json entry = co_await state_.get(admitted_prefix + id);
  co_return !entry.is_null();
}

Task<std::vector<Pairings::Entry>> Pairings::entries(std::string prefix) const {
  std::vector<Entry> all;
  for (KeyRange range{.prefix = std::move(prefix)};;) {
    const auto page = co_await state_.list(range);
    if (page.empty()) co_return all;
    for (const auto& [key, entry] : page)
      all.push_back(
          {key.substr(range.prefix.size()), entry.value("name", ""), entry.value("code", ""), stored_since(entry)});
    range.after = page.back().first;
  }
}

Task<std::optional<Pairings::Request>> Pairings::request(std::string id, std::string name) const {
  const Json earlier = co_await state_.get(asking_prefix + id);
  if (!earlier.is_null() && !has_expired(stored_since(earlier))) co_return std::nullopt;

  Request request{.code = new_pairing_code(environment_)};
  std::vector<Entry> asking = co_await entries(asking_prefix);
  std::ranges::sort(asking, std::ranges::greater(), &Entry::since);
  for (const Entry& other : asking) {
    if (other.id == id) continue;
    if (has_expired(other.since) || request.others + 1 == most_asking) {
      request.writes.push_back(state_.as_write(asking_prefix + other.id, nullptr));
    } else {
      ++request.others;
    }
  }
  const Duration::rep now = environment_.clock().now().time_since_epoch().count();
  request.writes.push_back(state_.as_write(
      asking_prefix + id, {{"code", request.code}, {"name", std::move(name)}, {"since", now}, {"erase_with", id}}));
  co_return request;
}

Task<std::string> Pairings::admit(std::string code_or_id) const {
  const std::vector<Entry> asking = co_await entries(asking_prefix);
  const auto found = std::ranges::find_if(asking, [&](const Entry& one) {
    return one.id == code_or_id || (boost::algorithm::iequals(one.code, code_or_id) && !has_expired(one.since));
  });
  const std::size_t colon = code_or_id.find(':');
  const bool is_id = colon != std::string::npos && is_plain_name(code_or_id.substr(0, colon), colon) &&
                     colon + 1 < code_or_id.size() && code_or_id.find_first_of(" *") == std::string::npos;
  if (found == asking.end() && !is_id) {
    throw Error(Errc::not_found,
                "nobody has that code: it is mistyped, used, or older than an hour; have them write again for a new "
                "one, or give an id such as telegram:123");
  }
  const Entry person = found == asking.end() ? Entry{.id = code_or_id} : *found;
  check_id("id", person.id);
  const std::vector<StateWrite> writes{
      state_.as_write(asking_prefix + person.id, nullptr),
      state_.as_write(admitted_prefix + person.id, {{"name", person.name}, {"erase_with", person.id}})};
  co_await store_.write_state(writes);
  co_return fmt::format("{} is admitted, from their next message on.", person_in_words(person.id, person.name));
}

Task<std::string> Pairings::revoke(std::string id) const {
  check_id("id", id);
  if (!co_await is_admitted(id)) {
    throw Error(Errc::not_found,
                "that id is not paired; give one from the list, with its channel's name, or take it out of `allow`");
  }
  co_await state_.set(admitted_prefix + id, nullptr);
  co_return fmt::format("{} is no longer admitted. Their history stays.", id);
}

Task<std::string> Pairings::list() const {
  std::vector<std::string> lines;
  for (const Entry& one : co_await entries(asking_prefix)) {
    if (!has_expired(one.since)) lines.push_back(fmt::format("{}  {}", one.code, person_in_words(one.id, one.name)));
  }
  for (const Entry& one : co_await entries(admitted_prefix))
    lines.push_back("admitted  " + person_in_words(one.id, one.name));
  if (lines.empty()) lines.emplace_back("Nobody is paired or asking. A stranger who writes to the bot gets a code.");
  co_return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace confab
