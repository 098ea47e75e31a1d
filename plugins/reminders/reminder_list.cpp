#include "reminder_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace confab::reminders {
namespace {

constexpr std::string_view list_key = "list";
constexpr const char* wake_up_prefix = "due/";

Time time_in(const Json& milliseconds) { return Time(Duration(milliseconds.get<std::int64_t>())); }

Reminders decode_reminders(const Json& stored) {
  if (stored.is_null()) return {};
  Reminders reminders{.last_number = stored.at("last_number")};
  for (const Json& one : stored.at("pending")) {
    reminders.pending.push_back({one.at("number"), one.at("key"), one.at("text"), one.at("when"),
                                 time_in(one.at("due")), one.at("to"), one.at("topic"), one.at("author")});
  }
  return reminders;
}

Json encode_reminders(const Reminders& reminders) {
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
  }
  return {{"last_number", reminders.last_number}, {"pending", std::move(pending)}};
}

}  // namespace

Task<Reminders> ReminderList::read() const { co_return decode_reminders(co_await of_user_.get(list_key)); }

Task<> ReminderList::change(std::function<void(Reminders&)> edit) const {
  Reminders reminders;
  co_await of_user_.update(list_key, [&](Json& stored) {
    reminders = decode_reminders(stored);
    edit(reminders);
    std::ranges::sort(reminders.pending, {}, [](const Reminder& one) { return std::pair(one.due, one.number); });
    // A person who has been erased stays so.
    if (reminders.last_number > 0) stored = encode_reminders(reminders);
  });
  if (reminders.pending.empty()) co_return;
  const std::int64_t soonest = reminders.pending.front().due.time_since_epoch().count();
  const std::string key = fmt::format("{}{:016}/{}", wake_up_prefix, soonest, user_);
  const Json wake_up{{"at", soonest}, {"erase_with", user_}};
  co_await of_bot_.set(key, wake_up);
}

Task<std::optional<WakeUp>> first_wake_up(State of_bot) {
  const auto page = co_await of_bot.list({.prefix = wake_up_prefix, .limit = 1});
  if (page.empty()) co_return std::nullopt;
  const auto& [key, value] = page.front();
  co_return WakeUp{key, time_in(value.at("at")), value.at("erase_with")};
}

}  // namespace confab::reminders
