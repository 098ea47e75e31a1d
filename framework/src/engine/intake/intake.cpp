#include "engine/intake/intake.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "engine/files/take_in.hpp"
#include "engine/history/retention.hpp"
#include "engine/turn/turn.hpp"
#include "engine/window/aside.hpp"
#include "engine/window/retried_turn.hpp"
#include "engine/window/waiting.hpp"
#include "log/conversations/conversations.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"
#include "log/transcript/same_content.hpp"
#include "log/transcript/shared_fields.hpp"
#include "log/transcript/turn_view.hpp"
#include "models/request/output_check.hpp"
#include "models/request/reply.hpp"
#include "models/schema/schema.hpp"

namespace confab {
namespace {

using Lease = Conversations::Lease;

void check_parts(std::vector<Part>& parts) {
  if (size_in_bytes(parts) > limits::message_bytes) {
    throw Error(Errc::too_large, fmt::format("the message is larger than {} MiB; send it in pieces",
                                             limits::message_bytes / limits::mib));
  }
  check_files(parts);
  bool has_content = false;
  for (Part& part : parts) {
    part.set_opaque({});
    if (auto* text = part.as<Text>()) {
      text->text = valid_utf8(std::move(text->text));
      has_content = has_content || !is_blank(text->text);
    } else if (part.as<Image>() != nullptr || part.as<Attachment>() != nullptr) {
      has_content = true;
    } else {
      throw Error(Errc::invalid_input, "a user's message can hold only text, images and files");
    }
  }
  if (!has_content) throw Error(Errc::invalid_input, "the message is empty; write something");
}

}  // namespace

void check_prompt(Prompt& prompt) {
  if (prompt.id) check_id("message id", *prompt.id);
  if (!prompt.author.empty()) check_id("author", prompt.author);
  check_parts(prompt.parts);
  if (prompt.settings) check_settings(*prompt.settings);
  if (prompt.metadata.empty()) return;
  if (prompt.metadata.size() > limits::metadata_bytes) {
    throw Error(Errc::too_large,
                fmt::format("metadata may have {} KiB; send less", limits::metadata_bytes / limits::kib));
  }
  const Json metadata = parse_json(prompt.metadata);
  if (!metadata.is_object()) throw Error(Errc::invalid_input, "metadata must be a JSON object");
  prompt.metadata = dump_json(metadata);
}

namespace {

Error id_conflict(const std::string& id) {
  return {Errc::id_conflict,
          fmt::format("the id \"{}\" belongs to another message in this conversation; use a new id", id)};
}

/// The turn's outcome might then not fit.
bool asks_for_other_output(TurnRecords turn, const Prompt& prompt) {
  const auto* stored = last_of<TurnSettings>(turn);
  return prompt.settings && prompt.settings->output && (stored == nullptr || stored->output != prompt.settings->output);
}

/// The turn that has the prompt's id; none if the id is free, or if its message `went_aside`. Throws `id_conflict`.
Task<std::vector<Record>> turn_with_id(BotCore& bot, const Scope& scope, const Prompt& prompt, bool& went_aside) {
  IdUse use = co_await look_up_id(*bot.store, scope, *prompt.id);
  went_aside = use.went_aside;
  std::vector<Record> turn = std::move(use.turn);
  const Message* stored = last_of<TurnStart>(turn) != nullptr ? prompt_with_id(turn, *prompt.id) : nullptr;
  if (stored == nullptr) co_return std::vector<Record>();
  if (!is_same_content(stored->parts(), prompt.parts) || asks_for_other_output(turn, prompt))
    throw id_conflict(*prompt.id);
  co_return turn;
}

/// For a prompt that is sent again, of the settled turn that has its id.
Outcome repeated_outcome(const Scope& scope, TurnRecords turn, const Prompt& prompt) {
  Outcome outcome = recorded_outcome(scope, turn);
  return outcome.id == prompt.id ? std::move(outcome) : joined_outcome(std::move(outcome), prompt.id);
}

/// Closes the last turn, which a crash left open or which is parked, unless it is parked for someone else. Returns its
/// outcome if it has the prompt's id.
Task<std::optional<Outcome>> clear_the_way(BotCore& bot, const Lease& conversation, const Prompt& prompt,
                                           const Listener& listener) {
  const std::vector<Record>& turn = conversation->window().open_turn;
  const Running running(bot, *conversation);
  Outcome outcome;
  if (parking_of(turn) == nullptr) {
    const bool is_in_it = prompt.id && prompt_with_id(turn, *prompt.id) != nullptr;
    outcome = co_await recover_turn(bot, conversation.shared(),
                                    {.on_event = listener.on_event, .shows_text = listener.shows_text});
    if (prompt.id && outcome.id == prompt.id) co_return outcome;
    outcome.recovered = true;
    if (listener.on_recovered) listener.on_recovered(outcome);
    outcome.recovered = false;
    if (is_in_it) co_return joined_outcome(std::move(outcome), prompt.id);
  }
  const std::string& author = prompt.author.empty() ? prompt.to.owner : prompt.author;
  if (must_go_aside(bot.config, awaited_calls(conversation->scope(), turn), author)) co_return std::nullopt;
  if (parking_of(turn) != nullptr) {
    const std::string why = "the calls that were waiting are not run, since a new message came first";
    outcome = co_await dismiss_turn(bot, conversation.shared(), why);
    if (listener.on_event) listener.on_event({Event::Kind::notice, why, {}});
  }
  // Only a failing store leaves it open.
  if (!turn.empty()) throw Error(*outcome.error);
  co_return std::nullopt;
}

/// For a holder of the conversation's line, with `running` set.
Task<Outcome> answer_aside(BotCore& bot, const Lease& conversation, Prompt prompt, Listener listener) {
  if (prompt.id) {
    const std::vector<StateWrite> mark{keys::mark_id(conversation->scope(), *prompt.id, 0)};
    co_await bot.store->write_state(mark);
  }
  prompt.to.conversation = aside_of(prompt.to.conversation);
  const Lease aside(*bot.conversations, bot.scope_of(prompt.to));
  const bool others_follow = !conversation->window().open_turn.empty();
  const ScopeExit unlink([&] {
    if (aside->diverted_from == &*conversation) aside->diverted_from = nullptr;
  });
  // Its sender knows only the address that it gave, and cancels and steers by that.
  listener.on_opened = [&, next = std::move(listener.on_opened)](std::uint64_t turn, Seq start) {
    if (others_follow) aside->diverted_from = &*conversation;
    if (conversation->running->requested()) aside->running->request();
    conversation->running = aside->running;
    if (next) next(turn, start);
  };
  co_return co_await take_message(bot, std::move(prompt), std::move(listener));
}

Task<Outcome> answer_in_order(BotCore& bot, const Lease& conversation, Prompt prompt, Listener listener) {
  // The place in line is taken before anything is awaited, so that messages keep their order of arrival.
  Hold hold = bot.hold(conversation->scope());
  const InLine place(*conversation, prompt, listener);
  // Those that were sent with it get in line too.
  if (prompt.steers) co_await let_turns_run();
  const Scope& scope = conversation->scope();
  std::vector<Record> earlier;
  bool went_aside = false;
  if (prompt.id) earlier = co_await turn_with_id(bot, scope, prompt, went_aside);
  if (is_settled(earlier)) co_return repeated_outcome(scope, earlier, prompt);
  if (!earlier.empty()) place.leave();
  co_await hold.wait();
  if (place->failure) throw Error(*place->failure);
  if (place->outcome) co_return std::move(*place->outcome);
  // While it finishes an open turn, neither it nor a later message may join that.
  place->steering = nullptr;
  // Its turn was open, and someone ahead in the line may have finished it.
  if (!earlier.empty()) earlier = co_await read_turn(*bot.store, scope, earlier.front().seq);
  if (is_settled(earlier)) co_return repeated_outcome(scope, earlier, prompt);

  std::optional<Running> running(std::in_place, bot, *conversation);
  co_await prepare_for_turn(bot, *conversation);
  // Another process may have answered it while this one waited for the claim.
  if (prompt.id && bot.store->is_shared()) earlier = co_await turn_with_id(bot, scope, prompt, went_aside);
  if (is_settled(earlier)) co_return repeated_outcome(scope, earlier, prompt);
  if (!went_aside && !conversation->window().open_turn.empty()) {
    running.reset();
    if (auto outcome = co_await clear_the_way(bot, conversation, prompt, listener)) co_return std::move(*outcome);
    running.emplace(bot, *conversation);
  }
  place.leave();
  if (went_aside || !conversation->window().open_turn.empty())
    co_return co_await answer_aside(bot, conversation, std::move(prompt), std::move(listener));
  co_await follow_retry(*bot.store, *conversation, prompt);
  const Seq start = conversation->window().revision + 1;
  Outcome outcome = co_await run_turn(bot, conversation.shared(), std::move(prompt), std::move(listener));
  // The turn's own failure says more than one of the store's would.
  if (outcome.error) co_await attempt(restore_retried_turn(*bot.store, *conversation, start));
  co_return outcome;
}

Task<Outcome> answer_or_fail(BotCore& bot, const Lease& conversation, Prompt prompt, Listener listener) {
  const Address address = prompt.to;
  std::optional<std::string> id = prompt.id;
  try {
    co_return co_await answer_in_order(bot, conversation, std::move(prompt), std::move(listener));
  } catch (...) {
    co_return failed_outcome(bot, address, std::move(id), Error::from(std::current_exception()));
  }
}

}  // namespace

Task<> prepare_for_turn(BotCore& bot, Conversation& conversation) {
  co_await bot.assembly.models.find_limits();
  // Erasing needs the claim too.
  if (bot.retention && bot.store->is_shared()) co_await conversation.load();
  if (bot.retention) co_await bot.retention->prepare(conversation);
  co_await conversation.load();
}

Outcome failed_outcome(const BotCore& bot, const Address& address, std::optional<std::string> id, const Error& error) {
  return {.conversation = address.conversation,
          .owner = address.owner,
          .id = std::move(id),
          .status = error.code() == Errc::cancelled ? Status::cancelled : Status::failed,
          .error = bot.presentable(error)};
}

void check_settings(TurnSettings& settings) {
  if (settings.output) check_output_format(*settings.output);
  if (settings.required_call) settings.required_call->tool = valid_utf8(std::move(settings.required_call->tool));
  settings.instructions = valid_utf8(std::move(settings.instructions));
  for (auto* texts : {&settings.sampling.stop, &settings.passed_over}) {
    for (std::string& text : *texts) text = valid_utf8(std::move(text));
  }
  for_each_option(settings.sampling, []<class T>(const char* name, std::optional<T>& value) {
    if constexpr (std::same_as<T, std::string>) {
      if (value) value = valid_utf8(std::move(*value));
    } else if constexpr (std::floating_point<T>) {
      if (value && !std::isfinite(*value)) throw Error(Errc::invalid_input, fmt::format("{} must be a number", name));
    }
  });
  try {
    for (ToolSpec& tool : settings.tools) tool = checked_tool_spec(std::move(tool));
  } catch (const Error& error) {
    throw Error(Errc::invalid_input, error.what());
  }
  for (const ToolSpec& tool : settings.tools) {
    if (std::ranges::count(settings.strict_tools, tool.name) == 0) continue;
    if (const std::optional<std::string> flaw = schema_flaw(parse_json(tool.parameters)))
      throw Error(Errc::invalid_input, fmt::format("the strict tool `{}` cannot be checked: {}", tool.name, *flaw));
  }
}

static Task<> finish_crashed_turn(BotCore& bot, const Lease& conversation) {
  const Outcome outcome = co_await recover_turn(bot, conversation.shared(), {});
  // Only a failing store leaves it open.
  const std::vector<Record>& turn = conversation->window().open_turn;
  if (!turn.empty() && parking_of(turn) == nullptr) throw Error(*outcome.error);
}

Task<> hold_conversation(BotCore& bot, Scope scope, std::function<Task<>(const std::shared_ptr<Conversation>&)> work) {
  Hold conversation = bot.hold(scope);
  const InLine place(*conversation);
  co_await conversation.wait();
  std::optional<Running> running(std::in_place, bot, *conversation);
  co_await prepare_for_turn(bot, *conversation);
  if (const std::vector<Record>& turn = conversation->window().open_turn;
      !turn.empty() && parking_of(turn) == nullptr) {
    co_await finish_crashed_turn(bot, conversation);
    running.emplace(bot, *conversation);
  }
  co_await work(conversation.shared());
}

Task<Outcome> take_message(BotCore& bot, Prompt prompt, Listener listener) {
  std::optional<Lease> lease;
  try {
    check_prompt(prompt);
    lease.emplace(*bot.conversations, bot.scope_of(prompt.to));
  } catch (const Error& error) {
    co_return failed_outcome(bot, prompt.to, prompt.id, error);
  }
  if (!prompt.id) co_return co_await answer_or_fail(bot, *lease, std::move(prompt), std::move(listener));

  auto& unanswered = (*lease)->unanswered;
  const auto [place, is_first] = unanswered.try_emplace(*prompt.id);
  if (is_first) place->second = std::make_shared<Conversation::Unanswered>();
  const std::shared_ptr<Conversation::Unanswered> shared = place->second;
  if (is_first) {
    shared->parts = prompt.parts;
    shared->outcome = co_await answer_or_fail(bot, *lease, std::move(prompt), std::move(listener));
    unanswered.erase(place);
    shared->answered.set();
  } else if (!is_same_content(shared->parts, prompt.parts)) {
    co_return failed_outcome(bot, prompt.to, prompt.id, id_conflict(*prompt.id));
  }
  co_await shared->answered.wait();
  co_return shared->outcome;
}

Task<std::optional<Outcome>> finish_open_turn(BotCore& bot, Scope scope, Listener listener) {
  Hold conversation = bot.hold(scope);
  co_await conversation.wait();
  if (bot.shutdown.requested()) co_return std::nullopt;

  const Running running(bot, *conversation);
  std::optional<Outcome> outcome;
  try {
    co_await bot.assembly.models.find_limits();
    co_await conversation->load();
    const std::vector<Record>& turn = conversation->window().open_turn;
    if (!turn.empty() && parking_of(turn) == nullptr) {
      outcome = co_await recover_turn(bot, conversation.shared(), std::move(listener));
    } else if (const StateWrite mark = keys::mark_closed(scope); co_await bot.store->read_state(mark.scope, mark.key)) {
      // With a key of the conversation itself, the write fails if the claim is lost and the mark is another turn's.
      const std::vector<StateWrite> writes{mark, {.scope = scope, .key = keys::ticket}};
      co_await bot.store->write_state(writes);
    }
  } catch (...) {
    outcome =
        failed_outcome(bot, {scope.owner, scope.conversation}, std::nullopt, Error::from(std::current_exception()));
  }
  if (outcome) outcome->recovered = true;
  co_return outcome;
}

}  // namespace confab
