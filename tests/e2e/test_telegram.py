"""The Telegram channel, and through it what all channels share, against a strict stand-in for the Bot API."""

import base64
import itertools
import json
import signal

import pytest
from harness import Call, Gate, HttpError, Raw, Reply, echo, wait_until
from harness.channel_kills import KILLS, talk_through_kills
from harness.program import ROOT
from harness.responses_server import ResponsesServer
from harness.serving import Serving
from harness.telegram import LOSE_ANSWER, ME, TOKEN, Telegram, failure, pings, styled

ANA, BEN, STRANGER, GROUP = 111, 222, 999, -1001234567890
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


@pytest.fixture
def telegram(make_server):
    return make_server(Telegram, flood_limits=False)


@pytest.fixture
def telegram_bot(make_bot, telegram):
    """A group's draft would pass for its reply here; test_telegram_live.py has the drafts."""
    return lambda allow=(ANA, BEN), **keys: make_bot(channels=[telegram.entry(allow=list(allow), stream=False)], **keys)


def said(bot, chat=ANA, *flags):
    return [text for role, text in bot.dialogue("--user", f"telegram:{chat}", *flags) if role == "user"]


def logged(serving, words):
    return wait_until(lambda: words in serving.process.stderr, f"`{words}` in the log")


def test_a_message_is_answered_under_a_typing_sign(telegram, telegram_bot, server):
    gate, bot = Gate(), telegram_bot()
    server.script(Reply("Hello, ", gate, "Ana."))
    Serving(bot)

    telegram.say(ANA, "hi")
    wait_until(lambda: ("sendChatAction", {"chat_id": ANA, "action": "typing"}) in telegram.calls, "typing")
    gate.release()

    assert telegram.wait_for_texts(ANA, 1) == ["Hello, Ana."]
    assert server.last.dialogue == [("user", "hi")]
    assert bot.dialogue("--user", f"telegram:{ANA}") == [("user", "hi"), ("assistant", "Hello, Ana.")]


def test_an_acknowledged_message_survives_a_kill_and_one_delivered_again_is_answered_once(
    telegram, telegram_bot, server
):
    gate, bot = Gate(), telegram_bot()
    server.script(Reply(gate))
    serving = Serving(bot)
    updates = [telegram.say(ANA, "one"), telegram.say(ANA, "two")]
    gate.wait_until_reached()
    telegram.wait_until_acknowledged()
    serving.process.kill()

    telegram.deliver(updates[0])
    telegram.say(ANA, "while down")
    Serving(bot)

    wait_until(lambda: any(text.endswith("while down") for text in telegram.texts(ANA)), "the last reply")
    assert len(set(telegram.texts(ANA))) == len(telegram.texts(ANA))
    assert said(bot) == ["one", "two", "while down"]


def test_update_ids_may_start_lower_after_a_silence(telegram, telegram_bot):
    serving = Serving(telegram_bot())
    telegram.ask(ANA, "before")
    telegram.wait_until_acknowledged()
    polls = telegram.count("getUpdates")
    telegram.trouble["getUpdates"].append(Raw(b'{"ok":true,"result":[]}'))
    telegram.hang_up()
    wait_until(lambda: telegram.count("getUpdates") >= polls + 2, "a poll after an empty one")

    telegram.next_update_id = 17
    assert telegram.ask(ANA, "a week later") == echo("a week later")
    assert serving.stop().code == 0


def test_a_stranger_is_told_their_id_once_and_costs_nothing(telegram, telegram_bot, server):
    bot = telegram_bot(allow=[ANA])
    serving = Serving(bot)
    assert str(STRANGER) in telegram.ask(STRANGER, "let me in")
    telegram.say(STRANGER, "/help")
    telegram.wait_until_acknowledged()
    serving.stop()

    Serving(bot)
    telegram.say(STRANGER, "please")
    telegram.ask(ANA, "hi")

    assert len(telegram.texts(STRANGER)) == 1
    assert len(server.requests) == 1
    assert "let me in" not in bot.run("history export", code=0).stdout


def test_nobody_is_allowed_by_default_and_a_reload_lets_them_in(telegram, make_bot, server):
    bot = make_bot(channels=[telegram.entry()])
    serving = Serving(bot)
    assert "`allow`" in telegram.ask(ANA, "hi")

    bot.config["channels"] = [telegram.entry(allow=["*"])]
    bot.save()
    serving.process.signal(signal.SIGHUP)
    wait_until(lambda: telegram.count("getMe") == 2, "the new version")

    assert telegram.ask(ANA, "now?") == echo("now?")
    assert len(server.requests) == 1


def test_flood_limits_delay_a_long_reply_and_lose_none_of_it(make_server, make_bot, server):
    telegram = make_server(Telegram)
    paragraphs = [f"{number} " + "😀 word " * 300 + "end" for number in range(3)]
    server.script("\n\n".join(paragraphs))
    Serving(make_bot(channels=[telegram.entry(allow=[ANA])]))

    telegram.ask(ANA, "a long one")
    telegram.say(ANA, "next")

    assert telegram.wait_for_texts(ANA, 4) == [*paragraphs, echo("next")]


def test_a_reply_outlasts_an_outage_and_a_kill_without_another_model_call(telegram, telegram_bot, server):
    bot = telegram_bot()
    server.script("a" * 4000 + "\n\n" + "b" * 4000)
    telegram.trouble["sendMessage"].extend([None, *[Raw(b"<h1>Bad gateway</h1>", status=502)] * 50])
    serving = Serving(bot)
    telegram.say(ANA, "hi")
    logged(serving, "502")
    serving.process.kill()

    telegram.trouble["sendMessage"].clear()
    telegram.trouble["sendMessage"].append(failure(429, "Too Many Requests", retry_after=1))
    Serving(bot)

    assert telegram.wait_for_texts(ANA, 2) == ["a" * 4000, "b" * 4000]
    assert len(server.requests) == 1


def test_a_send_whose_outcome_is_unknown_is_repeated(telegram, telegram_bot):
    telegram.trouble["sendMessage"].append(LOSE_ANSWER)
    Serving(telegram_bot())

    telegram.say(ANA, "hi")

    assert telegram.wait_for_texts(ANA, 2) == [echo("hi")] * 2


def test_a_blocked_chat_is_given_up_and_holds_nothing_back(telegram, telegram_bot):
    telegram.blocked.add(ANA)
    serving = Serving(telegram_bot())
    telegram.say(ANA, "one")
    logged(serving, "blocked by the user")
    telegram.blocked.clear()

    assert telegram.ask(ANA, "two") == echo("two")


def test_another_program_s_webhook_is_left_alone(telegram, telegram_bot):
    telegram.has_webhook = True
    serving = Serving(telegram_bot())

    logged(serving, "remove_webhook: true")
    assert telegram.count("deleteWebhook") == 0
    telegram.has_webhook = False
    assert telegram.ask(ANA, "hi") == echo("hi")


def test_a_webhook_is_removed_if_asked_and_a_rival_poller_reported(telegram, make_bot):
    telegram.has_webhook = True
    telegram.trouble["getUpdates"].append(failure(409, "Conflict: terminated by other getUpdates request"))
    serving = Serving(make_bot(channels=[telegram.entry(allow=[ANA], remove_webhook=True)]))

    assert telegram.ask(ANA, "hi") == echo("hi")
    assert "only one program may use a token" in serving.process.stderr


def test_a_wrong_token_is_reported_and_reaches_no_log(telegram, make_bot, closed_port):
    wrong = "1:wrong-but-secret"
    refused = Serving(make_bot(channels=[telegram.entry(token=wrong)]))
    unreachable = Serving(make_bot("other", channels=[telegram.entry(url=f"http://127.0.0.1:{closed_port}")]))

    logged(refused, "check `token`")
    logged(unreachable, "cannot receive")

    assert wrong not in refused.stop().stderr
    assert TOKEN not in unreachable.stop().stderr


def test_markdown_becomes_entities_and_nothing_else_is_markup(telegram, telegram_bot, server):
    server.script(
        "😀 **bold** <b>tag</b> [site](https://example.org) [you](tg://user?id=1) @everyone\n\n```py\n@wraps\n```",
        "[odd](http://nowhere) `@kept`",
    )
    Serving(telegram_bot())

    telegram.ask(ANA, "one")
    telegram.ask(ANA, "two")

    first, second = telegram.messages(ANA)
    assert styled(first) == [("bold", "bold"), ("text_link", "site"), ("pre", "@wraps")]
    assert "<b>tag</b>" in first["text"]
    assert styled(second) == [("code", "@kept")]
    assert pings(first) == pings(second) == []


def test_in_a_group_it_answers_when_addressed_and_knows_who_spoke(telegram, telegram_bot, server):
    bot = telegram_bot(users={"benito": {"ids": [f"telegram:{BEN}"]}})
    Serving(bot)

    telegram.say(ANA, "just chatting", GROUP)
    telegram.say(ANA, "ask @helper_bot_2 or x@helper_bot", GROUP)
    telegram.say(ANA, "/help@other_bot", GROUP)
    mention = telegram.say(ANA, "@helper_bot, lunch?", GROUP)
    telegram.say(BEN, "and dinner?", GROUP, reply_to_message={"message_id": 1, "from": ME})
    telegram.say(STRANGER, "hello @Helper_bot", GROUP)
    telegram.say(BEN, "/help@Helper_bot", GROUP)

    texts = telegram.wait_for_texts(GROUP, 4)
    assert said(bot, GROUP) == ["lunch?", "and dinner?"]
    first, second = (text for role, text in server.last.dialogue if role == "user")
    assert f'"Ana" (telegram:{ANA})' in first
    assert f'"benito" (telegram:{BEN})' in second
    assert telegram.messages(GROUP)[0]["reply_parameters"]["message_id"] == mention["message"]["message_id"]
    assert str(STRANGER) in texts[2]
    assert str(GROUP) in texts[2]
    assert "/undo" in texts[3]


def test_it_answers_those_who_write_as_the_group_or_as_a_channel_but_no_bot(telegram, telegram_bot, server):
    bot = telegram_bot(allow=[GROUP])
    Serving(bot)
    from_bot = {"from": {"id": 1087968824, "is_bot": True, "first_name": "Group"}}

    telegram.say(ANA, "@helper_bot beep", GROUP, **from_bot)
    telegram.ask(ANA, "@helper_bot one", GROUP, sender_chat={"id": GROUP, "title": "Club"}, **from_bot)
    telegram.ask(ANA, "@helper_bot two", GROUP, sender_chat={"id": -1007, "title": "News"}, **from_bot)

    assert said(bot, GROUP) == ["one", "two"]
    assert '"News" (telegram:-1007)' in server.last.last_user_text


def test_a_group_keeps_its_history_and_access_when_its_id_changes(telegram, telegram_bot):
    bot = telegram_bot(allow=[-5])
    Serving(bot)
    telegram.moved[-5] = GROUP
    telegram.say(STRANGER, "@helper_bot before", -5)
    telegram.wait_for_texts(GROUP, 1)
    telegram.say(STRANGER, chat=-5, migrate_to_chat_id=GROUP)
    telegram.say(STRANGER, "@helper_bot after", GROUP)

    telegram.wait_for_texts(GROUP, 2)
    assert said(bot, -5) == ["before", "after"]


def test_each_topic_is_a_conversation(telegram, telegram_bot):
    bot = telegram_bot()
    Serving(bot)

    telegram.ask(ANA, "in a topic", is_topic_message=True, message_thread_id=7)
    telegram.ask(ANA, "in a mere thread", message_thread_id=8)

    assert [message.get("message_thread_id") for message in telegram.sent] == [7, None]
    assert (said(bot, ANA, "-c", "topic-7"), said(bot)) == (["in a topic"], ["in a mere thread"])


def test_photos_reach_the_model_and_what_cannot_be_opened_is_named(telegram, telegram_bot, server):
    telegram.files["large"] = PNG
    telegram.trouble["getFile"].append(failure(500, "Internal Server Error"))
    Serving(telegram_bot())

    sizes = [{"file_id": "small", "width": 90}, {"file_id": "large", "width": 800}]
    telegram.ask(ANA, photo=sizes, caption="What is this?")
    assert f"data:image/png;base64,{base64.b64encode(PNG).decode()}" in json.dumps(server.last.json)
    assert "file is too big" in telegram.ask(ANA, photo=[{"file_id": "huge", "width": 9000}])
    assert "cannot be opened: video" in telegram.ask(ANA, video={"file_id": "v"})


def test_commands_work_and_the_chosen_conversation_outlasts_a_restart(telegram, telegram_bot, server):
    bot = telegram_bot()
    serving = Serving(bot)
    assert "/image" not in telegram.ask(ANA, "/start")
    assert "only in the terminal" in telegram.ask(ANA, "/image bot.yaml")
    assert "did you mean /undo" in telegram.ask(ANA, "/undi")
    assert telegram.ask(ANA, "/etc/hosts is what?") == echo("/etc/hosts is what?")
    assert "Started trip" in telegram.ask(ANA, "/new trip")
    serving.stop()

    Serving(bot)
    server.script("Rome.", "Paris.")
    assert [telegram.ask(ANA, "Where to?"), telegram.ask(ANA, "/retry")] == ["Rome.", "Paris."]
    assert bot.dialogue("--user", f"telegram:{ANA}", "-c", "trip") == [("user", "Where to?"), ("assistant", "Paris.")]


def test_a_failed_turn_is_answered_in_its_place(telegram, telegram_bot, server):
    server.script(HttpError(503, "overloaded"))
    Serving(telegram_bot(model_options={"retries": 0}))

    complaint = telegram.ask(ANA, "one")

    assert "overloaded" in complaint
    assert "/retry" in complaint
    assert telegram.ask(ANA, "/retry") == echo("one")


def test_a_message_that_keeps_crashing_the_bot_is_given_up(telegram, telegram_bot, server):
    gate, bot = Gate(), telegram_bot()
    server.script(*[Reply(gate)] * 4)
    telegram.say(ANA, "poison")
    for crashes in range(1, 5):
        serving = Serving(bot)
        gate.wait_until_reached(crashes)
        serving.process.kill()
    assert bot.run("resume").lines[0]["error"]["code"] == "crash_loop"

    Serving(bot)

    assert "crashed" in telegram.wait_for_texts(ANA, 1)[0]
    assert len(server.requests) == 4


def test_an_approval_is_asked_for_and_its_answer_survives_a_kill(telegram, telegram_bot, server, confab):
    gate = Gate()
    pay = {"name": "pay", "description": "Pays.", "run": ["sh", "-c", "echo x >> paid"], "approve": "ask"}
    bot = telegram_bot(tools=[{"command": pay}])
    server.script(Reply(Call("pay")), Reply(gate), "It is paid.")
    serving = Serving(bot)

    assert "pay awaits approval" in telegram.ask(ANA, "@helper_bot pay", GROUP)
    assert "only the person who asked" in telegram.ask(BEN, "/approve", GROUP)
    telegram.say(ANA, "/approve", GROUP)
    gate.wait_until_reached()
    serving.process.kill()
    Serving(bot)

    assert telegram.wait_for_texts(GROUP, 3)[2] == "Approved pay.\n\nIt is paid."
    assert (confab.folder / "paid").read_text() == "x\n"


def test_a_stop_lets_the_reply_in_hand_go_out_once(telegram, telegram_bot, server):
    gate, bot = Gate(), telegram_bot()
    server.script(Reply(gate, "First."))
    serving = Serving(bot)
    telegram.say(ANA, "one")
    gate.wait_until_reached()
    telegram.say(ANA, "two")
    serving.process.signal(signal.SIGTERM)
    logged(serving, "draining")
    gate.release()

    assert serving.process.wait().code == 0
    assert telegram.texts(ANA)[0] == "First."
    Serving(bot)
    assert telegram.wait_for_texts(ANA, 2) == ["First.", echo("two")]


def test_a_reminder_set_in_a_chat_comes_there_after_a_kill(telegram, telegram_bot, server):
    gate, bot = Gate(), telegram_bot(plugins=["reminders"])
    server.script(Reply(Call("set_reminder", {"text": "tea", "when": "in 1 second"})), Reply(gate))
    serving = Serving(bot)
    telegram.say(ANA, "Remind me of the tea")
    gate.wait_until_reached()
    serving.process.kill()
    server.script("Will do.", "Your tea!")

    Serving(bot)

    first, second = telegram.wait_for_texts(ANA, 2)
    assert (first, second.endswith("Your tea!")) == ("Will do.", True)
    assert telegram.ask(ANA, "/reminders") == "There are no reminders."


def test_erasing_a_person_takes_their_reminders_and_all_that_is_queued(telegram, telegram_bot, server):
    bot = telegram_bot(plugins=["reminders"], users={"anita": {"ids": [f"telegram:{ANA}"]}})
    server.script(Reply(Call("set_reminder", {"text": "secret errand", "when": "in 2 days"})), "secret reply")
    telegram.trouble["sendMessage"].extend([failure(429, "Too Many Requests", retry_after=600)] * 2)
    serving = Serving(bot)
    telegram.say(ANA, "secret wish")
    wait_until(lambda: telegram.count("sendMessage") == 1, "the first reply")
    telegram.say(ANA, "secret in line")
    telegram.say(ANA, "@helper_bot secret in a group", GROUP)
    telegram.say(BEN, "@helper_bot mine stays", GROUP)
    wait_until(lambda: telegram.count("sendMessage") == 2, "the second reply")
    telegram.wait_until_acknowledged()
    serving.stop()

    bot.run("history delete", "--user", "anita", code=0)

    left = bot.run("history export", code=0).stdout
    assert [word for word in ("secret", "anita", f"telegram:{ANA}") if word in left] == []
    Serving(bot)
    assert "mine stays" in telegram.wait_for_texts(GROUP, 1)[0]
    assert telegram.texts(ANA) == []


def test_200_messages_through_20_kills(telegram, telegram_bot):
    def replies():
        return [text for text, _ in itertools.groupby(telegram.texts(ANA))]

    bot = telegram_bot(store="rocksdb")

    due = talk_through_kills(bot, lambda text: telegram.say(ANA, text), lambda: len(replies()), f"telegram:{ANA}", 8)

    assert replies() == due
    assert len(telegram.texts(ANA)) - len(due) <= KILLS
    print(f"sent twice: {len(telegram.texts(ANA)) - len(due)}")


@pytest.mark.parametrize(
    ("options", "keys", "fault"),
    [
        ({"allow": ["@ana"]}, {}, "a Telegram id is a number"),
        ({"token": "4242:abc def"}, {}, "no bot token"),
        ({"token": "bot4242:abc"}, {}, "leave out the `bot`"),
        ({}, {"schedule": [{"when": "daily at 8", "prompt": "Hi", "to": "matrix:@a:b"}]}, "an entry under `channels`"),
        ({}, {"schedule": [{"when": "daily at 8", "prompt": "Hi", "to": "telegram:@ana"}]}, "id is a number"),
        ({}, {"schedule": [{"when": "daily at 8", "prompt": "Hi", "to": "telegram: 123"}]}, "id is a number"),
        ({}, {"schedule": [{"when": "in 5 minutes", "prompt": "Hi", "to": "telegram:1"}]}, "needs a rhythm"),
        ({}, {"schedule": [{"when": "0 8 * * *", "prompt": "Hi", "to": "telegram:1"}]}, "every weekday at 8:00"),
    ],
)
def test_check_names_a_fault(telegram, make_bot, options, keys, fault):
    assert fault in make_bot(channels=[telegram.entry(**options)], **keys).run("check", code=2).stderr


def test_check_connects_to_nothing_and_refuses_a_channel_listed_twice(telegram, make_bot):
    make_bot(channels=[telegram.entry()]).run("check", code=0)

    assert "only once" in make_bot(channels=[telegram.entry()] * 2).run("check", code=2).stderr
    assert telegram.connections == []


def test_the_ready_personal_assistant_takes_its_owner_from_a_token_to_a_reminder(confab, telegram, make_server):
    server = make_server(kind=ResponsesServer)
    env = {"OPENAI_API_KEY": "sk-test-123", "OPENAI_BASE_URL": server.url}
    env |= {"TELEGRAM_TOKEN": TOKEN, "TELEGRAM_URL": telegram.url, "TIMEZONE": "Europe/Madrid"}
    arguments = ["serve", ROOT / "config/personal.yaml", "--listen", "127.0.0.1:0"]
    first = confab.start(*arguments, env=env)
    assert str(ANA) in telegram.ask(ANA, "/start")
    first.signal(signal.SIGTERM)
    assert first.wait().code == 0

    confab.start(*arguments, env=env | {"TELEGRAM_ID": str(ANA)})
    server.script(Reply(Call("set_reminder", {"text": "stretch", "when": "in 1 second"})), "Will do.", "Stretch!")
    telegram.say(ANA, "Remind me to stretch")

    assert telegram.wait_for_texts(ANA, 3)[1:] == ["Will do.", "Stretch!"]
    assert "Europe/Madrid" in server.last.last_user_text
    assert "spent of" in telegram.ask(ANA, "/budget")


def test_a_reminder_never_asks_for_approval_while_another_call_awaits_it(telegram, telegram_bot, server, make_tool):
    wipe, lookup = make_tool("wipe", approve="ask"), make_tool("lookup", approve="ask")
    Serving(telegram_bot(plugins=["reminders"], tools=[wipe.entry, lookup.entry]))
    reminder = Call("set_reminder", {"text": "Look it up", "when": "in 1 second"})
    server.script(Reply(reminder, Call("wipe")), Reply(Call("lookup")))
    telegram.say(ANA, "Remind me, and wipe")

    asking, reminding = telegram.wait_for_texts(ANA, 2)

    assert "wipe" in asking and "/approve" in asking
    assert "Look it up" in reminding and "lookup" in reminding and "/approve" not in reminding
