#pragma once

#include <confab/text.hpp>
#include <optional>
#include <string>
#include <vector>

#include "bot/responses/items.hpp"
#include "bot/service/door.hpp"

namespace confab::openai {

/// What the records after a `response_annex` say: one turn, or the part of one up to the client's function calls.
class Response {
 public:
  Response(Scope where, Seq seq);
  Response(const Response& other);
  Response(Response&& other) noexcept;
  ~Response();

  /// Passes over the records that it has had already, and those after its end.
  void add(const Progress& running);
  /// Adds what the store has.
  Task<> read(const Door& bot);

  /// False if there is no such annex.
  [[nodiscard]] bool exists() const { return first != 0; }
  /// It has ended, or goes no further until someone approves a call.
  [[nodiscard]] bool has_stopped() const { return has_ended || !awaiting.empty(); }
  [[nodiscard]] std::string id() const { return id_of("resp", {conversation.conversation, number}); }
  [[nodiscard]] std::string_view status() const;

  const Scope conversation;
  const Seq number;
  /// Where its input begins, and the last record that it has had.
  Seq first = 0;
  Seq last;
  /// The annex's data, which docs/formats/records.md describes.
  std::string request;
  TurnSettings settings;
  /// As in its `TurnRequest`.
  std::optional<std::string> reasoning_summary;
  Time created;
  Time updated;

  std::vector<Item> output;
  /// Rises whenever what a client may have been sent no longer leads to the final output.
  std::uint64_t generation = 0;
  std::vector<AwaitedCall> awaiting;
  bool has_ended = false;
  Status ending = Status::completed;
  Stop stop = Stop::end;
  std::optional<Error> error;
  bool is_retracted = false;
  Usage usage;
  /// As in an outcome.
  std::vector<std::string> unseen;
  std::vector<SentFile> files;

 private:
  void add(const Record& record);
  void add_reasoning(const Message* reply, const std::optional<Delivery>& delivery);
  void add_reply(const Message& reply, const std::optional<Delivery>& delivery);
  void add_sent_files(const Message& result);
  void park(const Record& parked);

  Usage usage_before_;
  /// For the next text.
  std::vector<SentFile> uncited_;
  /// From the latest reply on, while it has calls.
  std::vector<Record> round_;
  std::optional<Delivery> delivery_;
};

/// Whether the turn's reasoning, streaming or stored, begins with `text`: what seemed a reply was then its thinking.
bool begins_reasoning(const Progress& turn, std::string_view text);

/// For `usage_before` in the annex.
Json usage_as_array(const Usage& usage);

}  // namespace confab::openai
