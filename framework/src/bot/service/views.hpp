#pragma once

#include <confab/environment.hpp>
#include <confab/text.hpp>
#include <confab/turn.hpp>

/// What fronts are shown of a conversation, in place of its records.
namespace confab {

/// A turn, with what its messages quote filled in.
struct TurnView {
  std::uint64_t turn = 0;
  Time time;
  std::optional<std::string> id;
  std::vector<Message> messages;
  bool is_parked = false;
  std::vector<AwaitedCall> awaiting;
  /// Without its text. Nothing while the turn is open or parked.
  std::optional<Outcome> ending;
  /// Nothing if none of its models had a price.
  std::optional<double> cost;
  bool is_rolled_back = false;
  Handoff handoff = Handoff::none;
  /// How many facts, messages and passages its notes and results quote; see turn_sources.hpp.
  std::size_t sources = 0;
};

/// One record of a conversation's log, of any kind.
struct LogEntry {
  Seq seq = 0;
  std::uint64_t turn = 0;
  Time time;
  /// As docs/formats/records.md has it.
  std::string_view json;
  /// Null for the other kinds.
  const Message* message = nullptr;
  bool is_retracted = false;
};

/// Why a turn went as it did, for people and for programs.
struct Explanation {
  std::string text;
  std::string json;
};

}  // namespace confab
