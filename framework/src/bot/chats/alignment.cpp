#include "bot/chats/alignment.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace confab::chats {
namespace {

using Results = std::span<const std::pair<std::string, std::string>>;

/// A stored turn also has the results of the bot's own tools, and those that the client no longer sends.
bool has_results(const Exchange& stored, Results results) {
  return std::ranges::all_of(results, [&](const auto& one) { return std::ranges::count(stored.results, one) > 0; });
}

bool has_same_prompt(const Exchange& sent, const Exchange& stored) {
  return sent.has_prompt == stored.has_prompt && sent.prompt == stored.prompt && sent.files == stored.files;
}

/// The oldest that a client sends may have lost its message.
bool is_same_exchange(const Exchange& sent, const Exchange& stored) {
  const bool is_headless = !sent.has_prompt && !sent.reply.empty() && sent.results.size() == stored.results.size();
  return (is_headless || has_same_prompt(sent, stored)) && sent.reply == stored.reply &&
         has_results(stored, sent.results);
}

/// As when it was first sent inside a template, with the passages that the client had retrieved.
bool was_wrapped(const Exchange& sent, const Exchange& stored) {
  return !sent.prompt.empty() && find_long(stored.prompt, sent.prompt) != std::string::npos;
}

/// As when the client stopped reading it, or had it continued.
bool has_same_beginning(const Exchange& sent, const Exchange& stored) {
  return !sent.reply.empty() && !stored.reply.empty() &&
         (stored.reply.starts_with(sent.reply) || sent.reply.starts_with(stored.reply));
}

bool answers_all_awaited(const Exchange& sent, const Exchange& parked) {
  if (sent.results.size() < parked.awaited.size()) return false;
  const Results earlier = Results(sent.results).first(sent.results.size() - parked.awaited.size());
  std::set<std::string> answered;
  for (const auto& [id, result] : Results(sent.results).subspan(earlier.size())) answered.insert(id);
  return answered == parked.awaited && sent.reply == parked.reply && has_results(parked, earlier);
}

/// For the last stored turn, which differs from the exchange that was sent in its place.
Alignment::Way way_past(const Exchange& last, const Exchange& sent, bool is_answered) {
  using Way = Alignment::Way;
  const bool is_same = has_same_prompt(sent, last);
  const bool is_akin = is_same || was_wrapped(sent, last);
  const bool is_other_form = is_answered && is_akin && has_same_beginning(sent, last);
  const bool is_repeated = is_same && !is_answered && has_results(last, sent.results);
  switch (last.state) {
    case Exchange::State::open:
      if (is_repeated) return Way::retry;
      return is_answered && is_akin && !sent.reply.empty() ? Way::wait : Way::fork;
    case Exchange::State::failed:
      return is_same || is_other_form ? Way::replace : Way::fork;
    case Exchange::State::completed:
      if (is_repeated && last.recovered) return Way::retry;
      return is_other_form ? Way::replace : Way::fork;
    case Exchange::State::parked:
      break;
  }
  if (!is_answered && is_same && answers_all_awaited(sent, last)) return Way::resume;
  const auto is_awaited = [&last](const auto& result) { return last.awaited.contains(result.first); };
  return (is_akin || was_wrapped(last, sent)) && std::ranges::any_of(sent.results, is_awaited) ? Way::replace
                                                                                               : Way::fork;
}

/// Notes that the held exchanges begin with this one.
void begin_at(Alignment& alignment, const Exchange& sent, const Exchange& stored) {
  alignment.has_older = stored.has_prompt && !sent.has_prompt;
  alignment.first = alignment.has_older ? stored.first_reply : stored.start;
}

}  // namespace

Task<std::optional<Alignment>> align(Store& store, std::span<const Exchange> sent, std::size_t at,
                                     ChatIndex::Place place, std::size_t most_later, bool may_be_retry) {
  Alignment alignment{.conversation = place.conversation, .begin = at, .end = at};
  alignment.revision = co_await store.revision(place.conversation);
  ExchangeReader reader(store, place.conversation, alignment.revision);
  // Newest first, so the next to compare is at the back.
  std::vector<Exchange> later;
  while (later.empty() || later.back().start > place.seq) {
    if (later.size() > most_later) co_return std::nullopt;
    std::optional<Exchange> turn = co_await reader.next();
    // The request's first try has been rolled back, and has left its conversation empty.
    if (!turn && later.empty() && at + 1 == sent.size())
      co_return Alignment{.conversation = place.conversation, .revision = alignment.revision, .first = place.seq};
    if (!turn) co_return std::nullopt;
    later.push_back(std::move(*turn));
  }

  alignment.first = later.back().start;
  for (; alignment.end + 1 < sent.size() && !later.empty(); ++alignment.end, later.pop_back()) {
    if (!is_same_exchange(sent[alignment.end], later.back())) break;
    if (alignment.end == at) begin_at(alignment, sent[at], later.back());
  }
  if (!later.empty()) {
    const bool is_answered = alignment.end + 1 < sent.size();
    alignment.way = later.size() > 1 ? Alignment::Way::fork : way_past(later.back(), sent[alignment.end], is_answered);
    alignment.amends = is_answered && alignment.way != Alignment::Way::fork;
    alignment.next = std::move(later.back());
  }

  while (!alignment.has_older) {
    const std::optional<Exchange> turn = co_await reader.next();
    if (!turn) break;
    alignment.has_older = alignment.begin == 0 || !is_same_exchange(sent[alignment.begin - 1], *turn);
    if (!alignment.has_older) begin_at(alignment, sent[--alignment.begin], *turn);
  }
  // A restart finishes a turn without the messages that were only lent to it.
  if (alignment.way == Alignment::Way::retry && (!may_be_retry || alignment.begin > 0))
    alignment.way = Alignment::Way::fork;
  if (alignment.begin == alignment.end && alignment.way == Alignment::Way::fork) co_return std::nullopt;
  co_return alignment;
}

}  // namespace confab::chats
