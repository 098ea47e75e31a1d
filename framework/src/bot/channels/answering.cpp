#include "bot/channels/station.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error_codes.hpp"
#include "base/strings.hpp"
#include "bot/channels/consent.hpp"
#include "bot/channels/downloads.hpp"
#include "bot/channels/edits.hpp"
#include "bot/channels/job.hpp"
#include "bot/channels/logged_turns.hpp"
#include "bot/channels/menu.hpp"
#include "bot/channels/strangers.hpp"
#include "log/conversations/pauses.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab::channels {
namespace {

using Stage = Errand::Stage;

class Answering {
 public:
  Answering(Station& station, Job& job)
      : station_(station),
        bot_(station.host.bot()),
        job_(job),
        errand_(job.head.errand),
        owner_(station.queues.full_id(errand_.chat.id)),
        chat_state_(station.queues.state_of(errand_.chat.id)),
        place_key_("place/" + errand_.chat.topic) {}

  Task<> run() {
    const bool is_taken_up = errand_.stage != Stage::waiting;
    place_ = co_await chat_state_.get(place_key_);
    if (place_.is_null())
      place_ = {{"conversation", errand_.chat.topic.empty() ? "default" : "topic-" + errand_.chat.topic}};
    if (job_.is_quiet) co_await look_for_pause();
    if (errand_.is_post && is_taken_up && errand_.chat.room.empty()) co_await place_post();

    if (errand_.stage == Stage::commanding) {
      errand_.say("I was interrupted during that command. If it has had no effect, send it again.");
    } else if (!is_taken_up) {
      co_await begin();
    }
    if (errand_.stage == Stage::asking || errand_.stage == Stage::proceeding) {
      const std::optional<Error> failure = co_await attempt(take_turn(is_taken_up));
      if (failure && failure->code() != Errc::store_unreadable) throw Error(*failure);
      if (failure) tell_of(*failure);
    }
    if (job_.is_superseded) errand_.reply.clear();
    errand_.before.clear();
    errand_.parts.clear();
    errand_.images.clear();
    errand_.files.clear();
    co_await enter(Stage::sending);
  }

 private:
  [[nodiscard]] Address address() const { return {owner_, errand_.conversation}; }
  [[nodiscard]] bool is_from_member() const { return errand_.author != owner_; }
  [[nodiscard]] Scope scope() const { return {bot_.config().name, owner_, errand_.conversation}; }

  Task<> enter(Stage stage) {
    errand_.stage = stage;
    if (stage == Stage::asking || stage == Stage::proceeding)
      errand_.after = co_await station_.host.store().revision(scope());
    std::vector<StateWrite> writes = std::exchange(writes_, {});
    if (std::exchange(has_moved_, false)) writes.push_back(chat_state_.as_write(place_key_, place_));
    co_await station_.queues.save(job_.head, std::move(writes));
  }

  void remember(const char* field, Json value) {
    has_moved_ = has_moved_ || place_[field] != value;
    place_[field] = std::move(value);
  }

  Task<> look_for_pause() {
    const Scope current{bot_.config().name, owner_, place_.at("conversation").get<std::string>()};
    bool is_there = false;
    const auto look = [&]() -> Task<> { is_there = (co_await read_pause(station_.host.store(), current)).has_value(); };
    // Commands must work in a damaged conversation too.
    co_await attempt(look());
    job_.is_quiet = is_there;
    job_.on_change();
  }

  Task<> begin() {
    if (!job_.joins.empty()) co_return co_await begin_to_steer();
    errand_.conversation = place_.at("conversation");
    if (errand_.is_post) co_await place_post();
    remember("room", errand_.chat.room);
    if (errand_.is_post && errand_.parts.empty()) co_return;
    if (const std::optional<std::string> line = command_line_of(errand_))
      co_return co_await (errand_.kind == Errand::Kind::press ? answer_press(*line) : run_command(*line));
    if (errand_.is_post || is_from_member()) co_await consent_.step_aside();
    if (errand_.kind == Errand::Kind::edit && !co_await take_up_edit()) co_return;
    if (!errand_.is_post && is_from_member()) co_await consent_.withdraw_calls_elsewhere();

    if (!errand_.is_post && place_.contains("attach")) {
      const std::vector<Part> attached = decode_parts(place_["attach"]);
      errand_.before.insert(errand_.before.end(), attached.begin(), attached.end());
      remember("attach", Json::array());
    }
    co_await begin_to_ask();
  }

  /// The errand that it follows has found the conversation. Nothing here may wait in that one's line.
  Task<> begin_to_steer() {
    errand_.conversation = job_.joins;
    errand_.is_ahead = true;
    if (errand_.kind == Errand::Kind::edit) {
      if (!job_.edit_steers) co_return co_await note_for_model();
      mark_as_edit(errand_);
    }
    co_await begin_to_ask();
  }

  Task<> begin_to_ask() {
    if (!errand_.is_post) {
      if (std::optional<StateWrite> taken = co_await take_noted_edits(state_for_edits(), errand_))
        writes_.push_back(std::move(*taken));
    }
    co_await enter(Stage::asking);
  }

  [[nodiscard]] State state_for_edits() const { return station_.queues.state_in(scope()); }

  Task<> note_for_model() {
    const Seq revision = co_await station_.host.store().revision(scope());
    if (revision == 0 && !errand_.is_ahead) co_return;
    writes_.push_back(co_await note_edit(state_for_edits(), errand_, bot_.environment().clock().now()));
  }

  /// Returns whether it is to be answered.
  Task<bool> take_up_edit() {
    const Edited edited = co_await match_edit(station_.host.store(), scope(), errand_);
    if (edited == Edited::unheard_message) mark_as_edit(errand_);
    if (edited == Edited::acted_on)
      errand_.say("A tool has already acted on that message, so I do not answer it anew. I have noted your edit.");
    if (edited == Edited::acted_on || edited == Edited::older_message) co_await note_for_model();
    co_return edited == Edited::last_message || edited == Edited::unheard_message;
  }

  /// Safe to repeat: `/undo` is refused once that turn is no longer the last.
  Task<> undo_edited_turn() {
    co_await consent_.dismiss(address(), errand_.after);
    try {
      co_await bot_.run_command(
          {.to = address(), .line = "/undo", .author = errand_.author, .seen_turn = errand_.undoes});
    } catch (const Error& error) {
      if (is_store_fault(error) || error.code() == Errc::cancelled) throw;
    }
  }

  /// `line` has the call's whole key. The command checks who may give it.
  Task<> answer_press(std::string line) {
    const std::string key = line.substr(line.find(' ') + 1);
    errand_.seen = co_await station_.showings.read(station_.queues, errand_.chat);
    for (const Showing& one : errand_.seen) {
      if (std::ranges::count(one.keys, key) > 0) errand_.conversation = one.conversation;
    }
    const bool is_awaited = std::ranges::count(co_await consent_.waiting_calls(address()), key, &AwaitedCall::key) > 0;
    if (is_awaited) {
      co_await run_command(std::move(line));
    } else {
      errand_.say("That button does nothing any more: its call has been settled or withdrawn.");
    }
    if ((is_awaited && errand_.stage != Stage::proceeding) || errand_.message_id.empty()) co_return;
    if (station_.pace.until_message(errand_.chat.id) > Duration(0)) co_return;
    if (const auto failure = co_await attempt(station_.channel.remove_buttons(errand_.chat, errand_.message_id)))
      station_.pace.note_failure(errand_.chat.id, *failure);
  }

  Task<> place_post() {
    errand_.chat.room = place_.value("room", "");
    if (!errand_.author.empty() && !co_await is_let_in(station_, errand_.author, errand_.chat))
      throw Error(Errc::request_refused, fmt::format("{} is no longer under `allow` or paired", errand_.author));
    errand_.chat.room = co_await station_.channel.find_room(errand_.chat);
  }

  [[nodiscard]] bool is_aside() const { return errand_.conversation != place_.at("conversation").get<std::string>(); }

  Task<> run_command(std::string line) {
    const std::string word = line.substr(0, line.find_first_of(" \t\r\n"));
    const bool is_answer = word == "/approve" || word == "/deny";
    if (is_answer && is_from_member()) {
      const bool may_answer = co_await consent_.turn_to_answered_call(std::string(trimmed(line.substr(word.size()))));
      if (!may_answer) co_return;
    }
    const std::vector<std::string> shown = consent_.seen_keys();

    co_await enter(Stage::commanding);
    CommandReply reply;
    try {
      reply = co_await bot_.run_command(
          {.to = address(), .line = std::move(line), .author = errand_.author, .is_local = false, .shown = shown});
    } catch (const Error& error) {
      reply.text = error.what();
    }
    if (is_answer && !reply.proceed) {
      errand_.say(std::exchange(reply.text, {}));
      const std::vector<AwaitedCall> calls = co_await consent_.waiting_calls(address());
      if (calls.empty()) consent_.note_shown({});
      consent_.ask_about_unseen(calls);
    }
    if (word == "/help" && !has_command(bot_, "stop")) reply.text += fmt::format("\n/stop  {}", stop_help);
    errand_.say(std::move(reply.text));
    if (reply.switch_to) {
      errand_.conversation = *reply.switch_to;
      remember("conversation", *reply.switch_to);
    }
    if (!reply.attach.empty()) remember("attach", encode_parts(reply.attach));
    errand_.parts = std::move(reply.send);
    if (reply.proceed || !errand_.parts.empty()) co_await enter(reply.proceed ? Stage::proceeding : Stage::asking);
  }

  Task<> take_turn(bool is_taken_up) {
    const bool proceeds = errand_.stage == Stage::proceeding;
    job_.is_steerable = !errand_.is_post;
    if (proceeds) co_await note_parked_turn();
    if (is_taken_up && !proceeds) {
      if (co_await was_cancelled_for_edit()) job_.is_superseded = true;
      if (const std::optional<Outcome> outcome = co_await earlier_outcome()) co_return co_await conclude(*outcome);
    }
    if (is_called_off() && !proceeds) co_return;
    CommandReply rest{.proceed = proceeds, .send = co_await message_with_files(station_, job_.head, job_.may_wait)};
    // Whoever settled the call from outside takes the turn further too, and another may be parked by now.
    if (proceeds && errand_.is_post) rest.proceed = co_await station_.host.store().revision(scope()) == errand_.after;
    rest.send.insert(rest.send.begin(), errand_.before.begin(), errand_.before.end());
    if (errand_.undoes != 0) co_await undo_edited_turn();
    const auto after_proceeding = [this](std::optional<Outcome> outcome) -> Task<> {
      if (!outcome) outcome = co_await earlier_outcome();
      const bool is_closed = outcome && outcome->status != Status::awaiting_approval;
      if (errand_.is_post) {
        co_await consent_.retire_question(is_closed);
      } else {
        consent_.note_shown({});
      }
      if (is_closed) {
        co_await tell_once_of(std::move(*outcome));
      } else if (outcome) {
        tell_of(*outcome);
      }
      if (!errand_.parts.empty()) co_await enter(Stage::asking);
    };

    job_.phase = Job::Phase::ready;
    job_.on_change();
    co_await job_.go.wait();
    // A parked turn is taken up all the same, and then cancelled: its decision is stored, and must not linger.
    if (is_called_off() && !proceeds) co_return;
    std::optional<Outcome> last = co_await bot_.follow_up(rest, prompt(), listener(), after_proceeding);
    co_await (rest.send.empty() ? after_proceeding(std::move(last)) : conclude(std::move(*last)));
  }

  /// Calls of one turn that are settled outside the chat have an errand each, and all may find it closed.
  Task<> tell_once_of(Outcome outcome) {
    const std::vector<Record> turn = co_await find_turn();
    const Json mark = turn.empty() ? Json() : Json(turn.front().time.time_since_epoch().count());
    if (errand_.is_post && !mark.is_null() && place_.value("told", Json()) == mark) co_return;
    tell_of(outcome);
    remember("told", mark);
  }

  /// The edit sends all of that turn's messages again, so none of them may open another turn first.
  Task<bool> was_cancelled_for_edit() {
    if (job_.edited.empty()) co_return false;
    const std::vector<Record> turn = co_await read_turn_at(station_.host.store(), scope(), last_seq);
    const auto* end = last_of<TurnEnd>(turn);
    if (end == nullptr || end->status != Status::cancelled || prompt_with_id(turn, errand_.id) == nullptr)
      co_return false;
    co_return ids_of(turn).back() == job_.edited;
  }

  [[nodiscard]] bool is_called_off() const { return job_.is_stopped || job_.is_superseded; }

  /// It may be someone else's, and after a restart the bot may be finishing it by itself.
  Task<> note_parked_turn() {
    const std::vector<Record> turn = co_await find_turn();
    const Message* asked = prompt_of(turn);
    job_.is_steerable = errand_.parts.empty() && asked != nullptr && asked->fields().author == errand_.author;
    if (!turn.empty()) job_.turn = turn.front().turn;
  }

  [[nodiscard]] Prompt prompt() const {
    Json metadata{{"channel", station_.host.name()}, {"topic", errand_.chat.topic}, {"name", errand_.author_name}};
    if (errand_.is_post) metadata["posted"] = true;
    if (!errand_.message_id.empty()) metadata["message"] = errand_.message_id;
    if (!errand_.before.empty()) metadata["before"] = errand_.before.size();
    return {.to = address(),
            .id = errand_.id,
            .author = errand_.author,
            .metadata = dump_json(metadata),
            .steers = !errand_.is_post};
  }

  /// A draft can be taken back, so a reply that breaks off is still asked for again.
  [[nodiscard]] Listener listener() {
    // Events before the opening are those of another turn, which had to be finished first.
    const auto hear = [&job = job_](const Event& event) {
      if (job.turn != 0) job.live.hear(event);
    };
    return {.on_event = hear, .on_opened = [this](std::uint64_t turn, Seq) { note_open(turn); }, .shows_text = false};
  }

  void note_open(std::uint64_t turn) {
    job_.phase = Job::Phase::sent;
    job_.turn = turn;
    job_.live.start_afresh();
    job_.on_change();
  }

  /// A post that ran aside must not ask for approval: /approve would settle the calls of the chat's own conversation.
  Task<> conclude(Outcome outcome) {
    if (outcome.awaiting.empty() || !errand_.is_post || !is_aside()) co_return tell_of(outcome);
    co_await consent_.dismiss(address());
    tell_of(Error(Errc::refused, fmt::format("it needs approval for {}, while other calls await yours",
                                             outcome.awaiting.front().call.name)));
  }

  /// The records of the turn that the errand opened or took further, if any. One that it joined is found by its id.
  Task<std::vector<Record>> find_turn() {
    Store& store = station_.host.store();
    return errand_.stage == Stage::asking ? read_turn_opened_by(store, scope(), errand_.id, errand_.after)
                                          : read_turn_at(store, scope(), errand_.after);
  }

  /// The log is asked, not the message's id, which a rolled-back turn frees: one that crashes confab would come again
  /// for ever.
  Task<std::optional<Outcome>> earlier_outcome() {
    std::vector<Record> turn = co_await find_turn();
    std::optional<Outcome> recovered;
    if (!turn.empty() && !is_settled(turn)) {
      note_open(turn.front().turn);
      recovered = co_await bot_.resume(address(), listener());
      turn = co_await find_turn();
    }
    if (turn.empty()) co_return std::nullopt;
    if (!is_settled(turn))
      throw recovered && recovered->error ? *recovered->error : Error(Errc::store_conflict, "the turn is still open");
    Outcome outcome = recorded_outcome(scope(), turn);
    // Nothing is left of a turn that a shutdown cut short.
    if (outcome.status == Status::cancelled && last_of<Retraction>(turn) != nullptr) co_return std::nullopt;
    co_return outcome;
  }

  void tell_of(const Outcome& outcome) {
    if (outcome.error &&
        (is_store_fault(*outcome.error) || (outcome.status == Status::cancelled && bot_.engine().is_shut_down())))
      throw Error(*outcome.error);
    // The errand that opened the turn has the reply.
    if ((outcome.joined && errand_.is_ahead) || job_.is_superseded) return;
    errand_.say(outcome.text, Passage::Form::markdown);
    if (is_paused(outcome.handoff) && outcome.text.empty() && !outcome.error) errand_.say(errand_.fallback);
    errand_.reply_files.insert(errand_.reply_files.end(), outcome.files.begin(), outcome.files.end());
    if (outcome.stop == Stop::length) errand_.say("(The reply was cut at the length limit. Ask for the rest.)");
    if (outcome.stop == Stop::refusal) errand_.say("(The model declined, or the provider's filter stopped it.)");
    for (const std::string& loss : outcome.unseen) errand_.say(fmt::format("({})", loss));
    if (outcome.error && !(job_.is_stopped && outcome.status == Status::cancelled)) tell_of(*outcome.error);
    if (!outcome.awaiting.empty()) consent_.ask_about(outcome.awaiting);
  }

  void tell_of(const Error& error) {
    station_.log(LogLevel::warning, fmt::format("a turn for {} failed: {}", owner_, loggable(error)));
    errand_.say(errand_.fallback);
    errand_.say(fmt::format("I could not answer: {}", bot_.engine().presentable(error).what()));
    if (error.retryable() && !errand_.is_post && !is_aside()) errand_.say("/retry tries again.");
  }

  Station& station_;
  const Door& bot_;
  Job& job_;
  Errand& errand_;
  std::string owner_;
  State chat_state_;
  /// The conversation that this chat and topic are in, and the room that they last used.
  std::string place_key_;
  Json place_;
  bool has_moved_ = false;
  /// Stored with the next stage.
  std::vector<StateWrite> writes_;
  Consent consent_{station_, errand_, writes_};
};

}  // namespace

Task<> answer(Station& station, Job& job) {
  Answering answering(station, job);
  co_await answering.run();
}

}  // namespace confab::channels
