#include "bot/replay/threads.hpp"

#include <algorithm>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <tuple>
#include <utility>

namespace confab::replay {
namespace {

constexpr std::size_t threads_in_run = 4096;
constexpr std::size_t threads_in_page = 32;

bool comes_before(const Thread& one, const Thread& other) {
  return std::tie(one.group_began, one.group, one.began, one.scope) <
         std::tie(other.group_began, other.group, other.began, other.scope);
}

Scope scope_of_run(std::uint64_t number) { return {"replay", "runs", std::to_string(number)}; }

StoredRecord stored_thread(Seq seq, const Thread& thread) {
  const Scope& scope = thread.scope;
  const Json fields = Json::array({scope.bot, scope.owner, scope.conversation, thread.began.time_since_epoch().count(),
                                   thread.inherited, thread.last, thread.is_selected, thread.group,
                                   thread.group_began.time_since_epoch().count()});
  return {seq, R"({"seq":)" + std::to_string(seq) + R"(,"thread":)" + dump_json(fields) + '}'};
}

Thread thread_in(const StoredRecord& stored) {
  const Json record = parse_json(stored.json);
  const Json& fields = record.at("thread");
  const auto time_at = [&fields](std::size_t at) { return Time(Duration(fields[at].get<std::int64_t>())); };
  return {{fields[0], fields[1], fields[2]}, time_at(3), fields[4], fields[5], fields[6], fields[7], time_at(8)};
}

}  // namespace

Task<> Threads::add(Thread thread) {
  unsorted_.push_back(std::move(thread));
  if (unsorted_.size() == threads_in_run) co_await finish();
}

Task<> Threads::finish() {
  if (unsorted_.empty()) co_return;
  std::ranges::sort(unsorted_, comes_before);
  Append run{.conversation = scope_of_run(runs_++)};
  for (const Thread& thread : std::exchange(unsorted_, {}))
    run.records.push_back(stored_thread(run.records.size() + 1, thread));
  co_await scratch_->append(run);
}

bool Threads::Reader::is_later(const std::unique_ptr<Run>& one, const std::unique_ptr<Run>& other) {
  return comes_before(other->page.front(), one->page.front());
}

Task<const Thread*> Threads::Reader::peek() {
  while (taken_ || opened_ < threads_.runs_) {
    std::unique_ptr<Run> run = taken_ ? std::exchange(taken_, nullptr) : std::make_unique<Run>(Run{opened_++});
    if (run->page.empty()) {
      const Scope scope = scope_of_run(run->number);
      const auto page = co_await threads_.scratch_->read(scope, {.from = run->unread, .limit = threads_in_page});
      if (page.empty()) continue;
      for (const StoredRecord& stored : page) run->page.push_back(thread_in(stored));
      run->unread = page.back().seq + 1;
    }
    runs_.push_back(std::move(run));
    std::ranges::push_heap(runs_, is_later);
  }
  co_return runs_.empty() ? nullptr : &runs_.front()->page.front();
}

Thread Threads::Reader::take() {
  std::ranges::pop_heap(runs_, is_later);
  taken_ = std::move(runs_.back());
  runs_.pop_back();
  Thread thread = std::move(taken_->page.front());
  taken_->page.pop_front();
  return thread;
}

}  // namespace confab::replay
