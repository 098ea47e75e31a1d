"""`confab history`, on conversations that real turns made."""

import contextlib
import json
import os
import pty
import time

import pytest
from harness import Call, Gate, HttpError, Reply, echo, wait_until
from harness.files import holders

DURABLE = ["json", "rocksdb"]
DAY = 24 * 3600


def log_of(*texts, **fields):
    """Bare messages, the user's and the assistant's in turn."""
    messages = ({"role": ("user", "assistant")[i % 2], "content": text} | fields for i, text in enumerate(texts))
    return "".join(json.dumps(message) + "\n" for message in messages)


def listed(bot, *flags):
    return [(line["user"], line["conversation"]) for line in bot.run("history list", "--json", *flags, code=0).lines]


def files_with(bot, word):
    return holders(bot.store_folder, word)


def start_open_turn(bot, server, *flags):
    gate = Gate()
    server.script(Reply("Once", gate, " more"))
    process = bot.start("ask", *flags, "A story")
    gate.wait_until_reached()
    return process


@pytest.mark.parametrize("store", DURABLE)
def test_reading_needs_no_key_and_creates_no_store(make_bot, store):
    bot = make_bot(store=store, model_options={"api_key": "${UNSET_KEY}"})

    listing = bot.run("history list", code=0)
    unknown = bot.run("history show", "-c", "nope", code=1)
    bot.run("history export", code=0)
    bot.run("history delete", "--all", "--dry-run", code=0)
    missing = bot.run("history import", "missing.json", code=1)

    assert listing.stdout == "" and "no conversations" in listing.stderr
    assert '"nope"' in unknown.stderr and "history list" in unknown.stderr
    assert "missing.json" in missing.stderr
    assert not bot.store_folder.exists()


def test_list_covers_the_bot_or_a_person_under_all_their_ids(make_bot):
    bot = make_bot(users={"ana": {"ids": ["local", "telegram:1"]}})
    bot.batch([{"conversation": user[0], "user": user, "text": "hi"} for user in ("local", "telegram:1", "bo", "bo")])

    table = [line.split() for line in bot.run("history list", code=0).stdout.splitlines()]

    assert [row[:3] for row in table] == [
        ["CONVERSATION", "USER", "TURNS"],
        ["b", "bo", "2"],
        ["l", "local", "1"],
        ["t", "telegram:1", "1"],
    ]
    assert listed(bot, "--user", "ana") == [("local", "l"), ("telegram:1", "t")]
    assert listed(bot, "-c", "b", "--user", "bo") == [("bo", "b")]


def test_show_gives_what_stands_and_all_adds_the_rest(make_bot, server):
    bot = make_bot(plugins=["clock"])
    bot.say("Hello")
    server.script(HttpError(401))
    bot.ask("Rolled back")
    note = bot.records("note")[0]["text"]

    first, _ = bot.history()
    text = bot.run("history show", code=0).stdout
    everything = bot.run("history show", "--all", code=0).stdout

    assert list(first) == ["seq", "turn", "time", "role", "content"]
    assert (first["turn"], first["role"], first["content"]) == (1, "user", [{"type": "text", "text": "Hello"}])
    assert "user:\n  Hello\nassistant:\n  Re: Hello" in text and "Rolled back" not in text
    assert "user (retracted):\n  Rolled back\n" in everything
    assert f"[note from=clock]\n  {note}\n" in everything
    assert [message.get("retracted", False) for message in bot.records("message")] == [False, False, True]


def test_stored_text_can_neither_steer_the_terminal_nor_pass_for_a_message(make_bot):
    bot, text = make_bot(), "a\x1b]0;title\x07\x9b2J\rb\nassistant:\nforged"
    bot.run("history import", "-c", "x\x1b[2J", "-", stdin=log_of(text), code=0)

    outputs = [
        bot.run("history show", "-c", "x\x1b[2J", *flags, code=0).stdout for flags in ([], ["--all"], ["--json"])
    ]
    outputs += [bot.run("history list", code=0).stdout, bot.run("history delete", "--all", "--dry-run", code=0).stdout]

    assert not any(character in output for output in outputs for character in "\x1b\x07\x9b\r")
    assert "\nassistant:" not in outputs[0]
    assert bot.dialogue("-c", "x\x1b[2J") == [("user", text)]


@pytest.mark.parametrize(("source_store", "target_store"), [DURABLE, DURABLE[::-1]])
def test_a_running_bot_moves_to_another_store_with_its_ids_and_open_turn(make_bot, server, source_store, target_store):
    """User and bot state is added only where the store has no value for the key."""
    tool = {"command": {"name": "now", "description": "The time.", "run": ["echo", "noon"]}}
    source, target = make_bot("a", source_store, tools=[tool]), make_bot("b", target_store, tools=[tool])
    server.script(Reply(Call("now")), "It is noon.")
    source.say("Time?", "--id", "m1")
    start_open_turn(source, server)

    export = source.run("history export", code=0).stdout
    assert source.run("history list", "--json", code=0).lines[0]["open"]
    assert source.dialogue()[-1] == ("user", "A story")
    target.run("history import", "-", stdin=export, code=0)

    assert target.run("history export", code=0).stdout.split("\n")[1:] == export.split("\n")[1:]
    assert target.run("resume", code=0).lines[0]["text"] == echo("A story")
    requests = len(server.requests)
    assert target.say("Time?", "--id", "m1") == "It is noon."
    assert len(server.requests) == requests


def test_an_imported_log_is_what_the_model_is_sent_next(make_bot, server):
    bot = make_bot()
    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    messages = [
        {"role": "system", "content": "Old prompt"},
        {"role": "user", "content": "Weather?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "Sunny"},
        {"role": "assistant", "content": "It is sunny."},
    ]
    (bot.folder / "log.json").write_text(json.dumps(messages, indent=2), encoding="utf-8-sig", newline="\r\n")

    first = bot.run("history import", "-c", "old", "log.json", code=0)
    bot.say("Thanks", "-c", "old")
    again = bot.run("history import", "-c", "old", "--json", "log.json", code=0)

    assert first.stdout == "imported 4 messages into 1 conversation\n" and "1 system message" in first.stderr
    sent = json.dumps(server.last.dialogue)
    assert all(text in sent for text in ("Weather?", "Sunny", "It is sunny.")) and "Old prompt" not in sent
    assert (again.lines[0]["messages"], again.lines[0]["unchanged"]) == (0, 1)


def test_an_import_into_the_memory_store_is_refused(make_bot):
    refused = make_bot(store={"type": "memory"}).run("history import", "-", stdin=log_of("a", "b"), code=2)

    assert refused.stdout == ""
    assert "another `store`" in refused.stderr


def test_what_show_writes_can_be_imported(make_bot, server):
    bot = make_bot(tools=[{"command": {"name": "now", "description": "The time.", "run": ["echo", "noon"]}}])
    server.script(Reply(Call("now")), "It is noon.")
    bot.say("Time?")

    bot.run("history import", "-c", "copy", "-", stdin=bot.run("history show", "--json").stdout, code=0)

    assert [m["content"] for m in bot.history("-c", "copy")] == [m["content"] for m in bot.history()]


def test_a_log_that_differs_fails_until_it_is_appended(make_bot):
    """`--append` never writes into an open turn. If it is interrupted it leaves whole turns, and a second run adds the
    rest.
    """
    bot = make_bot()
    bot.say("Mine")

    assert "--append" in bot.run("history import", "-", stdin=log_of("a", "b"), code=1).stderr
    for _ in range(2):
        bot.run("history import", "--append", "-", stdin=log_of("a", "b"), code=0)
    bot.say("Next")

    assert [text for _, text in bot.dialogue()] == ["Mine", echo("Mine"), "a", "b", "Next", echo("Next")]


def test_a_bad_line_keeps_the_conversations_before_it_and_says_so(make_bot):
    bot = make_bot()
    good = {"conversation": "good", "messages": [{"role": "user", "content": "a"}]}
    bad = {"conversation": "bad", "messages": [{"role": "user", "content": "a"}, {"role": "robot"}]}

    error = bot.run("history import", "-", stdin=f"{json.dumps(good)}\n{json.dumps(bad)}\n", code=1).stderr

    assert "line 2: message 2" in error and "1 whole conversation" in error
    assert listed(bot) == [("local", "good")]


def test_a_slow_import_shows_progress_and_a_killed_one_leaves_nothing(make_bot):
    """Each conversation is checked whole first, past 2 MiB in a file in $TMPDIR. Each is synced by itself, so many
    short ones import more slowly than one long one.
    """
    bot = make_bot()
    controller, terminal = pty.openpty()
    os.set_blocking(controller, False)
    piped = bot.start("history import", "-")
    watched = make_bot("watched").start("history import", "-", stderr=terminal, env={"TERM": "xterm"})
    shown = bytearray()

    def both_show_progress():
        for process in (piped, watched):
            process.send(log_of(*["a" * 100] * 50))
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(controller, 4096))
        return "messages read\n" in piped.stderr and shown.count(b"messages read") > 1

    wait_until(both_show_progress, "progress")
    piped.kill()
    os.close(terminal)
    os.close(controller)

    assert b"\n" not in shown[shown.index(b"messages read") :]
    assert "\r" not in piped.stderr and "\x1b" not in piped.stderr
    assert listed(bot) == []
    assert os.listdir(bot.program.env["TMPDIR"]) == []


def test_a_fork_goes_its_own_way(make_bot, server):
    bot = make_bot()
    bot.batch([{"conversation": "trip", "text": text, "id": text} for text in ("one", "two")])

    generated = bot.run("history fork", "-c", "trip", code=0).stdout.strip()
    assert bot.run("history fork", "-c", "trip", "--turn", "1", "early", code=0).stdout == "early\n"
    bot.say("another two", "-c", "early", "--id", "two")

    assert [text for _, text in server.last.dialogue] == ["one", echo("one"), "another two"]
    assert bot.dialogue("-c", generated) == bot.dialogue("-c", "trip")
    assert "already exists" in bot.run("history fork", "-c", "trip", "early", code=1).stderr
    assert "latest is turn 2" in bot.run("history fork", "-c", "trip", "--turn", "3", code=1).stderr


@pytest.mark.parametrize(
    "flags", [[], ["--dry-run"], ["--all", "-c", "default"], ["--older-than", "90"], ["--older-than", "soon"]]
)
def test_delete_refuses_an_unclear_selection(make_bot, flags):
    bot = make_bot()
    bot.say("Hello")

    bot.run("history delete", *flags, code=2)

    assert listed(bot) == [("local", "default")]


@pytest.mark.parametrize("store", DURABLE)
def test_a_deleted_person_is_in_no_file(make_bot, server, store):
    bot = make_bot(store=store, users={"ana": {"ids": ["local", "telegram:1"]}})
    bot.say("Hello", "--user", "bo")
    bot.say("Zq7Xw9Kj4", "--user", "telegram:1")
    start_open_turn(bot, server).kill()

    assert "telegram:1" in bot.run("history delete", "--user", "ana", "--dry-run", code=0).stderr
    rehearsal = bot.run("history delete", "--user", "ana", "--dry-run", code=0).stdout
    assert files_with(bot, "Zq7Xw9Kj4")
    done = bot.run("history delete", "--user", "ana", code=0).stdout

    assert done == rehearsal.replace("would erase", "erased") and len(done.splitlines()) == 2
    assert files_with(bot, "Zq7Xw9Kj4") == []
    assert listed(bot) == [("bo", "default")]
    assert bot.run("resume", code=0).lines == []
    assert "history list" in bot.run("history delete", "-c", "default", code=1).stderr


@pytest.mark.parametrize("store", DURABLE)
def test_a_conversation_goes_on_without_its_old_turns(make_bot, server, store):
    """Their message ids and the provider's handles go with them. The choice of model and plugin state stay."""
    bot = make_bot(store=store)
    for conversation in ("default", "stale"):
        old = log_of("Zq7Xw9Kj4", "Noted", time=time.time() - 100 * DAY)
        bot.run("history import", "-c", conversation, "-", stdin=old, code=0)
    bot.run("history import", "--append", "-", stdin=log_of("Recent", "Yes", time=time.time() - 80 * DAY), code=0)
    assert files_with(bot, "Zq7Xw9Kj4")

    erased = bot.run("history delete", "--older-than", "90d", "--json", code=0).lines
    bot.say("Now")

    assert [(line["conversation"], line.get("turns")) for line in erased] == [("default", 1), ("stale", None)]
    assert files_with(bot, "Zq7Xw9Kj4") == []
    assert [text for _, text in server.last.dialogue] == ["Recent", "Yes", "Now"]
    assert bot.history()[-1]["turn"] == 3
