#include "bot/channels/chat_queues.hpp"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/strings.hpp"
#include "log/conversations/conversations.hpp"
#include "log/transcript/keys.hpp"

namespace confab::channels {
namespace {

/// Far more than a platform delivers again.
constexpr std::uint64_t remembered_ids = 4096;

}  // namespace

ChatQueues::ChatQueues(Environment& environment, Store& store, std::string bot, std::string channel)
    : environment_(environment),
      store_(store),
      everyone_{.bot = std::move(bot)},
      channel_(std::move(channel)),
      prefix_(keys::plugin_prefix + channel_ + '/') {}

Task<> ChatQueues::add(std::vector<Errand> errands, std::vector<StateWrite> more) {
  const State own = own_state();
  const std::string count_key = prefix_ + "count";
  for (;;) {
    const std::optional<std::string> count = co_await store_.read_state(everyone_, count_key);
    std::uint64_t serial = count ? parse_json(*count).get<std::uint64_t>() : 0;
    std::vector<StateWrite> writes = more;
    std::set<std::string> added;
    std::map<std::string, std::uint64_t> newest;
    for (Errand& errand : errands) {
      const std::string mark = digest(errand.id, 32);
      const Json seen = co_await own.get("seen/" + mark);
      if (!seen.is_null() || !added.insert(mark).second) continue;
      newest[errand.chat.id] = ++serial;
      const std::string slot = fmt::format("slot/{}", serial % remembered_ids);
      const Json forgotten = co_await own.get(slot);
      if (forgotten.is_string()) writes.push_back(own.as_write("seen/" + forgotten.get<std::string>(), nullptr));
      writes.push_back(own.as_write(slot, mark));
      writes.push_back(own.as_write("seen/" + mark, true));
      errand.key = fmt::format("{:016x}{:08x}", environment_.random(), serial & 0xFFFF'FFFFU);
      writes.push_back({scope_of(errand.chat.id), fmt::format("{}queue/{:020}", prefix_, serial), errand.encode()});
    }
    for (const auto& [chat, last] : newest)
      writes.push_back(own.as_write("busy/" + chat, {{"last", last}, {"erase_with", full_id(chat)}}));
    if (!added.empty()) writes.push_back({everyone_, count_key, std::to_string(serial), StateWrite::Expected{count}});
    if (writes.empty() || co_await store_.write_state(writes)) co_return;
  }
}

Task<std::vector<std::string>> ChatQueues::busy_chats() {
  const std::string prefix = prefix_ + "busy/";
  std::vector<std::string> chats;
  StateReader marks(store_, everyone_, prefix);
  while (const StateEntry* mark = co_await marks.next()) chats.push_back(mark->key.substr(prefix.size()));
  co_return chats;
}

Task<std::optional<Head>> ChatQueues::head(std::string chat) {
  const Scope scope = scope_of(chat);
  const KeyRange first{.prefix = prefix_ + "queue/", .limit = 1};
  const std::string busy_key = prefix_ + "busy/" + chat;
  for (;;) {
    // Read first: an errand that comes after the listing changes the mark, which then stays.
    std::optional<std::string> mark = co_await store_.read_state(everyone_, busy_key);
    std::vector<StateEntry> page = co_await store_.list_state(scope, first);
    if (!page.empty()) co_return Head{Errand::decode(page.front().value), std::move(page.front())};
    const std::vector<StateWrite> unmark{{everyone_, busy_key, std::nullopt, StateWrite::Expected{std::move(mark)}}};
    if (co_await store_.write_state(unmark)) co_return std::nullopt;
  }
}

Task<std::vector<StateEntry>> ChatQueues::list(const std::string& chat, std::optional<std::string> after) {
  const Scope scope = scope_of(chat);
  const KeyRange range{.prefix = prefix_ + "queue/", .after = std::move(after)};
  co_return co_await store_.list_state(scope, range);
}

Task<bool> ChatQueues::reload(Head& head) {
  std::optional<std::string> value = co_await store_.read_state(scope_of(head.errand.chat.id), head.stored.key);
  if (!value) co_return false;
  Errand stored = Errand::decode(*value);
  // What the platform has is not sent again just because the store failed to note that.
  if (*value != head.stored.value || head.errand.sent <= stored.sent) head.errand = std::move(stored);
  head.stored.value = std::move(*value);
  co_return true;
}

Task<> ChatQueues::save_drafts(Head& head) {
  Gate::Ticket ticket(*head.writers);
  co_await ticket.wait();
  Errand saved = Errand::decode(head.stored.value);
  saved.drafts = head.errand.drafts;
  std::string value = saved.encode();
  co_await write_errand(head, value, {});
  head.stored.value = std::move(value);
}

StateWrite ChatQueues::removal_of(const Head& head) const {
  return {scope_of(head.errand.chat.id), head.stored.key, std::nullopt, StateWrite::Expected{head.stored.value}};
}

Task<> ChatQueues::save(Head& head, std::vector<StateWrite> more) {
  Gate::Ticket ticket(*head.writers);
  co_await ticket.wait();
  std::string value = head.errand.encode();
  co_await write_errand(head, value, std::move(more));
  head.stored.value = std::move(value);
}

Task<> ChatQueues::remove(const Head& head, std::vector<StateWrite> more) {
  return write_errand(head, std::nullopt, std::move(more));
}

Task<> ChatQueues::write_errand(const Head& head, std::optional<std::string> value, std::vector<StateWrite> writes) {
  writes.push_back(
      {scope_of(head.errand.chat.id), head.stored.key, std::move(value), StateWrite::Expected{head.stored.value}});
  if (!co_await store_.write_state(writes))
    throw Error(Errc::store_conflict, "the message was erased, or taken over by another node");
}

}  // namespace confab::channels
