#include "bot/channels/services.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/backoff.hpp>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "bot/channels/chat_queues.hpp"
#include "bot/channels/plugin_host.hpp"
#include "bot/service/sent_files.hpp"
#include "log/transcript/keys.hpp"

namespace confab {
namespace {

/// A turn's coroutine must never be cancelled, as the service that awaits it may be.
template <class T>
Task<T> sheltered(TaskGroup& turns, Task<T> work) {
  std::optional<T> result;
  std::exception_ptr failure;
  Signal ended;
  turns.start_now([&]() -> Task<> {
    try {
      result.emplace(co_await std::move(work));
    } catch (...) {
      failure = std::current_exception();
    }
    ended.set();
  });
  co_await ended.wait_uninterrupted();
  if (failure) std::rethrow_exception(failure);
  co_return std::move(*result);
}

Task<> run_service(ServiceYard& yard, const ReadyPlugin& plugin, const Service& service) {
  constexpr Duration between_claims = std::chrono::seconds(2);
  const Scope everyone{.bot = yard.bot.config().name};
  const std::string job = "service/" + plugin.name;
  std::unique_ptr<Claim> claim;
  while (service.on_one_node && !claim) {
    claim = co_await yard.bot.engine().store().claim(everyone, job);
    if (!claim) co_await yard.bot.environment().clock().sleep(between_claims);
  }
  PluginHost host(yard, plugin, std::move(claim));
  co_await service.run(host);
}

Task<> keep_running(ServiceYard& yard, const ReadyPlugin& plugin, const Service& service) {
  constexpr Duration longest_pause = std::chrono::minutes(1);
  Environment& environment = yard.bot.environment();
  for (Backoff backoff(std::chrono::seconds(1), longest_pause);;) {
    const Time start = environment.clock().now();
    const std::optional<Error> failure = co_await attempt(run_service(yard, plugin, service));
    if (!failure || failure->code() == Errc::cancelled) co_return;
    if (environment.clock().now() - start > longest_pause) backoff.reset();
    const Duration pause = backoff.next();
    environment.log(LogLevel::error, fmt::format("the service of {} failed, and starts again in {}: {}", plugin.name,
                                                 format_duration(pause), failure->what()));
    co_await environment.clock().sleep(pause);
  }
}

}  // namespace

State PluginHost::state(const User& user) const {
  return {store(), {.bot = bot().config().name, .owner = user.name}, keys::plugin_prefix + name() + '/'};
}

Task<Outcome> PluginHost::send(Prompt prompt, Listener listener) {
  Outcome outcome = co_await sheltered(yard_.turns, bot().send(std::move(prompt), std::move(listener)));
  co_return co_await with_file_bytes(bot(), std::move(outcome));
}

Task<CommandReply> PluginHost::run_command(CommandLine command) {
  return sheltered(yard_.turns, bot().run_command(std::move(command)));
}

Task<std::optional<Outcome>> PluginHost::proceed(Address address, Listener listener) {
  std::optional<Outcome> outcome =
      co_await sheltered(yard_.turns, bot().proceed(std::move(address), {}, std::move(listener)));
  co_return co_await with_file_bytes(bot(), std::move(outcome));
}

Task<> PluginHost::post(Post post) {
  check_in_charge();
  const std::size_t colon = post.to.find(':');
  const std::string channel = post.to.substr(0, colon);
  const auto is_named = [&](const PluginConfig& entry) { return entry.type->name == channel; };
  if (colon == std::string::npos || std::ranges::none_of(bot().config().channels, is_named))
    throw Error(Errc::not_found, fmt::format("{} is on none of the bot's channels", post.to));
  check_id("chat", post.to);

  channels::ChatQueues queues(environment(), store(), bot().config().name, channel);
  std::vector<channels::Errand> errands;
  errands.push_back({.id = fmt::format("{}:{}", name(), post.id),
                     .chat = {.id = post.to.substr(colon + 1), .topic = std::move(post.topic)},
                     .author = std::move(post.author),
                     .is_post = true,
                     .fallback = std::move(post.fallback)});
  if (!post.prompt.empty()) errands.back().parts.emplace_back(Text{std::move(post.prompt)});
  errands.back().say(std::move(post.heading));
  co_await queues.add(std::move(errands), {});
  bot().engine().assembly().queued[channel].set();
}

void PluginHost::check_in_charge() const {
  if (!is_in_charge()) throw Error(Errc::store_conflict, "another node has taken it over");
}

Task<> run_services(BotService& bot) {
  while (!bot.is_winding_down()) {
    bot.superseded().reset();
    ServiceYard yard{bot.door(this_program), TaskGroup(bot.environment())};
    TaskGroup services(bot.environment());
    for (const auto& service : yard.bot.engine().assembly().services)
      services.spawn([&] { return keep_running(yard, *service.plugin, *service.value); });
    co_await bot.superseded().wait();
    services.cancel_all();
    co_await services.join();
    co_await yard.turns.join();
  }
}

}  // namespace confab
