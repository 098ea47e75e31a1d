#include <nlohmann/json.hpp>

#include "base/scope_exit.hpp"
#include "bot/responses/placement.hpp"
#include "bot/responses/starting.hpp"
#include "openai/following.hpp"
#include "openai/item_pages.hpp"
#include "openai/objects.hpp"
#include "openai/people.hpp"
#include "openai/request.hpp"
#include "openai/routes.hpp"

namespace confab::openai {
namespace {

Task<> respond_with(serve::Call& call, const Response& response) {
  return call.respond_bytes(200, "application/json", response_json(response));
}

Task<Response> named_response(serve::Call& call) {
  std::optional<Response> response = co_await find_response(call.bots(), call.parameter("id"));
  if (!response) throw no_such("response", call.parameter("id"));
  co_return std::move(*response);
}

Task<TurnRequest> requested_response(serve::Call& call) {
  Json body = co_await call.json();
  Referred referred = co_await fill_in_references(call, body, "input");
  TurnRequest request;
  co_await call.process_body(
      [&] { request = read_response_request(std::move(body), call.header("idempotency-key"), referred.files); });
  name_person(call, request);
  if (request.is_stored) request.input.copies = std::move(referred.copies);
  co_return request;
}

/// How a request is to be answered.
struct Manner {
  bool streams = false;
  bool waits = false;
  bool is_stored = false;
};

/// Apart, so that the request is not kept while the reply streams.
Task<std::unique_ptr<Started>> start_requested_response(serve::Call& call, Manner& manner) {
  TurnRequest request = co_await requested_response(call);
  manner = {request.streams, !request.in_background, request.is_stored};
  co_return std::make_unique<Started>(co_await start_response(call.bots(), std::move(request)));
}

Task<> stream_unstored(serve::Call& call, Started& started) {
  ResponseEvents events(std::nullopt);
  co_await call.begin_stream();
  co_await stream_live_turn(call, started.response, started.live, events);
}

Task<> create_response(serve::Call& call) {
  Manner manner;
  const std::unique_ptr<Started> kept = co_await start_requested_response(call, manner);
  Started& started = *kept;
  const bool is_stored = manner.is_stored;
  // Nobody could fetch the rest of one that is not stored.
  const ScopeExit abandon([&] {
    if (!is_stored) started.live->stop->request();
  });
  if (manner.streams && !is_stored) {
    co_await stream_unstored(call, started);
  } else if (manner.streams) {
    co_await stream_response(call, started.response, started.live, std::nullopt);
  } else if (!manner.waits || co_await wait_until_stopped(call, started.response, started.live)) {
    if (manner.waits) throw_if_failed(started.response, is_stored);
    co_await respond_with(call, started.response);
  }
}

Task<> retrieve_response(serve::Call& call) {
  refuse_other_queries(call, {"stream", "starting_after"});
  const std::string stream = call.query("stream").value_or("false");
  if (stream != "true" && stream != "false") throw bad_param("stream", "must be true or false");
  const std::optional<std::uint64_t> after = query_number(call, "starting_after", 0, std::uint64_t{1} << 53U);
  if (after && stream != "true") throw bad_param("starting_after", "needs stream=true");
  Response response = co_await named_response(call);
  if (stream == "true") co_return co_await stream_response(call, response, nullptr, after);
  co_await respond_with(call, response);
}

Task<> cancel_named_response(serve::Call& call) {
  Response response = co_await named_response(call);
  co_await cancel_response(call, response);
  co_await respond_with(call, response);
}

Task<> delete_response(serve::Call& call) {
  co_await erase_response(call, call.parameter("id"));
  const Json deleted{{"id", call.parameter("id")}, {"object", "response"}, {"deleted", true}};
  co_await call.respond(200, deleted);
}

Task<> list_input_items(serve::Call& call) {
  const Response response = co_await named_response(call);
  co_await respond_with_items(call, response.conversation, response.number);
}

}  // namespace

void add_response_routes(serve::Routes& routes) {
  routes.add("POST", "/v1/responses", create_response);
  routes.add("GET", "/v1/responses/{id}", retrieve_response);
  routes.add("DELETE", "/v1/responses/{id}", delete_response);
  routes.add("POST", "/v1/responses/{id}/cancel", cancel_named_response);
  routes.add("GET", "/v1/responses/{id}/input_items", list_input_items);
}

}  // namespace confab::openai
