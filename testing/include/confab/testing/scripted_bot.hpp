#pragma once

#include <confab/kept.hpp>
#include <confab/registry.hpp>
#include <confab/testing/fake_environment.hpp>
#include <confab/testing/script.hpp>
#include <confab/turn.hpp>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace confab {
class BotService;
}

namespace confab::testing {

/// A whole bot, with the built-in plugins, on a fake clock and a memory store. Each call runs it until that call ends.
///
/// `script` answers for the provider `scripted` and in place of every built-in provider, so a real bot's file can be
/// tested as it is. Nothing here depends on a test framework.
class ScriptedBot {
 public:
  ScriptedBot();
  virtual ~ScriptedBot();

  /// Registers a plugin that has no options. For more, call your register function on `registry`.
  void plugin(const std::string& name, std::function<void(PluginSetup&)> create);

  /// Starts the bot, or restarts it on the same history. Throws `invalid_config`. Paths start from the current folder.
  /// Unless `yaml` has its own, the models are `small` (the default, 2,000 tokens) and `large` (20,000).
  void start(const std::string& yaml = "");
  void start_file(const std::filesystem::path& file);
  void restart();

  /// A turn in the default conversation.
  Outcome send(const std::string& text, std::optional<std::string> id = {});
  Outcome send(Prompt prompt);
  /// A slash command, as typed at the terminal. Throws if it fails.
  CommandReply command(const std::string& line, Address to = {});
  /// Takes a parked turn further, as after `/approve`. Nothing if none is parked.
  std::optional<Outcome> proceed(Address address = {});
  /// The items of a `KeptList`, and what the page does with one. They throw if it fails.
  std::vector<KeptItem> kept(const std::string& list, const std::string& user = "local");
  void correct_kept(const std::string& list, const std::string& id, std::string text,
                    const std::string& user = "local");
  void remove_kept(const std::string& list, const std::string& id, const std::string& user = "local");
  /// Lets time pass at once, with all that is due meanwhile.
  void wait(Duration time);

  /// The messages of the last request, as `describe` words them; none before the first.
  [[nodiscard]] Texts last_request() const;
  /// The stored messages that stand, oldest first.
  Texts transcript(const std::string& conversation = "default", const std::string& owner = "local");

  FakeEnvironment environment;
  Registry registry;
  /// One for each model call. When it runs out, the model answers "re: " and the last message's first 20 bytes.
  std::deque<Script> script;
  std::vector<Request> requests;
  /// The model of each request, by its name in the YAML.
  Texts models_asked;
  /// The text that the last turn streamed and did not withdraw.
  std::string shown;

 protected:
  // For confab's own tests; this part may change in any release.

  /// Without the built-in providers. `file` is where the text given to `start` is taken to be.
  explicit ScriptedBot(std::filesystem::path file);

  virtual Store& store_for_start() { return *memory; }
  virtual void inspect(const Request& /*request*/, const ProviderRules& /*rules*/) {}
  Listener listener();
  void stop();

  std::unique_ptr<Store> memory;
  std::unique_ptr<BotService> bot;
  /// What the provider says when asked for a model's limits. It may throw.
  std::function<std::optional<ModelLimits>()> limits;
  std::vector<Outcome> recovered;

 private:
  class ScriptedProvider;

  void add_scripted(ProviderType type);
  BotService& started();

  std::filesystem::path file_;
  std::string yaml_;
};

}  // namespace confab::testing
