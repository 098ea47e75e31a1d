#include "bot/replay/past.hpp"

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>
#include <utility>

#include "log/conversations/conversations.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/quotes/filled_reader.hpp"
#include "log/quotes/leaving_out.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/keys.hpp"

namespace confab::replay {
namespace {

struct SurveyedThread {
  Thread thread;
  std::uint64_t turns = 0;
};

/// Nothing if it has no record of its own before the selection's end.
Task<std::optional<SurveyedThread>> survey_thread(Store& store, Scope scope, const Selection& selection) {
  if (co_await is_draft(store, scope)) co_return std::nullopt;
  const std::optional<std::string> copied = co_await store.read_state(scope, keys::inherited);
  const Seq inherited = copied ? parse_json(*copied).get<Seq>() : 0;
  const std::vector<RecordRead> reads{{scope, {.from = inherited + 1, .limit = 1}},
                                      {scope, {.direction = Direction::backward, .limit = 1}}};
  const auto ends = co_await store.read_each(reads);
  if (ends[0].empty() || ends[1].empty()) co_return std::nullopt;
  const Record first = decode_without_images(ends[0].front());
  const Record last = decode_without_images(ends[1].front());
  if (first.time >= selection.until) co_return std::nullopt;
  const bool is_selected =
      last.time >= selection.since && selection.conversation.value_or(scope.conversation) == scope.conversation;
  co_return SurveyedThread{{std::move(scope), first.time, inherited, last.seq, is_selected},
                           inherited != 0 ? last.turn : last.turn + 1 - std::max<std::uint64_t>(first.turn, 1)};
}

/// Fills a `Past`. It holds one conversation at a time or, for recall, one person's.
class Surveyor {
 public:
  Surveyor(Store& store, const Plan& plan, Sway sway, bool recalls, Past& past)
      : store_(store), plan_(plan), sway_(sway), recalls_(recalls), past_(past) {}

  /// An empty `owner` is everyone.
  Task<> list_owner(std::string owner) {
    NamedScopeReader scopes(store_, {plan_.before.name, std::move(owner)});
    while (std::optional<Scope> scope = co_await scopes.next()) co_await take(std::move(*scope));
  }

  Task<> list_person(User person) {
    for (const std::string& id : person.ids) co_await list_owner(id);
    co_await close_group();
  }

  Task<> list_people() {
    std::set<std::string> listed_with_other_ids;
    NamedScopeReader scopes(store_, {plan_.before.name});
    for (User person; std::optional<Scope> scope = co_await scopes.next();) {
      if (scope->conversation.empty()) continue;
      if (std::ranges::count(person.ids, scope->owner) == 0) {
        co_await close_group();
        person = plan_.before.user(scope->owner);
        if (person.ids.size() > 1 && listed_with_other_ids.insert(person.name).second) co_await list_person(person);
      }
      if (person.ids.size() == 1) co_await take(std::move(*scope));
    }
    co_await close_group();
  }

 private:
  Task<> take(Scope scope) {
    if (scope.conversation.empty()) co_return;
    if (plan_.on_progress) plan_.on_progress(++listed_, 0);
    std::optional<SurveyedThread> found = co_await survey_thread(store_, std::move(scope), past_.selection);
    if (found) group_.push_back(std::move(*found));
    if (!recalls_) co_await close_group();
  }

  Task<> close_group() {
    std::vector<SurveyedThread> group = std::exchange(group_, {});
    if (std::ranges::none_of(group, [](const SurveyedThread& one) { return one.thread.is_selected; })) co_return;
    Time began = Time::max();
    for (const SurveyedThread& one : group) began = std::min(began, one.thread.began);
    ++groups_;
    for (SurveyedThread& one : group) {
      if (sway_ != Sway::everyone) std::tie(one.thread.group, one.thread.group_began) = std::pair(groups_, began);
      past_.turns += one.turns;
      co_await past_.threads->add(std::move(one.thread));
    }
  }

  Store& store_;
  const Plan& plan_;
  Sway sway_;
  bool recalls_;
  Past& past_;
  std::vector<SurveyedThread> group_;
  std::uint64_t groups_ = 0;
  std::uint64_t listed_ = 0;
};

/// Even the person's own words: a copy has other numbers, by which recall would no longer know them.
void leave_out(const Forgettings& forgettings, std::vector<Record>& turn) {
  std::vector<Message> messages;
  for (const Record& record : turn) {
    if (const auto* message = record.as<Message>()) messages.push_back(*message);
  }
  if (messages.empty() || !leave_out_forgotten(forgettings, messages, {.covers_all_speakers = true})) return;
  auto next = messages.begin();
  for (Record& record : turn) {
    if (record.as<Message>() != nullptr) record.body = *next++;
  }
}

bool may_hold_quotes(const Record& record) {
  const auto* message = record.as<Message>();
  return record.as<Summary>() != nullptr || (message != nullptr && message->role() == Role::tool);
}

}  // namespace

Task<Past> survey(Environment& environment, Store& store, const Plan& plan, Sway sway, bool recalls) {
  const Config& config = plan.before;
  Past past{.threads = std::make_unique<Threads>(plan.make_scratch()),
            .selection = plan.selection,
            .expiry = config.expiry_cutoff(environment.clock()).value_or(Time::min())};
  past.selection.since = std::max(past.selection.since, past.expiry);
  Surveyor surveyor(store, plan, sway, recalls, past);
  if (plan.selection.user) {
    co_await surveyor.list_person(config.user(*plan.selection.user));
  } else {
    co_await (recalls ? surveyor.list_people() : surveyor.list_owner({}));
  }
  co_await past.threads->finish();
  co_return past;
}

struct TurnMerger::Cursor {
  struct Entry {
    StoredRecord stored;
    Record record;
  };

  /// Reads on if need be. Returns false at the end.
  Task<bool> has_more(Store& store, std::size_t page_size) {
    if (page.empty() && unread <= thread.last) {
      auto read = co_await store.read(thread.scope, {.from = unread, .to = thread.last, .limit = page_size});
      unread = read.empty() ? last_seq : read.back().seq + 1;
      for (StoredRecord& stored : read) {
        Record record = decode_record(stored);
        page.push_back({std::move(stored), std::move(record)});
      }
    }
    co_return !page.empty();
  }

  /// What a fork inherits was there all at once.
  [[nodiscard]] Time due() const { return std::max(page.front().record.time, thread.began); }

  Thread thread;
  /// It settles ties.
  std::uint64_t number = 0;
  Seq unread = 1;
  std::deque<Entry> page;
  /// A turn has been replayed, so the numbers of its copy are no longer those of the original.
  bool has_diverged = false;
  std::optional<Forgettings> forgettings;
};

TurnMerger::TurnMerger(Store& store, const Config& config, const Past& past, Threads::Reader& threads,
                       std::uint64_t group)
    : store_(store), config_(config), past_(past), threads_(threads), group_(group) {}

TurnMerger::~TurnMerger() = default;

Task<std::optional<RecordedTurn>> TurnMerger::next() {
  const auto is_later = [](const std::unique_ptr<Cursor>& one, const std::unique_ptr<Cursor>& other) {
    return std::pair(one->due(), one->number) > std::pair(other->due(), other->number);
  };
  while (true) {
    while (const Thread* thread = co_await threads_.peek()) {
      if (thread->group != group_ || (!open_.empty() && thread->began > open_.front()->due())) break;
      auto cursor = std::make_unique<Cursor>(Cursor{threads_.take(), opened_++});
      if (!co_await cursor->has_more(store_, 5)) continue;
      open_.push_back(std::move(cursor));
      std::ranges::push_heap(open_, is_later);
    }
    if (open_.empty()) co_return std::nullopt;
    std::ranges::pop_heap(open_, is_later);
    Cursor& cursor = *open_.back();
    RecordedTurn turn = co_await take_turn(cursor);
    turn.is_last = cursor.page.empty() || cursor.due() >= past_.selection.until;
    if (turn.is_last) {
      open_.pop_back();
    } else {
      std::ranges::push_heap(open_, is_later);
    }
    if (turn.time() >= past_.expiry) co_return turn;
  }
}

Task<RecordedTurn> TurnMerger::take_turn(Cursor& cursor) {
  // The open conversations share the memory for reading ahead.
  const std::size_t page_size = std::clamp<std::size_t>(2048 / open_.size(), 5, 256);
  const Thread& thread = cursor.thread;
  RecordedTurn turn{.conversation = thread.scope};
  for (bool goes_on = true; goes_on;) {
    turn.stored.push_back(std::move(cursor.page.front().stored));
    turn.records.push_back(std::move(cursor.page.front().record));
    cursor.page.pop_front();
    if (cursor.page.empty()) co_await cursor.has_more(store_, page_size);
    goes_on = !cursor.page.empty() && cursor.page.front().record.as<TurnStart>() == nullptr;
  }
  const bool counts =
      thread.is_selected && turn.records.front().seq > thread.inherited && turn.time() >= past_.selection.since;
  cursor.has_diverged = cursor.has_diverged || counts;
  if (!cursor.has_diverged) co_return turn;

  turn.stored.clear();
  if (!cursor.forgettings) cursor.forgettings = co_await read_forgettings(store_, thread.scope);
  if (cursor.forgettings->latest() >= turn.time()) leave_out(*cursor.forgettings, turn.records);
  if (std::ranges::any_of(turn.records, may_hold_quotes)) co_await bring_up_to_date(turn);
  sort_records(turn);
  co_return turn;
}

Task<> TurnMerger::bring_up_to_date(RecordedTurn& turn) {
  const auto person_of = [this](const std::string& id) { return config_.user(id).name; };
  Sources sources(store_, config_.name, person_of, past_.expiry);
  co_await fill_records(sources, turn.conversation, turn.records, References::fill);
}

}  // namespace confab::replay
