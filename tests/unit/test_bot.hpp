#pragma once

#include <confab/testing/scripted_bot.hpp>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bot/service/service.hpp"
#include "log/transcript/record.hpp"
#include "support/forwarding_store.hpp"
#include "support/printing.hpp"

namespace confab::testing {

/// Empty if `request` is what `ModelCall::request` promises; else the broken rule.
std::string broken_rule(const Request& request, const ProviderRules& rules);

/// Fails the appends and reads that the test picks.
class FaultyStore : public ForwardingStore {
 public:
  enum class Fault : std::uint8_t { none, before_writing, after_writing };

  using ForwardingStore::ForwardingStore;

  Task<> append(const Append& append) override;
  Task<std::vector<StoredRecord>> read(const Scope& conversation, RecordRange range) override;

  std::function<Fault(const Append&)> fault_for;
  std::size_t appends = 0;
  std::size_t records_read = 0;
  /// So many of the next reads fail.
  int failing_reads = 0;
};

/// The test kit's bot, with a store that can fail and a view of the insides. It knows no real provider.
class TestBot : public ScriptedBot {
 public:
  TestBot();
  ~TestBot() override;

  /// A plugin, named as its tool, whose runs are counted in `tool_runs`.
  void tool(const std::string& name, std::function<Task<std::string>(ToolContext&)> run = {}, bool idempotent = false);

  /// The bot loses its store from the `nth` append from now, counted from 1, as if its process had died there.
  void die_at_append(std::size_t nth);

  /// The outcome appears once the loop has run far enough.
  std::shared_ptr<std::optional<Outcome>> send_later(const std::string& text, std::optional<std::string> id = {},
                                                     const std::string& conversation = "default");

  std::vector<Record> records();
  TurnEnd last_end();

  using ScriptedBot::bot;
  using ScriptedBot::limits;
  using ScriptedBot::memory;
  using ScriptedBot::recovered;
  FaultyStore store;
  Texts tool_runs;

 private:
  Store& store_for_start() override;
  void inspect(const Request& request, const ProviderRules& rules) override;
};

}  // namespace confab::testing
