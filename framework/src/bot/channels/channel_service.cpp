#include <fmt/format.h>

#include <algorithm>
#include <boost/asio/this_coro.hpp>
#include <confab/channel.hpp>
#include <nlohmann/json.hpp>

#include "base/scope_exit.hpp"
#include "bot/channels/menu.hpp"
#include "bot/channels/outbox.hpp"
#include "bot/channels/station.hpp"
#include "bot/service/drafts.hpp"
#include "bot/service/handoff.hpp"

namespace confab {
namespace channels {
namespace {

constexpr std::size_t max_couriers = 1024;

/// Keeps a courier on each chat that has errands.
Task<> dispatch(Station& station, TaskGroup& couriers, std::set<std::string>& served) {
  Signal& queued = station.host.queued();
  for (;;) {
    station.host.check_in_charge();
    queued.reset();
    if (has_handoff(station.host.bot())) co_await empty_outbox(station);
    for (const std::string& chat : co_await station.queues.busy_chats()) {
      if (served.size() == max_couriers || !served.insert(chat).second) continue;
      couriers.spawn([&station, &served, &queued, chat]() -> Task<> {
        const ScopeExit leave([&] {
          served.erase(chat);
          queued.set();
        });
        co_await serve_chat(station, chat);
      });
    }
    // Another node's post sets no signal here.
    const std::chrono::seconds patience(station.host.store().is_shared() ? 2 : 60);
    co_await within(station.host.environment(), patience, [&queued] { return queued.wait(); });
  }
}

/// A draft would show what a plugin is there to take out of the reply, so only the file can ask for that.
Streaming streaming_for(const PluginHost& host, const Options& options) {
  if (options.has("stream")) return options.boolean("stream") ? Streaming::all : Streaming::none;
  return may_show_drafts(host.bot()) ? Streaming::all : Streaming::tools;
}

Task<> run_station(PluginHost& host, std::shared_ptr<Channel> channel, Options options) {
  Environment& environment = host.environment();
  Station station{host, *channel, ChatQueues(environment, host.store(), host.bot().config().name, host.name())};
  const std::string prefix = station.queues.full_id("");
  for (const std::string& id : options.texts("allow"))
    station.allowed.insert(id.starts_with(prefix) ? id : prefix + id);

  station.streaming = [&] { return streaming_for(host, options); };

  std::set<std::string> served;
  TaskGroup couriers(environment);
  TaskGroup reception(environment);
  reception.spawn([&station] { return keep_receiving(station); });
  reception.spawn([&station] { return offer_menu(station); });
  const std::optional<Error> failure = co_await attempt(dispatch(station, couriers, served));

  co_await boost::asio::this_coro::throw_if_cancelled(false);
  station.stopping.set();
  for (const auto& [chat, wake] : station.on_news) wake();
  reception.cancel_all();
  co_await reception.join();
  co_await couriers.join();
  co_await boost::asio::this_coro::throw_if_cancelled(true);
  throw Error(*failure);
}

std::string metadata_text(const TurnContext& turn, const char* key) {
  const auto found = turn.metadata().find(key);
  return found != turn.metadata().end() && found->is_string() ? found->get<std::string>() : "";
}

/// In a note, since the words that a person typed must stay as they were.
Task<> name_the_author(BeforeSend& turn, std::string channel) {
  const std::string& author = turn.message().fields().author;
  const std::string& owner = turn.conversation().owner;
  if (turn.occasion() == BeforeSend::Occasion::tool_round || author == owner || !owner.starts_with(channel + ':'))
    co_return;
  const std::string name = turn.user().name != author ? turn.user().name : metadata_text(turn, "name");
  turn.attach_note(fmt::format("In this group chat, this message is from {} ({}).",
                               name.empty() ? "a member" : dump_json(name), author));
}

}  // namespace
}  // namespace channels

Option allow_option(Option::Check check) {
  return Option::list_of(
      Option::text(
          "allow",
          "The ids of the people, and of the whole groups, whom the bot answers; \"*\" is everyone. By default nobody.")
          .checked_by([judge = std::move(check)](const std::string& id) {
            return judge && id != "*" ? judge(id) : std::nullopt;
          }));
}

Option stream_option() {
  return Option::boolean(
      "stream", "Show a reply while it is written. By default so, but for its words if a plugin may change them.");
}

void run_channel(PluginSetup& setup, std::shared_ptr<Channel> channel) {
  setup.add_service(
      {.run = [channel, options = setup.options()](
                  Host& host) { return channels::run_station(dynamic_cast<PluginHost&>(host), channel, options); },
       .on_one_node = true});
  setup.add_checkup({"channel " + plugin_name(setup), [channel] { return channel->check(); }});
  setup.before_send([name = plugin_name(setup)](BeforeSend& turn) { return channels::name_the_author(turn, name); });
}

std::string topic_of(const TurnContext& turn) {
  constexpr std::size_t max_topic_bytes = 255;
  return std::string(shorten(channels::metadata_text(turn, "topic"), max_topic_bytes));
}

}  // namespace confab
