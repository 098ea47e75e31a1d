#pragma once

#include <cstdint>
#include <optional>

#include "serve/call.hpp"
#include "web/markdown.hpp"

/// All that a visitor is shown of a conversation. It shares no JSON with the page's routes, so that what is added there
/// never reaches a stranger unasked.
namespace confab::web {

/// The calling visitor's bot, and their one conversation with it.
struct Visitor {
  explicit Visitor(const serve::Call& call) : bot(call.bot(call.parameter("bot"))), scope(bot.own("default")) {}

  Door bot;
  Scope scope;
};

/// `{"revision","turns","before"}`, or only the first if it is `known` already.
Task<Json> read_for_visitor(Markdown& markdown, Visitor visitor, std::optional<std::uint64_t> before,
                            std::optional<Seq> known);

/// Responds with the events of the open turn, wherever it runs, until none is open.
Task<> follow_for_visitor(serve::Call& call, Markdown& markdown);

}  // namespace confab::web
