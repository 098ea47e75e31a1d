#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <confab/async.hpp>
#include <confab/bot.hpp>
#include <list>
#include <nlohmann/json.hpp>
#include <thread>

#include "bot/service/sent_files.hpp"
#include "bot/service/service.hpp"
#include "config/builtins.hpp"
#include "config/source_text.hpp"
#include "io/system/system_environment.hpp"

namespace confab {
namespace {

namespace asio = boost::asio;

Registry make_registry(BotSetup& setup) {
  Registry registry;
  add_builtins(registry);
  if (!setup.tools.empty()) {
    registry.add_section({.name = "embedding", .create = [tools = std::move(setup.tools)](PluginSetup& plugin) {
                            for (const Tool& tool : tools) plugin.add_tool(tool);
                          }});
  }
  if (setup.extend) setup.extend(registry);
  return registry;
}

Outcome failed_turn(const Address& address, std::optional<std::string> id, const Error& error) {
  return {.conversation = address.conversation,
          .owner = address.owner,
          .id = std::move(id),
          .status = error.code() == Errc::cancelled ? Status::cancelled : Status::failed,
          .error = error};
}

Task<CommandOutcome> follow_command(const Door& bot, CommandLine line, Listener listener) {
  if (line.trace.traceparent.empty()) line.trace = listener.trace;
  CommandOutcome outcome{co_await bot.run_command(line)};
  outcome.turn = co_await bot.follow_up(outcome.reply, {.to = line.to, .author = line.author}, std::move(listener));
  outcome.turn = co_await with_file_bytes(bot, std::move(outcome.turn));
  co_return outcome;
}

/// What exists until the bot has closed. Once it is made, only the bot's strand uses it.
struct Inside {
  /// A piece of work for one conversation, from its arrival to its result.
  struct Call {
    Address address;
    bool is_cancelled = false;
  };

  Inside(const asio::any_io_executor& executor, BotSetup setup)
      : environment(std::move(setup.log), executor), registry(make_registry(setup)) {}

  void configure(std::string_view yaml, const std::filesystem::path& file) {
    try {
      service.emplace(environment, parse_config(yaml, file, registry, environment));
    } catch (const Error& error) {
      throw redacted(error);
    }
    for (const std::string& notice : bot().config().notices) environment.log(LogLevel::notice, notice);
  }

  BotService& bot() { return service.value(); }
  Error redacted(const Error& error) const { return error.with_message(environment.redact(error.what())); }

  void cancel(const Address& address) {
    for (Call& call : calls) {
      call.is_cancelled |= call.address.owner == address.owner && call.address.conversation == address.conversation;
    }
    bot().cancel(address);
  }

  /// The service cancels only a turn that is running, so one that was still waiting is cancelled as it starts.
  Listener watching(const Call& call, Listener listener) {
    listener.on_opened = [this, &call, next = std::move(listener.on_opened)](std::uint64_t turn, Seq start) {
      if (call.is_cancelled) bot().cancel(call.address);
      if (next) next(turn, start);
    };
    return listener;
  }

  SystemEnvironment environment;
  Registry registry;
  std::optional<BotService> service;
  std::optional<Error> failure_to_open;
  std::list<Call> calls;
  TaskGroup tasks{environment};
  Signal must_close;
};

}  // namespace

/// Carries calls from any thread to the bot's strand, in order, and sees the bot through opening and closing.
class Bot::Core : public std::enable_shared_from_this<Core> {
 public:
  using Closing = Pending<std::optional<Error>>;

  explicit Core(const asio::any_io_executor& executor)
      : own_loop_(executor ? nullptr : std::make_shared<asio::io_context>(1)),
        strand_(executor ? executor : asio::any_io_executor(own_loop_->get_executor())) {}

  void start(std::string_view yaml, const std::filesystem::path& file, BotSetup setup) {
    inside_ = std::make_unique<Inside>(strand_, std::move(setup));
    inside_->configure(yaml, file);
    const auto opened = make_result<std::optional<Error>>();
    closed_ = make_result<std::optional<Error>>();
    asio::co_spawn(strand_, live(shared_from_this(), opened), asio::detached);
    if (!own_loop_) return;
    thread_ = std::thread([loop = own_loop_] { loop->run(); });
    if (const std::optional<Error> failure = Closing(opened).get()) {
      abandon();
      throw Error(*failure);
    }
  }

  /// `work` and `failed` make the result. Only `failed` is called if the bot is closed or could not open.
  template <class T>
  Pending<T> call(Address address, Listener listener, std::function<Task<T>(const Door&, Listener)> work,
                  std::function<T(const Error&)> failed) {
    const auto result = make_result<T>();
    const bool taken = hand_over([=, work = std::move(work)](Inside& inside) mutable {
      if (inside.failure_to_open) return result->set(failed(*inside.failure_to_open));
      const auto place = inside.calls.insert(inside.calls.end(), {address});
      inside.tasks.start_now([=, &inside, work = std::move(work)]() -> Task<> {
        std::optional<T> value;
        try {
          value.emplace(co_await work(inside.bot().door(this_program), inside.watching(*place, listener)));
        } catch (...) {
          value.emplace(failed(inside.redacted(Error::from(std::current_exception()))));
        }
        inside.calls.erase(place);
        result->set(std::move(*value));
      });
    });
    if (!taken) result->set(failed(Error(Errc::cancelled, "the bot is closed")));
    return Pending<T>(result);
  }

  void cancel(Address address) {
    post([address = std::move(address)](Inside& inside) { inside.cancel(address); });
  }

  Closing close() {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(is_closing_, true)) post([](Inside& inside) { inside.must_close.set(); });
    return Closing(closed_);
  }

  void abandon() {
    post([](Inside& inside) { inside.bot().cancel_all(); });
    close();
    if (!thread_.joinable()) return;
    if (thread_.get_id() == std::this_thread::get_id()) return thread_.detach();
    thread_.join();
  }

 private:
  using Job = std::function<void(Inside&)>;

  static Task<> live(std::shared_ptr<Core> core, std::shared_ptr<detail::Result<std::optional<Error>>> opened) {
    Inside& inside = *core->inside_;
    const auto redacted = [&inside](const std::optional<Error>& error) {
      return error ? std::optional(inside.redacted(*error)) : std::nullopt;
    };
    inside.failure_to_open = redacted(co_await attempt(inside.bot().open()));
    opened->set(inside.failure_to_open);
    core->is_open_ = true;
    for (const Job& job : std::exchange(core->early_jobs_, {})) job(inside);

    co_await inside.must_close.wait();
    co_await inside.tasks.join();
    const std::optional<Error> failure = redacted(co_await attempt(inside.bot().close()));
    // Lets what was just cancelled unwind while all that it uses still exists.
    co_await asio::post(core->strand_, asio::use_awaitable);
    core->inside_.reset();
    core->closed_->set(failure);
  }

  /// Does nothing once the bot has closed.
  void post(Job job) {
    asio::post(strand_, [weak = weak_from_this(), job = std::move(job)]() mutable {
      const std::shared_ptr<Core> core = weak.lock();
      if (!core || !core->inside_) return;
      if (core->is_open_) return job(*core->inside_);
      core->early_jobs_.push_back(std::move(job));
    });
  }

  /// A job that is taken comes before the closing, so it is sure to run.
  bool hand_over(Job job) {
    const std::scoped_lock lock(mutex_);
    if (!is_closing_) post(std::move(job));
    return !is_closing_;
  }

  template <class T>
  std::shared_ptr<detail::Result<T>> make_result() {
    return std::make_shared<detail::Result<T>>([weak = weak_from_this()] {
      const std::shared_ptr<Core> core = weak.lock();
      return core && core->runs_on_this_thread();
    });
  }

  [[nodiscard]] bool runs_on_this_thread() const {
    using Loop = asio::io_context::executor_type;
    const asio::any_io_executor inner = strand_.get_inner_executor();
    return strand_.running_in_this_thread() ||
           (inner.target_type() == typeid(Loop) && inner.target<Loop>()->running_in_this_thread());
  }

  /// Shared with its thread, on which this object may end.
  std::shared_ptr<asio::io_context> own_loop_;
  asio::strand<asio::any_io_executor> strand_;
  std::thread thread_;
  std::shared_ptr<detail::Result<std::optional<Error>>> closed_;

  std::mutex mutex_;
  bool is_closing_ = false;

  // The strand's.
  std::unique_ptr<Inside> inside_;
  bool is_open_ = false;
  std::vector<Job> early_jobs_;
};

Tool blocking_tool(ToolSpec spec, std::function<std::string(const Json&)> run) {
  return {.spec = std::move(spec), .run = [run = std::move(run)](ToolContext& context) -> Task<std::string> {
            const Json arguments = parse_json(context.call().arguments);
            std::string result;
            co_await context.environment().workers().run([&] { result = run(arguments); });
            co_return result;
          }};
}

Bot Bot::from_file(const std::filesystem::path& file, BotSetup setup) {
  return {read_config_file(file), file, std::move(setup)};
}

Bot Bot::from_yaml(std::string_view yaml, BotSetup setup) { return {yaml, "embedded", std::move(setup)}; }

Bot::Bot(std::string_view yaml, const std::filesystem::path& file, BotSetup setup)
    : core_(std::make_shared<Core>(setup.executor)) {
  core_->start(yaml, file, std::move(setup));
}

Bot::Bot(Bot&& other) noexcept = default;

Bot& Bot::operator=(Bot&& other) noexcept {
  Bot taken(std::move(other));
  core_.swap(taken.core_);
  return *this;
}

Bot::~Bot() {
  if (core_) core_->abandon();
}

Pending<Outcome> Bot::send(Prompt prompt, Listener listener) {
  const Address address = prompt.to;
  const auto failed = [address, id = prompt.id](const Error& error) { return failed_turn(address, id, error); };
  return core_->call<Outcome>(
      address, std::move(listener),
      [prompt = std::move(prompt)](const Door& bot, Listener watching) -> Task<Outcome> {
        co_return co_await with_file_bytes(bot, co_await bot.send(prompt, std::move(watching)));
      },
      failed);
}

Pending<Outcome> Bot::send(std::string text, Listener listener) {
  return send(Prompt{.parts = {Text{std::move(text)}}}, std::move(listener));
}

Pending<CommandOutcome> Bot::command(const CommandLine& line, Listener listener) {
  return core_->call<CommandOutcome>(
      line.to, std::move(listener),
      [line](const Door& bot, Listener watching) { return follow_command(bot, line, std::move(watching)); },
      [](const Error& error) { return CommandOutcome{.error = error}; });
}

Pending<std::optional<Outcome>> Bot::parked(const Address& address) {
  return core_->call<std::optional<Outcome>>(
      address, {},
      [address](const Door& bot, const Listener&) -> Task<std::optional<Outcome>> {
        co_return co_await with_file_bytes(bot, co_await bot.parked(address));
      },
      [address](const Error& error) { return failed_turn(address, {}, error); });
}

Pending<std::optional<Outcome>> Bot::proceed(const Address& address, std::vector<ToolResult> results,
                                             Listener listener) {
  return core_->call<std::optional<Outcome>>(
      address, std::move(listener),
      [address, results = std::move(results)](const Door& bot, Listener watching) -> Task<std::optional<Outcome>> {
        co_return co_await with_file_bytes(bot, co_await bot.proceed(address, results, std::move(watching)));
      },
      [address](const Error& error) { return failed_turn(address, {}, error); });
}

void Bot::cancel(Address address) { core_->cancel(std::move(address)); }

Pending<std::optional<Error>> Bot::close() { return core_->close(); }

}  // namespace confab
