// What plugins get of `embeddings`, and the bound on vectors in memory. tests/e2e/test_embeddings.py has the rest.

#include <doctest/doctest.h>

#include <confab/network.hpp>
#include <confab/plugin.hpp>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "config/embeddings.hpp"
#include "log/vectors/memory.hpp"
#include "unit/test_bot.hpp"

namespace confab::testing {
namespace {

class VectorAnswer : public HttpResponse {
 public:
  explicit VectorAnswer(std::string body) : body_(std::move(body)), unread_(body_) {}

  [[nodiscard]] int status() const override { return 200; }
  [[nodiscard]] std::optional<std::string_view> header(std::string_view /*name*/) const override { return {}; }
  Task<std::string_view> read(Duration /*patience*/) override { co_return std::exchange(unread_, {}); }

 private:
  std::string body_;
  std::string_view unread_;
};

/// A text's vector is its length and 4.
struct VectorService : Network {
  Task<std::unique_ptr<HttpResponse>> send(const HttpRequest& request) override {
    const Json body = parse_json(request.body);
    Json data = Json::array();
    for (const Json& text : body.at("input"))
      data.push_back({{"embedding", {asked.emplace_back(text.get<std::string>()).size(), 4}}});
    co_return std::make_unique<VectorAnswer>(dump_json({{"data", data}, {"usage", {{"prompt_tokens", 7}}}}));
  }
  Task<Upgrade> open_websocket(const HttpRequest& /*request*/, std::size_t /*max_message_bytes*/) override {
    throw Error(Errc::network, "it has no socket");
  }

  Texts asked;
};

/// The service is a base, so that it outlives the bot.
struct EmbeddingBot : VectorService, TestBot {
  using TestBot::send;

  EmbeddingBot() {
    environment.given_network = this;
    plugin("seeker", [this](PluginSetup& setup) {
      setup.before_send(
          [this](BeforeSend& turn) -> Task<> { given = co_await turn.embed({"a", "b"}, EmbedAs::query); });
    });
  }

  /// The conversations that a search of that owner compares.
  std::set<std::string> reached(VectorMemory& vectors, const std::string& owner) {
    const std::vector<Scope> within{{bot->config().name, owner}};
    const VectorMemory::Reach reach = environment.run(vectors.reach(within, std::nullopt, std::nullopt));
    const Nearness nearness = environment.run(vectors.compare(reach, {1, 0})).value_or(Nearness());
    std::set<std::string> conversations;
    for (const Nearness::Near& near : nearness.nearest) conversations.insert(near.conversation.conversation);
    return conversations;
  }

  [[nodiscard]] std::string space() const { return EmbeddingModel(bot->config().embeddings.value_or(Options())).space; }

  const std::string embeddings = "embeddings: {url: 'http://vectors.invalid', model: tiny, prefixes: {query: 'q '}}\n";
  std::vector<Embedding> given;
};

TEST_CASE_FIXTURE(EmbeddingBot, "a plugin gets vectors of length 1, and the call is in the turn's account") {
  start(embeddings + "plugins: [seeker]");

  send("Hello");

  CHECK(given == std::vector<Embedding>{{0.6F, 0.8F}, {0.6F, 0.8F}});
  CHECK(asked.front() == "q a");
  const Call call = records().back().as<TurnEnd>()->calls.front();
  CHECK(Texts{call.model, call.by} == Texts{"tiny", "seeker"});
  CHECK(call.usage.input_tokens == 7);
}

TEST_CASE_FIXTURE(EmbeddingBot, "a plugin's call is refused without `embeddings`, and over a budget") {
  SUBCASE("without") { start("plugins: [seeker]"); }
  SUBCASE("over") {
    start(embeddings + "plugins: [seeker, {budget: {timezone: UTC, limits: [{tokens: 1, per: day}]}}]");
  }

  const Outcome outcome = send("Hello");

  CHECK(outcome.error.value_or(Error(Errc::internal, "")).code() == Errc::refused);
  CHECK(asked.empty());
}

TEST_CASE_FIXTURE(EmbeddingBot, "a full memory keeps the latest conversations of whoever searches") {
  start(embeddings);
  for (const Address& to : std::vector<Address>{{"ana", "z"}, {"ana", "a"}, {"ana", "m"}, {"ben", "b"}}) {
    send({.to = to, .parts = {Text{"Hello"}}});
    wait(std::chrono::minutes(1));
  }
  // A message takes 18 bytes, so this holds two turns.
  VectorMemory vectors(environment, store, space(), 80);

  CHECK(reached(vectors, "ana") == std::set<std::string>{"a", "m"});
  CHECK(reached(vectors, "ben") == std::set<std::string>{"b"});
  CHECK(reached(vectors, "ana") == std::set<std::string>{"a", "m"});
  environment.run(vectors.close());
}

}  // namespace
}  // namespace confab::testing
