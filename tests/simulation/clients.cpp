#include "simulation/clients.hpp"

#include <algorithm>
#include <confab/async.hpp>
#include <optional>
#include <utility>

#include "bot/service/kept_items.hpp"
#include "bot/service/oversight.hpp"
#include "simulation/files.hpp"
#include "simulation/help_desk.hpp"

namespace confab::simulation {

Clients::Clients(World& world, const Scenario& scenario, Checker& checker)
    : world_(world), scenario_(scenario), checker_(checker), standings_(scenario.errands.size()) {}

Task<> Clients::talk(Environment& environment, BotService& bot) {
  TaskGroup conversations(environment);
  for (std::size_t at = 0; at < scenario_.conversations.size(); ++at)
    conversations.spawn([&, at] { return converse(environment, bot, at); });
  co_await conversations.join();
}

Task<> Clients::resume(BotService& bot) {
  return bot.resume_all([this](const Outcome& outcome) { hear(outcome); });
}

Task<> Clients::send_last_messages(Environment& environment, BotService& bot) {
  for (const Errand& errand : scenario_.errands) {
    if (errand.is_last) co_await deliver(environment, bot, errand);
  }
  co_await check_operators_record(bot);
}

Task<> Clients::converse(Environment& environment, BotService& bot, std::size_t conversation) {
  Dice& dice = world_.dice;
  TaskGroup hasty(environment);
  for (const Errand& errand : scenario_.errands) {
    if (errand.conversation != conversation || errand.is_last || !world_.is_alive()) continue;
    if (checker_.is_answered(errand) && dice.percent(5)) co_await send_impostor(bot, errand);
    if (standings_[errand.number].is_settled && !dice.percent(15)) continue;
    const auto delivery = [&] { return deliver(environment, bot, errand); };
    // Without waiting for the answer, and perhaps twice at once.
    const bool is_hasty = dice.percent(errand.steers ? 75 : 25);
    if (is_hasty) hasty.spawn(delivery);
    if (!is_hasty || dice.percent(errand.steers ? 15 : 50)) co_await delivery();
    if (errand.steers && dice.percent(50)) co_await environment.clock().sleep(dice.up_to(Duration(80)));
    if (!world_.is_healed() && dice.percent(8))
      co_await type(bot, scenario_.conversations[conversation], dice.pick({"/undo", "/model second", "/model auto"}));
    if (scenario_.has_memory && dice.percent(20)) co_await correct_a_fact(bot, scenario_.conversations[conversation]);
    if (scenario_.has_memory && dice.percent(40)) co_await forget_a_fact(bot, scenario_.conversations[conversation]);
  }
  co_await hasty.join();
}

Task<> Clients::deliver(Environment& environment, BotService& bot, const Errand& errand) {
  Standing& standing = standings_[errand.number];
  std::uint64_t failed_turn = 0;
  for (int tries = world_.is_healed() ? 30 : 2; tries > 0 && world_.is_alive(); --tries) {
    if (std::exchange(standing.was_sent, true) && !errand.has_id) co_return;
    if (errand.is_poison && has_given_up_poison_) co_return;
    const bool is_alone = standing.under_way++ == 0;
    const Outcome outcome = co_await send(environment, bot, errand);
    --standing.under_way;
    if (!world_.is_alive()) co_return;
    if (outcome.status == Status::awaiting_approval) {
      if (world_.is_healed() || world_.dice.percent(80))
        co_await settle_calls(bot, scenario_.conversations[errand.conversation]);
    } else if (outcome.status == Status::completed) {
      standing.is_settled = true;
    } else if (outcome.turn != 0 && outcome.error->code() != Errc::store_failed) {
      // An outcome that comes twice from one turn will not change, unless it was shared with a try that came earlier.
      standing.is_settled = std::exchange(failed_turn, outcome.turn) == outcome.turn && is_alone;
    }
    if (standing.is_settled) co_return;
  }
}

Task<Outcome> Clients::send(Environment& environment, BotService& first_node, const Errand& errand) {
  const bool goes_elsewhere = second_node != nullptr && world_.dice.percent(40);
  if (goes_elsewhere) world_.count("messages to a second node");
  BotService& bot = goes_elsewhere ? *second_node : first_node;
  const Address& address = scenario_.conversations[errand.conversation];
  std::optional<Alarm> impatience;
  if (world_.dice.percent(world_.weather.cancel)) {
    impatience.emplace(environment.clock(), world_.dice.up_to(Duration(150)), [&] {
      if (world_.is_alive() && bot.cancel(address)) world_.count("cancels");
    });
  }
  const auto on_opened = [&](std::uint64_t turn, Seq) {
    if (world_.is_alive()) checker_.saw_opening(errand, turn);
    world_.risk_crash();
  };
  world_.note("send message {} to {}", errand.number, address.conversation);
  std::vector<Part> parts(errand.images, Image{"image/png", "iVBORw0KGgo="});
  if (errand.file) parts.push_back(sample_file(*errand.file));
  parts.emplace_back(Text{errand.text});
  Outcome outcome =
      co_await bot.door(this_program)
          .send({.to = address,
                 .parts = std::move(parts),
                 .id = errand.id(),
                 .settings = scenario_.settings,
                 .steers = errand.steers},
                {.on_recovered = [this](const Outcome& earlier) { hear(earlier); }, .on_opened = on_opened});
  hear(outcome);
  co_return outcome;
}

Task<> Clients::send_impostor(BotService& bot, const Errand& errand) {
  const Outcome outcome = co_await bot.door(this_program)
                              .send({.to = scenario_.conversations[errand.conversation],
                                     .parts = {Text{errand.text + "?"}},
                                     .id = errand.id()});
  if (world_.is_alive()) checker_.saw_impostor(errand, outcome);
}

Task<> Clients::settle_calls(BotService& bot, const Address& address) {
  if (world_.dice.percent(30)) co_await look_in(bot, address);
  co_await type(bot, address, world_.dice.pick({"/approve", "/approve", "/deny"}));
  if (const std::optional<Outcome> outcome = co_await bot.door(this_program).proceed(address)) hear(*outcome);
}

Task<> Clients::type(BotService& bot, const Address& address, std::string line) {
  world_.note("type {} in {}", line, address.conversation);
  try {
    co_await bot.door(this_program).run_command({.to = address, .line = std::move(line)});
  } catch (const Error& error) {
    world_.note("the command failed: {}", error.what());
  }
}

Task<> Clients::correct_a_fact(BotService& bot, const Address& address) {
  const Door door = bot.door(this_program);
  const Scope owner{door.config().name, address.owner};
  try {
    const std::vector<KeptItem> before = (co_await read_kept(door, owner)).at(0).items;
    if (before.empty()) co_return;
    const KeptItem& old = before.back();
    const std::string text = "Fixed slip" + std::to_string(world_.dice.below(1'000'000'000)) + "x.";
    world_.note("correct {} to {}", old.text, text);
    co_await correct_kept(door, owner, {"facts", old.id, version_of(old)}, text);
    const std::vector<KeptItem> after = (co_await read_kept(door, owner)).at(0).items;
    if (!world_.is_alive()) co_return;
    world_.count("facts corrected");
    if (std::ranges::count(after, old.id, &KeptItem::id) > 0)
      world_.fail(7, "the corrected fact \"{}\" is listed again", old.text);
  } catch (const Error& error) {
    world_.note("the correction failed: {}", error.what());
  }
}

Task<> Clients::forget_a_fact(BotService& bot, const Address& address) {
  try {
    const std::size_t known = checker_.forgettings();
    const CommandReply listed = co_await bot.door(this_program).run_command({.to = address, .line = "/facts"});
    if (world_.is_alive() && known == checker_.forgettings()) checker_.saw_facts(listed.text);
    if (!listed.text.starts_with('[')) co_return;
    const std::string line = listed.text.substr(0, listed.text.find('\n'));
    const std::size_t bracket = line.find(']');
    world_.note("forget {} in {}", line, address.conversation);
    co_await bot.door(this_program).run_command({.to = address, .line = "/forget " + line.substr(1, bracket - 1)});
    const std::size_t source = line.find(" (said ");
    if (source != std::string::npos) world_.count("learned facts forgotten");
    if (world_.is_alive()) checker_.saw_forgetting(line.substr(0, source).substr(bracket + 2));
  } catch (const Error& error) {
    world_.note("the command failed: {}", error.what());
  }
}

Task<> Clients::look_in(BotService& bot, const Address& address) {
  const OperatorAct act{"read", address.owner, address.conversation, std::to_string(world_.dice.next()), {}, true};
  try {
    Oversight oversight = co_await oversee(bot.door(this_program), act);
    if (!world_.is_alive()) co_return;
    world_.count("operators' acts");
    recorded_acts_.emplace_back(std::move(oversight.entry), act.detail);
  } catch (const Error& error) {
    world_.note("the operator was kept out: {}", error.what());
  }
}

Task<> Clients::check_operators_record(BotService& bot) {
  if (recorded_acts_.empty()) co_return;
  const std::vector<OperatorEntry> entries = co_await read_acts(bot.door(this_program), std::nullopt, 10'000);
  for (const auto& [id, detail] : recorded_acts_) {
    const auto found = std::ranges::find(entries, id, &OperatorEntry::id);
    if (found == entries.end() || found->act.detail != detail) world_.fail(1, "the operator's act {} is lost", id);
  }
}

void Clients::hear(const Outcome& outcome) {
  if (!world_.is_alive() || outcome.conversation == helped_conversation) return;
  checker_.saw_outcome(outcome);
  if (outcome.error && outcome.error->code() == Errc::crash_loop) {
    world_.count("crash loops");
    has_given_up_poison_ |= std::ranges::any_of(
        scenario_.errands, [&](const Errand& errand) { return errand.is_poison && errand.id() == outcome.id; });
  }
  world_.risk_crash();
}

}  // namespace confab::simulation
