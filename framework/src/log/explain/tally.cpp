#include "log/explain/tally.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "log/conversations/conversations.hpp"
#include "log/conversations/counts.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/shared_fields.hpp"

namespace confab {
namespace {

/// By model.
using DaySums = std::map<std::string, Spending>;

DaySums decode_sums(const std::string& stored) {
  DaySums sums;
  const Json models = parse_json(stored);
  for (const auto& [model, fields] : models.items()) {
    Spending& sum = sums[model];
    sum = {.calls = fields.value("calls", std::int64_t{0}), .usage = read_usage(fields)};
    if (fields.contains("cost")) sum.cost = fields.at("cost").get<double>();
    if (!fields.contains("estimate")) continue;
    sum.estimated_calls = fields.at("estimate").value("calls", std::int64_t{0});
    sum.estimate = read_estimate(fields.at("estimate"));
  }
  return sums;
}

std::string encode_sums(const DaySums& sums) {
  JsonWriter out;
  out.begin_object();
  for (const auto& [model, sum] : sums) {
    write_fields(out.key(model).begin_object().field("calls", sum.calls), sum.usage);
    if (sum.cost) out.key("cost").raw(fmt::to_string(*sum.cost));
    if (sum.estimated_calls > 0)
      write_fields(out.key("estimate").begin_object().field("calls", sum.estimated_calls), sum.estimate).end_object();
    out.end_object();
  }
  return out.end_object().take();
}

}  // namespace

struct Tally::Batch {
  /// By owner and key.
  std::map<std::pair<Scope, std::string>, DaySums> days;
  std::map<std::pair<Scope, std::string>, ModelCounts> turns;
  std::vector<StateWrite> others;
  std::optional<Error> failure;
};

Task<> Tally::add(const Scope& owner, Time time, std::span<const Call> calls, std::span<const StateWrite> others,
                  const TurnEnd* end) {
  if (!next_) next_ = std::make_shared<Batch>();
  const std::shared_ptr<Batch> batch = next_;
  for (const Call& call : calls) batch->days[{owner, keys::spent_prefix + day_of(time)}][call.model].add(call);
  if (end != nullptr) add_counts(batch->turns[{owner, ended_prefix + day_of(time)}], counts_of(*end));
  batch->others.insert(batch->others.end(), others.begin(), others.end());

  Gate::Ticket ticket(writer_);
  co_await ticket.wait();
  if (batch == next_) {
    next_.reset();
    batch->failure = co_await attempt(write(*batch));
  }
  if (batch->failure) throw Error(*batch->failure);
}

Task<> Tally::write(const Batch& batch) {
  // Another node may be adding to the same sums.
  for (bool is_written = false; !is_written;) {
    std::vector<StateWrite> writes = batch.others;
    for (const auto& [place, added] : batch.days) {
      std::optional<std::string> before = co_await store_.read_state(place.first, place.second);
      const bool is_first = !before;
      DaySums sums = before ? decode_sums(*before) : DaySums();
      for (const auto& [model, sum] : added) sums[model].add(sum);
      writes.push_back({place.first, place.second, encode_sums(sums), StateWrite::Expected{std::move(before)}});
      if (is_first) writes.push_back(index_keys::mark_spent(place.first, place.second));
    }
    for (const auto& [place, added] : batch.turns) {
      StateWrite write = co_await adding_counts(store_, place.first, place.second, added);
      const bool is_first = write.expected && !write.expected->value;
      writes.push_back(std::move(write));
      if (is_first) writes.push_back(index_keys::mark_spent(place.first, place.second));
    }
    is_written = co_await store_.write_state(writes);
  }
}

StateWrite single_spending(const Scope& owner, Time time, std::uint64_t id, const Call& call) {
  return {owner, fmt::format("{}{}/{:016x}", keys::spent_prefix, day_of(time), id),
          encode_sums({{call.model, Spending().add(call)}})};
}

Task<> read_tally(Store& store, Scope owner, std::function<void(const SpendingKey&, const Spending&)> visit,
                  std::string after) {
  StateReader days(store, owner, keys::spent_prefix, after);
  while (const StateEntry* day = co_await days.next()) {
    const std::string name = day->key.substr(keys::spent_prefix.size());
    for (const auto& [model, sum] : decode_sums(day->value))
      visit({name.substr(0, name.find('/')), owner.owner, model}, sum);
  }
}

}  // namespace confab
