#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <confab/error.hpp>
#include <confab/text.hpp>

#include "when.hpp"

namespace confab::reminders {
namespace {

constexpr std::array<std::string_view, 7> weekday_names{"sun", "mon", "tue", "wed", "thu", "fri", "sat"};
constexpr std::array<std::string_view, 12> month_names{"jan", "feb", "mar", "apr", "may", "jun",
                                                       "jul", "aug", "sep", "oct", "nov", "dec"};
constexpr std::string_view weekday_pattern = "(sun|mon|tue|wed|thu|fri|sat)(?:s|sday|nesday|r|rs|rsday|urday|day)?s?";
constexpr std::string_view month_pattern =
    "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?";

template <std::size_t size>
unsigned index_in(const std::array<std::string_view, size>& names, const std::string& name) {
  return static_cast<unsigned>(std::ranges::find(names, name) - names.begin());
}

/// Takes the phrases that it knows out of the text, in any order, and refuses what is left: nothing is guessed.
class WhenParser {
 public:
  explicit WhenParser(std::string_view words) : words_(shorten(words, 200)), rest_(words_) {
    std::ranges::transform(rest_, rest_.begin(),
                           [](unsigned char byte) { return static_cast<char>(std::tolower(byte)); });
    if (words.size() > words_.size()) refuse("it is too long");
    RE2::GlobalReplace(&rest_, R"(\p{Zs})", " ");
    RE2::GlobalReplace(&rest_, "\u2013", "-");
  }

  When parse() {
    when_.repeats = take("every|each");
    refuse_lookalikes();
    take_iso_date();
    take_time_of_day();
    take_amounts();
    take_weekdays();
    take_date();
    take_named_days();
    while (take("at|on|in|the|of|and|this|next|from now|o'clock")) continue;
    if (std::string unknown; RE2::PartialMatch(rest_, R"(([^\s,.]+))", &unknown))
      refuse(fmt::format("`{}` is not understood", unknown));
    check();
    return when_;
  }

 private:
  template <class... Captures>
  bool take(const std::string& pattern, Captures*... captures) {
    const RE2 phrase(fmt::format(R"(\b(?:{})\b)", pattern));
    return RE2::PartialMatch(rest_, phrase, captures...) && RE2::Replace(&rest_, phrase, " ");
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw Error(Errc::invalid_input, fmt::format("cannot read the time \"{}\": {}. Write it like \"in 20 minutes\", "
                                                 "\"tomorrow at 9:00\", \"2026-03-08 14:30\", "
                                                 "\"every weekday at 8:00\" or \"every 2 hours\", in local time",
                                                 words_, why));
  }

  /// Each would pass for another phrase: "at 8h" for 8 hours, "in 1:30" for a time of day, "3 month" for the 3rd.
  void refuse_lookalikes() const {
    if (RE2::PartialMatch(rest_, R"((?:\bat|^\s*day,?)\s+\d+\s*h)")) refuse("a time of day takes a colon, not `h`");
    if (RE2::PartialMatch(rest_, R"(\bin\s+\d+[:.]\d)")) refuse("it takes whole numbers, as in 1 hour 30 minutes");
    if (RE2::PartialMatch(rest_, R"(^\s*(?:in\s+)?(?:\d+|an?|one) ?months?\b)")) refuse("it cannot count months");
  }

  void take_iso_date() {
    RE2::Replace(&rest_, R"((\d)t(\d))", R"(\1 \2)");
    int year = 0;
    unsigned month = 0;
    unsigned day = 0;
    if (!take(R"((\d{4})-(\d\d?)-(\d\d?))", &year, &month, &day)) return;
    when_.year.emplace(year);
    when_.month.emplace(month);
    when_.day.emplace(day);
  }

  void take_time_of_day() {
    int hour = 0;
    std::string minute;
    std::string second;
    std::string half;
    RE2::Replace(&rest_, R"(([ap])\.m\.?)", R"(\1m)");
    RE2::Replace(&rest_, R"(\bnoon\b)", "12:00");
    RE2::Replace(&rest_, R"(\bmidnight\b)", "0:00");
    if (!take(R"((\d\d?)(?:[:.](\d\d))?\s*([ap])m)", &hour, &minute, &half) &&
        !take(R"((\d\d?)[:.](\d\d)(?::(\d\d))?)", &hour, &minute, &second) && !take(R"(at\s+(\d\d?))", &hour)) {
      return;
    }
    const int minutes = std::stoi('0' + minute);
    const int seconds = std::stoi('0' + second);
    if (hour > (half.empty() ? 23 : 12) || minutes > 59 || seconds > 59) refuse("there is no such time of day");
    if (!half.empty()) hour = hour % 12 + (half == "p" ? 12 : 0);
    when_.time_of_day = std::chrono::hours(hour) + std::chrono::minutes(minutes) + std::chrono::seconds(seconds);
  }

  void take_amounts() {
    if (RE2::PartialMatch(rest_, R"(\d[.,]\d+\s*[smhdw]|\.\d)"))
      refuse("it takes whole numbers, as in 1 hour 30 minutes");
    RE2::Replace(&rest_, R"(\bhalf an hour\b)", "30 minutes");
    if (when_.repeats) RE2::Replace(&rest_, R"(\b(?:second|other)\s+(minute|hour|day|week)\b)", R"(2 \1)");
    RE2::Replace(&rest_, R"(\blast day\b)", "last");
    RE2::GlobalReplace(&rest_, R"(\b(?:an?|one)\b)", "1");
    RE2::GlobalReplace(&rest_, R"((\d[hm])(\d))", R"(\1 \2)");
    const auto amount = [&](std::string_view unit, std::string_view short_forms) {
      int count = 0;
      if (take(fmt::format(R"((\d{{1,5}})\s*(?:{}s?|{}))", unit, short_forms), &count) && count == 0)
        refuse("an amount is zero");
      // A bare "second" is more likely the ordinal.
      return count == 0 && when_.repeats && unit != "second" && take(std::string(unit)) ? 1 : count;
    };
    when_.span = std::chrono::hours(amount("hour", "hrs?|h"));
    when_.span += std::chrono::minutes(amount("minute", "mins?|m"));
    when_.span += std::chrono::seconds(amount("second", "secs?|s"));
    const int weeks = amount("week", "w");
    const std::chrono::days days(7 * weeks + amount("day", "d"));
    if (days.count() == 0) return;
    if (when_.span.count() > 0) {
      when_.span += days;
    } else {
      when_.days = days;
    }
  }

  void take_weekdays() {
    for (std::string from, to; take(fmt::format(R"({0}\s*(?:-|to|through)\s*{0})", weekday_pattern), &from, &to);) {
      for (unsigned day = index_in(weekday_names, from); day != index_in(weekday_names, to); day = (day + 1) % 7)
        when_.weekdays.set(day);
      when_.weekdays.set(index_in(weekday_names, to));
    }
    when_.repeats = when_.repeats || RE2::PartialMatch(rest_, R"(\Bdays\b|weekends)");
    for (std::string name; take(std::string(weekday_pattern), &name);)
      when_.weekdays.set(index_in(weekday_names, name));
    if (take("weekdays?|workdays?")) when_.weekdays |= 0b0111110;
    if (take("weekends?")) when_.weekdays |= 0b1000001;
  }

  void take_date() {
    if (when_.year) return;
    if (std::string name; take(std::string(month_pattern), &name)) when_.month.emplace(index_in(month_names, name) + 1);
    if (int year = 0; when_.month && take(R"((\d{4}))", &year)) when_.year.emplace(year);
    if (take("last")) when_.day.emplace(31);
    // A bare number could as well be an hour.
    const bool takes_bare_number = when_.month || RE2::PartialMatch(rest_, R"(\bmonth)");
    if (unsigned day = 0;
        !when_.day && take(fmt::format(R"((\d\d?)(?:st|nd|rd|th){})", takes_bare_number ? "?" : ""), &day))
      when_.day.emplace(day);
  }

  void take_named_days() {
    const auto named = [&](const char* word, int days) {
      if (when_.days || !take(word)) return false;
      when_.days.emplace(days);
      return true;
    };
    if (!when_.repeats && (named("today", 0) || named("tomorrow", 1)) && !when_.time_of_day)
      when_.time_of_day = std::chrono::hours(9);
    if (named("daily", 1) || named("weekly", 7)) when_.repeats = true;
    if (when_.day && take("monthly|yearly|annually")) when_.repeats = true;
    if (when_.day && when_.repeats) take(when_.month ? "year" : "month");
  }

  void check() const {
    const bool names_days = when_.weekdays.any() || when_.day || when_.month;
    if (when_.span.count() > 0 && (names_days || when_.days || when_.time_of_day))
      refuse("hours and minutes do not go with a day or a time of day");
    if (when_.span.count() == 0 && !names_days && !when_.days && !when_.time_of_day) refuse("it names no time");
    if (when_.days && names_days &&
        !(when_.repeats && when_.days->count() % 7 == 0 && when_.weekdays.count() == 1 && !when_.day))
      refuse("it names the day twice");
    if (when_.month && !when_.day) refuse("it names no day of the month");
    if (when_.repeats && when_.year) refuse("a date with a year cannot repeat");
    if (!when_.repeats && when_.weekdays.count() > 1) refuse("several days need `every`");
    if (!when_.day) return;
    const std::chrono::year leap_year(2024);
    const std::chrono::year_month_day date(when_.year.value_or(leap_year), when_.month.value_or(std::chrono::January),
                                           *when_.day);
    if (!date.ok()) refuse("there is no such date");
    if (when_.year && when_.weekdays.any() && !when_.weekdays[std::chrono::weekday(date).c_encoding()])
      refuse("that date is on another day of the week");
    if (!when_.year && when_.weekdays.any()) refuse("it names the day twice");
  }

  std::string words_;
  std::string rest_;
  When when_;
};

}  // namespace

When When::parse(std::string_view words) { return WhenParser(words).parse(); }

}  // namespace confab::reminders
