#include "engine/meaning/backfill.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/scope_exit.hpp"
#include "log/quotes/forgettings.hpp"

namespace confab {
namespace {

constexpr auto in_background = EmbeddingCalls::Use::background;

/// How soon it finds what no turn told it of: an import, the work of a node that died, a budget's new day.
constexpr Duration survey_interval = std::chrono::minutes(10);
constexpr Duration pause_for_busy = std::chrono::milliseconds(250);
/// On closing: for how long batches of the backlog are begun, and when all is broken off.
constexpr Duration grace_for_backlog = std::chrono::seconds(1);
constexpr Duration grace_for_all = std::chrono::seconds(3);

void move_all(VectorQueue& from, VectorQueue& to) {
  while (!from.empty()) {
    if (const std::optional<Scope> conversation = from.take(std::string(from.front().owner)))
      to.push_back(*conversation);
  }
}

}  // namespace

void Backfill::note(const Scope& conversation, const User& user) {
  if (is_retired_) return;
  if (!conversation.conversation.empty()) fresh_.push_back(conversation);
  wake();
  unsurveyed_.insert(conversation.owner);
  unsurveyed_.insert(user.ids.begin(), user.ids.end());
  start_surveys();
}

void Backfill::survey_anew(const Scope& owner) {
  if (is_retired_) return;
  surveyed_.erase(owner.owner);
  unsurveyed_.insert(owner.owner);
  start_surveys();
}

void Backfill::start_surveys() {
  if (!std::exchange(is_surveying_, true)) surveys_.spawn([this] { return survey_owners(); });
}

void Backfill::take_on_all() {
  if (!stop_surveying_all_ && !is_retired_)
    stop_surveying_all_ = surveys_.spawn([this] { return keep_surveying_all(); });
}

Task<std::uint64_t> Backfill::finish_all(const OnProgress& progress) {
  constexpr int most_failures = 4;
  std::uint64_t messages = 0;
  std::optional<Error> refusal;
  VectorQueue queue;
  VectorQueue busy;
  // The service's first answer may show that the stored vectors have another size.
  for (std::optional<std::size_t> size; size != calls_.size();) {
    size = calls_.size();
    for (const Scope& conversation : co_await batches_.survey({.bot = bot_.config.name})) queue.push_back(conversation);
    while (!queue.empty() || !busy.empty()) {
      const Duration pause = queue.empty() ? pause_for_busy : calls_.rest_left(in_background);
      if (pause > Duration::zero()) co_await bot_.environment.clock().sleep(pause);
      if (queue.empty()) move_all(busy, queue);
      const std::string owner = queue.front().owner;
      try {
        messages += co_await batches_.make(queue, {queue, busy}, stop_);
      } catch (const Error& error) {
        if (error.code() == Errc::refused) {
          refusal = error;
          queue.drop(owner);
          continue;
        }
        if (!is_fault_of_service(error) || !error.retryable() || calls_.failures(in_background) >= most_failures) throw;
        calls_.note_failure(in_background, error);
      }
      progress("messages embedded", messages);
    }
  }
  if (refusal) throw Error(*refusal);
  co_return messages;
}

std::vector<Scope> Backfill::retire() {
  is_retired_ = true;
  surveys_.cancel_all();
  changed_.set();
  std::vector<Scope> left;
  while (!fresh_.empty()) {
    if (std::optional<Scope> conversation = fresh_.take(std::string(fresh_.front().owner)))
      left.push_back(std::move(*conversation));
  }
  return left;
}

void Backfill::stop() {
  retire();
  stop_.request();
}

Task<> Backfill::close() {
  is_closing_ = true;
  changed_.set();
  if (stop_surveying_all_) {
    // Its next start goes on with the backlog, so nobody need wait for that.
    takes_backlog_ = false;
    stop_surveying_all_();
  }
  const Alarm enough(bot_.environment.clock(), grace_for_backlog, [this] { takes_backlog_ = false; });
  const Alarm late(bot_.environment.clock(), grace_for_all, [this] { stop(); });
  co_await surveys_.join();
  co_await maker_.join();
  stop();
}

void Backfill::wake() {
  changed_.set();
  if (!is_retired_ && !std::exchange(is_making_, true)) maker_.spawn([this] { return keep_making(); });
}

VectorQueue* Backfill::next_queue() {
  if (!fresh_.empty()) return &fresh_;
  return takes_backlog_ && !backlog_.empty() ? &backlog_ : nullptr;
}

Task<> Backfill::keep_making() {
  const ScopeExit end([this] { is_making_ = false; });
  while (!is_retired_ && (next_queue() != nullptr || (!busy_.empty() && !is_closing_))) {
    VectorQueue* queue = next_queue();
    const Duration pause = queue == nullptr ? pause_for_busy : calls_.rest_left(in_background);
    if (pause == Duration::zero()) {
      co_await make_batch(*queue);
      continue;
    }
    if (is_closing_) break;
    changed_.reset();
    const Alarm alarm(bot_.environment.clock(), pause, [this] { changed_.set(); });
    co_await changed_.wait();
    move_all(busy_, backlog_);
  }
}

Task<> Backfill::make_batch(VectorQueue& queue) {
  const std::string owner = queue.front().owner;
  try {
    co_await batches_.make(queue, {backlog_, busy_}, stop_);
  } catch (...) {
    const Error error = Error::from(std::current_exception(), Errc::store_failed);
    if (is_fault_of_service(error)) {
      calls_.note_failure(in_background, error);
    } else {
      // A later survey finds them again.
      backlog_.drop(owner);
      complain(error);
    }
  }
}

Task<> Backfill::survey_owners() {
  const ScopeExit end([this] { is_surveying_ = false; });
  while (!unsurveyed_.empty() && !is_retired_) {
    const Time now = bot_.environment.clock().now();
    if (std::chrono::abs(now - surveyed_since_) > survey_interval) {
      surveyed_.clear();
      surveyed_since_ = now;
    }
    const Scope owner{bot_.config.name, unsurveyed_.extract(unsurveyed_.begin()).value()};
    try {
      const Knowledge known{(co_await read_forgettings(*bot_.store, owner)).latest(), calls_.size()};
      if (const auto last = surveyed_.find(owner.owner); last != surveyed_.end() && last->second == known) continue;
      // Beforehand, so that `survey_anew` can undo it meanwhile.
      surveyed_[owner.owner] = known;
      for (const Scope& conversation : co_await batches_.survey(owner)) backlog_.push_back(conversation);
      wake();
    } catch (const Error& error) {
      surveyed_.erase(owner.owner);
      complain(error);
    }
  }
}

Task<> Backfill::keep_surveying_all() {
  Clock& clock = bot_.environment.clock();
  const Scope everyone{.bot = bot_.config.name};
  for (Backoff waits(pause_for_busy, std::chrono::seconds(10));;) {
    Duration pause = waits.next();
    try {
      if (const std::unique_ptr<Claim> claim = co_await bot_.store->claim(everyone, vector_keys::marks)) {
        const Time start = clock.now();
        for (const Scope& conversation : co_await batches_.survey(everyone)) backlog_.push_back(conversation);
        pause = std::max(survey_interval, 100 * (clock.now() - start));
        waits.reset();
        wake();
        // While it is held, other nodes leave the backlog alone.
        const Time end = clock.now() + pause;
        while (is_making_ && claim->is_held() && clock.now() < end) co_await clock.sleep(std::chrono::seconds(1));
        pause = std::max(end - clock.now(), pause_for_busy);
      }
    } catch (const Error& error) {
      complain(error);
    }
    co_await clock.sleep(pause);
  }
}

void Backfill::complain(const Error& error) {
  if (error.code() == Errc::cancelled || std::exchange(last_complaint_, error.code()) == error.code()) return;
  bot_.environment.log(LogLevel::warning, fmt::format("some messages get their vectors later: {}", error.what()));
}

}  // namespace confab
