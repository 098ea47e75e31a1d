#include <algorithm>
#include <confab/error.hpp>
#include <set>
#include <utility>

#include "log/conversations/backfill.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/indexing.hpp"
#include "log/conversations/listing.hpp"
#include "log/conversations/named_scopes.hpp"

namespace confab {
namespace {

/// A cursor is one of these and a rank.
constexpr char among_pinned = 'p';
constexpr char among_others = 'r';

/// One that is damaged and has no place comes last.
Task<std::optional<ListPlace>> place_despite_damage(Store& store, const Scope& conversation) {
  try {
    co_return co_await read_place(store, conversation);
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
  }
  co_return ListPlace{.is_stored = false};
}

/// Fills one page from one list.
class Pager {
 public:
  Pager(Store& store, Scope within, std::string list, std::size_t limit)
      : store_(store), within_(std::move(within)), bot_{.bot = within_.bot}, list_(std::move(list)), limit_(limit) {}

  Task<ConversationPage> read(const ListCursor& cursor) {
    const bool is_past_pinned = cursor.after.starts_with(among_others);
    std::string after = cursor.after.empty() ? "" : cursor.after.substr(1);
    if (!within_.owner.empty() && !is_past_pinned) co_await add_pinned(std::exchange(after, {}));

    const bool is_indexed = co_await read_backfill(store_, bot_.bot) != Backfill::none;
    if (is_indexed) co_await read_marks(after);
    for (bool has_more = true; has_more && !page_.next;) {
      // Without the index each round reads everything, so one should be enough.
      const std::size_t wanted = limit_ + (is_indexed ? 1 + std::min<std::size_t>(marked_.size(), 256) : 256);
      const std::set<std::string> ranks =
          co_await (is_indexed ? listed_after(after, wanted) : found_after(after, wanted));
      has_more = is_indexed ? !ranks.empty() : ranks.size() == wanted;
      for (const std::string& rank : ranks) {
        co_await add_marked_before(rank);
        if (page_.next) break;
        if (!is_indexed || co_await is_true(rank)) co_await add(among_others, rank);
        after = rank;
      }
    }
    co_await add_marked_before("~");
    co_return std::move(page_);
  }

 private:
  [[nodiscard]] bool is_of_parked() const { return list_ == index_keys::parked_prefix; }

  Task<> add_pinned(std::string after) {
    std::set<std::string> ranks;
    StateReader pins(store_, bot_, index_keys::pinned_prefix + index_keys::names_of(within_));
    while (const StateEntry* pin = co_await pins.next()) {
      const Scope conversation = index_keys::conversation_in(bot_.bot, pin->key);
      if (const std::optional<ListPlace> place = co_await place_despite_damage(store_, conversation))
        ranks.insert(index_keys::rank_of(conversation, place->time));
    }
    for (auto rank = ranks.upper_bound(after); rank != ranks.end() && !page_.next; ++rank)
      co_await add(among_pinned, *rank);
  }

  /// Before the list, since a mark that is settled in between is then found twice rather than never.
  Task<> read_marks(const std::string& after) {
    const std::string& all = index_keys::recent_prefix;
    StateReader marks(store_, bot_, within_.owner.empty() ? all : all + index_keys::names_of(within_));
    while (const StateEntry* mark = co_await marks.next()) {
      const std::string& name = *marked_.insert(mark->key.substr(all.size())).first;
      const ListPlace place = index_keys::decode_place(mark->value);
      if (is_of_parked() && !place.awaits_approval) continue;
      if (std::string rank = index_keys::rank_of(name, place.time); rank > after) marked_ranks_.insert(std::move(rank));
    }
  }

  Task<> add_marked_before(std::string end) {
    while (!page_.next && !marked_ranks_.empty() && *marked_ranks_.begin() < end) {
      const std::string rank = std::move(marked_ranks_.extract(marked_ranks_.begin()).value());
      co_await add(among_others, rank);
    }
  }

  Task<std::set<std::string>> listed_after(const std::string& after, std::size_t most) {
    std::set<std::string> ranks;
    const KeyRange range{list_, list_ + after, most};
    for (const StateEntry& entry : co_await store_.list_state(bot_, range))
      ranks.insert(entry.key.substr(list_.size()));
    co_return ranks;
  }

  Task<std::set<std::string>> found_after(const std::string& after, std::size_t most) {
    std::set<std::string> ranks;
    NamedScopeReader scopes(store_, within_);
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (scope->conversation.empty()) continue;
      const std::optional<ListPlace> place = co_await place_despite_damage(store_, *scope);
      if (!place || (is_of_parked() && !place->awaits_approval)) continue;
      if (std::string rank = index_keys::rank_of(*scope, place->time); rank > after) ranks.insert(std::move(rank));
      if (ranks.size() > most) ranks.erase(std::prev(ranks.end()));
    }
    co_return ranks;
  }

  /// False for an entry that a mark overrides, or that a crash or an earlier release has left. One that has gone since
  /// it was read was true.
  Task<bool> is_true(const std::string& rank) {
    if (marked_.contains(rank.substr(rank.find('[')))) co_return false;
    const Scope conversation = index_keys::conversation_in(bot_.bot, rank);
    const std::optional<std::string> place = co_await store_.read_state(conversation, index_keys::place);
    if (!place || !is_within(conversation, within_)) co_return false;
    const std::string key = list_ + rank;
    co_return index_keys::decode_place(*place).time == index_keys::time_in(rank) ||
        !co_await store_.read_state(bot_, key);
  }

  /// The first that has no room shows that there is another page.
  Task<> add(char section, const std::string& rank) {
    const Scope conversation = index_keys::conversation_in(bot_.bot, rank);
    if (seen_.contains(conversation)) co_return;
    ConversationInfo info = co_await read_heading(store_, conversation);
    const bool has_records = info.is_damaged || info.turns > 0 || info.updated != Time();
    if (!has_records || (is_of_parked() && !info.is_parked)) co_return;
    if (!within_.owner.empty() && info.is_pinned != (section == among_pinned)) co_return;
    if (co_await is_draft(store_, conversation)) co_return;
    if (page_.conversations.size() == limit_) {
      page_.next = last_;
      co_return;
    }
    seen_.insert(conversation);
    last_.after = section + rank;
    if (!info.is_damaged) info.updated = index_keys::time_in(rank);
    page_.conversations.push_back(std::move(info));
  }

  Store& store_;
  Scope within_;
  Scope bot_;
  std::string list_;
  std::size_t limit_;
  ConversationPage page_;
  ListCursor last_;
  std::set<Scope> seen_;
  /// The names of those that have a mark, and the ranks that are still to be added.
  std::set<std::string> marked_;
  std::set<std::string> marked_ranks_;
};

}  // namespace

Task<ConversationPage> read_page(Store& store, Scope within, ListCursor cursor, std::size_t limit) {
  std::string list = within.owner.empty() ? index_keys::all_prefix : index_keys::owned_prefix(within);
  Pager pager(store, std::move(within), std::move(list), limit);
  co_return co_await pager.read(cursor);
}

Task<ConversationPage> read_parked_page(Store& store, std::string bot, ListCursor cursor, std::size_t limit) {
  Pager pager(store, {.bot = std::move(bot)}, index_keys::parked_prefix, limit);
  co_return co_await pager.read(cursor);
}

}  // namespace confab
