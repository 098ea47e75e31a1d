#include "serve/served_bot.hpp"

#include <fmt/format.h>

#include "serve/yielding_store.hpp"
#include "turn/bot_core.hpp"
#include "turn/services.hpp"

namespace confab::serve {
namespace {

std::string identify_store(Environment& environment, const Config& config) {
  return fmt::format("{} {} {}", config.store->name, config.store_options.fingerprint(),
                     config.store->locate(config.store_setup(environment, Access::write)));
}

}  // namespace

struct ServedBot::Version {
  Version(Environment& environment, Config config) : bot(environment, std::move(config)) {}

  /// Whether a turn is running there, or is first in line and waiting for the claim.
  [[nodiscard]] bool has_turn(const Scope& scope) {
    const std::optional<Conversations>& conversations = bot.core().conversations;
    const Conversation* conversation = conversations ? conversations->find(scope) : nullptr;
    return conversation != nullptr && conversation->running;
  }

  std::optional<YieldingStore> store;
  BotRuntime bot;
  Signal unused;
  Signal services_stopped;
  /// From when a later version is loaded.
  std::optional<ServedStore::Sharing> sharing;
};

ServedBot::ServedBot(Environment& environment, const Registry& registry, std::filesystem::path file)
    : environment_(environment), registry_(registry), file_(std::move(file)), tasks_(environment) {
  Config config = load_config(file_, registry_, environment_);
  name_ = config.name;
  store_identity_ = identify_store(environment_, config);
  adopt(std::move(config));
}

ServedBot::~ServedBot() = default;

void ServedBot::adopt(Config config) {
  const auto version = std::make_shared<Version>(environment_, std::move(config));
  if (!versions_.empty()) versions_.back()->sharing.emplace(*store_);
  stop_services();
  versions_.push_back(version);
  current_.reset(&version->bot, [weak = std::weak_ptr(version)](BotRuntime*) {
    if (const auto live = weak.lock()) live->unused.set();
  });
}

void ServedBot::open(ServedStore& store, TurnCounter count) {
  store_ = &store;
  count_ = std::move(count);
  store.when_shared([this] {
    for (const auto& version : versions_) {
      if (auto& conversations = version->bot.core().conversations) conversations->forget_idle();
    }
  });
  open_current();
}

void ServedBot::open_current() {
  current_->core().unstored_prefix = store_->unstored_prefix();
  current_->core().watch = [this](const std::shared_ptr<Progress>& progress) { watch(progress); };
  Version& opening = *versions_.back();
  current_->open(opening.store.emplace(
      *store_, [this, &opening](const Scope& conversation) { return is_behind_an_earlier(opening, conversation); }));
  tasks_.spawn([this, version = versions_.back()]() -> Task<> {
    {
      Gate::Ticket ticket(services_gate_);
      co_await ticket.wait();
      if (!version->services_stopped.is_set()) co_await run_services(version->bot, version->services_stopped);
    }
    co_await version->unused.wait();
    const std::optional<Error> failure = co_await attempt(version->bot.close());
    versions_.remove(version);
    if (failure) throw Error(*failure);
  });
}

/// Versions that wait for one claim would otherwise get it in any order, and so would their messages.
bool ServedBot::is_behind_an_earlier(Version& version, const Scope& conversation) const {
  for (const auto& earlier : versions_) {
    if (earlier.get() == &version) break;
    if (earlier->has_turn(conversation)) return version.has_turn(conversation);
  }
  return false;
}

void ServedBot::watch(const std::shared_ptr<Progress>& progress) {
  const auto* step = last_of<Step>(progress->records);
  running_[progress->conversation] = progress;
  progress->on_end = [this, counted = step != nullptr ? step->usage : Usage()](const Progress& ended) {
    Outcome outcome = ended.outcome;
    outcome.usage = usage_since(counted, outcome.usage);
    count_(outcome);
    const auto entry = running_.find(ended.conversation);
    if (entry != running_.end() && entry->second.get() == &ended) running_.erase(entry);
  };
}

std::shared_ptr<Progress> ServedBot::running_turn(const Scope& conversation) const {
  const auto found = running_.find(conversation);
  return found == running_.end() ? nullptr : found->second;
}

void ServedBot::stop_services() {
  for (const auto& version : versions_) version->services_stopped.set();
}

void ServedBot::reload() {
  Config config = load_config(file_, registry_, environment_);
  if (config.name != name_ || identify_store(environment_, config) != store_identity_) {
    throw Error(Errc::invalid_config, fmt::format("{}: a reload cannot change `{}`; restart the server for that",
                                                  file_.string(), config.name != name_ ? "name" : "store"));
  }
  adopt(std::move(config));
  open_current();
}

Task<> ServedBot::close() {
  stop_services();
  current_.reset();
  co_await tasks_.join();
}

}  // namespace confab::serve
