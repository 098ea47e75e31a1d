#include "allowance.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace confab::matrix {
namespace {

constexpr std::int64_t burst = 10;
constexpr Duration between_events = std::chrono::seconds(5);
/// Another node may have finished it.
constexpr Duration longest_silent_draft = std::chrono::minutes(10);

}  // namespace

bool Allowance::has_left(std::int64_t events) const {
  return std::max(full_at_ - clock_.now(), Duration(0)) <= (burst - events) * between_events;
}

bool Allowance::admit_draft(const std::string& key, bool is_new) {
  const Time now = clock_.now();
  std::erase_if(drafts_, [now](const auto& draft) { return now - draft.second.shown > longest_silent_draft; });
  const auto found = drafts_.find(key);
  const bool is_open = found != drafts_.end();
  // It may be in the room already, and its reply cannot go out until that is known.
  if (is_open && is_new) return true;
  // The first words are in a draft's first version, or after a tool's name in its second. Later ones leave room for
  // the first words of the next reply.
  const std::int64_t spare = is_open && found->second.versions >= 2 ? 4 : 1;
  const auto set_aside = static_cast<std::int64_t>(drafts_.size()) + (is_open ? 0 : 1);
  if (!is_generous_ && !has_left(1 + set_aside + spare)) return false;
  Draft& draft = drafts_[key];
  ++draft.versions;
  draft.shown = now;
  return true;
}

void Allowance::name_draft(const std::string& key, std::string event) {
  if (const auto found = drafts_.find(key); found != drafts_.end()) found->second.event = std::move(event);
}

void Allowance::close_draft(const std::string& name) {
  std::erase_if(drafts_, [&name](const auto& draft) { return draft.first == name || draft.second.event == name; });
}

Task<Json> Allowance::spend(Task<Json> send) {
  const bool is_past_default = !has_left(-1);
  full_at_ = std::max(full_at_, clock_.now()) + between_events;
  try {
    Json answer = co_await std::move(send);
    is_generous_ = is_generous_ || is_past_default;
    co_return answer;
  } catch (const Error& error) {
    full_at_ -= between_events;
    if (error.code() == Errc::rate_limited) {
      is_generous_ = false;
      full_at_ = clock_.now() + (burst - 1) * between_events + error.retry_after().value_or(between_events);
    }
    throw;
  }
}

}  // namespace confab::matrix
