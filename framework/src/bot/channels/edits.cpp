#include "bot/channels/edits.hpp"

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "bot/channels/logged_turns.hpp"
#include "log/transcript/reader.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab::channels {
namespace {

constexpr std::string_view edit_mark = "[An earlier message was edited, and now reads:]\n";
constexpr std::size_t max_noted_edits = 8;
constexpr std::size_t max_noted_bytes = 16 * limits::kib;
/// How far back a group's edit looks for its message.
constexpr std::size_t searched_messages = 500;

bool is_typed(const Part& part) { return part.as<Text>() != nullptr && !part.as<Text>()->transcribed; }

std::string words_of(std::span<const Part> parts) {
  return parts.empty() || !is_typed(parts.back()) ? "" : parts.back().as<Text>()->text;
}

Json metadata_of(const Message& message) {
  return message.fields().metadata.empty() ? Json::object() : parse_json(message.fields().metadata);
}

bool is_edited_by(const Message& message, const Errand& edit) {
  return message.fields().author == edit.author && !edit.message_id.empty() &&
         metadata_of(message).value("message", Json()) == edit.message_id;
}

std::string edits_key(const Errand& errand) { return "edits/" + digest(errand.chat.topic + '\n' + errand.author, 32); }

Task<Edited> match_last_turn(Store& store, Scope conversation, Errand& edit) {
  const std::vector<Record> turn = co_await read_turn_at(store, std::move(conversation), last_seq);
  const std::vector<Message> prompts = prompts_of(turn);
  if (prompts.empty() || !is_settled(turn) || !is_edited_by(prompts.back(), edit)) co_return Edited::older_message;
  const std::vector<Part>& parts = prompts.back().parts();
  if (changes_nothing(edit, parts)) co_return Edited::nothing;
  // An operator may have read it, and must see the change.
  if (handoff_of(turn) != Handoff::none) co_return Edited::unheard_message;
  if (last_of<ToolStart>(turn) != nullptr) co_return Edited::acted_on;

  const Json count = metadata_of(prompts.back()).value("before", Json());
  const auto own = parts.begin() + std::min(count.is_number_unsigned() ? count.get<int>() : 0, int(parts.size()));
  for (const Message& prompt : std::span(prompts).first(prompts.size() - 1))
    edit.before.insert(edit.before.end(), prompt.parts().begin(), prompt.parts().end());
  edit.before.insert(edit.before.end(), parts.begin(), own);
  if (edit.may_continue) {
    edit.images.clear();
    edit.files.clear();
    std::remove_copy_if(own, parts.end(), std::inserter(edit.parts, edit.parts.begin()), is_typed);
  }
  edit.undoes = turn.front().turn;
  co_return Edited::last_message;
}

}  // namespace

Task<Edited> match_edit(Store& store, Scope conversation, Errand& edit) {
  const Edited edited = co_await match_last_turn(store, conversation, edit);
  if (edited != Edited::older_message || edit.author == conversation.owner) co_return edited;
  const std::vector<Message> recent = co_await read_messages_before(store, conversation, last_seq, searched_messages);
  const auto is_it = [&edit](const Message& message) { return is_edited_by(message, edit); };
  const bool is_known = recent.size() == searched_messages || std::ranges::any_of(recent, is_it);
  co_return is_known ? edited : Edited::unheard_message;
}

bool changes_nothing(const Errand& edit, const std::vector<Part>& parts) {
  return !has_files(edit) && words_of(edit.parts) == words_of(parts);
}

void mark_as_edit(Errand& edit) {
  edit.kind = Errand::Kind::message;
  edit.parts = {Text{std::string(edit_mark) + words_of(edit.parts)}};
}

Task<StateWrite> note_edit(State state, const Errand& edit, Time now) {
  const Json stored = co_await state.get(edits_key(edit));
  Json texts = stored.is_null() ? Json::object() : stored.at("texts");
  const Json since = stored.is_null() ? Json(now.time_since_epoch().count()) : stored.at("ages_from");
  texts.erase(edit.message_id);
  if (texts.size() == max_noted_edits) texts.erase(texts.begin());
  if (const std::string words = words_of(edit.parts); !words.empty())
    texts[edit.message_id] = excerpt(words, max_noted_bytes);
  co_return state.as_write(edits_key(edit), {{"erase_with", edit.author}, {"ages_from", since}, {"texts", texts}});
}

Task<std::optional<StateWrite>> take_noted_edits(State state, Errand& message) {
  const Json stored = co_await state.get(edits_key(message));
  if (stored.is_null()) co_return std::nullopt;
  for (const Json& text : stored.at("texts"))
    message.before.emplace_back(Text{std::string(edit_mark) + text.get<std::string>() + "\n[End of that message.]"});
  co_return state.as_write(edits_key(message), nullptr);
}

}  // namespace confab::channels
