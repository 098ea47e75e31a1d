#include "pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "translation.hpp"

namespace confab::mcp {
namespace {

constexpr const char* token_key = "token";
constexpr Duration watch_interval = std::chrono::seconds(10);

Task<std::uint64_t> token_in(State state, Environment& environment) {
  Json token = co_await state.get(token_key);
  if (token.is_null()) {
    token = co_await state.update(token_key, [&environment](Json& stored) {
      if (stored.is_null()) stored = (environment.random() >> 11U) | 1U;
    });
  }
  co_return token.get<std::uint64_t>();
}

}  // namespace

bool is_in_private(const Context& context) {
  const std::string& owner = context.conversation().owner;
  return owner == context.user().name || std::ranges::count(context.user().ids, owner) > 0;
}

Pool::Pool(Environment& environment, TaskGroup& tasks, ServerSettings settings, std::size_t max_runs, bool is_shared)
    : environment_(environment),
      tasks_(tasks),
      settings_(std::move(settings)),
      max_runs_(max_runs),
      is_shared_(is_shared) {
  runs_.emplace_back(environment_, tasks_, settings_);
}

/// What someone does in private must not show in a group, so there they get another run.
std::string Pool::holder_for(const ToolContext& context) const {
  if (is_shared_) return "";
  return fmt::format("{:?}{}", context.user().name, is_in_private(context) ? "" : context.conversation().owner);
}

Pool::Run* Pool::find_run(const std::string& holder) {
  Run* longest_idle = nullptr;
  for (Run& run : runs_) {
    if (!run.holder || run.holder == holder) return &run;
    if (run.calls == 0 && (longest_idle == nullptr || run.last_used < longest_idle->last_used)) longest_idle = &run;
  }
  return runs_.size() < max_runs_ ? &runs_.emplace_back(environment_, tasks_, settings_) : longest_idle;
}

Task<std::string> Pool::call(ToolContext& context, std::string tool) {
  const std::string holder = holder_for(context);
  std::uint64_t token = 0;
  if (!is_shared_) {
    token = co_await token_in(context.state(StateScope::user), environment_);
    if (!std::exchange(is_watching_, true)) tasks_.spawn([this] { return watch_for_erasures(); });
  }
  const Time deadline = environment_.clock().now() + settings_.timeout;
  Run* run = nullptr;
  while ((run = find_run(holder)) == nullptr) {
    some_idle_.reset();
    const Duration time_left = std::max(deadline - environment_.clock().now(), Duration::zero());
    if (co_await within(environment_, time_left, [this] { return some_idle_.wait(); })) continue;
    throw Error(Errc::unavailable, fmt::format("the MCP server {} is busy with {} other people, so the call was not "
                                               "made; try again, or raise its `max_people`",
                                               settings_.name, max_runs_));
  }

  ++run->calls;
  const auto release = [this](Run* used) {
    used->last_used = ++uses_;
    if (--used->calls > 0) return;
    some_idle_.set();
  };
  const std::unique_ptr<Run, decltype(release)> in_use(run, release);
  const bool was_anothers = std::exchange(run->holder, holder).value_or(holder) != holder;
  const std::uint64_t old_token = std::exchange(run->token, token);
  if (!is_shared_) run->state = context.state(StateScope::user);
  if (was_anothers) {
    environment_.log(LogLevel::notice,
                     fmt::format("the MCP server {} forgets the person who used it longest ago; `max_people` is {}",
                                 settings_.name, max_runs_));
  }
  if (was_anothers || (old_token != 0 && old_token != token)) co_await run->server.start_afresh();
  Content content =
      read_result(co_await run->server.call(std::move(tool), parse_json(context.call().arguments), context.trace()));
  for (Attachment& file : content.files) context.attach(std::move(file));
  co_return std::move(content.text);
}

Task<> Pool::watch_for_erasures() {
  while (!co_await within(environment_, watch_interval, [this] { return closed_.wait(); })) {
    for (Run& run : runs_) {
      // After a failure, the next round or the holder's next call sees to it.
      if (!closed_.is_set()) co_await attempt(end_if_erased(run));
    }
  }
}

Task<> Pool::end_if_erased(Run& run) {
  if (!run.state) co_return;
  const State state = *run.state;
  const std::uint64_t last_used = run.last_used;
  const Json token = co_await state.get(token_key);
  if (token == run.token || run.calls > 0 || run.last_used != last_used || closed_.is_set()) co_return;
  run.state.reset();
  run.last_used = 0;
  co_await run.server.start_afresh();
}

Task<> Pool::close() {
  closed_.set();
  TaskGroup closing(environment_);
  for (Run& run : runs_) closing.spawn([&run] { return run.server.close(); });
  co_await closing.join();
}

}  // namespace confab::mcp
