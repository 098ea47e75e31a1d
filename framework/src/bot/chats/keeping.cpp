#include "bot/chats/keeping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "bot/chats/chores.hpp"
#include "bot/chats/matching.hpp"
#include "bot/chats/retries.hpp"
#include "bot/responses/composing.hpp"
#include "engine/api/engine.hpp"
#include "log/conversations/claims.hpp"
#include "log/quotes/learned_facts.hpp"
#include "log/transcript/api_names.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab::chats {
namespace {

using openai::Input;
using openai::TurnRequest;

/// They are sent with each request, and may change each time, so they hold for this turn alone.
void make_instructions_of_directives(TurnRequest& request) {
  std::vector<std::string> texts;
  for (const Input::Item& item : request.input.items) {
    const auto* directive = std::get_if<openai::Directive>(&item);
    if (directive != nullptr && !is_blank(directive->text) && std::ranges::count(texts, directive->text) == 0)
      texts.push_back(directive->text);
  }
  request.settings.instructions = fmt::to_string(fmt::join(texts, "\n\n"));
  std::erase_if(request.input.items, [](const auto& item) { return std::holds_alternative<openai::Directive>(item); });
}

Message as_lent(MessageFields message) {
  // Reading a file would store it.
  for (Part& part : message.parts) {
    if (const auto* file = part.as<Attachment>())
      part = Text{fmt::format("[The file {:?} is no longer at hand.]", abbreviated(file->name, 100))};
  }
  // Before any stored message, so that each cut takes it.
  message.seq = 1;
  return Message(std::move(message));
}

/// One try to run a request's turn as planned.
class KeptTurn {
 public:
  KeptTurn(Engine& bot, std::shared_ptr<TurnRequest> request, std::shared_ptr<const std::vector<Exchange>> sent,
           Plan plan, ChatIndex index)
      : bot_(bot),
        request_(std::move(request)),
        sent_(std::move(sent)),
        plan_(std::move(plan)),
        index_(std::move(index)) {}

  /// Opens no turn, and leaves the request whole, if the plan no longer holds.
  Task<> run(Engine::Held conversation, openai::RunTurn run_turn) {
    if (plan_.found && !co_await make_way(conversation, *plan_.found)) co_return;
    const ScopeExit take_back([&conversation] { conversation->lent.clear(); });
    leave_what_is_new(*conversation);
    const Seq before = conversation->window().revision;
    const std::vector<StateWrite> unlisting = co_await index_.unlist_latest(conversation->scope());
    co_await run_turn([&](Commit& opening) {
      if (plan_.found && plan_.found->has_older) opening.add(Cut{clients_limit, plan_.found->first});
      if (is(Alignment::Way::resume)) return;
      opening.state.insert(opening.state.end(), unlisting.begin(), unlisting.end());
      list_messages(conversation->scope(), before, opening);
      if (amended_ != 0) point_to_amended(opening);
    });
    co_await end_turn(conversation, before);
  }

 private:
  [[nodiscard]] bool is(Alignment::Way way) const { return plan_.found && plan_.found->way == way; }

  Task<bool> make_way(const Engine::Held& conversation, const Alignment& found) {
    if (is(Alignment::Way::fork)) {
      co_return co_await openai::fork_into(bot_, found.conversation, found.first, found.next->start - 1, *conversation);
    }
    // An erasure leaves the revision as it was, and takes the oldest turns first.
    const std::vector<StoredRecord> first =
        co_await bot_.store().read(found.conversation, {.from = found.first, .to = found.first});
    if (first.empty() || conversation->window().revision != found.revision) co_return false;
    if (is(Alignment::Way::replace)) co_await retract(conversation, *found.next);
    co_return true;
  }

  Task<> retract(const Engine::Held& conversation, const Exchange& last) {
    const Scope& scope = conversation->scope();
    if (!conversation->window().open_turn.empty()) {
      const Outcome outcome = co_await bot_.dismiss_turn(conversation, "the client sent it again in another form");
      if (!conversation->window().open_turn.empty()) throw Error(*outcome.error);
    }
    const std::unique_ptr<Claim> no_learning = co_await claim_erasure(bot_.environment(), bot_.store(), scope);
    if (last.prompt != sent_->at(plan_.stored).prompt) {
      SeqRanges template_and_reply;
      template_and_reply.add(last.start, last_seq);
      co_await erase_learned_facts(bot_.store(), scope, &template_and_reply);
    }
    const Retraction retraction{co_await retraction_start(bot_.store(), scope, last.start)};
    if (plan_.found->amends) {
      co_await store_amended(conversation, retraction);
    } else {
      Commit commit;
      commit.add(retraction);
      co_await conversation->commit(std::move(commit));
    }
    conversation->unload();
    co_await conversation->load();
  }

  /// In one commit with the retraction, so that the turn stands in one of its forms whatever becomes of the next.
  Task<> store_amended(const Engine::Held& conversation, Retraction retraction) {
    Input amended;
    for (std::size_t at = sent_->at(plan_.stored).start; at < sent_->at(plan_.stored + 1).start; ++at) {
      // Forgetting and retention go by when it was said.
      std::get<MessageFields>(amended.items.emplace_back(request_->input.items[at])).time = plan_.found->next->time;
    }
    const Seq before = conversation->window().revision;
    const auto retract_first = [&](Commit& commit) {
      commit.records.emplace(commit.records.begin(), Record::Body(retraction));
      list_messages(conversation->scope(), before, commit);
    };
    co_await openai::store_items(bot_, conversation, std::move(amended), {}, retract_first);
    // The retraction and the turn's start come before it.
    amended_ = before + 3;
    ++plan_.stored;
  }

  /// No hook sees a turn that a client gives, so the next message tells plugins of it.
  void point_to_amended(Commit& opening) const {
    for (auto record = opening.records.rbegin(); record != opening.records.rend(); ++record) {
      auto* prompt = std::get_if<MessageFields>(&*record);
      if (prompt == nullptr || prompt->role != Role::user) continue;
      Json metadata = prompt->metadata.empty() ? Json::object() : parse_json(prompt->metadata);
      metadata["amends"] = amended_;
      prompt->metadata = dump_json(metadata);
      return;
    }
  }

  void leave_what_is_new(Conversation& conversation) {
    Input& input = request_->input;
    const auto message_at = [&input](std::size_t at) -> auto& { return std::get<MessageFields>(input.items[at]); };
    for (std::size_t at = 0; at < sent_->at(plan_.lent).start; ++at)
      conversation.lent.push_back(as_lent(std::move(message_at(at))));
    if (is(Alignment::Way::resume)) {
      for (std::size_t at = input.items.size() - plan_.found->next->awaited.size(); at < input.items.size(); ++at) {
        const std::vector<Part>& parts = message_at(at).parts;
        const auto* result = parts.front().as<ToolResult>();
        if (result != nullptr) input.outputs.push_back({*result, {std::next(parts.begin()), parts.end()}});
      }
      input.items.clear();
      return;
    }
    const std::size_t first = sent_->at(plan_.stored).start;
    input.items.erase(input.items.begin(), input.items.begin() + static_cast<std::ptrdiff_t>(first));
  }

  /// The opening has the new items in their order, between other records.
  void list_messages(const Scope& conversation, Seq seq, Commit& opening) const {
    const Time now = bot_.environment().clock().now();
    std::size_t at = plan_.stored;
    Seq item = sent_->at(at).start;
    for (const auto& record : opening.records) {
      const ChatIndex::Place place{conversation, ++seq};
      if (!std::holds_alternative<MessageFields>(record)) continue;
      if (at + 1 < sent_->size() && item == sent_->at(at + 1).start) ++at;
      const Exchange& exchange = sent_->at(at);
      const bool is_asked = at + 1 == sent_->size();
      if (item == exchange.start && exchange.has_prompt)
        index_.list(exchange.prompt_words(), place, now, opening.state);
      if (item == exchange.start && is_asked) index_.list_as_latest(place, now, opening.state);
      if (item == exchange.last_text && !exchange.reply.empty() && !is_asked)
        index_.list(exchange.reply_words(), place, now, opening.state);
      ++item;
    }
  }

  Task<> end_turn(const Engine::Held& conversation, Seq before) {
    const Scope& scope = conversation->scope();
    const auto needs_approval = [](const AwaitedCall& call) { return call.needs != Approval::none; };
    if (std::ranges::any_of(awaited_calls(scope, conversation->window().open_turn), needs_approval))
      co_await bot_.dismiss_turn(conversation, "a chat completion cannot wait for an approval");
    if (!conversation->window().open_turn.empty()) co_return;
    ExchangeReader reader(bot_.store(), scope);
    const std::optional<Exchange> last = co_await reader.next();
    // After a rollback that is an older turn.
    if (!last || last->last_text <= before) co_return;
    std::vector<StateWrite> writes;
    index_.list(last->reply_words(), {scope, last->last_text}, bot_.environment().clock().now(), writes);
    co_await bot_.store().write_state(writes);
  }

  Engine& bot_;
  std::shared_ptr<TurnRequest> request_;
  std::shared_ptr<const std::vector<Exchange>> sent_;
  Plan plan_;
  ChatIndex index_;
  /// The message that has been stored in the place of the last turn's, or 0.
  Seq amended_ = 0;
};

Task<openai::Started> start_kept(const Door& door, std::shared_ptr<TurnRequest> request,
                                 std::shared_ptr<const std::vector<Exchange>> sent) {
  Engine& bot = door.engine();
  const std::string end_user = end_user_named(request->settings.end_user);
  const ChatIndex index(bot.store(), door.own(), end_user);
  for (bool may_be_retry = true;;) {
    Plan plan = co_await plan_for(bot.store(), door.own(), end_user, *sent, request->input.items,
                                  bot.environment().clock().now(), may_be_retry);
    if (plan.found && plan.found->way == Alignment::Way::retry) {
      if (auto recovered = co_await take_recovered(door, index, *plan.found, request->settings))
        co_return openai::Started{std::move(*recovered)};
      may_be_retry = false;
      continue;
    }
    if (plan.found && plan.found->way == Alignment::Way::wait) {
      co_await bot.prepare(plan.found->conversation, [](const Engine::Held&) -> Task<> { co_return; });
      continue;
    }
    Scope scope =
        door.own(kept_chat_prefix + openai::new_conversation_id(bot.environment()).substr(api_id_prefix.size()));
    if (plan.found && plan.found->way != Alignment::Way::fork) scope = plan.found->conversation;
    const auto turn = std::make_shared<KeptTurn>(bot, request, sent, std::move(plan), index);
    openai::AroundTurn around = [turn](const Engine::Held& held, openai::RunTurn run) {
      return turn->run(held, std::move(run));
    };
    if (std::optional<openai::Started> started = co_await openai::start_within(door, scope, request, std::move(around)))
      co_return std::move(*started);
  }
}

}  // namespace

bool is_kept(std::string_view conversation) { return is_kept_chat(conversation); }

Task<openai::Started> start_chat(openai::Doors bots, TurnRequest request) {
  const Door& door = openai::door_to(bots, request.bot);
  make_instructions_of_directives(request);
  const auto sent = std::make_shared<std::vector<Exchange>>();
  co_await door.environment().workers().run([&] { *sent = exchanges_of(request.input.items); });
  // Results whose calls were not sent get the refusal of any other request.
  if (sent->empty() || !request.input.outputs.empty()) {
    request.is_stored = false;
  } else if (co_await is_chore(bots, request, *sent)) {
    request.make_impersonal();
  }
  if (!request.is_stored) co_return co_await openai::start_response(bots, std::move(request));
  request.is_kept_chat = true;
  std::erase(request.settings.passed_over, "store");
  co_return co_await start_kept(door, std::make_shared<TurnRequest>(std::move(request)), sent);
}

}  // namespace confab::chats
