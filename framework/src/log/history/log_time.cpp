#include "log/history/log_message.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>
#include <charconv>
#include <chrono>
#include <cmath>
#include <confab/error.hpp>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "base/time.hpp"

namespace confab {
namespace {

/// As `bare_name` gives them, the most telling first.
// clang-format off
constexpr std::array<std::string_view, 30> time_names{
    "time", "timestamp", "timestampms", "timestamputc", "dateunixtime", "ts", "originserverts", "datetime", "sentat",
    "senddate", "datesent", "sent", "createdat", "createtime", "creationtime", "createdtime", "createdon",
    "createddate", "creationdate", "datecreated", "createdutc", "created", "insertedat", "postedat", "receivedat",
    "date", "updatedat", "updatetime", "updated", "modifiedat"};
// clang-format on

/// `createdAt`, `created_at` and `Created At` are one name.
std::string bare_name(std::string key) {
  std::erase_if(key, [](unsigned char byte) { return std::isalnum(byte) == 0; });
  return boost::algorithm::to_lower_copy(key);
}

/// Seconds, milliseconds, microseconds or nanoseconds. From 1980 to 2286 their ranges lie far apart, and outside them
/// a number is something else, such as 20260301 or a spreadsheet's count of days.
std::optional<Time> from_epoch(double number) {
  constexpr double year_1980 = 315'532'800e3;
  constexpr double year_2286 = 1e13;
  for (const double milliseconds : {number * 1e3, number, number / 1e3, number / 1e6}) {
    if (milliseconds >= year_1980 && milliseconds < year_2286) return Time(Duration(std::llround(milliseconds)));
  }
  return std::nullopt;
}

/// Takes a written time apart, in whatever order its pieces come, and leaves the judging of them to `parse_time`.
class WrittenTime {
 public:
  explicit WrittenTime(std::string_view text) : rest_(boost::algorithm::to_lower_copy(std::string(text))) {}

  std::optional<Time> read() {
    static const RE2 odd_space(R"(\p{Zs})");
    static const RE2 compact(R"(^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d))");
    static const RE2 idle(R"(\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(?:at|of|utc|gmt)\b|[\s,.\-]+)");
    RE2::GlobalReplace(&rest_, odd_space, " ");
    RE2::Replace(&rest_, compact, R"(\1-\2-\3 \4:\5:\6)");
    const std::string clock = take_clock();
    const std::string date = take_date();
    RE2::GlobalReplace(&rest_, idle, "");
    return rest_.empty() ? parse_time(date + clock) : std::nullopt;
  }

 private:
  template <class... Captures>
  bool take(const RE2& piece, Captures*... captures) {
    return RE2::PartialMatch(rest_, piece, captures...) && RE2::Replace(&rest_, piece, " ");
  }

  /// With its offset. A zone's name counts for nothing after an offset, and is not understood without one.
  std::string take_clock() {
    static const RE2 clock(R"((?:t|\b)(\d\d?)(:\d\d(?::\d\d)?)(?:[.,](\d+))? ?(?:([ap])\.?m\b\.?)? ?(?:z\b|utc|gmt)? ?)"
                           R"((?:([+-]\d\d?(?::?\d\d)?)\b ?(?:\([^)]*\)|\[[^\]]*\]|[a-z]{3,5}$)?)?)");
    int hour = 0;
    std::string minutes;
    std::string fraction;
    std::string half;
    std::string offset;
    if (!take(clock, &hour, &minutes, &fraction, &half, &offset)) return "";
    if (!half.empty() && hour <= 12) hour = (hour % 12) + (half == "p" ? 12 : 0);
    return fmt::format(" {}{}{}{}{}", hour, minutes, fraction.empty() ? "" : ".", fraction, offset);
  }

  std::string take_date() {
    static const RE2 year_first(R"(\b(\d{4})[-/.](\d\d?)[-/.](\d\d?)\b)");
    static const RE2 year_last(R"(\b(\d\d?)([-/.])(\d\d?)[-/.](\d{4})\b)");
    static const RE2 month_name(R"(\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)");
    static const RE2 whole_year(R"(\b(\d{4})\b)");
    static const RE2 day_number(R"(\b(\d\d?)(?:st|nd|rd|th)?\b)");
    int year = 0;
    int month = 0;
    int day = 0;
    if (std::string word; take(year_last, &day, &word, &month, &year)) {
      // With points the day comes first everywhere. Otherwise only a number past 12 tells.
      if (word != "." && day <= 12 && month <= 12 && day != month) return "";
      if (month > 12) std::swap(day, month);
    } else if (take(month_name, &word) && take(whole_year, &year) && take(day_number, &day)) {
      month = static_cast<int>(std::string_view("janfebmaraprmayjunjulaugsepoctnovdec").find(word) / 3) + 1;
    } else if (!take(year_first, &year, &month, &day)) {
      return "";
    }
    return fmt::format("{:04}-{}-{}", year, month, day);
  }

  std::string rest_;
};

std::optional<Time> time_in_text(std::string_view text) {
  constexpr std::size_t longest = 100;
  if (text.empty() || text.size() > longest) return std::nullopt;
  double number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size())
    return from_epoch(number);
  const std::optional<Time> time = parse_time(text);
  return time ? time : WrittenTime(text).read();
}

std::optional<Time> time_in_value(const Json& value) {
  if (value.is_number()) return from_epoch(value.get<double>());
  if (value.is_string()) return time_in_text(trimmed(value.get_ref<const std::string&>()));
  // As MongoDB, Firestore and Protocol Buffers write one.
  for (const char* key : {"$date", "$numberLong", "_seconds", "seconds"}) {
    if (value.contains(key)) return time_in_value(value[key]);
  }
  return std::nullopt;
}

/// As programs write a time that they do not have.
bool is_unset(const Json& value) {
  return value.is_null() || value.is_boolean() || value == 0 ||
         (value.is_string() && is_blank(value.get_ref<const std::string&>()));
}

struct NamedTime {
  /// Its place in `time_names`, or past them.
  std::size_t rank = 0;
  const std::string* key = nullptr;
  const Json* value = nullptr;
};

Error unreadable_time(const NamedTime& time) {
  return {Errc::invalid_input,
          fmt::format(R"({} is {}, which is not one certain date and time; write it as "2026-03-01T09:30:00Z", or as )"
                      "seconds or milliseconds since 1970",
                      excerpt(dump_json(*time.key), 80), excerpt(dump_json(*time.value), 80))};
}

/// Such a message would outlast any `retention`. A day's grace allows for a local time that was read as UTC.
bool is_yet_to_come(Time time) {
  return time > std::chrono::floor<Duration>(std::chrono::system_clock::now()) + std::chrono::days(1);
}

/// For a key that is not among `time_names`.
bool looks_like_time(const std::string& key, const Json& value) {
  static const RE2 date_and_time(R"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d.{0,20})");
  static const RE2 timely_name("(?i:time|date|epoch|_at$|_ts$)|[a-z]At$");
  if (value.is_string() && RE2::FullMatch(value.get_ref<const std::string&>(), date_and_time)) return true;
  return RE2::PartialMatch(key, timely_name) && time_in_value(value);
}

}  // namespace

std::optional<Time> time_in(const Json& value) {
  const std::optional<Time> time = time_in_value(value);
  return time && !is_yet_to_come(*time) ? time : std::nullopt;
}

std::optional<Time> logged_time(const Json& object) {
  if (!object.is_object()) return std::nullopt;
  std::vector<NamedTime> named;
  const auto gather = [&named](const Json& holder) {
    for (const auto& [key, value] : holder.get_ref<const Json::object_t&>()) {
      if (key == "role" || key == "content" || is_unset(value)) continue;
      const auto rank = static_cast<std::size_t>(std::ranges::find(time_names, bare_name(key)) - time_names.begin());
      if (rank < time_names.size() || looks_like_time(key, value))
        named.insert(std::ranges::upper_bound(named, rank, {}, &NamedTime::rank), {rank, &key, &value});
    }
  };
  gather(object);
  const auto metadata = object.find("metadata");
  if (metadata != object.end() && metadata->is_object()) gather(*metadata);
  if (named.empty()) return std::nullopt;

  const NamedTime& best = named.front();
  if (best.rank == time_names.size()) {
    throw Error(Errc::invalid_input,
                fmt::format(R"({} holds a time, but may not say when this was written; rename it "time" if it does, )"
                            "and else remove it",
                            excerpt(dump_json(*best.key), 80)));
  }
  for (const NamedTime& candidate : named) {
    // Only `time` may be something else: how long a reply took, or a time of day.
    if (candidate.rank == time_names.size() || (&candidate != &best && best.rank > 0)) break;
    std::optional<Time> time = time_in_value(*candidate.value);
    if (&candidate != &best && candidate.value->is_string() && best.value->is_string() &&
        time_names.at(candidate.rank) == "date") {
      time = time_in_text(fmt::format("{} {}", candidate.value->get<std::string>(), best.value->get<std::string>()));
    }
    if (time && is_yet_to_come(*time)) {
      throw Error(Errc::invalid_input,
                  fmt::format("{} is {}, which is in the future; correct it, or remove it",
                              excerpt(dump_json(*candidate.key), 80), excerpt(dump_json(*candidate.value), 80)));
    }
    if (time) return time;
  }
  throw unreadable_time(best);
}

}  // namespace confab
