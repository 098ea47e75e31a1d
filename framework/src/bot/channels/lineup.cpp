#include "bot/channels/lineup.hpp"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "bot/channels/interruptions.hpp"
#include "bot/service/handoff.hpp"

namespace confab::channels {
namespace {

using Phase = Job::Phase;

constexpr std::size_t max_known_errands = 4096;
/// In one go, counting one with files as three: their bytes are in memory together.
constexpr std::size_t max_steering_load = 32;
/// Between the pieces of a paste or an album.
constexpr Duration patience_for_rest(1500);
/// While a cancel has not taken effect, or the store fails.
constexpr Duration between_rechecks(250);

bool is_any(const Jobs& jobs, const std::function<bool(const Job&)>& is_so) {
  return std::ranges::any_of(jobs, is_so, &Jobs::value_type::second);
}

std::size_t steering_load(const Jobs& jobs) {
  std::size_t load = 0;
  for (const auto& [key, job] : jobs) {
    if (job.is_under_way()) load += has_files(job.errand()) ? 3 : 1;
  }
  return load;
}

bool is_cut_short(const Job& job) { return job.is_under_way() && (job.is_stopped || job.is_superseded); }

}  // namespace

Lineup::Lineup(Station& station, std::string chat)
    : station_(station), chat_(std::move(chat)), tasks_(station.host.environment()) {
  station_.on_news[chat_] = [this] {
    has_news_ = true;
    changed_.set();
  };
}

Lineup::~Lineup() { station_.on_news.erase(chat_); }

Task<Job*> Lineup::next(bool may_wait) {
  if (jobs_.empty()) {
    if (station_.stopping.is_set()) co_return nullptr;
    std::optional<Head> head = co_await station_.queues.head(chat_);
    if (!head) co_return nullptr;
    add(std::move(*head));
    has_news_ = true;
  }
  const std::optional<Error> failure = co_await attempt(take_news());
  // An errand that cannot be read holds up only those behind it.
  if (failure && (failure->code() != Errc::store_unreadable || jobs_.empty())) throw Error(*failure);
  if (jobs_.empty()) co_return co_await next(may_wait);

  // What has gone ahead of others is answered before them too.
  auto due = jobs_.begin();
  if (due->second.phase == Phase::idle && due->second.errand().stage == Errand::Stage::waiting) {
    const auto ahead = std::ranges::find_if(
        jobs_, [](const auto& one) { return one.second.phase != Phase::idle || one.second.errand().is_ahead; });
    if (ahead != jobs_.end()) due = ahead;
  }
  Job& job = due->second;
  if (job.phase == Phase::idle && station_.stopping.is_set()) co_return nullptr;
  // One that was done a while ago may have been erased since.
  if (job.phase == Phase::idle || (job.phase == Phase::done && !job.failure)) {
    job.may_wait = may_wait;
    job.joins.clear();
    start(job);
  }
  co_return &job;
}

Task<> Lineup::wait_until(std::function<bool()> is_over) {
  while (!is_over()) {
    changed_.reset();
    const bool has_failed = (co_await attempt(take_news())).has_value();
    advance();
    if (is_over()) break;
    if (has_failed || is_any(jobs_, is_cut_short)) {
      co_await within(station_.host.environment(), between_rechecks, [this] { return changed_.wait(); });
    } else {
      co_await changed_.wait();
    }
  }
}

Task<> Lineup::pause(Duration length) {
  bool has_passed = false;
  const Alarm alarm(station_.host.environment().clock(), length, [&] {
    has_passed = true;
    changed_.set();
  });
  co_await wait_until([&] { return has_passed || station_.stopping.is_set(); });
}

bool Lineup::is_answered(const Job& job) const {
  return job.phase == Phase::done &&
         !is_any(jobs_, [&job](const Job& other) { return other.is_under_way() && are_of_one_turn(job, other); });
}

void Lineup::forget(const Job& job) { jobs_.erase(jobs_.find(job.head.stored.key)); }

Task<> Lineup::finish() {
  co_await wait_until([this] { return !is_any(jobs_, &Job::is_under_way); });
  co_await tasks_.join();
}

Task<> Lineup::take_news() {
  if (!std::exchange(has_news_, false)) co_return;
  std::optional<Error> failure = co_await attempt(read_queue());
  if (!failure) {
    failure = co_await attempt(settle_interruptions(station_, jobs_));
    is_stale_ = failure.has_value();
  }
  if (!failure) co_return;
  has_news_ = true;
  throw Error(*failure);
}

Task<> Lineup::read_queue() {
  if (std::exchange(is_stale_, false)) {
    std::erase_if(jobs_,
                  [](const auto& one) { return one.second.phase == Phase::idle && one.second.errand().sent == 0; });
    read_until_.reset();
  }
  while (jobs_.size() < max_known_errands) {
    std::vector<StateEntry> page = co_await station_.queues.list(chat_, read_until_);
    if (page.empty()) co_return;
    for (StateEntry& entry : page) add({Errand::decode(entry.value), std::move(entry)});
  }
  has_news_ = true;
}

void Lineup::add(Head head) {
  read_until_ = head.stored.key;
  const auto [place, is_new] = jobs_.try_emplace(*read_until_, std::move(head));
  if (!is_new) return;
  Job& job = place->second;
  job.on_change = [this] {
    // At once, so that a turn which opens only to be cancelled calls no model.
    cut_turns_short(station_, jobs_);
    changed_.set();
  };
  if (!job.errand().may_continue || job.errand().kind != Errand::Kind::message) return;
  job.awaits_rest = true;
  job.patience.emplace(station_.host.environment().clock(), patience_for_rest, [this, &job] {
    job.awaits_rest = false;
    changed_.set();
  });
}

void Lineup::start(Job& job) {
  job.phase = Phase::preparing;
  job.turn = 0;
  job.is_quiet = has_handoff(station_.host.bot());
  job.go.reset();
  cut_turns_short(station_, jobs_);
  tasks_.spawn([this, &job] { return run(job); });
}

/// Each try starts from the store, so that what is erased during an outage is not sent after it.
Task<> Lineup::run(Job& job) {
  const auto work = [&]() -> Task<> {
    job.is_erased = !co_await station_.queues.reload(job.head);
    if (!job.is_erased && job.errand().stage != Errand::Stage::sending) co_await answer(station_, job);
  };
  job.failure = co_await attempt(work());
  job.phase = Phase::done;
  changed_.set();
}

void Lineup::advance() {
  cut_turns_short(station_, jobs_);
  // One at a time, which keeps their order.
  if (is_any(jobs_, [](const Job& job) { return job.phase == Phase::preparing; })) return;
  const auto leader = std::ranges::find_if(jobs_, [](const auto& one) { return one.second.is_under_way(); });
  if (leader == jobs_.end()) return;

  const bool takes_more = leader->second.is_steerable && !is_cut_short(leader->second) && !station_.stopping.is_set() &&
                          station_.host.is_in_charge() && steering_load(jobs_) < max_steering_load;
  if (takes_more) {
    if (Job* job = next_to_steer(leader)) return start(*job);
    const auto last =
        std::find_if(jobs_.rbegin(), jobs_.rend(), [](const auto& one) { return one.second.is_under_way(); });
    if (last->second.phase == Phase::ready && last->second.awaits_rest) return;
  }
  for (auto& [key, job] : jobs_) {
    if (job.phase != Phase::ready) continue;
    job.phase = Phase::sent;
    job.go.set();
  }
}

Job* Lineup::next_to_steer(Jobs::iterator leader) {
  const Errand& lead = leader->second.errand();
  const bool has_passed_others = std::any_of(jobs_.begin(), leader, [](const auto& one) {
    return one.second.phase == Phase::idle && one.second.errand().stage == Errand::Stage::waiting;
  });
  if (has_passed_others && leader->second.is_last_to_pass) return nullptr;
  for (auto place = std::next(leader); place != jobs_.end(); ++place) {
    Job& job = place->second;
    const Errand& errand = job.errand();
    if (job.failure) return nullptr;
    if (job.phase != Phase::idle || errand.stage == Errand::Stage::sending) continue;
    // A command may change the conversation.
    if (are_in_one_place(errand, lead) && command_line_of(errand)) return nullptr;
    if (!are_in_one_place(errand, lead) || errand.author != lead.author || errand.is_post) {
      // Only the head of the queue is followed past other people, or one who keeps writing would shut them out.
      if (leader != jobs_.begin()) return nullptr;
      continue;
    }
    if (errand.stage != Errand::Stage::waiting && !errand.is_ahead) return nullptr;
    if (errand.kind == Errand::Kind::edit && errand.stage == Errand::Stage::waiting) {
      if (may_supersede(station_, jobs_, place)) return nullptr;
      const auto original = find_original(jobs_, place);
      job.edit_steers = original != jobs_.end();
      // Only the log can say what an edit means for a turn that has ended.
      if (job.edit_steers && !original->second.is_under_way()) return nullptr;
    }
    job.may_wait = true;
    job.joins = lead.conversation;
    job.is_last_to_pass = has_passed_others;
    return &job;
  }
  return nullptr;
}

}  // namespace confab::channels
