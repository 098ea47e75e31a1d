"""The `clock` plugin."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from harness import Call, HttpError, Reply
from harness.api import with_fallback

NOTE = re.compile(r"local time is (\w+), (\d{4}-\d\d-\d\d \d\d:\d\d) \((.+?), UTC([+-]\d\d:\d\d)\)")


@pytest.mark.parametrize("zone", ["Europe/Madrid", "Asia/Kathmandu", "America/St_Johns", "Pacific/Kiritimati", "UTC"])
def test_the_model_is_told_the_users_own_time(server, make_bot, zone):
    bot = make_bot(plugins=["clock"], users={"ana": {"ids": ["local"], "timezone": zone}})

    before = datetime.now(UTC)
    bot.say("What time is it?")

    weekday, local, named, offset = NOTE.search(server.last.last_user_text).groups()
    told = datetime.fromisoformat(local + offset)
    assert before - timedelta(minutes=1) < told <= datetime.now(UTC)
    assert told.utcoffset() == told.astimezone(ZoneInfo(zone)).utcoffset()
    assert (weekday, named) == (told.strftime("%A"), zone)


def test_a_user_without_a_zone_gets_the_machines(server, make_bot):
    make_bot(plugins=["clock"]).say("Hi", env={"TZ": "Asia/Tokyo"})

    assert NOTE.search(server.last.last_user_text).groups()[2:] == ("JST", "+09:00")


def test_the_clock_is_off_unless_listed(server, make_bot):
    make_bot().say("Hi")

    assert server.last.dialogue == [("user", "Hi")]


def test_the_time_travels_with_each_new_message_and_earlier_ones_stay_as_they_were(server, make_bot, make_tool):
    bot = make_bot(system="Be brief.", plugins=["clock"], tools=[make_tool("look").entry])
    server.script(Reply(Call("look")), "One.", "Two.")

    # Another zone makes the second note differ, as a later minute would.
    bot.say("First", env={"TZ": "Asia/Tokyo"})
    earlier = server.last
    bot.say("Second", env={"TZ": "UTC"})

    assert server.last.system == "Be brief."
    assert server.last.messages[: len(earlier.messages)] == earlier.messages
    assert [note[3] for note in NOTE.findall(server.last.text)] == ["+09:00", "+00:00"]
    assert [text for role, text in bot.dialogue() if role == "user"] == ["First", "Second"]


def test_the_note_reaches_a_model_that_stands_in_for_one_that_cools_down(server, make_bot):
    bot = with_fallback(make_bot(plugins=["clock"], model_options={"retries": 0, "cooldown": "1h"}))
    server.script(HttpError(503))
    bot.say("One", "-c", "first")

    assert bot.ask("Two", "-c", "second")["model"] == "spare"

    assert len(server.requests) == 3
    assert "local time" in server.last.last_user_text
