"""Admitting a stranger to a channel without editing the bot's file."""

import re

import pytest
from harness import echo, wait_until
from harness.serving import Serving
from harness.telegram import Telegram, buttons

BOSS, ANA, STRANGER, GROUP = 1, 111, 999, -1001234567890


@pytest.fixture
def telegram(make_server):
    return make_server(Telegram, flood_limits=False)


@pytest.fixture
def guarded(make_bot, telegram):
    users = {"boss": {"ids": [f"telegram:{BOSS}"], "admin": True}}
    return lambda **keys: make_bot(channels=[telegram.entry(allow=[BOSS, ANA], stream=False)], users=users, **keys)


def code_in(text):
    return re.search(r"^[A-Z2-9]{8}$", text, re.MULTILINE).group()


def test_one_command_admits_and_another_revokes_beside_a_server(telegram, guarded, server, durable_store):
    bot = guarded(store=durable_store)
    serving = Serving(bot)
    code = code_in(telegram.ask(STRANGER, "hello", name="Zoë\x1b[2J"))
    assert re.match(f'{code}  telegram:{STRANGER} \\("Zoë[^\x1b]*$', bot.run("pair", code=0).stdout)

    assert "is admitted" in bot.run("pair", code.lower(), code=0).stdout
    assert "nobody has that code" in bot.run("pair", code, code=1).stderr
    serving.process.kill()
    Serving(bot)
    telegram.say(STRANGER, "again")
    wait_until(lambda: echo("again") in telegram.texts(STRANGER), "the answer")

    bot.run("pair", "--revoke", f"telegram:{STRANGER}", code=0)
    assert code_in(telegram.ask(STRANGER, "and now?")) != code
    assert len(server.requests) == 1
    assert "not paired" in bot.run("pair", "--revoke", f"telegram:{ANA}", code=1).stderr


def test_an_administrator_gets_a_button_that_nobody_else_can_use(telegram, guarded):
    Serving(guarded())
    telegram.ask(BOSS, "hi")
    code = code_in(telegram.ask(STRANGER, "private words", name="@everyone"))
    announcement = telegram.wait_for_texts(BOSS, 2)[1]
    message = telegram.messages(BOSS)[1]
    assert (code in announcement, "private words" in announcement) == (True, False)

    telegram.press(ANA, message | {"chat_id": ANA}, buttons(message)["Admit"])
    telegram.say(STRANGER, f"/pair {code}")
    assert "for administrators" in telegram.wait_for_texts(ANA, 1)[0]
    telegram.press(BOSS, message, buttons(message)["Admit"])

    assert "is admitted" in telegram.wait_for_texts(BOSS, 3)[2]
    assert telegram.ask(STRANGER, "thanks") == echo("thanks")
    assert "no longer admitted" in telegram.ask(BOSS, f"/unpair telegram:{STRANGER}")
    code_in(telegram.ask(STRANGER, "hello?"))
    assert "is asking" not in telegram.ask(BOSS, "/pair")
    assert len(telegram.texts(BOSS)) == 5


def test_a_group_is_admitted_by_its_id(telegram, guarded):
    Serving(guarded())

    telegram.ask(BOSS, f"/pair telegram:{GROUP}")

    assert telegram.ask(STRANGER, "@helper_bot hi", GROUP).startswith(echo("hi"))
    code_in(telegram.ask(STRANGER, "in private"))


def test_a_code_expires_and_the_next_message_gets_another(telegram, guarded):
    bot = guarded()
    serving = Serving(bot)
    code = code_in(telegram.ask(STRANGER, "hello"))
    telegram.wait_until_acknowledged()
    serving.stop()
    export = re.sub(r'"since":(\d+)', lambda at: f'"since":{int(at[1]) - 3_600_000}', bot.run("history export").stdout)
    later = guarded(name="later")
    later.run("history import", "-", stdin=export, code=0)

    assert "older than an hour" in later.run("pair", code, code=1).stderr
    Serving(later)
    later.run("pair", code_in(telegram.ask(STRANGER, "hello again")), code=0)


def test_a_crowd_rings_the_administrator_five_times_and_keeps_a_hundred_codes(telegram, guarded, server):
    bot = guarded()
    Serving(bot)
    telegram.ask(BOSS, "/help")

    for stranger in range(1000, 1103):
        telegram.say(stranger, "hello")
    telegram.wait_for_texts(1102, 1)
    telegram.ask(BOSS, "/usage")

    assert sum("Admit" in buttons(message) for message in telegram.messages(BOSS)) == 5
    assert len(bot.run("pair", code=0).stdout.splitlines()) == 100
    assert server.requests == []


def test_erasing_a_person_takes_their_admission_and_their_code(telegram, guarded):
    bot = guarded()
    serving = Serving(bot)
    bot.run("pair", code_in(telegram.ask(STRANGER, "hello", name="Zoë")), code=0)
    telegram.ask(998, "hello", name="Zoë")
    serving.stop()

    for person in (STRANGER, 998):
        bot.run("history delete", "--user", f"telegram:{person}", code=0)

    assert "Nobody is paired" in bot.run("pair", code=0).stdout
    assert "Zoë" not in bot.run("history export", code=0).stdout
