#include "models/transcription/client.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <confab/multipart.hpp>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "models/providers/endpoint.hpp"
#include "models/providers/service_error.hpp"
#include "models/wire/json_view.hpp"

namespace confab {
namespace {

constexpr std::size_t max_transcript_bytes = 4 * limits::mib;

constexpr std::string_view silence_in_base64 =
    "T2dnUwACAAAAAAAAAAABAAAAAAAAAIRs2SQBE09wdXNIZWFkAQEAAIC7AAAAAABPZ2dTAAAAAAAAAAAAAAEAAAABAAAAh1hgGgEQT3B1c1RhZ3MA"
    "AAAAAAAAAE9nZ1MABIC7AAAAAAAAAQAAAAIAAAB5wW3jCQ4ODg4ODg4ODvsG//7//v/+//7//v/++wb//v/+//7//v/+//77Bv/+//7//v/+//7/"
    "/vsG//7//v/+//7//v/++wb//v/+//7//v/+//77Bv/+//7//v/+//7//vsG//7//v/+//7//v/++wb//v/+//7//v/+//77Bv/+//7//v/+//7/"
    "/g==";

/// Services judge a file by its extension, and know fewer than people use: Telegram's `.oga` is refused by some.
std::string extension_for(std::string_view media_type) {
  std::string_view kind = media_type.substr(media_type.find('/') + 1);
  if (kind.starts_with("x-")) kind.remove_prefix(2);
  using Alias = std::pair<std::string_view, std::string_view>;
  constexpr std::array aliases{Alias{"mpeg", "mp3"}, Alias{"mp4", "m4a"},      Alias{"opus", "ogg"},
                               Alias{"wave", "wav"}, Alias{"vnd.wave", "wav"}, Alias{"ms-wma", "wma"}};
  for (const auto& [other, usual] : aliases) {
    if (kind == other) return std::string(usual);
  }
  return std::string(kind);
}

/// Whisper writes marks such as "[BLANK_AUDIO]" or "(wind blowing)" where it hears no words.
bool has_no_words(const std::string& text) {
  static const RE2 marks_alone(R"((?:\[[^\]]*\]|\([^)]*\)|[\s.♪])*)");
  return RE2::FullMatch(text, marks_alone);
}

std::optional<double> read_seconds(const JsonView& answer) {
  for (const JsonView& place :
       {answer["usage"]["seconds"], answer["usage"]["prompt_audio_seconds"], answer["duration"]}) {
    const Json number = place && !place.is_array() && !place.is_object() ? parse_json(place.dump()) : Json();
    if (number.is_number() && number > 0 && number < 1'000'000) return number.get<double>();
  }
  return std::nullopt;
}

Transcript read_transcript(std::string_view body, bool is_whisper_cpp) {
  JsonReader reader;
  const JsonView answer = reader.read(body);
  if (!answer["text"].is_text()) {
    const std::optional<Error> error = error_in_success(body);
    if (!error) throw Error(Errc::bad_response, "the service's answer has no `text`; check `transcription.url`");
    throw error->code() == Errc::bad_response ? Error(Errc::request_refused, error->what()) : Error(*error);
  }
  std::string text(answer["text"].text());
  // It ends a line after each segment, even within a word.
  if (is_whisper_cpp) std::erase(text, '\n');
  Transcript transcript{.text = has_no_words(text) ? "" : std::string(trimmed(text)), .seconds = read_seconds(answer)};
  const JsonView usage = answer["usage"];
  const Usage tokens{.input_tokens = std::max(usage["input_tokens"].count(), usage["prompt_tokens"].count()),
                     .output_tokens = std::max(usage["output_tokens"].count(), usage["completion_tokens"].count())};
  if (tokens.input_tokens > 0) transcript.tokens = tokens;
  return transcript;
}

/// Adds the way out, where the service's words give none.
Error explained(const Error& error) {
  const std::string words = error.what();
  const auto says = [&words](std::string_view what) { return words.find(what) != std::string::npos; };
  if (error.code() == Errc::context_overflow)
    return error.with_message("it is too long for the transcription service; send it in shorter parts");
  if (says("File Not Found (/"))
    return error.with_message(words + ", or start whisper-server with --inference-path /v1/audio/transcriptions");
  if (says("failed to read audio data"))
    return error.with_message(words + "; whisper-server needs --convert to read voice notes");
  if (says("FFmpeg conversion failed")) return {Errc::request_refused, "the file is damaged; record it again"};
  return error;
}

}  // namespace

TranscriptionClient::TranscriptionClient(Environment& environment, const Options& options)
    : environment_(environment),
      endpoint_(std::make_unique<Endpoint>(environment, options)),
      fields_{{"model", options.text("model")}, {"response_format", "json"}} {
  if (options.has("language")) fields_.emplace_back("language", options.text("language"));
  const Json more = extra_request_fields(options, {"model", "file", "language", "response_format", "stream"});
  const auto as_text = [](const Json& value) {
    return value.is_string() ? value.get<std::string>() : dump_json(value);
  };
  for (const auto& [name, value] : more.items()) {
    if (!value.is_array()) {
      fields_.emplace_back(name, as_text(value));
      continue;
    }
    for (const Json& item : value) fields_.emplace_back(name + "[]", as_text(item));
  }
}

TranscriptionClient::~TranscriptionClient() = default;

Task<Transcript> TranscriptionClient::transcribe(Attachment recording, TraceContext trace) const {
  recording.name = "recording." + extension_for(recording.media_type);
  HttpRequest request = endpoint_->request("POST", "/audio/transcriptions");
  pass_on(trace, request);
  // A service is silent while it works.
  request.idle_timeout = std::chrono::hours(24);
  make_form_post(environment_, request, fields_, "file", recording);
  try {
    const auto response = co_await endpoint_->send(request);
    const std::string body = co_await response->read_all(max_transcript_bytes, request.idle_timeout);
    co_return read_transcript(body, response->header("server") == "whisper.cpp");
  } catch (const Error& error) {
    throw explained(error);
  }
}

Attachment silent_voice_note() {
  return {.name = "silence.ogg",
          .bytes = std::make_shared<const std::string>(decode_base64(silence_in_base64).value_or("")),
          .media_type = "audio/ogg"};
}

}  // namespace confab
