#include "openai/events.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "openai/objects.hpp"

namespace confab::openai {
namespace {

using StepKind = OutputCursor::Step::Kind;

/// The numbers of each generation's output are this far apart, so a client's last number tells which one it saw.
constexpr std::uint64_t events_per_generation = 10'000'000;
/// `created` and `in_progress` belong to no generation.
constexpr std::uint64_t opening_events = 2;
constexpr std::size_t batch_bytes = 64 * limits::kib;
constexpr std::size_t first_words_bytes = 256;

void append_event(std::string& out, std::string_view type, std::uint64_t number,
                  const std::function<void(JsonWriter&)>& fill) {
  JsonWriter data(256);
  fill(data.begin_object().field("type", type).field("sequence_number", number));
  out.append("event: ").append(type).append("\ndata: ").append(data.end_object().take()).append("\n\n");
}

}  // namespace

std::optional<OutputCursor::Step> OutputCursor::next(const Response& response, const Progress* live) {
  const Progress* const turn = live;
  // The store can be ahead of the turn, whose draft is then among the output already.
  if (live != nullptr && (response.has_stopped() || live->latest != response.last)) live = nullptr;
  const std::uint64_t current = response.generation + (live != nullptr ? live->delivery.resets : 0);
  // It is lower only while the node that withdrew the text has yet to store that.
  if (pinned_ && *pinned_ > current && live == nullptr && !response.has_stopped()) return std::nullopt;
  generation_ = current;
  if (pinned_ && *pinned_ != current) {
    const bool is_in_text = has_begun_ && !is_in_reasoning_;
    if (*pinned_ + 1 != current || turn == nullptr || !is_in_text || !begins_reasoning(*turn, first_words_))
      return Step{StepKind::replaced};
    pinned_ = current;
    leave_item();
    return Step{StepKind::item_was_thinking, &draft_, index_};
  }
  if (index_ < response.output.size()) return next_stored(response.output[index_]);
  if (response.has_stopped()) return Step{StepKind::output_ends};
  return live != nullptr ? next_drafted(response, *live) : std::nullopt;
}

std::optional<OutputCursor::Step> OutputCursor::next_stored(const Item& item) {
  if (!item.is_reasoning) pinned_ = generation_;
  if (std::optional<Step> step = next_within(item, item.text, item.pieces, item.withdrawn)) return step;
  return end_item(item);
}

std::optional<OutputCursor::Step> OutputCursor::next_drafted(const Response& response, const Progress& live) {
  const std::string& conversation = response.conversation.conversation;
  const Delivery::Thinking& thinking = live.delivery.thinking;
  const bool is_reasoning = thinking.anchor != 0 && index_ == response.output.size();
  if (is_reasoning) {
    if (!has_begun_) draft_ = {.place = {conversation, thinking.anchor}, .is_reasoning = true};
    if (std::optional<Step> step = next_within(draft_, live.reasoning, thinking.pieces, thinking.withdrawn))
      return step;
  }
  if (live.text.empty()) return std::nullopt;
  pinned_ = generation_;
  live.text_is_seen = true;
  if (is_reasoning) {
    draft_.text = live.reasoning;
    return end_item(draft_);
  }
  if (!has_begun_) draft_ = {.place = {conversation, live.delivery.anchor}, .role = "assistant"};
  return next_within(draft_, live.text, live.delivery.pieces, 0);
}

std::optional<OutputCursor::Step> OutputCursor::next_within(const Item& item, std::string_view text,
                                                            const std::vector<std::uint32_t>& sizes,
                                                            std::size_t withdrawn) {
  if (!std::exchange(has_begun_, true)) {
    is_in_reasoning_ = item.is_reasoning;
    return Step{StepKind::item_begins, &item, index_};
  }
  if (is_in_reasoning_ != item.is_reasoning) return Step{StepKind::replaced};
  if (withdrawn > withdrawn_) {
    const std::size_t given = std::exchange(withdrawn_, withdrawn) + std::exchange(pieces_, 0);
    bytes_ = 0;
    return Step{.kind = StepKind::withdrawal, .item = &item, .index = index_, .missed = withdrawn - given};
  }
  if (pieces_ >= sizes.size()) return std::nullopt;
  const std::string_view piece = text.substr(std::min(bytes_, text.size()), sizes[pieces_++]);
  bytes_ += piece.size();
  first_words_ += piece.substr(0, first_words_bytes - first_words_.size());
  return Step{StepKind::piece, &item, index_, piece};
}

OutputCursor::Step OutputCursor::end_item(const Item& item) {
  leave_item();
  return {StepKind::item_ends, &item, index_++};
}

void OutputCursor::leave_item() {
  has_begun_ = false;
  withdrawn_ = pieces_ = bytes_ = 0;
  first_words_.clear();
}

std::string EventWriter::catch_up(const Response& response, const Progress* live) {
  if (!std::exchange(has_begun_, true)) begin(response);
  while (!is_done_ && out_.size() < batch_bytes) {
    const std::optional<OutputCursor::Step> step = cursor_.next(response, live);
    if (!step) break;
    is_done_ = step->kind == StepKind::replaced || step->kind == StepKind::output_ends;
    write(response, *step);
  }
  return std::exchange(out_, {});
}

ResponseEvents::ResponseEvents(std::optional<std::uint64_t> after) : after_(after) {
  if (after && *after >= opening_events) cursor_.pin(*after / events_per_generation);
}

std::string ResponseEvents::fail(std::string_view code, std::string_view message) {
  std::string event;
  append_event(event, "error", after_ ? *after_ + 1 : 0, [&](JsonWriter& out) {
    out.field("code", code).field("message", message).key("param").raw("null");
    // OpenAI's own streams nest it too, and its SDKs raise an exception only for that.
    out.key("error").begin_object().field("type", std::string_view("server_error")).field("code", code);
    out.field("message", message).key("param").raw("null").end_object();
  });
  return event;
}

std::uint64_t ResponseEvents::number_of(std::uint64_t count) const {
  return count + (count < opening_events ? 0 : cursor_.generation() * events_per_generation);
}

void ResponseEvents::add(std::string_view type, const std::function<void(JsonWriter&)>& fill) {
  const std::uint64_t number = number_of(count_++);
  if (after_ && number <= *after_) return;
  after_ = number;
  append_event(out_, type, number, fill);
}

void ResponseEvents::begin(const Response& response) {
  const std::string begun = response_json(response, true);
  for (const char* type : {"response.created", "response.in_progress"})
    add(type, [&](JsonWriter& out) { out.key("response").raw(begun); });
}

void ResponseEvents::write(const Response& response, const OutputCursor::Step& step) {
  if (step.kind == StepKind::item_was_thinking) {
    reopened_ = step.item->id();
    count_ = item_start_;
    return;
  }
  if (step.kind == StepKind::item_begins && step.item->id() == reopened_) {
    // The client has the two events that begin it. The later ones get the numbers that they have in any other stream.
    reopened_.clear();
    text_place_.clear();
    ++count_;
    return write_text({StepKind::piece, step.item, step.index, between_replies});
  }
  if (step.kind == StepKind::replaced || (step.kind == StepKind::item_begins && !reopened_.empty())) {
    is_done_ = true;
    out_ += fail("generation_replaced",
                 "the reply so far was withdrawn and is made anew; retrieve the response, or "
                 "stream it again from its start");
    return;
  }
  if (step.kind == StepKind::output_ends) {
    // There is no event for a cancelled response.
    add(fmt::format("response.{}", response.status() == "cancelled" ? "incomplete" : response.status()),
        [&](JsonWriter& out) { out.key("response").raw(response_json(response)); });
    return;
  }
  const auto add_item = [&](std::string_view type, bool as_begun) {
    add(type, [&](JsonWriter& out) {
      out.field("output_index", step.index).key("item").raw(item_json(*step.item, as_begun));
    });
  };
  if (step.kind == StepKind::item_begins) {
    item_start_ = count_;
    add_item("response.output_item.added", true);
  }
  if (step.item->is_reasoning) {
    write_reasoning(step);
  } else {
    step.item->call ? write_call(step) : write_text(step);
  }
  if (step.kind == StepKind::item_ends) add_item("response.output_item.done", false);
}

void ResponseEvents::write_call(const OutputCursor::Step& step) {
  if (step.kind != StepKind::item_ends) return;
  const ToolCall& call = *step.item->call;
  const auto about = [&](JsonWriter& out) -> JsonWriter& {
    return out.field("item_id", step.item->id()).field("output_index", step.index);
  };
  add("response.function_call_arguments.delta", [&](JsonWriter& out) { about(out).field("delta", call.arguments); });
  add("response.function_call_arguments.done",
      [&](JsonWriter& out) { about(out).field("name", call.name).field("arguments", call.arguments); });
}

void ResponseEvents::write_reasoning(const OutputCursor::Step& step) {
  const auto about = [&](JsonWriter& out) -> JsonWriter& {
    return out.field("item_id", step.item->id()).field("output_index", step.index).field("summary_index", 0);
  };
  const auto add_part = [&](std::string_view type, std::string_view text) {
    add(type, [&](JsonWriter& out) { about(out).key("part").raw(summary_part_json(text)); });
  };
  if (step.kind == StepKind::item_begins) {
    starts_afresh_ = false;
    add_part("response.reasoning_summary_part.added", "");
  } else if (step.kind == StepKind::withdrawal) {
    // Its pieces keep their numbers, whoever has had them.
    count_ += step.missed;
    starts_afresh_ = after_ > number_of(item_start_ + 1);
  } else if (step.kind == StepKind::item_ends) {
    const std::string text = valid_utf8(std::string(trimmed(step.item->text)));
    add("response.reasoning_summary_text.done", [&](JsonWriter& out) { about(out).field("text", text); });
    add_part("response.reasoning_summary_part.done", text);
  } else if (step.piece.empty()) {
    ++count_;
  } else {
    const std::string delta =
        std::string(std::exchange(starts_afresh_, false) ? between_replies : "").append(step.piece);
    add("response.reasoning_summary_text.delta",
        [&](JsonWriter& out) { about(out).field("delta", valid_utf8(delta)); });
  }
}

void ResponseEvents::write_text(const OutputCursor::Step& step) {
  if (step.kind == StepKind::item_begins || text_place_.empty()) {
    JsonWriter place;
    text_place_ =
        place.field("item_id", step.item->id()).field("output_index", step.index).field("content_index", 0).take();
  }
  const auto about = [this](JsonWriter& out) -> JsonWriter& { return out.raw(text_place_); };
  if (step.kind == StepKind::item_begins) {
    add("response.content_part.added", [&](JsonWriter& out) { about(out).key("part").raw(text_part_json("")); });
  } else if (step.kind == StepKind::piece) {
    add("response.output_text.delta", [&](JsonWriter& out) {
      about(out).field("delta", valid_utf8(std::string(step.piece))).raw(R"("logprobs":[])");
    });
  } else {
    const std::string& text = step.item->text;
    const std::vector<SentFile>& cited = step.item->cited;
    for (std::size_t index = 0; index < cited.size(); ++index) {
      add("response.output_text.annotation.added", [&](JsonWriter& out) {
        about(out).field("annotation_index", index).key("annotation").raw(citation_json(cited, index));
      });
    }
    add("response.output_text.done", [&](JsonWriter& out) { about(out).field("text", text).raw(R"("logprobs":[])"); });
    add("response.content_part.done",
        [&](JsonWriter& out) { about(out).key("part").raw(text_part_json(text, cited)); });
  }
}

}  // namespace confab::openai
