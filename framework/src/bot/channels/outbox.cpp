#include "bot/channels/outbox.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "bot/channels/station.hpp"
#include "bot/service/handoff.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/outbox.hpp"
#include "log/transcript/reader.hpp"

namespace confab::channels {
namespace {

/// An errand that nobody typed, for the topic from which the conversation was last written to, up to record `last`.
Task<Errand> errand_for_chat(Store& store, Scope conversation, Seq last) {
  constexpr std::string_view topic_prefix = "topic-";
  Errand errand{.chat = {.id = conversation.owner.substr(conversation.owner.find(':') + 1)},
                .is_post = true,
                .conversation = conversation.conversation};
  if (errand.conversation.starts_with(topic_prefix))
    errand.chat.topic = errand.conversation.substr(topic_prefix.size());
  StandingReader records(store, std::move(conversation), 1, last);
  records.leave_out_images_before(last_seq);
  while (const std::optional<Record> record = co_await records.next()) {
    const auto* message = record->as<Message>();
    if (message == nullptr || message->role() != Role::user) continue;
    const Json metadata = message->fields().metadata.empty() ? Json::object() : parse_json(message->fields().metadata);
    if (metadata.contains("topic") && metadata["topic"].is_string()) errand.chat.topic = metadata["topic"];
    errand.author = message->fields().author;
    break;
  }
  co_return errand;
}

/// Adds nothing if the message has been erased.
Task<> add_errand_for(Store& store, const OutboxEntry& entry, const std::string& key, std::vector<Errand>& errands) {
  const RecordRange one{.from = entry.message, .to = entry.message};
  for (const StoredRecord& stored : co_await store.read(entry.conversation, one)) {
    const Record record = decode_record(stored);
    const auto* message = record.as<Message>();
    if (message == nullptr || record.time != entry.time) continue;
    Errand errand = co_await errand_for_chat(store, entry.conversation, entry.message);
    errand.id = fmt::format("{}/{}", key, entry.time.time_since_epoch().count());
    // It is for the whole chat, whoever wrote last.
    errand.author.clear();
    if (message->fields().by_operator) errand.say(message->fields().author + ':');
    errand.say(message->text(), Passage::Form::markdown);
    errands.push_back(std::move(errand));
  }
}

}  // namespace

Task<> deliver_parked_turn(const Door& bot, Scope conversation) {
  const std::string channel = channel_of_owner(bot.config(), conversation.owner);
  if (channel.empty()) co_return;
  Store& store = bot.engine().store();
  const Seq revision = co_await bot.revision(conversation);
  std::vector<Errand> errands;
  Errand& errand = errands.emplace_back(co_await errand_for_chat(store, conversation, revision));
  errand.id = fmt::format("proceed:{:016x}", bot.environment().random());
  errand.stage = Errand::Stage::proceeding;
  errand.after = revision;
  ChatQueues queues(bot.environment(), store, conversation.bot, channel);
  co_await queues.add(std::move(errands), {});
  bot.engine().assembly().queued[channel].set();
}

Task<> empty_outbox(Station& station) {
  Store& store = station.host.store();
  const Scope everyone{.bot = station.host.bot().config().name};
  StateReader outbox(store, everyone, outbox_prefix(station.host.name()));
  while (const StateEntry* stored = co_await outbox.next()) {
    const OutboxEntry entry = decode_outbox_entry(everyone.bot, *stored);
    std::vector<Errand> errands;
    const std::optional<Error> failure = co_await attempt(add_errand_for(store, entry, stored->key, errands));
    // One damaged conversation must not hold up the channel.
    if (failure && failure->code() != Errc::store_unreadable) throw Error(*failure);
    if (failure)
      station.log(LogLevel::error,
                  fmt::format("gave up on a message to {}: {}", entry.conversation.owner, failure->what()));
    std::vector<StateWrite> removal{{everyone, stored->key, std::nullopt}};
    co_await station.queues.add(std::move(errands), std::move(removal));
  }
}

}  // namespace confab::channels
