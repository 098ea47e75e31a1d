#include "engine/turn/steps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/hooks/contexts.hpp"
#include "engine/hooks/fetching.hpp"
#include "engine/hooks/file_tools.hpp"
#include "engine/hooks/hooks.hpp"
#include "engine/turn/misfits.hpp"
#include "engine/window/document_forms.hpp"
#include "engine/window/window_shelf.hpp"
#include "models/request/fallback.hpp"
#include "models/request/output_check.hpp"

namespace confab {
namespace {

/// Before the call, so that a request repeated after a crash is the same request.
Task<> store_notes(TurnState& turn) {
  Commit commit;
  for (Note& note : std::exchange(turn.new_notes, {})) commit.add(std::move(note));
  co_await turn.conversation->commit(std::move(commit));
}

/// A provider seldom says what it objects to. Images and reasoning go first, as they cost little to lose, and documents
/// go a step down with them. Whole messages go only when an earlier turn was refused too: those that no completed turn
/// has carried, then ever more.
std::vector<Omission> remedies_for(const TurnState& turn) {
  const Window& window = turn.conversation->window();
  const std::string& model = turn.model->model.name;
  const Seq earlier = turn.prompt.seq() - 1;
  std::vector<Omission> remedies{{model, 1, earlier}};
  const bool brings_files = has_attachments(turn.prompt);
  if (brings_files) remedies.push_back({model, turn.prompt.seq(), turn.prompts.back().seq()});
  if (brings_files || last_reply_of(turn.records()) != nullptr) remedies.push_back({model, 1, window.revision});
  if (window.checkpoint.refused) {
    remedies.push_back({model, window.checkpoint.accepted_through + 1, earlier, true});
    for (const std::size_t count : {2, 16}) {
      if (count < window.history.size())
        remedies.push_back({model, window.history[window.history.size() - count].seq(), earlier, true});
    }
    remedies.push_back({model, 1, earlier, true});
  }
  return remedies;
}

Task<Message> fetch_for_turn(TurnState& turn, Message message) {
  const auto on_missing = [&turn](const std::string& digest) {
    turn.note_change("confab", fmt::format("sent words in place of the file {}, which is gone", short_id(digest)));
  };
  return fetch_files(turn.bot, turn.conversation->scope(), std::move(message),
                     turn.bot.assembly.tools.name_in({.tools = turn.offered_tools}, read_file_name), on_missing);
}

CallPlan plan_for(TurnState& turn, HistoryShelf& shelf) {
  const ReadyModel& ready = *turn.model;
  Target target{ready.model, ready.provider->rules(), turn.prompt, turn.proven_room.value_or(ready.model.room()),
                turn.scale()};
  std::ranges::copy_if(turn.conversation->window().checkpoint.omissions, std::back_inserter(target.omissions),
                       [&ready](const Omission& omission) { return omission.model == ready.model.name; });
  CallPlan plan{ready, std::move(target), remedies_for(turn), &turn, turn.stop.get()};
  plan.make_continuity = [&turn] { return make_continuity(turn); };
  plan.lessons = lessons_for(turn);
  plan.span = turn.span;
  plan.shelf = &shelf;
  plan.fetch_files = [&turn](Message message) { return fetch_for_turn(turn, std::move(message)); };
  keep_account(turn, plan);
  return plan;
}

Task<Reply> ask_chosen_model(TurnState& turn, Shaped& shaped) {
  if (!turn.new_notes.empty()) co_await store_notes(turn);
  expect_reply(turn, shaped.view);
  if (shaped.answer) co_return Reply{.parts = {Text{std::move(*shaped.answer)}}};

  check_required_call(shaped.view, turn.model->model);
  const std::string limit = turn.model->cut_limits.back();
  if (const Seq first = turn.cut_under(limit); first != 0) drop_before(shaped.view.messages, first);
  WindowShelf shelf(turn.bot.environment.clock(), *turn.bot.conversations, *turn.conversation, shaped.view.messages);
  CallResult result =
      co_await call_model(turn.bot.environment, turn.bot.supervisor, shaped.view, plan_for(turn, shelf));

  turn.add_cut(limit, result.cut_at);
  if (result.documents_cut_at != 0)
    turn.add_cut(document_limit(turn.model->model, FileForm::name), result.documents_cut_at);
  if (result.remedy) turn.new_omissions.push_back(*result.remedy);
  if (result.measure) turn.account.measure = result.measure;
  turn.proven_room = result.room;
  turn.account.usage += result.reply.usage;
  turn.previous_request = turn.account.fill->fingerprint;
  co_return std::move(result.reply);
}

void hand_over(TurnState& turn, const std::string& next, const std::string& reason) {
  const std::string failed = turn.model->model.name;
  turn.on_reset();
  turn.on_notice(fmt::format("{} takes over, since {} {}", next, failed, reason));
  turn.choose_model(turn.bot.assembly.models.get(next), "fallback from " + failed);
  turn.model_is_fixed = true;
  turn.new_cuts.clear();
}

}  // namespace

Task<Reply> ask(TurnState& turn, BeforeSend::Occasion occasion) {
  Cooldowns& cooldowns = turn.bot.cooldowns;
  const auto is_cooling = [&cooldowns](const std::string& name) { return cooldowns.is_cooling(name); };
  std::optional<FallbackChain> chain;
  for (;; occasion = BeforeSend::Occasion::fallback) {
    Shaped shaped = co_await run_before_send(turn, occasion);
    const ReadyModel& chosen = *turn.model;
    if (shaped.answer || (!chain && chosen.model.fallback.empty())) co_return co_await ask_chosen_model(turn, shaped);

    if (!chain) {
      chain.emplace(chosen.model, is_cooling);
      co_await cooldowns.load(*turn.bot.store);
      if (const auto next = turn.ticket.is_null() ? chain->instead_of_first() : std::nullopt) {
        // The next view is made from what is stored.
        if (!turn.new_notes.empty()) co_await store_notes(turn);
        hand_over(turn, *next, "is cooling down after a failure");
        continue;
      }
    }
    std::optional<Error> error;
    try {
      co_return co_await ask_chosen_model(turn, shaped);
    } catch (const Error& thrown) {
      error = turn.bot.presentable(thrown);
    }
    if (FallbackChain::is_outage(*error)) co_await cooldowns.start(*turn.bot.store, chosen, *error);
    const std::optional<std::string> next = chain->next_after(*error);
    if (!next) throw Error(*error);
    hand_over(turn, *next, "failed: " + excerpt(error->what(), 300));
  }
}

}  // namespace confab
