#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "bot/service/branches.hpp"
#include "serve/downloads.hpp"
#include "web/handlers.hpp"
#include "web/request.hpp"
#include "web/target.hpp"

namespace confab::web {
namespace {

struct EditedTurn {
  /// The user's, up to the one that is edited.
  std::vector<Message> messages;
  /// The turn that is shown before it, or 0.
  std::uint64_t after = 0;
};

Task<EditedTurn> find_edited(const Place& place, std::uint64_t number, std::optional<std::string> time,
                             std::optional<Seq> seq) {
  std::vector<TurnView> turns;
  co_await place.bot.read_turns(place.scope, number + 1, [&turns](TurnView turn) -> Task<bool> {
    turns.push_back(std::move(turn));
    co_return turns.size() < 2;
  });
  if (turns.empty() || turns.front().turn != number || (time && time != format_time(turns.front().time)))
    throw stale_target();

  EditedTurn edited{.after = turns.size() > 1 ? turns.back().turn : 0};
  for (const Message& message : turns.front().messages) {
    if (message.role() != Role::user) continue;
    edited.messages.push_back(message);
    if (!seq || seq == message.seq()) co_return edited;
  }
  throw bad_field("seq", fmt::format("must be that of a user's message in turn {}", number));
}

/// Files are sent anew, so that they are the branch's own. What was heard in a recording comes back with it.
Task<std::vector<Part>> parts_to_keep(const Place& place, const EditedTurn& edited) {
  std::vector<Part> parts;
  for (const Message& message : edited.messages) {
    for (std::size_t at = 0; at < message.parts().size(); ++at) {
      const Part& part = message.parts()[at];
      if (const auto* text = part.as<Text>()) {
        if (!text->transcribed && &message != &edited.messages.back()) parts.push_back(part);
      } else if (const auto* image = part.as<Image>(); image != nullptr && !image->url.empty()) {
        parts.push_back(part);
      } else if (const auto found =
                     co_await serve::find_file_in_message(place.bot, place.scope, message.seq(), at, true)) {
        parts.emplace_back(
            Attachment{.name = found->file.name, .bytes = found->file.bytes, .media_type = found->file.media_type});
      }
    }
  }
  co_return parts;
}

}  // namespace

Task<> post_edit(serve::Call& call, Markdown* markdown) {
  Place place(call);
  place.bot.refuse_overseer("edit a message");
  const Json body = co_await call.json();
  refuse_other_fields(body, {"id", "turn", "time", "seq", "text"});
  const Scope branch = place.bot.own(required_text(body, "id"));
  if (!body.contains("turn")) throw bad_field("turn", "is required");
  const std::uint64_t turn = read_number("turn", dump_json(body["turn"]), 1, last_seq - 1);
  std::optional<Seq> seq;
  if (body.contains("seq")) seq = read_number("seq", dump_json(body["seq"]), 1);
  std::string text = text_field(body, "text").value_or("");
  co_await place.bot.require(place.scope);

  const EditedTurn edited = co_await find_edited(place, turn, text_field(body, "time"), seq);
  std::vector<Part> parts = co_await parts_to_keep(place, edited);
  if (!is_blank(text)) parts.emplace_back(Text{std::move(text)});
  if (parts.empty()) throw bad_field("text", "is empty; write something");

  co_await branch_off(place.bot, place.scope, branch, edited.after);
  // With its id, a request that comes twice is answered once. No turn that was copied can have it.
  Prompt prompt{.to = {branch.owner, branch.conversation}, .id = "edit-" + digest(branch.conversation, 24)};
  prompt.parts = std::move(parts);
  place.scope = branch;
  co_await send_and_answer(call, markdown, place, std::move(prompt));
}

}  // namespace confab::web
