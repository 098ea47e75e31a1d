"""Lists of conversations, their titles and pins, and reading from the middle of one."""

import json
import random

import pytest
from harness import Call, Gate, HttpError, Reply
from harness.api import Api, stored_bytes, user
from harness.confab_routes import Chat, ok
from harness.serving import Serving

LISTING = "/confab/bots/bot/conversations"
OPERATORS = {"olga": {"operator": True}}


def listed(client, query="", limit=2):
    """All pages."""
    found, cursor = [], ""
    while cursor is not None:
        page = ok(client.get(f"{LISTING}?limit={limit}{query}" + (cursor and f"&cursor={cursor}")))
        found += page["conversations"]
        cursor = page["next"]
    return found


def ids(client, query=""):
    return [each["id"] for each in listed(client, query)]


def patch(chat, **fields):
    return chat.client.request("PATCH", chat.path, fields)


def test_an_operator_lists_everyones_stored_conversations_on_any_node(make_bot, postgres):
    bot = make_bot(store=postgres.store(), users=OPERATORS | {"ben": {"admin": True}})
    one, two = Serving(bot), Serving(bot)
    for node, name, conversation in [(one, "ana", "a"), (two, "ben", "b"), (one, "ana", "c"), (two, "ana", "a")]:
        Chat(node.client(name), conversation).say("Hi")
    Api(one).chat([user("Unstored")])
    ok(patch(Chat(two.client("ben"), "b"), pinned=True))

    everyones = listed(one.client("olga"), "&all=true")

    assert [(each["user"], each["id"]) for each in everyones] == [("ana", "a"), ("ana", "c"), ("ben", "b")]
    assert ids(two.client("ana")) == ["a", "c"]
    assert one.client("ben").get(f"{LISTING}?all=true").status == 404


@pytest.mark.parametrize("store", ["memory", "rocksdb"])
def test_pinned_ones_come_first_and_a_running_turn_does_not_hold_up_a_change(server, make_bot, store):
    client = Serving(make_bot(store=store)).client()
    chats = {name: Chat(client, name) for name in "abcde"}
    for chat in chats.values():
        chat.say("First words")
    gate = Gate()
    server.script(Reply("Wait", gate))
    running = chats["c"].stream("/messages", text="Slow")
    gate.wait_until_reached()

    changed = [ok(patch(chats[name], title=f" <b>{name}</b> ", pinned=True)) for name in "cab"]
    gate.release()
    running.until("done")

    assert [changed[0][key] for key in ("title", "pinned", "status")] == ["<b>c</b>", True, "open"]
    assert ids(client) == list("cbaed")
    assert ok(patch(chats["b"], pinned=False))["title"] == "<b>b</b>"
    assert ok(patch(chats["a"], title="")) | {"updated": 0} == changed[1] | {"title": "First words", "updated": 0}
    assert ids(client) == list("caedb")


@pytest.mark.parametrize("store", ["rocksdb", "postgres"])
def test_the_order_holds_across_settled_and_recent_conversations_and_a_kill(make_bot, request, store):
    bot = make_bot(store=request.getfixturevalue(store).store() if store == "postgres" else store, users=OPERATORS)
    serving, dice, order, turns = Serving(bot), random.Random(7), [], 0
    for step in range(24):
        name = dice.choice("abcdefg")
        Chat(serving.client(), name).say("Hi")
        order, turns = [name, *(other for other in order if other != name)], turns + 1
        if step % 8 == 3:
            # The figures settle every conversation's place.
            assert ok(serving.client("olga").get("/confab/bots/bot/figures"))["total"]["turns"] == turns
        if step == 13:
            serving.process.kill()
            serving = Serving(bot)
        assert ids(serving.client()) == ids(serving.client("olga"), "&all=true") == order


def test_a_bad_change_is_refused_and_changes_nothing(make_bot):
    serving = Serving(make_bot(store="memory"))
    chat = Chat(serving.client())
    chat.say("Hi")
    before = ok(chat.get())

    bad = [{}, {"title": 1}, {"pinned": "yes"}, {"name": "x"}, {"title": "a\nb", "pinned": True}, {"title": "é" * 257}]
    assert {patch(chat, **fields).status for fields in bad} == {400}
    assert patch(Chat(serving.client("ben")), title="Mine").status == 404
    assert (ok(chat.get()), ids(serving.client("ben"))) == (before, [])

    lines = [{"conversation": f"n{n}", "user": "ana", "messages": [user("Hi")]} for n in range(100)]
    crowded = make_bot(store="rocksdb")
    crowded.run("history import", "-", stdin="\n".join(map(json.dumps, [*lines, lines[0] | {"conversation": "c"}])))
    client = Serving(crowded).client()
    for line in lines:
        ok(patch(Chat(client, line["conversation"]), pinned=True))
    assert "unpin one first" in patch(Chat(client), pinned=True).error["message"]


def test_forks_are_dated_now_and_dates_titles_and_pins_are_exported_and_erased(make_bot):
    bot = make_bot()
    lines = [
        {"conversation": name, "user": "zelda", "messages": [user("Hi") | {"time": f"2020-01-0{day}T00:00:00Z"}]}
        for day, name in enumerate(["old", "kept", "newer"], 1)
    ]
    bot.run("history import", "-", stdin="\n".join(map(json.dumps, lines)), code=0)
    bot.run("history fork", "--user", "zelda", "-c", "old", "by-command", code=0)
    serving = Serving(bot)
    client = serving.client("zelda")
    ok(patch(Chat(client, "old"), title="Heirloom", pinned=True))
    Chat(client, "old").command("/fork by-slash")
    ok(Chat(client, "old").post("/fork", id="by-route"))
    before = listed(client)
    assert [each["id"] for each in before] == ["old", "by-route", "by-slash", "by-command", "newer", "kept"]
    assert [(each["title"], each["pinned"]) for each in before[:2]] == [("Heirloom", True), ("Heirloom", False)]

    exported = bot.run("history export", code=0).stdout
    bot.run("history delete", "--user", "zelda", code=0)
    assert ids(client) == []
    serving.stop()
    assert b"zelda" not in stored_bytes(bot) and b"Heirloom" not in stored_bytes(bot)

    bot.run("history import", "-", stdin=exported, code=0)
    assert "index/" not in exported
    assert listed(Serving(bot).client("zelda")) == before


def test_the_list_of_approvals_follows_parking_and_settling(server, make_bot, make_tool):
    serving = Serving(make_bot(store="memory", users=OPERATORS, tools=[make_tool("pay", "cat", approve="ask").entry]))
    chats = {name: Chat(serving.client(), name) for name in "abcd"}
    for chat in chats.values():
        server.script(Reply(Call("pay")))
        assert chat.say("Pay")["status"] == "awaiting_approval"
    assert ok(patch(chats["d"], title="Waits"))["status"] == "awaiting_approval"

    chats["a"].command("/approve")
    chats["b"].say("Never mind")
    ok(chats["c"].delete())

    waiting = serving.client("olga").get("/confab/bots/bot/desk/approvals")
    assert [each["conversation"]["title"] for each in ok(waiting)["approvals"]] == ["Waits"]


def test_reading_from_the_middle_agrees_with_reading_from_the_end(server, make_bot):
    chat = Chat(Serving(make_bot(store="memory", model_options={"retries": 0})).client())
    dice, stood = random.Random(4), {}
    for step in range(60):
        roll = dice.random()
        if step > 3 and roll < 0.4:
            for _ in range(dice.choice([1, 1, 3])):
                chat.post("/commands", line="/undo" if roll < 0.25 else "/retry")
            continue
        if roll > 0.9:
            server.script(HttpError(400))
        standing = [turn["turn"] for turn in chat.turns("?limit=100") if not turn["rolled_back"]] if step else []
        stood[chat.say(f"Step {step}")["turn"]] = standing
        server.take_refusals()
    shown = [turn["turn"] for turn in chat.turns("?limit=100")]
    assert 8 < len(shown) < max(shown) - 8

    for after in range(1, max(shown) + 2):
        page, later = ok(chat.get(f"/turns?after={after}&limit=2")), [turn for turn in shown if turn > after]
        assert [turn["turn"] for turn in page["turns"]] == later[:2]
        assert page["after"] == (later[1] if len(later) > 2 else None)
    for turn, standing in stood.items():
        ranges = ok(chat.get(f"/turns/{turn}/earlier"))["ranges"]
        assert [each for first, last in ranges for each in range(first, last + 1)] == standing
