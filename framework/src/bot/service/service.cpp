#include "bot/service/service.hpp"

#include "bot/commands/commands.hpp"
#include "bot/commands/pairing_commands.hpp"
#include "bot/service/upkeep.hpp"
#include "config/store_owner.hpp"
#include "log/history/file_sweep.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {

struct BotService::Version {
  Version(Environment& environment, Config config) : Version(environment, config, !config.channels.empty()) {}
  Version(Environment& environment, Config& config, bool has_channels)
      : engine(environment, std::move(config), has_channels ? builtin_commands_with_pairing : builtin_commands) {}

  Engine engine;
  Signal unused;
};

BotService::BotService(Environment& environment, Config config)
    : environment_(environment), detached_(environment), retiring_(environment) {
  adopt(std::move(config));
}

BotService::~BotService() = default;

void BotService::adopt(Config config) {
  check_store_owner(config);
  const auto version = std::make_shared<Version>(environment_, std::move(config));
  versions_.push_back(version);
  current_.reset(&version->engine, [version](Engine*) { version->unused.set(); });
}

Task<> BotService::open() { open(co_await config().store->open(config().store_setup(environment_, Access::write))); }

void BotService::open(std::unique_ptr<Store> store) {
  owned_store_ = std::move(store);
  open(*owned_store_);
}

void BotService::open(Store& store, Serving serving) {
  become_store_owner(config());
  store_ = &store;
  serving_ = std::move(serving);
  conversations_ = std::make_unique<Conversations>(environment_, store);
  open_latest();
  // A failure leaves them to the next start.
  const auto sweep = [this]() -> Task<> { co_await sweep_leftover_files(environment_, *store_, config().name); };
  detached_.spawn([sweep]() -> Task<> { co_await attempt(sweep()); });
}

void BotService::open_latest() {
  std::function<void(const std::shared_ptr<Progress>&)> watcher;
  if (serving_.on_turn) watcher = std::bind_front(&BotService::watch, this);
  current_->open(*store_, *conversations_, serving_.unstored_prefix, std::move(watcher));
}

void BotService::start_upkeep() { upkeep_ = std::make_unique<Upkeep>(*this); }

void BotService::keep_indexing() {
  keeps_indexing_ = true;
  latest().keep_indexing();
}

Task<std::uint64_t> BotService::index_all(OnProgress progress) { return latest().index_all(std::move(progress)); }

void BotService::reload(Config config) {
  const std::shared_ptr<Version> earlier = versions_.back();
  adopt(std::move(config));
  open_latest();
  earlier->engine.hand_over(latest());
  if (keeps_indexing_) latest().keep_indexing();
  superseded_.set();
  if (upkeep_) upkeep_->finish_erasing_now();
  retiring_.spawn([this, earlier]() -> Task<> {
    co_await earlier->unused.wait();
    co_await earlier->engine.close();
    versions_.remove(earlier);
  });
}

Task<> BotService::settle() { return latest().settle(); }

void BotService::wind_down() {
  is_winding_down_ = true;
  superseded_.set();
}

Task<> BotService::close() {
  if (!conversations_) co_return;
  wind_down();
  if (upkeep_) co_await upkeep_->stop();
  co_await detached_.join();
  current_.reset();
  co_await versions_.back()->unused.wait();
  co_await retiring_.join();
  co_await latest().close();
  co_await conversations_->close();
  conversations_.reset();
  if (upkeep_) co_await attempt(upkeep_->scrub_if_due());
  if (owned_store_) co_await owned_store_->close();
}

void BotService::watch(const std::shared_ptr<Progress>& progress) {
  const auto* step = last_of<Step>(progress->records);
  ++running_turns_;
  progress->on_end = [this, counted = step != nullptr ? step->usage : Usage()](const Progress& ended) {
    --running_turns_;
    Outcome outcome = ended.outcome;
    outcome.usage = usage_since(counted, outcome.usage);
    serving_.on_turn(outcome);
  };
}

Task<> BotService::resume_all(std::function<void(const Outcome&)> on_outcome) {
  const std::shared_ptr<Engine> engine = current_;
  const Scope everyone{.bot = config().name};
  KeyRange unread{.prefix = keys::open_prefix, .limit = 64};
  while (!engine->is_shut_down()) {
    const std::vector<StateEntry> page = co_await store_->list_state(everyone, unread);
    if (page.empty()) break;
    TaskGroup turns(environment_);
    for (const StateEntry& marker : page) {
      turns.spawn([&]() -> Task<> {
        const Scope conversation = keys::open_conversation(everyone.bot, marker.key);
        if (co_await store_->holder(conversation, {})) co_return;
        if (const auto outcome = co_await engine->resume(conversation, {})) on_outcome(*outcome);
      });
    }
    co_await turns.join();
    unread.after = page.back().key;
  }
}

bool BotService::cancel(const Address& address) {
  const Conversation* conversation =
      conversations_ ? conversations_->find({config().name, address.owner, address.conversation}) : nullptr;
  if (conversation == nullptr || !conversation->running) return false;
  conversation->running->request();
  return true;
}

void BotService::cancel_all() {
  for (const auto& version : versions_) version->engine.shut_down();
  if (!conversations_) return;
  conversations_->for_each([](const Conversation& conversation) {
    if (conversation.running) conversation.running->request();
  });
}

void BotService::let_go_of_idle() {
  if (conversations_) conversations_->forget_idle();
}

std::vector<std::string> BotService::command_names() const {
  std::vector<std::string> names(latest().assembly().commands.size());
  std::ranges::transform(latest().assembly().commands, names.begin(), [](const auto& one) { return one.value.name; });
  return names;
}

std::vector<std::pair<std::string, std::string>> BotService::tools() const {
  const Toolbox& toolbox = latest().assembly().tools;
  std::vector<std::pair<std::string, std::string>> names;
  for (const auto& spec : toolbox.specs()) names.emplace_back(spec->name, toolbox.find(spec->name)->plugin->name);
  return names;
}

Task<Reply> BotService::ask_model(std::string_view name, Request request) {
  return latest().ask_model(models().get(name), std::move(request));
}

Task<> BotService::probe_store() const {
  const std::string any_key = "health";
  co_await store_->read_state({.bot = config().name}, any_key);
}

Engine& BotService::latest() const { return versions_.back()->engine; }
const Config& BotService::config() const { return latest().config(); }
const std::vector<Checkup>& BotService::checkups() const { return latest().assembly().checkups; }
const std::vector<std::shared_ptr<const Login>>& BotService::logins() const { return latest().assembly().logins; }
Roster& BotService::models() const { return latest().assembly().models; }

}  // namespace confab
