#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <confab/async.hpp>
#include <confab/channel.hpp>
#include <confab/kept.hpp>
#include <confab/search.hpp>
#include <memory>
#include <nlohmann/json.hpp>

#include "common/builtins.hpp"
#include "common/characters.hpp"
#include "firing.hpp"
#include "reminder_list.hpp"
#include "when.hpp"

namespace confab {
namespace reminders {
namespace {

/// What the tools and the service share.
struct Desk {
  Option::Check check_recipient;
  std::size_t max_reminders = 0;
  Signal changed;
};

ReminderList list_of(const Context& context) {
  return {context.state(StateScope::user), context.state(StateScope::bot), context.user()};
}

ReminderList list_of(const Host& host, const std::string& name) {
  // The name may since have become an id of someone under `users`, whose own state lies elsewhere.
  const User user{.name = name, .timezone = host.user(name).timezone};
  return {host.state(user), host.state(), user};
}

/// A group sees only the reminders that were set in it.
bool is_visible(const Reminder& reminder, const Context& context) {
  return context.archive()->is_private() || reminder.to == context.conversation().owner;
}

std::string describe_time(const Reminder& reminder, const std::string& zone) {
  const std::string due = local_words(reminder.due, zone);
  return When::parse(reminder.when).repeats ? fmt::format("{}; next on {}", reminder.when, due) : due;
}

std::string describe_reminder(const Reminder& reminder, const std::string& zone) {
  return fmt::format("{}. {} ({})", reminder.number, reminder.text, describe_time(reminder, zone));
}

/// The chat that it is set in. From the terminal or the web page, the person's first id on a channel.
void address(Reminder& reminder, const ToolContext& context, const Desk& desk) {
  const auto is_reachable = [&](const std::string& id) { return !desk.check_recipient(id); };
  if (is_reachable(context.conversation().owner)) {
    reminder.to = context.conversation().owner;
    reminder.topic = topic_of(context);
    reminder.author = context.message().fields().author;
    return;
  }
  const auto id = std::ranges::find_if(context.user().ids, is_reachable);
  if (id == context.user().ids.end()) {
    throw Error(Errc::refused,
                "a reminder could not reach this user, who is on none of the bot's channels; "
                "the owner can add an id such as telegram:123 under `users`");
  }
  reminder.to = reminder.author = *id;
}

Task<std::string> set_reminder(ToolContext& context, std::shared_ptr<Desk> desk) {
  const Json arguments = parse_json(context.call().arguments);
  const std::string& zone = context.user().timezone;
  const Time now = context.environment().clock().now();
  Reminder reminder{.key = context.call_key(),
                    .text = context.environment().redact_content(arguments.at("text")),
                    .when = arguments.at("when")};
  address(reminder, context, *desk);
  if (const std::vector<Message> said = context.messages(); !said.empty())
    reminder.source = passage_of(context.conversation(), said.back()).source;
  const When when = When::parse(reminder.when);
  if (when.repeats && when.span.count() > 0 && when.span < std::chrono::minutes(1))
    throw Error(Errc::invalid_input, "a reminder repeats at most once a minute");
  when.refuse_if_doubtful(now, zone);
  const std::optional<Time> due = when.first(now, zone);
  if (!due) throw Error(Errc::invalid_input, fmt::format("that time is past; it is now {}", local_words(now, zone)));
  reminder.due = *due;

  co_await list_of(context).change([&](Reminders& all) {
    if (const auto same = std::ranges::find(all.pending, reminder.key, &Reminder::key); same != all.pending.end()) {
      reminder = *same;
      return;
    }
    if (all.pending.size() >= desk->max_reminders)
      throw Error(Errc::refused,
                  fmt::format("this user has {} reminders, which is the most; cancel one first", all.pending.size()));
    reminder.number = ++all.last_number;
    all.pending.push_back(reminder);
  });
  desk->changed.set();
  co_return "Set reminder " + describe_reminder(reminder, zone);
}

Task<std::string> list_reminders(Context& context) {
  const ReminderList list = list_of(context);
  std::vector<std::string> lines;
  for (const Reminder& reminder : (co_await list.read()).pending) {
    if (is_visible(reminder, context)) lines.push_back(describe_reminder(reminder, context.user().timezone));
  }
  co_return lines.empty() ? "There are no reminders." : fmt::to_string(fmt::join(lines, "\n"));
}

Task<std::string> cancel_reminder(Context& context, std::int64_t number) {
  co_await list_of(context).change([&](Reminders& all) {
    if (std::erase_if(all.pending,
                      [&](const Reminder& one) { return one.number == number && is_visible(one, context); }) == 0)
      throw Error(Errc::not_found, fmt::format("there is no reminder {}; list them to see their numbers", number));
  });
  co_return fmt::format("Cancelled reminder {}.", number);
}

Task<CommandReply> reminders_command(CommandContext& context) {
  constexpr std::string_view cancel = "cancel ";
  const std::string_view given = context.argument();
  if (given.empty()) co_return CommandReply{.text = co_await list_reminders(context)};
  std::int64_t number = 0;
  if (!given.starts_with(cancel) ||
      std::from_chars(given.begin() + cancel.size(), given.end(), number).ptr != given.end())
    throw Error(Errc::invalid_input, "/reminders lists them, and /reminders cancel 3 cancels number 3");
  co_return CommandReply{.text = co_await cancel_reminder(context, number)};
}

Task<std::vector<KeptItem>> reminders_as_items(Context& context) {
  const ReminderList list = list_of(context);
  std::vector<KeptItem> items;
  for (const Reminder& reminder : (co_await list.read()).pending) {
    KeptItem item{.id = std::to_string(reminder.number),
                  .text = reminder.text,
                  .detail = describe_time(reminder, context.user().timezone),
                  .source = reminder.source};
    if (reminder.source) item.made = reminder.source->time;
    items.push_back(std::move(item));
  }
  co_return items;
}

/// Nothing in place of `text` cancels it.
Task<> change_shown_reminder(Context& context, KeptItem seen, std::optional<std::string> text) {
  if (text && count_characters(*text) > 1000)
    throw Error(Errc::invalid_input, "a reminder has at most 1,000 characters; shorten it");
  co_await list_of(context).change([&](Reminders& all) {
    const auto found = std::ranges::find(all.pending, std::stoll(seen.id), &Reminder::number);
    if (found == all.pending.end() || found->text != seen.text)
      throw Error(Refusal::stale, "that reminder has just been sent, cancelled or changed; look at the list again");
    if (text) {
      found->text = *text;
    } else {
      all.pending.erase(found);
    }
  });
}

Task<> post_reminder(Host& host, const Reminder& reminder, const std::string& zone, Round round) {
  Post post{.id = fmt::format("{}:{}", reminder.key, reminder.due.time_since_epoch().count()),
            .to = reminder.to,
            .topic = reminder.topic,
            .author = reminder.author,
            .prompt = fmt::format("[Reminder {} is due. Remind me now, or do what it says. Do not set it again.]\n{}",
                                  reminder.number, reminder.text),
            .fallback = "Reminder: " + reminder.text};
  round.mark_if_late(post, reminder.due, zone);
  try {
    co_await host.post(std::move(post));
  } catch (const Error& error) {
    if (error.code() != Errc::not_found) throw;
    host.environment().log(LogLevel::warning, fmt::format("a reminder is passed over: {}", error.what()));
  }
}

/// Posting comes first. If the process dies before the reminder has moved on, the post's id keeps it from coming twice.
Task<> fire_reminders_of(Host& host, std::string name, Round round) {
  const std::string zone = host.user(name).timezone;
  const ReminderList list = list_of(host, name);
  std::vector<Reminder> due = (co_await list.read()).pending;
  std::erase_if(due, [&](const Reminder& one) { return one.due > round.now; });
  for (const Reminder& reminder : due) co_await post_reminder(host, reminder, zone, round);
  co_await list.change([&](Reminders& all) {
    for (const Reminder& fired : due) {
      const auto kept = std::ranges::find(all.pending, fired.key, &Reminder::key);
      if (kept == all.pending.end()) continue;
      if (const std::optional<Time> next = When::parse(fired.when).next(fired.due, round.now, zone)) {
        kept->due = *next;
      } else {
        all.pending.erase(kept);
      }
    }
  });
}

Task<std::optional<Time>> fire_reminders(Host& host, Round round) {
  const State state = host.state();
  const std::vector<WakeUp> first = co_await read_wake_ups(state, "", 1);
  if (first.empty()) co_return std::nullopt;
  if (first[0].time <= round.now) {
    co_await fire_reminders_of(host, first[0].user, round);
    co_await state.set(first[0].key, nullptr);
  }
  co_return first[0].time;
}

Task<> serve_reminders(Host& host, std::shared_ptr<Desk> desk) {
  constexpr std::size_t page_size = 256;
  // Someone who has moved east needs an earlier wake-up call.
  for (auto page = co_await read_wake_ups(host.state(), "", page_size); !page.empty();
       page = co_await read_wake_ups(host.state(), page.back().key, page_size)) {
    for (const WakeUp& wake_up : page) {
      if (host.user(wake_up.user).timezone != wake_up.zone)
        co_await list_of(host, wake_up.user).change([](Reminders&) {});
    }
  }
  co_await keep_firing(host, desk->changed, [&host](Round round) { return fire_reminders(host, round); });
}

void create_reminders(PluginSetup& setup) {
  const auto desk = std::make_shared<Desk>();
  desk->check_recipient = recipient_check(setup);
  desk->max_reminders = static_cast<std::size_t>(setup.options().integer("max_reminders"));
  setup.add_tool({.spec = {.name = "set_reminder",
                           .description = "Has you remind the user later, once or again and again.",
                           .parameters = R"({"type": "object", "required": ["text", "when"], "properties": {
                             "text": {"type": "string", "minLength": 1, "maxLength": 1000, "description": "What to say or do then."},
                             "when": {"type": "string", "description": "In English and in the user's local time, like: in 20 minutes; tomorrow at 9:00; friday at 17:30; 2026-03-08 14:30; every day at 8:00; every weekday at 8:00; every monday and thursday at 19:00; every month on the 1st at 9:00; every 2 hours"}}})"},
                  .idempotent = true,
                  .run = [desk](ToolContext& context) { return set_reminder(context, desk); }});
  setup.add_tool({.spec = {.name = "list_reminders", .description = "Lists the user's reminders, with their numbers."},
                  .idempotent = true,
                  .run = list_reminders});
  setup.add_tool({.spec = {.name = "cancel_reminder",
                           .description = "Cancels one of the user's reminders.",
                           .parameters = R"({"type": "object", "required": ["number"], "properties": {
                             "number": {"type": "integer", "minimum": 1, "maximum": 1000000000}}})"},
                  .idempotent = true,
                  .run = [](ToolContext& context) {
                    return cancel_reminder(context, parse_json(context.call().arguments).at("number"));
                  }});
  setup.add_command({.name = "reminders",
                     .argument = "[cancel N]",
                     .help = "List your reminders, or cancel one.",
                     .run = reminders_command});
  setup.add_kept_list(
      {.name = "reminders",
       .title = "Reminders",
       .remove_label = "Cancel reminder",
       .remove_effect = "You will not be reminded of this.",
       .items = reminders_as_items,
       .correct = change_shown_reminder,
       .remove = [](Context& context, KeptItem seen) { return change_shown_reminder(context, std::move(seen), {}); }});
  setup.add_service({.run = [desk](Host& host) { return serve_reminders(host, desk); }, .on_one_node = true});
}

}  // namespace
}  // namespace reminders

/// Adds the plugin `reminders`: tools to set, list and cancel them, and the service that fires them.
///
/// A group sees only the reminders that were set in it. One that is set outside a channel is refused if the person has
/// no id on any, and none is sent to someone who is no longer under `allow`. What another process sets is noticed
/// within 30 seconds. While the conversation awaits an approval, the turn runs in `CONVERSATION-aside`, so that the
/// waiting calls are not withdrawn.
void add_reminders_plugin(Registry& registry) {
  registry.add_plugin({
      .name = "reminders",
      .help = "Lets the model set, list and cancel reminders, which `confab serve` sends through a channel.",
      .options =
          {Option::integer("max_reminders", "The most that one person may have.").between(1, 1000).defaults_to("100")},
      .create = reminders::create_reminders,
  });
}

}  // namespace confab
