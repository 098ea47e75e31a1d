#include "log/conversations/index_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "base/json_writer.hpp"
#include "base/strings.hpp"

namespace confab::index_keys {
namespace {

/// In milliseconds, and beyond the year 9999 either way.
constexpr Duration::rep far_future = 999'999'999'999'999;
constexpr std::size_t day_size = 10;
const std::string any_owned_prefix = prefix + "of/";

void set_entries(const Scope& conversation, const ListPlace& where, const std::optional<std::string>& value,
                 std::vector<StateWrite>& writes) {
  const Scope bot{.bot = conversation.bot};
  const std::string rank = rank_of(conversation, where.time);
  writes.push_back({bot, all_prefix + rank, value});
  writes.push_back({bot, owned_prefix(conversation) + rank, value});
  if (where.awaits_approval) writes.push_back({bot, parked_prefix + rank, value});
}

JsonWriter& begin_place(JsonWriter& out, const ListPlace& where) {
  out.begin_object().field("time", where.time.time_since_epoch().count());
  return out.field_if_set("parked", where.awaits_approval);
}

}  // namespace

std::string name_of(const Scope& conversation) {
  return JsonWriter().begin_array().value(conversation.owner).value(conversation.conversation).end_array().take();
}

std::string names_of(const Scope& owner) { return JsonWriter().begin_array().value(owner.owner).take() + ','; }

std::string rank_of(const Scope& conversation, Time time) { return rank_of(name_of(conversation), time); }

std::string rank_of(std::string_view name, Time time) {
  const Duration::rep age = far_future - std::clamp(time.time_since_epoch().count(), -far_future, far_future);
  return fmt::format("{:016}/{}", age, name);
}

Time time_in(std::string_view rank) {
  Duration::rep age = 0;
  std::from_chars(rank.begin(), rank.end(), age);
  return Time(Duration(far_future - age));
}

Scope conversation_in(const std::string& bot, std::string_view key) {
  const Json name = parse_json(key.substr(key.find('[')));
  return {bot, name.at(0).get<std::string>(), name.at(1).get<std::string>()};
}

bool names_conversation(std::string_view key) {
  return includes(key) && key.ends_with(']') && !key.starts_with(spent_prefix) && !key.starts_with(sums_prefix);
}

// A key has no room for a third id.
std::string owned_prefix(const Scope& owner) { return any_owned_prefix + digest(owner.owner, 16) + '/'; }

std::string encode(const ListPlace& where) {
  JsonWriter out;
  return begin_place(out, where).end_object().take();
}

ListPlace decode_place(std::string_view value) {
  const Json fields = parse_json(value);
  return {Time(Duration(fields.value("time", Duration::rep{0}))), fields.value("parked", false)};
}

void enter(const Scope& conversation, const ListPlace& where, std::vector<StateWrite>& writes) {
  set_entries(conversation, where, "true", writes);
}

void leave(const Scope& conversation, const ListPlace& where, std::vector<StateWrite>& writes) {
  set_entries(conversation, where, std::nullopt, writes);
}

StateWrite mark_recent(const Scope& conversation, const ListPlace& where, Seq revision) {
  JsonWriter out;
  begin_place(out, where).field("seq", revision).end_object();
  return {{.bot = conversation.bot}, recent_prefix + name_of(conversation), out.take()};
}

StateWrite mark_pinned(const Scope& conversation, bool is_pinned) {
  StateWrite mark{{.bot = conversation.bot}, pinned_prefix + name_of(conversation)};
  if (is_pinned) mark.value = "true";
  return mark;
}

StateWrite mark_due(const Scope& conversation, Seq revision) {
  return {{.bot = conversation.bot}, due_prefix + name_of(conversation), std::to_string(revision)};
}

StateWrite mark_spent(const Scope& owner, std::string_view key) {
  const std::string_view day = key.substr(key.find('/') + 1, day_size);
  return {{.bot = owner.bot}, fmt::format("{}{}/{}", spent_prefix, day, owner.owner), "true"};
}

DayAndName split_daily(std::string_view key) {
  key.remove_prefix(key.find('/', prefix.size()) + 1);
  return {std::string(key.substr(0, day_size)), std::string(key.substr(std::min(day_size + 1, key.size())))};
}

}  // namespace confab::index_keys
