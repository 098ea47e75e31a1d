#include "engine/hooks/recalling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "engine/hooks/archive.hpp"
#include "log/search/intent.hpp"

namespace confab {
namespace {

/// The messages that will be sent, even if a note of `note_bytes` makes the final pass cut the older half.
std::span<const Message> sure_to_be_sent(const TurnState& turn, const Request& view, std::size_t note_bytes) {
  const Seq first_sent = turn.cut_under(turn.model->cut_limits.back());
  const TokenScale scale = turn.scale();
  std::int64_t tokens = scale.of(view) + static_cast<std::int64_t>(note_bytes / 2);
  std::span<const Message> sent = view.messages;
  for (; !sent.empty() && sent.front().seq() < first_sent; sent = sent.subspan(1)) tokens -= scale.of(sent.front());
  return tokens > turn.proven_room.value_or(turn.model->model.room()) ? sent.subspan(sent.size() / 2) : sent;
}

/// What a request holds of the archive.
class InView {
 public:
  InView(const TurnState& turn, std::span<const Message> sent)
      : here_(turn.conversation->scope()), sent_(sent), first_(turn.prompt.seq()) {
    const std::vector<Message>& history = turn.conversation->window().history;
    for (const Message& message : sent) {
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
    std::ranges::sort(quoted_, {}, &QuoteSource::number);
  }

  [[nodiscard]] Seq first() const { return first_; }
  [[nodiscard]] bool holds(const Scope& conversation, Seq seq) const {
    if (seq >= first_ && conversation == here_) return true;
    return std::ranges::any_of(
        std::ranges::equal_range(quoted_, seq, {}, &QuoteSource::number), [&](const QuoteSource* source) {
          return source->conversation == conversation.conversation && source->owner == conversation.owner;
        });
  }
  /// Whether notes fill a window of `room` tokens so fast that its cuts would spoil the provider's cache. At four bytes
  /// to a token, they may take a fiftieth of it for each turn.
  [[nodiscard]] bool is_crowded(std::int64_t room) const {
    return recalled_bytes_ > (turns_ + 1) * static_cast<std::size_t>(room) * 4 / 50;
  }
  /// As when a fork has a copy, or a client sends its history along.
  [[nodiscard]] bool holds_text(const std::string& text) const {
    return std::ranges::any_of(sent_, [&text](const Message& message) {
      return std::ranges::any_of(message.parts(), [&text](const Part& part) {
        return part.as<Text>() != nullptr && part.as<Text>()->text == text;
      });
    });
  }

 private:
  /// Of a long message, another passage may be wanted later.
  void add(const Note& note) {
    if (!note.quotes.empty() && note.quotes.front().source.plugin.empty()) recalled_bytes_ += note.text.size();
    for (const Quote& quote : note.quotes) {
      if (quote.source.plugin.empty()) recalled_bytes_ += quote.size;
      if (quote.source.plugin.empty() && quote.form != Quote::Form::derived && quote.from == 0 &&
          quote.size < longest_whole_passage)
        quoted_.push_back(&quote.source);
    }
  }

  static constexpr std::size_t longest_whole_passage = 500;

  const Scope& here_;
  std::span<const Message> sent_;
  Seq first_;
  std::size_t turns_ = 0;
  std::size_t recalled_bytes_ = 0;
  /// Those that hold the sources of `quoted_`, which is in order of number.
  std::vector<Message> stored_;
  std::vector<const QuoteSource*> quoted_;
};

std::vector<Message> messages_before(const Message& prompt, std::span<const Message> messages) {
  constexpr std::size_t most = 4;
  std::vector<Message> earlier;
  for (auto message = messages.rbegin(); message != messages.rend() && earlier.size() < most; ++message) {
    if (message->turn() != prompt.turn() && message->role() != Role::tool && message->has<Text>())
      earlier.push_back(*message);
  }
  return earlier;
}

}  // namespace

Task<std::vector<Hit>> recall_for(TurnState& turn, const Asker& asker, const Request& view, std::size_t max_bytes) {
  std::vector<Hit> hits;
  if (has_been_sent(turn.records()) || !turn.ticket.is_null()) co_return hits;
  // The view may be made anew while this waits.
  const std::span<const Message> sure = sure_to_be_sent(turn, view, max_bytes);
  const std::vector<Message> sent(sure.begin(), sure.end());
  const InView in_view(turn, sent);
  const Cue cue{turn.prompt.text(), messages_before(turn.prompt, view.messages),
                [&in_view](const Scope& conversation, Seq seq) { return in_view.holds(conversation, seq); }};
  if (in_view.is_crowded(turn.model->model.room()) && intent_of(cue).kind != Intent::Kind::question) co_return hits;
  VisibleConversations archive(turn.bot, asker);
  const auto look = [&]() -> Task<> {
    const auto is_new = [&in_view](const std::string& text) { return !in_view.holds_text(text); };
    hits = co_await archive.recall(cue, turn.prompt.turn(), in_view.first(), is_new, max_bytes);
  };
  if (const std::optional<Error> failure = co_await attempt(look())) {
    if (failure->code() == Errc::cancelled) throw Error(*failure);
    const std::string what = fmt::format("could not recall: {}", failure->what());
    asker.remark(what);
    turn.bot.environment.log(LogLevel::warning, what);
  }
  // A passage of a long message is in view only if a note has quoted that very one.
  std::erase_if(hits, [&sent](const Hit& hit) {
    std::string escaped;
    append_json_string(escaped, hit.passage.text);
    const std::string_view quoted = std::string_view(escaped).substr(1, escaped.size() - 2);
    return hit.passage.text.size() >= 200 && std::ranges::any_of(sent, [&](const Message& message) {
             return std::ranges::any_of(message.parts(), [&](const Part& part) {
               return part.as<Note>() != nullptr && part.as<Note>()->text.find(quoted) != std::string::npos;
             });
           });
  });
  co_return hits;
}

}  // namespace confab
