#include "notices.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

namespace confab::handoff {
namespace {

const std::string untold_prefix = "untold/";
constexpr std::string_view notice_key = "notice";
/// Any node may have stored a pause.
constexpr Duration between_looks = std::chrono::seconds(1);

using Untold = std::vector<std::pair<std::string, Json>>;

/// One for each owner, whatever the number of their conversations.
std::string untold_key(const Context& context) { return untold_prefix + context.conversation().owner; }

Task<Untold> read_untold(const State& state) {
  Untold all;
  for (KeyRange unread{.prefix = untold_prefix};; unread.after = all.back().first) {
    const Untold page = co_await state.list(unread);
    if (page.empty()) co_return all;
    all.insert(all.end(), page.begin(), page.end());
  }
}

/// It has none of a customer's words, which would outlive their erasure on the operator's phone.
std::string words_for(const Host& host, const Untold& untold) {
  constexpr std::size_t most_names = 3;
  std::vector<std::string> names;
  for (std::size_t at = 0; at < untold.size() && at < most_names; ++at)
    names.push_back(dump_json(shorten(host.user(untold[at].second.value("erase_with", "")).name, 80)));
  if (untold.size() > most_names) names.push_back(fmt::format("{} more", untold.size() - most_names));
  return fmt::format("Waiting for a person: {}. Answer at the desk.", fmt::join(names, ", "));
}

}  // namespace

StateWrite note_untold(const Context& context) {
  const Json entry{{"erase_with", context.conversation().owner},
                   {"conversation", context.conversation().conversation},
                   {"token", context.environment().random() >> 12U}};
  return context.state(StateScope::bot).as_write(untold_key(context), entry);
}

Task<> withdraw_untold(const Context& context) {
  const State state = context.state(StateScope::bot);
  const std::string key = untold_key(context);
  co_await state.update(key, [&context](Json& entry) {
    if (entry.is_object() && entry.value("conversation", "") == context.conversation().conversation) entry = nullptr;
  });
}

Task<> keep_telling(Host& host, std::vector<std::string> recipients, Duration interval) {
  Clock& clock = host.environment().clock();
  const State state = host.state();
  for (;; co_await clock.sleep(between_looks)) {
    host.check_in_charge();
    const Untold untold = co_await read_untold(state);
    if (untold.empty()) continue;
    const Json last = co_await state.get(notice_key);
    const Duration passed = last.is_null() ? interval : clock.now() - Time(Duration(last.get<Duration::rep>()));
    // The time of day can go back.
    if (passed >= Duration(0) && passed < interval) {
      co_await clock.sleep(interval - passed);
      continue;
    }

    // The same after a crash, unless more have come: the channel then takes the notice once.
    std::uint64_t id = 0;
    for (const auto& [key, entry] : untold) id ^= entry.value("token", std::uint64_t{0});
    for (const std::string& to : recipients)
      co_await host.post({.id = fmt::format("{:x}/{}", id, to), .to = to, .heading = words_for(host, untold)});
    co_await state.set(notice_key, clock.now().time_since_epoch().count());
    for (const auto& told : untold) {
      co_await state.update(told.first, [&told](Json& entry) {
        if (entry == told.second) entry = nullptr;
      });
    }
  }
}

}  // namespace confab::handoff
