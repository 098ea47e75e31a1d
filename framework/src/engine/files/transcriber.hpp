#pragma once

#include <memory>
#include <string>

#include "config/transcription.hpp"
#include "engine/core/bot_core.hpp"

namespace confab {

class TranscriptionClient;

/// Runs the file's `transcription`.
class Transcriber {
 public:
  Transcriber(BotCore& bot, const Options& options);
  ~Transcriber();

  /// What is said in `recording`, which has its bytes; empty if nothing is. The guards admit and settle each try for
  /// `user`, whose sums get each that the service may have billed. An error says what its sender can do.
  Task<std::string> transcribe(Scope conversation, User user, Attachment recording, TraceContext caller);
  /// For `confab doctor`.
  Task<std::string> check();

 private:
  struct Order;

  Task<std::string> try_often(Scope conversation, User user, Attachment recording, TraceContext caller = {});
  Task<std::string> try_once(const Order& order);

  BotCore& bot_;
  TranscriptionModel settings_;
  std::unique_ptr<TranscriptionClient> client_;
};

}  // namespace confab
