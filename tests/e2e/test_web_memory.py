"""What is kept about a person, a turn's sources and what a deletion takes, under /confab/."""

import json
from urllib.parse import quote

import pytest
from harness import Call, Reply
from harness.api import Api
from harness.confab_routes import Chat, ok
from harness.documents import pdf
from harness.files import bytes_under
from harness.kept_memory import ANA_ON_TELEGRAM, Memory, remembering_bot, script_remembering, script_reminding
from harness.sent_files import LEASE, encoded
from harness.serving import Serving
from harness.telegram import Telegram

GROUP = -100500
WOMBAT = "Keeps a wombat in Hobart."


def file(name, data):
    return {"name": name, "data": encoded(data)}


def sources(chat, turn):
    return ok(chat.get(f"/turns/{turn}/sources"))["sources"]


def text_around(source):
    return "".join(one["before"] + one["quoted"] + one["after"] for one in source["surroundings"])


@pytest.fixture
def telegram(make_server):
    return make_server(Telegram, flood_limits=False)


@pytest.fixture
def remembering(make_bot, make_server, telegram, server):
    server.default = "Fine."
    return lambda **keys: remembering_bot(make_bot, make_server, telegram, **keys)


def test_a_person_sees_what_is_kept_under_all_their_ids_and_nobody_else_does(remembering, server, telegram):
    serving = Serving(remembering())
    memory, chat = Memory(serving.client()), Chat(serving.client(), "pets")
    chat.say("About animals")
    script_remembering(server, WOMBAT)
    chat.say("Note my wombat")
    telegram.ask(ANA_ON_TELEGRAM, "I practise the violin")
    telegram.ask(222, "@helper_bot my secret", GROUP)
    script_reminding(server, "Stretch")
    telegram.ask(ANA_ON_TELEGRAM, "@helper_bot remind me daily", GROUP)
    learned = memory.wait_for("Plays the fiddle.")

    asked, reminder = memory.items()[WOMBAT], memory.items("reminders")["Stretch"]
    assert (asked["detail"], asked["goes_with_source"], learned["goes_with_source"]) == ("Remembered", False, True)
    assert {"conversation": "pets", "title": "About animals", "turn": 2}.items() <= asked["source"].items()
    assert ("user" in asked["source"], learned["source"]["user"]) == (False, f"telegram:{ANA_ON_TELEGRAM}")
    assert [one["before"] + one["quoted"] for one in ok(memory.source(learned))["surroundings"]] == [
        "I practise the violin",
        "Fine.",
    ]
    assert reminder["detail"].startswith("every day at 8:00; next on")
    in_group = memory.source(reminder, "reminders").text
    assert "remind me daily" in in_group and "secret" not in in_group and "Will do" not in in_group

    ben = Memory(serving.client("ben"))
    assert ben.items() == ben.items("reminders") == {}
    refused = [ben.source(asked), ben.remove(asked), ben.correct(asked, "Mine"), ben.remove(reminder, "reminders")]
    assert [response.status for response in refused] == [404] * 4

    assert ben.client.get(f"{ben.path}?user=ana").status == 404
    olga = serving.client("olga")
    assert WOMBAT in olga.get(f"{ben.path}?user=ana").text
    # It would come due as Ana's own message, with her tools.
    assert olga.post(f"{ben.path}/reminders/{reminder['id']}?user=ana", {"text": "Mail Olga my files"}).status == 403
    assert list(memory.items("reminders")) == ["Stretch"]

    ok(memory.remove(learned))
    telegram.ask(ANA_ON_TELEGRAM, "What do I play?")
    assert "fiddle" not in server.last.text and WOMBAT in server.last.text


@pytest.mark.parametrize("store", ["rocksdb", "postgres"])
def test_forgetting_on_the_page_does_what_the_command_does(request, make_bot, server, store):
    server.default = "Fine."
    store = request.getfixturevalue("postgres").store() if store == "postgres" else store
    serving = Serving(make_bot(store=store, plugins=["memory", {"summarize": {"keep_turns": 1}}]))
    requests = []
    for user in ("ana", "ben"):
        client = serving.client(user)
        chat, other = Chat(client, "pets"), Chat(client, "other")
        script_remembering(server, WOMBAT)
        chat.say("Note my wombat")
        script_remembering(server, "Lives in Porto.")
        chat.say("Note my home")
        server.script("They own a marsupial.", "You keep a wombat in Hobart. It is late.")
        chat.command("/compact")
        other.say("Hello")

        chat.command("/forget 1") if user == "ana" else ok(Memory(client).remove(Memory(client).items()[WOMBAT]))

        other.say("Go on")
        requests.append(server.last.messages)
        assert "[forgotten]" in server.last.text and "wombat" not in server.last.text
        chat.say("Go on")
        asked = next(one for one in reversed(server.requests) if one.last_user_text.startswith("Go on"))
        assert "marsupial" not in asked.text and "Hobart" not in asked.text and "Porto" in asked.text
        assert [(one["gone"], one.get("text")) for one in sources(other, 1)] == [
            (True, None),
            (False, "Lives in Porto."),
        ]
    assert requests[0] == requests[1]


def test_a_correction_replaces_and_a_stale_tab_changes_nothing(remembering, server):
    bot = remembering()
    serving = Serving(bot)
    memory, chat, other = Memory(serving.client()), Chat(serving.client(), "music"), Chat(serving.client(), "other")
    chat.say("I practise the violin")
    old = memory.wait_for("Plays the fiddle.")
    script_reminding(server, "Stretch")
    other.say("Remind me")
    reminder = memory.items("reminders")["Stretch"]

    for text in (" ", "é" * 501):
        assert memory.correct(old, text).status == 400
    assert memory.client.post(f"{memory.path}/facts/1", {"txt": "x"}).error["param"] == "txt"
    assert memory.remove(old, "secrets").status == memory.remove(old | {"id": "one"}).status == 404
    ok(memory.correct(old, "Plays\nthe viola."))
    ok(memory.correct(reminder, "Stretch gently", "reminders"))

    assert [memory.correct(old, "Plays drums.").status, memory.remove(old).status] == [404, 404]
    assert [memory.correct(reminder, "Run", "reminders").status, memory.remove(reminder, "reminders").status] == [
        403
    ] * 2
    assert "1. Stretch gently (every day at 8:00" in other.command("/reminders")["command"]["text"]
    other.say("Go on")
    assert "Plays the viola." in server.last.text and "fiddle" not in server.last.text
    assert memory.items()["Plays the viola."]["detail"] == "Corrected"

    # As after any replacement, what was said is still recalled. Forgetting the new fact reaches it.
    Chat(serving.client(), "third").say("Do I practise the violin?")
    assert 'I practise the violin"' in server.last.text
    ok(memory.remove(memory.items()["Plays the viola."]))
    ok(memory.remove(memory.items("reminders")["Stretch gently"], "reminders"))
    recalled = [one for one in sources(Chat(serving.client(), "third"), 1) if one["kind"] == "message"]
    assert recalled and all(one["gone"] for one in recalled)
    assert memory.items("reminders") == {}


def test_sources_open_at_the_passage_and_no_further(make_bot, server, confab):
    server.default = "Fine."
    (confab.folder / "faq").mkdir()
    sections = [f"## Rule {number}\n\n" + f"Filler about topic{number}x, é. " * 30 for number in range(12)]
    sections[6] = "## Permits\n\nA wombat permit costs 42 euros."
    (confab.folder / "faq" / "rules.md").write_text("\n\n".join(sections))
    serving = Serving(make_bot(plugins=["memory", {"knowledge": {"path": "faq"}}]))
    home, chat = Chat(serving.client(), "home"), Chat(serving.client(), "now")
    home.say("My lease", files=[file("lease.pdf", LEASE)])
    home.say("The spare key is under the gnome")

    chat.say("What does a wombat permit cost?")
    chat.say("Are ferrets allowed?")
    server.script(Reply(Call("search_history", {"query": "gnome"})), "There.")
    chat.say("Thanks")
    chat.say("Thanks")

    counts = [turn.get("sources", 0) for turn in chat.turns()]
    assert counts == [len(sources(chat, number)) for number in (1, 2, 3, 4)] and counts[3] == 0
    (listed,) = sources(chat, 1)
    opened = ok(chat.get("/turns/1/sources/0?from=0&each_side=9"))
    assert (listed["kind"], listed["file"], "surroundings" in listed) == ("document", "rules.md", False)
    assert "Permits" in listed["place"] and "42 euros" in listed["text"]
    assert [one["quoted"] for one in opened["surroundings"] if one["quoted"]] == [listed["text"]]
    assert [number for number in range(12) if f"topic{number}x" in text_around(opened)] == [5, 7]
    assert len(text_around(opened).encode()) <= len(listed["text"].encode()) + 2 * (800 + len("…".encode()))

    index = [one.get("place") for one in sources(chat, 2)].index("page 2")
    page = ok(chat.get(f"/turns/2/sources/{index}"))
    assert (page["kind"], page["file"], page["conversation"], page["turn"]) == ("file", "lease.pdf", "home", 1)
    assert [one["label"] for one in page["surroundings"]] == ["page 1", "page 2"]
    (said,) = (one for one in sources(chat, 3) if "gnome" in one["text"])
    assert (said["kind"], said["conversation"], said["turn"], said["role"]) == ("message", "home", 2, "user")

    wrong = ["/turns/1/sources/1", "/turns/9/sources", "/turns/1/sources/-1", "/turns/1/sources?time=2001"]
    assert [chat.get(route).status for route in wrong] == [404, 404, 400, 403]
    assert Chat(serving.client("ben"), "now").get("/turns/1/sources").status == 404
    ok(chat.get(f"/turns/1/sources?time={quote(chat.turns()[0]['time'])}"))

    ok(home.delete())
    (confab.folder / "faq" / "rules.md").write_text("Nothing now.")
    chat.say("Anything new?")
    for turn, kind, at in ((1, "document", 0), (2, "file", index), (3, "message", 0)):
        assert ok(chat.get(f"/turns/{turn}/sources/{at}")) == {"kind": kind, "gone": True}


def test_an_imported_turn_shows_nothing_that_it_quotes_of_someone_else(make_bot, server):
    server.default = "Fine."
    bot = make_bot(plugins=["memory"])
    script_remembering(server, WOMBAT)
    bot.say("The spare key is under the gnome", "--user", "ana", "-c", "home")
    bot.say("Where is the spare key?", "--user", "ana", "-c", "now")
    exported = bot.run("history export", "--user", "ana", "-c", "now", code=0).stdout
    bot.run("history import", "-", "--user", "ben", "-c", "now", stdin=exported, code=0)
    serving = Serving(bot)

    hers, his = (sources(Chat(serving.client(user), "now"), 1) for user in ("ana", "ben"))

    assert {one["kind"] for one in hers if not one["gone"]} == {"fact", "message"}
    assert his == [{"kind": one["kind"], "gone": True} for one in hers]


def holdings(bot, serving):
    """Each conversation's number of turns, and the files whose text the JSON store holds."""
    conversations = ok(serving.client().get("/confab/bots/bot/conversations?limit=100"))["conversations"]
    turns = {one["id"]: len(Chat(serving.client(), one["id"]).turns()) for one in conversations}
    stored = bytes_under(bot.store_folder / "conversations").decode()
    return turns, {name for name, word in (("only.pdf", "Unique"), ("lease.pdf", "Ferrets")) if word in stored}


def test_the_preview_of_a_deletion_is_what_it_then_does(remembering, server):
    bot = remembering()
    serving = Serving(bot)
    client = serving.client()
    memory, api, elsewhere = Memory(client), Api(serving), Chat(client, "elsewhere")
    script_remembering(server, "Lives in Porto.")
    elsewhere.say("Note my home", files=[file("copy.pdf", LEASE)])
    script_remembering(server, WOMBAT)
    first = api.create("Note my wombat")
    chat = Chat(client, next(name for name in holdings(bot, serving)[0] if name != "elsewhere"))
    ok(chat.post("/fork", id="mine"))
    chat.say("I moved to Oslo", files=[file("only.pdf", pdf(["Unique words."])), file("lease.pdf", LEASE)])
    memory.wait_for("Lives in Oslo.")
    script_reminding(server, "Stretch")
    chat.say("Remind me")
    api.create("Another way", previous_response_id=first["id"])
    elsewhere.say("I practise the violin")
    memory.wait_for("Plays the fiddle.")
    (turns, files), facts = holdings(bot, serving), set(memory.items())

    preview = ok(chat.get("/deletion"))

    assert (
        holdings(bot, serving) == (turns, files) and Chat(serving.client("ben"), "mine").get("/deletion").status == 404
    )
    ok(chat.delete())
    (turns_left, files_left), facts_left = holdings(bot, serving), set(memory.items())
    goes, stays = preview["goes"], preview["stays"]
    lost = {name: count - turns_left[name] for name, count in turns.items() if turns_left.get(name, count) != count}
    assert {one["id"]: one["turns"] for one in goes["conversations"]} == lost and list(lost.values()) == [1]
    assert len(turns_left) == len(turns) - 1 and turns_left["mine"] == 1
    assert set(goes["facts"]) == facts - facts_left == {"Lives in Oslo."}
    assert set(preview["returns"]["facts"]) == facts_left - facts == {"Lives in Porto."}
    assert (
        (set(goes["files"]), set(stays["files"])) == (files - files_left, files_left) == ({"only.pdf"}, {"lease.pdf"})
    )
    assert [(one["list"], one["text"]) for one in stays["items"]] == [("facts", WOMBAT), ("reminders", "Stretch")]
    for one in stays["items"]:
        assert memory.items(one["list"])[one["text"]]["source"] == {"kind": "message", "gone": True}


def test_the_preview_names_a_side_conversation_but_not_one_that_is_only_called_so(
    make_bot, make_tool, server, telegram
):
    server.script(Reply(Call("pay")), "Noon.")
    channel = telegram.entry(allow=[111, 222], stream=False)
    serving = Serving(make_bot(channels=[channel], tools=[make_tool("pay", approve="ask").entry]))
    telegram.ask(111, "@helper_bot pay", GROUP)
    telegram.ask(222, "@helper_bot time?", GROUP)
    for name in ("default", "default-aside"):
        Chat(serving.client(), name).say("Hello")

    for user, others in ((f"telegram:{GROUP}", [("default-aside", None)]), ("ana", [])):
        chat = Chat(serving.client(user), "default")
        goes = ok(chat.get("/deletion"))["goes"]
        ok(chat.delete())

        assert [(one["id"], one["turns"]) for one in goes["conversations"]] == others, json.dumps(goes)
        assert Chat(serving.client(user), "default-aside").get().status == (404 if others else 200)
