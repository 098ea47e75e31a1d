#include "log/quotes/forgotten_turns.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "log/conversations/end_users.hpp"
#include "log/quotes/leaving_out.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

/// Whether a turn of this number and time may have been sent in place of the marked one.
bool may_retry(const TurnMark& mark, std::uint64_t turn, Time time) {
  constexpr std::uint64_t most_retries = 8;
  return turn > mark.turn && turn - mark.turn <= most_retries && time >= mark.time;
}

bool may_have_given(const Message& message, const Forgetting& forgetting) {
  // For a turn that was under way, and for a clock that was set back.
  constexpr Duration slack = std::chrono::hours(1);
  const Time time = message.fields().time;
  const bool is_earlier = time <= forgetting.at + slack;
  // The first release noted no turns.
  if (forgetting.made == Time() && is_earlier) return true;
  return std::ranges::any_of(forgetting.turns, [&](const TurnMark& mark) {
    if (message.turn() != mark.turn) return is_earlier && may_retry(mark, message.turn(), time);
    if (message.role() == Role::user) return std::chrono::abs(time - mark.time) <= slack;
    return message.seq() > mark.seq && time + slack >= mark.time;
  });
}

/// For a message with a rare word of the fact: whether it is a reply that names it, tells it together with its
/// question, or is what a "remember that" just after it meant.
Task<bool> gives_away(Store& store, const Scope& conversation, const Message& message, const TextWords& words,
                      const Forgetting& forgetting) {
  constexpr std::size_t records_on_each_side = 12;
  constexpr std::uint64_t turns_referred_to = 2;
  const bool is_reply = message.role() != Role::user;
  if (is_reply && message.fields().time >= forgetting.since() && words.names(forgetting.trace)) co_return true;
  const bool may_be_meant = std::ranges::any_of(forgetting.turns, [&](const TurnMark& mark) {
    return mark.turn > message.turn() && mark.turn - message.turn() <= turns_referred_to;
  });
  if (!is_reply && !may_be_meant) co_return false;

  const Seq from = message.seq() - std::min<Seq>(message.seq() - 1, records_on_each_side);
  RecordReader records(store, conversation, {.from = from, .to = message.seq() + records_on_each_side});
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    const auto* other = record.as<Message>();
    if (other == nullptr || other->role() != Role::user) continue;
    if (may_be_meant && other->turn() > message.turn() && forgetting.came_from(*other)) co_return true;
    if (is_reply && other->turn() == message.turn() &&
        TextWords(other->text() + ' ' + message.text()).tells(forgetting.trace)) {
      co_return true;
    }
  }
  co_return false;
}

Task<bool> gives_any_away(Store& store, const Scope& conversation, const Message& message, const Forgettings& all) {
  // The turn that forgets a fact may name it once more in its reply.
  const Duration leeway = message.role() == Role::user ? Duration(0) : std::chrono::minutes(10);
  if (message.fields().time > all.latest() + leeway) co_return false;
  const TextWords words(message.text());
  for (const Forgetting& one : all.list) {
    if (message.fields().time > one.at + leeway || !words.touches(one.trace)) continue;
    if (!co_await gives_away(store, conversation, message, words, one)) continue;
    const std::string end_user = co_await end_user_of(store, conversation);
    if (end_user == several_end_users || end_user == one.end_user()) co_return true;
  }
  co_return false;
}

/// Without decoding it. Such words further on are a caller's metadata.
bool is_plainly_turn_end(const StoredRecord& stored) {
  constexpr std::string_view kind = R"("kind":")";
  const std::string_view start = std::string_view(stored.json).substr(0, 128);
  const std::size_t at = start.find(kind);
  return at != std::string_view::npos && start.substr(at + kind.size()).starts_with("turn_end\"");
}

}  // namespace

void ForgottenTurns::Traits::add(const Record& record) {
  if (record.as<TurnStart>() != nullptr) start = record.time;
  const auto* message = record.as<Message>();
  if (message == nullptr) return;
  if (message->role() == Role::user) messages.push_back(TurnMark::of(*message));
  for (const Part& part : message->parts()) {
    if (std::optional<QuoteSource> fact = fact_added_by(part)) facts.push_back(std::move(*fact));
  }
}

bool ForgottenTurns::Traits::gave(const Forgetting& forgetting, std::uint64_t turn) const {
  const auto is_marked = [&](const TurnMark& mark) {
    if (messages.empty()) return turn == mark.turn && start == mark.time;
    if (turn == mark.turn) return std::ranges::count(messages, mark) > 0;
    if (!follows_retraction || !may_retry(mark, turn, start)) return false;
    // A chat UI's other form of a message keeps its time.
    return messages.front().time == mark.time || (start <= forgetting.at && messages.front().digest == mark.digest);
  };
  return std::ranges::any_of(forgetting.turns, is_marked) ||
         std::ranges::any_of(facts, [&forgetting](const QuoteSource& fact) { return forgetting.is_of(fact); });
}

Task<ForgottenTurns::Traits> ForgottenTurns::read_traits(Store& store, const Scope& conversation,
                                                         const Message& message) {
  Traits traits;
  // A turn that is rolled back ends after its retraction.
  int records_before = 2;
  RecordReader earlier(store, conversation, {.to = message.seq(), .direction = Direction::backward, .limit = 8});
  while (records_before > 0) {
    const StoredRecord* stored = co_await earlier.next();
    if (stored == nullptr) break;
    // Decoding costs far more than reading.
    if (traits.start != Time() && stored->json.find(R"("retraction")") == std::string::npos) {
      --records_before;
      continue;
    }
    const Record record = decode_record(*stored);
    if (record.turn == message.turn()) {
      traits.add(record);
    } else {
      --records_before;
      traits.follows_retraction = traits.follows_retraction || record.as<Retraction>() != nullptr;
    }
  }
  RecordReader later(store, conversation, {.from = message.seq() + 1, .limit = 4});
  while (const StoredRecord* stored = co_await later.next()) {
    if (is_plainly_turn_end(*stored)) break;
    const Record record = decode_record(*stored);
    if (record.turn != message.turn() || record.as<TurnEnd>() != nullptr) break;
    traits.add(record);
  }
  co_return traits;
}

Task<bool> ForgottenTurns::hide(Store& store, const Forgettings& forgettings, const Scope& conversation,
                                const Message& message) {
  if (forgettings.list.empty()) co_return false;
  try {
    if (forgettings.cover(message)) {
      const std::string end_user = co_await end_user_of(store, conversation);
      if (end_user == several_end_users || forgettings.cover(message, end_user)) co_return true;
    }
    const auto is_suspect = [&message](const Forgetting& one) { return may_have_given(message, one); };
    if (std::ranges::any_of(forgettings.list, is_suspect)) {
      const std::pair place(conversation, message.turn());
      auto known = turns_.find(place);
      if (known == turns_.end()) {
        Traits traits = co_await read_traits(store, conversation, message);
        known = turns_.emplace(place, std::move(traits)).first;
      }
      const auto gave = [&](const Forgetting& one) {
        return is_suspect(one) && known->second.gave(one, message.turn());
      };
      if (std::ranges::any_of(forgettings.list, gave)) co_return true;
    }
    co_return co_await gives_any_away(store, conversation, message, forgettings);
  } catch (const Error& error) {
    // Damage to one conversation must not brick those that quote it.
    if (error.code() != Errc::store_unreadable) throw;
  }
  co_return true;
}

}  // namespace confab
