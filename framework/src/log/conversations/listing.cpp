#include "log/conversations/listing.hpp"

#include <algorithm>
#include <confab/async.hpp>
#include <span>

#include "base/strings.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/conversations/titles.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

/// A store lists by id, so newest first can hold only within so many conversations, the ends of which are all read.
/// That is more than years of one person's chats come to.
constexpr std::size_t batch_size = 25'000;

Task<bool> has_parked_turn(Store& store, Scope conversation) {
  RecordReader records(store, std::move(conversation), {.direction = Direction::backward, .limit = 8});
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    if (record.as<Parked>() != nullptr) co_return true;
    if (record.as<TurnEnd>() != nullptr || record.as<Resumed>() != nullptr || record.as<TurnStart>() != nullptr) break;
  }
  co_return false;
}

/// What is known of a conversation from its last record.
struct Listed {
  [[nodiscard]] std::pair<std::int64_t, std::string> rank() const {
    return {-info.updated.time_since_epoch().count(), info.scope.conversation};
  }

  ConversationInfo info;
  bool has_records = false;
  bool is_closed = false;
};

constexpr RecordRange last_record{.direction = Direction::backward, .limit = 1};

void note_end(const std::vector<StoredRecord>& end, Listed& listed) {
  for (const StoredRecord& stored : end) {
    const Record last = decode_record(stored);
    listed.info.turns = last.turn;
    listed.info.updated = last.time;
    listed.has_records = true;
    listed.is_closed = last.as<TurnEnd>() != nullptr;
  }
}

Task<> read_end(Store& store, Listed& listed) { note_end(co_await store.read(listed.info.scope, last_record), listed); }

Task<> read_status(Store& store, Listed& listed) {
  if (listed.is_closed) co_return;
  listed.info.has_open_turn = co_await has_open_turn(store, listed.info.scope);
  listed.info.is_parked = !listed.info.has_open_turn && co_await has_parked_turn(store, listed.info.scope);
}

Task<> noting_damage(Task<> reading, ConversationInfo& info) {
  const std::optional<Error> failure = co_await attempt(std::move(reading));
  if (failure && failure->code() != Errc::store_unreadable) throw Error(*failure);
  if (failure) info.is_damaged = true;
}

Task<> read_ends_at_once(Store& store, std::span<Listed> some) {
  std::vector<RecordRead> reads;
  for (const Listed& listed : some) reads.push_back({listed.info.scope, last_record});
  const std::vector<std::vector<StoredRecord>> ends = co_await store.read_each(reads);
  for (std::size_t at = 0; at < some.size(); ++at) note_end(ends.at(at), some[at]);
}

Task<> read_ends(Store& store, std::span<Listed> all) {
  constexpr std::size_t at_once = 256;
  for (std::size_t first = 0; first < all.size(); first += at_once) {
    const std::span<Listed> some = all.subspan(first, std::min(at_once, all.size() - first));
    const std::optional<Error> failure = co_await attempt(read_ends_at_once(store, some));
    if (failure && failure->code() != Errc::store_unreadable) throw Error(*failure);
    if (failure) {
      // It does not say which is damaged.
      for (Listed& listed : some) co_await noting_damage(read_end(store, listed), listed.info);
    }
    co_await let_turns_run();
  }
}

Task<ConversationInfo> heading_of(Store& store, Listed listed) {
  ConversationInfo& info = listed.info;
  info.title = co_await read_title(store, info.scope);
  info.is_fork = !info.is_damaged && co_await store.read_state(info.scope, keys::inherited);
  if (!info.is_damaged) co_await noting_damage(read_status(store, listed), info);
  co_return std::move(info);
}

std::string opening_words(const Message& message) {
  std::string text = message.text();
  if (!is_blank(text)) return text;
  const auto file =
      std::ranges::find_if(message.parts(), [](const Part& part) { return part.as<Attachment>() != nullptr; });
  return file != message.parts().end() ? file->as<Attachment>()->name : text;
}

/// The cursor's batch, in order of id.
Task<std::vector<Scope>> read_batch(Store& store, Scope owner, ListCursor cursor) {
  // A batch that has been begun may have grown since.
  const std::size_t most = cursor.through.empty() ? batch_size : 2 * batch_size;
  std::vector<Scope> batch;
  NamedScopeReader scopes(store, owner, Scope{owner.bot, owner.owner, cursor.after});
  while (batch.size() < most) {
    std::optional<Scope> scope = co_await scopes.next();
    if (!scope || (!cursor.through.empty() && scope->conversation > cursor.through)) break;
    batch.push_back(std::move(*scope));
  }
  co_return batch;
}

}  // namespace

Task<> list_conversations(Store& store, Scope within, std::function<void(const ConversationInfo&)> visit) {
  NamedScopeReader scopes(store, std::move(within));
  while (const std::optional<Scope> scope = co_await scopes.next()) {
    if (scope->conversation.empty() || co_await is_draft(store, *scope)) continue;
    Listed listed{{*scope}};
    co_await read_end(store, listed);
    if (!listed.has_records) continue;
    co_await read_status(store, listed);
    listed.info.title = co_await read_given_title(store, *scope);
    visit(listed.info);
  }
}

Task<std::string> read_title(Store& store, Scope conversation) {
  try {
    if (std::string given = co_await read_given_title(store, conversation); !given.empty()) co_return given;
    for (const StoredRecord& stored : co_await store.read(conversation, {.limit = 8})) {
      const Record record = decode_without_image_data(stored);
      if (record.as<Message>() == nullptr) continue;
      co_return title_from(opening_words(*record.as<Message>()));
    }
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
  }
  co_return "";
}

Task<ConversationInfo> read_heading(Store& store, Scope conversation) {
  Listed listed{{std::move(conversation)}};
  co_await noting_damage(read_end(store, listed), listed.info);
  co_return co_await heading_of(store, std::move(listed));
}

Task<ConversationPage> read_page(Store& store, Scope owner, ListCursor cursor, std::size_t limit) {
  const std::vector<Scope> batch = co_await read_batch(store, owner, cursor);
  if (!batch.empty()) cursor.through = batch.back().conversation;
  std::vector<Listed> unseen;
  unseen.reserve(batch.size());
  for (const Scope& scope : batch) unseen.push_back({{scope}});
  co_await read_ends(store, unseen);
  std::erase_if(unseen, [&cursor](const Listed& listed) {
    return (!listed.has_records && !listed.info.is_damaged) || listed.rank() <= cursor.rank;
  });
  std::ranges::partial_sort(unseen, unseen.begin() + static_cast<std::ptrdiff_t>(std::min(limit, unseen.size())), {},
                            &Listed::rank);

  ConversationPage page;
  for (const Listed& listed : std::span(unseen).first(std::min(limit, unseen.size()))) {
    cursor.rank = listed.rank();
    if (listed.info.is_damaged || !co_await is_draft(store, listed.info.scope))
      page.conversations.push_back(co_await heading_of(store, listed));
  }
  if (unseen.size() > limit) {
    page.next = cursor;
  } else if (!cursor.through.empty()) {
    const Scope last{owner.bot, owner.owner, batch.empty() ? cursor.after : cursor.through};
    NamedScopeReader later(store, owner, last);
    if (co_await later.next()) page.next = ListCursor{.after = last.conversation};
  }
  co_return page;
}

}  // namespace confab
