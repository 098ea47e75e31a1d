#pragma once

#include <memory>
#include <nlohmann/json.hpp>
#include <optional>

#include "engine/core/bot_core.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {

struct ReplyDuties {
  std::vector<StateWrite> writes;
  std::vector<std::function<void()>> when_settled;
};

/// One open turn's unstored state. Hooks share it, since one that overruns its deadline outlives the turn.
class TurnState : public CallObserver, public std::enable_shared_from_this<TurnState> {
 public:
  /// `open_conversation` must have an open turn.
  TurnState(BotCore& owner, std::shared_ptr<Conversation> open_conversation, Listener turn_listener);

  [[nodiscard]] TurnRecords records() const { return conversation->window().open_turn; }
  [[nodiscard]] const Json& metadata();
  [[nodiscard]] TokenScale scale() const;
  /// Where requests under `limit` start, counting the cuts not yet stored.
  [[nodiscard]] Seq cut_under(const std::string& limit) const;

  void emit(Event::Kind kind, std::string_view text = {}, std::string_view detail = {}) const;
  /// For the closing record.
  void note_change(const std::string& by, const std::string& what);
  void add_cut(const std::string& limit, Seq first);
  void choose_model(const ReadyModel& chosen, std::string why);

  /// What was streamed has been stored, and can no longer be withdrawn.
  void settle_stream();

  void on_text(std::string_view text) override;
  void on_reasoning(std::string_view text) override;
  void on_reset() override;
  void on_notice(const std::string& what) override;
  void on_request(const FittedRequest& fitted, const Target& target) override;
  void on_remark(const std::string& what) override { note_change("confab", what); }
  [[nodiscard]] bool has_shown_text() const override;
  [[nodiscard]] bool has_audience() const override;

  BotCore& bot;
  const std::shared_ptr<Conversation> conversation;
  const std::shared_ptr<StopSource> stop;
  Listener listener;
  Span span;
  /// Null unless the bot is watched.
  std::shared_ptr<Progress> progress;
  /// The user's messages so far, as they are stored.
  std::vector<Message> prompts;
  /// The first of them, with the parts of all.
  Message prompt;
  /// With the `data` of its images, from before the first hook.
  Message whole_prompt = prompt;
  const User user;
  /// As in `Context` and `Asker`.
  std::string end_user;
  bool has_several_end_users = false;

  const ReadyModel* model = nullptr;
  /// The user, a fallback or a generation to pick up has settled the model, so plugins cannot.
  bool model_is_fixed = false;
  /// Becomes the closing record.
  TurnEnd account;
  /// Of the advances for calls that have ended. They go with the record that lists those calls.
  std::vector<StateWrite> withdrawals;
  /// How many dead processes may have been asking for the next reply, and are not in `account` yet.
  std::size_t caught_calls = 0;
  /// The generation of the dead process's ticket, which counts by itself only if it cannot be picked up.
  std::optional<Call> ticketed_call;
  /// A try for the next reply has failed, and may have been billed.
  bool has_failed_try = false;
  /// The current model call's provisional text.
  std::string streamed;
  /// What the next reply is checked against. While either is set, the model's text is held back.
  std::optional<OutputFormat> output;
  std::optional<RequiredCall> required_call;
  /// Ends the next request, after a reply that did not fit. It is never stored.
  std::vector<Message> correction;
  /// Stored before the next model call.
  std::vector<Note> new_notes;
  /// Stored with the next reply, so only if the request that they shaped succeeds.
  std::vector<Cut> new_cuts;
  std::vector<Omission> new_omissions;
  /// The room that the provider turned out to have, if less than the model's.
  std::optional<std::int64_t> proven_room;
  /// The last request that got a reply.
  std::optional<Fingerprint> previous_request;
  /// Those that the bot's `turn_tool_finders` gave.
  std::vector<std::shared_ptr<const ReadyTool>> own_tools;
  /// The tools of the latest request.
  std::vector<std::shared_ptr<const ToolSpec>> offered_tools;
  /// It is being recovered, and has no id under which its sender would try again.
  bool is_unattended = false;
  /// It was imported while open, so any call of its tools may have been made already.
  bool is_restored = false;
  bool is_retracted = false;
  /// The closing record is being written, so `account` takes no more.
  bool is_closing = false;
  /// What the provider asked of the latest attempt's reply.
  std::shared_ptr<ReplyDuties> duties;
  /// A dead process's ticket for the next reply, and whether the store may hold one.
  Json ticket;
  bool has_stored_ticket = false;

 private:
  std::optional<Json> metadata_;
  bool has_streamed_ = false;
};

}  // namespace confab
