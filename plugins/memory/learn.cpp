#include "learn.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/asio/this_coro.hpp>
#include <confab/async.hpp>
#include <confab/search.hpp>
#include <iterator>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "learn_call.hpp"
#include "learn_queue.hpp"

namespace confab::memory {
namespace {

/// A reminder or a scheduled prompt stands in the history as a user's message.
bool is_typed(const Message& message) {
  return message.fields().metadata.empty() || !parse_json(message.fields().metadata).contains("posted");
}

class Learner {
 public:
  explicit Learner(Learning learning) : learning_(std::move(learning)) {}

  Task<> after_turn(AfterTurn& turn) {
    if (turn.error() != nullptr || !turn.archive()->is_private()) co_return;
    std::vector<Message> messages = turn.messages();
    // A chat UI has sent that one back in another form, which has taken the place of the one that was queued.
    if (const Json amended = turn.metadata().value("amends", Json()); amended.is_number_unsigned()) {
      for (Message& earlier : co_await turn.read_history(amended.get<Seq>() + 1, 1)) {
        if (earlier.role() == Role::user) messages.insert(messages.begin(), std::move(earlier));
      }
    }
    std::vector<QuoteSource> said;
    for (const Message& message : messages) {
      Quotable passage = passage_of(turn.conversation(), message);
      if (is_typed(message) && !passage.text.empty()) said.push_back(std::move(passage.source));
    }
    if (said.empty()) co_return;
    const LearnQueue queue(turn, learning_.every);
    const Person person(turn.user().name, turn.end_user());
    if (!co_await enqueue(person, queue, std::move(said))) co_return;

    // One run at a time for a person, so that each knows the facts of the one before.
    const auto [run, is_first] = runs_.try_emplace(person);
    bool& is_due = run->second = true;
    if (!is_first) co_return;
    const RunEnd end(runs_, run);
    while (std::exchange(is_due, false)) co_await learn_from_queue(turn, queue);
  }

 private:
  /// A name, and an end user.
  using Person = std::pair<std::string, std::string>;
  /// Whether the run that is under way has more to do.
  using Runs = std::map<Person, bool>;

  class RunEnd {
   public:
    RunEnd(Runs& runs, Runs::iterator run) : runs_(runs), run_(run) {}
    RunEnd(const RunEnd&) = delete;
    RunEnd& operator=(const RunEnd&) = delete;
    ~RunEnd() { runs_.erase(run_); }

   private:
    Runs& runs_;
    Runs::iterator run_;
  };

  /// As `LearnQueue::add`. What a failing store does not take comes along with the person's next turn.
  Task<bool> enqueue(const Person& person, const LearnQueue& queue, std::vector<QuoteSource> said) {
    if (const auto left = unqueued_.extract(person))
      said.insert(said.begin(), left.mapped().begin(), left.mapped().end());
    try {
      co_return co_await queue.add(said);
    } catch (const Error& error) {
      if (error.code() == Errc::store_failed) std::ranges::move(said, std::back_inserter(unqueued_[person]));
      throw;
    }
  }

  Task<> learn_from_queue(AfterTurn& turn, const LearnQueue& queue) const {
    const std::vector<QuoteSource> taken = co_await queue.take();
    std::span<const QuoteSource> rest = taken;
    const auto learn_all = [&]() -> Task<> {
      while (!rest.empty()) {
        const std::size_t count = co_await learn_from_first(turn, learning_, rest);
        co_await queue.remove(rest.first(count));
        rest = rest.subspan(count);
      }
    };
    const std::optional<Error> failure = co_await attempt(learn_all());
    if (!failure) co_return;
    co_await boost::asio::this_coro::reset_cancellation_state();
    co_await queue.give_back(rest);
    if (failure->code() == Errc::cancelled) throw Error(*failure);
    turn.environment().log(LogLevel::warning,
                           fmt::format("memory: learning failed, and is tried again later: {}", failure->what()));
  }

  Learning learning_;
  Runs runs_;
  std::map<Person, std::vector<QuoteSource>> unqueued_;
};

}  // namespace

void add_learning(PluginSetup& setup, Learning learning) {
  const auto learner = std::make_shared<Learner>(std::move(learning));
  setup.after_turn([learner](AfterTurn& turn) { return learner->after_turn(turn); });
}

}  // namespace confab::memory
