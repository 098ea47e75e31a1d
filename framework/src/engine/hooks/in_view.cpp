#include "engine/hooks/in_view.hpp"

#include <algorithm>
#include <string_view>

#include "base/quick.hpp"
#include "engine/hooks/recalling.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/search/document_words.hpp"

namespace confab {
namespace {

std::span<const Message> sure_to_be_sent(const TurnState& turn, const Request& view, std::size_t note_bytes) {
  const Seq first_sent = turn.cut_under(turn.model->cut_limits.back());
  const TokenScale scale = turn.scale();
  std::int64_t tokens = scale.of(view) + static_cast<std::int64_t>(note_bytes / 2);
  std::span<const Message> sent = view.messages;
  for (; !sent.empty() && sent.front().seq() < first_sent; sent = sent.subspan(1)) tokens -= scale.of(sent.front());
  return tokens > turn.proven_room.value_or(turn.model->model.room()) ? sent.subspan(sent.size() / 2) : sent;
}

/// What joins a turn later is looked up by itself, since the words before it have been.
std::string unsent_words(const TurnState& turn) {
  const TurnRecords records = turn.records();
  const auto first = std::ranges::find(records, first_unsent(turn), &Record::seq);
  const Message unsent = whole_prompt_of(TurnRecords(first, records.end()));
  // A cue is read only at its ends.
  return excerpt(TextOf(unsent).view(), quick_bytes);
}

std::vector<Message> messages_before(const TurnState& turn, std::span<const Message> messages) {
  constexpr std::size_t most = 4;
  const Seq unsent = first_unsent(turn);
  std::vector<Message> earlier;
  for (auto message = messages.rbegin(); message != messages.rend() && earlier.size() < most; ++message) {
    const bool is_earlier = message->turn() != turn.prompt.turn() || message->seq() < unsent;
    if (is_earlier && message->role() != Role::tool && message->has<Text>()) earlier.push_back(*message);
  }
  return earlier;
}

}  // namespace

InView::InView(const TurnState& turn, const Request& view, std::size_t note_bytes)
    : here_(turn.conversation->scope()),
      cue_{unsent_words(turn), messages_before(turn, view.messages),
           [this](const Scope& conversation, Seq seq) { return holds(conversation, seq); },
           [this](const QuoteSource& passage) { return passages_.contains(passage); }},
      first_(turn.prompt.seq()) {
  const std::span<const Message> sure = sure_to_be_sent(turn, view, note_bytes);
  sent_.assign(sure.begin(), sure.end());
  const std::vector<Message>& history = turn.conversation->window().history;
  for (const Message& message : sent_) {
    for (const Attachment* file : documents_in(message)) {
      if (!file->for_user) texts_.insert(text_scope(here_, *file));
    }
    // A group's side talk is lent from another conversation, under other numbers.
    const auto stored = std::ranges::lower_bound(history, message.seq(), {}, &Message::seq);
    if (stored == history.end() || stored->seq() != message.seq() || stored->fields().time != message.fields().time)
      continue;
    first_ = std::min(first_, message.seq());
    for (const Part& part : stored_.emplace_back(*stored).parts()) {
      if (const auto* note = part.as<Note>()) add(*note);
    }
    if (stored->role() == Role::user) ++turns_;
  }
  for (const Message& own : view_of(turn.records(), false)) {
    if (own.seq() >= first_unsent(turn)) break;
    for (const Part& part : stored_.emplace_back(own).parts()) {
      if (const auto* note = part.as<Note>()) add(*note);
    }
  }
  for (const Note& note : turn.new_notes) add_passages(note.quotes);
  std::ranges::sort(quoted_, {}, &QuoteSource::number);
}

bool InView::holds(const Scope& conversation, Seq seq) const {
  if (seq >= first_ && conversation == here_) return true;
  return std::ranges::any_of(
      std::ranges::equal_range(quoted_, seq, {}, &QuoteSource::number), [&](const QuoteSource* source) {
        return source->conversation == conversation.conversation && source->owner == conversation.owner;
      });
}

bool InView::holds_text(std::string_view text) const {
  return std::ranges::any_of(sent_, [&text](const Message& message) {
    return std::ranges::any_of(message.parts(), [&text](const Part& part) {
      return part.as<Text>() != nullptr && part.as<Text>()->text == text;
    });
  });
}

bool InView::has_note_with(const std::string& passage) const {
  std::string escaped;
  append_json_string(escaped, passage);
  const std::string_view quoted = std::string_view(escaped).substr(1, escaped.size() - 2);
  return std::ranges::any_of(sent_, [quoted](const Message& message) {
    return std::ranges::any_of(message.parts(), [quoted](const Part& part) {
      return part.as<Note>() != nullptr && part.as<Note>()->text.find(quoted) != std::string::npos;
    });
  });
}

void InView::add(const Note& note) {
  // Of a long message, another passage may be wanted later.
  constexpr std::size_t longest_whole_passage = 500;
  add_passages(note.quotes);
  if (!note.quotes.empty() && note.quotes.front().source.plugin.empty()) recalled_bytes_ += note.text.size();
  for (const Quote& quote : note.quotes) {
    if (quote.source.plugin.empty()) recalled_bytes_ += quote.size;
    if (quote.source.plugin.empty() && quote.form != Quote::Form::derived && quote.from == 0 &&
        quote.size < longest_whole_passage)
      quoted_.push_back(&quote.source);
  }
}

void InView::add_passages(const std::vector<Quote>& quotes) {
  for (const Quote& quote : quotes) {
    if (is_text_scope({here_.bot, quote.source.owner, quote.source.conversation})) passages_.insert(quote.source);
  }
}

}  // namespace confab
