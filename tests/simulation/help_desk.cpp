#include "simulation/help_desk.hpp"

#include <array>
#include <set>
#include <string_view>
#include <utility>

#include "bot/service/handoff.hpp"
#include "log/transcript/reader.hpp"

namespace confab::simulation {
namespace {

const Scope helped{"bot", "dee", helped_conversation};
constexpr std::array<std::string_view, 10> help_script{"/human",  "Anyone?",    "take",      "operator 1",
                                                       "Thanks.", "operator 2", "hand back", "operator 3",
                                                       "/bot",    "/human now"};

}  // namespace

Task<> HelpDesk::talk(BotService& first_node, BotService* second_node) {
  if (!scenario_.has_handoff) co_return;
  for (int tries = world_.is_healed() ? 100 : 15; tries > 0 && step_ < help_script.size(); --tries) {
    BotService& bot = second_node != nullptr && world_.dice.percent(40) ? *second_node : first_node;
    const std::optional<std::uint64_t> turn = co_await take_step(bot);
    if (!world_.is_alive()) co_return;
    if (!turn) continue;
    const std::string_view step = help_script.at(step_);
    if (step != "take" && step != "hand back") acknowledged_.emplace(*turn, step);
    if (step.starts_with("operator")) world_.count("operators' replies");
    // The acknowledgement may be lost on its way.
    if (world_.is_healed() || world_.dice.percent(75)) ++step_;
    world_.risk_crash();
    if (!world_.is_alive()) co_return;
  }
  if (world_.is_healed() && step_ < help_script.size()) world_.fail(5, "the hand-off is stuck at step {}", step_);
}

Task<std::optional<std::uint64_t>> HelpDesk::send(BotService& bot, std::string text) {
  Prompt prompt{.to = {helped.owner, helped.conversation},
                .parts = {Text{std::move(text)}},
                .id = fmt::format("{}-{}", step_, failures_)};
  const Outcome outcome = co_await bot.door(this_program).send(std::move(prompt));
  if (!world_.is_alive()) co_return std::nullopt;
  if (!outcome.error) co_return outcome.turn;
  // A failing store leaves the turn open, unless only the hook that wrote to it has failed.
  if (outcome.turn != 0 && (outcome.error->code() != Errc::store_failed || world_.is_healed())) ++failures_;
  co_return std::nullopt;
}

Task<std::optional<std::uint64_t>> HelpDesk::take_step(BotService& bot) {
  std::string step(help_script.at(step_));
  world_.note("hand-off: {}", step);
  try {
    if (step == "take") co_return co_await take_over(bot.door(this_program), helped);
    if (step == "hand back") co_return co_await hand_back(bot.door(this_program), helped);
    if (step.starts_with("operator")) co_return co_await reply_as_operator(bot.door(this_program), helped, step, step);
  } catch (const Error& error) {
    world_.note("the operator failed: {}", error.what());
    co_return std::nullopt;
  }
  co_return co_await send(bot, std::move(step));
}

Task<> HelpDesk::audit(Store& store) {
  if (!scenario_.has_handoff) co_return;
  std::map<std::uint64_t, std::string> stored;
  std::set<std::string> replies;
  Handoff state = Handoff::none;
  RecordReader records(store, helped);
  while (const StoredRecord* next = co_await records.next()) {
    const Record record = decode_record(*next);
    if (const auto* mark = record.as<HandoffMark>()) state = mark->state;
    const auto* message = record.as<Message>();
    if (message == nullptr) continue;
    stored.emplace(record.turn, message->text());
    if (message->fields().by_operator && !replies.insert(message->text()).second)
      world_.fail(4, "\"{}\" is stored twice", message->text());
  }
  for (const auto& [turn, text] : acknowledged_) {
    if (stored[turn] != text) world_.fail(1, "\"{}\" was acknowledged as turn {}, and is not there", text, turn);
  }
  const PausedPage listed = co_await read_paused_page(store, helped.bot, std::nullopt, 10);
  const Handoff shown = listed.conversations.empty() ? Handoff::none : listed.conversations.front().state;
  if (listed.conversations.size() > 1 || shown != (is_paused(state) ? state : Handoff::none))
    world_.fail(1, "the log has the hand-off as {}, and the list as {}", to_string(state), to_string(shown));
}

}  // namespace confab::simulation
