#pragma once

#include <confab/error.hpp>
#include <confab/model.hpp>
#include <confab/turn.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/account.hpp"

/// The records of a transcript. docs/formats/records.md gives their stored form.
namespace confab {

struct TurnStart {
  std::optional<std::string> id;
};

/// The user's message that follows has joined a turn which another opened.
struct Joined {
  std::optional<std::string> id;
};

/// Written before an open turn is taken up again, so that crashes can be counted.
struct Recovery {};

/// The turn waits, for as long as it takes, for these calls of its last reply to be settled.
struct Parked {
  struct Call {
    std::string id;
    Approval needs = Approval::none;
  };

  std::vector<Call> calls;
  /// The model that made them.
  std::string model;
};

/// A parked turn is open again.
struct Resumed {};

/// The intent to run a tool, written before it starts.
struct ToolStart {
  std::string call_id;
  std::string key;
};

/// Requests under `limit` start at record `first`.
struct Cut {
  std::string limit;
  Seq first = 0;

  bool operator==(const Cut&) const = default;
};

/// Stands for the messages up to `through`, and for the summary at `replaces`, if that is not 0.
struct Summary {
  std::string plugin;
  Seq through = 0;
  Seq replaces = 0;
  std::string text;
  /// When the owner had last forgotten a fact, as far as its maker knew. A later forgetting may void it.
  Time forgotten;
};

/// The turns from record `from` up to this record no longer stand.
struct Retraction {
  Seq from = 0;
};

/// The user's choice of model for the conversation; empty hands the choice back to the bot.
struct ModelChoice {
  std::string model;
};

/// In each turn that begins a hand-off, ends it or falls within it.
struct HandoffMark {
  Handoff state = Handoff::waiting;
  /// When the pause began.
  Time since;
  /// The operator, in a turn that is theirs.
  std::string by;
  /// In the turn that asked for a person.
  std::string reason;

  bool operator==(const HandoffMark&) const = default;
};

struct Change {
  std::string by;
  std::string what;

  bool operator==(const Change&) const = default;
};

/// A plugin's call outside any turn.
struct SideCall {
  std::string user;
  Call call;
};

/// Written with a reply that calls tools, or in place of one that did not fit: the turn's account so far, which a crash
/// would otherwise lose.
struct Step {
  Usage usage;
  std::vector<Change> changes;
  std::vector<Call> calls;
  /// Why the reply did not fit, in none of its own words; else empty.
  std::string misfit;
};

struct TurnEnd {
  Status status = Status::completed;
  std::string model;
  std::string why;
  Stop stop = Stop::end;
  Usage usage;
  std::optional<Measure> measure;
  std::vector<Change> changes;
  std::optional<Error> error;
  std::vector<Call> calls;
  std::optional<Fill> fill;
  /// From its start to the first text for the user. Nothing if it had none, or was parked or recovered.
  std::optional<Duration> first_word;
};

/// What a front end keeps in the log about the records from `from` up to this one. No model sees it.
struct Annex {
  std::string name;
  Seq from = 0;
  /// A JSON object.
  std::string data;
};

/// A kind that a later release wrote.
struct OtherRecord {};

struct Record {
  using Body =
      std::variant<OtherRecord, Message, Note, TurnStart, Recovery, ToolStart, Cut, Omission, Summary, Retraction,
                   ModelChoice, SideCall, Step, TurnEnd, TurnSettings, Parked, Resumed, Annex, Joined, HandoffMark>;

  Seq seq = 0;
  /// Counts from 1. A record written between turns has the number of the turn before it.
  std::uint64_t turn = 0;
  Time time;
  Body body;

  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&body);
  }
};

StoredRecord encode_record(const Record& record);
/// Throws `store_unreadable`. Unknown fields are passed over; copy the `StoredRecord` to keep them.
Record decode_record(const StoredRecord& stored);

}  // namespace confab
