#include "serve/front_desk.hpp"

#include <fmt/format.h>

#include <confab/text.hpp>

#include "base/error_codes.hpp"
#include "base/json_writer.hpp"

namespace confab::serve {

Task<> FrontDesk::handle(server::Exchange& exchange) {
  Environment& environment = parts_.node.environment();
  const Time start = environment.clock().now();
  Visit visit;
  std::optional<HttpError> failure;
  try {
    co_await dispatch(exchange, visit);
  } catch (const HttpError& error) {
    failure = error;
  } catch (const openai::FieldError& error) {
    failure.emplace(error);
  } catch (...) {
    const Error error = Error::from(std::current_exception());
    failure.emplace(error.with_message(environment.redact(error.what())));
  }
  if (failure && exchange.status() == 0) {
    co_await exchange.respond(failure->status, failure->body(), failure->headers);
  }
  record(exchange, visit, std::max(environment.clock().now() - start, Duration::zero()), failure);
}

Task<> FrontDesk::dispatch(server::Exchange& exchange, Visit& visit) {
  const server::IncomingRequest& request = exchange.request();
  parts_.keys.check_origin(request);
  Routes::Match match = parts_.routes.find(request.method, request.path);
  visit.route = match.route->method + ' ' + match.route->pattern;
  visit.is_public = match.route->is_public;

  Caller caller;
  if (!visit.is_public) {
    const std::string& route = match.route->pattern;
    const bool is_for_uis = route == "/v1/chat/completions" || route.starts_with("/v1/models");
    caller = co_await parts_.keys.caller(request, is_for_uis && parts_.node.keeps_chats());
    visit.user = caller.user;
    check_rate(caller.user);
  }

  Call call(parts_.node, exchange, std::move(caller), std::move(match.parameters));
  // Only a known caller gets to fill memory with a body.
  if (!visit.is_public && !co_await exchange.read_body(match.route->check_size)) co_return;
  co_await match.route->handler(call);
  co_await exchange.end_stream();
}

void FrontDesk::check_rate(const std::string& user) {
  const std::optional<Duration> delay = rate_.admit(user, parts_.node.environment().clock().now());
  if (!delay) return;
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(*delay).count();
  HttpError refusal(
      429, "rate_limit_exceeded",
      fmt::format("too many requests for this user; try again in {} s, or raise the server's --requests-per-minute",
                  seconds));
  refusal.headers.emplace_back("Retry-After", std::to_string(seconds));
  throw HttpError(refusal);
}

void FrontDesk::record(const server::Exchange& exchange, const Visit& visit, Duration took,
                       const std::optional<HttpError>& failure) {
  parts_.metrics.count_request(visit.route, exchange.status(), took);
  const Environment& environment = parts_.node.environment();
  JsonWriter fields;
  fields.begin_object().field("route", visit.route);
  fields.field("path", std::string(shorten(environment.redact(exchange.request().path), 256)));
  fields.field("status", exchange.status()).field("ms", took.count());
  fields.field_if_set("user", environment.redact(visit.user));
  // A refusal's message may quote what the user wrote, which the log is not to keep.
  const bool is_our_fault = failure && failure->status >= 500;
  if (failure) fields.field("error", failure->code);
  if (is_our_fault)
    fields.field("detail", environment.redact(loggable(Error(errc_from_string(failure->code), failure->what()))));
  const LogLevel usual = visit.is_public && !failure ? LogLevel::debug : LogLevel::notice;
  parts_.log.write_event(is_our_fault ? LogLevel::error : usual, "request", fields.end_object().take());
}

}  // namespace confab::serve
