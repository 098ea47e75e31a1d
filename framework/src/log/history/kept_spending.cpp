#include "log/history/kept_spending.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <confab/async.hpp>
#include <confab/text.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "log/conversations/counts.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/own_calls.hpp"
#include "log/conversations/summing.hpp"
#include "log/history/draft.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/shared_fields.hpp"

namespace confab {
namespace {

using Run = KeptSpending::Run;

/// Owner scope, followed by the digest of a conversation's id, and the first time and number of a `Run` in one day.
const std::string run_prefix = "summed/";
constexpr std::size_t digest_size = 16;

std::string runs_of(const Scope& conversation) {
  return run_prefix + digest(conversation.conversation, digest_size) + '/';
}

Time midnight_before(Time time) { return std::chrono::floor<std::chrono::days>(time); }

StateWrite note_run(const Scope& conversation, const Run& run) {
  return {{.bot = conversation.bot, .owner = conversation.owner},
          fmt::format("{}{}/{}", runs_of(conversation), format_time(run.earliest), run.from),
          dump_json(Json::array({run.from, run.to, format_time(run.earliest), format_time(run.latest)}))};
}

/// Those whose key has, from `day_at` on, a day before `first_kept`.
Task<> erase_days(Store& store, Scope owner, std::string prefix, std::size_t day_at, std::string first_kept) {
  Batch batch;
  StateReader state(store, owner, prefix);
  while (const StateEntry* entry = co_await state.next()) {
    if (entry->key.substr(std::min(day_at, entry->key.size())) < first_kept)
      batch.add(StateWrite{owner, entry->key, std::nullopt});
    if (batch.is_full()) co_await batch.write(store);
  }
  co_await batch.write(store);
}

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
  co_await take_out_of_sums(store, conversation);
  std::map<std::string, Json> days;
  Json tallied = Json::array();
  bool follows_tallied = false;
  std::vector<Run> runs;
  const auto take = [&](const OwnCall& own) {
    if (records.contains(own.seq)) {
      if (runs.empty() || !follows_tallied || midnight_before(runs.back().earliest) != midnight_before(own.time))
        runs.push_back({own.seq, own.seq, own.time, own.time});
      Run& run = runs.back();
      run = {run.from, own.seq, std::min(run.earliest, own.time), std::max(run.latest, own.time)};
    }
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
  for (bool is_written = runs.empty(); !is_written;) {
    std::vector<StateWrite> writes{{conversation, keys::tallied, dump_json(tallied)}};
    for (const Run& run : runs) writes.push_back(note_run(conversation, run));
    for (const auto& [key, added] : days) {
      std::optional<std::string> before = co_await store.read_state(owner, key);
      Json sums = before ? parse_json(*before) : Json();
      add_numbers(sums, added);
      writes.push_back({owner, key, dump_json(sums), StateWrite::Expected{std::move(before)}});
      writes.push_back(index_keys::mark_spent(owner, key));
    }
    is_written = co_await store.write_state(writes);
  }
}

Task<> erase_old_spending(Store& store, Scope owner, Time before) {
  const std::string first_kept = format_time(before).substr(0, 10);
  co_await erase_days(store, owner, run_prefix, run_prefix.size() + digest_size + 1, first_kept);
  co_await erase_days(store, owner, keys::spent_prefix, keys::spent_prefix.size(), first_kept);
  co_await erase_days(store, owner, ended_prefix, ended_prefix.size(), first_kept);
}

Task<KeptSpending> KeptSpending::read(Store& store, Scope conversation) {
  KeptSpending kept;
  const Scope owner{.bot = conversation.bot, .owner = conversation.owner};
  StateReader runs(store, owner, runs_of(conversation));
  while (const StateEntry* entry = co_await runs.next()) {
    const Json run = parse_json(entry->value);
    const auto time_at = [&run](std::size_t at) { return parse_time(run.at(at).get<std::string>()).value_or(Time()); };
    kept.runs_.emplace(time_at(2), Run{run.at(0).get<Seq>(), run.at(1).get<Seq>(), time_at(2), time_at(3)});
  }
  co_return kept;
}

Task<> KeptSpending::note_for(Store& store, Scope renamed) const {
  Batch batch;
  for (const auto& [earliest, run] : runs_) batch.add(note_run(renamed, run));
  co_await batch.write(store);
}

void KeptSpending::add(Seq seq, Time time) {
  const auto has_it = [&](const auto& entry) {
    return entry.second.from <= seq && seq <= entry.second.to && time <= entry.second.latest;
  };
  if (std::any_of(runs_.lower_bound(midnight_before(time)), runs_.upper_bound(time), has_it)) found_.add(seq, seq);
}

std::optional<StateEntry> KeptSpending::tallied() const {
  if (found_.ranges().empty()) return std::nullopt;
  Json pairs = Json::array();
  for (const SeqRanges::Range& range : found_.ranges()) pairs.push_back(Json::array({range.from, range.to}));
  return StateEntry{keys::tallied, dump_json(pairs)};
}

}  // namespace confab
