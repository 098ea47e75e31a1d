#pragma once

#include <confab/provider.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "models/providers/endpoint.hpp"
#include "models/providers/openai_chat/calls.hpp"
#include "models/providers/text_frame.hpp"
#include "models/wire/json_view.hpp"

namespace confab::openai_chat {

/// Gathers the chunks of one completion, and streams its text to `call`.
class Decoder : public EventDecoder {
 public:
  Decoder(ModelCall& call, JsonReader& reader, const std::string& maker)
      : call_(call), reader_(reader), maker_(maker) {}

  Progress take_event(const SseParser::Event& event) override;
  Progress take_body(std::string_view json) override;
  [[nodiscard]] Duration tolerated_delay() const override { return call_.tolerated_delay(); }
  [[nodiscard]] bool has_chunks() const { return has_chunks_; }
  /// Once the reply is whole.
  Reply finish();

 private:
  Progress take_chunk(std::string_view json);
  void take_delta(const JsonView& delta);
  void take_content(const JsonView& content, bool is_reasoning);
  void take_text(std::string_view text);
  void take_reasoning(std::string_view text);
  void take_rare_fields(const JsonView& delta);
  void take_call(const JsonView& piece, const JsonView& function);
  void take_reasoning_detail(const JsonView& piece);
  void take_finish_reason(std::string_view reason, std::string_view words);
  Json keep(const JsonView& value);

  ModelCall& call_;
  JsonReader& reader_;
  const std::string& maker_;
  TextFrame text_frame_;
  std::string text_;
  std::string reasoning_;
  /// Empty if it came as content, which is not sent back.
  std::string_view reasoning_field_;
  std::vector<GatheredCall> calls_;
  /// Fields of the message that only this service knows, and wants back.
  Json extras_;
  std::size_t size_ = 0;
  bool has_chunks_ = false;
  bool has_deltas_ = false;
  Stop stop_ = Stop::end;
  Usage usage_;
};

}  // namespace confab::openai_chat
