"""Messages that join a running turn: in `batch`, at the terminal, and through the routes under /confab/."""

import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import DEADLINE, STALL, Call, Gate, Reply, echo
from harness.confab_routes import PNG, Chat, ok
from harness.serving import Serving
from harness.transcription import HEARD, TranscriptionServer, voice_note
from terminal import PROMPT, Terminal

# Nothing tells a client that its message has got in line.
ARRIVAL = 0.3


def line(text, **more):
    return {"conversation": "c", "text": text, "id": text, "steer": True} | more


def files(name, data):
    return [{"name": name, "data": base64.b64encode(data).decode()}]


def said(request):
    return [text for role, text in request.dialogue if role == "user"]


def in_line(chat, text, **fields):
    """Gives the future of its events."""
    events = ThreadPoolExecutor(1).submit(lambda: list(chat.stream("/messages", text=text, **fields)))
    time.sleep(ARRIVAL)
    return events


def outcome_of(events):
    return events.result(DEADLINE)[-1].json["outcome"]


@pytest.fixture
def gate(server):
    """The first reply is held at it, and then calls a tool."""
    gate = Gate()
    server.script(Reply(gate, Call("look")))
    return gate


@pytest.fixture
def with_tool(make_bot, make_tool):
    return lambda **config: make_bot(tools=[make_tool("look").entry], **config)


def test_lines_that_steer_share_a_turn_and_a_second_run_gives_the_same_outcomes(make_bot, server, durable_store):
    bot = make_bot(store=durable_store)
    lines = [line("one"), line("two"), line("three"), line("four", steer=False)]

    for outcomes in (bot.batch(lines, "--jobs", "1"), bot.batch(lines)):
        assert [(each["id"], each["text"], each.get("joined")) for each in outcomes] == [
            ("one", echo("three"), None),
            ("two", echo("three"), True),
            ("three", echo("three"), True),
            ("four", echo("four"), None),
        ]
    assert len(server.requests) == 2


def test_steer_must_be_true_or_false(make_bot):
    assert "`steer` must be true or false" in make_bot().batch([line("one", steer="yes")])[0]["error"]["message"]


def test_a_joined_message_outlives_a_kill(make_bot, server):
    bot, lines = make_bot(), [line("one"), line("two")]
    server.script(Reply(STALL))
    process = bot.start("batch")
    process.send("".join(json.dumps(each) + "\n" for each in lines))
    server.wait_for_requests(1)
    process.kill()

    assert [each["text"] for each in bot.run("resume").lines] == [echo("two")]
    assert [each.get("joined") for each in bot.batch(lines)] == [None, True]
    assert len(server.requests) == 2


def test_history_shows_finds_copies_and_erases_a_joined_message(make_bot, server):
    bot, lines = make_bot(), [line("first"), line("wombat", files=files("a.txt", b"kayaks"))]
    bot.batch(lines)
    assert "kayaks" in server.last.last_user_text

    assert "wombat" in bot.run("history show", "-c", "c", code=0).stdout
    assert 'joined   "wombat"' in bot.run("explain", "-c", "c", code=0).stdout
    assert "wombat" in bot.run("history search", "wombat", code=0).stdout
    export = bot.run("history export", code=0).stdout
    bot.run("history delete", "-c", "c", code=0)
    assert bot.batch([line("other", id="wombat")])[0]["status"] == "completed"
    bot.run("history delete", "-c", "c", code=0)
    bot.run("history import", "-", stdin=export, code=0)
    bot.run("history fork", "-c", "c", "d", code=0)
    again = [each | {"conversation": name} for name in "cd" for each in lines]
    assert [each.get("joined", False) for each in bot.batch(again, "--jobs", "1")] == [False, True, False, True]
    assert len(server.requests) == 2


def test_a_voice_note_that_joins_is_heard(make_bot, make_server, server):
    bot = make_bot(transcription=make_server(TranscriptionServer).entry())

    outcomes = bot.batch([line("one"), line("two", files=files("note.oga", voice_note()))])

    assert outcomes[1]["joined"] and HEARD in server.last.last_user_text


def test_an_album_stays_whole_in_a_crowded_window(make_bot, server):
    bot = make_bot(model_options={"max_context": 9000, "max_output": 200})
    server.default = "Fine."
    bot.batch([line("old", files=files("old.png", PNG)), line("long", steer=False) | {"text": "word " * 2500}])

    bot.batch([line(f"photo{n}", files=files("a.png", PNG + bytes([n]))) for n in range(3)])

    assert [base64.b64decode(url.partition(",")[2]) for url in server.last.images] == [
        PNG + bytes([n]) for n in range(3)
    ]


def test_documents_and_earlier_talk_are_looked_up_for_the_later_words(with_tool, server):
    bot = with_tool(plugins=[{"knowledge": {"path": "faq"}}, "memory"])
    (bot.folder / "faq").mkdir()
    (bot.folder / "faq/boats.txt").write_text("Kayak rental closes at dusk.\n")
    bot.say("My wombat is called Gustav.", "-c", "pets")
    gate = Gate()
    server.script(Reply(gate, Call("look")))
    process = bot.start("batch")
    process.send(line("Plan my day."))
    gate.wait_until_reached()
    process.send(line("When does kayak rental close, and what is my wombat called?"))
    time.sleep(ARRIVAL)
    gate.release()

    assert process.wait().lines[1]["joined"]
    assert "dusk" in server.last.last_user_text and "Gustav" in server.last.last_user_text
    assert said(server.last)[0] == said(server.requests[-2])[0]


def test_what_is_typed_during_a_turn_joins_it(with_tool, server, gate):
    with Terminal(with_tool(), "chat") as chat:
        chat.expect(PROMPT)
        chat.type("one\r")
        gate.wait_until_reached()
        chat.type("two\\\rlines\r")
        chat.expect('(next: "two')
        gate.release()
        chat.expect('(taken in: "two', "Re: two", PROMPT)
        assert (said(server.last), len(server.requests)) == (["one", "two\nlines"], 2)
        assert chat.text.count("Re: two") == 1


def test_stop_skips_what_was_typed_before_it_and_nothing_is_lost(make_bot, server):
    server.script(Reply("Once upon", STALL))
    with Terminal(make_bot(), "chat") as chat:
        chat.expect(PROMPT)
        chat.type("A story\r")
        chat.expect("Once upon")
        chat.type("A poem\r/undo\rlater\r/stop\r")
        chat.expect("(stopped)", echo("A poem"), 'Took back "A poem"', echo("later"), PROMPT)
        chat.say("/stop", "no reply is under way")


def test_a_client_that_asks_to_steer_is_acknowledged_and_told_that_it_joined(with_tool, server, gate):
    client = Serving(with_tool()).client()
    conversation = ok(client.post("/v1/conversations", {}))["id"]
    chat = Chat(client, conversation)
    first = in_line(chat, "one")
    gate.wait_until_reached()
    second, third = in_line(chat, "two", id="m2", steer=True), in_line(chat, "three")
    gate.release()

    outcomes = [outcome_of(events) for events in (first, second, third)]

    assert [(each["turn"], each.get("id"), each.get("joined")) for each in outcomes] == [
        (1, None, None),
        (1, "m2", True),
        (2, None, None),
    ]
    assert chat.texts() == ["one", "two", echo("two"), "three", echo("three")]
    items = ok(client.get(f"/v1/conversations/{conversation}/items?order=asc"))["data"]
    assert [item["content"][0]["text"] for item in items if item.get("role") == "user"] == ["one", "two", "three"]
    assert chat.post("/messages", text="four", steer="yes").status == 400


def test_a_message_that_reaches_another_node_steers_too(with_tool, server, gate, postgres):
    bot = with_tool(store=postgres.store(lease="3s"))
    here, there = Chat(Serving(bot).client()), Chat(Serving(bot).client())
    here.stream("/messages", text="one")
    gate.wait_until_reached()
    second = in_line(there, "two", steer=True)
    gate.release()

    outcome = outcome_of(second)

    assert (outcome["joined"], outcome["text"]) == (True, echo("two"))
    assert there.say("two", id=outcome["id"], steer=True) == outcome
    assert len(server.requests) == 2


def test_a_message_is_answered_once_if_the_node_that_it_was_passed_to_dies(make_bot, server, postgres):
    bot = make_bot(store=postgres.store(lease="3s"))
    dying, there = Serving(bot), Chat(Serving(bot).client())
    server.script(Reply(STALL))
    Chat(dying.client()).stream("/messages", text="one")
    server.wait_for_requests(1)
    second = in_line(there, "two", steer=True)

    dying.process.kill()

    assert outcome_of(second)["text"] == echo("two")
    assert there.texts().count("two") == 1
