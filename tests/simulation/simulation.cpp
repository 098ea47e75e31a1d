#include "simulation/simulation.hpp"

#include <confab/async.hpp>
#include <confab_plugins/plugins.hpp>
#include <confab_stores/stores.hpp>
#include <map>
#include <memory>
#include <stdexcept>

#include "models/providers/providers.hpp"
#include "simulation/chat_ui.hpp"
#include "simulation/clients.hpp"
#include "simulation/disk.hpp"
#include "simulation/files.hpp"
#include "simulation/help_desk.hpp"
#include "simulation/plugin.hpp"
#include "simulation/process.hpp"
#include "simulation/rocksdb_jobs.hpp"
#include "simulation/service.hpp"
#include "simulation/shared_store.hpp"

namespace confab::simulation {
namespace {

/// Enough for a poisoned message to use up its recoveries more than once.
constexpr std::size_t max_healed_lives = 16;

/// Reading a bot's file costs more than a turn does, so each is read once for all seeds.
class BotFiles {
 public:
  BotFiles() {
    add_builtin_stores(registry_);
    add_builtin_plugins(registry_);
    add_builtin_providers(registry_);
    registry_.add_plugin({.name = "unruly", .create = [this](PluginSetup& setup) { unruly(setup); }});
  }

  const Config& read(const std::string& yaml) {
    if (!configs_.contains(yaml)) {
      testing::FakeEnvironment environment;
      environment.variables["HOME"] = "/simulated";
      configs_.emplace(yaml, parse_config(yaml, "/simulated/bot.yaml", registry_, environment));
    }
    return configs_.at(yaml);
  }

  std::function<void(PluginSetup&)> unruly;

 private:
  Registry registry_;
  std::map<std::string, Config> configs_;
};

class Simulation {
 public:
  Simulation(const Run& run, BotFiles& files)
      : run_(run), world_(run.seed, run.prints_trace), config_(files.read(scenario_.yaml)) {
    files.unruly = [this](PluginSetup& setup) { set_up_unruly_plugin(setup, world_, scenario_, checker_); };
  }

  Verdict run() {
    world_.note("{}", scenario_.yaml);
    bool reached_crash = false;
    for (; !is_finished_ && !world_.failure(); ++life_) {
      if (life_ == scenario_.stormy_lives + max_healed_lives) world_.fail(2, "the crashes do not end");
      choose_faults();
      live();
      if (life_ == 0) reached_crash = run_.crash_at && *run_.crash_at < disk_.changes() && !world_.is_healed();
      if (!world_.failure()) examine_disk();
    }
    return {world_.failure(), world_.digest(), world_.counts(), reached_crash};
  }

 private:
  [[nodiscard]] bool is_swept() const { return life_ == 0 && run_.crash_at; }

  void choose_faults() {
    if (life_ >= scenario_.stormy_lives) return world_.heal();
    world_.weather = scenario_.weather;
    if (is_swept()) world_.weather.crash = 0;
    const std::size_t changes = world_.dice.below(world_.dice.pick<std::size_t>({20, 100, 400}));
    disk_.crash_at(is_swept() ? *run_.crash_at : disk_.changes() + changes);
  }

  /// One process, from its start to its end. A crashed one is cut off from the world, and then left to wind down.
  void live() {
    auto process = std::make_unique<Process>(world_, disk_);
    FakeClock& clock = process->clock();
    clock.advance(Duration(1) + world_.dice.up_to(std::chrono::hours(world_.dice.pick({0, 0, 20}))));
    process->given_network = &service_;
    service_.use(clock);
    auto bot = std::make_unique<BotService>(*process, config_);
    auto second_node = scenario_.has_second_node ? std::make_unique<BotService>(*process, config_) : nullptr;
    clients_.second_node = second_node.get();

    world_.begin_life(clock, [&] { clock.set_alarm({}, [&] { cancel_all(*bot); }); });
    world_.count("processes");
    clock.set_alarm(std::chrono::hours(100), [] { throw std::logic_error("work does not end"); });
    try {
      process->run(serve(*process, *bot));
      world_.end_life();
    } catch (const std::exception& failure) {
      world_.fail(2, "the process is stuck: {}", failure.what());
      world_.end_life();
      // Their coroutines are suspended, so they cannot be destroyed.
      std::ignore = bot.release();          // NOLINT(bugprone-unused-return-value)
      std::ignore = second_node.release();  // NOLINT(bugprone-unused-return-value)
      std::ignore = process.release();      // NOLINT(bugprone-unused-return-value)
    }
  }

  void cancel_all(BotService& bot) const {
    bot.cancel_all();
    if (clients_.second_node != nullptr) clients_.second_node->cancel_all();
  }

  Task<> serve(Process& process, BotService& bot) {
    std::unique_ptr<Store> store;
    const auto open = [&]() -> Task<> {
      store = co_await config_.store->open(config_.store_setup(process, Access::write));
    };
    if (const std::optional<Error> refusal = co_await attempt(open())) {
      world_.note("the store did not open: {}", refusal->what());
      if (world_.is_alive() && (world_.is_healed() || refusal->code() != Errc::store_failed))
        world_.fail(5, "the store cannot be opened: {}", refusal->what());
      co_return;
    }
    SharedStore shared(*store);
    BotService* const second_node = clients_.second_node;
    Serving serving{.unstored_prefix = std::string(tallied_conversation)};
    // Only a bot that is watched has turns that can be followed.
    if (scenario_.has_chat_ui) serving.on_turn = [](const auto&...) {};
    bot.open(second_node != nullptr ? shared : *store, std::move(serving));
    if (second_node != nullptr) second_node->open(shared, {.unstored_prefix = std::string(tallied_conversation)});
    const std::optional<Error> failure = co_await attempt(work(process, bot, *store));
    if (failure && world_.is_alive()) world_.fail(5, "the bot threw: {}", failure->what());
    if (second_node != nullptr) co_await attempt(second_node->close());
    co_await attempt(bot.close());
    co_await attempt(store->close());
  }

  Task<> work(Process& process, BotService& bot, Store& store) {
    if (!world_.is_healed()) {
      const bool was_stopped = co_await weather_the_storm(process, bot, store);
      // The last process of the storm must recover without a restart, if it survives.
      if (was_stopped || !world_.is_alive() || life_ + 1 < scenario_.stormy_lives || is_swept()) co_return;
      world_.heal();
      co_await process.clock().sleep(Duration(1));
    }
    if (world_.dice.percent(50)) {
      co_await clients_.resume(bot);
      if (world_.is_alive()) co_await checker_.audit(store, Checker::Stage::after_resuming);
    }
    co_await clients_.talk(process, bot);
    co_await archivist_.work(process, bot, store);
    co_await chat_ui_.talk(bot);
    co_await help_desk_.talk(bot, clients_.second_node);
    co_await clients_.send_last_messages(process, bot);
    is_finished_ = world_.is_alive();
  }

  /// Returns whether the process was asked to stop.
  Task<bool> weather_the_storm(Process& process, BotService& bot, Store& store) {
    Dice& dice = world_.dice;
    bool was_stopped = false;
    const Alarm signal(process.clock(), dice.up_to(Duration(dice.pick({1000, 10'000, 1'000'000}))), [&] {
      if (is_swept() || !world_.is_alive()) return;
      if (dice.percent(60)) return world_.crash();
      world_.count("orderly stops");
      was_stopped = true;
      cancel_all(bot);
    });
    TaskGroup beside(process);
    if (dice.percent(50)) beside.spawn([&] { return clients_.resume(bot); });
    if (dice.percent(50)) co_await beside.join();
    beside.spawn([&] { return archivist_.work(process, bot, store); });
    beside.spawn([&] { return chat_ui_.talk(bot); });
    beside.spawn([&] { return help_desk_.talk(bot, clients_.second_node); });
    co_await clients_.talk(process, bot);
    co_await beside.join();
    co_return was_stopped;
  }

  /// Opens the store as a command that only reads does, which changes nothing for the next process.
  void examine_disk() {
    auto stage = Checker::Stage::after_process;
    if (is_finished_ || world_.dice.percent(65)) {
      world_.count("power cuts");
      // RocksDB needs a file system that keeps changes in order.
      using Manner = testing::FakeDisk::Manner;
      disk_.medium().cut_power(run_.store == "rocksdb" ? Manner::orderly : Manner::disorderly);
      stage = is_finished_ ? Checker::Stage::at_end : Checker::Stage::after_power_cut;
    }
    testing::FakeEnvironment reader;
    reader.given_files = &disk_.medium();
    try {
      const auto store = reader.run(config_.store->open(config_.store_setup(reader, Access::read)));
      reader.run(checker_.audit(*store, stage));
      reader.run(chat_ui_.audit(*store));
      reader.run(help_desk_.audit(*store));
    } catch (const Error& error) {
      world_.fail(1, "the store cannot be read: {}", error.what());
    }
  }

  using FakeClock = testing::FakeClock;

  const Run& run_;
  World world_;
  Scenario scenario_{world_.dice, run_.store};
  const Config& config_;
  FaultyDisk disk_{world_};
  RocksdbJobs jobs_{world_};
  Checker checker_{world_, scenario_};
  ModelService service_{world_, checker_};
  Clients clients_{world_, scenario_, checker_};
  Archivist archivist_{world_, scenario_};
  ChatUi chat_ui_{world_, scenario_};
  HelpDesk help_desk_{world_, scenario_};
  std::size_t life_ = 0;
  bool is_finished_ = false;
};

}  // namespace

Verdict simulate(const Run& run) {
  static BotFiles files;
  return Simulation(run, files).run();
}

}  // namespace confab::simulation
