"""Writes the stores, exports and interface of this release, once. See README.md."""

import gzip
import json
import re
import tarfile
from pathlib import Path

import interface
import pytest
from harness import STALL, Call, HttpError, Reasoning, Reply, wait_until
from harness.api import WEATHER, Api, assistant, user
from harness.program import ROOT
from harness.serving import Serving

VERSION = re.search(r"project\(confab VERSION (\d+\.\d+)", (ROOT / "CMakeLists.txt").read_text())[1]
RELEASE = Path(__file__).parent / VERSION
PIXEL = {"type": "input_image", "image_url": "data:image/png;base64,iVBORw0KGgo="}
STATE = [
    *("checkpoint", "id/", "imported/", "inherited", "retention", "cooldowns", "annex/", "front/about", "front/bot"),
    *("front/fork/", "provider/ticket", "/remote/", "plugin/memory/", "plugin/budget/", "plugin/approvals/"),
    *("plugin/reminders/list", "plugin/reminders/due/", "plugin/schedule/", "plugin/telegram/queue/", "scrub_due"),
]


def command(bot, conversation, line):
    bot.run("chat", "-c", conversation, stdin=line + "\n", code=0)


def use_the_terminal(bot, server):
    server.script(Reply(Reasoning("They want the tide."), "Looking.", Call("tide")), "It is high. ☔\0")
    line = {"conversation": "tides", "text": "The tide, Marmalade?", "id": "m1", "metadata": {"page": 1}}
    bot.batch([line, *({"conversation": "tides", "text": f"Wave {number}"} for number in range(8))])
    command(bot, "tides", "/undo")
    command(bot, "tides", "/compact")
    bot.run("history fork", "-c", "tides", "copy", code=0)

    server.script(Reply(Call("remember", {"fact": "Has a wombat."})), "Noted.")
    server.script(Reply(Call("set_reminder", {"text": "Oil the lamp", "when": "2099-03-08 09:00"})), "Set.")
    bot.batch({"conversation": "facts", "text": text} for text in ["I have a wombat.", "Remind me."])
    server.script(Reply(Call("foghorn")), "Sounded.", Reply(Call("foghorn")))
    bot.ask("Sound it.", "-c", "horn")
    bot.run("approve", "-c", "horn", code=0)
    bot.ask("Again.", "-c", "horn")

    log = "".join(json.dumps(message) + "\n" for message in [user("Old"), assistant("Older")])
    bot.run("history import", "-c", "imported", "-", stdin=log, code=0)
    command(bot, "remote", "/model chained")
    bot.say("Keep this.", "-c", "remote")
    bot.run("history search", "Marmalade", code=0)


def use_the_server(bot, server, telegram):
    """Leaves a message of Telegram's unanswered, and a scrub due."""
    api = Api(Serving(bot), model="keeper")
    conversation = api.conversation(metadata={"topic": "lamps"}, items=[{"role": "developer", "content": "Rhyme."}])
    server.script(Reply("A ", "lamp."), HttpError(400, "this image is refused"))
    api.create([user([{"type": "input_text", "text": "What is this?"}, PIXEL])], conversation=conversation)
    api.create("Which lamp?", conversation=conversation)
    first = api.create("One", key="k1", temperature=0.5, max_output_tokens=99, instructions="Be brief.")
    api.create("Two", previous_response_id=first["id"])
    server.script(Reply(Call("weather", {"city": "Oslo"})))
    api.create("Weather?", previous_response_id=first["id"], tools=[WEATHER | {"strict": True}])
    server.script(Reply("Once upon", STALL))
    story = api.stream("A story").until_text("Once upon")[0]["response"]["id"]
    api.call("POST", f"/v1/responses/{story}/cancel")
    server.script(HttpError(503), "From the spare.")
    api.create("Fall back")

    telegram.ask(999, "Who is there?")
    telegram.ask(111, "Hello")
    server.script(Reply(STALL))
    asked = len(server.requests)
    telegram.say(111, "Are you still there?")
    server.wait_for_requests(asked + 1)
    # The second comes while the scrub for the first is running or resting.
    for response in [api.create("Forget this") for _ in range(2)]:
        api.call("DELETE", f"/v1/responses/{response['id']}")
    api.serving.process.kill()


def crash(bot, server, stateful):
    """Leaves open turns, one with a ticket and one that was taken up once, and the draft of an import."""
    stateful.script(Reply("Half", STALL))
    process = bot.start("ask", "-c", "remote", "--id", "m2", "Finish this.")
    wait_until(lambda: "provider/ticket" in bot.run("history export").stdout, "the ticket")
    process.kill()
    for _ in range(2):
        asked = len(server.requests)
        server.script(Reply(STALL))
        process = bot.start("ask", "-c", "unlucky", "--id", "m3", "And this.")
        server.wait_for_requests(asked + 1)
        process.kill()

    process = bot.start("history import", "-")
    process.send({"confab_export": 1})
    process.send({"scope": {"user": "local", "conversation": "draft"}})
    for seq in range(1, 50):
        note = {"seq": seq, "turn": 0, "time": "2026-01-01T00:00:00.000Z", "kind": "note", "text": "a" * 65536}
        process.send({"record": note})
    process.kill()


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


@pytest.mark.parametrize("kind", interface.STORES)
def test_pin_a_store(make_keeper, server, stateful, telegram, postgres, kind):
    bot = make_keeper(RELEASE, interface.store_entry(kind, postgres))
    use_the_terminal(bot, server)
    use_the_server(bot, server, telegram)
    crash(bot, server, stateful)

    export = bot.run("history export", code=0)
    kinds = re.findall(
        r"^\| `(\w+)` \|", (ROOT / "docs/formats/records.md").read_text().split("## Parts")[0], re.MULTILINE
    )
    assert {line["record"]["kind"] for line in export.lines if "record" in line} == set(kinds) - {"kind"}
    assert [part for part in STATE if not any(part in line.get("state", "") for line in export.lines)] == []
    with (RELEASE / f"{kind}.export.jsonl").open("x") as file:
        file.write(export.stdout)
    if kind == "postgres":
        with gzip.open(RELEASE / "postgres.sql.gz", "xt") as file:
            file.write(postgres.dump(interface.SCHEMA))
    else:
        with tarfile.open(RELEASE / f"{kind}.tar.gz", "x:gz") as archive:
            archive.add(bot.store_folder, "store", filter=anonymous)


def test_pin_the_interface(confab):
    with (RELEASE / "interface.txt").open("x") as file:
        file.writelines(name + "\n" for name in interface.names(confab))
