#include "log/explain/figures.hpp"

#include <fmt/format.h>

#include <charconv>
#include <confab/async.hpp>
#include <set>

#include "log/conversations/backfill.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/conversations/recent_marks.hpp"
#include "log/conversations/summing.hpp"
#include "log/explain/tally.hpp"

namespace confab {
namespace {

Figures figures_in(const Counts& counts) {
  const auto count = [&counts](std::string_view name) {
    const auto found = counts.find(name);
    return found != counts.end() ? found->second : 0;
  };
  Figures figures{.turns = count("turns"), .failures = count("failures")};
  Spending& spent = figures.spending;
  spent.calls = count("calls");
  spent.usage.input_tokens = count("input_tokens");
  spent.usage.cached_input_tokens = count("cached_input_tokens");
  spent.usage.output_tokens = count("output_tokens");
  spent.estimated_calls = count("estimated");
  if (count("priced") > 0) spent.cost = static_cast<double>(count("cost")) / cost_units;
  if (count("estimated_priced") > 0) spent.estimate.cost = static_cast<double>(count("estimated_cost")) / cost_units;
  for (const auto& [name, turns] : counts) {
    if (!name.starts_with(first_word_prefix)) continue;
    Duration::rep time = 0;
    std::from_chars(name.data() + first_word_prefix.size(), name.data() + name.size(), time);
    figures.first_words[Duration(time)] += turns;
  }
  return figures;
}

class FigureReader {
 public:
  FigureReader(Store& store, Scope bot, Time since, std::function<std::string(const std::string&)> person)
      : store_(store),
        bot_(std::move(bot)),
        earlier_(day_of(since - std::chrono::days(1)) + '~'),
        person_(std::move(person)) {}

  Task<> add_stored_sums() {
    StateReader sums(store_, bot_, index_keys::sums_prefix, earlier_);
    while (const StateEntry* entry = co_await sums.next())
      add(index_keys::split_daily(entry->key), decode_counts(entry->value));
    std::set<std::string> owners;
    StateReader marks(store_, bot_, index_keys::spent_prefix, earlier_);
    while (const StateEntry* mark = co_await marks.next()) owners.insert(index_keys::split_daily(mark->key).name);
    for (const std::string& owner : owners) co_await add_tally({bot_.bot, owner});
  }

  Task<> add_all_records() {
    NamedScopeReader scopes(store_, bot_);
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (scope->conversation.empty()) {
        co_await add_tally(*scope);
      } else if (!co_await is_draft(store_, *scope)) {
        CallCursor start;
        DailySums sums;
        co_await sum_records(store_, *scope, start, sums);
        for (const auto& [key, counts] : sums) add(index_keys::split_daily(key), counts);
      }
    }
  }

  DailyFigures figures;

 private:
  void add(const index_keys::DayAndName& key, const ModelCounts& counts) {
    if (key.day < earlier_) return;
    for (const auto& [model, numbers] : counts) figures[{key.day, person_(key.name), model}].add(figures_in(numbers));
  }

  /// What is in no conversation's records.
  Task<> add_tally(Scope owner) {
    const auto add_spent = [this](const SpendingKey& key, const Spending& spent) {
      figures[{key.day, person_(key.user), key.model}].spending.add(spent);
    };
    co_await read_tally(store_, owner, add_spent, earlier_);
    StateReader days(store_, owner, ended_prefix, earlier_);
    while (const StateEntry* day = co_await days.next())
      add({day->key.substr(ended_prefix.size()), owner.owner}, decode_counts(day->value));
  }

  Store& store_;
  Scope bot_;
  /// Sorts after the keys of the day before the first, and before the others.
  std::string earlier_;
  std::function<std::string(const std::string&)> person_;
};

}  // namespace

Figures& Figures::add(const Figures& more) {
  spending.add(more.spending);
  turns += more.turns;
  failures += more.failures;
  for (const auto& [time, count] : more.first_words) first_words[time] += count;
  return *this;
}

std::optional<Duration> Figures::first_word_within(double share) const {
  std::int64_t all = 0;
  for (const auto& [time, count] : first_words) all += count;
  std::int64_t reached = 0;
  for (const auto& [time, count] : first_words) {
    reached += count;
    if (static_cast<double>(reached) >= share * static_cast<double>(all)) return time;
  }
  return std::nullopt;
}

Task<DailyFigures> read_figures(Environment& environment, Store& store, std::string bot, Time since,
                                std::function<std::string(const std::string&)> person) {
  const auto catch_up = [&]() -> Task<> {
    co_await backfill_index(environment, store, bot, Backfill::listed);
    // So the next call need not look at them again.
    co_await settle_marks(environment, store, bot);
    co_await sum_what_is_due(environment, store, bot);
  };
  const std::optional<Error> failure = co_await attempt(catch_up());
  if (failure && failure->code() == Errc::cancelled) throw Error(*failure);
  if (failure) environment.log(LogLevel::warning, fmt::format("cannot store the daily figures: {}", failure->what()));
  FigureReader reader(store, {.bot = bot}, since, std::move(person));
  co_await (failure ? reader.add_all_records() : reader.add_stored_sums());
  co_return std::move(reader.figures);
}

}  // namespace confab
