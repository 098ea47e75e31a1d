#include "log/history/operator_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <limits>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>

#include "log/conversations/conversations.hpp"

namespace confab {
namespace {

constexpr std::string_view operator_entry_prefix = "desk/act/";
/// The number of the newest entry. Each write expects it, which puts those of several nodes in one order.
constexpr const char* last_operator_entry_key = "desk/last";

/// Numbers grow, and are at least the time in milliseconds, so that an imported record fits in with the store's own.
std::string operator_entry_id(std::int64_t number) {
  return fmt::format("{:019}", std::numeric_limits<std::int64_t>::max() - number);
}

std::string operator_entry_key(std::string_view id) { return fmt::format("{}{}", operator_entry_prefix, id); }

std::string encode_operator_entry(const OperatorEntry& entry) {
  Json fields{{"at", entry.time.time_since_epoch().count()}, {"by", entry.by}, {"action", entry.act.action}};
  if (!entry.act.user.empty()) fields["user"] = entry.act.user;
  if (!entry.act.conversation.empty()) fields["conversation"] = entry.act.conversation;
  if (!entry.act.detail.empty()) fields["detail"] = entry.act.detail;
  if (!entry.act.people.empty()) fields["people"] = entry.act.people;
  if (entry.act.only_reads) fields["reads"] = true;
  if (!entry.error.empty()) fields["error"] = entry.error;
  if (entry.is_blanked) fields["blanked"] = true;
  return dump_json(fields);
}

/// An entry that an import has damaged must not stop operators or erasures, so it reads as an empty one.
OperatorEntry decode_operator_entry(const StateEntry& stored) {
  std::string id = stored.key.substr(operator_entry_prefix.size());
  try {
    const Json fields = parse_json(stored.value);
    return {.id = id,
            .time = Time(Duration(fields.at("at").get<std::int64_t>())),
            .by = fields.at("by"),
            .act = {.action = fields.at("action"),
                    .user = fields.value("user", ""),
                    .conversation = fields.value("conversation", ""),
                    .detail = fields.value("detail", ""),
                    .people = fields.value("people", std::vector<std::string>()),
                    .only_reads = fields.value("reads", false)},
            .error = fields.value("error", ""),
            .is_blanked = fields.value("blanked", false)};
  } catch (const std::exception&) {
    return {.id = std::move(id), .act = {.action = "unreadable"}};
  }
}

/// `change` returns whether it has changed the entry.
Task<> change_stored_entry(Store& store, const Scope& bot, StateEntry stored,
                           std::function<bool(OperatorEntry&)> change) {
  for (;;) {
    OperatorEntry entry = decode_operator_entry(stored);
    if (!change(entry)) co_return;
    const std::vector<StateWrite> writes{
        {bot, stored.key, encode_operator_entry(entry), StateWrite::Expected{stored.value}}};
    if (co_await store.write_state(writes)) co_return;
    std::optional<std::string> now = co_await store.read_state(bot, stored.key);
    if (!now) co_return;
    stored.value = std::move(*now);
  }
}

bool stands_for(const OperatorEntry& earlier, const OperatorEntry& later) {
  constexpr Duration recent = std::chrono::minutes(10);
  constexpr std::size_t most_people = 200;
  const auto what = [](const OperatorEntry& one) {
    return std::tie(one.by, one.act.action, one.act.user, one.act.conversation, one.act.detail, one.is_blanked);
  };
  return what(earlier) == what(later) && std::chrono::abs(later.time - earlier.time) < recent &&
         earlier.act.people.size() < most_people;
}

/// Returns whether any was new.
bool add_people(OperatorEntry& entry, const std::vector<std::string>& people) {
  const std::size_t before = entry.act.people.size();
  for (const std::string& person : people) {
    if (std::ranges::count(entry.act.people, person) == 0) entry.act.people.push_back(person);
  }
  return entry.act.people.size() > before;
}

Task<> change_operator_entry(Store& store, const Scope& bot, std::string key,
                             std::function<bool(OperatorEntry&)> change) {
  std::optional<std::string> value = co_await store.read_state(bot, key);
  if (value) co_await change_stored_entry(store, bot, {std::move(key), std::move(*value)}, std::move(change));
}

}  // namespace

Task<std::string> record_operator_act(Store& store, std::string bot, Time now, std::string by, OperatorAct act) {
  constexpr std::size_t recent_entries = 64;
  const Scope everyone{.bot = bot};
  const std::vector<std::string> people = std::exchange(act.people, {});
  OperatorEntry entry{.time = now, .by = std::move(by), .act = std::move(act)};
  add_people(entry, people);
  const auto gain_people = [&people](OperatorEntry& earlier) { return add_people(earlier, people); };
  for (std::int64_t taken = 0;;) {
    std::optional<std::string> last = co_await store.read_state(everyone, last_operator_entry_key);
    if (entry.act.only_reads) {
      for (const OperatorEntry& earlier : co_await read_operator_record(store, bot, std::nullopt, recent_entries)) {
        if (!stands_for(earlier, entry)) continue;
        if (!people.empty())
          co_await change_operator_entry(store, everyone, operator_entry_key(earlier.id), gain_people);
        co_return earlier.id;
      }
    }
    const Json before = parse_json(last.value_or("0"));
    if (before.is_number_integer()) taken = std::max(taken, before.get<std::int64_t>());
    const std::int64_t number = std::max<std::int64_t>(++taken, now.time_since_epoch().count());
    taken = number;
    std::string id = operator_entry_id(number);
    const std::vector<StateWrite> writes{
        {everyone, last_operator_entry_key, std::to_string(number), StateWrite::Expected{std::move(last)}},
        {everyone, operator_entry_key(id), encode_operator_entry(entry), StateWrite::Expected{}}};
    if (co_await store.write_state(writes)) co_return id;
  }
}

Task<> record_operator_error(Store& store, std::string bot, std::string id, std::string error) {
  const Scope everyone{.bot = std::move(bot)};
  co_await change_operator_entry(store, everyone, operator_entry_key(id), [&error](OperatorEntry& entry) {
    entry.error = error;
    return true;
  });
}

Task<std::vector<OperatorEntry>> read_operator_record(Store& store, std::string bot, std::optional<std::string> after,
                                                      std::size_t limit) {
  const Scope everyone{.bot = std::move(bot)};
  KeyRange range{.prefix = std::string(operator_entry_prefix)};
  if (after) range.after = operator_entry_key(*after);
  std::vector<OperatorEntry> entries;
  while (entries.size() < limit) {
    range.limit = limit - entries.size();
    const std::vector<StateEntry> page = co_await store.list_state(everyone, range);
    if (page.empty()) break;
    for (const StateEntry& stored : page) entries.push_back(decode_operator_entry(stored));
    range.after = page.back().key;
  }
  co_return entries;
}

Task<> blank_operator_record(Store& store, std::string bot, std::span<const std::string> owners) {
  const Scope everyone{.bot = std::move(bot)};
  const auto is_erased = [owners](const std::string& owner) { return std::ranges::count(owners, owner) > 0; };
  const auto blank = [&is_erased](OperatorEntry& entry) {
    const bool was_among_people = std::erase_if(entry.act.people, is_erased) > 0;
    if (is_erased(entry.act.user)) {
      entry.act.user.clear();
      entry.act.conversation.clear();
    } else if (!was_among_people) {
      return false;
    }
    entry.is_blanked = true;
    return true;
  };
  StateReader entries(store, everyone, std::string(operator_entry_prefix));
  while (const StateEntry* stored = co_await entries.next())
    co_await change_stored_entry(store, everyone, *stored, blank);
}

Task<bool> erase_old_operator_record(Store& store, std::string bot, Time before) {
  const Scope everyone{.bot = std::move(bot)};
  // An entry's number may be ahead of its time, by a millisecond for each that came at once. The next sweep takes it.
  const KeyRange old{
      .prefix = std::string(operator_entry_prefix),
      .after = operator_entry_key(operator_entry_id(std::max<std::int64_t>(0, before.time_since_epoch().count())))};
  for (bool has_erased = false;; has_erased = true) {
    std::vector<StateWrite> writes;
    for (StateEntry& stored : co_await store.list_state(everyone, old))
      writes.push_back({everyone, std::move(stored.key), std::nullopt});
    if (writes.empty()) co_return has_erased;
    co_await store.write_state(writes);
  }
}

}  // namespace confab
