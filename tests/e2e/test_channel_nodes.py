"""Channels, reminders and schedules with several `confab serve` nodes on one PostgreSQL."""

import re
import signal

import pytest
from harness import Call, Gate, Reply, echo, wait_until
from harness.serving import Serving
from harness.telegram import Telegram

ANA, GROUP = 111, -100123


@pytest.fixture
def telegram(make_server):
    return make_server(Telegram, flood_limits=False)


def test_one_node_polls_and_each_reminder_and_scheduled_prompt_fires_once(telegram, make_bot, postgres, server):
    bot = make_bot(store=postgres.store(), channels=[telegram.entry(allow=[ANA])], plugins=["reminders"])
    Serving(bot)
    telegram.ask(ANA, "hi")
    # Only the later nodes have it, so its posts must cross to the node that polls.
    bot.config["schedule"] = [{"when": "every 2 seconds", "prompt": "News?", "to": "telegram:222"}]
    bot.save()
    Serving(bot), Serving(bot)
    telegram.wait_for_texts(222, 3)

    def answer(request):
        is_asked = request.dialogue[-1] == ("user", "Remind me")
        return Reply(Call("set_reminder", {"text": "tea", "when": "in 1 second"})) if is_asked else "Done."

    server.default = answer
    telegram.say(ANA, "Remind me")
    telegram.wait_for_texts(ANA, 3)

    assert telegram.ask(ANA, "/reminders") == "There are no reminders."
    assert telegram.count("getMe") == 1
    assert sum("Reminder 1 is due" in text for _, text in bot.dialogue("--user", f"telegram:{ANA}")) == 1
    ids = [start["id"] for start in bot.records("turn_start", "--user", "telegram:222")]
    dues = [int(each.rpartition(":")[2]) for each in ids]
    assert dues == sorted(set(dues))
    assert {(due - dues[0]) % 2000 for due in dues} == {0}


def test_another_node_takes_over_from_a_frozen_one_which_then_stands_by(telegram, make_bot, postgres):
    bot = make_bot(store=postgres.store(lease="3s"), channels=[telegram.entry(allow=[ANA])])
    first = Serving(bot)
    telegram.ask(ANA, "one")
    wait_until(lambda: "/busy/" not in bot.run("history export", code=0).stdout, "the queue to empty")
    second = Serving(bot)

    first.process.signal(signal.SIGSTOP)
    assert telegram.ask(ANA, "two") == echo("two")
    first.process.signal(signal.SIGCONT)
    wait_until(lambda: "another node has taken it over" in first.process.stderr, "the first node to notice")
    telegram.ask(ANA, "three")
    assert second.stop().code == 0
    telegram.ask(ANA, "four")

    words = ["one", "two", "three", "four"]
    assert telegram.texts(ANA) == [echo(word) for word in words]
    assert [text for role, text in bot.dialogue("--user", f"telegram:{ANA}") if role == "user"] == words


def test_another_node_finishes_a_steered_turn_in_its_draft_and_notes_an_edit(telegram, make_bot, postgres, server):
    bot = make_bot(store=postgres.store(), channels=[telegram.entry(allow=[ANA])])
    server.script("Hello.", Reply("Half", Gate()), "Whole.")
    older = telegram.say(ANA, "hi")
    first = Serving(bot)
    telegram.wait_for_texts(ANA, 1)
    with telegram.at_once():
        telegram.say(ANA, "@helper_bot one", GROUP)
        telegram.say(ANA, "@helper_bot two", GROUP)
    wait_until(lambda: re.search(r'"drafts":\["\d', bot.run("history export", code=0).stdout), "the draft")
    Serving(bot)

    first.process.kill()

    wait_until(lambda: telegram.texts(GROUP) == ["Whole."], "the reply in the draft's place")
    assert [text for _, text in bot.dialogue("--user", f"telegram:{GROUP}")] == ["one", "two", "Whole."]
    telegram.ask(ANA, "there")
    telegram.edit(older, "an afterthought")
    telegram.ask(ANA, "well?")
    assert "an afterthought" in server.last.last_user_text
    assert telegram.texts(GROUP) == ["Whole."]
