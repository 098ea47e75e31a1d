#pragma once

#include <confab/provider.hpp>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "models/providers/endpoint.hpp"
#include "models/wire/json_view.hpp"

namespace confab::openai_responses {

/// Gathers the events of one response, which may come over several connections, and streams its text to `call`.
class Decoder : public EventDecoder {
 public:
  Decoder(ModelCall& call, JsonReader& reader, const std::string& maker)
      : call_(call), reader_(reader), maker_(maker) {}

  /// Called once, when the response's id is known.
  std::function<void()> on_created;

  Progress take_event(const SseParser::Event& event) override;
  Progress take_body(std::string_view json) override;
  [[nodiscard]] Duration tolerated_delay() const override { return call_.tolerated_delay(); }
  /// Goes on with a response of which nothing has been seen here but the event numbered `position`.
  void pick_up(std::string id, std::optional<std::int64_t> position);
  /// Once the reply is whole.
  Reply finish();

  /// Empty until the service has named it.
  [[nodiscard]] const std::string& id() const { return id_; }
  /// The number of the last event taken.
  [[nodiscard]] std::optional<std::int64_t> position() const { return position_; }
  /// Whether the service has said that it makes no more of this response, well or badly.
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Whether the service says that it has not stored the response.
  [[nodiscard]] bool is_unstored() const { return is_unstored_; }
  [[nodiscard]] const std::string& last_item_id() const { return last_item_id_; }

 private:
  void take_text(const JsonView& event);
  void take_reasoning(const JsonView& event);
  void take_item(const JsonView& item);
  void take_id(const JsonView& response);
  void take_ending(const JsonView& response, std::string_view status);

  ModelCall& call_;
  JsonReader& reader_;
  const std::string& maker_;
  std::string id_;
  std::optional<std::int64_t> position_;
  bool has_ended_ = false;
  bool is_unstored_ = false;

  std::set<std::string, std::less<>> commentary_items_;
  /// The items whose text and progress were last streamed.
  std::optional<std::string> text_item_;
  std::optional<std::string> progress_item_;
  /// What was streamed since the last whole item.
  std::string loose_text_;
  std::size_t streamed_bytes_ = 0;

  Reply reply_;
  std::size_t kept_bytes_ = 0;
  std::string last_item_id_;
};

}  // namespace confab::openai_responses
