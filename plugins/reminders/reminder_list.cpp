#include "reminder_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "when.hpp"

namespace confab::reminders {
namespace {

constexpr std::string_view list_key = "list";
constexpr const char* wake_up_prefix = "due/";

Time time_in(const Json& milliseconds) { return Time(Duration(milliseconds.get<std::int64_t>())); }

Reminders decode_reminders(const Json& stored, const std::string& zone) {
  if (stored.is_null()) return {};
  Reminders reminders{.last_number = stored.at("last_number")};
  for (const Json& one : stored.at("pending")) {
    reminders.pending.push_back({one.at("number"), one.at("key"), one.at("text"), one.at("when"),
                                 time_in(one.at("due")), one.at("to"), one.at("topic"), one.at("author")});
    if (const auto source = one.find("source"); source != one.end()) {
      reminders.pending.back().source = QuoteSource{.owner = source->at("user"),
                                                    .conversation = source->at("conversation"),
                                                    .number = source->at("message"),
                                                    .time = time_in(source->at("time"))};
    }
  }
  const std::string old_zone = stored.at("zone");
  for (Reminder& one : reminders.pending) {
    if (old_zone != zone && When::parse(one.when).is_local()) one.due = same_local_time(one.due, old_zone, zone);
  }
  return reminders;
}

Json encode_reminders(const Reminders& reminders, const std::string& zone) {
  Json pending = Json::array();
  for (const Reminder& one : reminders.pending) {
    pending.push_back({{"number", one.number},
                       {"key", one.key},
                       {"text", one.text},
                       {"when", one.when},
                       {"due", one.due.time_since_epoch().count()},
                       {"to", one.to},
                       {"topic", one.topic},
                       {"author", one.author}});
    if (const std::optional<QuoteSource>& source = one.source) {
      pending.back()["source"] = {{"user", source->owner},
                                  {"conversation", source->conversation},
                                  {"message", source->number},
                                  {"time", source->time.time_since_epoch().count()}};
    }
  }
  return {{"last_number", reminders.last_number}, {"zone", zone}, {"pending", std::move(pending)}};
}

}  // namespace

Task<Reminders> ReminderList::read() const { co_return decode_reminders(co_await of_user_.get(list_key), zone_); }

Task<> ReminderList::change(std::function<void(Reminders&)> edit) const {
  Reminders reminders;
  co_await of_user_.update(list_key, [&](Json& stored) {
    reminders = decode_reminders(stored, zone_);
    edit(reminders);
    std::ranges::sort(reminders.pending, {}, [](const Reminder& one) { return std::pair(one.due, one.number); });
    // A person who has been erased stays so.
    if (reminders.last_number > 0) stored = encode_reminders(reminders, zone_);
  });
  if (reminders.pending.empty()) co_return;
  const std::int64_t soonest = reminders.pending.front().due.time_since_epoch().count();
  const std::string key = fmt::format("{}{:016}/{}", wake_up_prefix, soonest, user_);
  const Json wake_up{{"at", soonest}, {"zone", zone_}, {"erase_with", user_}};
  co_await of_bot_.set(key, wake_up);
}

Task<std::vector<WakeUp>> read_wake_ups(State of_bot, std::string after, std::size_t limit) {
  KeyRange range{.prefix = wake_up_prefix, .limit = limit};
  if (!after.empty()) range.after = std::move(after);
  std::vector<WakeUp> page;
  for (const auto& [key, value] : co_await of_bot.list(std::move(range)))
    page.push_back({key, time_in(value.at("at")), value.at("erase_with"), value.at("zone")});
  co_return page;
}

}  // namespace confab::reminders
