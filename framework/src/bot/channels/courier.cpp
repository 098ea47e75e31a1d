#include "bot/channels/station.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "bot/channels/drafts.hpp"
#include "bot/channels/lineup.hpp"
#include "bot/channels/styled_text.hpp"

namespace confab::channels {
namespace {

constexpr Duration between_typing_signs = std::chrono::seconds(4);
/// About two minutes.
constexpr int max_file_failures = 7;

bool is_patient(const Backoff& backoff) { return backoff.failures() < max_file_failures; }
/// A draft that cannot be found must not keep the reply back for more than seconds.
bool may_seek_draft(const Backoff& backoff) { return backoff.failures() < 4; }

Task<> keep_typing(Station& station, Chat chat, Signal& done) {
  while (!done.is_set()) {
    co_await attempt(station.channel.show_typing(chat, true));
    co_await within(station.host.environment(), between_typing_signs, [&done] { return done.wait(); });
  }
  co_await attempt(station.channel.show_typing(chat, false));
}

/// An edit may be merely noted, and a typing sign would then stay for seconds.
bool is_visibly_at_work(const Job& job) {
  const Errand& errand = job.errand();
  return job.is_under_way() && !errand.is_post && !job.is_quiet && errand.stage != Errand::Stage::sending &&
         (errand.kind != Errand::Kind::edit || job.phase != Job::Phase::preparing);
}

/// Only the job in hand shows signs of its work, so that the chat sees all in order.
Task<> await_answer(Station& station, Lineup& lineup, Job& job) {
  co_await lineup.wait_until([&job] { return job.phase == Job::Phase::done || is_visibly_at_work(job); });
  Signal done;
  TaskGroup signs(station.host.environment());
  if (is_visibly_at_work(job)) {
    signs.start_now([&] { return keep_typing(station, job.errand().chat, done); });
    signs.start_now([&] { return keep_drafting(station, job, done); });
  }
  co_await lineup.wait_until([&] { return lineup.is_answered(job); });
  done.set();
  job.live.changed.set();
  // A sign that came after the reply would stay for seconds.
  co_await signs.join();
}

/// Keeps a message from following a draft too closely. A longer wait is thrown, so that the queue is watched meanwhile.
Task<> keep_pace(Station& station, std::string chat) {
  const Duration wait = station.pace.until_message(chat);
  if (wait > Pace::gap) {
    Error error(Errc::rate_limited, "the platform has asked for a pause");
    error.set_retry_after(wait);
    throw Error(error);
  }
  if (wait > Duration(0)) co_await station.host.environment().clock().sleep(wait);
}

StyledText one_piece(const Station& station, std::string words) {
  return split(render({{.text = std::move(words)}}), station.channel).at(0);
}

/// A file must not hold up its chat for ever, as when a proxy drops large uploads. So it is given up if it still fails
/// once patience has run out, but only when the word on why gets through: in an outage that fails too.
Task<> send_reply_file(Station& station, const Errand& errand, std::size_t piece, Attachment file, bool may_wait) {
  const Door& bot = station.host.bot();
  const auto send = [&]() -> Task<> {
    const Scope conversation{bot.config().name, station.queues.full_id(errand.chat.id), errand.conversation};
    file.bytes = std::make_shared<const std::string>(co_await bot.read_file(conversation, file.digest));
    const Outgoing message = errand.message(piece, one_piece(station, is_blank(file.name) ? "file" : file.name));
    co_await station.channel.send_file(message, file);
  };
  const std::optional<Error> failure = co_await attempt(send());
  if (!failure) co_return;
  const Errc code = failure->code();
  const bool is_final = code == Errc::request_refused || code == Errc::not_found || code == Errc::too_large;
  if (!is_final && (may_wait || code == Errc::rate_limited)) throw Error(*failure);

  const std::string why = bot.engine().presentable(*failure).what();
  Outgoing word =
      errand.message(piece, one_piece(station, fmt::format("(I could not send {}: {})", dump_json(file.name), why)));
  word.key += "-0";
  co_await station.channel.send(word);
  station.log(LogLevel::warning, fmt::format("gave up on a file to {}: {}", errand.chat.id, why));
}

Task<> send_piece(Station& station, Head& head, Outgoing message, const Backoff& backoff) {
  co_await replace_draft(station, head, message, may_seek_draft(backoff));
  co_await keep_pace(station, message.chat.id);
  if (message.buttons.empty()) {
    co_await station.channel.send(message);
  } else {
    std::string id = co_await station.channel.send_with_buttons(message);
    if (head.errand.shows) head.errand.shows->message = valid_utf8(std::move(id));
  }
  if (const std::optional<Duration> interval = station.channel.draft_interval(message.chat))
    station.pace.note_message(message.chat.id, *interval);
}

Task<> send_reply(Station& station, Head& head, Backoff& backoff) {
  Errand& errand = head.errand;
  std::vector<StyledText> pieces = split(render(errand.reply), station.channel);
  const std::size_t count = pieces.size() + errand.reply_files.size();
  if (count > 0 || !errand.drafts.empty()) co_await keep_pace(station, errand.chat.id);
  if (errand.sent == 0) co_await withdraw_drafts(station, head, pieces.size(), may_seek_draft(backoff));
  while (errand.sent < count) {
    station.host.check_in_charge();
    if (errand.sent < pieces.size()) {
      Outgoing message = errand.message(errand.sent, std::move(pieces[errand.sent]));
      if (errand.sent + 1 == pieces.size() && station.channel.has_buttons()) message.buttons = errand.buttons;
      co_await send_piece(station, head, std::move(message), backoff);
    } else {
      const std::size_t file = errand.sent - pieces.size();
      // The key of a withdrawn draft is spent.
      const std::size_t piece = std::max(pieces.size(), errand.drafts.size()) + file;
      co_await send_reply_file(station, errand, piece, errand.reply_files[file], is_patient(backoff));
    }
    backoff.reset();
    if (++errand.sent < count) co_await station.queues.save(head);
  }
}

Task<> deliver(Station& station, Head& head, Backoff& backoff) {
  Errand& errand = head.errand;
  std::vector<Showing> earlier;
  if (errand.shows) earlier = co_await station.showings.read(station.queues, errand.chat);
  co_await send_reply(station, head, backoff);
  std::optional<Showings::Update> shown;
  if (errand.shows) {
    errand.shows->at = station.host.environment().clock().now();
    shown.emplace(station.showings, station.queues, errand.chat, std::move(earlier), *errand.shows);
  }
  co_await station.queues.remove(head, shown ? shown->writes : std::vector<StateWrite>());
}

/// Takes the job out of the queue, or throws and leaves it fit for another try.
Task<> run_job(Station& station, Lineup& lineup, Job& job, Backoff& backoff) {
  co_await await_answer(station, lineup, job);
  std::optional<Error> failure = std::exchange(job.failure, std::nullopt);
  if (!failure && !job.is_erased) failure = co_await attempt(deliver(station, job.head, backoff));
  job.phase = Job::Phase::idle;
  if (failure && failure->code() != Errc::request_refused) throw Error(*failure);
  if (failure || job.is_erased) co_await attempt(withdraw_drafts(station, job.head, job.errand().sent, false));
  if (failure) {
    station.log(LogLevel::warning,
                fmt::format("gave up on a message to {}: {}", job.errand().chat.id, failure->what()));
    co_await station.queues.remove(job.head);
  }
  lineup.forget(job);
}

}  // namespace

Task<> serve_chat(Station& station, std::string chat) {
  Lineup lineup(station, chat);
  Backoff backoff = channel_backoff;
  bool is_over = false;
  const auto run_next = [&]() -> Task<> {
    Job* job = co_await lineup.next(is_patient(backoff));
    is_over = job == nullptr;
    if (job != nullptr) co_await run_job(station, lineup, *job, backoff);
  };
  while (!is_over && station.host.is_in_charge()) {
    const std::optional<Error> failure = co_await attempt(run_next());
    if (!failure) {
      backoff.reset();
      continue;
    }
    const Duration pause = pause_after(*failure, backoff);
    station.log(failure->retryable() ? LogLevel::warning : LogLevel::error,
                fmt::format("a message to {} waits {}: {}", chat, format_duration(pause), failure->what()));
    co_await lineup.pause(pause);
    is_over = station.stopping.is_set();
  }
  co_await lineup.finish();
}

}  // namespace confab::channels
