"""The stand-ins for Discord and Slack against those platforms' well-known libraries: discord.py and Bolt."""

import json
import subprocess
from pathlib import Path

import pytest
from harness import discord as d
from harness import slack as s
from harness import wait_until
from local_model import venvs

FOLDER = Path(__file__).parent / "channels"


@pytest.fixture
def start(tmp_path):
    """Starts a script, and gives a function that waits for its next event."""
    python = venvs.ensure_from(FOLDER / "clients.txt", "discord.py and Bolt", {}, "Run again when PyPI can be reached.")
    events, log, processes = tmp_path / "events", tmp_path / "log", []

    def run(script, url, **env):
        with events.open("w") as out, log.open("w") as errors:
            processes.append(subprocess.Popen([python, FOLDER / script, url], env=env, stdout=out, stderr=errors))
        taken = []

        def unread():
            assert processes[0].poll() is None and "Traceback" not in log.read_text(), log.read_text()
            return events.read_text().split("\n")[len(taken) : -1]

        def next_event():
            taken.append(json.loads(wait_until(unread, f"an event from {script}")[0]))
            return taken[-1]

        return next_event

    yield run
    for process in processes:
        process.kill()
        process.wait()


def test_discord_py_takes_the_stand_in_for_discord(make_server, start):
    discord = make_server(d.Discord, window=0.5)
    thread = discord.add_channel(kind=d.PUBLIC_THREAD, parent=d.GROUP)
    next_event = start("discord_bot.py", discord.url, TOKEN=d.TOKEN)
    assert next_event() == ["ready", ["Helper"]]

    first = discord.say(d.ANA, "hi", attachments=[discord.attachment("a.txt", b"words", "text/plain")])
    assert next_event() == ["message", "DMChannel", "hi", False, None, ["words"]]
    discord.edit(first, "hello")
    assert next_event() == ["edited", "hello", True]
    earlier = discord.say(d.BEN, "lunch?", thread)
    assert next_event() == ["message", "Thread", "lunch?", False, None, []]
    discord.say(d.ANA, d.MENTION, thread, reply_to=earlier)
    assert next_event() == ["message", "Thread", d.MENTION, True, "lunch?", []]

    discord.say(d.ANA, "tour", d.GROUP)
    assert next_event() == ["toured", ["**all** @everyone", ""], 50035]
    assert discord.take_refusals() == ["content must be 2000 or fewer in length"]
    assert [d.pings(each) for each in discord.versions[:2]] == [[], ["@everyone"]]
    assert sorted(discord.texts(d.GROUP)) == ["all @everyone", *(f"flood {number}" for number in range(6))]
    assert discord.texts(d.ANA) == ["in private"]
    assert [(each["document"].name, each["document"].data) for each in discord.documents] == [("made.txt", b"made")]

    discord.press(d.BEN, discord.sent[0], "Yes")
    assert next_event() == ["pressed", int(d.BEN)]
    assert d.buttons(discord.sent[0]) == {}
    discord.command(d.ANA, "/repeat after me")
    assert next_event() == ["command", "after me"]
    assert [each["type"] for each in discord.receipts] == [6, 4]

    discord.signal(7)
    assert next_event() == ["resumed"]
    assert discord.identifies == 1


def test_bolt_takes_the_stand_in_for_slack(make_server, start):
    slack = make_server(s.Slack, page_size=1)
    slack.say(s.ANA, "hi", files=[slack.attachment("a.txt", b"words", "text/plain")])
    next_event = start("slack_bot.py", slack.url, TOKEN=s.TOKEN, APP_TOKEN=s.APP_TOKEN)
    assert next_event() == ["message", "im", "Ana", "hi", ["words"]]

    first = slack.say(s.BEN, "lunch?", s.GROUP, name="Ben")
    assert next_event() == ["message", "channel", "Ben", "lunch?", []]
    slack.edit(first, "dinner?")
    assert next_event() == ["edited", "lunch?", "dinner?"]

    slack.say(s.ANA, "tour", s.GROUP)
    assert next_event() == ["toured", ["tour", "<!here>", ""], [s.GROUP, "D111"], "flood 1", "msg_too_long"]
    assert slack.take_refusals() == ["msg_too_long"]
    assert (s.styled(slack.sent[0]), s.pings(slack.sent[0])) == ([("bold", "all")], ["<!here>"])
    assert (slack.texts(s.GROUP), slack.texts(s.ANA)) == (["all", "flood 0", "flood 1"], ["in private"])
    assert [(each["document"].name, each["document"].data) for each in slack.documents] == [("made.txt", b"made")]

    slack.press(s.BEN, slack.sent[0], "Yes")
    assert next_event() == ["pressed", s.BEN, "y"]
    slack.command(s.ANA, "/undo")
    assert next_event() == ["command", "undo"]
    assert wait_until(lambda: slack.receipts) == [{"text": "undo"}]

    slack.wait_until_acknowledged()
    old = slack.sockets[0]
    slack.signal("refresh_requested")
    wait_until(lambda: slack.sockets and slack.sockets[-1] is not old, "a new connection")
    slack.say(s.ANA, "still there?")
    assert next_event() == ["message", "im", "Ana", "still there?", []]
