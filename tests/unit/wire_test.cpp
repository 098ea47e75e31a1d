#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "io/net/http_parser.hpp"
#include "models/providers/openai_chat/decoder.hpp"
#include "models/providers/openai_chat/encoder.hpp"
#include "models/providers/service_error.hpp"
#include "unit/test_bot.hpp"

namespace confab::testing {
namespace {

struct SilentCall : ModelCall {
  [[nodiscard]] const Request& request() const override { return asked; }
  void stream_text(std::string_view text) override { streamed += text; }
  void stream_reasoning(std::string_view) override {}
  void reset() override { streamed.clear(); }

  Request asked;
  std::string streamed;
};

Reply decode(const std::vector<std::string_view>& pieces) {
  static JsonReader reader;
  static const std::string maker = "A";
  SilentCall call;
  SseParser events;
  openai_chat::Decoder decoder(call, reader, maker);
  for (const std::string_view piece : pieces) {
    events.feed(piece);
    while (const auto event = events.next()) decoder.take_event(*event);
  }
  Reply reply = decoder.finish();
  CHECK(reply.text() == call.streamed);
  return reply;
}

/// Checks that `stream` reads the same when split at any byte.
Reply decode_split_anywhere(std::string_view stream) {
  Reply whole = decode({stream});
  std::vector<std::string_view> bytes;
  for (std::size_t at = 0; at < stream.size(); ++at) {
    REQUIRE(decode({stream.substr(0, at), stream.substr(at)}).parts == whole.parts);
    bytes.push_back(stream.substr(at, 1));
  }
  REQUIRE(decode(bytes).parts == whole.parts);
  return whole;
}

std::string delta(const std::string& fields) { return R"(data: {"choices":[{"delta":{)" + fields + "}}]}\n\n"; }

TEST_CASE("a stream reads the same in any line ending, with comments, split at any byte") {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    std::string stream = "\xEF\xBB\xBF";
    for (const char* line :
         {R"(data:{"choices":[{"delta":{"content":"é"}}]})", "", ": waiting", "", "", "id: 1", R"(data: {"choices":)",
          R"(data: [{"delta":{"content":"😀"}}]})", "", "data: [DONE]", ""}) {
      stream.append(line).append(end);
    }
    CHECK(decode_split_anywhere(stream).text() == "é😀");
  }
}

TEST_CASE("chunks that look like the one before read as they would alone") {
  std::string stream;
  for (const char* text : {"a", "b", "", R"(\n)", "c", R"(d","refusal":"e)", "é", "f\xFF", R"(g\"})", "h"}) {
    stream += delta(R"("content":")" + std::string(text) + '"');
  }
  CHECK(decode_split_anywhere(stream).text() == "ab\ncedéf\uFFFDg\"}h");
}

TEST_CASE("damaged text in a chunk is replaced, not fatal") {
  CHECK(decode({delta("\"content\":\"a\xFF"
                      R"(\ud83d \\ud83d \ud83d\ude00")")})
            .text() == "a\uFFFD\uFFFD \\ud83d 😀");
}

TEST_CASE("calls are told apart by index, or else by id or name") {
  const auto call = [](const std::string& fields, const std::string& function) {
    return delta(R"("tool_calls":[{)" + fields + R"("function":{)" + function + "}}]");
  };
  const std::string first = R"("name":"f","arguments":"{\"x\":")";
  const std::string rest = R"("arguments":"1}")";
  const std::string second = R"("name":"g","arguments":"{}")";
  const std::vector<Part> expected{ToolCall{"a", "f", R"({"x":1})"}, ToolCall{"b", "g", "{}"}};

  CHECK(decode_split_anywhere(call(R"("index":0,"id":"a",)", first) + call(R"("index":1,"id":"b",)", second) +
                              call(R"("index":0,"id":"",)", rest))
            .parts == expected);
  CHECK(decode_split_anywhere(call(R"("id":"a",)", first) + call("", rest) + call(R"("id":"b",)", second)).parts ==
        expected);
  CHECK(decode({call(R"("index":0,"id":"a",)", first) + call(R"("index":0,)", rest) +
                call(R"("index":0,"id":"b",)", second)})
            .parts == expected);
  CHECK(
      decode({call(R"("index":0,"id":"a",)", R"("name":"f")") + call(R"("index":0,"id":"b",)", second)}).parts.size() ==
      2);
  CHECK(decode({call(R"("id":"",)", second) + call(R"("id":"",)", second)}).parts.size() == 2);
}

TEST_CASE("what a service sent of its own goes back as it came, with fragments merged") {
  const Reply reply = decode_split_anywhere(
      delta(R"("reasoning":"h","reasoning_details":[{"type":"reasoning.text","index":0,"text":"h","signature":""}])") +
      delta(R"("reasoning":"m","reasoning_details":[{"type":"reasoning.text","index":0,"text":"m","signature":"s"}])") +
      delta(R"("tool_calls":[{"id":"a","function":{"name":"f","arguments":"{oops"},"extra_content":{"google":1}}])"));
  const openai_chat::Encoder encoder({.id = "m"}, quirk::signed_calls, Json::object());

  const Json body = parse_json(
      encoder.encode({.messages = {Message({.role = Role::assistant, .parts = reply.parts, .opaque = reply.opaque})}}));

  CHECK(body["messages"][0] == parse_json(R"({"role":"assistant","content":null,"reasoning":"hm",
    "tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"},"extra_content":{"google":1}}],
    "reasoning_details":[{"type":"reasoning.text","index":0,"text":"hm","signature":"s"}]})"));
}

TEST_CASE("options about tools go only with a request that has tools") {
  const openai_chat::Encoder encoder({.id = "m"}, quirk::max_completion_tokens,
                                     {{"tool_choice", "auto"}, {"parallel_tool_calls", false}});
  Request request{.messages = {Message(Role::user, "hi")}};
  const Json without_tools = parse_json(encoder.encode(request));
  request.tools = {std::make_shared<const ToolSpec>(ToolSpec{.name = "f", .parameters = "{}"})};
  const Json with_tools = parse_json(encoder.encode(request));

  CHECK_FALSE(without_tools.contains("tool_choice"));
  CHECK_FALSE(without_tools.contains("parallel_tool_calls"));
  CHECK(with_tools.at("tool_choice") == "auto");
  CHECK(with_tools.at("parallel_tool_calls") == false);
}

TEST_CASE("an event past the limit is refused before it ends") {
  SseParser events;
  const std::string piece(1U << 20U, 'x');
  const auto flood = [&] {
    for (int i = 0; i < 17; ++i) {
      events.feed(piece);
      events.next();
    }
  };
  CHECK_THROWS_WITH(flood(), doctest::Contains("16 MiB"));
}

TEST_CASE("a service's failure is classed by what it means, in every dialect") {
  const std::vector<std::tuple<int, std::string, Errc>> cases{
      {400, R"({"error":{"message":"x","code":"context_length_exceeded"}})", Errc::context_overflow},
      {400, R"({"object":"error","message":"This model's maximum context length is 8"})", Errc::context_overflow},
      {400, R"([{"error":{"message":"The input token count (9) exceeds the maximum"}}])", Errc::context_overflow},
      {429, R"({"error":{"message":"Request too large for gpt"}})", Errc::context_overflow},
      {429, R"({"error":{"type":"insufficient_quota"}})", Errc::quota_exceeded},
      {429, R"({"error":{"code":"slow_down"}})", Errc::rate_limited},
      {404, R"({"error":{"message":"No endpoints found that support image input"}})", Errc::request_refused},
      {500, R"({"error":{"message":"image input is not supported"}})", Errc::request_refused},
      {404, R"({"detail":"Not Found"})", Errc::not_found},
      {502, "<html>Bad Gateway", Errc::unavailable},
      {400, R"({"error":"no"})", Errc::request_refused},
      {400, R"({"error":{"message":"You have reached your specified API usage limits."}})", Errc::quota_exceeded},
      {400, R"({"error":{"message":"Your credit balance is too low to access the API."}})", Errc::quota_exceeded},
      {0, R"({"code":"failed_to_download_image","message":"x"})", Errc::request_refused},
      {0, R"({"code":"image_too_large","message":"x"})", Errc::request_refused},
      {0, R"({"code":"bio_policy","message":"x"})", Errc::request_refused},
      {0, R"({"code":"data_residency_mismatch","message":"x"})", Errc::request_refused},
      {0, R"({"code":"server_error","message":"x"})", Errc::unavailable},
      {0, R"({"error":{"message":"busy"}})", Errc::unavailable},
      {0, R"({"error":{"code":401,"message":"who"}})", Errc::unauthorized},
  };
  for (const auto& [status, body, code] : cases)
    CHECK(to_string(service_error(status, body).code()) == to_string(code));
}

TEST_CASE("a chunked response after an interim one reads the same in pieces of any size") {
  const std::string_view wire =
      "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nX-Name: v\r\nTransfer-Encoding: chunked\r\n\r\n"
      "3\r\nabc\r\n5;ext=1\r\ndefgh\r\n0\r\n\r\n";
  for (std::size_t size = 1; size <= wire.size(); ++size) {
    std::vector<char> buffer(size);
    ResponseParser parser(buffer, false, 256);
    std::string body;
    for (std::size_t at = 0; at < wire.size();) {
      const std::span<char> space = parser.free_space();
      const std::size_t count = wire.copy(space.data(), std::min(size, space.size()), at);
      parser.received(count);
      at += count;
      body += parser.take_body();
    }
    REQUIRE(body == "abcdefgh");
    REQUIRE(parser.status() == 200);
    REQUIRE(parser.headers().at(0).first == "x-name");
    REQUIRE(parser.is_reusable());
  }
}

TEST_CASE("a header cannot break out of its line") {
  CHECK_THROWS_AS(request_head("GET", "/", "h", {{"A", "b\r\nC: d"}}, 0), Error);
  CHECK_THROWS_AS(request_head("GET", "/", "h", {{"A: b", "c"}}, 0), Error);
}

TEST_CASE("a URL without a usable scheme, host or port is refused") {
  for (const char* url : {"ftp://h", "h:80", "http://", "http://h:0", "http://h:99999",
                          "http://127.0.0.1:80.example.com", "http://[::1].example.com"})
    CHECK_THROWS_AS(Url::parse(url), Error);
}

TEST_CASE("a host name that begins like an address is read whole") {
  const Url url = Url::parse("http://me@127.0.0.1.example.com:8080/v1");

  CHECK(url.authority() == "127.0.0.1.example.com:8080");
  CHECK(url.path == "/v1");
  CHECK(Url::parse("http://10.0.0.1-a").host == "10.0.0.1-a");
}

TEST_CASE("a path joins a base URL once, before its query") {
  CHECK(with_path("https://h/v1/?api-version=1", "/chat") == "https://h/v1/chat?api-version=1");
  CHECK(with_path("https://h/v1/chat", "/chat") == "https://h/v1/chat");
}

TEST_CASE("NO_PROXY exempts whole domains, addresses and networks, and nothing that merely ends alike") {
  FakeEnvironment environment;
  environment.variables = {{"HTTPS_PROXY", "proxy.test:3128"},
                           {"no_proxy", ".Corp.test, 10.0.0.0/8,::1,one.test:8443"}};
  const auto is_proxied = [&](const char* url) { return proxy_for(Url::parse(url), environment).has_value(); };

  for (const char* url : {"https://corp.test", "https://a.corp.test", "https://10.1.2.3", "https://[::1]",
                          "https://one.test:8443", "http://x.test"}) {
    CHECK_FALSE(is_proxied(url));
  }
  for (const char* url : {"https://notcorp.test", "https://11.0.0.1", "https://one.test"}) CHECK(is_proxied(url));
}

}  // namespace
}  // namespace confab::testing
