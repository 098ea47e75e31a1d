#include "bot/responses/item_reader.hpp"

#include "engine/api/engine.hpp"
#include "log/files/bytes.hpp"
#include "log/history/record_erasure.hpp"
#include "log/quotes/filled_reader.hpp"

namespace confab::openai {
namespace {

using Page = std::function<Task<bool>(Item)>;

/// A reply's name is in the record before it.
std::vector<Item> items_after(const Scope& conversation, const std::optional<Record>& before, const Record& record) {
  std::vector<Record> pair;
  if (before && before->as<Annex>() != nullptr && before->as<Annex>()->name != directive_annex) pair.push_back(*before);
  pair.push_back(record);
  return items_of(conversation.conversation, pair);
}

/// A call to one of the bot's own tools, and its result, may hold facts or messages that are gone.
Task<> fill_in(Store& store, const Scope& conversation, Item& item) {
  co_await read_images(store, conversation, item);
  if (!item.call && (!item.result || item.result->quotes.empty())) co_return;
  std::vector<Record> rest = co_await read_turn(store, conversation, item.seq);
  Sources sources(store, conversation.bot);
  co_await fill_records(sources, conversation, rest, References::fill);
  if (rest.empty() || rest.front().as<Message>() == nullptr) co_return;
  for (const Part& part : rest.front().as<Message>()->parts()) {
    if (const auto* call = part.as<ToolCall>(); call != nullptr && item.call && call->id == item.call->id)
      item.call = *call;
    if (const auto* result = part.as<ToolResult>(); result != nullptr && item.result) item.result = *result;
  }
}

Task<> read_newest_first(Store& store, const ItemQuery& query, const Page& page) {
  StandingReader reader(store, query.conversation, 1,
                        std::min(query.through, query.after ? query.after->first : last_seq));
  for (std::optional<Record> record = co_await reader.next(); record;) {
    std::optional<Record> before = co_await reader.next();
    std::vector<Item> items = items_after(query.conversation, before, *record);
    for (auto item = items.rbegin(); item != items.rend(); ++item) {
      if ((!query.after || item->position() < *query.after) && !co_await page(std::move(*item))) co_return;
    }
    record = std::move(before);
  }
}

Task<> read_oldest_first(Store& store, const ItemQuery& query, const Page& page) {
  const SeqRanges retracted = co_await read_retracted(store, query.conversation, query.through);
  const Seq from = query.after ? std::max<Seq>(query.after->first, 2) - 1 : 1;
  RecordReader reader(store, query.conversation, {.from = from, .to = query.through});
  std::optional<Record> before;
  while (const StoredRecord* stored = co_await reader.next()) {
    if (retracted.contains(stored->seq)) continue;
    Record record = decode_record(*stored);
    for (Item& item : items_after(query.conversation, before, record)) {
      if ((!query.after || item.position() > *query.after) && !co_await page(std::move(item))) co_return;
    }
    before = std::move(record);
  }
}

}  // namespace

Task<> read_images(Store& store, Scope conversation, Item& item) {
  for (Part& part : item.parts) {
    auto* image = part.as<Image>();
    if (image == nullptr || image->digest.empty()) continue;
    std::string data = co_await read_base64(store, conversation, image->digest);
    *image = {.media_type = image->media_type, .data = std::move(data)};
  }
}

Task<> read_stored_items(Door bot, ItemQuery query, std::function<bool(Item)> take) {
  Store& store = bot.engine().store();
  const Scope conversation = bot.allowed(query.conversation);
  const Page page = [&](Item item) -> Task<bool> {
    co_await fill_in(store, conversation, item);
    co_return take(std::move(item));
  };
  co_await (query.oldest_first ? read_oldest_first : read_newest_first)(store, query, page);
}

Task<std::optional<Item>> look_for_item(Door bot, std::string conversation_id, std::string id) {
  Store& store = bot.engine().store();
  const Scope conversation = bot.own(std::move(conversation_id));
  if (const std::optional<Place> place = place_of(id); place && place->conversation == conversation.conversation) {
    RecordReader reader(store, conversation, {.from = place->seq, .limit = 8});
    std::optional<Record> before;
    while (const StoredRecord* stored = co_await reader.next()) {
      Record record = decode_record(*stored);
      std::vector<Item> items = items_after(conversation, before, record);
      for (Item& item : items) {
        if (item.id() != id) continue;
        co_await fill_in(store, conversation, item);
        co_return std::move(item);
      }
      if (!items.empty()) break;
      before = std::move(record);
    }
  }
  co_return std::nullopt;
}

Task<SeqRanges> records_of(Door bot, Item item) {
  SeqRanges spans;
  spans.add(item.seq, item.seq);
  if (item.role != "user") co_return spans;
  for (const Record& record : co_await read_turn(bot.engine().store(), bot.own(item.place.conversation), item.seq)) {
    if (record.as<Note>() != nullptr || record.as<HandoffMark>() != nullptr) spans.add(record.seq, record.seq);
  }
  co_return spans;
}

}  // namespace confab::openai
