#pragma once

#include <confab/provider.hpp>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "models/providers/endpoint.hpp"
#include "models/providers/text_frame.hpp"
#include "models/wire/json_view.hpp"

namespace confab::anthropic {

/// Gathers one reply, and streams its text to `call`. A reply that the service pauses takes several responses.
class Decoder : public EventDecoder {
 public:
  Decoder(ModelCall& call, JsonReader& reader, const std::string& maker)
      : call_(call), reader_(reader), maker_(maker) {}

  Progress take_event(const SseParser::Event& event) override;
  Progress take_body(std::string_view json) override;
  [[nodiscard]] Duration tolerated_delay() const override { return call_.tolerated_delay(); }

  /// Once a response has ended: adds it to `reply`. Returns false if it was paused, so that another must follow.
  /// Throws if its stop reason leaves nothing to use.
  bool finish_response(Reply& reply);

 private:
  struct Block {
    std::optional<std::int64_t> index;
    std::string type;
    /// What has arrived of its text or thinking, or of its input as JSON.
    std::string streamed;
    /// The rest of it.
    Json fields;
    bool is_shown = false;
  };

  /// As the service counts: `input` leaves out what was written to the cache or read from it.
  struct Counts {
    std::int64_t input = 0;
    std::int64_t cache_written = 0;
    std::int64_t cache_read = 0;
    std::int64_t output = 0;
    std::int64_t thinking = 0;
  };

  struct Response {
    std::vector<Block> blocks;
    Counts counts;
    std::string stop_reason;
    std::string explanation;
    TextFrame text_frame;
    /// Which of `blocks` the frame's text belongs to.
    std::size_t framed_block = 0;
  };

  JsonView read(std::string_view json);
  void take_message(const JsonView& message);
  void take_ending(const JsonView& ending, const JsonView& usage);
  void open_block(std::optional<std::int64_t> index, const JsonView& content);
  void take_delta(const JsonView& event, std::string_view json);
  void take_text(Block& block, std::string_view text);
  void take_thinking(Block& block, std::string_view text);
  Json keep(const JsonView& value);
  [[nodiscard]] std::optional<Part> to_part(Block block) const;
  void add_parts(std::vector<Block> blocks, std::vector<Part>& parts);

  ModelCall& call_;
  JsonReader& reader_;
  const std::string& maker_;
  Response response_;
  std::size_t size_ = 0;
  bool has_shown_text_ = false;
  /// A block cannot go back as it came, which voids the signature of any thinking after it.
  bool is_altered_ = false;
  bool has_void_signature_ = false;
};

}  // namespace confab::anthropic
