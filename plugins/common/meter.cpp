#include "common/meter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "common/zone.hpp"

namespace confab::spending {
namespace {

// A ledger is {"day": {"2026-03-01": {"tokens": 12, "money": 34}}, "month": {"2026-03": {…}}}.
constexpr const char* ledger_key = "spent";
/// Of two limits that are reached, a refusal names the one that lasts longer.
constexpr std::array periods{Period::month, Period::day};
/// A user's goes first, so that one who is past their limit never holds a share of the bot's.
constexpr std::array scopes{StateScope::user, StateScope::bot};
/// The older ones serve calls that end after midnight, and a clock that is set back.
constexpr std::size_t periods_kept = 3;

const char* key_of(Period period) { return period == Period::day ? "day" : "month"; }
const char* key_of(StateScope scope) { return scope == StateScope::bot ? "bot" : "user"; }

std::string owner_of(StateScope scope, const Context& context) {
  return scope == StateScope::bot ? "" : '/' + context.user().name;
}

Amount spent_in(const Json& ledger, Period period, const std::string& name) {
  if (!ledger.contains(key_of(period)) || !ledger.at(key_of(period)).contains(name)) return {};
  const Json& entry = ledger.at(key_of(period)).at(name);
  return {entry.at("tokens").get<std::int64_t>(), entry.at("money").get<std::int64_t>()};
}

void add(Json& ledger, Period period, const std::string& name, const Amount& change) {
  const Amount before = spent_in(ledger, period, name);
  const auto sum = [](std::int64_t a, std::int64_t b) { return std::clamp<std::int64_t>(a + b, 0, Amount::most); };
  Json& entries = ledger[key_of(period)];
  entries[name] = {{"tokens", sum(before.tokens, change.tokens)}, {"money", sum(before.money, change.money)}};
  if (entries.size() > periods_kept) entries.erase(entries.begin());
}

Amount reservation_of(const GuardedCall& call) {
  return Amount::of({.input_tokens = call.input_tokens(), .output_tokens = call.model().max_output}, call.model());
}

Amount cost_of(const GuardedCall& call) {
  Usage usage = *call.usage();
  // No reply is written from no input: the server has reported only half.
  if (usage.input_tokens == 0 && usage.output_tokens > 0) usage.input_tokens = call.input_tokens();
  return Amount::of(usage, call.model());
}

std::optional<std::string> refusal_by(const Limit& limit, const Json& ledger, const LocalDay& day,
                                      const GuardedCall& call) {
  // A model without a price is refused with the file. Other services are not among the models.
  if (limit.is_money && !call.model().price)
    return fmt::format("money cannot be counted, since `{}` has no price; give it one, or `price: 0`",
                       call.model().name);
  const std::int64_t wanted = limit.part_of(reservation_of(call));
  const std::int64_t spent = limit.part_of(spent_in(ledger, limit.period, day.name_of(limit.period)));
  if (wanted == 0 || spent + wanted <= limit.size) return std::nullopt;
  // Other services have no window.
  const std::string way_out = fmt::format(", but this call alone would pass it; raise the limit{}",
                                          call.model().max_context > 0 ? ", or lower max_output or max_context" : "");
  return fmt::format(
      "the limit of {} is reached, with {} spent or reserved and up to {} needed to ask {}. It resets {}{}",
      limit.describe(call.user().name), limit.format(spent), limit.format(wanted), call.model().name,
      day.end_of(limit.period), wanted > limit.size ? way_out : "");
}

}  // namespace

Option Meter::zone_option() {
  return Option::text("timezone",
                      "Whose days count for the bot, and for users with no zone; by default this machine's.")
      .checked_by(check_zone);
}

std::shared_ptr<Meter> Meter::install(PluginSetup& setup, std::vector<Limit> limits, Mode mode) {
  const Options& options = setup.options();
  auto meter =
      std::make_shared<Meter>(std::move(limits), mode, options.has("timezone") ? options.text("timezone") : "");
  install(setup, meter, [](const GuardedCall&) { return true; });
  return meter;
}

void Meter::install(PluginSetup& setup, const std::shared_ptr<Meter>& meter, bool (*counts)(const GuardedCall&)) {
  setup.guard(
      [meter, counts](GuardedCall& call) -> Task<> {
        if (counts(call)) co_await meter->reserve(call);
      },
      [meter, counts](GuardedCall& call) -> Task<> {
        if (counts(call) && call.usage()) co_await meter->settle(call, cost_of(call));
      });
}

Meter::Meter(std::vector<Limit> limits, Mode mode, std::string zone)
    : limits_(std::move(limits)), mode_(mode), zone_(std::move(zone)), ledgers_(ledger_key) {}

Task<Meter::Reading> Meter::read(Context& context, Limit limit) const {
  const LocalDay day = co_await today(context, limit.scope);
  const Json ledger = co_await context.state(limit.scope).get(ledger_key);
  co_return Reading{limit.part_of(spent_in(ledger, limit.period, day.name_of(limit.period))), day};
}

Task<> Meter::reserve(GuardedCall& call) {
  for (const StateScope scope : scopes) {
    if (std::ranges::find(limits_, scope, &Limit::scope) == limits_.end()) continue;
    if (const std::optional<std::string> refusal = co_await reserve_in(scope, call)) {
      co_await settle(call, {});
      throw Error(Refusal::budget, *refusal);
    }
  }
}

Task<std::optional<std::string>> Meter::reserve_in(StateScope scope, GuardedCall& call) {
  const LocalDay day = co_await today(call, scope);
  std::optional<std::string> refusal;
  co_await ledgers_.update(call.state(scope), owner_of(scope, call), [&](Json& ledger) {
    refusal.reset();
    for (const Period period : periods) {
      for (const Limit& limit : limits_) {
        if (mode_ != Mode::enforce || limit.scope != scope || limit.period != period) continue;
        refusal = refusal_by(limit, ledger, day, call);
        if (refusal) return;
      }
    }
    for (const Period period : periods) add(ledger, period, day.name_of(period), reservation_of(call));
  });
  if (refusal) co_return refusal;
  for (const Period period : periods) call.memo()[key_of(scope)][key_of(period)] = day.name_of(period);
  co_return std::nullopt;
}

Task<> Meter::settle(GuardedCall& call, Amount spent) {
  const Amount reserved = reservation_of(call);
  const Amount change{spent.tokens - reserved.tokens, spent.money - reserved.money};
  for (const StateScope scope : scopes) {
    if (!call.memo().contains(key_of(scope))) continue;
    const Json& reserved_in = call.memo().at(key_of(scope));
    co_await ledgers_.update(call.state(scope), owner_of(scope, call), [&](Json& ledger) {
      for (const Period period : periods) {
        const auto name = reserved_in.at(key_of(period)).get<std::string>();
        // A ledger that was erased meanwhile stays erased.
        if (ledger.contains(key_of(period)) && ledger.at(key_of(period)).contains(name))
          add(ledger, period, name, change);
      }
    });
  }
}

Task<LocalDay> Meter::today(Context& context, StateScope scope) const {
  const std::string& own = context.user().timezone;
  const std::string zone = scope == StateScope::user && !own.empty() ? own : zone_;
  const Time now = context.environment().clock().now();
  std::optional<LocalDay> day;
  co_await context.environment().workers().run([&] { day.emplace(now, zone); });
  co_return *day;
}

}  // namespace confab::spending
