#pragma once

#include <confab/network.hpp>
#include <confab/trace.hpp>
#include <memory>
#include <optional>
#include <string>

#include "config/transcription.hpp"

namespace confab {

class Endpoint;

struct Transcript {
  /// Empty if nothing is said.
  std::string text;
  /// What the service reported, if anything.
  std::optional<Usage> tokens;
  std::optional<double> seconds;
};

/// Speaks to an OpenAI-compatible `/audio/transcriptions`.
class TranscriptionClient {
 public:
  /// `options` are a file's `transcription`. Throws `invalid_config`.
  TranscriptionClient(Environment& environment, const Options& options);
  ~TranscriptionClient();

  /// Makes one request, which needs a deadline. The recording's name is not sent.
  Task<Transcript> transcribe(Attachment recording, TraceContext trace) const;

 private:
  Environment& environment_;
  std::unique_ptr<Endpoint> endpoint_;
  Headers fields_;
};

/// A second of silence in Ogg Opus, as voice notes are.
Attachment silent_voice_note();

}  // namespace confab
