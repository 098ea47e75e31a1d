"""The routes under /confab/ that list, show, search, fork and delete conversations, and the page's files."""

import json
import re

import pytest
from harness import STALL, Reply, echo
from harness.confab_routes import Chat, ok
from harness.files import holders
from harness.responses_server import ResponsesServer
from harness.serving import Serving

LISTING = "/confab/bots/bot/conversations"


def import_chats(bot, minutes):
    """Gives Ana a conversation for each id, last written to at that minute."""
    lines = []
    for name, minute in minutes.items():
        time = f"2026-01-01T{minute // 60:02}:{minute % 60:02}:00Z"
        messages = [
            {"role": role, "content": f"About {name}\nand more", "time": time} for role in ("user", "assistant")
        ]
        lines.append(json.dumps({"conversation": name, "user": "ana", "messages": messages}))
    bot.run("history import", "-", stdin="\n".join(lines), code=0)


def pages(client, limit):
    cursor = ""
    while cursor is not None:
        page = ok(client.get(f"{LISTING}?limit={limit}" + (cursor and f"&cursor={cursor}")))
        yield [each["id"] for each in page["conversations"]]
        cursor = page["next"]


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_conversations_are_listed_newest_first_a_page_at_a_time(make_bot, store):
    bot = make_bot(store=store)
    import_chats(bot, {"a": 2, "b": 5, "c/../é": 3, "d": 3, "e": 1})
    client = Serving(bot).client()

    assert list(pages(client, 2)) == [["b", "c/../é"], ["d", "a"], ["e"]]
    assert ok(Chat(client, "c/../é").get()) == {
        "id": "c/../é",
        "title": "About c/../é",
        "turns": 1,
        "updated": "2026-01-01T00:03:00.000Z",
        "status": "idle",
        "fork": False,
        "user": "ana",
        "pinned": False,
    }
    Chat(client, "e").say("Again")
    assert list(pages(client, 5)) == [["e", "b", "c/../é", "d", "a"]]


def test_a_long_listing_starts_with_the_newest_and_misses_nothing_when_one_is_deleted_meanwhile(make_bot):
    bot = make_bot(store="rocksdb")
    names = [f"n{number:04}" for number in range(1030)]
    import_chats(bot, {name: minute for minute, name in enumerate(names)})
    client = Serving(bot).client()

    listing = pages(client, 100)
    listed = next(listing)
    ok(Chat(client, listed[0]).delete())
    listed += [name for page in listing for name in page]

    assert listed == names[::-1]


def test_a_damaged_conversation_is_listed_and_can_be_deleted(make_bot):
    bot = make_bot()
    import_chats(bot, {"whole": 1, "broken": 2})
    (log,) = [file for file in bot.store_folder.rglob("*.jsonl") if "About broken" in file.read_text()]
    log.write_text(log.read_text().replace('"turn":1', '"turn":?'))
    client = Serving(bot).client()

    listed = {each["id"]: each["status"] for each in ok(client.get(LISTING))["conversations"]}

    assert listed == {"whole": "idle", "broken": "damaged"}
    ok(Chat(client, "broken").delete())
    assert list(pages(client, 5)) == [["whole"]]


def test_turns_are_paged_without_those_that_were_undone(make_bot):
    chat = Chat(Serving(make_bot()).client())
    for text in "12345":
        chat.say(text)
        if text in "25":
            chat.command("/undo")

    latest = ok(chat.get("/turns?limit=2"))
    earlier = ok(chat.get(f"/turns?limit=2&before={latest['before']}"))

    assert [turn["turn"] for turn in latest["turns"]] == [3, 4]
    assert ([turn["turn"] for turn in earlier["turns"]], earlier["before"]) == ([1], None)
    assert chat.turns("?before=1") == []


@pytest.mark.parametrize("query", ["limit=0", "limit=101", "limit=x", "cursor=zz", "cursor=5b5d"])
def test_a_bad_query_is_refused_by_name(make_bot, query):
    refusal = Serving(make_bot()).client().get(f"{LISTING}?{query}")

    assert (refusal.status, refusal.error["param"]) == (400, query.partition("=")[0])


def test_search_finds_only_the_callers_messages(make_bot):
    serving = Serving(make_bot(store="rocksdb"))
    Chat(serving.client("ana"), "teeth").say("The dentist is on Monday")
    Chat(serving.client("ben"), "mine").say("My dentist retired")

    hits = ok(serving.client("ana").get("/confab/bots/bot/search?q=DENTIST"))["hits"]

    assert {(hit["conversation"], hit["turn"], hit["title"]) for hit in hits} == {
        ("teeth", 1, "The dentist is on Monday")
    }
    assert ok(serving.client("ana").get("/confab/bots/bot/search?q=retired"))["hits"] == []


def test_another_users_conversation_answers_as_an_unknown_one(make_bot):
    serving = Serving(make_bot(users={"ben": {"ids": ["ben"], "admin": True}}))
    ben = Chat(serving.client("ben"))

    def answers():
        reads = [ben.get(route) for route in ("", "/turns", "/turns/1/explain", "/images/2/0", "/events")]
        writes = [ben.post("/stop"), ben.post("/fork", id="copy"), ben.post("/approvals", key="a", approve=True)]
        return [(response.status, response.text) for response in [*reads, *writes, ben.delete()]]

    unknown = answers()
    Chat(serving.client("ana")).say("My code is 4417")

    assert answers() == unknown and {status for status, _ in unknown} == {404}
    assert list(pages(ben.client, 5)) == [[]]
    assert Chat(serving.client("ana")).texts()[0] == "My code is 4417"


def test_a_key_sees_only_its_bots(make_bot):
    client = Serving(make_bot("one"), make_bot("two"), keys={"ana": "key-of-ana@two"}).client()

    assert [bot["name"] for bot in ok(client.get("/confab/bots"))["bots"]] == ["two"]
    assert client.get("/confab/bots/one/conversations").status == 404


def test_a_fork_goes_on_from_its_turn_and_leaves_the_source_alone(server, make_bot):
    client = Serving(make_bot()).client()
    source, copy = Chat(client), Chat(client, "copy")
    source.say("One")
    source.say("Two")

    assert ok(source.post("/fork", id="copy", turn=1)) == {"id": "copy", "turn": 1}
    copy.say("Other")

    assert [text for _, text in server.last.dialogue] == ["One", echo("One"), "Other"]
    assert (len(source.turns()), ok(copy.get())["fork"]) == (2, True)
    assert [source.post("/fork", id=name).status for name in ("copy", "c")] == [409, 409]
    assert source.post("/fork", id="later", turn=3).status == 404


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_deleting_stops_the_turn_and_leaves_no_text_in_the_files(server, make_bot, store):
    bot = make_bot(store=store)
    serving = Serving(bot)
    chat = Chat(serving.client())
    chat.say("xyzzyplugh")
    ok(chat.client.get("/confab/bots/bot/search?q=xyzzyplugh"))
    server.script(Reply("So far", STALL))
    stream = chat.stream("/messages", text="More")
    stream.until("draft")

    assert ok(chat.delete()) == {"deleted": True, "remote_remaining": 0}

    assert stream.until("done")[-1].json["outcome"]["status"] == "cancelled"
    assert (chat.get("/turns").status, chat.delete().status) == (404, 404)
    chat.say("Anew")
    assert server.last.dialogue == [("user", "Anew")]
    assert serving.stop().code == 0
    assert not holders(bot.store_folder, "xyzzyplugh")


def test_deleting_removes_what_the_models_service_keeps(make_server, make_bot):
    service = make_server(kind=ResponsesServer, api_key="test-key")
    chat = Chat(Serving(make_bot(server=service, model_options={"api_key": "test-key", "state": "chain"})).client())
    chat.say("Hello")
    assert service.kept

    ok(chat.delete())

    assert not service.kept


def nodes_of(blocks):
    for node in blocks:
        if isinstance(node, dict):
            yield node
            yield from nodes_of(node["children"])


def parsed(server, make_bot, reply):
    chat = Chat(Serving(make_bot()).client())
    server.script(reply)
    chat.say("Hello")
    return chat.turns("?markdown=true")[0]["messages"][1]["content"][0]["markdown"]


def test_a_reply_that_is_json_shows_as_code(server, make_bot):
    reply = r'{"say": "a \"b\" *c*"}'
    assert parsed(server, make_bot, reply) == [{"tag": "pre", "children": [reply], "language": "json"}]


def test_markdown_gives_no_html_no_image_and_only_web_links(server, make_bot):
    blocks = parsed(server, make_bot, "<b>bold</b> [a](javascript:x) ![b](https://example.invalid/b.png)\n\n<hr>")

    assert [(node["tag"], node.get("href")) for node in nodes_of(blocks)] == [
        ("p", None),
        ("span", None),
        ("a", "https://example.invalid/b.png"),
        ("p", None),
    ]
    assert blocks[0]["children"][0] == "<b>"


def test_a_windows_path_keeps_its_backslashes(server, make_bot):
    [paragraph] = parsed(server, make_bot, r"C:\Users\kim\.config, `D:\a\_b`")

    assert paragraph["children"] == [r"C:\Users\kim\.config, ", {"tag": "code", "children": [r"D:\a\_b"]}]


@pytest.mark.parametrize(
    "reply",
    [">" * 20_000 + " deep", "|a" * 3000 + "\n" + "|-" * 3000 + "\n" + "x\n" * 10_000, "*é* " * 30_000],
    ids=["nested", "wide", "long"],
)
def test_awkward_markdown_gives_a_tree_of_bounded_size(server, make_bot, reply):
    assert 0 < len(json.dumps(parsed(server, make_bot, reply))) < 20 * len(reply)


def test_the_page_needs_no_key_and_may_load_nothing_from_elsewhere(make_bot):
    client = Serving(make_bot()).client(None)

    page = client.get("/")

    policy = dict(rule.strip().split(" ", 1) for rule in page.headers["Content-Security-Policy"].split(";"))
    assert policy["default-src"] == "'none'"
    assert {source for sources in policy.values() for source in sources.split()} == {
        "'none'",
        "'self'",
        "'script'",
        "blob:",
    }
    assert {client.get(f"/{file}").status for file in re.findall(r'"(page/[^"]+)"', page.text)} == {200}
    assert client.get("/", {"If-None-Match": page.headers["ETag"]}).status == 304
    assert client.get("/confab/bots").status == 401
