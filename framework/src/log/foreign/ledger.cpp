#include "log/foreign/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/strings.hpp"
#include "log/conversations/conversations.hpp"

namespace confab::foreign {
namespace {

const std::string ledger_prefix = "brought/";

Scope owner_of(const Scope& conversation) { return {conversation.bot, conversation.owner}; }
std::string owners_prefix(const Scope& conversation) { return ledger_prefix + conversation.conversation + '/'; }

}  // namespace

Task<bool> Ledger::is_kept(Store& store, Scope conversation) {
  const Scope owner = owner_of(conversation);
  const KeyRange range{.prefix = owners_prefix(conversation), .limit = 1};
  co_return !(co_await store.list_state(owner, range)).empty() || co_await store.revision(conversation) != 0;
}

Task<> Ledger::read(Scope scope, std::string prefix, Lines& lines) {
  lines.clear();
  KeyRange unread{.prefix = std::move(prefix), .limit = 16};
  for (std::vector<StateEntry> page; !(page = co_await store_.list_state(scope, unread)).empty();) {
    unread.after = page.back().key;
    for (const StateEntry& entry : page) {
      for (const Json& line : parse_json(entry.value)) {
        if (line.is_array() && line.size() == 2 && line[0].is_number_integer() && line[1].is_number_integer())
          lines.emplace_back(line[0].get<std::int64_t>(), line[1].get<Seq>());
      }
    }
  }
  std::ranges::sort(lines);
}

Task<Ledger::Status> Ledger::status(Mark mark) {
  if (std::exchange(group_, mark.group) != mark.group) {
    co_await read(conversation_, fmt::format("{}{}/", ledger_prefix, mark.group), imported_);
    ever_imported_.reset();
  }
  if (std::ranges::binary_search(imported_, mark.number, {}, &Line::first)) co_return Status::imported;
  if (!ever_imported_) {
    co_await read(owner_of(conversation_), fmt::format("{}{}/", owners_prefix(conversation_), mark.group),
                  ever_imported_.emplace());
  }
  co_return std::ranges::binary_search(*ever_imported_, mark.number, {}, &Line::first) ? Status::erased : Status::fresh;
}

std::vector<Seq> Ledger::records_of(Mark mark) const {
  std::vector<Seq> records;
  for (const Line& line : std::ranges::equal_range(imported_, mark.number, {}, &Line::first))
    records.push_back(line.second);
  return records;
}

void Ledger::write_to(Batch& batch) {
  for (const auto& [group, lines] : std::exchange(added_, {})) {
    const std::string list = dump_json(Json(lines));
    const std::string name = fmt::format("{}/{}", group, digest(list, 16));
    batch.add(StateWrite{conversation_, ledger_prefix + name, list});
    batch.add(StateWrite{owner_of(conversation_), owners_prefix(conversation_) + name, list});
  }
}

}  // namespace confab::foreign
