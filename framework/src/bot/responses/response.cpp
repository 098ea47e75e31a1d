#include "bot/responses/response.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/quick.hpp"
#include "base/strings.hpp"
#include "engine/api/engine.hpp"
#include "log/outcome/outcome.hpp"
#include "log/transcript/api_names.hpp"
#include "log/transcript/reader.hpp"
#include "log/transcript/turn_view.hpp"
#include "log/transcript/unseen.hpp"

namespace confab::openai {
namespace {

/// More than a process can have withdrawn before it died without storing that.
constexpr std::uint64_t generations_per_recovery = 100;

}  // namespace

bool begins_reasoning(const Progress& turn, std::string_view text) {
  const auto begins = [words = trimmed(text)](std::string_view whole) {
    return !is_blank(whole) && trimmed(whole).starts_with(words);
  };
  const auto has_it = [&begins](const Record& record) {
    const auto* reply = record.as<Message>();
    const auto* first = reply != nullptr && !reply->parts().empty() ? reply->parts().front().as<Reasoning>() : nullptr;
    return first != nullptr && begins(first->text);
  };
  return begins(turn.reasoning) || std::ranges::any_of(turn.records, has_it);
}

Json usage_as_array(const Usage& usage) {
  return {usage.input_tokens, usage.cached_input_tokens, usage.output_tokens, usage.reasoning_tokens};
}

Response::Response(Scope where, Seq seq) : conversation(std::move(where)), number(seq), last(seq - 2) {}
Response::Response(const Response& other) = default;
Response::Response(Response&& other) noexcept = default;
Response::~Response() = default;

void Response::add(const Progress& running) {
  const std::vector<Record>& records = running.records;
  const auto fresh = std::ranges::upper_bound(records, last, {}, &Record::seq);
  for (auto record = fresh; record != records.end() && !has_ended; ++record) add(*record);
}

Task<> Response::read(const Door& bot) {
  RecordReader records(bot.engine().store(), bot.allowed(conversation), {.from = last + 1, .limit = 16});
  while (!has_ended && (exists() || last < number)) {
    const StoredRecord* stored = co_await records.next();
    if (stored == nullptr) break;
    add(decode_record(*stored));
  }
}

void Response::add(const Record& record) {
  const auto* annex = record.as<Annex>();
  const bool opens_one = annex != nullptr && annex->name == response_annex;
  if (exists() && (opens_one || record.as<TurnStart>() != nullptr)) {
    has_ended = true;
    return;
  }
  last = record.seq;
  updated = record.time;
  if (!exists()) {
    if (record.seq < number && record.as<TurnSettings>() != nullptr) settings = *record.as<TurnSettings>();
    if (record.seq != number || !opens_one) return;
    first = annex->from;
    request = annex->data;
    created = record.time;
    const Json data = parse_json(request);
    if (data.contains(shown_reasoning_key)) reasoning_summary = data.at(shown_reasoning_key).get<std::string>();
    const auto before = data.value("usage_before", std::array<std::int64_t, 4>());
    usage_before_ = {before[0], before[1], before[2], before[3]};
    return;
  }

  const std::optional<Delivery> delivery = std::exchange(delivery_, Delivery::of(record));
  if (delivery_) generation += delivery_->resets;
  const auto* message = record.as<Message>();
  const Message* reply = message != nullptr && message->role() == Role::assistant ? message : nullptr;
  if (reasoning_summary) add_reasoning(reply, delivery);
  if (reply != nullptr) add_reply(*reply, delivery);
  if (message != nullptr && message->role() == Role::tool) add_sent_files(*message);
  round_.push_back(record);
  if (const auto* step = record.as<Step>()) {
    usage = usage_since(usage_before_, step->usage);
    unseen = unseen_in(step->changes);
  }
  if (record.as<Parked>() != nullptr) park(record);
  if (record.as<Recovery>() != nullptr) generation += generations_per_recovery;
  if (record.as<Retraction>() != nullptr) is_retracted = true;
  if (record.as<Resumed>() != nullptr) {
    ++generation;
    awaiting.clear();
  }
  if (const auto* end = record.as<TurnEnd>()) {
    has_ended = true;
    awaiting.clear();
    ending = end->status;
    stop = end->stop;
    error = end->error;
    usage = usage_since(usage_before_, end->usage);
    unseen = unseen_in(end->changes);
  }
}

void Response::add_reasoning(const Message* reply, const std::optional<Delivery>& delivery) {
  // A stream has given the item a place, or has given that place to the text.
  if (delivery) {
    if (delivery->thinking.anchor != 0)
      output.push_back(reasoning_item(conversation.conversation, reply, delivery->thinking));
  } else if (Item item = reasoning_item(conversation.conversation, reply, {}); !item.text.empty()) {
    output.push_back(std::move(item));
  }
}

void Response::add_reply(const Message& reply, const std::optional<Delivery>& delivery) {
  round_.clear();
  if (TextOf(reply).view().empty()) return;
  output.push_back(reply_item(conversation.conversation, reply, delivery));
  output.back().cited = std::exchange(uncited_, {});
}

void Response::add_sent_files(const Message& result) {
  for (std::size_t at = 0; at < result.parts().size(); ++at) {
    const auto* file = result.parts()[at].as<Attachment>();
    const auto is_same = [file](const SentFile& sent) { return sent.file.digest == file->digest; };
    if (file == nullptr || !file->for_user || std::ranges::any_of(files, is_same)) continue;
    files.push_back({.file = *file});
    if (!is_conversation_id(conversation.conversation)) continue;
    files.back().id = file_id_of(conversation.conversation, result.seq(), at);
    uncited_.push_back(files.back());
  }
}

void Response::park(const Record& parked) {
  const Message* reply = last_reply_of(round_);
  for (const Parked::Call& call : parked.as<Parked>()->calls) {
    if (call.needs != Approval::none) {
      // The reply may be that of the response before, or erased.
      awaiting.push_back({.call = {.id = call.id}, .needs = call.needs});
    } else {
      has_ended = true;
    }
  }
  if (reply == nullptr) return;
  awaiting = awaited_calls(conversation, round_);
  for (Item& item : call_items(conversation.conversation, *reply)) {
    const auto is_the_clients = [&item](const AwaitedCall& awaited) {
      return awaited.needs == Approval::none && awaited.call.id == item.call->id;
    };
    if (std::erase_if(awaiting, is_the_clients) > 0) output.push_back(std::move(item));
  }
}

std::string_view Response::status() const {
  if (!has_ended) return awaiting.empty() ? "in_progress" : "incomplete";
  if (ending != Status::completed) return to_string(ending);
  return stop == Stop::end ? "completed" : "incomplete";
}

}  // namespace confab::openai
