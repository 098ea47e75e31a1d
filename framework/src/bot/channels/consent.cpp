#include "bot/channels/consent.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/strings.hpp"
#include "bot/channels/buttons.hpp"
#include "bot/channels/menu.hpp"
#include "engine/window/aside.hpp"

namespace confab::channels {

Task<std::vector<AwaitedCall>> Consent::waiting_calls(Address where) {
  try {
    if (std::optional<Outcome> parked = co_await bot_.parked(where)) co_return std::move(parked->awaiting);
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable && error.code() != Errc::invalid_input) throw;
  }
  co_return std::vector<AwaitedCall>();
}

Task<> Consent::step_aside() {
  for (;; errand_.conversation = aside_of(errand_.conversation)) {
    const std::vector<AwaitedCall> calls = co_await waiting_calls(address());
    if (errand_.is_post ? calls.empty() : !must_go_aside(bot_.config(), calls, errand_.author)) co_return;
  }
}

Task<> Consent::withdraw_calls_elsewhere() {
  const std::vector<Showing> showings = co_await station_.showings.read(station_.queues, errand_.chat);
  std::vector<Showing> left;
  for (const Showing& one : showings) {
    if (!is_own(one)) {
      left.push_back(one);
    } else if (one.conversation != errand_.conversation) {
      const Address where{owner_, one.conversation};
      const std::vector<AwaitedCall> calls = co_await waiting_calls(where);
      if (!calls.empty() && !are_of_another(calls)) co_await dismiss(where);
    }
  }
  if (left.size() < showings.size()) writes_.push_back(write_showings(station_.queues, errand_.chat, left));
}

Task<> Consent::dismiss(Address where, Seq begun_by) {
  const std::optional<Outcome> dismissed = co_await bot_.dismiss(where, begun_by);
  if (dismissed && dismissed->error && is_store_fault(*dismissed->error)) throw Error(*dismissed->error);
}

void Consent::note_shown(const std::vector<AwaitedCall>& calls) {
  Showing& showing = errand_.shows.emplace(Showing{.conversation = errand_.conversation});
  if (!calls.empty()) showing.asker = asker_digest(calls.front().asked_by);
  for (const AwaitedCall& call : calls) showing.keys.push_back(call.key);
}

Task<> Consent::retire_question(bool is_closed) {
  if (is_closed && !(co_await waiting_calls(address())).empty()) co_return;
  for (const Showing& one : co_await station_.showings.read(station_.queues, errand_.chat)) {
    if (one.conversation != errand_.conversation || one.message.empty()) continue;
    if (const auto failure = co_await attempt(station_.channel.remove_buttons(errand_.chat, one.message)))
      station_.pace.note_failure(errand_.chat.id, *failure);
  }
  note_shown({});
}

Task<bool> Consent::turn_to_answered_call(std::string key) {
  const bool names_call = key.size() >= shown_key_size;
  const auto has_key = [&key](const std::string& whole) { return whole.starts_with(key); };
  const auto meant = std::find_if(errand_.seen.rbegin(), errand_.seen.rend(), [&](const Showing& one) {
    return (names_call || is_own(one)) && std::ranges::any_of(one.keys, has_key);
  });
  if (meant != errand_.seen.rend()) errand_.conversation = meant->conversation;
  if (names_call) co_return true;

  const std::vector<AwaitedCall> calls = co_await waiting_calls(address());
  const auto is_mine = [this](const Showing& one) { return is_own(one); };
  const bool only_others_wait =
      calls.empty() ? !errand_.seen.empty() && std::ranges::none_of(errand_.seen, is_mine) : are_of_another(calls);
  if (!only_others_wait) co_return true;
  errand_.say(
      "That settles nothing: only the person who asked can answer without a key, once their call is shown. An "
      "administrator settles someone else's with /approve KEY or /deny KEY; the key is in brackets before it.");
  ask_about_unseen(calls);
  co_return false;
}

std::vector<std::string> Consent::seen_keys() const {
  std::vector<std::string> keys;
  for (const Showing& one : errand_.seen) keys.insert(keys.end(), one.keys.begin(), one.keys.end());
  return keys;
}

void Consent::ask_about_unseen(const std::vector<AwaitedCall>& calls) {
  const std::vector<std::string> seen = seen_keys();
  const auto is_unseen = [&seen](const AwaitedCall& call) { return std::ranges::count(seen, call.key) == 0; };
  if (std::ranges::any_of(calls, is_unseen)) ask_about(calls);
}

void Consent::ask_about(const std::vector<AwaitedCall>& calls) {
  errand_.say(describe_awaited(calls), Passage::Form::code);
  errand_.say(how_to_answer(calls));
  if (has_command(bot_, "approve")) errand_.buttons = approval_buttons(calls);
  note_shown(calls);
}

bool Consent::is_own(const Showing& showing) const { return showing.asker == asker_digest(errand_.author); }

bool Consent::are_of_another(const std::vector<AwaitedCall>& calls) const {
  return must_go_aside(bot_.config(), calls, errand_.author);
}

std::string Consent::asker_digest(const std::string& id) const { return digest(bot_.config().user(id).name, 16); }

std::string Consent::how_to_answer(const std::vector<AwaitedCall>& calls) const {
  const auto needs_admin = [this](const AwaitedCall& call) {
    return call.needs == Approval::admin && !bot_.config().user(call.asked_by).admin;
  };
  const auto call = std::ranges::find_if(calls, needs_admin);
  if (call != calls.end() && is_from_member())
    return fmt::format("An administrator answers /approve {0} or /deny {0}.", call->key.substr(0, shown_key_size));
  // The schedule's calls are no member's own, and a key works in a direct chat too.
  if (calls.front().asked_by == owner_ && is_from_member())
    return fmt::format("Answer /approve {0} or /deny {0}.", calls.front().key.substr(0, shown_key_size));
  return "Answer /approve or /deny.";
}

}  // namespace confab::channels
