#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "simulation/protocols.hpp"
#include "simulation/scenario.hpp"
#include "simulation/transcript.hpp"

namespace confab::simulation {

/// Holds promises 1 to 5 of docs/promises.md. It is told what users, models and tools see of a living process, and
/// compares that with what the store holds afterwards.
/// - Promise 1: Each message that was acknowledged or sent to a model is stored, as is the intent of each tool that
///   started, and each outcome with its text. A stored reply is one that the model gave for that message, whole unless
///   marked `partial`. A record that survived a power cut never changes. The sums kept for unstored turns hold no more
///   calls than were made. Each reference to a file has its bytes and its text. The lists and the daily sums agree with
///   the records.
/// - Promise 2: No turn starts while one is open, and a restart can find each open one. Resuming leaves none. A turn is
///   given up only after three recoveries, and not for another's crashes. Nothing hangs, and crashes do not loop.
///   A turn that asks for JSON stores no other reply, and asks for one at most three times, crashed tries aside.
/// - Promise 3: No call starts twice, except an idempotent one, under the same key. No two calls share a key. In a
///   closed turn each call has one result, its own, which does not deny that it ran.
/// - Promise 4: A message has one turn, unless that was rolled back. Once answered, it gets the same outcome and causes
///   no request. Other content under its id is refused. Only one that steers joins a turn, between two model calls; it
///   is told so, and the turn's answer has seen it.
/// - Promise 5: Each request pairs calls with results, has no empty message, holds the user's message and fits the
///   window. A failing plugin is named. Once the faults are healed the store opens, no turn fails, and every
///   conversation answers a new message.
/// - Promise 7: A fact that was forgotten is never listed again, and is in no request of a later turn. No file
///   outlives its last reference once an erasure has finished, nor does a list name what is gone.
class Checker {
 public:
  Checker(World& world, const Scenario& scenario);

  void saw_opening(const Errand& errand, std::uint64_t turn);
  void saw_request(const HeardRequest& request);
  void saw_reply(const std::string& text, std::size_t errand) { replies_.emplace(text, errand); }
  void saw_tool_start(std::size_t errand, const ToolCall& call, const std::string& key);
  /// `fact` is a text that only this fact holds.
  void saw_forgetting(std::string fact) { forgotten_.push_back(std::move(fact)); }
  [[nodiscard]] std::size_t forgettings() const { return forgotten_.size(); }
  /// What `/facts` gave.
  void saw_facts(std::string_view lines);
  void saw_request_body(const HeardRequest& request, std::string_view body);
  void saw_outcome(const Outcome& outcome);
  /// The errand was answered, and its id was then sent with other content.
  void saw_impostor(const Errand& errand, const Outcome& outcome);

  /// Whether a user has seen its turn complete.
  [[nodiscard]] bool is_answered(const Errand& errand) const { return answers_.contains(errand.number); }

  enum class Stage : std::uint8_t {
    /// Not all that is found need be durable.
    after_process,
    after_power_cut,
    /// Every open turn should have been finished.
    after_resuming,
    /// As well, every errand should have been answered.
    at_end,
  };
  Task<> audit(Store& store, Stage stage);

 private:
  struct Seen {
    /// The errands that were acknowledged, by their turns.
    std::multimap<std::uint64_t, std::size_t> openings;
    std::set<std::size_t> requested;
    std::int64_t requests = 0;
    std::vector<Outcome> outcomes;
    /// The key of each call that was started, by its arguments.
    std::map<std::string, std::string> started;
    /// As the last audit found them.
    std::vector<StoredRecord> stored;
    std::vector<Record> records;
    /// How many of those have been through a power cut.
    std::size_t durable = 0;
  };
  using Turns = std::map<std::uint64_t, StoredTurn>;

  void take_records(Seen& seen, std::vector<StoredRecord> found);
  void check_nothing_is_lost(const Seen& seen, const Turns& turns);
  Task<> check_tally(Store& store, const Scope& conversation, const Seen& seen);
  void check_outcome(const Outcome& outcome, const StoredTurn& turn);
  void check_replies(const StoredTurn& turn);
  void check_joining(std::uint64_t number, const StoredTurn& turn);
  void check_calls(const Seen& seen, const StoredTurn& turn);
  void check_ending(std::uint64_t number, const StoredTurn& turn);
  void check_errands(std::size_t conversation, const Turns& turns, Stage stage);

  World& world_;
  const Scenario& scenario_;
  /// By conversation. The last is for all of the chat UI's, which audits them itself.
  std::vector<Seen> seen_;
  /// The errand that each reply was written for.
  std::map<std::string, std::size_t> replies_;
  std::set<std::string> call_keys_;
  std::vector<std::string> forgotten_;
  /// By errand: how many of those were forgotten before its turn was opened.
  std::map<std::size_t, std::size_t> forgotten_before_;
  std::map<std::size_t, Outcome> answers_;
};

}  // namespace confab::simulation
