#include "log/conversations/conversations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <charconv>
#include <confab/error.hpp>

#include "log/conversations/vector_marks.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab {

std::string describe(const Scope& conversation) {
  return fmt::format("conversation {:?} of user {:?}", conversation.conversation, conversation.owner);
}

bool is_within(const Scope& conversation, const Scope& scope) {
  if (scope.bot != conversation.bot) return false;
  return scope.owner.empty() ||
         (scope.owner == conversation.owner && (scope.conversation.empty() || scope == conversation));
}

Task<bool> is_draft(Store& store, const Scope& conversation) {
  co_return (co_await store.read_state(conversation, keys::draft)).has_value();
}

Task<bool> conversation_exists(Store& store, const Scope& conversation) {
  // The mark is looked for last: another process sets it before it writes anything else.
  const bool has_content = co_await store.revision(conversation) != 0 ||
                           !(co_await store.list_state(conversation, KeyRange{.limit = 1})).empty();
  co_return has_content && !co_await is_draft(store, conversation);
}

Error no_such_conversation(const Scope& conversation) {
  return {Errc::not_found,
          fmt::format("there is no {}; `confab history list BOT.yaml` shows those that exist", describe(conversation))};
}

Task<> require_conversation(Store& store, const Scope& conversation) {
  if (!co_await conversation_exists(store, conversation)) throw no_such_conversation(conversation);
}

std::optional<Seq> record_named_by(const StateEntry& entry) {
  if (entry.key.starts_with(vector_keys::prefix)) return vector_keys::message_of(entry.key);
  if (!entry.key.starts_with(keys::id_prefix) && !entry.key.starts_with(keys::imported_prefix) &&
      !entry.key.starts_with(keys::annex_prefix)) {
    return std::nullopt;
  }
  Seq seq = 0;
  const auto result = std::from_chars(entry.value.data(), entry.value.data() + entry.value.size(), seq);
  return result.ec == std::errc() ? std::optional(seq) : std::nullopt;
}

Task<> let_turns_run() {
  co_await boost::asio::post(co_await boost::asio::this_coro::executor, boost::asio::use_awaitable);
}

Task<std::optional<Scope>> ScopeReader::next() {
  constexpr std::size_t page_size = 256;
  if (position_ == page_.size()) {
    if (!page_.empty()) co_await let_turns_run();
    const std::optional<Scope> after = page_.empty() ? std::nullopt : std::optional(page_.back());
    std::vector<Scope> page = co_await store_.list(within_, after, page_size);
    if (page.empty()) co_return std::nullopt;
    page_ = std::move(page);
    position_ = 0;
  }
  co_return page_[position_++];
}

Task<const StateEntry*> StateReader::next() {
  if (position_ == page_.size()) {
    page_ = co_await store_.list_state(scope_, unread_);
    position_ = 0;
    if (page_.empty()) co_return nullptr;
    unread_.after = page_.back().key;
  }
  co_return &page_[position_++];
}

void SeqRanges::add(Seq from, Seq to) {
  while (!ranges_.empty() && ranges_.back().to + 1 >= from) {
    from = std::min(from, ranges_.back().from);
    ranges_.pop_back();
  }
  ranges_.push_back({from, to});
}

bool SeqRanges::contains(Seq seq) const {
  const auto found = std::ranges::lower_bound(ranges_, seq, {}, &Range::to);
  return found != ranges_.end() && found->from <= seq;
}

Task<SeqRanges> read_retracted(Store& store, const Scope& conversation, Seq through) {
  SeqRanges retracted;
  RecordReader records(store, conversation, {.to = through});
  while (const StoredRecord* stored = co_await records.next()) {
    // Decoding costs far more than reading, and few records can be of this kind.
    if (stored->json.find(R"("retraction")") == std::string::npos) continue;
    const Record record = decode_record(*stored);
    if (const auto* retraction = record.as<Retraction>()) retracted.add(retraction->from, record.seq);
  }
  co_return retracted;
}

}  // namespace confab
