#include "log/history/erasure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/async.hpp>
#include <confab/text.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <utility>

#include "log/conversations/index_keys.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/conversations/unlisting.hpp"
#include "log/conversations/vector_marks.hpp"
#include "log/files/references.hpp"
#include "log/files/uploads.hpp"
#include "log/history/asides.hpp"
#include "log/history/derived.hpp"
#include "log/history/draft.hpp"
#include "log/history/file_sweep.hpp"
#include "log/history/fork.hpp"
#include "log/history/kept_spending.hpp"
#include "log/history/operator_record.hpp"
#include "log/history/record_erasure.hpp"
#include "log/history/remote_copies.hpp"
#include "log/history/side_sources.hpp"
#include "log/quotes/erasure_count.hpp"
#include "log/transcript/keys.hpp"

namespace confab {
namespace {

/// An owner's or a bot's own state, but for what must outlive the history or belongs to a later conversation.
Task<> erase_own_state(Store& store, const Scope& scope) {
  std::vector<std::string> remote_keys;
  if (scope.owner.empty()) {
    for (RemoteCopy& copy : co_await read_remote_copies(store, scope)) remote_keys.push_back(std::move(copy.entry.key));
    std::ranges::sort(remote_keys);
  } else {
    co_await release_uploads(store, scope, std::nullopt);
  }
  Batch batch;
  StateReader state(store, scope);
  while (const StateEntry* entry = co_await state.next()) {
    if (entry->key.starts_with(keys::open_prefix) || std::ranges::binary_search(remote_keys, entry->key)) continue;
    if (index_keys::includes(entry->key)) continue;
    if (scope.owner.empty() && (entry->key == erasure_count::key || entry->key.starts_with(file_keys::loose_prefix)))
      continue;
    batch.add(StateWrite{scope, entry->key, std::nullopt});
    if (batch.is_full()) co_await batch.write(store);
  }
  co_await batch.write(store);
}

/// Of plugins' values, each whose member `tag` is `doomed`.
Task<> erase_tagged_state(Store& store, const Scope& scope, const char* tag, std::function<bool(const Json&)> doomed) {
  Batch batch;
  StateReader state(store, scope, keys::plugin_prefix);
  while (const StateEntry* entry = co_await state.next()) {
    if (entry->value.find(tag) == std::string::npos) continue;
    const Json value = parse_json(entry->value);
    if (const auto mark = value.find(tag); mark != value.end() && doomed(*mark))
      batch.add(StateWrite{scope, entry->key, std::nullopt});
    if (batch.is_full()) co_await batch.write(store);
  }
  co_await batch.write(store);
}

Task<> erase_state_about(Store& store, const Scope& scope, std::span<const std::string> people) {
  return erase_tagged_state(store, scope, "erase_with", [people](const Json& person) {
    return person.is_string() && std::ranges::count(people, person.get<std::string>()) > 0;
  });
}

Task<> erase_state_before(Store& store, const Scope& conversation, Time before) {
  return erase_tagged_state(store, conversation, "ages_from", [before](const Json& time) {
    return time.is_number_integer() && Time(Duration(time.get<Duration::rep>())) < before;
  });
}

/// The marks go first, so that `resume` never looks for a conversation that is gone.
Task<> erase_scope(Store& store, const Scope& scope) {
  co_await erase_derived(store, scope);
  Batch batch;
  StateReader marks(store, Scope{.bot = scope.bot}, keys::open_prefix);
  while (const StateEntry* mark = co_await marks.next()) {
    const Scope conversation = keys::open_conversation(scope.bot, mark->key);
    if (is_within(conversation, scope)) batch.add(keys::mark_closed(conversation));
  }
  co_await batch.write(store);
  if (!scope.owner.empty() || (co_await read_remote_copies(store, scope)).empty()) {
    co_return co_await erase_indexed(store, scope);
  }
  // What a service still keeps must be listed at every moment, or after a crash nobody could delete it.
  ScopeReader scopes(store, scope);
  std::string erased_owner;
  while (const std::optional<Scope> below = co_await scopes.next()) {
    if (below->owner.empty() || std::exchange(erased_owner, below->owner) == below->owner) continue;
    const Scope owner{.bot = below->bot, .owner = below->owner};
    co_await erase_indexed(store, owner);
  }
  co_await erase_own_state(store, scope);
}

/// Whether nothing is left of it, not even the way to a fork.
Task<bool> is_spent(Store& store, const Scope& conversation) {
  const KeyRange own_state{.prefix = keys::front_prefix, .limit = 1};
  co_return (co_await store.read(conversation, {.limit = 1})).empty() &&
      (co_await store.list_state(conversation, own_state)).empty();
}

SeqRanges all_records() {
  SeqRanges all;
  all.add(1, last_seq);
  return all;
}

class Eraser {
 public:
  Eraser(Environment& environment, Store& store, const Erasure& erasure, const OnErased& report)
      : environment_(environment), store_(store), erasure_(erasure), report_(report) {}

  Task<> run() {
    if (erasure_.selection.empty()) co_return;
    // Its count starts afresh, so no conversation that outlives this may have read the old one.
    if (takes_whole_bot()) co_await erasure_count::begin(store_, bot().bot);
    // State holds the queues and reminders from which a running bot would start new turns.
    if (is_live()) co_await erase_state();
    if (is_live() && erasure_.takes_all_of_selection()) co_await wait_for_arriving_messages();
    for (const Scope& within : erasure_.selection) co_await erase_selected(within);
    if (!erasure_.authors.empty()) co_await erase_written_elsewhere();
    if (is_live() && !erasure_.authors.empty() && erasure_.takes_all_of_selection()) {
      // A message that had just left its queue may have begun a conversation since.
      for (const Scope& within : erasure_.selection) co_await erase_selected(within);
    }
    if (!erasure_.dry_run && !erasure_.spares_forks) co_await erase_summaries_of_asides();
    // Last, since the turns that were waited for may have added to it.
    co_await erase_state();
    if (!erasure_.dry_run) co_await erase_from_operator_record();
    if (!erasure_.dry_run) co_await erase_from_index();
    if (!erasure_.dry_run) co_await erase_files();
    if (takes_whole_bot()) {
      const std::vector<StateWrite> afresh{{bot(), erasure_count::key, std::nullopt}};
      co_await store_.write_state(afresh);
    } else if (!erasure_.dry_run) {
      co_await erasure_count::end(store_, bot().bot);
    }
  }

  /// One damaged conversation must not keep the others from being erased.
  std::optional<Error> unreadable;

 private:
  using Change = std::function<Task<>()>;

  [[nodiscard]] bool is_live() const { return erasure_.exclusively && !erasure_.dry_run; }
  [[nodiscard]] Scope bot() const { return {.bot = erasure_.selection.at(0).bot}; }
  [[nodiscard]] bool is_selected(const Scope& scope) const {
    return std::ranges::any_of(erasure_.selection, [&](const Scope& within) { return is_within(scope, within); });
  }

  [[nodiscard]] bool takes_whole_bot() const {
    return !erasure_.dry_run && erasure_.takes_all_of_selection() && is_selected(bot());
  }

  Task<> hold(const Scope& conversation, Change change) {
    co_await (is_live() ? erasure_.exclusively(conversation, change) : change());
  }

  Task<> condemn(const Scope& scope) {
    if (erasure_.dry_run) co_return;
    const std::optional<Scope> cause = is_selected(scope) ? std::nullopt : std::optional(erasure_.selection.front());
    co_await condemn_remote_copies(store_, scope, cause);
  }

  /// What is no conversation's, and what others' conversations keep of the authors.
  Task<> erase_state() {
    if (erasure_.dry_run || !erasure_.takes_all_of_selection()) co_return;
    for (const Scope& within : erasure_.authors.empty() ? erasure_.selection : std::vector{bot()}) {
      NamedScopeReader scopes(store_, within);
      while (const std::optional<Scope> scope = co_await scopes.next()) {
        if (!is_selected(*scope)) {
          co_await erase_state_about(store_, *scope, erasure_.authors);
        } else if (scope->conversation.empty()) {
          co_await erase_own_state(store_, *scope);
        }
      }
    }
  }

  /// It outlives a conversation, to say who erased that, but not a person.
  Task<> erase_from_operator_record() {
    if (erasure_.before && is_selected(bot())) {
      const bool has_erased = co_await erase_old_operator_record(store_, bot().bot, *erasure_.before);
      // As with an upload, a scrub is due though no conversation is reported.
      if (has_erased && erasure_.on_files_erased) erasure_.on_files_erased();
    }
    if (!erasure_.takes_all_of_selection()) co_return;
    std::vector<std::string> people = erasure_.authors;
    for (const Scope& within : erasure_.selection) {
      if (!within.owner.empty() && within.conversation.empty()) people.push_back(within.owner);
    }
    if (!people.empty()) co_await blank_operator_record(store_, bot().bot, people);
  }

  Task<> erase_from_index() {
    co_await finish_unlisting(store_, bot().bot);
    for (const Scope& within : erasure_.selection) {
      if (within.conversation.empty()) co_await erase_index_leftovers(store_, within, erasure_.before);
    }
  }

  /// A message is in no conversation while its files are being read, which may take minutes.
  Task<> wait_for_arriving_messages() {
    for (const Scope& within : erasure_.authors.empty() ? erasure_.selection : std::vector{bot()}) {
      if (within.conversation.empty()) co_await wait_for_held_files(environment_, store_, within);
    }
  }

  /// It waits for other conversations' turns, so it comes when no conversation is held.
  Task<> erase_files() {
    const auto is_abandoned = [this](const Scope& conversation, Time held) {
      // Nothing says who sent a group a file that never got its message.
      const bool is_meant = !erasure_.authors.empty() || is_selected(conversation) || erased_.contains(conversation);
      return is_meant && (!erasure_.before || held < *erasure_.before);
    };
    bool has_erased = false;
    for (const Scope& within : erasure_.authors.empty() ? erasure_.selection : std::vector{bot()})
      has_erased = co_await sweep_files(environment_, store_, {within.bot, within.owner}, is_abandoned) || has_erased;
    // An earlier release erases messages without releasing their files.
    for (const Scope& within : erasure_.selection) {
      if (within.conversation.empty() && erasure_.takes_all_of_selection())
        has_erased = co_await sweep_every_file(environment_, store_, within) || has_erased;
    }
    if (has_erased && erasure_.on_files_erased) erasure_.on_files_erased();
  }

  Task<> erase_selected(const Scope& within) {
    if (!within.conversation.empty()) co_return co_await erase_with_asides(within);
    // A fork has its source's owner and times, so each is reached here by itself.
    if (!erasure_.before) co_await condemn(within);
    // In a running bot that would take along a conversation that began meanwhile, under its turn.
    if (!erasure_.before && !is_live()) co_return co_await erase_whole(within);
    NamedScopeReader scopes(store_, within);
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (scope->conversation.empty()) {
        if (!erasure_.before || erasure_.dry_run) continue;
        co_await erase_old_spending(store_, *scope, *erasure_.before);
        co_await release_uploads(store_, *scope, erasure_.before);
        continue;
      }
      co_await (erasure_.before ? unless_unreadable(*scope, erase_turns(*scope, {}))
                                : hold(*scope, [&] { return erase_whole(*scope); }));
    }
  }

  Task<> erase_written_elsewhere() {
    NamedScopeReader scopes(store_, bot());
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (!scope->conversation.empty() && !is_selected(*scope))
        co_await unless_unreadable(*scope, erase_turns(*scope, erasure_.authors));
    }
  }

  Task<> erase_summaries_of_asides() {
    for (Scope within : erasure_.authors.empty() ? erasure_.selection : std::vector{bot()}) {
      if (within.conversation.empty() && (erasure_.before || !erasure_.authors.empty())) {
        NamedScopeReader scopes(store_, within);
        while (const std::optional<Scope> scope = co_await scopes.next()) {
          if (!scope->conversation.empty()) co_await unless_unreadable(*scope, erase_summaries_in(*scope));
        }
      }
      for (std::string& id = within.conversation; id.size() > aside_suffix.size() && id.ends_with(aside_suffix);) {
        id.resize(id.size() - aside_suffix.size());
        co_await unless_unreadable(within, erase_summaries_in(within));
      }
    }
  }

  Task<> erase_summaries_in(const Scope& conversation) {
    if (co_await first_outdated_summary(store_, conversation) == 0) co_return;
    co_await condemn(conversation);
    co_await hold(conversation, [&] { return erase_outdated_summaries(store_, conversation); });
  }

  Task<> unless_unreadable(const Scope& conversation, Task<> erasing) {
    const std::optional<Error> failure = co_await attempt(std::move(erasing));
    if (!failure) co_return;
    if (failure->code() != Errc::store_unreadable) throw Error(*failure);
    unreadable = failure->with_message(
        fmt::format("{} was passed over; delete it whole: {}", describe(conversation), failure->what()));
  }

  /// The asides go first, since it is by their conversation's records that they are known.
  Task<> erase_with_asides(const Scope& conversation) {
    if (erasure_.spans.ranges().empty() && !erasure_.spares_forks) {
      for (const Scope& aside : co_await find_asides(store_, conversation)) co_await erase_with_forks(aside);
    }
    co_await erase_with_forks(conversation);
  }

  Task<> erase_with_forks(const Scope& conversation) {
    reached_.clear();
    if (erasure_.before) {
      co_await unless_unreadable(conversation, erase_old_turns_with_forks(conversation));
    } else if (erasure_.takes_all_of_selection()) {
      co_await after_forks(conversation, all_records(), [&] { return erase_all_but_spending(conversation); });
    } else {
      co_await erase_spans_with_forks(conversation, erasure_.spans);
    }
  }

  Task<> erase_all_but_spending(const Scope& conversation) {
    if (!erasure_.dry_run && !co_await is_draft(store_, conversation))
      co_await keep_spending(store_, conversation, all_records());
    co_await erase_whole(conversation);
  }

  Task<> erase_old_turns_with_forks(const Scope& conversation) {
    const Doomed doomed = co_await pick_turns(store_, conversation, erasure_.before, {});
    if (!doomed.is_whole && doomed.turns == 0) co_return;
    co_await after_forks(conversation, doomed.records, [&] { return erase_picked(conversation, {}); });
  }

  Task<> erase_spans_with_forks(const Scope& conversation, const SeqRanges& spans) {
    co_await after_forks(conversation, spans, [&] { return erase_in_spans(conversation, spans); });
  }

  /// The forks go first, since after a crash only their source leads to them.
  Task<> after_forks(const Scope& conversation, const SeqRanges& spans, const Change& change) {
    if (erasure_.spares_forks) co_return co_await hold(conversation, change);
    reach(conversation, spans);
    for (bool is_done = false; !is_done;) {
      for (const Scope& fork : co_await read_automatic_forks(store_, conversation)) {
        const SeqRanges copied = co_await spans_copied_to(store_, conversation, fork, spans);
        if (!is_reached(fork, copied)) co_await unless_unreadable(fork, erase_spans_with_forks(fork, copied));
      }
      co_await hold(conversation, [&]() -> Task<> {
        for (const Scope& fork : co_await read_automatic_forks(store_, conversation)) {
          if (!is_reached(fork, co_await spans_copied_to(store_, conversation, fork, spans))) co_return;
        }
        is_done = true;
        co_await change();
      });
    }
  }

  void reach(const Scope& conversation, const SeqRanges& spans) {
    std::vector<SeqRanges::Range>& reached = reached_[conversation];
    reached.insert(reached.end(), spans.ranges().begin(), spans.ranges().end());
  }

  [[nodiscard]] bool is_reached(const Scope& conversation, const SeqRanges& spans) {
    return std::ranges::all_of(spans.ranges(), [&](const SeqRanges::Range& span) {
      const auto covers = [&span](const SeqRanges::Range& one) { return one.from <= span.from && span.to <= one.to; };
      return std::ranges::any_of(reached_[conversation], covers);
    });
  }

  Task<> erase_whole(const Scope& within) {
    std::vector<Scope> whole;
    NamedScopeReader scopes(store_, within);
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (!scope->conversation.empty() && !co_await is_draft(store_, *scope)) whole.push_back(*scope);
    }
    co_await condemn(within);
    if (!erasure_.dry_run) co_await erase_scope(store_, within);
    if (!erasure_.dry_run && !within.conversation.empty()) co_await note_erased_vectors(store_, within);
    if (!is_selected(within)) erased_.insert(within);
    for (Scope& conversation : whole) report_({.scope = std::move(conversation)});
  }

  Task<> erase_turns(const Scope& conversation, std::span<const std::string> authors) {
    if (is_live()) {
      // Conversations that lose nothing are not held up.
      const Doomed doomed = co_await pick_turns(store_, conversation, erasure_.before, authors);
      if (!doomed.is_whole && doomed.records.ranges().empty()) co_return;
    }
    co_await hold(conversation, [&] { return erase_picked(conversation, authors); });
  }

  Task<> erase_picked(const Scope& conversation, std::span<const std::string> authors) {
    if (co_await is_draft(store_, conversation)) co_return co_await erase_whole(conversation);
    const Doomed doomed = co_await pick_turns(store_, conversation, erasure_.before, authors);
    if (doomed.is_whole) co_return co_await erase_whole(conversation);
    if (doomed.records.ranges().empty()) co_return;
    // A remote object may hold any turn of its conversation, so all go when one turn does.
    co_await condemn(conversation);
    if (!erasure_.dry_run && erasure_.before) co_await erase_state_before(store_, conversation, *erasure_.before);
    if (!erasure_.dry_run) co_await erase_doomed(store_, conversation, doomed);
    report_({.scope = conversation, .turns = doomed.turns, .records = doomed.records});
  }

  Task<> erase_in_spans(const Scope& conversation, const SeqRanges& spans) {
    if (co_await is_draft(store_, conversation)) co_return co_await erase_whole(conversation);
    // Another conversation may have taken the id of a fork that was deleted.
    if (!is_selected(conversation) && !co_await may_hold_copies(store_, conversation)) co_return;
    co_await condemn(conversation);
    const Doomed doomed = co_await (erasure_.dry_run ? pick_spans(store_, conversation, spans)
                                                     : erase_spans(store_, conversation, spans));
    if (co_await is_spent(store_, conversation)) co_return co_await erase_whole(conversation);
    if (!doomed.records.ranges().empty())
      report_({.scope = conversation, .turns = doomed.turns, .records = doomed.records});
  }

  Environment& environment_;
  Store& store_;
  const Erasure& erasure_;
  const OnErased& report_;
  /// The records that have been taken on, of the selected conversation and its forks. Copies can come to one fork by
  /// several ways, and while the erasure runs.
  std::map<Scope, std::vector<SeqRanges::Range>> reached_;
  /// The conversations that went whole without being selected.
  std::set<Scope> erased_;
};

}  // namespace

Task<> erase_history(Environment& environment, Store& store, Erasure erasure, OnErased report) {
  Eraser eraser(environment, store, erasure, report);
  co_await eraser.run();
  // Even if nothing was found: an earlier run may have ended just before this step.
  if (!erasure.dry_run && erasure.scrub) co_await store.scrub();
  if (eraser.unreadable) throw Error(*eraser.unreadable);
}

}  // namespace confab
