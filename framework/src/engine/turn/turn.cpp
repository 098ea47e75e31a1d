#include "engine/turn/turn.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "base/transcribed.hpp"
#include "engine/core/advances.hpp"
#include "engine/core/bot_core.hpp"
#include "engine/files/take_in.hpp"
#include "engine/hooks/before_turn.hpp"
#include "engine/hooks/file_tools.hpp"
#include "engine/hooks/hooks.hpp"
#include "engine/hooks/own_documents.hpp"
#include "engine/hooks/turn_tools.hpp"
#include "engine/turn/joining.hpp"
#include "engine/turn/misfits.hpp"
#include "engine/turn/steps.hpp"
#include "engine/turn/turn_span.hpp"
#include "engine/window/retried_turn.hpp"
#include "log/conversations/restored_turns.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"
#include "models/request/reply.hpp"

namespace confab {
namespace {

using Occasion = BeforeSend::Occasion;

constexpr std::ptrdiff_t max_recoveries = 3;

/// The crashes since the turn was opened, or last taken out of its parking.
std::ptrdiff_t count_recoveries(TurnRecords turn) {
  std::ptrdiff_t count = 0;
  for (const Record& record : turn) {
    if (record.as<Recovery>() != nullptr) ++count;
    if (record.as<Resumed>() != nullptr) count = 0;
  }
  return count;
}

class Turn {
 public:
  Turn(BotCore& bot, std::shared_ptr<Conversation> conversation, Listener listener)
      : state_(std::make_shared<TurnState>(bot, std::move(conversation), std::move(listener))),
        id_(last_of<TurnStart>(state_->records())->id),
        counted_calls_(state_->account.calls.size()) {
    begin_turn_span(*state_);
    find_caught_calls(*state_);
    if (!bot.watch) return;
    state_->progress = std::make_shared<Progress>(scope(), state_->records(), state_->stop);
    state_->conversation->progress = state_->progress;
    bot.watch(state_->progress);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    settle_duties(*state_);
    state_->listener = {};
    state_->conversation->progress = nullptr;
    if (state_->progress) std::exchange(state_->progress, nullptr)->end();
  }

  Task<Outcome> run(Occasion occasion) {
    state_->is_unattended = occasion == Occasion::recovery &&
                            ids_of(state_->records()).size() < std::max<std::size_t>(state_->prompts.size(), 1);
    if (const std::optional<Error> error = co_await attempt(converse(occasion))) co_await fail(*error, true);
    co_return outcome();
  }

  Task<Outcome> dismiss(std::string why) {
    co_await fail(Error(Errc::cancelled, why), true);
    co_return outcome();
  }

  /// Plugins get one chance to see the failure, since one of them may be what crashes.
  Task<Outcome> give_up(bool with_hooks) {
    state_->is_retracted = !with_hooks && last_of<ToolStart>(state_->records()) == nullptr;
    co_await fail(Error(Errc::crash_loop, fmt::format("confab crashed in this turn, and in all {} tries to finish it; "
                                                      "look for a plugin or tool that the message brings down",
                                                      max_recoveries)),
                  with_hooks);
    co_return outcome();
  }

  void announce_opening(Seq start) const {
    if (state_->listener.on_opened) state_->listener.on_opened(state_->prompt.turn(), start);
  }
  void announce_recovery() const { state_->emit(Event::Kind::recovering, state_->prompt.text()); }

 private:
  /// This frame lives while the reply streams, in thousands of turns at once. So each step has a frame of its own.
  Task<> converse(Occasion occasion) {
    if (!co_await prepare(occasion)) co_return;
    for (; co_await make_way(occasion); occasion = Occasion::tool_round) {
      Reply reply = co_await ask(*state_, occasion);
      if (!co_await take_reply(reply)) co_return;
    }
  }

  // These three return whether the turn goes on.

  Task<bool> prepare(Occasion occasion) {
    TurnState& turn = *state_;
    if (occasion != Occasion::tool_round && last_of<Step>(turn.records()) == nullptr) {
      if (turn.prompt.has<Image>() && !turn.bot.assembly.before_turn.empty()) co_await read_prompt();
      if (std::optional<EarlyEnd> end = co_await run_before_turn(turn)) {
        co_await close_early(std::move(*end));
        co_return false;
      }
    }
    co_await turn.bot.assembly.tools.refresh(turn.bot.environment, turn.bot.supervisor, turn.stop.get());
    co_await find_turn_tools(turn);
    co_await refresh_documents(turn);
    co_await read_prompt();
    if (occasion == Occasion::recovery) turn.is_restored = co_await has_restored_turn(*turn.bot.store, scope());
    co_return true;
  }

  /// All that comes before a model call.
  Task<bool> make_way(Occasion& occasion) {
    TurnState& turn = *state_;
    if (std::vector<Parked::Call> waiting = co_await run_pending_calls(turn); !waiting.empty()) {
      co_await park(std::move(waiting));
      co_return false;
    }
    if (std::optional<EarlyEnd> end = end_if_paused(turn)) {
      co_await close_early(std::move(*end));
      co_return false;
    }
    check_step_limit();
    if (occasion == Occasion::recovery) co_await load_ticket(turn);
    // A reply that is picked up answers the request as it was.
    if (turn.ticket.is_null() && co_await joiners_.admit(turn)) {
      co_await read_prompt();
      if (occasion == Occasion::tool_round) occasion = Occasion::first_call;
    }
    co_return true;
  }

  Task<bool> take_reply(Reply& reply) {
    std::optional<MessageFields> message = co_await review(std::move(reply));
    if (!message) co_return true;
    if (!has_calls(message->parts)) {
      co_await close(with_reply(std::move(*message)));
      co_return false;
    }
    co_await store_round(std::move(*message));
    co_return true;
  }

  Task<> read_prompt() {
    TurnState& turn = *state_;
    turn.whole_prompt = turn.prompt;
    if (turn.prompt.has<Image>()) turn.whole_prompt = co_await with_image_data(*turn.bot.store, scope(), turn.prompt);
    if (std::ranges::any_of(turn.prompt.parts(), is_transcribed)) turn.note_change("confab", "transcribed a recording");
  }

  void check_step_limit() const {
    const int limit = state_->bot.config.max_steps;
    if (count_tool_rounds(state_->records()) < limit) return;
    throw Error(
        Errc::too_many_steps,
        fmt::format("the model was still calling tools after {} steps; raise max_steps if it needs more", limit));
  }

  /// Lets the plugins at the reply, and makes what the listener has seen agree with the result. Nothing if it does
  /// not fit what was asked for, and is to be asked for again.
  Task<std::optional<MessageFields>> review(Reply reply) {
    TurnState& turn = *state_;
    prepare_reply(reply);
    try {
      reply = co_await run_after_receive(turn, std::move(reply));
    } catch (const Error&) {
      // The hook that failed may be the one that should have censored it.
      turn.on_reset();
      throw;
    }
    if (std::optional<Step> misfit = step_if_misfit(turn, reply)) {
      Commit commit;
      commit.add(std::move(*misfit));
      co_await end_step(std::move(commit));
      co_return std::nullopt;
    }
    keep_readings_to_their_turn(turn, reply.parts);
    turn.account.stop = reply.stop;
    std::string text = valid_utf8(reply.text());
    if (text != turn.streamed) {
      if (!turn.streamed.empty()) turn.on_reset();
      if (!text.empty()) turn.on_text(text);
    }
    if (is_blank(text) && !has_calls(reply.parts)) throw empty_reply(reply.stop);
    co_return storable_reply(std::move(reply));
  }

  static Error empty_reply(Stop stop) {
    if (stop == Stop::end) return {Errc::empty_reply, "the model's reply was empty; try again"};
    Error error(Errc::empty_reply, stop == Stop::length
                                       ? "the model ran out of tokens before it said anything; raise max_output"
                                       : "the provider's filter withheld the reply; try other words");
    error.set_retryable(false);
    return error;
  }

  /// For a turn whose front end keeps an annex, and so may have to give the same stream again.
  void add_delivery(Commit& commit, std::string_view stored_text) const {
    if (!state_->progress || last_of<Annex>(state_->records()) == nullptr) return;
    if (const std::optional<Delivery> delivery = state_->progress->delivery_of(stored_text))
      commit.add(delivery->as_annex());
  }

  /// The reply, with what shaped the request for it.
  Commit with_reply(MessageFields reply) {
    Commit commit;
    commit.records.reserve(2);
    // Transient results go with their turn, and so do the cuts that they forced.
    if (!has_transient_calls(state_->records())) {
      for (Cut& cut : std::exchange(state_->new_cuts, {})) commit.add(std::move(cut));
    }
    for (Omission& omission : std::exchange(state_->new_omissions, {})) commit.add(std::move(omission));
    add_delivery(commit, state_->streamed);
    commit.add(std::move(reply));
    if (state_->duties) commit.state = std::move(state_->duties->writes);
    return commit;
  }

  Task<> store_round(MessageFields reply) {
    std::vector<MessageFields> refusals = refuse_withheld_tools(*state_, reply.parts);
    Commit commit = with_reply(std::move(reply));
    for (MessageFields& refusal : refusals) commit.add(std::move(refusal));
    commit.add(Step{state_->account.usage, state_->account.changes, state_->account.calls});
    co_await end_step(std::move(commit));
    state_->settle_stream();
  }

  Task<> park(std::vector<Parked::Call> waiting) {
    if (state_->stop->requested()) throw Error(Errc::cancelled, "cancelled");
    if (state_->bot.is_unstored(scope())) co_await count_new_calls();
    Commit commit{.state = {keys::mark_closed(scope())}};
    if (!state_->bot.is_unstored(scope())) {
      // The turn goes on from its last step, which lacks the calls that tools and their hooks have made since.
      const auto* step = last_of<Step>(state_->records());
      for (const Call& call : std::span(state_->account.calls).subspan(step != nullptr ? step->calls.size() : 0))
        commit.add(SideCall{state_->user.name, call});
    }
    commit.add(Parked{std::move(waiting), state_->account.model});
    co_await commit_listing_calls(std::move(commit));
  }

  Task<> close_early(EarlyEnd end) {
    skips_after_turn_ = true;
    if (!is_blank(end.answer)) {
      state_->on_text(end.answer);
      state_->streamed = end.answer;
      add_delivery(end.commit, end.answer);
      end.commit.add(MessageFields{.role = Role::assistant, .parts = {Text{std::move(end.answer)}}});
    }
    co_await close(std::move(end.commit));
  }

  Task<> close(Commit commit) {
    state_->is_closing = true;
    handoff_ = handoff_of(state_->records());
    for (const auto& record : commit.records) {
      const auto* mark = std::get_if<HandoffMark>(std::get_if<Record::Body>(&record));
      if (mark != nullptr) handoff_ = mark->state;
    }
    if (state_->bot.is_unstored(scope())) co_await count_new_calls(&state_->account);
    if (parking_of(state_->records()) == nullptr) sent_files_ = files_for_user(state_->records());
    commit.add(state_->account);
    commit.state.push_back(keys::mark_closed(scope()));
    co_await end_step(std::move(commit));
    if (!skips_after_turn_ && !state_->conversation->window().checkpoint.pause) start_after_turn(*state_);
  }

  /// For an unstored turn, whose records will be gone.
  Task<> count_new_calls(const TurnEnd* end = nullptr) {
    const std::vector<Call>& calls = state_->account.calls;
    const std::vector<StateWrite> withdrawals = std::exchange(state_->withdrawals, {});
    const std::span<const Call> added = std::span(calls).subspan(std::exchange(counted_calls_, calls.size()));
    co_await add_to_tally(state_->bot, scope(), added, withdrawals, end);
  }

  Task<> commit_listing_calls(Commit commit) {
    std::vector<StateWrite>& withdrawals = state_->withdrawals;
    const auto count = state_->bot.is_unstored(scope()) ? 0 : std::ssize(withdrawals);
    commit.state.insert(commit.state.end(), withdrawals.begin(), withdrawals.begin() + count);
    co_await state_->conversation->commit(std::move(commit));
    withdrawals.erase(withdrawals.begin(), withdrawals.begin() + count);
  }

  Task<> end_step(Commit commit) {
    if (std::exchange(state_->has_stored_ticket, false))
      commit.state.push_back({.scope = scope(), .key = keys::ticket});
    co_await commit_listing_calls(std::move(commit));
    settle_duties(*state_);
  }

  /// If the store fails, the turn stays open, to be finished once the store works again.
  Task<> fail(Error error, bool with_hooks) {
    TurnState& turn = *state_;
    set_error(error);
    Reply partial;
    if (!is_blank(turn.streamed)) partial.parts.emplace_back(Text{turn.streamed});
    if (with_hooks) partial = co_await run_after_failure(turn, std::move(partial), *turn.account.error);
    turn.streamed = shorten(valid_utf8(partial.text()), limits::message_bytes);
    if (const std::optional<Error> failure = co_await attempt(close_failed())) set_error(*failure);
  }

  void set_error(const Error& error) {
    state_->account.status = error.code() == Errc::cancelled ? Status::cancelled : Status::failed;
    state_->account.error = state_->bot.presentable(error);
  }

  Task<> close_failed() {
    TurnState& turn = *state_;
    close_failed_account(turn);
    Commit commit;
    // What a tool did must stand, but a message that a plugin has refused must not reach the model with the next one.
    if (!turn.is_retracted && turn.account.error->code() == Errc::refused) {
      if (const std::optional<Seq> from = start_of_unanswered_joiners(turn.records())) commit.add(Retraction{*from});
    }
    for (const PendingCall& call : pending_calls(scope(), turn.records())) commit.add(abandoned_result(call));
    add_delivery(commit, is_blank(turn.streamed) ? std::string_view() : turn.streamed);
    if (!is_blank(turn.streamed)) {
      commit.add(MessageFields{.role = Role::assistant, .parts = {Text{turn.streamed}}, .partial = true});
    } else {
      const Message* earlier = last_reply_of(turn.records());
      turn.streamed = earlier != nullptr ? earlier->text() : "";
    }
    if (turn.is_retracted) {
      const Seq from = co_await retraction_start(*turn.bot.store, scope(), turn.records().front().seq);
      commit.add(Retraction{from});
      for (const std::string& id : ids_of(turn.records()))
        commit.state.push_back({.scope = scope(), .key = keys::id_prefix + id});
    } else if (turn.account.error->code() == Errc::request_refused && turn.prompt.has<Image>()) {
      commit.add(Omission{turn.model->model.name, turn.prompt.seq(), turn.prompts.back().seq()});
    }
    co_await close(std::move(commit));
  }

  [[nodiscard]] const Scope& scope() const { return state_->conversation->scope(); }
  [[nodiscard]] Outcome outcome() {
    Outcome result =
        parking_of(state_->records()) != nullptr && !state_->account.error
            ? recorded_outcome(scope(), state_->records())
            : make_outcome(scope(), id_, state_->prompt.turn(), state_->account, std::move(state_->streamed));
    if (result.awaiting.empty()) result.files = std::move(sent_files_);
    if (result.awaiting.empty()) result.handoff = handoff_;
    if (state_->progress) state_->progress->outcome = result;
    end_turn_span(*state_, result);
    joiners_.tell(result);
    return result;
  }

  std::shared_ptr<TurnState> state_;
  std::optional<std::string> id_;
  std::size_t counted_calls_;
  std::vector<Attachment> sent_files_;
  Handoff handoff_ = Handoff::none;
  bool skips_after_turn_ = false;
  Joiners joiners_;
};

}  // namespace

Task<Outcome> run_turn(BotCore& bot, std::shared_ptr<Conversation> conversation, Commit opening, Listener listener) {
  Gate::Ticket ticket(bot.turns);
  co_await ticket.wait();
  if (conversation->running->requested()) throw Error(Errc::cancelled, "cancelled");

  co_await take_in_files(bot, *conversation, opening, {}, listener.trace);
  const bool resumes = !conversation->window().open_turn.empty();
  const Seq start = conversation->window().revision + 1;
  opening.state.push_back(keys::mark_open(conversation->scope()));
  co_await conversation->commit(std::move(opening));

  Turn turn(bot, std::move(conversation), std::move(listener));
  turn.announce_opening(start);
  co_return co_await turn.run(resumes ? Occasion::tool_round : Occasion::first_call);
}

Task<Outcome> run_turn(BotCore& bot, std::shared_ptr<Conversation> conversation, Prompt prompt, Listener listener) {
  const Scope& scope = conversation->scope();
  Commit opening;
  if (prompt.id) opening.state.push_back(keys::mark_id(scope, *prompt.id, conversation->window().revision + 1));
  opening.add(TurnStart{prompt.id});
  opening.add(MessageFields{.parts = std::move(prompt.parts),
                            .author = prompt.author.empty() ? scope.owner : prompt.author,
                            .metadata = std::move(prompt.metadata)});
  if (prompt.settings) opening.add(std::move(*prompt.settings));
  return run_turn(bot, std::move(conversation), std::move(opening), std::move(listener));
}

Task<Outcome> recover_turn(BotCore& bot, std::shared_ptr<Conversation> conversation, Listener listener) {
  // From the last try on, the turn runs alone: a crash then is its own fault, and takes no other turn with it.
  const std::ptrdiff_t crashed = count_recoveries(conversation->window().open_turn);
  Gate::Ticket ticket(bot.turns, crashed + 1 >= max_recoveries);
  co_await ticket.wait();
  if (conversation->running->requested()) throw Error(Errc::cancelled, "cancelled");

  Commit taken_up;
  taken_up.add(Recovery{});
  co_await conversation->commit(std::move(taken_up));

  const Seq start = conversation->window().open_turn.front().seq;
  Outcome outcome;
  {
    Turn turn(bot, conversation, std::move(listener));
    turn.announce_recovery();
    outcome =
        co_await (crashed >= max_recoveries ? turn.give_up(crashed == max_recoveries) : turn.run(Occasion::recovery));
  }
  if (outcome.error) co_await attempt(restore_retried_turn(*bot.store, *conversation, start));
  co_return outcome;
}

Task<Outcome> continue_turn(BotCore& bot, std::shared_ptr<Conversation> conversation, std::vector<ToolResult> results,
                            Listener listener) {
  Commit reopening;
  reopening.add(Resumed{});
  for (ToolResult& result : results) reopening.add(MessageFields{.role = Role::tool, .parts = {std::move(result)}});
  return run_turn(bot, std::move(conversation), std::move(reopening), std::move(listener));
}

Task<Outcome> dismiss_turn(BotCore& bot, std::shared_ptr<Conversation> conversation, std::string why) {
  Turn turn(bot, std::move(conversation), {});
  co_return co_await turn.dismiss(std::move(why));
}

}  // namespace confab
