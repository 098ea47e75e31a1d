#include "learn_queue.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

namespace confab::memory {
namespace {

struct Waiting {
  QuoteSource message;
  /// When a run took it, or zero.
  Time taken;
};

struct Queue {
  /// Since the last run began.
  std::size_t turns = 0;
  std::vector<Waiting> messages;
};

Queue decode_queue(const Json& stored) {
  if (!stored.is_object()) return {};
  const auto time_at = [](const Json& one, const char* key) {
    return Time(Duration(one.value(key, Duration::rep{0})));
  };
  Queue queue{.turns = stored.at("turns")};
  for (const Json& one : stored.at("messages")) {
    queue.messages.push_back({{.owner = one.at("user"),
                               .conversation = one.at("conversation"),
                               .number = one.at("message"),
                               .time = time_at(one, "time")},
                              time_at(one, "taken")});
  }
  return queue;
}

Json encode_queue(const Queue& queue) {
  if (queue.messages.empty()) return nullptr;
  Json stored{{"turns", queue.turns}, {"messages", Json::array()}};
  for (const auto& [message, taken] : queue.messages) {
    Json one{{"user", message.owner},
             {"conversation", message.conversation},
             {"message", message.number},
             {"time", message.time.time_since_epoch().count()}};
    if (taken != Time()) one["taken"] = taken.time_since_epoch().count();
    stored["messages"].push_back(std::move(one));
  }
  return stored;
}

Task<> change_queue(const State& state, const std::string& key, std::function<void(Queue&)> change) {
  co_await state.update(key, [&change](Json& stored) {
    Queue queue = decode_queue(stored);
    change(queue);
    stored = encode_queue(queue);
  });
}

}  // namespace

LearnQueue::LearnQueue(const Context& context, std::size_t every)
    : state_(context.state(StateScope::user)),
      key_(context.end_user().empty() ? "learn" : context.end_user() + "/learn"),
      clock_(context.environment().clock()),
      every_(every) {}

Task<bool> LearnQueue::add(std::vector<QuoteSource> messages) const {
  const std::size_t most = std::max<std::size_t>(64, 4 * every_);
  bool is_due = false;
  co_await change_queue(state_, key_, [&](Queue& queue) {
    for (const QuoteSource& message : messages) {
      // A write that failed may yet have landed.
      if (std::ranges::count(queue.messages, message, &Waiting::message) == 0) queue.messages.push_back({message});
    }
    while (queue.messages.size() > most) queue.messages.erase(queue.messages.begin());
    is_due = ++queue.turns >= every_;
  });
  co_return is_due;
}

Task<std::vector<QuoteSource>> LearnQueue::take() const {
  // By then a run has ended, or its process has died.
  constexpr Duration longest_run = std::chrono::minutes(10);
  const Time now = clock_.now();
  std::vector<QuoteSource> taken;
  co_await change_queue(state_, key_, [&](Queue& queue) {
    taken.clear();
    if (queue.turns < every_) return;
    queue.turns = 0;
    for (Waiting& one : queue.messages) {
      if (std::chrono::abs(now - one.taken) <= longest_run) continue;
      one.taken = now;
      taken.push_back(one.message);
    }
  });
  std::ranges::sort(taken, {}, [](const QuoteSource& source) { return std::pair(source.time, source.number); });
  co_return taken;
}

Task<> LearnQueue::remove(std::span<const QuoteSource> messages) const {
  co_await change_queue(state_, key_, [messages](Queue& queue) {
    std::erase_if(queue.messages,
                  [messages](const Waiting& one) { return std::ranges::count(messages, one.message) > 0; });
  });
}

Task<> LearnQueue::give_back(std::span<const QuoteSource> messages) const {
  co_await change_queue(state_, key_, [messages](Queue& queue) {
    for (Waiting& one : queue.messages) {
      if (std::ranges::count(messages, one.message) > 0) one.taken = {};
    }
  });
}

}  // namespace confab::memory
