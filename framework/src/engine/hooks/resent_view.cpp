#include "engine/hooks/resent_view.hpp"

#include <fmt/format.h>

#include <span>
#include <vector>

#include "log/transcript/api_names.hpp"
#include "log/transcript/operators_words.hpp"
#include "models/request/final_pass.hpp"

namespace confab {

void show_as_resent(TurnState& turn, Request& view) {
  const Conversation& conversation = *turn.conversation;
  if (!is_kept_chat(conversation.scope().conversation)) return;
  Seq first = 0;
  for (const Record& record : turn.records()) {
    if (const auto* cut = record.as<Cut>(); cut != nullptr && cut->limit == clients_limit) first = cut->first;
  }
  if (first != 0) {
    drop_before(view.messages, first);
    const std::optional<Record>& summary = conversation.window().summary;
    if (summary && summary->as<Summary>()->through < first) view.summary.clear();
    turn.note_change("confab", "left out the earlier messages that the client did not send");
  }
  // They are older than what a summary has taken out of the view.
  if (conversation.lent.empty() || !view.summary.empty()) return;
  view.messages.insert(view.messages.begin(), conversation.lent.begin(), conversation.lent.end());
  mark_imitations(std::span(view.messages).first(conversation.lent.size()), turn.bot.assembly.handoff.has_value());
  turn.note_change(
      "confab", fmt::format("added {} of the client's messages without storing them here", conversation.lent.size()));
}

}  // namespace confab
