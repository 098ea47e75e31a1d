#include "explain/spending.hpp"

#include <fmt/format.h>

#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "history/conversations.hpp"
#include "support/time.hpp"
#include "transcript/keys.hpp"
#include "transcript/reader.hpp"

namespace confab {

Spending& Spending::add(const Spending& more) {
  calls += more.calls;
  usage += more.usage;
  if (more.cost) cost = cost.value_or(0) + *more.cost;
  return *this;
}

std::string describe(const Spending& spending) {
  const Usage& usage = spending.usage;
  if (usage == Usage{}) return "no usage was reported";
  std::string text = fmt::format("{} tokens in", usage.input_tokens);
  if (usage.cached_input_tokens > 0) text += fmt::format(" ({} cached)", usage.cached_input_tokens);
  text += fmt::format(", {} out", usage.output_tokens);
  if (usage.reasoning_tokens > 0) text += fmt::format(" ({} reasoning)", usage.reasoning_tokens);
  return spending.cost ? text + fmt::format(", cost {:.6f}", *spending.cost) : text;
}

Task<> sum_spending(Store& store, Scope within, std::function<std::string(const std::string&)> person,
                    std::map<SpendingKey, Spending>& sums) {
  ScopeReader scopes(store, std::move(within));
  while (const std::optional<Scope> scope = co_await scopes.next()) {
    if (scope->conversation.empty() || co_await is_draft(store, *scope)) continue;
    const std::optional<std::string> inherited = co_await store.read_state(*scope, keys::inherited);
    RecordReader reader(store, *scope, {.from = inherited ? parse_json(*inherited).get<Seq>() + 1 : 1});
    std::string author = scope->owner;
    while (const StoredRecord* stored = co_await reader.next()) {
      const Record record = decode_record(*stored);
      const auto count = [&](const std::string& user, const Call& call) {
        sums[{format_time(record.time).substr(0, 10), person(user), call.model}].add(call);
      };
      if (const auto* message = record.as<Message>(); message != nullptr && message->role() == Role::user) {
        author = message->fields().author.empty() ? scope->owner : message->fields().author;
      } else if (const auto* side = record.as<SideCall>()) {
        count(side->user, side->call);
      } else if (const auto* end = record.as<TurnEnd>()) {
        for (const Call& call : end->calls) count(author, call);
      }
    }
  }
}

}  // namespace confab
