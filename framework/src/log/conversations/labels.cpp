#include "log/conversations/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/error.hpp>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "log/conversations/claims.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/listing.hpp"

namespace confab {
namespace {

StateWrite renaming(const Scope& conversation, std::string_view given) {
  constexpr std::size_t most_bytes = 512;
  const std::string title = valid_utf8(std::string(trimmed(given)));
  if (title.size() > most_bytes)
    throw Error(Errc::invalid_input, fmt::format("a title may have {} bytes; choose a shorter one", most_bytes));
  if (std::ranges::any_of(title, [](unsigned char byte) { return byte < ' ' || byte == '\x7F'; }))
    throw Error(Errc::invalid_input, "a title is one line; take out its line breaks and control characters");
  return {conversation, label_keys::title, title.empty() ? std::nullopt : std::optional(dump_json(title))};
}

/// The first page of a listing reads them all.
Task<> require_room_for_pin(Store& store, const Scope& conversation) {
  constexpr std::size_t most_pins = 100;
  std::size_t others = 0;
  StateReader pins(store, Scope{.bot = conversation.bot},
                   index_keys::pinned_prefix + index_keys::names_of(conversation));
  while (const StateEntry* pin = co_await pins.next()) {
    if (index_keys::conversation_in(conversation.bot, pin->key) == conversation) co_return;
    ++others;
  }
  if (others >= most_pins)
    throw Error(Errc::invalid_input, fmt::format("{} conversations may be pinned; unpin one first", most_pins));
}

}  // namespace

Time time_of_fork(const std::string& stored) {
  const Json time = parse_json(stored);
  return time.is_number_integer() ? Time(Duration(time.get<Duration::rep>())) : Time();
}

Task<bool> is_pinned(Store& store, Scope conversation) {
  co_return (co_await store.read_state(conversation, label_keys::pinned)).has_value();
}

Task<std::string> read_chosen_title(Store& store, Scope conversation) {
  const std::optional<std::string> stored = co_await store.read_state(conversation, label_keys::title);
  const Json title = stored ? parse_json(*stored) : Json();
  co_return title.is_string() ? title.get<std::string>() : std::string();
}

Task<> write_labels(Environment& environment, Store& store, Scope conversation, Labels labels) {
  std::vector<StateWrite> writes;
  if (labels.title) writes.push_back(renaming(conversation, *labels.title));
  const bool pins = labels.is_pinned.value_or(false);
  if (labels.is_pinned) {
    StateWrite mark = index_keys::mark_pinned(conversation, pins);
    writes.push_back({conversation, label_keys::pinned, mark.value});
    writes.push_back(std::move(mark));
  }
  const std::unique_ptr<Claim> no_erasure = co_await claim_erasure(environment, store, conversation);
  co_await require_conversation(store, conversation);
  if (pins) co_await require_room_for_pin(store, conversation);
  if (!writes.empty()) co_await store.write_state(writes);
}

}  // namespace confab
