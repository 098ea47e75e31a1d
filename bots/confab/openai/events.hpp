#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_writer.hpp"
#include "bot/responses/response.hpp"

namespace confab::openai {

/// Walks a response's output in the pieces in which it was streamed, whether they are still provisional or stored.
/// Does no I/O.
class OutputCursor {
 public:
  struct Step {
    /// After `item_was_thinking`, the output goes on with another item at that index. After `withdrawal`, an item of
    /// reasoning starts afresh.
    enum class Kind : std::uint8_t {
      item_begins,
      piece,
      withdrawal,
      item_ends,
      item_was_thinking,
      output_ends,
      replaced
    };

    Kind kind;
    /// Null at the output's end. Until it ends, a reply's item has no text.
    const Item* item = nullptr;
    std::size_t index = 0;
    /// Empty for a piece of reasoning that the stored reply lacks.
    std::string_view piece;
    /// Of a withdrawal: how many pieces it took that were never given.
    std::size_t missed = 0;
  };

  /// Holds the client to a generation of which it has seen something already.
  void pin(std::uint64_t generation) { pinned_ = generation; }
  /// Known from the first step on.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  /// Nothing if there is no more yet. `live` may be null. The step is valid until any of the three changes.
  std::optional<Step> next(const Response& response, const Progress* live);

 private:
  std::optional<Step> next_stored(const Item& item);
  std::optional<Step> next_drafted(const Response& response, const Progress& live);
  /// The item's beginning and its pieces.
  std::optional<Step> next_within(const Item& item, std::string_view text, const std::vector<std::uint32_t>& sizes,
                                  std::size_t withdrawn);
  Step end_item(const Item& item);
  void leave_item();

  std::uint64_t generation_ = 0;
  /// Set once the client has more than reasoning, which can be withdrawn within a generation.
  std::optional<std::uint64_t> pinned_;
  Item draft_;
  /// The start of what has been given of it.
  std::string first_words_;
  std::size_t index_ = 0;
  bool has_begun_ = false;
  bool is_in_reasoning_ = false;
  std::size_t withdrawn_ = 0;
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
  void write_reasoning(const OutputCursor::Step& step);
  [[nodiscard]] std::uint64_t number_of(std::uint64_t count) const;
  void add(std::string_view type, const std::function<void(JsonWriter&)>& fill);

  std::optional<std::uint64_t> after_;
  std::uint64_t count_ = 0;
  /// The count when the present item began.
  std::uint64_t item_start_ = 0;
  /// The members by which each event of the present text names it.
  std::string text_place_;
  /// The id of an item that was thinking, until the next begins.
  std::string reopened_;
  /// The client has reasoning that was withdrawn, from which the next piece is set apart.
  bool starts_afresh_ = false;
};

}  // namespace confab::openai
