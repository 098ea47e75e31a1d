#include "log/transcript/turn_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/strings.hpp"
#include "log/transcript/operators_words.hpp"
#include "log/transcript/unseen.hpp"

namespace confab {
namespace {

const Message* message_of(const Record& record, Role role) {
  const auto* message = record.as<Message>();
  return message != nullptr && message->role() == role ? message : nullptr;
}

/// Null unless the record announces a user's message.
const std::optional<std::string>* id_in(const Record& record) {
  if (const auto* start = record.as<TurnStart>()) return &start->id;
  return record.as<Joined>() != nullptr ? &record.as<Joined>()->id : nullptr;
}

const ToolResult* result_of(const Message& message) {
  return message.role() == Role::tool && !message.parts().empty() ? message.parts().front().as<ToolResult>() : nullptr;
}

bool is_transient(const Part& part) { return part.as<ToolCall>() != nullptr && part.as<ToolCall>()->transient; }

/// Opaque data vouches for a reply as it was, so it goes too.
Message with_lines_for_transient_calls(const Message& reply, std::set<std::string>& dropped_ids) {
  MessageFields fields = reply.fields();
  fields.opaque = {};
  for (Part& part : fields.parts) {
    part.set_opaque({});
    if (!is_transient(part)) continue;
    const ToolCall call = *part.as<ToolCall>();
    dropped_ids.insert(call.id);
    part = Text{fmt::format("[The tool {} ran; its arguments and result are not kept.]", call.name)};
  }
  return Message(std::move(fields));
}

}  // namespace

const Message* prompt_of(TurnRecords turn) {
  for (const Record& record : turn) {
    if (const Message* prompt = message_of(record, Role::user)) return prompt;
  }
  return nullptr;
}

std::vector<Message> prompts_of(TurnRecords turn) {
  std::vector<Message> prompts;
  for (const Record& record : turn) {
    if (const Message* prompt = message_of(record, Role::user)) prompts.push_back(*prompt);
  }
  return prompts;
}

Message whole_prompt_of(TurnRecords turn) {
  const std::vector<Message> prompts = prompts_of(turn);
  // An import or an erasure can leave a turn with no message of the user's.
  if (prompts.empty()) return Message(MessageFields{.seq = turn.front().seq, .turn = turn.front().turn});
  if (prompts.size() == 1) return prompts.front();
  std::vector<Part> parts;
  for (const Message& prompt : prompts) parts.insert(parts.end(), prompt.parts().begin(), prompt.parts().end());
  return prompts.front().with_parts(std::move(parts));
}

const Message* prompt_with_id(TurnRecords turn, const std::string& id) {
  bool is_next = false;
  for (const Record& record : turn) {
    if (const std::optional<std::string>* given = id_in(record)) is_next = *given == id;
    if (const Message* prompt = message_of(record, Role::user); prompt != nullptr && is_next) return prompt;
  }
  return nullptr;
}

std::vector<std::string> ids_of(TurnRecords turn) {
  std::vector<std::string> ids;
  for (const Record& record : turn) {
    const std::optional<std::string>* id = id_in(record);
    if (id != nullptr && id->has_value()) ids.push_back(**id);
  }
  return ids;
}

TurnRecords since_last_prompt(TurnRecords turn) {
  for (std::size_t at = turn.size(); at > 0; --at) {
    if (turn[at - 1].as<Joined>() != nullptr) return turn.subspan(at - 1);
  }
  return turn;
}

const Message* last_reply_of(TurnRecords turn) {
  for (auto record = turn.rbegin(); record != turn.rend(); ++record) {
    if (const Message* reply = message_of(*record, Role::assistant)) return reply;
  }
  return nullptr;
}

bool has_transient_calls(TurnRecords turn) {
  return std::ranges::any_of(turn, [](const Record& record) {
    return record.as<Message>() != nullptr && std::ranges::any_of(record.as<Message>()->parts(), is_transient);
  });
}

std::vector<Message> view_of(TurnRecords turn, bool over) {
  std::vector<Message> view;
  std::set<std::string> dropped_ids;
  // A note goes with the message that was the newest when it was made, so that what has been sent stays as it was.
  std::size_t noted = 0;
  for (const Record& record : turn) {
    if (record.as<Joined>() != nullptr) noted = view.size();
    if (const auto* note = record.as<Note>();
        note != nullptr && noted < view.size() && view[noted].role() == Role::user) {
      std::vector<Part> parts = view[noted].parts();
      parts.emplace_back(*note);
      view[noted] = view[noted].with_parts(std::move(parts));
    }
    const auto* message = record.as<Message>();
    if (message == nullptr) continue;
    if (const ToolResult* result = result_of(*message); result != nullptr && dropped_ids.erase(result->call_id) > 0)
      continue;
    const bool shrinks = over && std::ranges::any_of(message->parts(), is_transient);
    view.push_back(shrinks ? with_lines_for_transient_calls(*message, dropped_ids) : *message);
    frame_operators_words(view.back());
  }
  return view;
}

std::vector<PendingCall> pending_calls(const Scope& conversation, TurnRecords turn) {
  std::vector<PendingCall> pending;
  const Message* reply = last_reply_of(turn);
  if (reply == nullptr) return pending;
  for (const Part& part : reply->parts()) {
    const auto* call = part.as<ToolCall>();
    if (call == nullptr) continue;
    // The time tells apart conversations that had the same name.
    const std::string place =
        fmt::format("{:?}{:?}{:?}{}/{}/{}", conversation.bot, conversation.owner, conversation.conversation,
                    reply->seq(), reply->fields().time.time_since_epoch().count(), pending.size());
    pending.push_back({.call = *call, .key = digest(place, 32)});
  }
  for (const Record& record : turn) {
    if (record.seq <= reply->seq()) continue;
    if (const auto* start = record.as<ToolStart>()) {
      for (PendingCall& one : pending) {
        if (one.call.id == start->call_id) one = {one.call, start->key, true};
      }
    } else if (const auto* message = record.as<Message>(); message != nullptr && result_of(*message) != nullptr) {
      std::erase_if(pending, [id = result_of(*message)->call_id](const PendingCall& one) { return one.call.id == id; });
    }
  }
  return pending;
}

const Parked* parking_of(TurnRecords turn) {
  for (auto record = turn.rbegin(); record != turn.rend(); ++record) {
    if (const auto* parked = record->as<Parked>()) return parked;
    if (record->as<Resumed>() != nullptr || record->as<TurnEnd>() != nullptr) break;
  }
  return nullptr;
}

std::vector<AwaitedCall> awaited_calls(const Scope& conversation, TurnRecords turn) {
  std::vector<AwaitedCall> awaited;
  const Parked* parked = parking_of(turn);
  if (parked == nullptr) return awaited;
  const Message* prompt = prompt_of(turn);
  for (PendingCall& pending : pending_calls(conversation, turn)) {
    const auto entry = std::ranges::find(parked->calls, pending.call.id, &Parked::Call::id);
    if (entry == parked->calls.end()) continue;
    awaited.push_back({std::move(pending.call), std::move(pending.key), entry->needs,
                       prompt != nullptr ? prompt->fields().author : conversation.owner});
  }
  return awaited;
}

std::vector<Attachment> files_for_user(TurnRecords turn) {
  std::vector<Attachment> files;
  bool is_parked = false;
  for (const Record& record : turn) {
    if (record.as<Parked>() != nullptr) is_parked = true;
    if (is_parked && (record.as<Resumed>() != nullptr || record.as<TurnEnd>() != nullptr)) {
      files.clear();
      is_parked = false;
    }
    const Message* result = message_of(record, Role::tool);
    if (result == nullptr) continue;
    for (const Part& part : result->parts()) {
      const auto* file = part.as<Attachment>();
      if (file != nullptr && file->for_user && std::ranges::count(files, file->digest, &Attachment::digest) == 0)
        files.push_back(*file);
    }
  }
  return files;
}

Outcome make_outcome(const Scope& conversation, std::optional<std::string> id, std::uint64_t turn, const TurnEnd& end,
                     std::string text) {
  return {.conversation = conversation.conversation,
          .owner = conversation.owner,
          .id = std::move(id),
          .status = end.status,
          .text = std::move(text),
          .stop = end.stop,
          .model = end.model,
          .usage = end.usage,
          .error = end.error,
          .turn = turn,
          .unseen = unseen_in(end.changes)};
}

Outcome joined_outcome(Outcome outcome, std::optional<std::string> id) {
  outcome.id = std::move(id);
  outcome.joined = true;
  return outcome;
}

Outcome recorded_outcome(const Scope& conversation, TurnRecords turn) {
  TurnEnd end{.status = Status::awaiting_approval};
  if (const Parked* parked = parking_of(turn)) {
    end.model = parked->model;
    if (const auto* step = last_of<Step>(turn)) {
      end.usage = step->usage;
      end.changes = step->changes;
    }
  } else {
    end = *last_of<TurnEnd>(turn);
  }
  const Message* reply = last_reply_of(turn);
  Outcome outcome = make_outcome(conversation, last_of<TurnStart>(turn)->id, turn.front().turn, end,
                                 reply != nullptr ? reply->text() : "");
  outcome.awaiting = awaited_calls(conversation, turn);
  outcome.files = files_for_user(turn);
  outcome.handoff = handoff_of(turn);
  return outcome;
}

}  // namespace confab
