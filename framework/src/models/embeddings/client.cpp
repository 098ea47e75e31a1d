#include "models/embeddings/client.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <string_view>

#include "base/json_writer.hpp"
#include "models/providers/endpoint.hpp"
#include "models/providers/known_services.hpp"
#include "models/providers/service_error.hpp"

namespace confab {
namespace {

/// Room for the longest vector, with each number on an indented line of its own.
constexpr std::size_t answer_bytes_per_text = EmbeddingClient::max_size * 40;
constexpr std::size_t least_answer_bytes_for_worker = std::size_t{64} << 10U;

/// Beside those of services' chat routes. llama.cpp says the first with HTTP 500.
const Wordings too_long{"too large to process", "larger than the max context size"};

[[noreturn]] void refuse_answer(std::string_view fault) {
  throw Error(Errc::bad_response, fmt::format("the service's answer {}; check url and model", fault));
}

Embedding read_vector(const Json& numbers) {
  if (!numbers.is_array() || numbers.size() > EmbeddingClient::max_size) refuse_answer("lacks a vector");
  double squares = 0;
  for (const Json& number : numbers) {
    if (!number.is_number()) refuse_answer("has a vector with something other than numbers in it");
    squares += number.get<double>() * number.get<double>();
  }
  if (!std::isnormal(squares)) refuse_answer("has a vector without a direction");
  const double length = std::sqrt(squares);
  Embedding vector;
  vector.reserve(numbers.size());
  for (const Json& number : numbers) vector.push_back(static_cast<float>(number.get<double>() / length));
  return vector;
}

std::optional<Usage> read_tokens(const Json& answer) {
  for (const char* place : {"/usage/prompt_tokens", "/usage/total_tokens"}) {
    const Json::json_pointer pointer(place);
    if (!answer.contains(pointer) || !answer[pointer].is_number()) continue;
    if (const auto count = answer[pointer].get<double>(); count >= 1 && count < 1e12)
      return Usage{.input_tokens = static_cast<std::int64_t>(count)};
  }
  return std::nullopt;
}

Embedded read_answer(std::string_view body, std::size_t count) {
  Json answer;
  try {
    answer = parse_json(body);
  } catch (const Error&) {
    refuse_answer("is not JSON");
  }
  if (!answer.contains("data") || !answer["data"].is_array()) {
    if (const std::optional<Error> error = error_in_success(body)) throw Error(*error);
    refuse_answer("has no `data`");
  }
  const Json& data = answer["data"];
  if (data.size() != count) refuse_answer(fmt::format("has {} vectors for {} texts", data.size(), count));

  Embedded embedded{std::vector<Embedding>(count), read_tokens(answer)};
  for (std::size_t at = 0; at < count; ++at) {
    const Json& item = data[at];
    if (!item.contains("embedding")) refuse_answer("lacks a vector");
    // Some services leave it out, always or where it is 0.
    const Json index = item.contains("index") ? item["index"] : Json(at);
    const std::size_t place = index.is_number_unsigned() ? index.get<std::size_t>() : count;
    if (place >= count || !embedded.vectors[place].empty()) refuse_answer("numbers its vectors wrongly");
    embedded.vectors[place] = read_vector(item["embedding"]);
  }
  for (const Embedding& vector : embedded.vectors) {
    if (vector.size() != embedded.vectors.front().size()) refuse_answer("has vectors of several sizes");
  }
  return embedded;
}

}  // namespace

EmbeddingClient::EmbeddingClient(Environment& environment, const Options& options)
    : environment_(environment),
      model_(options),
      endpoint_(std::make_unique<Endpoint>(environment, options)),
      extra_fields_(dump_json(extra_request_fields(options, {"model", "input"}))) {}

EmbeddingClient::~EmbeddingClient() = default;

Task<Embedded> EmbeddingClient::embed(const std::vector<std::string>& texts, EmbedAs kind, TraceContext trace) {
  const std::string& prefix = kind == EmbedAs::query ? model_.query_prefix : model_.passage_prefix;
  JsonWriter out;
  out.begin_object().field("model", model_.model.id).key("input").begin_array();
  for (const std::string& text : texts) out.value(prefix + text);
  HttpRequest request =
      endpoint_->request("POST", "/embeddings", out.end_array().members_of(extra_fields_).end_object().take());
  pass_on(trace, request);

  std::string body;
  try {
    const auto response = co_await endpoint_->send(request);
    body = co_await response->read_all((texts.size() + 1) * answer_bytes_per_text, request.idle_timeout);
  } catch (const Error& error) {
    if (mentions(error.what(), too_long)) throw Error(Errc::context_overflow, error.what());
    throw;
  }
  Embedded embedded;
  const auto read = [&] { embedded = read_answer(body, texts.size()); };
  if (body.size() < least_answer_bytes_for_worker) {
    read();
  } else {
    co_await environment_.workers().run(read);
  }

  const std::size_t size = embedded.vectors.front().size();
  if (size_ != 0 && size != size_) {
    throw Error(Errc::bad_response,
                fmt::format("the service's vectors had {} numbers, and now have {}; if its model has changed, reload "
                            "or restart the bot",
                            size_, size));
  }
  size_ = size;
  co_return embedded;
}

}  // namespace confab
