#include "bot/responses/starting.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "bot/responses/composing.hpp"
#include "bot/responses/placement.hpp"
#include "engine/api/engine.hpp"
#include "log/history/draft.hpp"
#include "log/history/fork.hpp"
#include "log/transcript/api_names.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab::openai {
namespace {

bool is_response(const Record& record) {
  return record.as<Annex>() != nullptr && record.as<Annex>()->name == response_annex;
}

/// The response that the request was given before, under its key. Throws `id_conflict` if the key is another request's.
Task<std::optional<Response>> find_repeated(const Door& bot, const Scope& conversation, const TurnRequest& request) {
  if (!request.key) co_return std::nullopt;
  const IdUse use = co_await look_up_id(bot.engine().store(), conversation, *request.key);
  if (use.turn.empty() && !use.went_aside) co_return std::nullopt;
  const auto annex = std::ranges::find_if(use.turn, is_response);
  if (annex == use.turn.end() || parse_json(annex->as<Annex>()->data).value("digest", "") != request.digest)
    throw Error(Errc::id_conflict, "this Idempotency-Key belongs to another request; use a new key");
  Response response(conversation, annex->seq);
  co_await response.read(bot);
  co_return response;
}

/// Whether nothing stands after the response, so that a chain can go on in its conversation.
Task<bool> is_latest(Store& store, const Response& response) {
  StandingReader later(store, response.conversation, response.number + 1);
  const bool awaits_outputs = !response.output.empty() && response.output.back().call;
  while (const std::optional<Record> record = co_await later.next()) {
    if (awaits_outputs && record->as<TurnEnd>() != nullptr) co_return false;
    if (record->as<TurnStart>() != nullptr || is_response(*record)) co_return false;
  }
  co_return true;
}

Task<bool> is_still_there(Store& store, const Response& response) {
  co_return !(co_await store.read(response.conversation, {.from = response.number, .to = response.number})).empty();
}

/// For one who does not hold the conversation. A turn that has just failed may still have input to take back, so only
/// an open one settles it, which a fork then need not wait for.
Task<bool> may_be_latest(Store& store, const Response& response) {
  co_return co_await is_latest(store, response) || !co_await has_open_turn(store, response.conversation);
}

/// Where a request's turn is to run.
struct Destination {
  Scope conversation;
  /// The response that is to be its latest; else it has become a fork's business.
  std::shared_ptr<const Response> follows;
  /// The response up to which it is a copy.
  std::shared_ptr<const Response> forks;
  AroundTurn around;
};

/// One try to open a turn. It outlives the call.
struct Attempt {
  Door bot;
  Destination destination;
  /// Taken only once the turn is sure to be opened there.
  std::shared_ptr<TurnRequest> request;

  Signal settled;
  std::unique_ptr<Started> started;
  std::exception_ptr failure;

  bool has_sent_files = false;
  /// `Started::interest` has gone.
  std::shared_ptr<Signal> released = std::make_shared<Signal>();
};

FieldError no_previous(std::string_view id) {
  return {Errc::invalid_input, "previous_response_not_found",
          fmt::format("there is no response {}", abbreviated(id, 100)), "previous_response_id"};
}

Task<> take_back_input(Store& store, Conversation& conversation, Opening opening) {
  if (opening.earlier_turns) {
    Commit commit{.state = std::move(opening.undoing)};
    commit.add(Retraction{co_await retraction_start(store, conversation.scope(), *opening.earlier_turns)});
    co_await conversation.commit(std::move(commit));
    conversation.unload();
  } else if (!opening.undoing.empty()) {
    co_await store.write_state(opening.undoing);
  }
}

/// Nothing if there is no turn to run. `originals` are to be held until the opening is stored.
Task<std::optional<Opening>> find_opening(Attempt& attempt, const std::shared_ptr<Conversation>& conversation,
                                          Claims& originals) {
  Store& store = attempt.bot.engine().store();
  const Scope& scope = conversation->scope();
  const Destination& destination = attempt.destination;
  if (std::optional<Response> repeated = co_await find_repeated(attempt.bot, scope, *attempt.request)) {
    attempt.started = std::make_unique<Started>(Started{std::move(*repeated)});
    co_return std::nullopt;
  }
  // It may have been deleted while this request waited in line.
  if (destination.follows && !co_await is_still_there(store, *destination.follows))
    throw no_previous(destination.follows->id());
  if (destination.follows && !co_await is_latest(store, *destination.follows)) co_return std::nullopt;
  if (const Response* source = destination.forks.get(); source != nullptr && conversation->window().revision == 0) {
    if (!co_await fork_into(attempt.bot.engine(), source->conversation, source->number, source->last, *conversation,
                            attempt.request->is_stored)) {
      throw no_previous(source->id());
    }
  }
  std::optional<std::vector<StateWrite>> binding(std::in_place);
  if (attempt.request->conversation) binding = co_await binding_of(store, scope);
  if (!binding) co_return std::nullopt;

  originals = co_await hold_originals(attempt.bot.engine(), scope, attempt.request->input);
  Opening opening = co_await compose_opening(attempt.bot.engine(), conversation, std::move(*attempt.request));
  opening.commit.state.insert(opening.commit.state.end(), binding->begin(), binding->end());
  attempt.request.reset();
  co_return opening;
}

Task<> open_and_run(Attempt& attempt, const std::shared_ptr<Conversation>& conversation,
                    std::function<void(Commit&)> extend) {
  Claims originals;
  std::optional<Opening> found = co_await find_opening(attempt, conversation, originals);
  if (!found) co_return;
  Opening& opening = *found;
  if (extend) extend(opening.commit);
  std::shared_ptr<Progress> live;
  Listener listener{.on_opened = [&](std::uint64_t, Seq) {
    originals.clear();
    live = conversation->progress;
    std::shared_ptr<void> interest(nullptr, [released = attempt.released](void*) { released->set(); });
    attempt.started = std::make_unique<Started>(
        Started{Response(conversation->scope(), opening.response), live, std::move(interest)});
    attempt.started->response.add(*live);
    attempt.settled.set();
  }};
  listener.trace = attempt.bot.caller().trace;
  const Outcome outcome =
      co_await attempt.bot.engine().run_turn(conversation, std::move(opening.commit), std::move(listener));
  attempt.has_sent_files = !outcome.files.empty();
  if (last_of<Retraction>(live->records) != nullptr)
    co_await take_back_input(attempt.bot.engine().store(), *conversation, std::move(opening));
}

Task<> run_attempt(std::shared_ptr<Attempt> attempt) {
  Engine& bot = attempt->bot.engine();

  const Scope& scope = attempt->destination.conversation;
  try {
    co_await bot.prepare(scope, [&](const Engine::Held& held) {
      RunTurn run = [&attempt, &held](auto extend) { return open_and_run(*attempt, held, std::move(extend)); };
      const AroundTurn& around = attempt->destination.around;
      return around ? around(held, std::move(run)) : run({});
    });
  } catch (...) {
    if (attempt->settled.is_set()) throw;
    attempt->failure = std::current_exception();
  }
  attempt->settled.set();
  if (!scope.conversation.starts_with(attempt->bot.unstored_prefix())) co_return;
  if (attempt->has_sent_files) co_await attempt->released->wait();
  co_await bot.store().erase(scope);
}

/// Nothing if the destination no longer holds: the response is not the latest, or the conversation is not there.
Task<std::optional<Started>> start_at(const Door& bot, Destination destination, std::shared_ptr<TurnRequest> request) {
  const std::shared_ptr<Attempt> attempt(new Attempt{bot, std::move(destination), request});
  bot.detach([attempt] { return run_attempt(attempt); });
  co_await attempt->settled.wait();
  if (attempt->failure) std::rethrow_exception(attempt->failure);
  const std::unique_ptr<Started> started = std::move(attempt->started);
  if (!started) co_return std::nullopt;
  co_return std::move(*started);
}

/// Under a key it is the same on each try.
Scope fresh_conversation(const Door& bot, const TurnRequest& request) {
  std::string id = new_conversation_id(bot.environment());
  if (!request.is_stored) {
    id.insert(0, bot.unstored_prefix());
  } else if (request.key) {
    id = derived_conversation_id(
        dump_json(Json::array({request.bot, bot.caller().user, request.previous_response.value_or(""), *request.key})));
  }
  return bot.own(std::move(id));
}

Task<Response> find_previous(const Doors& bots, const TurnRequest& request) {
  std::optional<Response> previous = co_await find_response(bots, *request.previous_response);
  if (!previous) throw no_previous(*request.previous_response);
  if (previous->conversation.bot != request.bot) {
    throw bad_param("model", fmt::format("must be {}, the bot of the previous response", previous->conversation.bot),
                    "wrong_model");
  }
  co_return std::move(*previous);
}

Task<Started> continue_chain(const Doors& bots, std::shared_ptr<TurnRequest> request) {
  const Door& bot = door_to(bots, request->bot);
  Response previous = co_await find_previous(bots, *request);
  const Scope fork = fresh_conversation(bot, *request);
  for (const Scope& place : {fork, previous.conversation}) {
    if (std::optional<Response> repeated = co_await find_repeated(bot, place, *request))
      co_return Started{std::move(*repeated)};
  }

  // A conversation object holds only the responses that name it.
  if (request->is_stored && !parse_json(previous.request).value("in_conversation", false) &&
      co_await may_be_latest(bot.engine().store(), previous)) {
    Destination same{.conversation = previous.conversation, .follows = std::make_shared<const Response>(previous)};
    if (std::optional<Started> started = co_await start_at(bot, std::move(same), request))
      co_return std::move(*started);
  }
  // What made it older may be another try of this very request, stored since it was looked for.
  if (std::optional<Response> repeated = co_await find_repeated(bot, previous.conversation, *request))
    co_return Started{std::move(*repeated)};
  co_await previous.read(bot);
  if (!previous.has_stopped()) {
    throw bad_param("previous_response_id", "is still in progress; wait for it, or cancel it", "response_in_progress");
  }
  Destination copy{.conversation = fork, .forks = std::make_shared<const Response>(previous)};
  co_return *co_await start_at(bot, std::move(copy), request);
}

}  // namespace

Task<bool> fork_into(Engine& bot, Scope source, Seq needed, Seq last, Conversation& target, bool is_stored) {
  Store& store = bot.store();
  // Listed first, so that erasing the source reaches whatever is copied.
  if (is_stored && !co_await list_automatic_fork(bot.environment(), store, source, target.scope(), needed, last))
    co_return false;
  target.unload();
  Draft draft(bot.environment(), store, target.scope());
  co_await draft.complete(copy_conversation(store, source, last, draft, is_stored));
  co_await target.load();
  co_return true;
}

Task<std::optional<Started>> start_within(const Door& bot, Scope conversation, std::shared_ptr<TurnRequest> request,
                                          AroundTurn around) {
  return start_at(bot, {.conversation = std::move(conversation), .around = std::move(around)}, std::move(request));
}

Task<Started> start_response(Doors bots, TurnRequest request) {
  const Door& bot = door_to(bots, request.bot);
  // Before a conversation is moved or a chain forked for it.
  require_own_items(request.bot, request.input);
  const auto shared = std::make_shared<TurnRequest>(std::move(request));
  if (shared->previous_response) co_return co_await continue_chain(bots, shared);

  for (;;) {
    Destination destination{.conversation = fresh_conversation(bot, *shared)};
    if (shared->conversation)
      destination.conversation = co_await bring_conversation(bots, *shared->conversation, shared->bot);
    // Asked before joining the line too, which the first try may be holding.
    if (std::optional<Response> repeated = co_await find_repeated(bot, destination.conversation, *shared))
      co_return Started{std::move(*repeated)};
    if (std::optional<Started> started = co_await start_at(bot, std::move(destination), shared))
      co_return std::move(*started);
  }
}

}  // namespace confab::openai
