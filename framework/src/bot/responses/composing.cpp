#include "bot/responses/composing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "bot/responses/directives.hpp"
#include "bot/responses/response.hpp"
#include "log/history/fork.hpp"
#include "log/history/record_erasure.hpp"
#include "log/transcript/api_names.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/same_content.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab::openai {
namespace {

const MessageFields* message_in(const Input::Item& item, Role role) {
  const auto* message = std::get_if<MessageFields>(&item);
  return message != nullptr && message->role == role ? message : nullptr;
}

bool has_messages(const Input& input) {
  return std::ranges::any_of(input.items, [](const auto& item) { return std::holds_alternative<MessageFields>(item); });
}

/// A request that failed after its outputs were stored may be sent again.
void drop_stored_outputs(const Conversation& conversation, Input& input) {
  const std::vector<Message>& history = conversation.window().history;
  if (!conversation.window().open_turn.empty()) return;
  for (auto last = history.rbegin(); last != history.rend() && last->role() == Role::tool; ++last) {
    std::erase_if(input.outputs, [&stored = last->parts()](const Input::Output& output) {
      return !stored.empty() && stored.front() == Part(output.result) &&
             is_same_content(stored, output.message().parts);
    });
  }
}

/// Returns the id of a call that the parked turn awaits from the client and that has no output, if there is one.
std::optional<std::string> check_outputs(const Conversation& conversation, const Input& input) {
  std::vector<AwaitedCall> awaited = awaited_calls(conversation.scope(), conversation.window().open_turn);
  std::erase_if(awaited, [](const AwaitedCall& one) { return one.needs != Approval::none; });
  for (const Input::Output& given : input.outputs) {
    const ToolResult& output = given.result;
    if (std::erase_if(awaited, [&output](const AwaitedCall& one) { return one.call.id == output.call_id; }) > 0)
      continue;
    throw bad_param(input.param, fmt::format("has an output for {}, but no such function call awaits one",
                                             abbreviated(output.call_id, 100)));
  }
  return awaited.empty() ? std::nullopt : std::optional(awaited.front().call.id);
}

/// A commit in the making, which knows the numbers that its records will get.
class Composer {
 public:
  explicit Composer(const Conversation& conversation, std::vector<Copy> copies)
      : directives(conversation.scope()),
        copies_(std::move(copies)),
        scope_(conversation.scope()),
        first_(conversation.window().revision + 1) {}

  [[nodiscard]] Seq next() const { return first_ + commit.records.size(); }

  void add_outputs(const std::vector<Input::Output>& outputs) {
    for (const Input::Output& output : outputs) add(output.message());
  }

  void add(Input::Item item) {
    if (auto* message = std::get_if<MessageFields>(&item)) {
      if (message->role == Role::user) message->author = scope_.owner;
      for (const Part& part : message->parts) list_if_copied(message->role, part);
      commit.add(std::move(*message));
      return;
    }
    const Directive& directive = std::get<Directive>(item);
    list_if_copied(Role::assistant, Text{directive.text});
    directives.add(next(), directive.text);
    commit.add(Annex{.name = directive_annex, .data = dump_json({{"role", directive.role}, {"text", directive.text}})});
  }

  /// Each user's message but the first begins a turn, with the directives just before it. The last turn stays open,
  /// and has `id`. Returns the number of its start.
  Seq add_turns(std::vector<Input::Item> items, const std::optional<std::string>& id) {
    std::vector<std::size_t> starts{0};
    std::size_t after_last_message = 0;
    for (std::size_t at = 0; at < items.size(); ++at) {
      if (message_in(items[at], Role::user) != nullptr && after_last_message > 0) starts.push_back(after_last_message);
      if (std::holds_alternative<MessageFields>(items[at])) after_last_message = at + 1;
    }
    Seq last_start = 0;
    for (std::size_t turn = 0; turn < starts.size(); ++turn) {
      const bool is_last = turn + 1 == starts.size();
      last_start = next();
      commit.add(TurnStart{is_last ? id : std::nullopt});
      for (std::size_t at = starts[turn]; at < (is_last ? items.size() : starts[turn + 1]); ++at)
        add(std::move(items[at]));
      if (!is_last) close_turn();
    }
    return last_start;
  }

  void close_turn() { commit.add(TurnEnd{.why = "given by the client"}); }

  /// After the last item.
  void settle_directives(const Engine& bot) {
    // At some four bytes to a token, that is a sixteenth of the smallest window.
    const Model& smallest = *std::ranges::min_element(bot.assembly().models.listed(), {}, &Model::max_context);
    directives.retire_older(static_cast<std::size_t>(smallest.max_context) / 4);
    std::ranges::move(directives.writes(), std::back_inserter(commit.state));
  }

  Commit commit;
  Directives directives;

 private:
  /// Lists the next record under the source that has this part, if there is one.
  void list_if_copied(Role role, const Part& part) {
    const auto copy =
        std::ranges::find_if(copies_, [&](const Copy& each) { return each.role == role && each.part == part; });
    if (copy == copies_.end()) return;
    list_copy(copy->conversation, copy->seq, scope_, next(), commit.state);
    copies_.erase(copy);
  }

  std::vector<Copy> copies_;
  Scope scope_;
  Seq first_;
};

Task<> commit_with_files(Engine& bot, std::shared_ptr<Conversation> conversation, Commit commit) {
  co_await bot.take_in_files(conversation, commit, conversation->scope().owner);
  co_await conversation->commit(std::move(commit));
}

Task<> close_parked_turn(Engine& bot, const std::shared_ptr<Conversation>& conversation, Input& input) {
  const std::vector<Input::Output> outputs = std::exchange(input.outputs, {});
  if (conversation->window().open_turn.empty()) co_return;
  if (!outputs.empty()) {
    Composer results(*conversation, input.copies);
    results.add_outputs(outputs);
    co_await commit_with_files(bot, conversation, std::move(results.commit));
  }
  const Outcome outcome = co_await bot.dismiss_turn(conversation, "the client went on with other items");
  if (!conversation->window().open_turn.empty()) throw Error(*outcome.error);
}

Task<Composer> begin_commit(Engine& bot, const Conversation& conversation, std::vector<Copy> copies) {
  Composer composer(conversation, std::move(copies));
  if (conversation.window().revision > 0)
    composer.directives = co_await Directives::read(bot.store(), conversation.scope());
  co_return composer;
}

std::string join_instructions(const std::string& own, std::vector<std::string> directives) {
  std::erase(directives, own);
  directives.insert(directives.begin(), own);
  std::erase_if(directives, is_blank);
  return fmt::to_string(fmt::join(directives, "\n\n"));
}

std::string describe_request(const TurnRequest& request, const Window& window) {
  const auto* step_before = last_of<Step>(window.open_turn);
  Json data = Json::object();
  if (!request.settings.instructions.empty() && !request.is_kept_chat)
    data["instructions"] = request.settings.instructions;
  if (request.metadata != "{}") data["metadata"] = parse_json(request.metadata);
  if (request.previous_response) data["previous"] = *request.previous_response;
  if (request.conversation) data["in_conversation"] = true;
  if (request.is_kept_chat && request.streams) data["stream"] = true;
  if (request.in_background) data["background"] = true;
  if (!request.is_stored) data["store"] = false;
  if (!request.tool_choice.empty()) data["tool_choice"] = parse_json(request.tool_choice);
  if (request.reasoning_summary) data[shown_reasoning_key] = *request.reasoning_summary;
  if (request.has_loose_format) data["loose_format"] = true;
  if (request.user) data["user"] = *request.user;
  // So that it is known whichever other turns are erased.
  Checkpoint checkpoint{.end_user = window.checkpoint.end_user};
  checkpoint.apply({.body = request.settings});
  data["end_user"] = request.is_impersonal ? several_end_users : checkpoint.end_user.value_or("");
  if (request.key) data["digest"] = request.digest;
  if (step_before != nullptr) data["usage_before"] = usage_as_array(step_before->usage);
  return dump_json(data);
}

}  // namespace

Task<> store_items(Engine& bot, std::shared_ptr<Conversation> conversation, Input input, std::vector<StateWrite> state,
                   std::function<void(Commit&)> extend) {
  const bool lacks_outputs = check_outputs(*conversation, input).has_value();
  if (lacks_outputs && input.items.empty()) {
    // The turn stays parked for the others.
    Composer results(*conversation, std::move(input.copies));
    results.add_outputs(input.outputs);
    co_return co_await commit_with_files(bot, conversation, std::move(results.commit));
  }
  co_await close_parked_turn(bot, conversation, input);
  if (input.items.empty()) co_return;
  Composer composer = co_await begin_commit(bot, *conversation, std::move(input.copies));
  composer.commit.state = std::move(state);
  composer.add_turns(std::move(input.items), std::nullopt);
  composer.close_turn();
  composer.settle_directives(bot);
  if (extend) extend(composer.commit);
  co_await commit_with_files(bot, conversation, std::move(composer.commit));
}

Task<Opening> compose_opening(Engine& bot, std::shared_ptr<Conversation> conversation, TurnRequest request) {
  Input& input = request.input;
  drop_stored_outputs(*conversation, input);
  const std::optional<std::string> unanswered = check_outputs(*conversation, input);
  const bool resumes = !conversation->window().open_turn.empty() && !has_messages(input);
  if (resumes && unanswered)
    throw bad_param(input.param, fmt::format("has no output for the function call {}", *unanswered));
  if (!resumes && !has_messages(input)) {
    const std::vector<Message>& history = conversation->window().history;
    if (history.empty() || history.back().role() == Role::assistant)
      throw bad_param(input.param, "has no message, and the conversation ends with none that awaits an answer");
  }
  const Seq first = conversation->window().revision + 1;
  if (!resumes) co_await close_parked_turn(bot, conversation, input);

  Opening opening;
  Composer composer = co_await begin_commit(bot, *conversation, std::move(input.copies));
  Seq start = composer.next();
  if (resumes) {
    composer.commit.add(Resumed{});
    composer.add_outputs(input.outputs);
    for (Input::Item& directive : input.items) composer.add(std::move(directive));
  } else {
    const auto prompt = std::find_if(input.items.rbegin(), input.items.rend(),
                                     [](const Input::Item& item) { return message_in(item, Role::user) != nullptr; });
    if (prompt != input.items.rend() && request.metadata != "{}")
      std::get<MessageFields>(*prompt).metadata = request.metadata;
    const Seq first_start = std::exchange(start, composer.add_turns(std::move(input.items), request.key));
    if (first_start != start) opening.earlier_turns = first_start;
  }
  composer.settle_directives(bot);
  opening.undoing = composer.directives.undoing();
  if (request.key) composer.commit.state.push_back(keys::mark_id(conversation->scope(), *request.key, start));

  Annex annex{response_annex, first, describe_request(request, conversation->window())};
  request.settings.instructions = join_instructions(request.settings.instructions, composer.directives.texts());
  composer.commit.add(std::move(request.settings));
  opening.response = composer.next();
  composer.commit.add(std::move(annex));
  opening.commit = std::move(composer.commit);
  co_return opening;
}

}  // namespace confab::openai
