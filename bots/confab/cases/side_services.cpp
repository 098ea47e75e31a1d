#include "cases/side_services.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <cmath>
#include <utility>

#include "base/limits.hpp"
#include "base/strings.hpp"

namespace confab::cases {
namespace {

constexpr std::size_t key_digits = 24;
constexpr std::size_t shown_bytes = 80;

struct Answer {
  int status = 200;
  std::string body;
  /// The header, by which whisper.cpp is known.
  std::string server;
};

class KeptResponse : public HttpResponse {
 public:
  explicit KeptResponse(Answer answer) : answer_(std::move(answer)) {}

  [[nodiscard]] int status() const override { return answer_.status; }
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const override {
    return name == "server" ? std::optional<std::string_view>(answer_.server) : std::nullopt;
  }
  Task<std::string_view> read(Duration /*patience*/) override {
    co_return std::exchange(is_read_, true) ? std::string_view() : answer_.body;
  }

 private:
  Answer answer_;
  bool is_read_ = false;
};

bool is_for(const HttpRequest& request, const Options& service, std::string_view path) {
  const auto without_query = [](const std::string& url) { return url.substr(0, url.find('?')); };
  const std::string url = without_query(request.url);
  return url.ends_with(path) && without_query(service.text("url")).starts_with(url.substr(0, url.size() - path.size()));
}

/// The engine gets past a text that is too long by itself. Past any other fault it would go on with words alone, and
/// the case would test another bot.
Task<Answer> fetch_answer(Take& take, Environment& environment, const HttpRequest& request, std::string what) {
  Answer answer;
  const auto fetch = [&]() -> Task<> {
    const std::unique_ptr<HttpResponse> response = co_await environment.network().send(request);
    answer = {response->status(), {}, std::string(response->header("server").value_or(""))};
    answer.body = valid_utf8(co_await response->read_all(256 * limits::mib, request.idle_timeout));
  };
  if (const std::optional<Error> error = co_await attempt(fetch())) {
    take.give_up(what + " failed",
                 {{"got", error->code() == Errc::cancelled ? "no answer within its `timeout`" : error->what()}});
  }
  const bool refuses_input = answer.status == 400 || answer.status == 413 || answer.status == 422 ||
                             (answer.status == 500 && answer.body.find("large") != std::string::npos);
  if (answer.status / 100 != 2 && !refuses_input)
    take.give_up(what + " failed",
                 {{"got", fmt::format("HTTP {}: {}", answer.status, environment.redact(answer.body))}});
  co_return answer;
}

/// Two bytes for each number. Only a vector's direction counts, so the largest is made the most that they hold.
std::string packed(const Json& vector) {
  double largest = 0;
  for (const double number : vector) largest = std::max(largest, std::abs(number));
  std::string bytes;
  for (const double number : vector) {
    const auto bits = static_cast<std::uint16_t>(largest > 0 ? std::lround(number / largest * 32767) : 0);
    bytes += static_cast<char>(bits >> 8U);
    bytes += static_cast<char>(bits & 0xFFU);
  }
  return base64(bytes);
}

Json unpacked(const std::string& text) {
  const std::string bytes = decode_base64(text).value_or("");
  Json vector = Json::array();
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const unsigned high = static_cast<unsigned char>(bytes[at]);
    vector.push_back(static_cast<std::int16_t>(high << 8U | static_cast<unsigned char>(bytes[at + 1])));
  }
  return vector;
}

/// One for each text, which has its share of the tokens.
std::vector<Json> entries_in(const Json& answer, const std::vector<std::string>& texts) {
  std::size_t bytes = 1;
  for (const std::string& text : texts) bytes += text.size();
  const Json usage = answer.contains("usage") && answer["usage"].is_object() ? answer["usage"] : Json::object();
  const std::size_t tokens = usage.value("prompt_tokens", usage.value("total_tokens", std::size_t{0}));
  std::vector<Json> entries(texts.size());
  for (std::size_t at = 0; at < texts.size(); ++at) {
    const Json& item = answer.at("data").at(at);
    const std::size_t place = item.value("index", at);
    entries.at(place) = {{"tokens", (tokens * texts.at(place).size() + bytes - 1) / bytes},
                         {"vector", packed(item.at("embedding"))}};
  }
  return entries;
}

std::unique_ptr<HttpResponse> response_in(const Json& entry) {
  return std::make_unique<KeptResponse>(Answer{entry.at("status"), entry.at("body"), entry.value("server", "")});
}

}  // namespace

SideServices::SideServices(Environment& environment, const Config& config, const std::filesystem::path& cases_file,
                           bool afresh, bool may_replace)
    : environment_(environment),
      config_(config),
      file_(recordings_folder(cases_file) / "_services.json"),
      afresh_(afresh) {
  try {
    const Json stored = read_recorded_json(file_);
    if (stored.contains("answers") && stored["answers"].is_object()) answers_ = stored["answers"];
  } catch (const Error& error) {
    if (!may_replace) throw error.with_message(fmt::format("{}; run again with --record", error.what()));
  }
}

const Json* SideServices::find(const std::string& key) {
  const auto found = answers_.find(key);
  if (found == answers_.end() || (afresh_ && !used_.contains(key))) return nullptr;
  used_.insert(key);
  return &found->second;
}

Task<std::unique_ptr<HttpResponse>> SideServices::send(Take& take, const HttpRequest& request) {
  const std::optional<Options>& embeddings = config_.embeddings;
  const std::optional<Options>& transcription = config_.transcription;
  if (embeddings && is_for(request, *embeddings, "/embeddings")) return embed(take, request, *embeddings);
  if (transcription && is_for(request, *transcription, "/audio/transcriptions"))
    return transcribe(take, request, *transcription);
  return environment_.network().send(request);
}

Task<std::unique_ptr<HttpResponse>> SideServices::embed(Take& take, HttpRequest request, const Options& options) {
  take.throw_if_stopped();
  Json body = parse_json(request.body);
  const std::vector<std::string> texts = std::exchange(body["input"], Json());
  const auto key_of = [this, settings = dump_json(body)](const std::string& text) {
    return digest(environment_.redact_content(settings + text), key_digits);
  };
  const auto start_of = [this](const std::string& text) {
    return abbreviated(environment_.redact_content(text), shown_bytes);
  };
  std::vector<std::string> missing;
  std::ranges::copy_if(texts, std::back_inserter(missing), [&](const auto& text) { return !find(key_of(text)); });

  if (!missing.empty()) {
    if (take.plays && !take.may_ask)
      take.refuse_as_stale("it has no embedding of a text", {{"text", start_of(missing[0])}});
    take.require_reachable("the embedding service", config_, options);
    body["input"] = missing;
    request.body = dump_json(body);
    Answer answer = co_await fetch_answer(take, environment_, request, "the embedding service");
    std::vector<Json> entries{Json{{"status", answer.status}, {"body", answer.body}}};
    if (answer.status / 100 == 2) {
      try {
        entries = entries_in(parse_json(answer.body), missing);
      } catch (const std::exception&) {
        take.give_up("the embedding service gave no vectors", {{"got", answer.body}});
      }
    } else if (missing.size() > 1) {
      co_return std::make_unique<KeptResponse>(std::move(answer));
    }
    for (std::size_t at = 0; at < missing.size(); ++at) {
      entries[at]["text"] = start_of(missing[at]);
      answers_[*used_.insert(key_of(missing[at])).first] = std::move(entries[at]);
    }
  }

  Json data = Json::array();
  std::int64_t tokens = 0;
  for (const std::string& text : texts) {
    const Json& entry = answers_.at(key_of(text));
    if (!entry.contains("vector")) co_return response_in(entry);
    data.push_back({{"embedding", unpacked(entry["vector"])}});
    tokens += entry.value("tokens", 0);
  }
  co_return std::make_unique<KeptResponse>(
      Answer{.body = dump_json({{"data", std::move(data)}, {"usage", {{"prompt_tokens", tokens}}}})});
}

Task<std::unique_ptr<HttpResponse>> SideServices::transcribe(Take& take, const HttpRequest& request,
                                                             const Options& options) {
  take.throw_if_stopped();
  const std::string boundary = request.body.substr(0, request.body.find('\r'));
  const std::string key = digest(boost::algorithm::erase_all_copy(request.body, boundary), key_digits);
  if (find(key) == nullptr) {
    if (take.plays && !take.may_ask) take.refuse_as_stale("it has no transcript of a file", {});
    take.require_reachable("the transcription service", config_, options);
    const Answer answer = co_await fetch_answer(take, environment_, request, "the transcription service");
    answers_[key] = {{"status", answer.status}, {"server", answer.server}, {"body", answer.body}};
    used_.insert(key);
  }
  co_return response_in(answers_.at(key));
}

void SideServices::write(bool prunes) {
  if (prunes) std::erase_if(answers_, [this](const auto& entry) { return !used_.contains(entry.first); });
  if (answers_.empty()) {
    std::filesystem::remove(file_);
  } else {
    write_recorded_json(file_, {{"answers", answers_}}, environment_);
  }
}

}  // namespace confab::cases
