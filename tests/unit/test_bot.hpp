#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "support/fake_environment.hpp"
#include "support/printing.hpp"
#include "transcript/record.hpp"
#include "turn/runtime.hpp"

namespace confab::testing {

using Texts = std::vector<std::string>;
using Script = std::function<Task<Reply>(ModelCall&)>;

Script says(std::string text, Usage usage = {});
/// Each pair is a call's id and its tool.
Script calls(std::vector<std::pair<std::string, std::string>> tools);
Script fails(Errc code, std::string streamed_first = "");

/// As in "user:hi", "assistant:call c1 pay" and "tool:c1=done".
std::string describe(const Message& message);
Texts describe(const std::vector<Message>& messages);

/// Empty if `request` is what `ModelCall::request` promises; else the broken rule.
std::string broken_rule(const Request& request, const ProviderRules& rules);

/// Passes everything on to another store, and fails the appends that the test picks.
class FaultyStore : public Store {
 public:
  enum class Fault : std::uint8_t { none, before_writing, after_writing };

  explicit FaultyStore(Store& real) : real_(real) {}

  Task<> append(const Append& append) override;
  Task<Seq> revision(const Scope& conversation) override { return real_.revision(conversation); }
  Task<std::vector<StoredRecord>> read(const Scope& conversation, RecordRange range) override;
  Task<bool> write_state(const std::vector<StateWrite>& writes) override { return real_.write_state(writes); }
  Task<std::optional<std::string>> read_state(const Scope& scope, const std::string& key) override {
    return real_.read_state(scope, key);
  }
  Task<std::vector<StateEntry>> list_state(const Scope& scope, const KeyRange& range) override {
    return real_.list_state(scope, range);
  }
  Task<std::vector<Scope>> list(const Scope& within, const std::optional<Scope>& after, std::size_t limit) override {
    return real_.list(within, after, limit);
  }
  Task<> erase_records(const Scope& scope, Seq from, Seq to) override { return real_.erase_records(scope, from, to); }
  Task<> erase(const Scope& scope) override { return real_.erase(scope); }
  Task<> scrub() override { return real_.scrub(); }
  Task<std::unique_ptr<Claim>> claim(const std::string& name) override { return real_.claim(name); }
  Task<> close() override { return real_.close(); }

  std::function<Fault(const Append&)> fault_for;
  std::size_t appends = 0;
  std::size_t records_read = 0;

 private:
  Store& real_;
};

/// A bot on a fake clock, a memory store and a scripted model, with the built-in plugins.
class TestBot {
 public:
  /// Its models are `small` (the default) and `large`, unless `yaml` has its own.
  TestBot();
  ~TestBot();

  void plugin(const std::string& name, std::function<void(PluginSetup&)> create);
  /// A plugin, named as its tool, whose runs are counted in `tool_runs`.
  void tool(const std::string& name, std::function<Task<std::string>(ToolContext&)> run = {}, bool idempotent = false);

  /// Starts the bot, or restarts it on the same store.
  void start(const std::string& yaml = "");
  void restart() { start(yaml_); }
  /// The bot loses its store from the `nth` append from now, counted from 1, as if its process had died there.
  void die_at_append(std::size_t nth);

  Outcome send(const std::string& text, std::optional<std::string> id = {});
  /// The outcome appears once the loop has run far enough.
  std::shared_ptr<std::optional<Outcome>> send_later(const std::string& text, std::optional<std::string> id = {},
                                                     const std::string& conversation = "default");
  CommandReply command(const std::string& line);

  Texts last_request() const { return describe(requests.back().messages); }
  /// The messages that stand, oldest first.
  Texts transcript(const std::string& conversation = "default");
  std::vector<Record> records();
  TurnEnd last_end();

  FakeEnvironment environment;
  std::unique_ptr<Store> memory;
  FaultyStore store;
  Registry registry;
  std::unique_ptr<BotRuntime> bot;

  /// When it runs out, the model answers "re: " and the last message.
  std::deque<Script> script;
  /// What the provider says when asked for a model's limits. It may throw.
  std::function<std::optional<ModelLimits>()> limits;
  std::vector<Request> requests;
  Texts models_asked;
  Texts tool_runs;
  std::vector<Outcome> recovered;
  /// The text that a listener would be showing.
  std::string shown;

 private:
  Listener listener();
  void stop();

  std::string yaml_;
};

}  // namespace confab::testing
