#include "engine/window/conversation.hpp"

#include <algorithm>
#include <confab/backoff.hpp>

#include "base/limits.hpp"
#include "base/quick.hpp"
#include "engine/window/window.hpp"
#include "log/conversations/indexing.hpp"
#include "log/conversations/pauses.hpp"
#include "log/files/references.hpp"
#include "log/files/uses.hpp"
#include "log/transcript/keys.hpp"
#include "models/request/reply.hpp"

namespace confab {
namespace {

constexpr std::size_t max_idle_bytes = 12 * limits::mib;

Record numbered(std::variant<MessageFields, Record::Body> draft, Record previous_header) {
  Record record = std::move(previous_header);
  ++record.seq;
  if (auto* fields = std::get_if<MessageFields>(&draft)) {
    fields->seq = record.seq;
    fields->turn = record.turn;
    // A copy keeps its time, by which forgetting and retention go.
    if (fields->time != Time()) record.time = fields->time;
    fields->time = record.time;
    record.body = Message(std::move(*fields));
  } else {
    record.body = std::get<Record::Body>(std::move(draft));
    if (record.as<TurnStart>() != nullptr) ++record.turn;
  }
  return record;
}

std::size_t text_bytes_in(const Commit& commit) {
  std::size_t bytes = 0;
  for (const auto& draft : commit.records) {
    const auto* message = std::get_if<MessageFields>(&draft);
    if (message == nullptr) continue;
    bytes += size_in_bytes(message->parts);
    for (const Part& part : message->parts)
      bytes += part.as<ToolResult>() != nullptr ? part.as<ToolResult>()->text.size() : 0;
  }
  return bytes;
}

}  // namespace

Task<> Conversation::take_claim() {
  for (Backoff backoff(Duration(5), Duration(200));;) {
    const bool may_wait = store_.is_shared();
    claim_ = co_await store_.claim(scope_, {});
    if (claim_) co_return;
    if (!may_wait)
      throw Error(Errc::store_locked, "another bot of the same name is using this conversation; try again later");
    if (running && running->requested()) throw Error(Errc::cancelled, "cancelled");
    co_await environment_.clock().sleep(backoff.next());
  }
}

Task<> Conversation::load() {
  if (claim_ && !claim_->is_held()) claim_.reset();
  if (claim_ && is_current_ && window_.summary && co_await has_void_summary(store_, scope_, window_))
    is_current_ = false;
  if (claim_ && is_current_ && horizon_version_ == horizon_->version()) {
    if (!window_.images_set_aside.empty()) co_await fetch_images_back(store_, scope_, window_);
    co_return;
  }
  is_current_ = false;
  if (!claim_) co_await take_claim();
  horizon_version_ = horizon_->version();
  window_ = co_await read_window(store_, scope_, *horizon_);
  mark_ = {.awaits_approval = awaits_approval_after(window_.open_turn, false)};
  shown.reset();
  failure_.reset();
  is_current_ = true;
}

Task<> Conversation::read_history_again(Seq first) {
  const auto read = [&]() -> Task<> { window_.history = co_await read_history(store_, scope_, *horizon_, window_); };
  std::optional<Error> error = co_await attempt(read());
  // A whole reply hangs on this, so it gets as many tries as a write.
  if (error) error = co_await attempt(read());
  if (error) {
    is_current_ = false;
    failure_.emplace(Errc::store_failed, error->what());
    failure_->set_retryable(false);
    throw Error(*failure_);
  }
  std::erase_if(window_.history, [first](const Message& message) { return message.seq() < first; });
}

void Conversation::rest() { set_images_aside(window_); }

Task<> Conversation::commit(Commit commit) {
  Gate::Ticket ticket(writers_);
  co_await ticket.wait();
  if (failure_) throw Error(*failure_);

  Append append{.conversation = scope_, .follows = window_.revision, .state = std::move(commit.state)};
  std::vector<Record> records;
  records.reserve(commit.records.size());
  append.records.reserve(commit.records.size());
  Record header{.seq = window_.revision, .turn = window_.turn, .time = environment_.clock().now()};
  const auto encode = [&] {
    for (auto& draft : commit.records) {
      const Record& record = records.emplace_back(numbered(std::move(draft), header));
      header.seq = record.seq;
      header.turn = record.turn;
      append.records.push_back(encode_record(record));
    }
  };
  if (text_bytes_in(commit) > quick_bytes) {
    co_await environment_.workers().run(encode);
    // Throws if the caller was cancelled meanwhile, while the window is still untouched.
    co_await ticket.wait();
  } else {
    encode();
  }
  for (const Record& record : records) {
    if (const auto* message = record.as<Message>()) add_file_references(scope_, *message, append.state);
    if (const auto* undo = record.as<Retraction>()) co_await add_undone_files(store_, scope_, undo->from, append.state);
  }
  const std::optional<HandoffMark> earlier_pause = window_.checkpoint.pause;
  bool checkpoint_changed = false;
  for (const Record& record : records) checkpoint_changed |= window_.checkpoint.apply(record);
  if (checkpoint_changed) append.state.push_back({scope_, keys::checkpoint, window_.checkpoint.encode()});
  relist_pause(scope_, earlier_pause, window_.checkpoint.pause, append.state);
  add_index_writes(append, records, header.time, mark_);

  failure_ = co_await attempt(store_.append(append), Errc::store_failed);
  // Repeating an append is safe, and settles whether the first try landed.
  if (failure_ && failure_->code() == Errc::store_failed)
    failure_ = co_await attempt(store_.append(append), Errc::store_failed);
  if (failure_) {
    is_current_ = false;
    throw Error(*failure_);
  }
  if (progress) progress->add(records);
  for (Record& record : records) window_.advance(std::move(record), *horizon_);
}

Conversations::Lease::Lease(Conversations& conversations, const Scope& scope)
    : conversations_(conversations), entry_(conversations.entries_.try_emplace(scope).first) {
  Entry& entry = entry_->second;
  if (!entry.conversation) {
    entry.conversation = std::make_shared<Conversation>(conversations.environment_, conversations.store_, scope);
  } else if (entry.leases == 0) {
    conversations.idle_.erase(entry.place);
    conversations.idle_bytes_ -= entry.bytes;
  }
  ++entry.leases;
}

Conversations::Lease::~Lease() {
  Entry& entry = entry_->second;
  if (--entry.leases > 0) return;
  entry.conversation->rest();
  entry.bytes = entry.conversation->window().bytes();
  // One that cannot stay must not push the others out first.
  auto& idle = conversations_.idle_;
  entry.place = idle.insert(entry.bytes > max_idle_bytes ? idle.begin() : idle.end(), entry_);
  conversations_.idle_bytes_ += entry.bytes;
  conversations_.evict_down_to(conversations_.store_.is_shared() ? 0 : max_idle_bytes);
  if (conversations_.idle_.size() == conversations_.entries_.size()) conversations_.all_idle_.set();
}

const std::shared_ptr<Conversation>& Conversations::Lease::shared() const { return entry_->second.conversation; }

void Conversations::evict_down_to(std::size_t bytes) {
  while (idle_bytes_ > bytes) evict(idle_.front());
}

void Conversations::forget_if_idle(const Scope& scope) {
  if (const auto found = entries_.find(scope); found != entries_.end() && found->second.leases == 0) evict(found);
}

void Conversations::evict(Entries::iterator idle) {
  idle_.erase(idle->second.place);
  idle_bytes_ -= idle->second.bytes;
  idle->second.conversation->release_claim();
  entries_.erase(idle);
}

Conversation* Conversations::find(const Scope& scope) const {
  const auto found = entries_.find(scope);
  return found == entries_.end() ? nullptr : found->second.conversation.get();
}

void Conversations::for_each(const std::function<void(Conversation&)>& visit) const {
  for (const auto& [scope, entry] : entries_) visit(*entry.conversation);
}

Task<> Conversations::close() {
  while (idle_.size() != entries_.size()) {
    all_idle_.reset();
    co_await all_idle_.wait();
  }
  evict_down_to(0);
}

Task<> Hold::wait() {
  co_await ticket_.wait();
  shared()->horizon_ = &horizon_;
}

Task<> Hold::load() {
  co_await wait();
  co_await shared()->load();
}

}  // namespace confab
