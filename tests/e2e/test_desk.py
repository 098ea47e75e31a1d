"""Operators reach everyone's conversations, in their own name and on the record. Nobody else learns anything."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import STALL, Call, Gate, Reply, discord, echo, slack, telegram, wait_until
from harness.confab_routes import Chat, ok
from harness.desk import STAFF, Desk
from harness.files import holders
from harness.platforms import STAND_INS, OnTelegram
from harness.serving import KEYS, Client, Serving


def test_anyone_but_an_operator_gets_the_answer_for_an_unknown_id(make_bot, server):
    serving = Serving(make_bot(users=STAFF))
    Chat(serving.client("ana")).say("My secret")
    reads = ["", "/turns", "/events", "/turns/1/explain", "/turns/1/request", "/download", "/files/2/0"]
    reads += ["/turns/1/earlier", "/turns/1/sources", "/turns/1/sources/0", "/images/2/0", "/deletion", "/handoff"]
    changes = ["/messages", "/edits", "/commands", "/approvals", "/stop", "/fork", "/handoff", "/handoff/messages"]
    everyones = ["/conversations?all=true", "/search?all=true&q=secret", "/figures", "/desk/approvals", "/desk/record"]
    everyones += ["/desk/handoffs", "/memory?user=ana", "/memory/facts/1/source?user=ana"]

    for user in ("ben", "adam"):
        desk = Desk(serving.client(user))
        unknown = Chat(desk.client).get()
        for owner in ("ana", "nobody", ""):
            chat = desk.chat(owner)
            writes = [chat.post(route, text="x") for route in changes] + [chat.delete()]
            assert {(each.status, each.text) for each in [*map(chat.get, reads), *writes]} == {(404, unknown.text)}
        others = [desk.get(route) for route in [*everyones, "/conversations?user=ana", "/search?user=ana&q=secret"]]
        assert {(each.status, each.text) for each in others} == {(404, others[0].text)}

    assert Desk(serving.client("ana")).chat("ana").texts() == ["My secret", echo("My secret")]
    assert Desk(serving.client("olga")).record("action") == []
    assert Desk(Serving(make_bot("bot", store="memory"), keys=None).client()).get("/desk/record").status == 404


def test_a_customer_who_has_an_operators_name_or_id_gains_nothing(make_bot):
    serving = Serving(make_bot(store="memory", users={"olga": {"operator": True, "ids": ["staff:1"]}}))
    Chat(serving.client("ana")).say("My secret")
    service = {"Authorization": f"Bearer {KEYS['*']}"}

    def statuses(headers):
        desk = Desk(Client(serving.port, headers))
        return {desk.chat("ana").get("/turns").status, desk.get("/conversations?all=true").status}

    assert statuses(service | {"Confab-User": "olga"}) == statuses(service | {"Confab-User": "staff:1"}) == {403}
    assert statuses(serving.client("ben").headers | {"Confab-User": "olga"}) == {403}
    assert statuses(serving.client("ben").headers | {"X-User-Id": "olga"}) == {404}
    assert statuses(service | {"X-User-Id": "olga"}) == {400}
    assert statuses(serving.client("olga").headers) == {200}
    assert Desk(serving.client("olga")).record("action", "people") == [("read", []), ("listed", ["ana"])]


@pytest.mark.parametrize("ending", ["stop", "delete"])
def test_an_operator_follows_and_ends_a_turn_of_another_node(make_bot, server, postgres, ending):
    bot = make_bot(store=postgres.store(), users=STAFF)
    own, desk = Chat(Serving(bot).client("ana")), Desk(Serving(bot).client("olga"))
    server.script(Reply("So far", STALL))
    asked = own.stream("/messages", text="Hello")
    asked.until("draft")
    chat = desk.chat("ana")
    followed = chat.follow()
    followed.until("draft")

    ok(chat.post("/stop") if ending == "stop" else chat.delete())

    assert [each.until("done")[-1].json["outcome"]["status"] for each in (asked, followed)] == ["cancelled"] * 2
    assert desk.record("action", "detail") == [
        ("read", None),
        ("stopped" if ending == "stop" else "erased", None),
        ("stopped", "passed on by another node"),
    ]


def test_a_damaged_conversation_hides_no_other_approval_and_can_be_erased(make_bot, make_tool, server):
    bot = make_bot(users=STAFF, tools=[make_tool("refund", approve="admin").entry])
    serving = Serving(bot)
    server.default = lambda _request: Reply(Call("refund"))
    for user in ("ana", "ben"):
        Chat(serving.client(user)).say(f"A refund for {user}")
    serving.stop()
    [log] = [file for file in bot.store_folder.rglob("*.jsonl") if "A refund for ben" in file.read_text()]
    log.write_text(log.read_text().replace('"turn":1', '"turn":?'))
    desk = Desk(Serving(bot).client("olga"))

    assert [each["asked_by"] for each in desk.approvals()] == ["ana"]
    assert ok(desk.chat("ben").delete())["deleted"] and desk.record("action", "user")[-1] == ("erased", "ben")
    assert [hit["user"] for hit in ok(desk.get("/search?all=true&q=refund"))["hits"]] == ["ana"]


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_damaged_conversation_hides_no_other_from_a_search_or_from_recall(make_bot, server, is_indexed):
    bot = make_bot(users=STAFF, plugins=["memory"])
    lines = [
        {"conversation": name, "user": "ana", "messages": [{"role": "user", "content": f"My saddle is {name}"}]}
        for name in ("broken", "whole")
    ]
    bot.run("history import", "-", stdin="\n".join(map(json.dumps, lines)), code=0)
    if is_indexed:
        bot.run("index", code=0)
    [log] = holders(bot.store_folder / "conversations", "is broken")
    log.write_text(log.read_text().replace('"role":"user"', '"role":?user"'))
    serving = Serving(bot)
    desk = Desk(serving.client("olga"))

    for query in ("saddle", "saddle&any=true", "sadd&partial=true"):
        assert [hit["conversation"] for hit in ok(desk.get(f"/search?all=true&q={query}"))["hits"]] == ["whole"]
    assert desk.get("/search?user=ana&conversation=broken&q=saddle").error["code"] == "store_unreadable"
    assert Chat(serving.client("ana")).say("What did I say about my saddle?")["status"] == "completed"
    assert "is whole" in server.last.text
    assert r"passed over damage in conversation \"broken\"" in serving.stop().stderr


def test_an_operator_reads_searches_and_erases_on_the_record_until_a_reload_ends_that(make_bot):
    bot = make_bot(users=STAFF)
    serving = Serving(bot)
    for user in ("ana", "ben"):
        Chat(serving.client(user)).say(f"The saddle of {user} squeaks")
    desk = Desk(serving.client("olga"))
    chat = desk.chat("ana")

    with ThreadPoolExecutor() as pool:
        assert {texts[0] for texts in pool.map(lambda _: chat.texts(), range(4))} == {"The saddle of ana squeaks"}
    assert ok(chat.get("/turns/1/explain"))["model"] == "main"
    assert [hit["user"] for hit in ok(desk.get("/search?all=true&q=saddle+of+ben+squeaks"))["hits"]][0] == "ben"
    assert {hit["user"] for hit in ok(desk.get("/search?all=true&q=saddle"))["hits"]} == {"ana", "ben"}
    assert ok(desk.get("/search?q=saddle"))["hits"] == []
    assert ok(chat.delete())["deleted"] and Chat(serving.client("ana")).get().status == 404
    serving.process.kill()
    serving = Serving(bot)
    desk = Desk(serving.client("olga"))

    assert desk.record("operator", "action", "user", "conversation", "detail", "people") == [
        ("olga", "read", "ana", "c", None, []),
        ("olga", "read", "ana", "c", "explanation of turn 1", []),
        ("olga", "searched", None, None, None, ["ben", "ana"]),
        ("olga", "erased", "ana", "c", None, []),
    ]
    first = ok(desk.get("/desk/record?limit=3"))
    rest = ok(desk.get(f"/desk/record?limit=3&cursor={first['next']}"))
    assert ([entry["action"] for entry in rest["entries"]], rest["next"]) == (["read"], None)
    assert "saddle" not in json.dumps(first) and desk.get("/desk/record?cursor=x").status == 400

    bot.config["users"] = {"olga": {"admin": True}}
    bot.save()
    serving.reload()
    assert desk.chat("ben").get().status == 404


def test_an_operator_stops_a_turn_but_never_speaks_or_commands_as_its_owner(make_bot, server):
    serving = Serving(make_bot(users=STAFF, plugins=["memory"]))
    own = Chat(serving.client("ana"))
    own.say("Hi")
    desk = Desk(serving.client("bea"))
    chat = desk.chat("ana")

    attempts = [chat.post("/messages", text="I agree"), chat.post("/fork", id="copy")]
    attempts += [chat.post("/commands", line=line) for line in ("/undo", "/retry", "/model main", "/forget a secret")]

    assert {(each.status, each.error.get("reason")) for each in attempts} == {(403, "permission")}
    assert own.texts() == ["Hi", echo("Hi")]
    assert desk.record("action", "detail", "error")[-2:] == [
        ("commanded", "/model", "refused"),
        ("commanded", "/forget", "refused"),
    ]
    server.script(Reply("Well", gate := Gate()))
    events = own.stream("/messages", text="Go on")
    gate.wait_until_reached()
    assert ok(chat.post("/stop"))["stopped"]
    assert events.until("done")[-1].json["outcome"]["status"] == "cancelled"
    assert desk.record("action", "error")[-1] == ("stopped", None)


def test_an_admins_approval_of_a_customers_call_takes_an_operator_who_is_one(make_bot, make_tool, server):
    refund, mail = make_tool("refund", approve="admin"), make_tool("mail", approve="ask")
    serving = Serving(make_bot(users=STAFF, tools=[refund.entry, mail.entry]))
    server.script(Reply(Call("refund", {"sum": 42})), Reply(Call("mail")), "Mailed.", "Refunded.")
    for user in ("ana", "ben"):
        assert Chat(serving.client(user)).say("Please")["status"] == "awaiting_approval"
    olga, adam, bea = (Desk(serving.client(user)) for user in STAFF)
    parked = {each["asked_by"]: each for each in olga.approvals()}
    assert parked["ana"]["awaiting"][0]["arguments"] == '{"sum":42}'

    own, key = Chat(serving.client("ana")), parked["ana"]["awaiting"][0]["key"]
    by_herself = [Desk(own.client).settle(parked["ana"]), own.post("/commands", line=f"/approve {key}")]
    assert [each.status for each in by_herself] == [403, 403]
    assert (adam.settle(parked["ana"]).status, olga.settle(parked["ana"]).status, refund.runs) == (404, 403, 0)
    assert ok(olga.settle(parked["ben"]))["outcome"]["text"] == "Mailed."
    assert ok(bea.settle(parked["ana"]))["outcome"]["text"] == "Refunded."

    assert (bea.settle(parked["ana"]).status, refund.runs, mail.runs, bea.approvals()) == (404, 1, 1, [])
    key = key[:6]
    approvals = [entry for entry in bea.record("action", "operator", "detail", "error") if entry[0] == "approved"]
    assert approvals[0] == ("approved", "olga", f"refund [{key}]", "refused")
    assert approvals[2:] == [("approved", "bea", f"refund [{key}]", None), ("approved", "bea", None, "not_found")]


@pytest.mark.parametrize("kind", STAND_INS, ids=lambda kind: kind.name)
def test_the_reply_after_an_approval_reaches_the_chat_and_its_buttons_go(
    kind, make_server, make_bot, make_tool, server
):
    platform, refund = kind(make_server), make_tool("refund", approve="admin")
    buttons = {"telegram": telegram, "discord": discord, "slack": slack}[kind.name].buttons
    platform.wire.flood_limits = False
    server.script(Reply(Call("refund")), "Refunded.")
    with platform.starting():
        serving = Serving(make_bot(users=STAFF, tools=[refund.entry], channels=[platform.entry(stream=False)]))
    platform.say(platform.ana, f"{platform.mention} a refund, please", platform.group)
    question = wait_until(lambda: platform.wire.sent, "the question")[-1]
    desk = Desk(serving.client("bea"))
    [parked] = desk.approvals()
    assert list(buttons(question)) == ["Approve", "Deny"]

    ok(desk.settle(parked))

    wait_until(lambda: platform.texts(platform.group)[1:] == ["Refunded."], "the reply")
    assert (buttons(question), refund.runs) == ({}, 1)
    asked = desk.chat(platform.full_id(platform.group), parked["conversation"]["id"]).turns()[0]["messages"][0]
    assert asked["author"] == parked["asked_by"] == platform.full_id(platform.ana)


def test_calls_that_another_node_settles_are_answered_in_the_chat_once(
    make_server, make_bot, make_tool, server, postgres
):
    platform, refund = OnTelegram(make_server), make_tool("refund", approve="admin")
    platform.wire.flood_limits = False
    bot = make_bot(store=postgres.store(), users=STAFF, tools=[refund.entry], channels=[platform.entry(stream=False)])
    server.script(Reply(Call("refund", {"sum": 1}, id="a"), Call("refund", {"sum": 2}, id="b")), "One is refunded.")
    Serving(bot)
    platform.wire.ask(platform.ana, "Two refunds")
    desk = Desk(Serving(bot).client("bea"))
    [parked] = desk.approvals()

    ok(desk.settle(parked)), ok(desk.settle(parked, approve=False, place=1))

    wait_until(lambda: "One is refunded." in platform.texts(platform.ana), "the reply")
    platform.say(platform.ana, "Thanks")
    wait_until(lambda: platform.texts(platform.ana)[-1] == echo("Thanks"), "the next reply")
    assert (platform.texts(platform.ana).count("One is refunded."), refund.runs) == (1, 1)
    assert [telegram.buttons(message) for message in platform.wire.sent] == [{}] * len(platform.wire.sent)
    assert [each for each in desk.record("action") if each != ("listed",)] == [("approved",), ("denied",)]


def test_a_turns_request_is_what_was_sent_or_says_what_differs(make_bot, make_tool, server):
    tool = make_tool("stock", "printf 7")
    bot = make_bot(users=STAFF, system="Be brief.", tools=[tool.entry], plugins=["clock", "memory"])
    serving = Serving(bot)
    own = Chat(serving.client("ana"))
    server.script(Reply(Call("remember", {"fact": "Ana rides a tandem"})), "Noted.", Reply(Call("stock")), "Seven.")
    own.say("Note my bike"), own.say("How many?"), own.say("Never mind"), own.command("/undo"), own.say("Bye")
    chat = Desk(serving.client("olga")).chat("ana")

    requests = [ok(chat.get(f"/turns/{turn}/request")) for turn in (1, 2, 3, 4)]

    assert [set(request["as_sent"].values()) for request in requests] == [{True}] * 4
    assert requests[1]["system"] == "Be brief." and "stock" in [tool["name"] for tool in requests[1]["tools"]]
    assert requests[1]["messages"][-1]["content"][0]["text"] == "7"
    assert "tandem" in json.dumps(requests[3]) and "Never mind" not in json.dumps(requests[3])
    assert own.get("/turns/1/request").status == 403

    own.command("/forget 1")
    bot.config["system"] = "Be kind."
    bot.save()
    serving.reload()
    later = ok(chat.get("/turns/4/request"))
    assert later["as_sent"] == {"system": False, "tools": True, "summary": True, "messages": False}
    assert "tandem" not in json.dumps(later)


def test_a_request_starts_at_its_summary_or_cut(make_bot, server):
    model = {"max_context": 2048, "max_output": 128}
    serving = Serving(make_bot(users=STAFF, model_options=model, plugins=["summarize"]))
    server.default = lambda _request: "So it is."
    own, chat = Chat(serving.client("ana")), Desk(serving.client("olga")).chat("ana")
    for number in range(12):
        own.say(f"Part {number}. " + "Some more words. " * 50)

    requests = [ok(chat.get(f"/turns/{turn}/request")) for turn in range(1, 13)]

    assert [set(request["as_sent"].values()) for request in requests] == [{True}] * 12
    assert requests[-1]["messages"][0]["content"][0]["from"] == "the summary of earlier turns"
    assert "Part 0." not in json.dumps(requests[-1])


def test_the_record_loses_an_erased_person_moves_with_an_export_and_ages(make_bot):
    bot = make_bot(users=STAFF)
    serving = Serving(bot)
    desk = Desk(serving.client("olga"))
    for user in ("annabel", "ben"):
        Chat(serving.client(user), f"trip-of-{user}").say("Hello")
        desk.chat(user, f"trip-of-{user}").turns()
    ok(desk.get("/search?all=true&q=hello"))
    assert "olga" not in bot.run("history export", "--user", "ben", code=0).stdout

    bot.run("history delete", "--user", "annabel", code=0)

    assert desk.chat("annabel", "trip-of-annabel").get("/turns").status == 404
    gone = desk.chat("annabel", "trip-of-annabel")
    assert (gone.post("/stop").status, gone.delete().status) == (404, 404)
    assert ok(desk.get("/conversations?user=annabel"))["conversations"] == []
    for route in ("/memory?", "/search?q=hello&", "/figures?"):
        ok(desk.get(f"{route}user=annabel"))
    kept = [("read", None, [], True), ("read", "ben", [], False), ("searched", None, ["ben"], True)]
    kept += [("erased", None, [], False), ("listed", None, [], False)]
    kept += [("read", None, [], False), ("searched", None, [], False), ("read", None, [], False)]
    assert desk.record("action", "user", "people", "blanked") == kept
    exported = bot.run("history export", code=0).stdout
    assert "annabel" not in exported
    serving.stop()

    bot.config["store"]["path"] = "restored"
    bot.save()
    bot.run("history import", "-", stdin=exported, code=0)
    serving = Serving(bot)
    assert Desk(serving.client("olga")).record("action", "user", "people", "blanked") == kept
    bot.config["retention"] = "1s"
    bot.save()
    serving.reload()
    wait_until(lambda: Desk(serving.client("olga")).record("action") == [], "the record to expire")
