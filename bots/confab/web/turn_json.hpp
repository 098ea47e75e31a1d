#pragma once

#include "web/markdown.hpp"
#include "web/request.hpp"

/// Turns as docs/formats/web-routes.md shows them. With `markdown`, replies are parsed too.
namespace confab::web {

Json awaited_as_json(const AwaitedCall& awaited);
Task<Json> turn_as_json(Markdown* markdown, const History& bot, TurnView turn);
/// `{"turns","before"}`: the newest `limit` of `History::read_turns`, oldest first.
Task<Json> read_turn_page(Markdown* markdown, Place place, std::optional<std::uint64_t> before, std::size_t limit);
/// `{"turns","after"}`: the first `limit` of those after that turn.
Task<Json> read_later_turns(Markdown* markdown, Place place, std::uint64_t after, std::size_t limit);

}  // namespace confab::web
