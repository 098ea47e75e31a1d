#include "log/history/fork.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "log/conversations/claims.hpp"
#include "log/transcript/keys.hpp"

namespace confab {

void list_copy(const Scope& source, Seq original, const Scope& target, Seq copy, std::vector<StateWrite>& writes) {
  if (source == target) return;
  writes.push_back({source, fmt::format("{}{}/{:020}", keys::automatic_fork_prefix, target.conversation, copy),
                    std::to_string(original)});
  if (std::ranges::count(writes, keys::has_copies, &StateWrite::key) == 0)
    writes.push_back({target, keys::has_copies, "true"});
}

Task<bool> may_hold_copies(Store& store, const Scope& conversation) {
  co_return co_await store.read_state(conversation, keys::inherited) ||
      co_await store.read_state(conversation, keys::has_copies);
}

Task<bool> list_automatic_fork(Environment& environment, Store& store, Scope source, Scope fork, Seq needed, Seq last) {
  const std::unique_ptr<Claim> no_erasure = co_await claim_erasure(environment, store, source);
  if ((co_await store.read(source, {.from = needed, .to = needed})).empty()) co_return false;
  const std::vector<StateWrite> listing{
      {source, keys::automatic_fork_prefix + fork.conversation, std::to_string(last)}};
  co_return co_await store.write_state(listing);
}

Task<std::vector<Scope>> read_automatic_forks(Store& store, const Scope& source) {
  std::vector<Scope> forks;
  StateReader listed(store, source, keys::automatic_fork_prefix);
  while (const StateEntry* entry = co_await listed.next()) {
    std::string id = entry->key.substr(keys::automatic_fork_prefix.size());
    id.resize(std::min(id.find('/'), id.size()));
    // An empty id, as an edited export could bring, would name the whole owner.
    if (!id.empty()) forks.push_back({source.bot, source.owner, std::move(id)});
  }
  co_return forks;
}

Task<SeqRanges> spans_copied_to(Store& store, const Scope& source, const Scope& fork, const SeqRanges& spans) {
  const std::string key = keys::automatic_fork_prefix + fork.conversation;
  const Json listed = parse_json((co_await store.read_state(source, key)).value_or("0"));
  const Seq last = listed.is_number_unsigned() ? listed.get<Seq>() : 0;
  SeqRanges copied;
  for (const SeqRanges::Range& span : spans.ranges()) {
    if (span.from <= last) copied.add(span.from, std::min(span.to, last));
  }
  StateReader singles(store, source, key + '/');
  while (const StateEntry* entry = co_await singles.next()) {
    const Seq copy = std::strtoull(&entry->key[key.size() + 1], nullptr, 10);
    if (copy > last && spans.contains(std::strtoull(entry->value.c_str(), nullptr, 10))) copied.add(copy, copy);
  }
  co_return copied;
}

}  // namespace confab
