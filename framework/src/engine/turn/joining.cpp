#include "engine/turn/joining.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/limits.hpp"
#include "engine/files/take_in.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"
#include "models/request/reply.hpp"

namespace confab {
namespace {

/// So that someone who never stops writing is answered.
constexpr std::size_t max_prompts_in_turn = 100;

/// The conversation to which the turn's messages are sent, which is another if they go aside.
Conversation& addressed(Conversation& answering) {
  Conversation* conversation = &answering;
  while (conversation->diverted_from != nullptr) conversation = conversation->diverted_from;
  return *conversation;
}

bool has_same_settings(TurnRecords turn, const Prompt& prompt) {
  const auto* settings = last_of<TurnSettings>(turn);
  if (settings == nullptr || !prompt.settings) return settings == nullptr && !prompt.settings;
  return encode_record({.body = *settings}).json == encode_record({.body = *prompt.settings}).json;
}

/// Together they stay within the limits of one message, which is what `/retry` makes of them.
bool has_room_for(const TurnState& turn, const Prompt& prompt) {
  const auto files_in = [](const std::vector<Part>& parts) {
    return static_cast<std::size_t>(
        std::ranges::count_if(parts, [](const Part& part) { return part.as<Attachment>() != nullptr; }));
  };
  const std::vector<Part>& so_far = turn.prompt.parts();
  ImageLoad images;
  images.add(turn.prompt);
  return turn.prompts.size() < max_prompts_in_turn && !images.is_too_heavy() &&
         size_in_bytes(so_far) + size_in_bytes(prompt.parts) <= limits::message_bytes &&
         files_in(so_far) + files_in(prompt.parts) <= limits::files_per_message;
}

bool may_join(const TurnState& turn, const Prompt& prompt) {
  const std::string& author = prompt.author.empty() ? prompt.to.owner : prompt.author;
  // A turn with an annex is a response of the API, whose output has no place for a user's message.
  return author == turn.prompt.fields().author && last_of<Annex>(turn.records()) == nullptr &&
         has_same_settings(turn.records(), prompt) && has_room_for(turn, prompt);
}

enum class IdClaim : std::uint8_t { free, stored, elsewhere };

/// Its sender has asked too, but maybe before another process had stored it. If the turn is on the side, a free id is
/// marked as having gone there.
Task<IdClaim> claim_id(const TurnState& turn, std::string id) {
  Store& store = *turn.bot.store;
  std::vector<Scope> passed;
  for (const Conversation* at = turn.conversation.get(); at != nullptr; at = at->diverted_from) {
    const IdUse use = co_await look_up_id(store, at->scope(), id);
    if (prompt_with_id(use.turn, id) != nullptr) co_return IdClaim::stored;
    const bool is_here = at == turn.conversation.get();
    if (is_here && use.went_aside) co_return IdClaim::elsewhere;
    if (!is_here) passed.push_back(at->scope());
  }
  for (; !passed.empty(); passed.pop_back()) {
    const std::vector<StateWrite> mark{keys::mark_id(passed.back(), id, 0)};
    co_await store.write_state(mark);
  }
  co_return IdClaim::free;
}

Commit joining_commit(const TurnState& turn, const Prompt& prompt) {
  Commit commit;
  if (prompt.id)
    commit.state.push_back(keys::mark_id(turn.conversation->scope(), *prompt.id, turn.records().front().seq));
  commit.add(Joined{prompt.id});
  commit.add(MessageFields{.parts = prompt.parts, .author = turn.prompt.fields().author, .metadata = prompt.metadata});
  return commit;
}

}  // namespace

Task<bool> Joiners::admit(TurnState& turn) {
  Conversation& line = addressed(*turn.conversation);
  const std::size_t before = admitted_.size();
  while (!line.waiting.empty() && !turn.stop->requested()) {
    const std::shared_ptr<Waiting> next = line.waiting.front();
    if (next->steering == nullptr || !may_join(turn, *next->steering)) break;

    const std::optional<std::string> id = next->steering->id;
    Commit commit = joining_commit(turn, *next->steering);
    IdClaim claim = IdClaim::free;
    const auto prepare = [&]() -> Task<> {
      if (id) claim = co_await claim_id(turn, *id);
      if (claim == IdClaim::free) co_await take_in_files(turn.bot, *turn.conversation, commit, {}, turn.span.context());
    };
    const bool has_failed = (co_await attempt(prepare())).has_value();
    if (turn.stop->requested()) break;
    // In a turn of its own, what is wrong with it fails no other message.
    if (has_failed || claim == IdClaim::elsewhere) {
      next->steering = nullptr;
      break;
    }
    stop_waiting(line, *next);
    if (claim == IdClaim::free && next->steering != nullptr) co_await store(turn, next, std::move(commit));
  }
  co_return admitted_.size() > before;
}

Task<> Joiners::store(TurnState& turn, std::shared_ptr<Waiting> next, Commit commit) {
  const std::string id = next->steering->id.value_or("");
  next->failure = co_await attempt(turn.conversation->commit(std::move(commit)));
  if (next->failure) throw Error(*next->failure);

  turn.prompts = prompts_of(turn.records());
  turn.prompt = whole_prompt_of(turn.records());
  if (next->steering != nullptr && next->listener->on_opened)
    next->listener->on_opened(turn.prompt.turn(), turn.records().front().seq);
  turn.emit(Event::Kind::steered, turn.prompts.back().text(), id);
  admitted_.push_back(std::move(next));
}

std::optional<Seq> start_of_unanswered_joiners(TurnRecords turn) {
  const Message* reply = last_reply_of(turn);
  for (const Record& record : turn) {
    if (reply != nullptr && record.seq > reply->seq() && record.as<Joined>() != nullptr) return record.seq;
  }
  return std::nullopt;
}

void Joiners::tell(const Outcome& outcome) const {
  for (const std::shared_ptr<Waiting>& one : admitted_) {
    if (one->steering != nullptr) one->outcome = joined_outcome(outcome, one->steering->id);
  }
}

}  // namespace confab
