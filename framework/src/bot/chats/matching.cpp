#include "bot/chats/matching.hpp"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "log/quotes/sought.hpp"

namespace confab::chats {
namespace {

using Way = Alignment::Way;

auto rank_of(const Alignment& one) {
  return std::tuple(one.reach(), !one.amends, one.begin == 0, !one.has_older, one.way, one.end - one.begin);
}

class Matcher {
 public:
  Matcher(Store& store, const Scope& owner, std::string end_user, std::span<const Exchange> sent,
          std::span<const openai::Input::Item> items, Time now, bool may_be_retry)
      : store_(store),
        owner_(owner),
        end_user_(std::move(end_user)),
        index_(store, owner, end_user_),
        sent_(sent),
        items_(items),
        asked_(sent.size() - 1),
        now_(now),
        may_be_retry_(may_be_retry) {}

  Task<Plan> run() {
    co_await search();
    if (best_) co_return Plan{best_, best_->begin, best_->end};
    const std::size_t answered = end_of_answered(0);
    const std::size_t lent = co_await may_have_been_erased(0, answered) ? answered : 0;
    co_return Plan{std::nullopt, lent, lent};
  }

 private:
  static constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

  Task<> search() {
    constexpr std::size_t nearest = 8;
    // A retry, a regeneration, or the results of the client's tools.
    co_await consider(co_await index_.find(sent_[asked_].prompt_words()), asked_, 0);
    for (std::size_t back = 1; back <= asked_ && !is_settled();) {
      const std::size_t at = asked_ - back;
      if (!sent_[at].reply.empty()) co_await consider(co_await index_.find(sent_[at].reply_words()), at, any_number);
      // A reply is listed only after its client has it, and not at all if a restart finished it.
      if (back == 1 && !is_settled()) co_await consider(co_await index_.latest(), at, 0);
      if (sent_[at].has_prompt && !(best_ && best_->reach() > at && !best_->amends))
        co_await consider(co_await index_.find(sent_[at].prompt_words()), at, any_number);
      if ((best_ && best_->reach() > 0) || at == 0) break;
      back = back < nearest ? back + 1 : std::min(2 * back, asked_);
    }
  }

  /// Whether no other conversation could be a better place.
  [[nodiscard]] bool is_settled() const {
    return best_ && best_->end == asked_ && best_->way != Way::fork && best_->begin == 0 &&
           (!best_->has_older || asked_ > 1);
  }

  Task<> consider(std::vector<ChatIndex::Place> places, std::size_t at, std::size_t most_later) {
    for (const ChatIndex::Place& place : places) {
      if (is_settled()) break;
      if (best_ && best_->conversation == place.conversation && best_->begin <= at && at < best_->reach()) continue;
      std::optional<Alignment> found;
      try {
        found = co_await align(store_, sent_, at, place, most_later, may_be_retry_);
      } catch (const Error& error) {
        // Damage to one chat must not stop those that begin alike.
        if (error.code() != Errc::store_unreadable) throw;
      }
      if (found && (!best_ || rank_of(*found) > rank_of(*best_)) && co_await is_same_chat(*found))
        best_ = std::move(found);
    }
  }

  Task<bool> is_same_chat(const Alignment& found) {
    if (found.has_older && !is_beyond_chance(found)) co_return false;
    if (co_await may_have_been_erased(found.reach(), end_of_answered(found.reach()))) co_return false;
    // What comes before will only be lent. If it is new, as after an edit, a fork has to store it.
    co_return found.begin == 0 || co_await is_known(sent_[found.begin - 1]) ||
        co_await may_have_been_erased(0, found.begin);
  }

  /// For a match with the middle of a conversation.
  [[nodiscard]] bool is_beyond_chance(const Alignment& found) const {
    constexpr std::size_t telling_bytes = 64;
    if (found.way != Way::fork) return found.reach() > found.begin || !sent_[asked_].results.empty();
    const Exchange& first = sent_[found.begin];
    return found.end - found.begin > 1 || first.prompt.size() + first.reply.size() >= telling_bytes;
  }

  Task<bool> is_known(const Exchange& exchange) const {
    if (!exchange.has_prompt) co_return true;
    if ((co_await index_.find(exchange.prompt_words())).empty()) co_return false;
    const bool is_new_reply = !exchange.reply.empty() && (co_await index_.find(exchange.reply_words())).empty();
    co_return !is_new_reply;
  }

  /// Messages in a row that all await the answer are no history.
  [[nodiscard]] std::size_t end_of_answered(std::size_t from) const {
    std::size_t end = asked_;
    while (end > from && sent_[end - 1].reply.empty() && sent_[end - 1].results.empty()) --end;
    return end;
  }

  Task<bool> may_have_been_erased(std::size_t from, std::size_t to) const {
    if (from >= to) co_return false;
    if (co_await index_.has_erased()) co_return true;
    const Forgettings forgettings = co_await read_forgettings(store_, owner_);
    if (forgettings.list.empty()) co_return false;
    const Sought forgotten(forgettings, Time(), now_, end_user_);
    for (const auto& item : items_.subspan(sent_[from].start, sent_[to].start - sent_[from].start)) {
      for (const Part& part : std::get<MessageFields>(item).parts) {
        if (const auto* text = part.as<Text>(); text != nullptr && forgotten.is_in(text->text)) co_return true;
      }
    }
    co_return false;
  }

  Store& store_;
  Scope owner_;
  std::string end_user_;
  ChatIndex index_;
  std::span<const Exchange> sent_;
  std::span<const openai::Input::Item> items_;
  /// The last exchange.
  std::size_t asked_;
  Time now_;
  bool may_be_retry_;
  std::optional<Alignment> best_;
};

}  // namespace

Task<Plan> plan_for(Store& store, Scope owner, std::string end_user, std::span<const Exchange> sent,
                    std::span<const openai::Input::Item> items, Time now, bool may_be_retry) {
  Matcher matcher(store, owner, std::move(end_user), sent, items, now, may_be_retry);
  co_return co_await matcher.run();
}

}  // namespace confab::chats
