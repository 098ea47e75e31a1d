"""`visitors:`: who gets in, and what they reach. tests/outside/web/test_bubble.py has the bubble."""

import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import CUT, Call, Gate, HttpError, Reasoning, Reply, echo, mcp_program, wait_until
from harness.cases import run_cases
from harness.confab_routes import ok
from harness.embeddings import EmbeddingServer, answer
from harness.files import files_under
from harness.model_server import offered
from harness.program import EXECUTABLE
from harness.sent_files import file_tool, script_sending
from harness.serving import Client, Serving
from harness.visitors import SECRETS, SITE, Visitor, vouch

DESK = "/confab/bots/bot/conversations/default"
STAFF = {"ana": {"admin": True, "operator": True}}


@pytest.fixture
def shop(make_bot):
    """`shop({"tools": ["order"]}, plugins=["memory"])`: the first argument adds to `visitors`."""

    def make(visitors=None, **keys):
        return make_bot(visitors={"origins": [SITE]} | SECRETS | (visitors or {}), **keys)

    return make


def export(bot):
    return bot.run("history export", code=0).stdout


def usage(tokens):
    return {"prompt_tokens": tokens - 1, "completion_tokens": 1}


def test_visitors_are_kept_apart_through_a_restart_and_go_like_anyone(server, shop):
    bot = shop({"tools": ["remember"]}, store="rocksdb", plugins=["memory"], users=STAFF)
    serving = Serving(bot)
    first, second = Visitor(serving), Visitor(serving)
    server.script(Reply(Call("remember", {"fact": "Their locker code is 7391"})), "Noted.")
    first.say("My locker code is 7391", id="m1")
    first.say("My locker code is 7391", id="m1")
    second.say("What is my locker code?", id="m1")
    assert (len(server.requests), "7391" in server.last.text) == (3, False)
    assert first.post("Other words", id="m1").error["code"] == "id_conflict"

    serving.process.kill()
    serving = Serving(bot)
    first, second = Visitor(serving, first.token), Visitor(serving, second.token)
    assert first.texts() == ["My locker code is 7391", "Noted."]
    listed = ok(serving.client().get("/confab/bots/bot/conversations?all=true"))["conversations"]
    owner = next(each["user"] for each in listed if "7391" in each["title"])
    assert owner.startswith("web-visitor:")
    assert "7391" in bot.run("history export", "--user", owner, code=0).stdout

    bot.run("history delete", "--user", owner, code=0)
    assert (first.texts(), len(second.texts())) == ([], 2)
    assert "7391" not in export(bot)


def test_a_visitor_holds_only_a_few_streams(server, shop):
    serving, gate = Serving(shop(store="memory")), Gate()
    visitor = Visitor(serving)
    server.script(Reply("Wait", gate))
    ok(visitor.post("Hello"))
    gate.wait_until_reached()
    streams = [visitor.follow() for _ in range(8)]

    assert visitor.get("events").error["code"] == "too_many_streams"
    assert Visitor(serving).get("events").status == 200
    gate.release()
    assert all(list(stream) for stream in streams)
    assert visitor.say("Again")["status"] == "completed"


def test_an_identity_stores_nothing_and_no_secret_gets_out(shop):
    bot = shop()
    serving = Serving(bot, env={"CONFAB_LOG": "debug"})
    Visitor(serving).say("Hello")
    files = files_under(bot.store_folder)

    visitors = [Visitor(serving) for _ in range(10)]
    assert [(each.turns(), list(each.follow())) for each in visitors] == [([], [])] * 10

    assert files == files_under(bot.store_folder)
    told = export(bot) + serving.stop().stderr + b"".join(files.values()).decode(errors="replace")
    assert [secret for secret in (*SECRETS.values(), visitors[0].token) if secret in told] == []


def test_a_token_opens_only_the_visitors_routes_of_its_bot_from_its_sites(shop, make_bot):
    serving = Serving(shop(), shop(name="twin"), make_bot(name="private"))
    visitor = Visitor(serving)
    visitor.say("Hello")

    for path in ("/confab/bots", f"{DESK}/turns", "/v1/models", "/metrics", "/confab/visit/twin/conversation"):
        assert visitor.client.get(path).status == 401, path
    for path in ("/confab/visit/private/terms", "/confab/visit/none/terms", "/confab/%76isit/bot/conversation"):
        assert visitor.client.get(path).status == 404, path
    assert [visitor.client.post(visitor.path + route, {}).status for route in ("approvals", "commands")] == [404, 404]
    assert serving.client().get(visitor.path + "conversation").status == 401
    assert Visitor(serving, visitor.token.replace("cv1.", "cv1.0")).get("conversation").status == 401
    assert ok(Visitor(serving).get("conversation?user=ana")) == {"revision": 0, "turns": [], "before": None}

    assert visitor.get("conversation").headers["Access-Control-Allow-Origin"] == SITE
    assert "Access-Control-Allow-Origin" not in serving.client().get("/v1/models", {"Origin": SITE}).headers
    for headers in ({"Origin": SITE + ".evil.example"}, {"Origin": "null"}, {}):
        stranger = Client(serving.port, headers | {"Authorization": f"Bearer {visitor.token}"})
        for route in ("identity", "messages"):
            refused = stranger.post(visitor.path + route, {"text": "Hi"})
            assert (refused.status, refused.headers["Access-Control-Allow-Origin"]) == (403, None)


def test_without_keys_a_site_still_gets_only_what_visitors_get(shop):
    serving = Serving(shop(), keys=None)
    visitor = Visitor(serving)

    assert visitor.say("Hello")["status"] == "completed"
    assert visitor.client.get("/confab/bots").status == 403


def test_a_site_vouches_for_a_person_who_is_never_one_of_the_users(server, shop, make_tool):
    who = make_tool("who", 'printf "$CONFAB_USER"')
    bot = shop({"anonymous": False, "tools": ["who"]}, tools=[who.entry], users=STAFF)
    serving = Serving(bot)
    ok(serving.client().post(f"{DESK}/messages", {"text": "The staff's own words"}))
    server.script(Reply(Call("who", id="c1")), "Hello.")

    Visitor(serving, vouch("ana")).say("Who am I?")

    assert server.last.results == {"c1": "web-visitor:site:ana"}
    assert Visitor(serving, vouch("ana", aud=["bot"], jti="another")).texts() == ["Who am I?", "Hello."]
    assert Visitor(serving, vouch(42)).texts() == []
    assert Client(serving.port, {"Origin": SITE}).post("/confab/visit/bot/identity").status == 401
    now = int(time.time())
    for token, fault in [
        (vouch("ana", secret="x" * 40), "signed by HS256"),
        (vouch("ana", secret=None, algorithm="none"), "signed by HS256"),
        (vouch("ana", algorithm="HS512"), "signed by HS256"),
        (vouch("ana", exp=now - 1), "expired"),
        (vouch("ana", exp=None), "needs `exp`"),
        (vouch("ana", exp=now * 1000), "milliseconds"),
        (vouch("ana", nbf=now + 300), "`nbf`"),
        (vouch("ana", aud="billing"), "someone else"),
        *((vouch(subject), "needs `sub`") for subject in (None, "", "a\nb", "x" * 256, ["ana"])),
    ]:
        refused = Visitor(serving, token).get("conversation")
        assert (refused.status, fault in refused.error["message"]) == (401, True), refused.text


def test_by_default_visitors_get_no_tool_and_no_command(server, shop, make_tool):
    wipe = make_tool("wipe")
    box = {"mcp": {"name": "box", "run": [sys.executable, mcp_program.__file__]}}
    serving = Serving(shop(tools=[wipe.entry, box], plugins=["memory"]))
    serving.client().say("Hello")
    assert {"wipe", "remember"} < set(offered(server.last))
    found = next(name for name in offered(server.last) if name.endswith("echo"))
    server.script(Reply(Call("wipe"), Call(found, {"text": "hi"})), "I cannot.")

    visitor = Visitor(serving)
    visitor.say("/undo")

    assert [offered(request) for request in server.requests[1:]] == [[], []]
    assert ["there is no tool" in result for result in server.last.results.values()] == [True, True]
    assert (wipe.runs, visitor.texts()) == (0, ["/undo", "I cannot."])


def test_the_list_of_tools_holds_after_a_crash_and_after_an_operators_approval(server, shop, make_tool):
    refund, wipe, gate = make_tool("refund", approve="ask"), make_tool("wipe"), Gate()
    bot = shop({"tools": ["refund"]}, tools=[refund.entry, wipe.entry], users=STAFF)
    serving = Serving(bot)
    server.script(Reply(gate), Reply(Call("refund"), Call("wipe")), Reply(Call("wipe")), "Refunded.")
    ok(Visitor(serving, vouch("7")).post("A refund, please"))
    gate.wait_until_reached()
    serving.process.kill()

    serving = Serving(bot)
    visitor = Visitor(serving, vouch("7"))
    assert (visitor.settled()["status"], refund.runs) == ("awaiting_approval", 0)
    [turn] = ok(serving.client().get(f"{DESK}/turns?user=web-visitor:site:7"))["turns"]
    decision = {"key": turn["awaiting"][0]["key"], "approve": True}
    ok(serving.client().post(f"{DESK}/approvals?user=web-visitor:site:7", decision))

    assert [offered(request) for request in server.requests] == [["refund"]] * 4
    assert (refund.runs, wipe.runs, visitor.texts()[-1]) == (1, 0, "Refunded.")


def test_visitors_see_no_reasoning_tool_cost_or_fault_of_a_service(server, shop, make_tool, confab):
    order, gate = make_tool("order", "printf HIDDEN-result"), Gate()
    tools = [order.entry, file_tool(confab.folder, "label.txt", b"Return to sender")]
    names = ["order", tools[1]["command"]["name"], "send_file"]
    options = {"price": {"input": 1, "output": 1}, "retries": 0}
    visitor = Visitor(Serving(shop({"tools": names}, tools=tools, model_options=options)))
    thought = Reasoning("HIDDEN-thought")
    server.script(Reply(thought, "Let me **look**", gate, Call("order", {"id": "HIDDEN-argument"})), "It has left.")
    script_sending(server, "label.txt")
    server.script(HttpError(401, "HIDDEN-fault"))

    ok(visitor.post("Where is it?"))
    stream = visitor.follow()
    events = stream.until("draft")
    gate.release()
    events += stream
    [sent] = [message for message in visitor.say("And the label?")["messages"] if "files" in message]
    failed = visitor.say("Thanks")

    assert "look" in next(event.data for event in events if event.name == "draft")
    assert failed["status"] == "failed"
    seen = "".join(event.data for event in events) + json.dumps(visitor.turns())
    assert re.findall("HIDDEN|cost|tokens|order|main|error", seen) == []
    files = [visitor.get(f"files/{seq}/1") for seq in range(1, sent["seq"] + 1)]
    assert [each.status for each in files] == [404] * (sent["seq"] - 1) + [200]
    assert files[-1].body == b"Return to sender"


def test_visitors_see_nothing_that_a_filter_changes_or_refuses(server, shop):
    library = EXECUTABLE.parent.parent / "tests/loading/libevery_kind.so"
    visitor = Visitor(Serving(shop(load=[str(library)], plugins=["censor"], model_options={"retries": 0})))
    seen = ""
    for word, end in [("RUDE", " words"), ("FORBIDDEN", " words"), ("FORBIDDEN", CUT)]:
        gate = Gate()
        server.script(Reply(word, gate, end))
        ok(visitor.post("Speak"))
        gate.wait_until_reached()
        stream = visitor.follow()
        events = stream.until("turn")
        gate.release()
        seen += "".join(event.name + event.data for event in [*events, *stream])

    assert re.findall("draft|RUDE|FORBIDDEN", seen) == []
    # The second turn had nothing to show, and was rolled back.
    assert [(turn["turn"], turn["status"]) for turn in visitor.turns()] == [(1, "completed"), (3, "failed")]
    assert visitor.texts() == ["Speak", "[removed]", "Speak"]


def test_embeddings_count_in_the_visitors_budget(make_server, shop):
    embedder = make_server(EmbeddingServer)
    embedder.intercept = lambda texts: answer(embedder.body(texts) | {"usage": {"prompt_tokens": 1_000_000}})
    bot = shop(plugins=["memory"], embeddings=embedder.entry())
    serving = Serving(bot)

    Visitor(serving).say("My wombat is called Gustav")

    wait_until(lambda: Visitor(serving).say("Hello")["status"] == "over_budget", "the budget to be spent")
    assert serving.client().say("My doctor is called Ida") == echo("My doctor is called Ida")
    wait_until(lambda: any("Ida" in text for text in embedder.passages), "a user's message to be embedded")


def test_cases_run_without_the_visitors_secrets(shop):
    bot = shop({"secret": "${VISITOR_SECRET}", "site_secret": "${SITE_SECRET}"})

    run_cases(bot, "cases: {a: {turns: [{say: Hi, expect: {model: main}}]}}", "--record", code=0)
    assert "add `secret" not in bot.run("check", code=2).stderr


def test_by_default_all_visitors_share_a_budget_that_needs_no_price_and_counts_side_calls(server, shop):
    bot = shop(plugins=[{"memory": {"learn": "main", "learn_every": 1}}])
    serving = Serving(bot)
    server.script(Reply("Hello.", usage=usage(500_000)), Reply("{}", usage=usage(499_900)))
    Visitor(serving).say("I live in Porto")
    server.wait_for_requests(2)
    serving.stop()

    serving, before = Serving(bot), len(server.requests)
    newcomer = Visitor(serving)

    assert (newcomer.say("Hello")["status"], len(server.requests)) == ("over_budget", before)
    assert serving.client().say("Hello") == echo("Hello")
    assert "1000000 tokens a day for all visitors" in export(bot)


def test_a_limit_for_each_visitor_leaves_the_shared_one_in_force(server, shop):
    serving = Serving(shop({"budget": [{"tokens": 600_000, "per": "day", "for": "each"}]}))
    first, second, third = (Visitor(serving) for _ in range(3))
    server.default = lambda request: Reply("Hello.", usage=usage(600_000))

    statuses = [visitor.say("Hello")["status"] for visitor in (first, first, second, third)]

    assert statuses == ["completed", "over_budget", "completed", "over_budget"]


def test_the_limits_hold_for_many_at_once_on_two_nodes(server, shop, postgres):
    rules = {"budget": [{"tokens": 2000, "per": "day"}], "messages_per_day": 10}
    bot, gate = shop(rules, store=postgres.store()), Gate()
    nodes = [Serving(bot), Serving(bot)]
    server.default = lambda request: Reply("Once ", gate, "upon")

    with ThreadPoolExecutor(14) as pool:
        tokens = list(pool.map(lambda number: Visitor(nodes[number % 2]).token, range(14)))
        visitors = [Visitor(nodes[number // 7], token) for number, token in enumerate(tokens)]
        statuses = list(pool.map(lambda visitor: visitor.post("A story").status, visitors))

    assert sorted(statuses) == [200] * 10 + [429] * 4

    def turns():
        return [turn["status"] for visitor in visitors for turn in visitor.turns()]

    # Each call reserves its 512 tokens of output and a little input.
    wait_until(lambda: turns().count("over_budget") == 7, "seven turns to be refused")
    gate.wait_until_reached(3)
    number = next(at for at, each in enumerate(visitors) if [turn["status"] for turn in each.turns()] == ["open"])
    elsewhere = Visitor(nodes[1 - number // 7], tokens[number])
    assert "Once" in elsewhere.follow().until("draft")[-1].data
    gate.release()
    assert (elsewhere.settled()["messages"][-1]["text"], len(server.requests)) == ("Once upon", 3)


def test_each_visitor_has_a_rate_and_a_message_a_size_and_only_words(server, shop):
    serving = Serving(shop({"messages_per_minute": 2}))
    hasty = Visitor(serving)
    hasty.say("\x01" * 4000)
    hasty.say("Two")

    refused = hasty.post("Three")
    assert (refused.status, 0 < int(refused.headers["Retry-After"]) <= 30) == (429, True)
    assert len(hasty.turns()) == 2
    for text, fields, status in [
        ("é" * 2001, {}, 413),
        ("x" * 100_000, {}, 413),
        (" ", {}, 400),
        ("Hi", {"id": "x" * 65}, 400),
        ("Hi", {"files": [{"name": "a.txt", "data": "aGk="}]}, 400),
    ]:
        refused = Visitor(serving).post(text, **fields)
        assert (refused.status, refused.headers["Access-Control-Allow-Origin"]) == (status, SITE)
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("visitors", "keys", "advice"),
    [
        ({"origins": ["*"]}, {}, "name each site"),
        ({"origins": []}, {}, "origins"),
        ({"site_secret": "hunter2-hunter2"}, {}, "32 bytes or more"),
        ({"secret": None}, {}, "add `secret: ${VISITOR_SECRET}`"),
        ({"anonymous": False, "site_secret": None}, {}, "add a `site_secret`"),
        ({"tools": ["remembr"]}, {"plugins": ["memory"]}, "did you mean `remember`"),
        ({"budget": [{"money": 1, "per": "day"}]}, {}, "has no price"),
        ({}, {"users": {"ana": {"admin": True, "ids": ["web-visitor:site:1"]}}}, "a visitor cannot be one of"),
    ],
)
def test_a_file_that_would_be_unsafe_or_not_work_is_refused(shop, visitors, keys, advice):
    result = shop(visitors, **keys).run("check")

    assert (result.code != 0, advice in result.stderr, "hunter2" in result.stderr) == (True, True, False), result.stderr
