#include "simulation/service.hpp"

#include <confab/error.hpp>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "base/json_writer.hpp"
#include "simulation/vectors.hpp"

namespace confab::simulation {
namespace {

enum class BodyEnd : std::uint8_t { orderly, cut, stalled };

/// Arrives in pieces that ignore events and characters.
class Response : public HttpResponse {
 public:
  Response(Dice& dice, Clock& clock, int status, std::string body, BodyEnd end = BodyEnd::orderly)
      : dice_(dice), clock_(clock), status_(status), body_(std::move(body)), unread_(body_), end_(end) {}

  [[nodiscard]] int status() const override { return status_; }
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const override {
    if (name == "content-type") return status_ == 200 ? "text/event-stream" : "application/json";
    if (name == "retry-after" && status_ == 429) return "2";
    return std::nullopt;
  }

  Task<std::string_view> read(Duration patience) override {
    if (unread_.empty() && end_ == BodyEnd::cut) throw Error(Errc::stream_broken, "the connection ended early");
    if (unread_.empty() && end_ == BodyEnd::stalled) {
      co_await clock_.sleep(patience);
      throw Error(Errc::timeout, "the service fell silent");
    }
    if (!unread_.empty()) co_await clock_.sleep(dice_.up_to(Duration(15)));
    const std::string_view piece = unread_.substr(0, dice_.between(1, body_.size() + 1));
    unread_.remove_prefix(piece.size());
    co_return piece;
  }

 private:
  Dice& dice_;
  Clock& clock_;
  int status_;
  std::string body_;
  std::string_view unread_;
  BodyEnd end_;
};

std::string error_body(std::string_view type) {
  return fmt::format(R"({{"type":"error","error":{{"type":"{0}","code":"{0}","message":"No."}}}})", type);
}

}  // namespace

Task<std::unique_ptr<HttpResponse>> ModelService::send(const HttpRequest& request) {
  Dice& dice = world_.dice;
  if (!world_.is_alive()) throw Error(Errc::cancelled, "the process is dead");
  // It knows no route that tells of its models.
  if (request.method == "GET") co_return std::make_unique<Response>(dice, *clock_, 404, "");
  if (request.url.ends_with("/embeddings")) co_return co_await embed(request);
  const Protocol protocol = protocol_of(request.url);
  HeardRequest heard = hear(protocol, request.body);
  heard.asks_for_list = request.body.find(R"(JSON Schema:\n{\"type\":\"array\")") != std::string::npos;
  world_.note("request: {}", request.body);
  world_.count("requests");
  checker_.saw_request(heard);
  checker_.saw_request_body(heard, request.body);
  Answer reply = answer(heard);
  if (request.body.find(R"("name":"list_facts","description")") != std::string::npos) use_memory(reply);
  if (request.body.find("List the new facts now.") != std::string::npos) reply.text = learn_from(heard);
  world_.risk_crash();

  co_await clock_->sleep(dice.up_to(Duration(30)));
  if (!dice.percent(world_.weather.network))
    co_return std::make_unique<Response>(dice, *clock_, 200, stream_of(protocol, reply));
  world_.count("network faults");
  switch (dice.below(10)) {
    case 0:
      throw Error(Errc::network, "the connection was reset");
    case 1:
      co_await clock_->sleep(request.idle_timeout);
      throw Error(Errc::timeout, "the service did not answer");
    case 2:
      co_return std::make_unique<Response>(dice, *clock_, 200, stream_of(protocol, {}));
    case 3:
    case 4:
    case 5:
      co_return refusal();
    default:
      co_return broken(stream_of(protocol, reply));
  }
}

// No fault here seems to be about a text, so none may cost a message its vector.
Task<std::unique_ptr<HttpResponse>> ModelService::embed(const HttpRequest& request) {
  Dice& dice = world_.dice;
  world_.note("to embed: {}", request.body);
  world_.risk_crash();
  std::string body = embeddings_for(request.body);
  co_await clock_->sleep(dice.up_to(Duration(30)));
  if (!dice.percent(world_.weather.network)) co_return std::make_unique<Response>(dice, *clock_, 200, std::move(body));
  world_.count("failures to embed");
  if (dice.percent(30)) throw Error(Errc::network, "the connection was reset");
  if (dice.percent(50)) co_return std::make_unique<Response>(dice, *clock_, 429, error_body("rate_limit_error"));
  body.resize(body.size() / 2);
  co_return std::make_unique<Response>(dice, *clock_, 200, std::move(body),
                                       dice.pick({BodyEnd::cut, BodyEnd::stalled}));
}

Task<Upgrade> ModelService::open_websocket(const HttpRequest&, std::size_t) {
  throw std::logic_error("no simulated model uses a WebSocket");
}

Answer ModelService::answer(const HeardRequest& request) {
  Dice& dice = world_.dice;
  Answer reply{.input_tokens = request.tokens()};
  const std::size_t errand = request.errand().value_or(0);
  if (request.offers_tools && dice.percent(40) && ++tool_rounds_[errand] <= 3) {
    // Some servers number each reply's calls from 0.
    const bool reuses_ids = dice.percent(30);
    for (auto left = dice.pick<std::size_t>({1, 1, 2, 3}); left > 0; --left) {
      ++serial_;
      reply.calls.push_back({fmt::format("call_{}", reuses_ids ? reply.calls.size() : serial_),
                             dice.pick({"pay", "pay", "pay", "look", "look", "wire", "missing"}),
                             fmt::format(R"({{"n":{}}})", serial_)});
    }
  }
  if (reply.calls.empty() || dice.percent(30)) {
    reply.text = fmt::format("Reply {}:{}.", ++serial_, filler(dice, dice.below(25)));
    if (request.asks_for_list && !world_.is_healed() && dice.percent(40)) {
      world_.count("replies that do not fit");
      return reply;
    }
    if (request.asks_for_list) reply.text = "[" + JsonWriter().value(reply.text).take() + "]";
    checker_.saw_reply(reply.text, errand);
    if (request.asks_for_list && dice.percent(30)) reply.text = "```json\n" + reply.text + "\n```";
  }
  return reply;
}

void ModelService::use_memory(Answer& reply) {
  for (ToolCall& call : reply.calls) {
    if (world_.dice.percent(40)) continue;
    call.name = world_.dice.pick({"remember", "remember", "list_facts"});
    if (call.name == "remember") call.arguments = fmt::format(R"({{"fact":"Knows secret{}x."}})", ++serial_);
  }
}

// A message always gives the same fact, so one that is forgotten would show if it were learned again.
std::string ModelService::learn_from(const HeardRequest& request) {
  Dice& dice = world_.dice;
  world_.count("calls to learn");
  if (dice.percent(15)) return "Nothing new.";
  std::string facts;
  std::size_t number = 0;
  std::istringstream lines(request.items.empty() ? "" : request.items.back().text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(R"({"message":)")) continue;
    ++number;
    const std::optional<std::size_t> errand = errand_in(line);
    if (!errand) continue;
    facts += fmt::format(R"({}{{"text":"Told lesson{}x.","message":{},"replaces":[{}]}})", facts.empty() ? "" : ",",
                         *errand, number, dice.below(12));
  }
  return fmt::format(R"({{"facts":[{}]}})", facts);
}

std::unique_ptr<HttpResponse> ModelService::refusal() {
  const auto [status, type] = world_.dice.pick<std::pair<int, const char*>>({{429, "rate_limit_error"},
                                                                             {500, "api_error"},
                                                                             {400, "invalid_request_error"},
                                                                             {400, "context_length_exceeded"}});
  world_.note("the service answers {}", type);
  return std::make_unique<Response>(world_.dice, *clock_, status, error_body(type));
}

std::unique_ptr<HttpResponse> ModelService::broken(std::string stream) {
  Dice& dice = world_.dice;
  stream.resize(dice.below(stream.size()));
  const BodyEnd end = dice.pick({BodyEnd::orderly, BodyEnd::cut, BodyEnd::stalled});
  if (end == BodyEnd::orderly && dice.percent(50)) {
    const std::size_t last_break = stream.rfind("\n\n");
    stream.resize(last_break == std::string::npos ? 0 : last_break + 2);
    if (dice.percent(50)) stream += fmt::format("event: error\ndata: {}\n\n", error_body("overloaded_error"));
  }
  world_.count(end == BodyEnd::stalled ? "stalled streams" : "cut streams");
  return std::make_unique<Response>(dice, *clock_, 200, std::move(stream), end);
}

}  // namespace confab::simulation
