"""Steering, `/stop`, drafts, edits, buttons and the menu: the cases beyond test_channel_promises.py, on Telegram."""

import time

import pytest
from harness import CUT, Call, Gate, HttpError, Reply, echo, wait_until
from harness.serving import Serving
from harness.telegram import LOSE_ANSWER, Telegram, buttons, failure, styled

ANA, BEN, ADMIN, GROUP = 111, 222, 333, -1001234567890
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
EDITED = "[An earlier message was edited, and now reads:]\n"


@pytest.fixture
def telegram(make_server):
    return make_server(Telegram, flood_limits=False)


@pytest.fixture
def telegram_bot(make_bot, telegram):
    def make(options=None, **keys):
        users = {"root": {"ids": [f"telegram:{ADMIN}"], "admin": True}}
        return make_bot(channels=[telegram.entry(allow=[ANA, BEN, ADMIN], **options or {})], users=users, **keys)

    return make


def history(bot, chat=ANA):
    return [text for _, text in bot.dialogue("--user", f"telegram:{chat}")]


def wait_to_see(telegram, chat, texts):
    try:
        wait_until(lambda: telegram.showing(chat) == texts, timeout=30)
    except AssertionError:
        assert telegram.showing(chat) == texts


def wait_until_handed_on(telegram, bot, count):
    """Until so many messages have gone from the queue to the bot."""
    telegram.wait_until_acknowledged()
    wait_until(lambda: bot.run("history export", code=0).stdout.count('"stage":"asking"') >= count, "their stage")


# Steering


def test_what_has_joined_a_turn_is_answered_once_through_a_kill(telegram, telegram_bot, server, make_tool):
    first, second, look = Gate(), Gate(), make_tool("look")
    bot = telegram_bot(tools=[look.entry])
    server.script(Reply(first, Call("look")), *[Reply(second, "Rome, by train.")] * 2)
    serving = Serving(bot)
    telegram.say(ANA, "Plan a trip")
    first.wait_until_reached()
    telegram.say(ANA, "by train")
    wait_until_handed_on(telegram, bot, 2)
    first.release()
    second.wait_until_reached()
    serving.process.kill()
    Serving(bot)
    second.release()

    assert telegram.wait_for_texts(ANA, 1) == ["Rome, by train."]
    assert server.last.last_user_text == "by train"
    assert telegram.ask(ANA, "thanks") == echo("thanks")
    assert (len(telegram.texts(ANA)), history(bot).count("by train"), look.runs) == (2, 1, 1)


def test_what_comes_during_the_last_model_call_is_answered_together_next(telegram, telegram_bot, server):
    gate, bot = Gate(), telegram_bot()
    server.script(Reply(gate, "First."), "Both.")
    Serving(bot)
    telegram.say(ANA, "one")
    gate.wait_until_reached()
    telegram.say(ANA, "two")
    telegram.say(ANA, "three")
    wait_until_handed_on(telegram, bot, 3)
    gate.release()

    assert telegram.wait_for_texts(ANA, 2) == ["First.", "Both."]
    assert history(bot) == ["one", "First.", "two", "three", "Both."]


def test_in_a_group_only_the_same_person_steers_and_a_command_keeps_its_place(telegram, telegram_bot, server):
    bot = telegram_bot({"stream": False})
    server.script("To Ana.", "To Ben.", "To Ana again.")
    for user, text in [(ANA, "a1"), (BEN, "b1"), (ANA, "a2"), (BEN, "/new other"), (ANA, "a3")]:
        telegram.say(user, text if text.startswith("/") else f"@helper_bot {text}", GROUP)
    Serving(bot)

    texts = telegram.wait_for_texts(GROUP, 4)
    assert (texts[:2], "Started other" in texts[2], texts[3]) == (["To Ana.", "To Ben."], True, "To Ana again.")
    assert history(bot, GROUP) == ["a1", "a2", "To Ana.", "b1", "To Ben."]


def test_in_a_group_someone_who_keeps_writing_shuts_nobody_out(telegram, telegram_bot, server):
    bot = telegram_bot({"stream": False})
    gates = [Gate() for _ in range(3)]
    server.script(*(Reply(gate, "To Ana.") for gate in gates), "Fourth.", "Fifth.")
    telegram.say(ANA, "@helper_bot a1", GROUP)
    telegram.say(BEN, "@helper_bot b1", GROUP)
    Serving(bot)
    for number, gate in enumerate(gates):
        gate.wait_until_reached()
        telegram.wait_for_texts(GROUP, number)
        telegram.say(ANA, f"@helper_bot a{number + 2}", GROUP)
        wait_until_handed_on(telegram, bot, 1 if gate is gates[-1] else 2)
        gate.release()

    telegram.wait_for_texts(GROUP, 5)
    assert history(bot, GROUP)[::2] == ["a1", "a2", "a3", "b1", "a4"]


def test_a_reply_that_is_json_shows_as_code(telegram, telegram_bot, server):
    reply = r'{"say": "a \"b\" *c* \\ &amp;", "list": ["[d](e)"]}'
    server.script(reply)
    Serving(telegram_bot(output={"schema": {"type": "object"}}))
    assert (telegram.ask(ANA, "JSON, please"), styled(telegram.sent[0])) == (reply, [("pre", reply)])


def test_in_a_group_the_rest_of_a_paste_needs_no_mention(telegram, telegram_bot, server):
    Serving(telegram_bot({"stream": False}))
    telegram.say(ANA, "@helper_bot " + "a" * 4000, GROUP)
    telegram.wait_until_acknowledged()

    telegram.ask(ANA, "the rest", GROUP)

    [request] = server.requests
    assert "a" * 4000 in request.text and "the rest" in request.text


def test_an_album_in_two_deliveries_gets_one_answer_and_keeps_its_photos_through_an_edit(
    telegram, telegram_bot, server
):
    telegram.files |= {"a": PNG + b"a", "b": PNG + b"b", "c": PNG + b"c"}
    Serving(telegram_bot())
    telegram.say(ANA, photo=[{"file_id": "a"}], media_group_id="7")
    telegram.wait_until_acknowledged()
    with telegram.at_once():
        captioned = telegram.say(ANA, photo=[{"file_id": "b"}], media_group_id="7", caption="Best?")
        telegram.say(ANA, photo=[{"file_id": "c"}], media_group_id="7")
    telegram.wait_for_texts(ANA, 1)
    telegram.edit(captioned, caption="Worst?")

    telegram.wait_for_texts(ANA, 2)
    assert [len(request.images) for request in server.requests] == [3, 3]
    assert "Worst?" in server.last.text and "Best?" not in server.last.text


# /stop


def test_stop_skips_the_queue_and_keeps_what_was_written(telegram, telegram_bot, server):
    bot = telegram_bot()
    server.script(Reply("Once upon", Gate()))
    Serving(bot)
    telegram.say(ANA, "A story")
    wait_to_see(telegram, ANA, ["Once upon"])
    telegram.say(ANA, "a long one")
    wait_until_handed_on(telegram, bot, 2)
    telegram.say(ANA, "/usage")
    telegram.say(ANA, "with dragons")

    telegram.stop_draft(ANA)

    partial, stopped, _usage = telegram.wait_for_texts(ANA, 3)
    assert (partial, stopped) == ("Once upon", "Stopped. Your message that was waiting gets no answer.")
    assert telegram.ask(ANA, "/stop") == "There is nothing to stop."
    assert len(server.requests) == 1
    assert telegram.ask(ANA, "Go on") == echo("Go on")


def test_a_stop_that_was_sent_while_the_bot_was_down_ends_the_turn(telegram, telegram_bot, server):
    gate, bot = Gate(), telegram_bot()
    server.default = Reply(gate)
    serving = Serving(bot)
    telegram.say(ANA, "A story")
    gate.wait_until_reached()
    serving.process.kill()
    telegram.say(ANA, "/stop")

    Serving(bot)

    assert telegram.wait_for_texts(ANA, 1) == ["Stopped."]


def test_in_a_group_only_the_asker_or_an_administrator_stops_a_turn(telegram, telegram_bot, server, make_tool):
    gate, slow = Gate(), make_tool("slow")
    slow.hold()
    server.script(Reply(gate, "Whole."), Reply(Call("slow")))
    Serving(telegram_bot({"stream": False}, tools=[slow.entry]))
    telegram.say(ANA, "@helper_bot one", GROUP)
    gate.wait_until_reached()
    telegram.say(BEN, "/stop", GROUP)
    telegram.wait_until_acknowledged()
    gate.release()
    whole, refusal = telegram.wait_for_texts(GROUP, 2)
    assert whole == "Whole." and "Only the person who asked" in refusal

    telegram.say(ANA, "@helper_bot two", GROUP)
    slow.wait_for_runs()
    telegram.say(BEN, "@helper_bot mine", GROUP)
    telegram.say(ADMIN, "/stop@helper_bot", GROUP)

    stopped, answer = telegram.wait_for_texts(GROUP, 4)[2:]
    assert stopped == "Stopped." and answer.startswith(echo("mine"))
    slow.wait_until_dead()


# Drafts


def test_a_draft_has_its_styles_and_an_open_one_is_text(telegram, telegram_bot, server):
    server.script(Reply("Some **bold** and `hal", Gate()))
    Serving(telegram_bot())
    telegram.say(ANA, "hi")

    wait_to_see(telegram, ANA, ["Some bold and `hal"])
    assert styled(telegram.previews[ANA]) == [("bold", "bold")]


@pytest.mark.parametrize("trouble", ["deleted", "unchanged", "lost answer", "flood"])
def test_a_group_ends_with_one_reply_whatever_becomes_of_its_draft(telegram, telegram_bot, server, trouble):
    gate, ending = Gate(), "" if trouble == "unchanged" else " there"
    server.script(Reply("Hello", gate, ending))
    if trouble == "flood":
        telegram.trouble["sendMessage"].append(failure(429, "Too Many Requests", retry_after=2))
    if trouble == "lost answer":
        telegram.trouble["editMessageText"].append(LOSE_ANSWER)
    bot = telegram_bot()
    Serving(bot)
    telegram.say(ANA, "@helper_bot hi", GROUP)
    wait_until(lambda: telegram.count("sendMessage") == 1, "the draft")
    drafted = time.monotonic()
    if trouble == "deleted":
        wait_until(lambda: telegram.sent, "the draft").clear()
    gate.release()

    wait_until(lambda: "/queue/" not in bot.run("history export", code=0).stdout, "the queue to empty")
    assert telegram.texts(GROUP) == ["Hello" + ending]
    assert trouble != "flood" or telegram.frames[0]["at"] - drafted > 1.5


def test_a_failed_turn_leaves_its_error_in_place_of_the_draft(telegram, telegram_bot, server):
    gate = Gate()
    server.script(Reply("Wrong", gate, CUT), HttpError(401, "no such key"))
    Serving(telegram_bot())
    telegram.say(ANA, "@helper_bot hi", GROUP)
    wait_to_see(telegram, GROUP, ["Wrong"])
    gate.release()

    wait_until(lambda: "no such key" in telegram.texts(GROUP)[0], "the error")
    assert len(telegram.sent) == 1 and "Wrong" not in telegram.texts(GROUP)[0]


# Edits


def test_editing_the_last_message_answers_it_anew_even_after_a_restart(telegram, telegram_bot, server):
    bot = telegram_bot()
    server.script("Both.", "Both anew.", "Once more.")
    telegram.say(ANA, "Lunch?")
    last = telegram.say(ANA, "At 5")
    serving = Serving(bot)
    telegram.wait_for_texts(ANA, 1)
    serving.stop()
    Serving(bot)

    telegram.edit(last, "At 5")
    telegram.edit(last, "/undo")
    telegram.edit(last, "At 6")
    telegram.wait_for_texts(ANA, 2)
    telegram.edit(last, "At 7")

    assert telegram.wait_for_texts(ANA, 3) == ["Both.", "Both anew.", "Once more."]
    assert [text.split() for _, text in server.last.dialogue] == [["Lunch?", "At", "7"]]


@pytest.mark.parametrize("chat", [None, GROUP])
def test_an_edit_takes_the_place_of_a_reply_that_is_being_written(telegram, telegram_bot, server, chat):
    bot = telegram_bot()
    server.script(Reply("At five", Gate()), "At six.")
    Serving(bot)
    asked = telegram.say(ANA, "@helper_bot 5?", chat)
    wait_to_see(telegram, chat or ANA, ["At five"])

    telegram.edit(asked, "@helper_bot 6?")

    wait_to_see(telegram, chat or ANA, ["At six."])
    assert history(bot, chat or ANA) == ["6?", "At six."]


@pytest.mark.parametrize("is_handed_on", [False, True])
def test_an_edit_changes_a_message_that_still_waits(telegram, telegram_bot, server, is_handed_on):
    gate, bot = Gate(), telegram_bot()
    server.script(Reply(gate, "First."))
    Serving(bot)
    telegram.say(ANA, "one")
    gate.wait_until_reached()
    with telegram.at_once():
        waiting = telegram.say(ANA, "tow")
        if not is_handed_on:
            telegram.edit(waiting, "two")
    wait_until_handed_on(telegram, bot, 2)
    if is_handed_on:
        telegram.edit(waiting, "two")
        telegram.wait_until_acknowledged()
    gate.release()

    assert telegram.wait_for_texts(ANA, 2) == ["First.", echo("two")]
    assert [request.last_user_text for request in server.requests] == ["one", "two"]


@pytest.mark.parametrize("erased", ["member", "conversation", "age"])
def test_a_members_noted_edit_is_erased_as_their_message_would_be(telegram, telegram_bot, erased):
    bot = telegram_bot({"stream": False})
    serving = Serving(bot)
    older = telegram.say(ANA, "@helper_bot I am Ann", GROUP)
    telegram.wait_for_texts(GROUP, 1)
    telegram.ask(BEN, "@helper_bot Hello", GROUP)
    telegram.edit(older, "@helper_bot I am Anastasia")
    wait_until(lambda: "ages_from" in bot.run("history export", code=0).stdout, "the note")
    between = time.time()
    time.sleep(0.3 if erased == "age" else 0)
    telegram.ask(BEN, "@helper_bot Bye", GROUP)
    serving.stop()

    selection = {
        "member": ["--user", f"telegram:{ANA}"],
        "conversation": ["--user", f"telegram:{GROUP}", "-c", "default"],
        "age": ["--older-than", f"{int((time.time() - between) * 1000)}ms"],
    }
    bot.run("history delete", *selection[erased], code=0)

    assert "Anastasia" not in bot.run("history export", code=0).stdout


def test_an_older_edit_or_one_that_a_tool_has_acted_on_is_only_noted(telegram, telegram_bot, server, make_tool):
    pay = make_tool("pay")
    bot = telegram_bot(tools=[pay.entry])
    server.script("Hello.", Reply(Call("pay")), "Paid.")
    serving = Serving(bot)
    older = telegram.say(ANA, "I am Ann")
    telegram.wait_for_texts(ANA, 1)
    last = telegram.say(ANA, "Pay 42")
    telegram.wait_for_texts(ANA, 2)

    telegram.edit(older, "I am Ana")
    telegram.edit(last, "Pay 24")

    assert "A tool has already acted" in telegram.wait_for_texts(ANA, 3)[2]
    assert (len(server.requests), pay.runs) == (3, 1)
    serving.stop()
    Serving(bot)
    telegram.ask(ANA, "Well?")
    told = server.last.last_user_text
    assert f"{EDITED}I am Ana" in told and f"{EDITED}Pay 24" in told and told.endswith("Well?")
    assert telegram.ask(ANA, "Bye") == echo("Bye")


def test_an_edit_joins_a_turn_whose_tool_is_at_work(telegram, telegram_bot, server, make_tool, confab):
    pay = make_tool("pay", "until [ -e go ]; do sleep 0.05; done")
    bot = telegram_bot(tools=[pay.entry])
    server.script(Reply(Call("pay")), "Too late.")
    Serving(bot)
    asked = telegram.say(ANA, "Pay 42")
    pay.wait_for_runs()
    telegram.edit(asked, "Pay 24")
    wait_until_handed_on(telegram, bot, 2)
    (confab.folder / "go").touch()

    assert telegram.wait_for_texts(ANA, 1) == ["Too late."]
    assert (server.last.last_user_text, pay.runs) == (f"{EDITED}Pay 24", 1)


def test_an_edit_that_first_names_the_bot_is_answered(telegram, telegram_bot, server):
    Serving(telegram_bot({"stream": False}))

    telegram.edit(telegram.say(ANA, "lunch?", GROUP), "@helper_bot lunch?")

    telegram.wait_for_texts(GROUP, 1)
    assert server.last.last_user_text.startswith(f"{EDITED}lunch?")


# Buttons and the menu


def test_a_button_checks_who_presses_it_works_after_a_kill_and_only_once(telegram, telegram_bot, server, make_tool):
    pay = make_tool("pay", approve="ask")
    bot = telegram_bot({"stream": False}, tools=[pay.entry])
    server.script(Reply(Call("pay", id="c1")), Reply(Call("pay", id="c2")))
    serving = Serving(bot)
    telegram.ask(ANA, "@helper_bot Pay twice", GROUP)
    [asking] = telegram.sent
    approve = buttons(asking)["Approve"]
    wait_until(lambda: "/queue/" not in bot.run("history export", code=0).stdout, "the queue to empty")
    serving.process.kill()
    Serving(bot)

    telegram.press(BEN, asking, approve)
    assert "only the person who asked" in telegram.wait_for_texts(GROUP, 2)[1]
    assert (pay.runs, list(buttons(asking))) == (0, ["Approve", "Deny"])
    telegram.press(ANA, asking, approve)
    telegram.press(ANA, asking, approve)

    asking_again, stale = telegram.wait_for_texts(GROUP, 4)[2:]
    assert "Approved pay." in asking_again and "does nothing any more" in stale
    assert (pay.runs, buttons(asking), telegram.spinners) == (1, {}, set())


def test_each_call_has_its_own_buttons_which_outlast_a_change_of_conversation(
    telegram, telegram_bot, server, make_tool
):
    pay, wipe = make_tool("pay", approve="ask"), make_tool("wipe", approve="ask")
    server.script(Reply(Call("pay", id="p"), Call("wipe", id="w")), "Done.")
    Serving(telegram_bot(tools=[pay.entry, wipe.entry]))
    telegram.ask(ANA, "Both")
    telegram.ask(ANA, "/new")
    _, _, _, deny_wipe = buttons(telegram.sent[0]).values()

    telegram.press(ANA, telegram.sent[0], deny_wipe)
    assert "Denied wipe." in telegram.wait_for_texts(ANA, 3)[2]
    telegram.press(ANA, telegram.sent[2], buttons(telegram.sent[2])["Approve"])

    assert telegram.wait_for_texts(ANA, 4)[3] == "Approved pay.\n\nDone."
    assert (pay.runs, wipe.runs) == (1, 0)


def test_an_edit_withdraws_the_call_that_waited_and_its_button(telegram, telegram_bot, server, make_tool):
    pay = make_tool("pay", approve="ask")
    server.script(Reply(Call("pay", {"sum": 42})), Reply(Call("pay", {"sum": 24})))
    Serving(telegram_bot(tools=[pay.entry]))
    asked = telegram.say(ANA, "Pay 42")
    telegram.wait_for_texts(ANA, 1)
    telegram.edit(asked, "Pay 24")
    telegram.wait_for_texts(ANA, 2)

    telegram.press(ANA, telegram.sent[0], buttons(telegram.sent[0])["Approve"])

    assert "does nothing any more" in telegram.wait_for_texts(ANA, 3)[2]
    assert (pay.runs, server.last.dialogue) == (0, [("user", "Pay 24")])


def test_the_commands_are_in_the_menu_even_if_that_fails_at_first(telegram, telegram_bot):
    telegram.trouble["setMyCommands"].append(failure(502, "Bad Gateway"))
    Serving(telegram_bot())

    menu = wait_until(lambda: telegram.menu, "the menu")

    assert {"stop", "new", "undo", "approve", "help"} <= menu.keys() and "file" not in menu
    assert "/stop" in telegram.ask(ANA, "/help")
