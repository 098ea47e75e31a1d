"""What a release stored, and the files and scripts that were written for it, still work."""

import gzip
import json
import tarfile
from pathlib import Path

import interface
import pytest
from harness import echo
from harness.api import Api, output, streamed_text, text_of
from harness.serving import Serving

HERE = Path(__file__).parent
RELEASES = sorted(folder.name for folder in HERE.glob("[0-9]*"))
FORMS = [*interface.STORES, "export"]


def pinned_in(releases, forms):
    """Gives a test `pinned` for each of these."""
    return lambda test: pytest.mark.parametrize("name", releases)(pytest.mark.parametrize("form", forms)(test))


# Only the first release's stores need anything added on opening, so for the others one form stands for all.
on_each_release = pytest.mark.parametrize(
    ("name", "form"), [(name, form) for name in RELEASES for form in (FORMS if name == "0.1" else ["rocksdb"])]
)


@pytest.fixture
def release(name):
    return HERE / name


def export_of(release, kind):
    (file,) = release.glob(f"{kind}.export.jsonl*")
    return (gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()).decode()


def lines_of(export):
    return [json.loads(line) for line in export.split("\n")[:-1]]


@pytest.fixture
def pinned(request, release, form, make_keeper):
    """The bot on a copy of a pinned store, or on a new one with the export imported; and the lines of that export."""
    kind = "json" if form == "export" else form
    postgres = request.getfixturevalue("own_postgres") if kind == "postgres" else None
    bot = make_keeper(release, interface.store_entry("rocksdb" if form == "export" else kind, postgres))
    if form == "export":
        bot.run("history import", "-", stdin=export_of(release, kind), code=0)
    elif postgres:
        postgres.sql("SET ROLE keeper;\n" + gzip.decompress((release / "postgres.sql.gz").read_bytes()).decode())
    else:
        with tarfile.open(release / f"{kind}.tar.gz") as archive:
            archive.extractall(bot.folder)
    return bot, lines_of(export_of(release, kind))[1:]


def without_tallies(lines):
    """An import makes `tallied` anew, and leaves out the records that were erased."""
    return [line | {"entries": None} for line in lines if line.get("state") != "tallied"]


@pinned_in(RELEASES, FORMS)
def test_a_store_opens_whole(pinned, form):
    bot, lines = pinned
    exported = bot.run("history export", code=0).lines[1:]
    if form == "export":
        exported, lines = without_tallies(exported), without_tallies(lines)

    assert exported == lines
    assert {hit["conversation"] for hit in bot.run("history search", "Marmalade", "--json").lines} == {"tides", "copy"}
    assert "main" in bot.run("explain", "-c", "tides", "--turn", "1", code=0).stdout


@on_each_release
def test_its_history_is_replayed(server, pinned):
    bot, _lines = pinned

    report = bot.run("replay", "--with", bot.path, "--json", code=0).lines[0]

    assert report["after"] == report["before"]
    assert report["after"]["input_tokens"] == pytest.approx(report["recorded"]["input_tokens"], rel=0.15)
    assert (report["after"]["failed"]["turns"], server.requests) == (0, [])


@on_each_release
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


@on_each_release
def test_its_conversations_are_listed_newest_first(telegram, pinned):
    bot, _lines = pinned
    stored = {each["conversation"] for each in bot.run("history list", "--json").lines if each["user"] == "local"}

    listed = Serving(bot).client("local").get("/confab/bots/keeper/conversations?limit=100").json["conversations"]

    assert {each["id"] for each in listed} == stored and "tides" in stored
    assert [each["updated"] for each in listed] == sorted((each["updated"] for each in listed), reverse=True)


@on_each_release
def test_its_image_is_still_served(telegram, pinned):
    bot, lines = pinned
    at = next(number for number, line in enumerate(lines) if '"type": "image"' in json.dumps(line))
    conversation = next(line["scope"]["conversation"] for line in reversed(lines[:at]) if "scope" in line)
    path, seq = f"/confab/bots/keeper/conversations/{conversation}", lines[at]["record"]["seq"]
    client = Serving(bot).client()

    assert [client.get(f"{path}/{route}/{seq}/1").body for route in ("images", "files")] == [b"\x89PNG\r\n\x1a\n"] * 2


@on_each_release
def test_its_responses_and_chats_go_on(server, telegram, pinned):
    bot, lines = pinned
    api, responses = Api(Serving(bot), model="keeper"), []
    for line in lines:
        if "scope" in line:
            digits = line["scope"].get("conversation", "").removeprefix("conv_")
        elif line.get("record", {}).get("name") == "response" and not digits.startswith("chat_"):
            responses.append(api.retrieve(f"resp_{digits}_{line['record']['seq']}"))

    assert "Are you still there?" in telegram.wait_for_texts(111, 1)[0]
    for response in responses:
        assert streamed_text(api.resume(response["id"])) == text_of(response)
    first = api.create("One", key="k1", temperature=0.5, max_output_tokens=99, instructions="Be brief.")
    assert first in responses
    lamp = next(response for response in responses if text_of(response) == "A lamp.")
    api.create("Is it lit?", conversation=lamp["conversation"])
    assert "\n\nRhyme." in server.last.system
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
@pytest.mark.parametrize("name", RELEASES)
def test_its_queued_message_is_delivered_from_any_stage(confab, telegram, release, make_keeper, fields, text):
    """The pinned one is being answered, and has the fields of every stage."""
    lines = lines_of(export_of(release, "json"))
    (queued,) = (line for line in lines if line.get("state", "").startswith("plugin/telegram/queue/"))
    queued["value"] |= fields
    (confab.folder / "export.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    bot = make_keeper(release, interface.store_entry("json", None))
    bot.run("history import", "export.jsonl", code=0)

    Serving(bot)

    assert text in telegram.wait_for_texts(111, 1)[0]


@pytest.mark.parametrize("name", RELEASES)
def test_its_commands_flags_and_keys_remain(confab, release):
    assert set((release / "interface.txt").read_text().splitlines()) - set(interface.names(confab)) == set()


@pytest.mark.parametrize("name", RELEASES)
def test_its_bot_files_pass_the_check(confab, release):
    files = sorted((release / "bots").glob("*.yaml"))

    assert [confab.run("check", file, env={"KEY": "123:key"}, code=0).stdout for file in files]
