#include "web/visitor_routes.hpp"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "bot/service/handoff.hpp"
#include "bot/service/visitors.hpp"
#include "serve/downloads.hpp"
#include "serve/visitor_gate.hpp"
#include "web/bubble.hpp"
#include "web/request.hpp"
#include "web/visitor_view.hpp"

namespace confab::web {
namespace {

constexpr std::size_t max_visitors_id_bytes = 64;
constexpr std::size_t max_visitors_streams = 8;

Task<> get_visitors_terms(serve::Call& call) {
  const Door bot = call.bot(call.parameter("bot"));
  const VisitorRules& rules = visitor_rules(bot);
  const Json terms{{"anonymous", rules.admits_anonymous},
                   {"handoff", has_handoff(bot)},
                   {"max_message_bytes", rules.max_message_bytes}};
  co_await call.respond(200, terms);
}

Task<> post_visitors_identity(serve::Call& call) {
  const Door bot = call.bot(call.parameter("bot"));
  if (!visitor_rules(bot).admits_anonymous) throw serve::HttpError(401, "invalid_token", "sign in on the site to chat");
  const Json identity{{"token", mint_visitor(bot)}};
  co_await call.respond(200, identity);
}

Task<> get_visitors_conversation(serve::Call& call, Markdown& markdown) {
  const Visitor visitor(call);
  const std::optional<std::uint64_t> before = turn_in_query(call, "before");
  std::optional<Seq> known;
  if (const auto since = call.query("since")) known = read_number("since", *since, 0);
  const Json page = co_await read_for_visitor(markdown, visitor, before, known);
  co_await call.respond(200, page);
}

Prompt read_visitors_prompt(const Json& body, const Visitor& visitor) {
  refuse_other_fields(body, {"text", "id"});
  std::string text = required_text(body, "text");
  if (is_blank(text)) throw bad_field("text", "is empty; write something");
  if (text.size() > visitor_rules(visitor.bot).max_message_bytes) throw serve::too_long_for_visitor(visitor.bot);
  std::optional<std::string> id = text_field(body, "id");
  if (id && !is_plain_name(*id, max_visitors_id_bytes))
    throw bad_field("id", "must be 1 to 64 letters, digits, _ and -");
  return {
      .to = {visitor.scope.owner, visitor.scope.conversation}, .parts = {Text{std::move(text)}}, .id = std::move(id)};
}

/// Answers once the message is stored. Its turn goes on without the call.
Task<> post_visitors_message(serve::Call& call, Markdown& markdown, Gate& counting) {
  const Visitor visitor(call);
  Prompt prompt = read_visitors_prompt(co_await call.json(), visitor);
  {
    // Else all but one of the calls that come together would lose each round of compare-and-set.
    Gate::Ticket ticket(counting);
    co_await ticket.wait();
    if (!co_await count_visitor_message(visitor.bot))
      throw serve::HttpError(429, "daily_limit", "the chat has reached its limit for today; try again tomorrow");
  }

  struct Sent {
    Signal stored_or_refused;
    std::optional<Error> refusal;
  };
  const auto sent = std::make_shared<Sent>();
  visitor.bot.detach([bot = visitor.bot, sent, message = std::move(prompt)]() mutable -> Task<> {
    const ScopeExit end([&sent] { sent->stored_or_refused.set(); });
    Listener listener{.on_opened = [&sent](std::uint64_t, Seq) { sent->stored_or_refused.set(); }};
    const Outcome outcome = co_await bot.send(std::move(message), std::move(listener));
    if (outcome.turn == 0) sent->refusal = outcome.error;
  });
  if (!co_await call.wait_until_set(sent->stored_or_refused)) co_return;
  if (const std::optional<Error> refusal = sent->refusal) {
    if (refusal->code() != Errc::id_conflict) throw Error(*refusal);
    throw serve::HttpError(409, "id_conflict", "another message has that id; use a new one");
  }
  const Json page = co_await read_for_visitor(markdown, visitor, std::nullopt, std::nullopt);
  co_await call.respond(200, page);
}

/// How many event streams each visitor has open on this node.
using StreamCounts = std::map<Scope, std::size_t>;

Task<> get_visitors_events(serve::Call& call, Markdown& markdown, StreamCounts& counts) {
  const auto open = counts.try_emplace(Visitor(call).scope).first;
  if (open->second == max_visitors_streams) {
    throw serve::HttpError(429, "too_many_streams",
                           fmt::format("{} windows may follow a reply at once; close one", max_visitors_streams));
  }
  ++open->second;
  const ScopeExit closed([&counts, open] {
    if (--open->second == 0) counts.erase(open);
  });
  co_await follow_for_visitor(call, markdown);
}

Task<> get_visitors_file(serve::Call& call) {
  const Visitor visitor(call);
  const Seq seq = read_number("seq", call.parameter("seq"), 1);
  const std::size_t at = read_number("part", call.parameter("part"), 0);
  std::optional<Upload> found;
  if (co_await visitor.bot.revision(visitor.scope) > 0)
    found = co_await serve::find_file_in_message(visitor.bot, visitor.scope, seq, at, false);
  // Any other is part of a tool's result.
  if (!found || !found->file.for_user) throw serve::HttpError(404, "not_found", "no such file was sent to you");
  Attachment file = std::move(found->file);
  file.bytes = std::make_shared<const std::string>(co_await visitor.bot.read_file(visitor.scope, file.digest));
  co_await serve::respond_with_download(call, file);
}

}  // namespace

void add_visitor_routes(serve::Routes& routes, const std::shared_ptr<Markdown>& markdown) {
  const std::string bot = std::string(serve::visitors_path) + "{bot}";
  add_bubble_route(routes, bot + "/bubble.js");
  routes.add_public("GET", bot + "/terms", get_visitors_terms);
  routes.add_public("POST", bot + "/identity", post_visitors_identity);
  routes.add("GET", bot + "/conversation",
             [markdown](serve::Call& call) { return get_visitors_conversation(call, *markdown); });
  routes.add("POST", bot + "/messages", [markdown, counting = std::make_shared<Gate>()](serve::Call& call) {
    return post_visitors_message(call, *markdown, *counting);
  });
  routes.add("GET", bot + "/events", [markdown, counts = std::make_shared<StreamCounts>()](serve::Call& call) {
    return get_visitors_events(call, *markdown, *counts);
  });
  routes.add("GET", bot + "/files/{seq}/{part}", get_visitors_file);
}

}  // namespace confab::web
