#include "web/overseeing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/async.hpp>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/strings.hpp"
#include "serve/relay.hpp"
#include "web/request.hpp"

namespace confab::web {
namespace {

constexpr std::string_view overseen_bot = "/confab/bots/{bot}/";
constexpr std::string_view overseen_conversation = "conversations/{conversation}";

/// A command's argument may be anything, so only a key is passed on, which the service replaces.
void name_command(OperatorAct& act, const Door& bot, std::string_view line) {
  line = trimmed(line);
  if (line.starts_with('/')) line.remove_prefix(1);
  const std::string_view name = line.substr(0, line.find_first_of(" \t\r\n"));
  act.action = "commanded";
  if (name == "approve" || name == "deny") {
    act.action = name == "approve" ? "approved" : "denied";
    act.detail = trimmed(line.substr(name.size()));
  } else if (std::ranges::count(bot.commands(), name, &Command::name) > 0) {
    act.detail = fmt::format("/{}", name);
  }
}

void name_read(OperatorAct& act, const serve::Call& call, std::string_view route) {
  const auto numbered = [&call](const std::string& name) { return read_number(name, call.parameter(name), 1); };
  act.only_reads = true;
  act.action = "read";
  if (route == "search") {
    act.action = "searched";
  } else if (route == "conversations") {
    act.action = "listed";
  } else if (route.ends_with("/explain") || route.ends_with("/request")) {
    act.detail =
        fmt::format("{} of turn {}", route.ends_with("/explain") ? "explanation" : "request", numbered("turn"));
  } else if (route.starts_with("/files/")) {
    act.action = "downloaded";
    act.detail = fmt::format("a file of message {}", numbered("seq"));
  } else if (route == "/download" || route == "/export") {
    act.action = "downloaded";
  } else if (act.conversation.empty()) {
    act.detail = route.substr(0, route.find("/{"));
  }
}

/// `route` is the pattern behind the bot, or behind the conversation with its slash.
Task<> name_act(OperatorAct& act, const serve::Call& call, const Door& bot, std::string_view route) {
  if (call.method() == "GET" || call.method() == "HEAD") co_return name_read(act, call, route);
  if (route == "/approvals" || route == "/commands") {
    const Json body = co_await call.json();
    if (route == "/commands") co_return name_command(act, bot, required_text(body, "line"));
    if (!body.contains("approve") || !body["approve"].is_boolean()) throw bad_field("approve", "must be true or false");
    act.action = body["approve"] == true ? "approved" : "denied";
    act.detail = trimmed(required_text(body, "key"));
  } else if (route == "/handoff") {
    act.action = text_field(co_await call.json(), "action") == "hand_back" ? "handed_back" : "took_over";
  } else if (route == "/handoff/messages") {
    act.action = "replied";
  } else if (route == "/stop") {
    act.action = "stopped";
    // Any client can send that header, so it spares no entry.
    if (serve::is_relayed(call)) act.detail = "passed on by another node";
  } else {
    act.action = call.method() == "DELETE" ? "erased" : "changed";
    if (route.starts_with('/')) route.remove_prefix(1);
    act.detail = call.method() == "PATCH" && route.empty() ? "title or pin" : route.substr(0, route.find("/{"));
  }
}

Task<> answer_for_named_user(serve::Call& call, std::string_view route, const serve::Routes::Handler& handler) {
  const std::optional<std::string> named = call.query("user");
  if (!named || named == call.caller().user) co_return co_await handler(call);

  const Door bot = call.bot(call.parameter("bot"));
  OperatorAct act{.user = *named};
  if (route.starts_with(overseen_conversation)) {
    route.remove_prefix(overseen_conversation.size());
    act.conversation = call.parameter("conversation");
  }
  require_operator(bot, act.conversation);
  if (named->empty()) throw bad_field("user", "must be a user's id; leave it out for your own conversations");
  co_await name_act(act, call, bot, route);
  const bool only_reads = act.only_reads;
  Oversight oversight = co_await oversee(bot, std::move(act));
  call.act_as(std::move(oversight.caller));
  // An entry for reading also stands for other reads, which may have succeeded.
  if (only_reads) co_return co_await handler(call);

  std::exception_ptr failure;
  std::string code;
  try {
    co_return co_await handler(call);
  } catch (const serve::HttpError& error) {
    failure = std::current_exception();
    code = error.code;
  } catch (...) {
    failure = std::current_exception();
    code = to_string(Error::from(failure).code());
  }
  // The caller must hear of the first failure, even if the store fails too.
  co_await attempt(note_failed_act(bot, std::move(oversight.entry), std::move(code)));
  std::rethrow_exception(failure);
}

}  // namespace

void let_operators_in(serve::Routes& routes) {
  routes.revise([](serve::Routes::Route& route) {
    if (route.is_public || !route.pattern.starts_with(overseen_bot)) return;
    std::string rest = route.pattern.substr(overseen_bot.size());
    if (rest.starts_with("desk/")) return;
    route.handler = [rest = std::move(rest), handler = std::move(route.handler)](serve::Call& call) {
      return answer_for_named_user(call, rest, handler);
    };
  });
}

Task<Door> open_desk(serve::Call& call, OperatorAct act) {
  const std::string& name = call.parameter("bot");
  Oversight oversight = co_await oversee(call.bot(name), std::move(act));
  call.act_as(std::move(oversight.caller));
  co_return call.bot(name);
}

}  // namespace confab::web
