"""`confab replay`, held to what really running the other file costs."""

import json
import sys
from datetime import UTC, datetime, timedelta

import pytest
from harness import Call, Gate, HttpError, Reply, mcp_program
from harness.billing import PRICE, Billing, changes, count_pieces, talk, totals, words
from harness.confab_routes import PNG, Chat, ok
from harness.desk import STAFF, Desk
from harness.serving import Serving

FIXED = ("calls", "input_tokens", "cached_input_tokens", "output_tokens", "cost")


@pytest.fixture
def priced(make_bot, server):
    """Makes bots that have a price, on a service that bills in its own way."""
    server.default = Billing()

    def make(name="bot", model_options=None, **keys):
        return make_bot(name, model_options={"price": PRICE} | (model_options or {}), **{"system": "Be kind."} | keys)

    return make


def replay(bot, other, *flags, **options):
    return bot.run("replay", "--with", other.path, "--json", *flags, code=0, timeout=120, **options).lines[0]


def spent(bot):
    return totals(bot.run("usage", "--json", code=0).lines)


def fixed(side):
    return {name: side[name] for name in FIXED}


def import_log(bot, conversations):
    """Each conversation is (user, id, [(minutes after noon on 1 March 2026, text)])."""
    noon = datetime(2026, 3, 1, 12, tzinfo=UTC)
    log = [
        {
            "user": user,
            "conversation": name,
            "messages": [
                {"role": role, "content": content, "time": (noon + timedelta(minutes=minutes)).isoformat()}
                for minutes, text in turns
                for role, content in (("user", text), ("assistant", "I see."))
            ],
        }
        for user, name, turns in conversations
    ]
    (bot.folder / "log.json").write_text(json.dumps(log))
    bot.run("history import", "log.json", code=0)


def test_each_change_is_within_five_percent_of_really_running_it(priced, server):
    bot, lines = priced(), talk(conversations=3, turns=14)
    bot.batch(lines, "--jobs", "1")
    recorded = spent(bot)
    assert recorded["cached_input_tokens"] > 0

    for number, (name, keys) in enumerate(changes(bot.config["models"]["main"], room=2000).items()):
        other, server.default = priced(f"other{number}", **keys), Billing()
        asked = len(server.requests)
        report = replay(bot, other, *(["--summary-tokens", "150"] if name == "summaries" else []))
        assert len(server.requests) == asked
        assert not other.store_folder.exists()
        other.batch(lines, "--jobs", "1")

        real, margin = spent(other), 0.15 if name == "summaries" else 0.05
        assert fixed(report["before"]) == pytest.approx(recorded)
        assert real["cost"] != pytest.approx(recorded["cost"], rel=0.01), name
        for figure in ("calls", "input_tokens", "cost"):
            assert report["after"][figure] == pytest.approx(real[figure], rel=margin), (name, figure)
        if name == "route":
            rules = {
                (choice["why"].split()[2], choice["model"]): choice["turns"] for choice in report["after"]["choices"]
            }
            hard = sum("Lisbon" in line["text"] or "invoice" in line["text"] for line in lines)
            assert rules == {("1", "main"): hard, ("2", "cheap"): len(lines) - hard}
    assert report["after"]["plugins"]["summarize"]["calls"] == report["after"]["summaries"] > 0
    assert any("A new summary has about 1" in sentence for sentence in report["assumptions"])


def test_tools_count_for_nothing_where_the_record_shows_that_the_service_drops_them(priced, server, make_tool):
    def drops_tools(request):
        return Reply("I see.", usage={"prompt_tokens": 5 + count_pieces(request.text), "completion_tokens": 3})

    server.default = drops_tools
    keys, lines = {"tools": [make_tool("tide", description=words("tide", 60, 60)).entry]}, talk(1, 4, longest=10)
    bot, other = priced(**keys), priced("other", plugins=[{"memory": {"recall": False}}], **keys)
    bot.batch(lines)
    other.batch(lines)

    report = replay(bot, other)

    assert report["after"]["input_tokens"] == pytest.approx(spent(other)["input_tokens"], rel=0.05)
    assert any("no room for the tools' definitions" in sentence for sentence in report["assumptions"])


def test_an_eventful_history_replays_to_its_own_bill_and_runs_nothing(priced, server, make_tool):
    tide, horn = make_tool("tide"), make_tool("horn", approve="ask")
    keys = {"tools": [tide.entry, horn.entry], "plugins": ["clock", {"memory": {"recall": False}}]}
    bot, gate = priced(model_options={"retries": 0}, **keys), Gate()
    (bot.folder / "dot.png").write_bytes(PNG)
    (bot.folder / "notes.txt").write_text(words("notes", 300, 300))
    server.default = lambda request: words(request.text, 20, 40)
    server.script(Reply(Call("tide")), "High.", Reply(Call("remember", {"fact": "Keeps bees."})), "Noted.")
    bot.batch(["The tide?", "I keep bees.", "A mistake"])
    bot.run("chat", stdin="/undo\nInstead\n/retry\n/fork copy\nIn the fork\n", code=0)
    server.script(HttpError(500), Reply(Call("horn")), "Sounded.", Reply(Call("horn")))
    assert bot.ask("This fails")["status"] == "failed"
    bot.ask("Sound it")
    bot.run("approve", code=0)
    assert bot.ask("Again", "-c", "parked")["status"] == "awaiting_approval"
    bot.say("Read this", "--file", "notes.txt")
    bot.say("And this", "--file", "dot.png")
    server.script(Reply(gate, Call("tide")))
    batch = bot.start("batch")
    batch.send({"conversation": "steered", "text": "The tide?", "steer": True})
    gate.wait_until_reached()
    batch.send({"conversation": "steered", "text": "At noon", "steer": True})
    gate.release()
    batch.wait()
    before = (len(server.requests), tide.runs, horn.runs)

    report = replay(bot, bot)

    assert fixed(report["after"]) == fixed(report["before"]) == pytest.approx(spent(bot), rel=0.01)
    assert report["after"]["failed"]["turns"] == 0
    assert (len(server.requests), tide.runs, horn.runs) == before
    without_tools = replay(bot, priced("plain"))
    assert without_tools["after"]["calls"] == report["before"]["calls"]
    assert any("horn, remember, tide" in sentence for sentence in without_tools["assumptions"])


def test_it_needs_no_key_and_changes_nothing_beside_a_server(priced, server, durable_store, tmp_path):
    mcp = {"mcp": {"name": "box", "run": [sys.executable, mcp_program.__file__], "env": {"KEY": "${BOX}"}}}
    bot = priced(store=durable_store, model_options={"api_key": "${MODEL_KEY}"}, tools=[mcp])
    secrets = {"MODEL_KEY": "a-key-0123456789", "BOX": "a-box-0123456789"}
    bot.batch(talk(1, 4), env=secrets)
    Serving(bot, env=secrets)
    other = priced(
        "other",
        model_options={"api_key": "${MODEL_KEY}"},
        tools=[{"mcp": mcp["mcp"] | {"run": ["sh", "-c", "touch started"]}}],
        channels=[{"telegram": {"token": "${TOKEN}", "url": server.url, "allow": [1]}}],
        schedule=[{"when": "every day at 9:00", "prompt": "Hello", "to": "telegram:1"}],
        embeddings={"url": server.url, "model": "e5", "api_key": "${MODEL_KEY}"},
    )
    stored, connections = bot.run("history export", code=0).lines[1:], len(server.connections)

    report = replay(bot, other)

    assert fixed(report["after"]) == pytest.approx(spent(bot), rel=0.01)
    assert bot.run("history export", code=0).lines[1:] == stored
    assert len(server.connections) == connections
    assert not (bot.folder / "started").exists()
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_budget_refuses_in_order_of_time_and_resets_by_the_recorded_days(priced):
    bot, text = priced(), words("long", 300, 300)
    import_log(bot, [("ana", "a", [(10, text), (24 * 60, text)]), ("ben", "b", [(0, text)])])
    limits = [{"tokens": 1500, "per": "day"}]
    other = priced("other", plugins=[{"budget": {"limits": limits, "timezone": "UTC"}}, {"trim": {"max_messages": 1}}])
    other.config["models"]["main"]["max_output"] = 700
    other.save()

    report = replay(bot, other)

    assert (report["before"]["calls"], report["after"]["calls"]) == (3, 2)
    assert report["after"]["refused"]["users"] == {"ana": 1}
    assert list(report["after"]["days"]) == ["2026-03-01", "2026-03-02"]
    assert "a budget refuses 1 turn (1 of ana)" in bot.run("replay", "--with", other.path, code=0).stdout


def test_the_cache_lasts_by_the_recorded_times_and_a_selection_keeps_its_context(priced):
    bot, text = priced(), words("long", 1200, 1200)
    import_log(bot, [("ana", "a", [(0, text), (1, "Soon"), (24 * 60, "Later")]), ("ben", "b", [(2, "Hello")])])

    whole = replay(bot, bot, "--user", "ana")["after"]
    soon = replay(bot, bot, "-c", "a", "--until", "2026-03-02")["after"]
    later = replay(bot, bot, "--since", "2026-03-02")["after"]

    assert (whole["calls"], soon["calls"], later["calls"]) == (3, 2, 1)
    assert whole["cached_input_tokens"] == soon["cached_input_tokens"] > 1024
    assert later["input_tokens"] == whole["input_tokens"] - soon["input_tokens"] > 1024
    assert "no turn is selected" in bot.run("replay", "--with", bot.path, "--user", "nobody", code=1).stderr
    assert "--since must be an age" in bot.run("replay", "--with", bot.path, "--since", "lately", code=2).stderr
    assert "would overwrite" in bot.run("replay", "--with", bot.path, "--page", bot.path, code=1).stderr


def live(bot, other, count, *flags, **options):
    return bot.run("replay", "--with", other.path, "--json", "--live", str(count), *flags, **options)


def test_recall_sees_only_what_had_been_said_by_then(priced, server):
    bot, question = priced(), "What is the name of my parrot?"
    told = [(5, "The name of my parrot is Ferdinand."), (15, "The name of my parrot is now Isabella.")]
    # So much comes between that the answer has left the memory of the replay's own store.
    filler = [(6, "-" * 300_000)] * 9
    import_log(bot, [("ana", "asked", [(10, question)]), ("ana", "told", told), ("ana", "filler", filler)])

    live(bot, priced("other", plugins=["memory"]), 1, "-c", "asked", "--yes", code=0)

    assert "Ferdinand" in server.last.text
    assert "Isabella" not in server.last.text


def test_recall_reaches_all_ids_of_a_person_and_nobody_elses(priced, server):
    users = {"users": {"ana": {"ids": ["telegram:1", "telegram:9"]}}}
    told = [(f"telegram:{at}", "c", [(at, f"My parrot is called {name}.")]) for at, name in ((5, "Rex"), (9, "Polly"))]
    bot = priced(**users)
    import_log(bot, [*told, ("telegram:1", "asked", [(10, "What is my parrot called?")])])

    report = live(bot, priced("other", plugins=["memory"], **users), 3, "--yes", code=0).lines[0]

    assert report["turns"] == 3
    assert ("Polly" in server.last.text, "Rex" in server.last.text) == (True, False)


def test_a_forgotten_fact_reaches_no_live_model(priced, server):
    bot = priced(plugins=["memory"])
    server.script(Reply(Call("remember", {"fact": "Has a parrot called Ferdinand."})), "Noted.")
    bot.say("I have a parrot called Ferdinand.", "-c", "told")
    bot.say("What is my parrot called?", "-c", "asked")
    live(bot, bot, 1, "-c", "asked", "--yes", code=0)
    assert "Has a parrot called Ferdinand." in server.last.text
    bot.run("chat", stdin="/forget 1\n", code=0)
    del server.requests[:]

    live(bot, bot, 2, "--yes", code=0)

    assert server.requests
    assert [request.text for request in server.requests if b"Ferdinand" in request.body] == []


def test_live_asks_first_gives_recorded_results_and_writes_a_page(priced, server, make_tool):
    tool, markup = make_tool("tide", "printf 'high water'"), '<script src="x.js"></script>'
    bot = priced(tools=[tool.entry])
    other = priced("other", tools=[tool.entry], model_options={"model": "new-model"})
    server.script(Reply(Call("tide", '{"a": 1, "b": 2}')), "Old reply.", Reply(Call("tide")), "Old too.")
    bot.batch([f"The tide? {markup}", "And tomorrow?"])
    asked = len(server.requests)

    declined = live(bot, other, 5, stdin="n\n", code=1)
    assert "will cost about 0.0" in declined.stderr
    assert len(server.requests) == asked
    assert not (bot.folder / "replay.html").exists()

    server.script(Reply(Call("tide", '{"b":2,"a":1}', id="new")), f"New {markup}", Reply(Call("tide", {"day": 2})))
    first, second = live(bot, other, 5, stdin="y\n", code=0).lines[0]["live"]["samples"]

    assert (server.requests[asked + 1].model, server.requests[asked + 1].results) == (
        "new-model",
        {"new": "high water"},
    )
    assert (first["old"], first["new"], tool.runs) == ("Old reply.", f"New {markup}", 2)
    assert "no result to give" in second["fault"]
    page = (bot.folder / "replay.html").read_text()
    assert "Old reply." in page
    assert "New &#60;script" in page
    assert "<script" not in page


def test_the_cap_holds_even_if_every_reply_is_as_long_as_it_may_be(priced, server):
    bot = priced()
    bot.batch(talk(1, 6))
    server.default = lambda request: Reply("Long", usage={"prompt_tokens": request.tokens, "completion_tokens": 512})

    result = live(bot, bot, 6, "--yes", "--max-cost", "0.03", code=0).lines[0]["live"]

    assert result["met_cap"]
    assert 0.015 < result["cost"] <= 0.03
    free = priced("free", model_options={"price": None})
    assert "--max-cost cannot hold" in live(bot, free, 6, "--yes", "--max-cost", "1", code=1).stderr


def test_a_judge_that_favours_a_place_gives_no_verdict(priced, server):
    bot = priced()
    bot.batch(["One", "Two"])

    def answer(request):
        if "You compare two replies" not in request.system:
            return "A new reply."
        shown = json.loads(request.last_user_text)
        is_fair = shown["conversation"][-1] == {"user": "One"}
        return "**B**\nIt is clearer." if is_fair and shown["B"] == "A new reply." else "A\nIt is clearer."

    server.default = answer
    result = live(bot, bot, 2, "--yes", "--judge", "main", code=0).lines[0]["live"]

    assert [sample["model_labelled"] for sample in result["samples"]] == ["new_is_better", "unclear"]
    assert "model-labelled by main" in (bot.folder / "replay.html").read_text()


def test_a_hand_off_costs_what_it_did_and_no_pause_outlasts_the_record(priced, server):
    bot = priced(plugins=["handoff"], users=STAFF)
    serving = Serving(bot)
    ana, olga = Chat(serving.client("ana")), Desk(serving.client("olga")).chat("ana")
    server.script(Reply(Call("handoff", {"reason": "A broken kettle."})))
    for text in ("My kettle is broken", "Hello?"):
        ana.say(text)
    ok(olga.post("/handoff/messages", text="I will send a new one."))
    midway = datetime.now(UTC).isoformat()
    ok(olga.post("/handoff", action="hand_back"))
    for text in ("When?", "/human", "Anyone?", "/bot And where?", "Thanks"):
        ana.say(text)

    report = replay(bot, priced("without"))

    assert fixed(report["before"]) == pytest.approx(spent(bot))
    assert (report["turns"], report["after"]["calls"], report["after"]["failed"]["turns"]) == (4, 4, 0)
    asked = len(server.requests)
    server.default = lambda request: Reply(Call("handoff", {"reason": "In other words."}))
    sample = live(bot, bot, 1, "--until", midway, "--yes", code=0).lines[0]["live"]["samples"][0]
    assert (len(server.requests), sample["new"], sample.get("fault")) == (asked + 1, sample["old"], None)
    server.default = Billing()
    later = replay(bot, bot, "--since", midway)
    assert fixed(later["after"]) == pytest.approx(fixed(later["recorded"]))
    assert later["after"]["calls"] == 3

    plain = priced("plain")
    plain.batch([{"conversation": "c", "text": text} for text in ("/human please", "Hello?", "Bye")])
    assert replay(plain, bot)["after"]["calls"] == 2
