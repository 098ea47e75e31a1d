#include "bot/channels/drafts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "bot/channels/styled_text.hpp"

namespace confab::channels {
namespace {

/// A reply that is whole by then needs no draft.
constexpr Duration before_first_draft(400);
/// Telegram drops a draft after 30 seconds without news.
constexpr Duration between_signs_of_life = std::chrono::seconds(20);

/// Stands in a draft whose text has been withdrawn. The draft itself stays, since its key may be needed again.
StyledText blank_draft() { return {.text = "…"}; }

bool looks_the_same(const StyledText& one, const StyledText& other) {
  const auto is_same = [](const StyledText::Span& a, const StyledText::Span& b) {
    return a.style == b.style && a.begin == b.begin && a.end == b.end && a.detail == b.detail;
  };
  return one.text == other.text && std::ranges::equal(one.spans, other.spans, is_same);
}

/// Lists what the platform now calls the draft of `message`.
Task<> show_and_list(Station& station, Head& head, Outgoing message) {
  std::vector<std::string>& names = head.errand.drafts;
  station.host.check_in_charge();
  const bool is_new = message.piece == names.size();
  if (is_new) {
    names.emplace_back();
    co_await station.queues.save_drafts(head);
  }
  message.draft = names.at(message.piece);
  std::string name = message.draft;
  const auto show = [&]() -> Task<> { name = co_await station.channel.show_draft(message); };
  const std::optional<Error> failure = co_await attempt(show());
  station.pace.note_draft(message.chat.id, station.channel.draft_interval(message.chat).value_or(Duration(0)));
  if (failure) station.pace.note_failure(message.chat.id, *failure);

  names.at(message.piece) = name;
  const bool never_was =
      is_new && failure && (failure->code() == Errc::rate_limited || failure->code() == Errc::request_refused);
  if (never_was) names.pop_back();
  if (never_was || name != message.draft) co_await station.queues.save_drafts(head);
  if (failure) throw Error(*failure);
}

class Drafting {
 public:
  Drafting(Station& station, Job& job, Signal& done) : station_(station), job_(job), done_(done) {}

  Task<> run() {
    Signal& changed = job_.live.changed;
    while (!done_.is_set() && !has_news()) {
      changed.reset();
      co_await changed.wait();
    }
    co_await rest(before_first_draft);
    for (Backoff backoff = channel_backoff; !done_.is_set();) {
      const std::optional<Error> failure = co_await attempt(show_next());
      if (!failure) {
        backoff.reset();
        continue;
      }
      station_.log(LogLevel::debug, fmt::format("a draft to {} failed: {}", job_.errand().chat.id, failure->what()));
      if (!failure->retryable() || failure->code() == Errc::store_conflict) co_return;
      if (!failure->retry_after()) co_await rest(backoff.next());
    }
  }

 private:
  [[nodiscard]] bool shows_words() const { return streaming_ == Streaming::all && !is_blank(job_.live.text); }
  [[nodiscard]] bool has_news() const { return shows_words() || !job_.live.tools.empty(); }

  Task<> rest(Duration pause) {
    if (pause > Duration(0)) co_await within(station_.host.environment(), pause, [this] { return done_.wait(); });
  }

  [[nodiscard]] std::vector<StyledText> pieces() const {
    std::vector<Passage> passages;
    if (has_news()) passages = job_.errand().reply;
    if (shows_words()) passages.push_back({Passage::Form::markdown, valid_utf8(job_.live.text)});
    if (const std::set<std::string> tools(job_.live.tools.begin(), job_.live.tools.end()); !tools.empty()) {
      const std::string how_long = quiet_for_ > Duration(0) ? fmt::format(" ({})", format_duration(quiet_for_)) : "";
      passages.push_back({.text = fmt::format("Running {}…{}", fmt::join(tools, ", "), how_long)});
    }
    std::vector<StyledText> all = split(render(passages), station_.channel);
    all.resize(std::max(all.size(), job_.errand().drafts.size()), blank_draft());
    return all;
  }

  /// After a tool's name, the first words wait only as long as a whole message would.
  Task<> wait_for_pace() {
    constexpr Duration between_looks(50);
    const Pace& pace = station_.pace;
    const std::string chat = job_.errand().chat.id;
    if (shown_.empty() || has_shown_words_) co_return co_await rest(pace.until_draft(chat));
    co_await rest(pace.until_message(chat));
    while (!done_.is_set() && !shows_words() && pace.until_draft(chat) > Duration(0)) co_await rest(between_looks);
  }

  /// Brings the first piece that is out of date up to date, or waits for news.
  Task<> show_next() {
    Signal& changed = job_.live.changed;
    co_await wait_for_pace();
    if (!done_.is_set()) co_await rest(station_.pace.take_slot());
    if (done_.is_set()) co_return;
    if (changed.is_set()) quiet_for_ = {};
    changed.reset();

    const std::vector<StyledText> due = pieces();
    const auto stale = std::ranges::mismatch(due, shown_, looks_the_same).in1;
    // The word on a tool that has ended is left for a while: clearing it would delay the words that follow.
    const bool can_wait = !has_news() && !has_shown_words_ && quiet_for_ == Duration(0);
    if (stale == due.end() || can_wait) {
      if (!co_await within(station_.host.environment(), between_signs_of_life, [&changed] { return changed.wait(); }))
        quiet_for_ += between_signs_of_life;
      co_return;
    }
    const auto piece = static_cast<std::size_t>(stale - due.begin());
    has_shown_words_ = has_shown_words_ || shows_words();
    co_await show_and_list(station_, job_.head, job_.errand().message(piece, *stale));
    shown_.resize(std::max(shown_.size(), piece + 1));
    shown_[piece] = *stale;
  }

  Station& station_;
  Job& job_;
  Signal& done_;
  Streaming streaming_ = station_.streaming();
  std::vector<StyledText> shown_;
  bool has_shown_words_ = false;
  Duration quiet_for_{0};
};

}  // namespace

Task<> keep_drafting(Station& station, Job& job, Signal& done) {
  if (!station.channel.draft_interval(job.errand().chat) || station.streaming() == Streaming::none) co_return;
  Drafting drafting(station, job, done);
  co_await drafting.run();
}

Task<> replace_draft(Station& station, Head& head, Outgoing& message, bool may_wait) {
  const std::vector<std::string>& names = head.errand.drafts;
  if (message.piece >= names.size()) co_return;
  if (names[message.piece].empty()) {
    const std::optional<Error> failure =
        co_await attempt(show_and_list(station, head, head.errand.message(message.piece, message.content)));
    if (failure && failure->retryable() && (may_wait || failure->retry_after())) throw Error(*failure);
  }
  message.draft = names[message.piece];
  // Under the draft's key, the platform might take it for a repeat and drop it.
  if (message.draft.empty()) message.key += "-1";
}

Task<> withdraw_drafts(Station& station, Head& head, std::size_t first, bool may_wait) {
  const Errand& errand = head.errand;
  for (std::size_t piece = first; piece < errand.drafts.size(); ++piece) {
    Outgoing blank = errand.message(piece, blank_draft());
    co_await replace_draft(station, head, blank, may_wait);
    if (blank.draft.empty()) continue;
    const std::optional<Error> failure = co_await attempt(station.channel.withdraw_draft(errand.chat, blank.draft));
    if (failure && failure->code() != Errc::request_refused) throw Error(*failure);
  }
}

}  // namespace confab::channels
