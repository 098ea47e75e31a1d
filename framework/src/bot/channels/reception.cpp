#include "bot/channels/station.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "base/time.hpp"
#include "bot/channels/buttons.hpp"
#include "bot/channels/quoting.hpp"
#include "bot/channels/strangers.hpp"

namespace confab::channels {
namespace {

class Reception : public Inbox {
 public:
  explicit Reception(Station& station) : station_(station), heard_until_(station.host.environment().clock().now()) {}

  [[nodiscard]] const Json& cursor() const override { return cursor_; }
  [[nodiscard]] State state() const override { return station_.queues.own_state(); }

  Task<> receive() {
    // After a failed write, only the store knows where the cursor is.
    if (!std::exchange(is_current_, false)) {
      is_behind_ = true;
      cursor_ = co_await state().get("cursor");
    }
    co_await station_.channel.receive(*this);
    is_current_ = true;
  }

  Task<> store(std::vector<Incoming> messages, Json cursor) override {
    station_.host.check_in_charge();
    // What piled up while nobody was receiving may have been sent at any time since then.
    const Time now = station_.host.environment().clock().now();
    if (!is_behind_) heard_until_ = now;
    Arrivals arrivals;
    for (Incoming& message : messages) {
      co_await admit(std::move(message), arrivals);
      if (arrivals.errands.size() == ChatQueues::max_batch) co_await queue(std::exchange(arrivals, {}));
    }
    if (cursor != cursor_) arrivals.writes.push_back(state().as_write("cursor", cursor));
    co_await queue(std::move(arrivals));
    cursor_ = std::move(cursor);
    is_behind_ = is_behind_ && messages.size() >= crowded_batch;
    if (!is_behind_) heard_until_ = now;
  }

 private:
  /// So many at once may be only a part of what has piled up.
  static constexpr std::size_t crowded_batch = 20;
  /// Apps cut a paste into pieces of about 4,000 characters, or at a line's end in the second half of that.
  static constexpr std::size_t shortest_cut_piece = 2000;

  struct Arrivals {
    std::vector<Errand> errands;
    std::vector<StateWrite> writes;
  };

  Task<> queue(Arrivals arrivals) {
    if (arrivals.errands.empty() && arrivals.writes.empty()) co_return;
    std::vector<std::string> chats;
    chats.reserve(arrivals.errands.size());
    for (const Errand& errand : arrivals.errands) chats.push_back(errand.chat.id);
    co_await station_.queues.add(std::move(arrivals.errands), std::move(arrivals.writes));
    announce(chats);
  }

  void announce(const std::vector<std::string>& chats) {
    for (const std::string& chat : chats) {
      if (const auto courier = station_.on_news.find(chat); courier != station_.on_news.end()) courier->second();
    }
    if (!chats.empty()) station_.host.queued().set();
  }

  [[nodiscard]] bool is_storable(const std::string& id) const {
    return !id.empty() && station_.queues.full_id(id).size() <= limits::id_bytes && valid_utf8(id) == id;
  }

  /// The end of a long name is kept, since it tells the kind of file.
  static void tidy(std::vector<RemoteFile>& files) {
    for (RemoteFile& file : files) {
      file.name = is_blank(file.name) ? "file" : excerpt(valid_utf8(std::move(file.name)), 255);
      file.media_type = std::string(shorten(valid_utf8(file.media_type), 255));
    }
  }

  Task<> admit(Incoming message, Arrivals& arrivals) {
    if (!is_storable(message.id) || !is_storable(message.chat.id) || !is_storable(message.sender)) {
      station_.log(LogLevel::warning, "passed over a message with a missing or overlong id");
      co_return;
    }
    // An old command must not run now, least of all an approval.
    const bool is_command = !has_files(message) && is_command_line(message.text);
    if (message.is_edit && is_command) co_return;
    const bool is_cut = !message.is_edit && !is_command && message.text.size() >= shortest_cut_piece;
    message.sender_name = shorten(valid_utf8(message.sender_name), 100);
    tidy(message.files);
    for (QuotedMessage& quotation : message.quotations) tidy(quotation.files);
    fold_quotations(message);
    const ChatQueues& queues = station_.queues;
    Errand errand{.id = queues.full_id(message.id),
                  .chat = message.chat,
                  .reply_to = std::move(message.reply_to),
                  .author = queues.full_id(message.sender)};
    if (!is_command && is_storable(message.message_id)) errand.message_id = message.message_id;
    if (!message.apology.empty()) {
      const StateWrite mark =
          queues.state_of(message.chat.id).as_write("apologized/" + digest(message.chat.room, 32), true);
      std::vector<Passage> words{{.text = std::move(message.apology)}};
      co_await tell_once(std::move(errand), std::move(words), mark, arrivals);
    } else if (!co_await is_let_in(station_, errand.author, message.chat)) {
      // Queued at once, so that their next message finds their code, but not ahead of what came before.
      co_await queue(std::exchange(arrivals, {}));
      announce(co_await meet_stranger(station_, std::move(errand), std::move(message.sender_name)));
    } else if (std::optional<std::string> line = command_of_press(message.pressed)) {
      if (!is_admission(message.pressed)) errand.kind = Errand::Kind::press;
      errand.parts.emplace_back(Text{std::move(*line)});
      arrivals.errands.push_back(std::move(errand));
    } else if (!is_blank(message.text) || has_files(message)) {
      if (message.is_edit) errand.kind = Errand::Kind::edit;
      errand.may_continue = message.may_continue || is_cut;
      if (trimmed(message.text).starts_with('/'))
        errand.seen = co_await station_.showings.read(queues, message.chat, heard_until_);
      errand.author_name = std::move(message.sender_name);
      if (!is_blank(message.text)) errand.parts.emplace_back(Text{valid_utf8(std::move(message.text))});
      errand.images = std::move(message.images);
      errand.files = std::move(message.files);
      arrivals.errands.push_back(std::move(errand));
    }
  }

  /// Does nothing if `mark` says that it has been told.
  Task<> tell_once(Errand errand, std::vector<Passage> words, StateWrite mark, Arrivals& arrivals) {
    const auto is_mark = [&](const StateWrite& write) { return write.scope == mark.scope && write.key == mark.key; };
    if (std::ranges::any_of(arrivals.writes, is_mark)) co_return;
    if (co_await station_.host.store().read_state(mark.scope, mark.key)) co_return;
    errand.stage = Errand::Stage::sending;
    errand.reply = std::move(words);
    arrivals.errands.push_back(std::move(errand));
    arrivals.writes.push_back(std::move(mark));
  }

  Station& station_;
  Json cursor_;
  bool is_current_ = false;
  bool is_behind_ = true;
  /// A message that is admitted counts as sent at this time.
  Time heard_until_;
};

}  // namespace

Task<> keep_receiving(Station& station) {
  Reception reception(station);
  Backoff backoff = channel_backoff;
  while (station.host.is_in_charge()) {
    const std::optional<Error> failure = co_await attempt(reception.receive());
    if (station.stopping.is_set()) co_return;
    if (!failure) {
      backoff.reset();
      continue;
    }
    const Duration pause = pause_after(*failure, backoff);
    station.log(failure->retryable() ? LogLevel::warning : LogLevel::error,
                fmt::format("cannot receive, and tries again in {}: {}", format_duration(pause), failure->what()));
    co_await station.host.environment().clock().sleep(pause);
  }
  station.host.queued().set();
}

}  // namespace confab::channels
