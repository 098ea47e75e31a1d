#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_writer.hpp"
#include "bot/responses/response.hpp"

namespace confab::openai {

/// Sets texts apart where a stream has to join them.
constexpr std::string_view between_replies = "\n\n";

/// Walks a response's output in the pieces in which it was streamed, whether they are still provisional or stored.
/// Does no I/O.
class OutputCursor {
 public:
  struct Step {
    /// After `item_was_thinking`, the output goes on with another item at that index.
    enum class Kind : std::uint8_t { item_begins, piece, item_ends, item_was_thinking, output_ends, replaced };

    Kind kind;
    /// Null at the output's end. Until it ends, a reply's item has no text.
    const Item* item = nullptr;
    std::size_t index = 0;
    std::string_view piece;
  };

  /// Holds the client to a generation of which it has seen something already.
  void pin(std::uint64_t generation) { generation_ = generation; }
  /// Known from the first step on.
  [[nodiscard]] std::uint64_t generation() const { return generation_.value_or(0); }
  /// Nothing if there is no more yet. `live` may be null. The step is valid until any of the three changes.
  std::optional<Step> next(const Response& response, const Progress* live);

 private:
  void leave_item();

  std::optional<std::uint64_t> generation_;
  Item draft_;
  /// The start of what has been given of it.
  std::string first_words_;
  std::size_t index_ = 0;
  bool has_begun_ = false;
  std::size_t pieces_ = 0;
  std::size_t bytes_ = 0;
};

/// Turns a response into the server-sent events of one of OpenAI's routes.
class EventWriter {
 public:
  virtual ~EventWriter() = default;

  /// The events that are due, up to some size; empty if there are none.
  std::string catch_up(const Response& response, const Progress* live);
  /// The last event of a stream that cannot go on.
  virtual std::string fail(std::string_view code, std::string_view message) = 0;
  [[nodiscard]] bool is_done() const { return is_done_; }

 protected:
  virtual void begin(const Response& response) = 0;
  virtual void write(const Response& response, const OutputCursor::Step& step) = 0;

  OutputCursor cursor_;
  std::string out_;
  bool is_done_ = false;

 private:
  bool has_begun_ = false;
};

/// An event has the same number each time that it is sent, by any node and after any restart.
class ResponseEvents : public EventWriter {
 public:
  /// Leaves out the events up to `after`.
  explicit ResponseEvents(std::optional<std::uint64_t> after);

  std::string fail(std::string_view code, std::string_view message) override;
  /// The last event that the client has.
  [[nodiscard]] std::optional<std::uint64_t> position() const { return after_; }

 private:
  void begin(const Response& response) override;
  void write(const Response& response, const OutputCursor::Step& step) override;
  void write_call(const OutputCursor::Step& step);
  void write_text(const OutputCursor::Step& step);
  void add(std::string_view type, const std::function<void(JsonWriter&)>& fill);

  std::optional<std::uint64_t> after_;
  std::uint64_t count_ = 0;
  /// The count when the present item began.
  std::uint64_t item_start_ = 0;
  /// The id of an item that was thinking, until the next begins.
  std::string reopened_;
};

}  // namespace confab::openai
