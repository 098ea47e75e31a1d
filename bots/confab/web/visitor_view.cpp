#include "web/visitor_view.hpp"

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "base/strings.hpp"
#include "bot/service/drafts.hpp"
#include "serve/relay.hpp"

namespace confab::web {
namespace {

constexpr std::size_t visitors_page_turns = 20;

/// Null if it has nothing for a visitor.
Task<Json> message_for_visitor(Markdown& markdown, Message message) {
  const bool is_theirs = message.role() == Role::user;
  std::string text;
  Json files = Json::array();
  for (std::size_t at = 0; at < message.parts().size(); ++at) {
    const Part& part = message.parts()[at];
    if (const auto* words = part.as<Text>(); words != nullptr && message.role() != Role::tool)
      text += (text.empty() ? "" : "\n\n") + words->text;
    if (const auto* file = part.as<Attachment>(); file != nullptr && file->for_user)
      files.push_back({{"part", at}, {"name", file->name}});
  }
  if (is_blank(text) && files.empty()) co_return Json();

  Json json{{"seq", message.seq()}, {"role", is_theirs ? "user" : "assistant"}, {"text", text}};
  if (message.fields().by_operator) json["operator"] = message.fields().author;
  if (!files.empty()) json["files"] = std::move(files);
  if (is_theirs) co_return json;
  Json blocks = co_await markdown.parse(std::move(text));
  json["markdown"] = std::move(blocks);
  co_return json;
}

std::string_view status_for_visitor(const TurnView& turn) {
  if (!turn.ending) return turn.is_parked ? "awaiting_approval" : "open";
  const std::optional<Error>& error = turn.ending->error;
  return error && error->refusal() == Refusal::budget ? "over_budget" : to_string(turn.ending->status);
}

Task<Json> turn_for_visitor(Markdown& markdown, TurnView turn, bool shows_drafts) {
  Json json{{"turn", turn.turn}, {"status", status_for_visitor(turn)}, {"messages", Json::array()}};
  if (turn.id) json["id"] = *turn.id;
  if (turn.handoff != Handoff::none) json["handoff"] = to_string(turn.handoff);
  for (const Message& stored : turn.messages) {
    // It is stored as it came if a filter fails on it, or refuses it.
    if (stored.fields().partial && !shows_drafts) continue;
    Json message = co_await message_for_visitor(markdown, stored);
    if (!message.is_null()) json["messages"].push_back(std::move(message));
  }
  co_return json;
}

/// Returns once the turn has ended, or the client has gone.
Task<> stream_for_visitor(serve::Call& call, Markdown& markdown, Door bot, std::shared_ptr<Progress> progress) {
  const bool shows_drafts = may_show_drafts(bot);
  std::uint64_t milestones = 0;
  std::string text;
  Json blocks = Json::array();
  while (!call.client_has_gone()) {
    if (milestones != progress->milestones) {
      milestones = progress->milestones;
      text.clear();
      blocks.clear();
      const Json turn = co_await turn_for_visitor(markdown, co_await bot.read_turn(*progress), shows_drafts);
      co_await call.write_event("turn", dump_json(turn));
    } else if (shows_drafts && text != progress->text) {
      text = progress->text;
      progress->text_is_seen = !text.empty();
      Json parsed = co_await markdown.parse(text);
      const auto changed = std::mismatch(parsed.begin(), parsed.end(), blocks.begin(), blocks.end()).first;
      const Json draft{{"keep", changed - parsed.begin()}, {"markdown", Json::array_t(changed, parsed.end())}};
      blocks = std::move(parsed);
      co_await call.write_event("draft", dump_json(draft));
      // Each draft is parsed whole, so a longer one is sent less often.
      co_await bot.environment().clock().sleep(Duration(std::min<std::size_t>(40 + text.size() / 250, 500)));
    } else if (progress->ended.is_set()) {
      co_return;
    } else {
      co_await call.wait_for(progress->changed());
    }
  }
}

}  // namespace

Task<Json> read_for_visitor(Markdown& markdown, Visitor visitor, std::optional<std::uint64_t> before,
                            std::optional<Seq> known) {
  const Seq revision = co_await visitor.bot.revision(visitor.scope);
  if (revision == known) co_return Json{{"revision", revision}};
  std::vector<Json> turns;
  const auto take = [&](TurnView turn) -> Task<bool> {
    turns.push_back(co_await turn_for_visitor(markdown, std::move(turn), may_show_drafts(visitor.bot)));
    co_return turns.size() < visitors_page_turns;
  };
  const bool has_older = revision > 0 && co_await visitor.bot.read_turns(visitor.scope, before, take);
  Json oldest = has_older ? turns.back()["turn"] : Json();
  std::ranges::reverse(turns);
  co_return Json{{"revision", revision}, {"turns", std::move(turns)}, {"before", std::move(oldest)}};
}

Task<> follow_for_visitor(serve::Call& call, Markdown& markdown) {
  const Visitor visitor(call);
  co_await call.begin_stream();
  const serve::RelayedEvent pass_on = [&call](const SseParser::Event& event) {
    return call.write_event(event.name, event.data);
  };
  serve::Pursuit pursuit;
  pursuit.here = [&](std::shared_ptr<Progress> live) -> Task<bool> {
    co_await stream_for_visitor(call, markdown, visitor.bot, std::move(live));
    co_return true;
  };
  pursuit.elsewhere = [&](std::string url) {
    return serve::relay(call, visitor.scope, std::move(url), "GET", call.target(), pass_on);
  };
  pursuit.in_store = [](bool is_open) -> Task<bool> { co_return !is_open; };
  co_await serve::pursue_turn(call, visitor.scope, std::move(pursuit));
}

}  // namespace confab::web
