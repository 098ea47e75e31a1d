#include "log/history/kept_spending.hpp"

#include <confab/async.hpp>
#include <confab/text.hpp>
#include <map>
#include <nlohmann/json.hpp>

#include "base/time.hpp"
#include "log/conversations/own_calls.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/shared_fields.hpp"

namespace confab {
namespace {

/// In the form of the values under `keys::spent_prefix`.
Json sums_of(const Call& call) {
  JsonWriter out;
  out.begin_object().key(call.model).begin_object().field("calls", std::int64_t{call.failed ? 0 : 1});
  write_fields(out, call.usage);
  if (call.estimate)
    write_fields(out.key("estimate").begin_object().field("calls", std::int64_t{1}), *call.estimate).end_object();
  Json sums = parse_json(out.end_object().end_object().take());
  if (call.cost) sums[call.model]["cost"] = *call.cost;
  return sums;
}

void add_numbers(Json& sum, const Json& more) {
  if (sum.is_null()) {
    sum = more;
  } else if (more.is_object()) {
    for (const auto& [name, value] : more.items()) add_numbers(sum[name], value);
  } else if (sum.is_number_integer() && more.is_number_integer()) {
    sum = sum.get<std::int64_t>() + more.get<std::int64_t>();
  } else {
    sum = sum.get<double>() + more.get<double>();
  }
}

}  // namespace

Task<> keep_spending(Store& store, Scope conversation, SeqRanges records) {
  std::map<std::string, Json> days;
  Json tallied = Json::array();
  bool follows_tallied = false;
  const auto take = [&](const OwnCall& own) {
    const bool is_tallied = own.is_tallied || records.contains(own.seq);
    if (is_tallied && !follows_tallied) tallied.push_back(Json::array({own.seq, own.seq}));
    if (is_tallied) tallied.back()[1] = own.seq;
    if (is_tallied && !own.is_tallied)
      add_numbers(days[keys::spent_prefix + format_time(own.time).substr(0, 10)], sums_of(own.call));
    follows_tallied = is_tallied;
  };
  const std::optional<Error> failure = co_await attempt(visit_own_calls(store, conversation, take));
  if (failure && failure->code() != Errc::store_unreadable) throw Error(*failure);

  const Scope owner{.bot = conversation.bot, .owner = conversation.owner};
  // Others may be adding to the same sums.
  for (bool is_written = days.empty(); !is_written;) {
    std::vector<StateWrite> writes{{conversation, keys::tallied, dump_json(tallied)}};
    for (const auto& [key, added] : days) {
      std::optional<std::string> before = co_await store.read_state(owner, key);
      Json sums = before ? parse_json(*before) : Json();
      add_numbers(sums, added);
      writes.push_back({owner, key, dump_json(sums), StateWrite::Expected{std::move(before)}});
    }
    is_written = co_await store.write_state(writes);
  }
}

}  // namespace confab
