#include "engine/files/reading.hpp"

#include <fmt/format.h>

#include <memory>
#include <utility>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "engine/files/transcriber.hpp"
#include "extract/extract.hpp"
#include "extract/file_types.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/files/bytes.hpp"
#include "log/files/texts.hpp"

namespace confab {
namespace {

Task<TextFacts> read_as_document(BotCore& bot, Scope text, const Attachment& file, bool is_from_tool) {
  Extracted extracted = co_await extract_text(bot.environment, file.media_type, file.bytes,
                                              is_from_tool ? Secrets::removed : Secrets::kept);
  TextFacts facts{.pages = extracted.pages, .fault = std::move(extracted.fault), .fault_may_pass = extracted.may_pass};
  if (extracted.passages.empty()) co_return facts;
  co_return co_await keep_text(bot.environment, *bot.store, std::move(text), std::move(extracted.passages),
                               std::move(facts));
}

/// A failure is not kept, so that /retry tries again.
Task<TextFacts> read_as_recording(BotCore& bot, Scope conversation, const Attachment& file, User payer,
                                  TraceContext caller) {
  if (!bot.transcriber)
    co_return TextFacts{.fault = "this bot has no `transcription`, so it cannot listen to recordings; write instead"};

  TextFacts facts;
  const auto transcribe = [&]() -> Task<> {
    const std::string said = co_await bot.transcriber->transcribe(conversation, payer, file, caller);
    facts.transcript = shorten(trimmed(valid_utf8(said)), limits::mib);
    if (facts.transcript.empty()) facts.fault = "no speech was heard in it; record it again";
    co_await keep_text(bot.environment, *bot.store, text_scope(conversation, file), {}, facts);
  };
  const std::optional<Error> failure = co_await attempt(transcribe());
  if (!failure) co_return facts;
  if (failure->code() == Errc::cancelled || failure->code() == Errc::store_failed) throw Error(*failure);
  co_return TextFacts{
      .fault = fmt::format("it could not be transcribed: {}", excerpt(bot.presentable(*failure).what(), 400))};
}

}  // namespace

Task<std::string> read_attachment(BotCore& bot, Scope conversation, Attachment& file, std::optional<User> payer,
                                  TraceContext caller) {
  const Scope text = text_scope(conversation, file);
  std::optional<TextFacts> facts = co_await read_text_facts(*bot.store, text);
  if (!facts) {
    if (!file.bytes) {
      file.bytes = std::make_shared<const std::string>(co_await read_bytes(*bot.store, conversation, file.digest));
    }
    const FileType::Kind kind = type_of_file(file.name, *file.bytes, file.media_type).kind;
    if (kind == FileType::Kind::image || (kind == FileType::Kind::audio && !payer)) co_return "";
    if (kind == FileType::Kind::audio) {
      facts = co_await read_as_recording(bot, conversation, file, *payer, std::move(caller));
    } else {
      facts = co_await read_as_document(bot, text, file, !payer);
    }
  }
  file.pages = facts->pages;
  file.text_tokens = facts->passages == 0 ? 0 : facts->tokens;
  file.fault = facts->fault;
  file.fault_may_pass = facts->fault_may_pass;
  co_return payer ? std::move(facts->transcript) : "";
}

}  // namespace confab
