"""The routes under /confab/ that start, follow and stop turns."""

import base64
import random

import pytest
from harness import CUT, STALL, Call, Gate, HttpError, Reasoning, Reply, echo, wait_until
from harness.confab_routes import PNG, Chat, ok, with_fallback
from harness.serving import Serving

ADMIN_ANA = {"ana": {"ids": ["ana"], "admin": True}}


@pytest.fixture
def chat(make_bot):
    return Chat(Serving(make_bot()).client())


def drafted(events):
    return "".join(event.json["text"] for event in events if event.name == "draft")


def test_a_message_is_answered_with_its_outcome(chat):
    outcome = chat.say("Hello")

    assert (outcome["status"], outcome["text"], outcome["turn"]) == ("completed", echo("Hello"), 1)
    assert chat.texts() == ["Hello", echo("Hello")]


def test_a_stream_gives_the_turn_its_drafts_and_its_outcome(server, chat):
    gate = Gate()
    server.script(Reply(Reasoning("Hm."), "One, ", gate, "two."))

    stream = chat.stream("/messages", text="Count")
    events = stream.until("draft")
    while drafted(events) != "One, ":
        events += stream.until("draft")
    gate.release()
    rest = list(stream)

    assert (events[0].name, events[0].json["status"]) == ("turn", "open")
    assert "".join(event.json["reasoning"] for event in events[1:]) == "Hm."
    assert [event.name for event in rest[-2:]] == ["turn", "done"]
    assert rest[-2].json == chat.turns()[0]
    assert rest[-1].json["outcome"]["text"] == "One, two."


def test_a_turn_outlives_its_client_and_another_carries_on_with_it(server, chat):
    gate = Gate()
    server.script(Reply("Once upon", gate, " a time"))
    first = chat.stream("/messages", text="A story")
    first.until("draft")
    first.close()

    second = chat.follow()

    assert drafted(second.until("draft")) == "Once upon"
    gate.release()
    assert second.until("done")[-1].json["outcome"]["text"] == "Once upon a time"
    assert len(server.requests) == 1


def test_following_a_finished_turn_gives_it_and_ends(chat):
    chat.say("Hello")

    assert [(event.name, event.json) for event in chat.follow()] == [
        ("turn", chat.turns()[0]),
        ("done", {"outcome": None}),
    ]


def test_a_turn_is_followed_after_a_crash(server, make_bot):
    bot, gate = make_bot(), Gate()
    server.script(Reply("Lost", STALL), Reply("Anew", gate, "."))
    serving = Serving(bot)
    Chat(serving.client()).stream("/messages", text="Hello").until("draft")
    serving.process.kill()

    stream = Chat(Serving(bot).client()).follow()

    assert drafted(stream.until("draft")) == "Anew"
    gate.release()
    assert stream.until("done")[-1].json["outcome"]["text"] == "Anew."


def test_text_of_a_failed_try_is_withdrawn_before_the_next(server, make_bot):
    chat = Chat(Serving(with_fallback(make_bot())).client())
    first, second = Gate(), Gate()
    server.script(Reply("Wrong", first, CUT), Reply("Right", second))
    stream = chat.stream("/messages", text="Hello")
    stream.until("draft")
    first.release()

    events = stream.until("draft")
    second.release()

    assert "reset" in [event.name for event in events]
    assert drafted(events) == "Right"


def test_drafts_rebuild_the_parsed_reply_wherever_it_is_split(server, chat):
    text = "# Title\n\nSome *words*, é\n\n```py\nx = 1\n```\n\n- a\n- b\n\n| h |\n|---|\n| c |\n\nEnd\n===\n"
    cuts = [0, *sorted(random.Random(7).sample(range(1, len(text)), 12)), len(text)]
    steps = [(text[start:end], Gate()) for start, end in zip(cuts, cuts[1:], strict=False)]
    server.script(Reply(*(piece for step in steps for piece in step)))
    stream, blocks = chat.stream("/messages?markdown=true", text="Hello"), []

    for piece, gate in steps:
        draft = stream.until("draft")[-1].json
        assert draft["text"] == piece
        blocks[draft["keep"] :] = draft["markdown"]
        gate.release()

    assert draft["keep"] > 0
    assert blocks == stream.until("done")[-2].json["messages"][-1]["content"][0]["markdown"]


def test_stop_ends_the_turn_and_keeps_its_text(server, chat):
    server.script(Reply("So far", STALL))
    stream = chat.stream("/messages", text="Hello")
    stream.until("draft")

    assert ok(chat.post("/stop?turn=2")) == {"stopped": False}
    assert ok(chat.post("/stop")) == {"stopped": True}

    assert (chat.turns()[0]["status"], chat.texts()) == ("cancelled", ["Hello", "So far"])
    assert stream.until("done")[-1].json["outcome"]["status"] == "cancelled"
    assert ok(chat.post("/stop")) == {"stopped": False}


def test_a_message_with_an_id_is_answered_once(server, chat):
    outcome = chat.say("Hello", id="m1")

    assert chat.say("Hello", id="m1") == outcome
    assert [event.json for event in chat.stream("/messages", text="Hello", id="m1")] == [{"outcome": outcome}]
    conflict = chat.post("/messages", text="Other", id="m1")
    assert (conflict.status, conflict.error["code"], len(server.requests)) == (409, "id_conflict", 1)


def test_a_rolled_back_turn_is_shown_until_it_is_retried(server, chat):
    chat.say("One")
    server.script(HttpError(400, "no such luck"))

    assert chat.say("Two")["status"] == "failed"
    failed = chat.turns()[-1]
    assert failed["rolled_back"] and "the model refused" in failed["error"]["message"]

    assert chat.command("/retry")["outcome"]["text"] == echo("Two")
    assert [turn["turn"] for turn in chat.turns()] == [1, 3]


def test_an_image_reaches_the_model_and_can_be_fetched(server, chat):
    chat.say("What is it?", images=[{"media_type": "image/png", "data": base64.b64encode(PNG).decode()}])

    message = chat.turns()[0]["messages"][0]
    image = chat.get(f"/images/{message['seq']}/{message['content'][0]['part']}")
    assert (image.body, image.headers["Content-Type"], len(server.last.images)) == (PNG, "image/png", 1)
    assert chat.get(f"/images/{message['seq']}/1").status == 404


@pytest.mark.parametrize("approve", [True, False])
def test_an_approval_settles_the_call_that_it_names(server, make_bot, make_tool, approve):
    pay = make_tool("pay", approve="ask")
    chat = Chat(Serving(make_bot(tools=[pay.entry])).client())
    server.script(Reply(Call("pay")), "Settled.")
    assert chat.say("Pay")["status"] == ok(chat.get())["status"] == "awaiting_approval"
    (call,) = chat.turns()[0]["awaiting"]

    assert chat.post("/approvals", key="not-that", approve=approve).status == 404
    outcome = ok(chat.post("/approvals", key=call["key"], approve=approve))["outcome"]

    assert (call["tool"], outcome["text"], pay.runs) == ("pay", "Settled.", int(approve))
    assert chat.post("/approvals", key=call["key"], approve=approve).status == 404


@pytest.mark.parametrize("keys", [None, {"ben": "key-of-ben"}])
def test_only_an_administrator_of_the_file_approves_what_needs_one(server, make_bot, make_tool, keys):
    wipe = make_tool("wipe", approve="admin")
    chat = Chat(Serving(make_bot(tools=[wipe.entry]), keys=keys).client("ben"))
    server.script(Reply(Call("wipe")))
    chat.say("Wipe")

    refusal = chat.post("/approvals", key=chat.turns()[0]["awaiting"][0]["key"], approve=True)

    assert (refusal.status, wipe.runs) == (403, 0)


def test_model_and_explain_are_for_administrators(make_bot):
    serving = Serving(make_bot(users=ADMIN_ANA))
    for user, status in [("ana", 200), ("ben", 403)]:
        chat = Chat(serving.client(user))
        chat.say("Hello")
        (bot,) = ok(chat.client.get("/confab/bots"))["bots"]

        assert chat.get("/turns/1/explain").status == status
        assert [chat.post("/commands", line=line).status for line in ("/model main", "/why")] == [status] * 2
        assert bot["admin"] == ("model" in [command["name"] for command in bot["commands"]]) == (user == "ana")


def test_someone_at_a_keyless_server_is_an_administrator_but_reads_no_files(server, make_bot):
    bot = make_bot()
    (bot.folder / "photo.png").write_bytes(PNG)
    chat = Chat(Serving(bot, keys=None).client())

    assert "now uses main" in chat.command("/model main")["command"]["text"]
    listed = chat.command("/help")["command"]["text"]
    assert "/model" in listed and "/image" not in listed
    assert (chat.post("/commands", line="/image photo.png Look").status, server.requests) == (403, [])


def test_an_explanation_tells_summarized_turns_from_kept_ones(make_bot):
    bot = make_bot(users=ADMIN_ANA, plugins=[{"summarize": {"above_tokens": 300, "keep_turns": 1}}])
    chat = Chat(Serving(bot).client())

    def next_window():
        return ok(chat.get(f"/turns/{chat.say('Many words. ' * 20)['turn']}/explain"))["window"]

    window = wait_until(lambda: (window := next_window())["summary"] > 0 and window, "a summary")

    assert window["summarized_through"] == window["oldest_turn"] - 1 > 0


@pytest.mark.parametrize(
    ("route", "fields", "param"),
    [
        ("/messages", {}, "text"),
        ("/messages", {"text": " \n"}, "text"),
        ("/messages", {"text": 7}, "text"),
        ("/messages", {"txet": "Hi"}, "txet"),
        ("/messages", {"images": [{"media_type": "image/svg+xml", "data": "AAAA"}]}, "media_type"),
        ("/messages", {"images": [{"media_type": "image/png", "data": "not base64"}]}, "data"),
        ("/messages", {"images": ["AAAA"]}, "images"),
        ("/messages?markdown=yes", {"text": "Hi"}, "markdown"),
        ("/commands", {"line": "help"}, "line"),
        ("/approvals", {"key": " ", "approve": True}, "key"),
        ("/approvals", {"key": "ab", "approve": "no"}, "approve"),
        ("/stop", {"turn": 1}, "turn"),
        ("/fork", {"id": "copy", "turn": -1}, "turn"),
        ("/fork", {}, "id"),
    ],
)
def test_a_bad_field_is_refused_by_name(server, chat, route, fields, param):
    refusal = chat.post(route, **fields)

    assert (refusal.status, refusal.error["param"], server.requests) == (400, param, [])
