#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "serve/downloads.hpp"
#include "web/following.hpp"
#include "web/handlers.hpp"
#include "web/request.hpp"
#include "web/turn_json.hpp"

namespace confab::web {
namespace {

Task<Attachment> named_file(serve::Call& call) {
  const Place place(call);
  const Seq seq = read_number("seq", call.parameter("seq"), 1);
  const std::size_t at = read_number("part", call.parameter("part"), 0);
  std::optional<Upload> found = co_await serve::find_file_in_message(place.bot, place.scope, seq, at, true);
  if (!found) throw Error(Errc::not_found, fmt::format("part {} of message {} is no image or file", at, seq));
  co_return std::move(found->file);
}

}  // namespace

Task<> get_turns(serve::Call& call, Markdown* markdown) {
  const Place place(call);
  const std::optional<std::uint64_t> before = turn_in_query(call, "before");
  const std::optional<std::uint64_t> after = turn_in_query(call, "after");
  if (before && after) throw bad_field("after", "cannot go with `before`; give one of them");
  const std::size_t limit = page_size(call);
  co_await place.bot.require(place.scope);
  const Json page = co_await (after ? read_later_turns(markdown, place, *after, limit)
                                    : read_turn_page(markdown, place, before, limit));
  co_await call.respond(200, page);
}

Task<> get_earlier_turns(serve::Call& call) {
  const Place place(call);
  const std::uint64_t before = read_number("turn", call.parameter("turn"), 1);
  co_await place.bot.require(place.scope);
  const auto ranges = co_await place.bot.turns_before(place.scope, before);
  const Json result{{"ranges", ranges}};
  co_await call.respond(200, result);
}

Task<> get_events(serve::Call& call, Markdown* markdown) {
  Place place(call);
  co_await place.bot.require(place.scope);
  co_await call.begin_stream();
  co_await follow_last_turn(call, markdown, std::move(place));
}

Task<> get_explanation(serve::Call& call) {
  const Place place(call);
  const std::uint64_t turn = read_number("turn", call.parameter("turn"), 1);
  co_await call.respond_bytes(200, "application/json", (co_await place.bot.explain(place.scope, turn)).json);
}

Task<> get_image(serve::Call& call) {
  const Attachment file = co_await named_file(call);
  // An imported image may claim any type, and some, such as SVG, can hold script.
  // None of those can hold script.
  if (!is_image_type(file.media_type)) throw Error(Errc::not_found, "that file is no PNG, JPEG, GIF or WebP image");
  co_await call.respond_bytes(200, file.media_type, *file.bytes);
}

Task<> get_file(serve::Call& call) {
  const Attachment file = co_await named_file(call);
  co_await serve::respond_with_download(call, file);
}

}  // namespace confab::web
