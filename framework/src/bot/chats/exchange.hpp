#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bot/responses/request.hpp"
#include "log/transcript/reader.hpp"

namespace confab::chats {

/// A user's message and all that answers it, reduced to what a chat UI sends back unchanged. The first of a chat may
/// lack the message, as a greeting does.
struct Exchange {
  enum class State : std::uint8_t { open, parked, failed, completed };

  /// `at` is its record's number, or its index among a request's items.
  void add(const MessageFields& message, Seq at);

  /// What the index knows its two halves by.
  [[nodiscard]] std::string prompt_words() const;
  [[nodiscard]] std::string reply_words() const { return "assistant " + reply; }

  bool has_prompt = false;
  std::string prompt;
  /// The digests or URLs of the message's images and files.
  std::vector<std::string> files;
  /// The text of all replies, without white space and thinking.
  std::string reply;
  /// Each a call's id and a digest of its result, in order.
  std::vector<std::pair<std::string, std::string>> results;

  Seq start = 0;
  Seq first_reply = 0;
  Seq last_text = 0;

  /// Only for a stored one, which is a turn.
  State state = State::open;
  Time time;
  /// The number of its last response, or 0 if a client gave it.
  Seq response = 0;
  /// When a restart last took it up, if that was after the last request.
  std::optional<Time> recovered;
  /// The calls for which it is parked.
  std::set<std::string> awaited;
};

std::string without_white_space(std::string_view text);
/// As `text.find`, whose time is quadratic if both are long and repeat themselves.
std::size_t find_long(std::string_view text, std::string_view part, std::size_t from = 0);

/// `items` are messages. It reads each file, so it is work for a worker.
std::vector<Exchange> exchanges_of(const std::vector<openai::Input::Item>& items);

/// Streams the turns of a conversation that stand, newest first.
class ExchangeReader {
 public:
  ExchangeReader(Store& store, Scope conversation, Seq through = last_seq);

  Task<std::optional<Exchange>> next();

 private:
  RecordReader records_;
};

}  // namespace confab::chats
