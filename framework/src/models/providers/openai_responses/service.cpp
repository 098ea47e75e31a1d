#include "models/providers/openai_responses/service.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/backoff.hpp>
#include <set>

#include "base/async.hpp"
#include "base/limits.hpp"
#include "base/strings.hpp"
#include "models/providers/service_error.hpp"

namespace confab::openai_responses {
namespace {

constexpr std::string_view responses = "responses/";
constexpr std::string_view conversations = "conversations/";

constexpr int lock_retries = 3;
constexpr int items_per_page = 100;
/// The program waits for deletions before it exits, and what is not deleted now is tried again later.
constexpr Duration patience_for_chores = std::chrono::seconds(10);

/// An id is the service's text, and must stay one segment of a path.
std::string as_segment(std::string_view id) {
  std::string segment;
  for (const char c : id) {
    segment += is_plain_name({&c, 1}, 1) ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return segment;
}

bool is_object_of(std::string_view kind, std::string object) {
  std::erase(object, '%');
  return object.starts_with(kind) && is_plain_name(std::string_view(object).substr(kind.size()), limits::kib);
}

Task<> unless_gone(Task<> task) {
  const std::optional<Error> error = co_await attempt(std::move(task));
  if (error && error->code() != Errc::not_found) throw Error(*error);
}

Task<> without_result(Task<std::string> task) { co_await std::move(task); }

}  // namespace

std::string response_object(std::string_view id) { return std::string(responses) + as_segment(id); }
std::string conversation_object(std::string_view id) { return std::string(conversations) + as_segment(id); }

HttpRequest Service::request(std::string method, const std::string& route, std::string_view query,
                             std::string body) const {
  // The `url` option may end in this route already, which the others must not be put below.
  constexpr std::string_view first_route = "/responses";
  HttpRequest made = endpoint_.request(std::move(method), first_route, std::move(body));
  const std::size_t path_end = std::min(made.url.find('?'), made.url.size());
  made.url.replace(path_end - first_route.size(), first_route.size(), '/' + route);
  if (!query.empty()) made.url.append(made.url.find('?') == std::string::npos ? "?" : "&").append(query);
  return made;
}

Task<std::string> Service::call(HttpRequest request) const {
  if (request.body.empty()) request.idle_timeout = std::min(request.idle_timeout, patience_for_chores);
  std::string body;
  co_await when_unlocked([&]() -> Task<> {
    const auto response = co_await endpoint_.send(request);
    body = co_await response->read_all(limits::line_bytes, request.idle_timeout);
  });
  co_return body;
}

Task<> Service::when_unlocked(std::function<Task<>()> request) const {
  for (Backoff backoff(std::chrono::seconds(1), std::chrono::minutes(1));;) {
    const std::optional<Error> error = co_await attempt(request());
    if (!error) co_return;
    if (!is_conversation_locked(*error) || backoff.failures() == lock_retries) throw Error(*error);
    const Duration usual = backoff.next();
    co_await environment_.clock().sleep(std::min(usual, error->retry_after().value_or(usual)));
  }
}

Task<> Service::create_response(std::string body, bool in_conversation, EventDecoder& decoder,
                                TraceContext trace) const {
  HttpRequest post = request("POST", "responses", {}, std::move(body));
  post.is_repeatable = !in_conversation;
  co_await endpoint_.stream(std::move(post), decoder, std::move(trace));
}

Task<> Service::resume_response(std::string id, std::int64_t after, EventDecoder& decoder) const {
  HttpRequest get = request("GET", response_object(id), fmt::format("stream=true&starting_after={}", after));
  co_await endpoint_.stream(std::move(get), decoder);
}

Task<> Service::cancel_response(std::string id) const {
  co_await call(request("POST", response_object(id) + "/cancel"));
}

Task<std::string> Service::create_conversation() const {
  const std::string body = co_await call(request("POST", "conversations", {}, "{}"));
  std::string id(reader_.read(body)["id"].text());
  if (id.empty()) throw Error(Errc::bad_response, "the service made no conversation; check url, or use state: replay");
  co_return id;
}

Task<> Service::add_items(std::string conversation, std::string batch) const {
  HttpRequest post = request("POST", conversation_object(conversation) + "/items", {}, std::move(batch));
  post.is_repeatable = false;
  co_await call(std::move(post));
}

Task<std::vector<std::string>> Service::newest_item_ids(std::string object, int limit) const {
  const std::string body = co_await call(request("GET", object + "/items", fmt::format("order=desc&limit={}", limit)));
  const JsonView page = reader_.read(body);
  if (!page["data"]) throw Error(Errc::bad_response, "the service's answer is not a list of items; check url");
  std::vector<std::string> ids;
  for (const JsonView& item : page["data"].items()) ids.emplace_back(item["id"].text());
  co_return ids;
}

Task<std::string> Service::last_item_id(std::string conversation) const {
  const std::vector<std::string> ids = co_await newest_item_ids(conversation_object(conversation), 1);
  co_return ids.empty() ? std::string() : ids.front();
}

/// Newest first, so that no item is left without the reasoning or call before it.
Task<> Service::remove_items(std::string object) const {
  std::set<std::string> removed;
  while (true) {
    const std::vector<std::string> ids = co_await newest_item_ids(object, items_per_page);
    if (ids.empty()) co_return;
    for (const std::string& id : ids) {
      if (id.empty() || !removed.insert(id).second) {
        throw Error(Errc::bad_response, "the service still lists an item that it was told to delete");
      }
      co_await unless_gone(without_result(call(request("DELETE", fmt::format("{}/items/{}", object, as_segment(id))))));
    }
  }
}

Task<> Service::remove(std::string object) const {
  if (is_object_of(conversations, object)) {
    // Deleting a conversation leaves its items, and with it the only way to them.
    co_await unless_gone(remove_items(object));
  } else if (!is_object_of(responses, object)) {
    throw Error(Errc::invalid_input, fmt::format("{:?} names no response or conversation", object));
  }
  co_await unless_gone(without_result(call(request("DELETE", object))));
}

}  // namespace confab::openai_responses
