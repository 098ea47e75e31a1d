#include "bot/service/branches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <string_view>
#include <utility>

#include "engine/api/engine.hpp"
#include "log/conversations/conversations.hpp"
#include "log/transcript/keys.hpp"

namespace confab {
namespace {

/// Of all a conversation's branches together, so that reading them has a bound.
constexpr std::size_t most_branches = 200;

std::string branch_keys() { return keys::front_prefix + "branch/"; }
std::string branch_keys(std::uint64_t after) { return fmt::format("{}{}/", branch_keys(), after); }

/// 0 if it does not begin with one.
std::uint64_t leading_number(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

/// Both ends of a link have a key that names the other; that of the branch holds when it was made. An end that was
/// deleted has lost its key, even if its id is in use again.
Task<std::vector<std::string>> linked_after(Store& store, Scope start, std::uint64_t after, std::size_t& reads_left) {
  const std::string prefix = branch_keys(after);
  std::vector<std::string> found{start.conversation};
  std::map<std::string, std::uint64_t> made;
  for (std::size_t at = 0; at < found.size(); ++at) {
    const Scope here{start.bot, start.owner, found[at]};
    StateReader links(store, here, prefix);
    while (const StateEntry* link = reads_left > 0 ? co_await links.next() : nullptr) {
      made[here.conversation] = std::max(made[here.conversation], leading_number(link->value));
      const Scope other{start.bot, start.owner, link->key.substr(prefix.size())};
      if (other.conversation.empty() || std::ranges::count(found, other.conversation) != 0) continue;
      --reads_left;
      if (co_await store.read_state(other, prefix + here.conversation)) found.push_back(other.conversation);
    }
  }
  std::ranges::sort(found, {}, [&made](const std::string& id) { return std::pair(made[id], id); });
  co_return found;
}

}  // namespace

Task<> branch_off(Door bot, Scope source, Scope target, std::uint64_t after) {
  source = bot.allowed(std::move(source));
  target = bot.allowed(std::move(target));
  const auto taken = [&target] {
    return Error(Errc::already_exists, fmt::format("{} already exists; choose another id", describe(target)));
  };
  if (source == target) throw taken();
  Store& store = bot.engine().store();
  bool is_copied = false;
  if (after > 0) {
    const auto copy = [&]() -> Task<> { co_await bot.fork(source, target, after); };
    const std::optional<Error> failure = co_await attempt(copy());
    if (failure && failure->code() != Errc::already_exists) throw Error(*failure);
    is_copied = !failure;
  }

  const std::string prefix = branch_keys(after);
  // Two claims are held only with a new conversation, so that nobody waits for another in a ring.
  if (!is_copied && co_await conversation_exists(store, target)) {
    Hold earlier_request = bot.engine().hold(target);
    co_await earlier_request.load();
    if (co_await store.read_state(target, prefix + source.conversation)) co_return;
    throw taken();
  }

  Hold from = bot.engine().hold(source);
  Hold to = bot.engine().hold(target);
  co_await from.load();
  co_await to.load();
  if (co_await store.read_state(target, prefix + source.conversation)) co_return;
  const bool has_records = to->window().revision != 0;
  if (has_records != is_copied || !to->window().open_turn.empty()) throw taken();

  Commit commit;
  // With a record it exists, even if nothing was copied.
  commit.add(Annex{.name = "branch", .data = "{}"});
  const std::string& model = from->window().checkpoint.chosen_model;
  if (model != to->window().checkpoint.chosen_model) commit.add(ModelChoice{model});
  const std::int64_t now = bot.environment().clock().now().time_since_epoch().count();
  commit.state.push_back({target, prefix + source.conversation, std::to_string(now)});
  // State alone would bring back a source that has just been deleted.
  if (from->window().revision != 0) commit.state.push_back({source, prefix + target.conversation, "true"});
  co_await to->commit(std::move(commit));
}

Task<std::map<std::uint64_t, std::vector<std::string>>> read_branches(Door bot, Scope conversation) {
  conversation = bot.allowed(std::move(conversation));
  Store& store = bot.engine().store();
  const KeyRange range{.prefix = branch_keys(), .limit = most_branches};
  std::set<std::uint64_t, std::greater<>> latest_first;
  for (const StateEntry& link : co_await store.list_state(conversation, range))
    latest_first.insert(leading_number(std::string_view(link.key).substr(range.prefix.size())));

  std::map<std::uint64_t, std::vector<std::string>> branches;
  std::size_t reads_left = most_branches;
  for (const std::uint64_t after : latest_first) {
    std::vector<std::string> ids = co_await linked_after(store, conversation, after, reads_left);
    if (ids.size() > 1) branches.emplace(after, std::move(ids));
  }
  co_return branches;
}

}  // namespace confab
