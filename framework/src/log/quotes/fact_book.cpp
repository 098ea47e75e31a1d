#include "log/quotes/fact_book.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <confab/search.hpp>
#include <functional>
#include <iterator>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>
#include <vector>

#include "log/conversations/claims.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/conversations/state_change.hpp"
#include "log/conversations/vector_marks.hpp"
#include "log/quotes/first_release.hpp"
#include "log/quotes/forgettings.hpp"
#include "log/quotes/learned_facts.hpp"
#include "log/quotes/stored_facts.hpp"
#include "log/search/candidates.hpp"
#include "log/transcript/keys.hpp"

namespace confab {
namespace {

Forgetting forgetting_of(const StoredFact& fact, const std::string& plugin, const StoredFacts& remaining, Time now) {
  std::vector<std::string_view> others;
  others.reserve(remaining.facts.size());
  for (const StoredFact& other : remaining.facts) others.emplace_back(other.text);
  return {.at = now,
          .plugin = plugin,
          .id = static_cast<std::uint64_t>(fact.id),
          .made = fact.made,
          .turns = fact.turns,
          .trace = Trace::of(fact.text, others)};
}

/// Takes out the fact, and the learned ones that say the same.
std::vector<StoredFact> take_out(StoredFacts& stored, const StoredFact& fact) {
  const Trace trace = Trace::of(fact.text, {});
  const auto goes = [&](const StoredFact& other) {
    return other.id == fact.id || (other.is_learned && trace.is_repeated_by(other.text));
  };
  std::vector<StoredFact> taken;
  std::ranges::copy_if(stored.facts, std::back_inserter(taken), goes);
  std::erase_if(stored.facts, goes);
  return taken;
}

StoredFact required(const StoredFacts& stored, std::int64_t id) {
  if (const StoredFact* fact = stored.find(id)) return *fact;
  throw Error(Errc::not_found, fmt::format("there is no fact {}; list them to see their numbers", id));
}

void note_turn(StoredFact& fact, const TurnMark& mark) {
  if (std::ranges::count(fact.turns, mark) == 0) fact.turns.push_back(mark);
}

/// Takes out those that `text` replaces. Gives the turns of those that it only says more fully.
std::vector<TurnMark> take_out_replaced(StoredFacts& stored, const std::string& text,
                                        const std::vector<std::int64_t>& replaced) {
  const auto goes = [&](const StoredFact& old) { return old.text != text && std::ranges::count(replaced, old.id) > 0; };
  std::vector<TurnMark> turns;
  for (const StoredFact& old : stored.facts) {
    if (goes(old) && Trace::of(old.text, {}).is_repeated_by(text))
      turns.insert(turns.end(), old.turns.begin(), old.turns.end());
  }
  std::erase_if(stored.facts, goes);
  return turns;
}

/// What is to be `StoredFact::replaced`.
std::vector<StoredFact> kept_in_reserve(const StoredFacts& stored, const std::string& text,
                                        const std::vector<std::int64_t>& replaced) {
  std::vector<StoredFact> reserve;
  for (const StoredFact& old : stored.facts) {
    if (old.text == text || std::ranges::count(replaced, old.id) == 0) continue;
    if (!old.is_learned) reserve.push_back(old);
    reserve.insert(reserve.end(), old.replaced.begin(), old.replaced.end());
  }
  return reserve;
}

/// Of the user's message that is stored in that place, if it is still there.
Task<std::optional<TurnMark>> read_mark(Store& store, const Scope& conversation, Seq seq, Time time) {
  const std::optional<Message> message = co_await read_indexed_message(store, conversation, seq);
  if (!message || message->role() != Role::user || message->fields().time != time) co_return std::nullopt;
  co_return TurnMark::of(*message);
}

class StoredFactBook : public FactBook {
 public:
  StoredFactBook(Store& store, const Context& context, std::string plugin, std::optional<Duration> retention,
                 Origin origin)
      : store_(store),
        context_(context),
        plugin_(std::move(plugin)),
        retention_(retention),
        origin_(std::move(origin)) {}

  Task<std::vector<Fact>> all() override {
    StoredFacts stored;
    StateWrite write = co_await read_facts(stored);
    // If someone else wrote meanwhile, they have done the same.
    if (write.value != write.expected->value) co_await store_.write_state({std::move(write)});
    std::vector<Fact> facts;
    facts.reserve(stored.facts.size());
    for (StoredFact& fact : stored.facts) facts.push_back(as_public(std::move(fact)));
    co_return facts;
  }

  Task<Fact> add(std::string text, std::size_t most) override {
    text = checked(std::move(text));
    std::vector<TurnMark> marks;
    const std::vector<Message> said = turn() != nullptr ? turn()->messages() : std::vector<Message>();
    for (const Message& message : said) {
      if (const auto mark = co_await read_mark(store_, context_.conversation(), message.seq(), message.fields().time))
        marks.push_back(*mark);
    }
    // A /retry sends them as one.
    if (marks.size() > 1) marks.push_back(TurnMark::of(turn()->message()));
    while (true) {
      StoredFacts stored;
      std::vector<StateWrite> writes;
      writes.push_back(co_await read_facts(stored));
      const auto [fact, is_new] = find_or_add(stored, text, most, context_.conversation().owner);
      if (is_new && !said.empty()) fact->origin = passage_of(context_.conversation(), said.back()).source;
      for (const TurnMark& mark : marks) note_turn(*fact, mark);
      fact->kept = now();
      fact->is_learned = false;
      writes.front().value = stored.encode();
      co_await change_forgettings(context_.user().ids, writes, [&](Forgettings& forgettings) {
        for (Forgetting& one : forgettings.list) {
          if (one.end_user() != context_.end_user() || !one.trace.is_restated_by(text)) continue;
          // After a crash, the call that added it runs again.
          if (std::ranges::any_of(said, [&one](const Message& message) { return one.came_from(message); }))
            throw Error(Errc::refused, "that has been forgotten since this message; leave it so");
          one.trace = {};
        }
      });
      if (co_await origin_.write_state(std::move(writes))) co_return as_public(*fact);
    }
  }

  Task<std::optional<Fact>> learn(std::string text, QuoteSource source, std::vector<std::int64_t> replaced,
                                  std::size_t most) override {
    text = checked(std::move(text));
    if (source.owner.empty() || source.conversation.empty() || !source.plugin.empty())
      throw Error(Errc::invalid_input, "a fact can be learned only from a message");
    const Scope conversation{context_.conversation().bot, source.owner, source.conversation};
    // An erasure or an undo then comes either before the check, or after the write, and finds the fact.
    const std::unique_ptr<Claim> no_erasure = co_await claim_erasure(context_.environment(), store_, conversation);
    while (true) {
      StoredFacts stored;
      std::vector<StateWrite> writes;
      // First, so that a forgetting which the check misses fails the write.
      writes.push_back(co_await read_facts(stored));
      if (!co_await may_learn(text, conversation, source)) co_return std::nullopt;
      const std::optional<TurnMark> mark = co_await read_mark(store_, conversation, source.number, source.time);
      if (!mark) co_return std::nullopt;

      std::vector<StoredFact> dormant = kept_in_reserve(stored, text, replaced);
      const std::vector<TurnMark> earlier = take_out_replaced(stored, text, replaced);
      const auto [fact, is_new] = find_or_add(stored, text, most, source.owner);
      if (is_new) {
        fact->origin = source;
        fact->kept = source.time;
        fact->is_learned = true;
      }
      std::ranges::move(dormant, std::back_inserter(fact->replaced));
      for (const TurnMark& other : earlier) note_turn(*fact, other);
      note_turn(*fact, *mark);
      writes.front().value = stored.encode();
      if (is_new) writes.push_back(co_await list_learner(store_, conversation, context_.user().name, plugin_));
      if (co_await store_.write_state(writes)) co_return as_public(*fact);
    }
  }

  Task<Fact> replace(std::int64_t id, std::string text) override {
    text = checked(std::move(text));
    while (true) {
      StoredFacts stored;
      std::vector<StateWrite> writes;
      writes.push_back(co_await read_facts(stored));
      const StoredFact old = required(stored, id);
      if (old.text == text) co_return as_public(old);
      std::erase_if(stored.facts, [id](const StoredFact& one) { return one.id == id; });
      StoredFact* fact = find_or_add(stored, text, SIZE_MAX, context_.conversation().owner).first;
      // Forgetting the new one must reach all that forgetting the old one would have.
      for (const TurnMark& mark : old.turns) note_turn(*fact, mark);
      for (const std::string& group : old.groups) {
        if (std::ranges::count(fact->groups, group) == 0) fact->groups.push_back(group);
      }
      fact->kept = now();
      fact->is_learned = false;
      writes.front().value = stored.encode();
      co_await change_forgettings(context_.user().ids, writes, [&](Forgettings& forgettings) {
        for (Forgetting& one : forgettings.list) {
          if (one.end_user() == context_.end_user() && one.trace.is_restated_by(text)) one.trace = {};
        }
      });
      if (co_await origin_.write_state(std::move(writes))) co_return as_public(*fact);
    }
  }

  Task<> forget(std::int64_t id) override {
    while (true) {
      StoredFacts stored;
      std::vector<StateWrite> writes;
      writes.push_back(co_await read_facts(stored));
      const StoredFact fact = required(stored, id);
      const Trace trace = Trace::of(fact.text, {});
      for (StoredFact& other : stored.facts)
        std::erase_if(other.replaced, [&trace](const StoredFact& old) { return trace.is_repeated_by(old.text); });
      const std::vector<StoredFact> taken = take_out(stored, fact);
      writes.front().value = stored.encode();

      std::vector<std::string> owners = context_.user().ids;
      for (const StoredFact& one : taken) owners.insert(owners.end(), one.groups.begin(), one.groups.end());
      co_await change_forgettings(std::move(owners), writes, [&](Forgettings& forgettings) {
        for (const StoredFact& one : taken) forgettings.add(forgetting_of(one, plugin_, stored, now()));
      });
      std::vector<QuoteSource> origins;
      for (const StoredFact& one : taken) {
        if (one.origin) origins.push_back(*one.origin);
      }
      co_await add_turn_vector_removals(store_, context_.conversation().bot, origins, writes);
      if (co_await store_.write_state(writes)) co_return;
    }
  }

 private:
  [[nodiscard]] Time now() const { return context_.environment().clock().now(); }
  [[nodiscard]] const TurnContext* turn() const { return dynamic_cast<const TurnContext*>(&context_); }
  [[nodiscard]] Scope scope_of(const std::string& owner) const { return {context_.conversation().bot, owner}; }

  [[nodiscard]] Fact as_public(StoredFact fact) const {
    const QuoteSource source{.owner = context_.user().name,
                             .plugin = plugin_,
                             .number = static_cast<std::uint64_t>(fact.id),
                             .time = fact.made};
    return {fact.id, {.source = source, .text = std::move(fact.text)}, std::move(fact.origin), fact.is_learned};
  }

  /// Gives the write that would store them as they now stand.
  Task<StateWrite> read_facts(StoredFacts& stored) const {
    StateWrite write = co_await read_for_change(store_, scope_of(context_.user().name), StoredFacts::key(plugin_));
    stored = StoredFacts::decode(write.value);
    if (stored.bring_up_to_date(now(), retention_ ? std::optional(now() - *retention_) : std::nullopt))
      write.value = stored.encode();
    co_return write;
  }

  [[nodiscard]] std::string checked(std::string text) const {
    text = as_fact(context_.environment().redact_content(std::move(text)));
    if (text.empty()) throw Error(Errc::invalid_input, "the fact is empty");
    return text;
  }

  /// Also gives whether it is new. It was told in a conversation of `owner`.
  std::pair<StoredFact*, bool> find_or_add(StoredFacts& stored, const std::string& text, std::size_t most,
                                           const std::string& owner) const {
    auto fact = std::ranges::find(stored.facts, text, &StoredFact::text);
    const bool is_new = fact == stored.facts.end();
    if (is_new) {
      if (stored.facts.size() >= most) {
        throw Error(Errc::refused,
                    fmt::format("only {} facts can be kept; forget one that matters less, then try again", most));
      }
      fact = stored.facts.insert(fact, {.id = stored.next++, .text = text, .made = now()});
    }
    if (std::ranges::count(context_.user().ids, owner) + std::ranges::count(fact->groups, owner) == 0)
      fact->groups.push_back(owner);
    return {&*fact, is_new};
  }

  /// Whether the source is still in the archive, and nothing like `text` has been forgotten since it was written.
  Task<bool> may_learn(const std::string& text, const Scope& conversation, const QuoteSource& source) const {
    try {
      const std::unique_ptr<Archive> archive = context_.archive();
      co_await archive->read_around(conversation, source.number, 0);
    } catch (const Error& error) {
      if (error.code() != Errc::not_found) throw;
      co_return false;
    }
    const Forgettings forgettings = co_await read_forgettings(store_, conversation);
    co_return std::ranges::none_of(forgettings.list, [&](const Forgetting& one) {
      return one.at >= source.time && one.end_user() == context_.end_user() &&
             (one.trace.is_repeated_by(text) || has_traces(text, std::array{&one.trace}));
    });
  }

  /// Adds a write for each of the owners' lists that `change` changes.
  Task<> change_forgettings(std::vector<std::string> owners, std::vector<StateWrite>& writes,
                            std::function<void(Forgettings&)> change) const {
    for (const std::string& owner : std::set(owners.begin(), owners.end())) {
      StateWrite write = co_await read_for_change(store_, scope_of(owner), Forgettings::key);
      Forgettings forgettings = Forgettings::decode(write.value);
      change(forgettings);
      write.value = forgettings.encode();
      if (write.value != write.expected->value) writes.push_back(std::move(write));
    }
  }

  Store& store_;
  const Context& context_;
  std::string plugin_;
  std::optional<Duration> retention_;
  Origin origin_;
};

/// A plugin that has no `FactBook` may use the same key for something of its own.
bool holds_facts(const StateEntry& entry) {
  if (!entry.key.ends_with("/facts")) return false;
  return entry.key == StoredFacts::key(first_release::plugin) ||
         parse_json(entry.value).contains("/facts/0/kept"_json_pointer);
}

Task<bool> expire_facts_of(Store& store, const Scope& owner, Time now, Time cutoff) {
  // Turns go by the time of their last record, and one may have waited for approval.
  constexpr Duration margin = std::chrono::days(30);
  while (true) {
    std::vector<StateWrite> writes;
    StateReader state(store, owner, keys::plugin_prefix);
    while (const StateEntry* entry = co_await state.next()) {
      if (!holds_facts(*entry)) continue;
      StoredFacts stored = StoredFacts::decode(entry->value);
      if (stored.bring_up_to_date(now, cutoff))
        writes.push_back({owner, entry->key, stored.encode(), StateWrite::Expected{entry->value}});
    }
    StateWrite write = co_await read_for_change(store, owner, Forgettings::key);
    Forgettings forgettings = Forgettings::decode(write.value);
    if (std::erase_if(forgettings.list, [&](const Forgetting& one) { return one.at < cutoff - margin; }) > 0) {
      write.value = forgettings.encode();
      writes.push_back(std::move(write));
    }
    if (writes.empty()) co_return false;
    if (co_await store.write_state(writes)) co_return true;
  }
}

}  // namespace

std::unique_ptr<FactBook> make_fact_book(Store& store, const Context& context, std::string plugin,
                                         std::optional<Duration> retention, Origin origin) {
  return std::make_unique<StoredFactBook>(store, context, std::move(plugin), retention, std::move(origin));
}

Task<bool> expire_facts(Store& store, std::string bot, Time now, Time cutoff) {
  bool has_changed = false;
  NamedScopeReader scopes(store, {.bot = std::move(bot)});
  while (const std::optional<Scope> scope = co_await scopes.next()) {
    if (!scope->owner.empty() && scope->conversation.empty())
      has_changed = co_await expire_facts_of(store, *scope, now, cutoff) || has_changed;
  }
  co_return has_changed;
}

}  // namespace confab
