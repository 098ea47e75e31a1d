#include "history_tools.hpp"

#include <date/date.h>

#include <confab/search.hpp>
#include <nlohmann/json.hpp>

namespace confab::memory {
namespace {

constexpr std::size_t shown_hits = 5;
constexpr std::size_t shown_message_bytes = 2000;
constexpr std::string_view ellipsis = "…";

Json members_for(Seq seq, Time time, Role role, bool by_operator) {
  return {{"message", seq}, {"date", date::format("%F", time)}, {"role", by_operator ? "operator" : to_string(role)}};
}

/// As JSON, so that no old text can pass for another message. `start` has the members that say where it is.
void add_line(QuotingText& lines, const Json& start, const Quotable& passage, std::string_view before,
              std::string_view after, std::string_view place = {}) {
  std::string members = dump_json(start);
  members.pop_back();
  lines.add(members);
  if (!place.empty()) lines.add(R"(,"place":")").quote_place(passage, place).add("\"");
  lines.add(R"(,"text":")").add(before).quote_in_json(passage).add(after).add("\"}\n");
}

Task<std::string> search(ToolContext& context) {
  const std::unique_ptr<Archive> archive = context.archive();
  const SearchQuery query{.text = parse_json(context.call().arguments).at("query"),
                          .match = Match::any,
                          .limit = 4 * shown_hits,
                          .waits_for_index = false};
  std::vector<Hit> hits = co_await archive->search(query);
  // The question itself would be the best hit.
  std::erase_if(hits, [&](const Hit& hit) {
    return hit.conversation == context.conversation() && hit.seq >= context.message().seq();
  });
  if (hits.empty()) co_return "No message has any of these words. Try others.";
  hits.resize(std::min(hits.size(), shown_hits));
  QuotingText lines;
  for (const Hit& hit : hits) {
    Json place = {{"conversation", hit.conversation.conversation}};
    if (hit.conversation.owner != context.conversation().owner) place["user"] = hit.conversation.owner;
    place.update(members_for(hit.seq, hit.time, hit.role, hit.by_operator));
    if (!hit.file.empty()) {
      place["file"] = hit.file;
      // Its name must not outlast the file.
      lines.derive_from(hit.passage.source);
    }
    add_line(lines, place, hit.passage, hit.passage.from > 0 ? ellipsis : "",
             hit.excerpt.ends_with(ellipsis) && !hit.passage.text.ends_with(ellipsis) ? ellipsis : "", hit.place);
  }
  co_return context.result_of(std::move(lines));
}

Task<std::string> read_around(ToolContext& context) {
  const Json arguments = parse_json(context.call().arguments);
  const Scope conversation{context.conversation().bot, arguments.value("user", context.conversation().owner),
                           arguments.at("conversation")};
  const std::unique_ptr<Archive> archive = context.archive();
  QuotingText lines;
  for (const Message& message :
       co_await archive->read_around(conversation, arguments.at("message"), arguments.value("each_side", 2))) {
    const Quotable whole = passage_of(conversation, message);
    add_line(lines, members_for(message.seq(), message.fields().time, message.role(), message.fields().by_operator),
             whole.part(0, shown_message_bytes), "", whole.text.size() > shown_message_bytes ? ellipsis : "");
  }
  co_return context.result_of(std::move(lines));
}

}  // namespace

void add_history_tools(PluginSetup& setup) {
  setup.add_tool(
      {.spec = {.name = "search_history",
                .description = "Finds messages and files of earlier conversations with this user, by their words.",
                .parameters = R"({"type": "object", "required": ["query"], "properties": {
                             "query": {"type": "string", "description": "A few telling words, and other words for them."}}})"},
       .idempotent = true,

       .run = search});
  setup.add_tool({.spec = {.name = "read_history",
                           .description = "Reads the messages around one that search_history found.",
                           .parameters = R"({"type": "object", "required": ["conversation", "message"], "properties": {
                             "conversation": {"type": "string"},
                             "message": {"type": "integer", "minimum": 1, "maximum": 1000000000000},
                             "user": {"type": "string", "description": "Only if the hit names one."},
                             "each_side": {"type": "integer", "minimum": 0, "maximum": 10}}})"},
                  .idempotent = true,
                  .run = read_around});
}

}  // namespace confab::memory
