"""What a release stored, and what was written against it, still works."""

import gzip
import json
import subprocess
import tarfile
from pathlib import Path

import interface
import pytest
from harness import Call, Reply, echo, wait_until
from harness.api import Api, output, streamed_text, text_of
from harness.program import EXECUTABLE
from harness.serving import Serving

BUILT = EXECUTABLE.parents[1] / "tests/compat"


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


def pinned_lines(release, kind):
    return [json.loads(line) for line in (release / f"{kind}.export.jsonl").read_text().split("\n")[1:-1]]


@pytest.fixture(params=[*interface.STORES, "export"])
def pinned(request, release, make_keeper):
    """The bot on a copy of a pinned store, or on a new one with the export imported; and the lines of that export."""
    kind = "json" if request.param == "export" else request.param
    postgres = request.getfixturevalue("own_postgres") if kind == "postgres" else None
    bot = make_keeper(release, interface.store_entry("rocksdb" if request.param == "export" else kind, postgres))
    if request.param == "export":
        bot.run("history import", release / "json.export.jsonl", code=0)
    elif postgres:
        postgres.sql("SET ROLE keeper;\n" + gzip.decompress((release / "postgres.sql.gz").read_bytes()).decode())
    else:
        with tarfile.open(release / f"{kind}.tar.gz") as archive:
            archive.extractall(bot.folder)
    return bot, pinned_lines(release, kind)


def test_a_store_opens_whole(pinned):
    bot, lines = pinned

    assert bot.run("history export", code=0).lines[1:] == lines
    assert {hit["conversation"] for hit in bot.run("history search", "Marmalade", "--json").lines} == {"tides", "copy"}
    assert "main" in bot.run("explain", "-c", "tides", "--turn", "1", code=0).stdout


def test_its_history_is_replayed(server, pinned):
    bot, _lines = pinned

    report = bot.run("replay", "--with", bot.path, "--json", code=0).lines[0]

    assert report["after"] == report["before"]
    assert report["after"]["input_tokens"] == pytest.approx(report["recorded"]["input_tokens"], rel=0.15)
    assert (report["after"]["failed"]["turns"], server.requests) == (0, [])


def test_its_conversations_go_on(server, pinned):
    bot, _lines = pinned

    repeated = bot.ask("The tide, Marmalade?", "-c", "tides", "--id", "m1")
    assert (repeated["text"], server.requests) == ("It is high. ☔\0", [])
    finished = {outcome["conversation"]: outcome for outcome in bot.run("resume", code=0).lines}
    assert (finished["remote"]["id"], finished["remote"]["model"]) == ("m2", "chained")
    assert [finished[name]["status"] for name in ("remote", "unlucky")] == ["completed"] * 2

    assert bot.say("And now?", "-c", "tides").startswith(echo("And now?"))
    assert "Wave 6" in server.last.text and "Wave 7" not in server.last.text and "wombat" in server.last.text
    bot.run("approve", "-c", "horn", code=0)
    assert server.last.dialogue[-1] == ("tool", "sounded\n")
    bot.say("Anew", "-c", "draft")
    assert len(bot.dialogue("-c", "draft")) == 2
    assert "Oil the lamp" in bot.run("chat", stdin="/reminders\n", code=0).stdout


def test_its_conversations_are_listed_newest_first(telegram, pinned):
    bot, _lines = pinned
    stored = {each["conversation"] for each in bot.run("history list", "--json").lines if each["user"] == "local"}

    listed = Serving(bot).client("local").get("/confab/bots/keeper/conversations?limit=100").json["conversations"]

    assert {each["id"] for each in listed} == stored and "tides" in stored
    assert [each["updated"] for each in listed] == sorted((each["updated"] for each in listed), reverse=True)


def test_its_image_is_still_served(telegram, pinned):
    bot, lines = pinned
    at = next(number for number, line in enumerate(lines) if '"type": "image"' in json.dumps(line))
    conversation = next(line["scope"]["conversation"] for line in reversed(lines[:at]) if "scope" in line)
    path, seq = f"/confab/bots/keeper/conversations/{conversation}", lines[at]["record"]["seq"]
    client = Serving(bot).client()

    assert [client.get(f"{path}/{route}/{seq}/1").body for route in ("images", "files")] == [b"\x89PNG\r\n\x1a\n"] * 2


def test_its_responses_and_chats_go_on(server, telegram, pinned):
    bot, lines = pinned
    api, responses = Api(Serving(bot), model="keeper"), []
    for line in lines:
        if "scope" in line:
            digits = line["scope"].get("conversation", "").removeprefix("conv_")
        elif line.get("record", {}).get("name") == "response":
            responses.append(api.retrieve(f"resp_{digits}_{line['record']['seq']}"))

    assert "Are you still there?" in telegram.wait_for_texts(111, 1)[0]
    for response in responses:
        assert streamed_text(api.resume(response["id"])) == text_of(response)
    first = api.create("One", key="k1", temperature=0.5, max_output_tokens=99, instructions="Be brief.")
    assert first in responses
    lamp = next(response for response in responses if text_of(response) == "A lamp.")
    api.create("Is it lit?", conversation=lamp["conversation"])
    assert server.last.system.endswith("Rhyme.")
    asking = next(response for response in responses if response["tools"])
    api.create([output(asking["output"][0], "-3")], previous_response_id=asking["id"])
    assert server.last.dialogue[-1] == ("tool", "-3")


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"stage": "waiting", "conversation": "", "after": 0}, "Are you still there?"),
        ({"stage": "commanding"}, "I was interrupted during that command."),
        ({"stage": "sending", "parts": [], "reply": [{"form": "markdown", "text": "Still **here**."}]}, "Still here."),
    ],
    ids=["waiting", "commanding", "sending"],
)
def test_its_queued_message_is_delivered_from_any_stage(confab, telegram, release, make_keeper, fields, text):
    """The pinned one is being answered, and has the fields of every stage."""
    lines = [json.loads(line) for line in (release / "json.export.jsonl").read_text().split("\n")[:-1]]
    (queued,) = (line for line in lines if line.get("state", "").startswith("plugin/telegram/queue/"))
    queued["value"] |= fields
    (confab.folder / "export.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    bot = make_keeper(release, interface.store_entry("json", None))
    bot.run("history import", "export.jsonl", code=0)

    Serving(bot)

    assert text in telegram.wait_for_texts(111, 1)[0]


def test_its_commands_flags_and_keys_remain(confab, release):
    assert set((release / "interface.txt").read_text().splitlines()) - set(interface.names(confab)) == set()


def test_its_bot_files_pass_the_check(confab, release):
    files = sorted((release / "bots").glob("*.yaml"))

    assert [confab.run("check", file, env={"KEY": "123:key"}, code=0).stdout for file in files]


def test_its_plugin_builds_and_runs(server, make_bot, release):
    models = {"polly": {"provider": "parrot", "model": "grey", "max_context": 4096}}
    bot = make_bot(load=[str(BUILT / f"libplugin_{release.name}.so")], plugins=[{"logbook": {"ship": "Beagle"}}])
    bot.config |= {"models": bot.config["models"] | models, "channels": [{"bottle": {"allow": ["sailor"]}}]}
    bot.save()
    server.script(Reply(Call("depth")), "Deep.")

    assert bot.say("How deep?") == "Deep. (Beagle)"
    assert server.last.dialogue[-1] == ("tool", "12 fathoms")
    assert "Aboard the Beagle" in server.last.text
    assert bot.say("Polly, hello") == "Squawk (Beagle)"
    assert "2 turns" in bot.run("chat", stdin="/logbook\n", code=0).stdout
    serving = Serving(bot)
    wait_until(lambda: "thrown back: " + echo("Ahoy") in serving.process.stderr, "the channel's answer")


def test_its_embedding_program_builds_and_runs(server, confab, release):
    server.script(Reply(Call("knots"), Call("heading")), Reply("Sail", "ing."))

    command = [BUILT / f"embedding_{release.name}", server.url]
    result = subprocess.run(command, env=confab.env, capture_output=True, text=True, timeout=60, check=True)

    assert result.stdout.splitlines() == [
        "awaiting_approval heading",
        "completed Sailing. Sailing.",
        "undone",
        "closed",
    ]
    assert server.last.dialogue[-2:] == [("tool", "7"), ("tool", "north")]
