#include "serve/front_desk.hpp"

#include <fmt/format.h>

#include <confab/text.hpp>

#include "base/error_codes.hpp"
#include "base/json_writer.hpp"
#include "config/visitors.hpp"
#include "serve/cors.hpp"

namespace confab::serve {
namespace {

/// However a path is spelled, it leads to a visitors' route exactly if it has been taken for one.
Routes::Match find_route(const Routes& routes, const server::IncomingRequest& request) {
  Routes::Match match = routes.find(request.method, request.path);
  if (match.route->pattern.starts_with(visitors_path) == request.path.starts_with(visitors_path)) return match;
  throw HttpError(404, "unknown_url", fmt::format("there is no route {} {:.200}", request.method, request.path));
}

/// A back end passes on the names that its customers chose, and one of those may happen to be an operator's.
void refuse_operators_name(Node& node, const Caller& named) {
  for (const BotService& bot : node.bots()) {
    if (named.is_operator(bot.config()))
      throw HttpError(Refusal::permission, "a service key cannot act for this user, who needs a key of their own");
  }
}

}  // namespace

Task<> FrontDesk::handle(server::Exchange& exchange) {
  Environment& environment = parts_.node.environment();
  const Time start = environment.clock().now();
  Visit visit;
  std::optional<HttpError> failure;
  const bool is_for_visitor = exchange.request().path.starts_with(visitors_path);
  bool is_confidential = false;
  try {
    co_await (is_for_visitor ? dispatch_for_visitor(exchange, visit) : dispatch(exchange, visit));
  } catch (const HttpError& error) {
    failure = error;
  } catch (const openai::FieldError& error) {
    failure.emplace(error);
  } catch (...) {
    const Error error = Error::from(std::current_exception());
    failure.emplace(error.with_message(environment.redact(error.what())));
    is_confidential = is_for_visitor;
  }
  if (failure && exchange.status() == 0) {
    const HttpError told = is_confidential ? failure_for_visitor() : *failure;
    co_await exchange.respond(told.status, told.body(), told.headers);
  }
  record(exchange, visit, std::max(environment.clock().now() - start, Duration::zero()), failure);
}

Headers FrontDesk::cors_headers_for(const server::IncomingRequest& request) const {
  if (!request.path.starts_with(visitors_path)) return cors_headers(request, origins_);
  const BotService* bot = visitors_.find_bot(request);
  return bot != nullptr ? cors_headers(request, bot->config().visitors->origins) : Headers();
}

Task<> FrontDesk::dispatch(server::Exchange& exchange, Visit& visit) {
  const server::IncomingRequest& request = exchange.request();
  parts_.keys.check_origin(request);
  if (!origins_.empty() && is_preflight(request)) {
    visit = {.route = "preflight", .is_routine = true};
    if (!is_from_one_of(request, origins_))
      throw HttpError(403, "origin_not_allowed", "the server was given no --allow-origin for this site");
    co_return co_await agree_to_preflight(exchange);
  }
  Routes::Match match = find_route(parts_.routes, request);
  visit.route = match.route->method + ' ' + match.route->pattern;
  visit.is_routine = match.route->is_public;

  Caller caller;
  if (!match.route->is_public) {
    const std::string& route = match.route->pattern;
    const bool is_for_uis = route == "/v1/chat/completions" || route.starts_with("/v1/models");
    const Caller holder = co_await parts_.keys.holder(request);
    caller = ApiKeys::caller(holder, request, is_for_uis && parts_.node.keeps_chats());
    visit.user = caller.user;
    if (holder.user == ApiKeys::anyone && route.starts_with("/confab/")) refuse_operators_name(parts_.node, caller);
    check_rate(caller.user);
  }

  Call call(parts_.node, exchange, std::move(caller), std::move(match.parameters));
  // Only a known caller gets to fill memory with a body.
  if (!match.route->is_public && !co_await exchange.read_body(match.route->check_size)) co_return;
  co_await match.route->handler(call);
  co_await exchange.end_stream();
}

Task<> FrontDesk::dispatch_for_visitor(server::Exchange& exchange, Visit& visit) {
  const server::IncomingRequest& request = exchange.request();
  const Door bot = visitors_.enter(request);
  if (is_preflight(request)) {
    visit = {.route = "preflight", .is_routine = true};
    co_return co_await agree_to_preflight(exchange);
  }
  Routes::Match match = find_route(parts_.routes, request);
  visit.route = match.route->method + ' ' + match.route->pattern;
  visit.is_routine = match.route->is_public || match.route->method == "GET";

  Caller caller = bot.caller();
  if (!match.route->is_public) {
    caller = visitors_.admit(bot, request);
    visit.user = caller.user;
    if (!co_await exchange.read_body([&bot](std::uint64_t bytes) { check_visitors_body(bot, bytes); })) co_return;
  }
  Call call(parts_.node, exchange, std::move(caller), std::move(match.parameters));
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
  const LogLevel usual = visit.is_routine && !failure ? LogLevel::debug : LogLevel::notice;
  parts_.log.write_event(is_our_fault ? LogLevel::error : usual, "request", fields.end_object().take());
}

}  // namespace confab::serve
