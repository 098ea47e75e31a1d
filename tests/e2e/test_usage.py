"""`confab usage` counts all that was spent, whatever became of the text."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import CUT, Call, HttpError, Reply
from harness.api import WEATHER, Api, output, stored_bytes, user
from harness.serving import Serving

PRICE = {"input": 2, "output": 10}
USAGE = {"prompt_tokens": 100, "completion_tokens": 10}
COST = (100 * 2 + 10 * 10) / 1e6
CLASSIFIER = {"model": "main", "labels": {"hard": "Hard.", "easy": "Easy."}}
ROUTE = {"route": {"rules": [{"verdict": "hard", "model": "main"}], "classifier": CLASSIFIER}}
ASKS_WEATHER = Reply(Call("weather", {"city": "Oslo"}), usage=USAGE)


@pytest.fixture
def make_priced_bot(server, make_bot):
    server.default = Reply("A hidden reply", usage=USAGE)
    return lambda *name, **keys: make_bot(*name, model_options={"price": PRICE}, **keys)


def calls_by_user(bot):
    """Each of them must have cost what USAGE says."""
    calls = {}
    for row in bot.run("usage", "--json", code=0).lines:
        assert (row["input_tokens"], row["output_tokens"]) == (100 * row["calls"], 10 * row["calls"])
        assert row["cost"] == pytest.approx(row["calls"] * COST)
        calls[row["user"]] = calls.get(row["user"], 0) + row["calls"]
    return calls


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_unstored_requests_count_by_their_numbers_alone(make_priced_bot, store):
    bot = make_priced_bot(store=store)
    serving = Serving(bot)
    ana, ben = Api(serving), Api(serving, "ben")

    ana.chat([user("A hidden question")], user="A hidden name")
    ana.chat_chunks([user("A hidden question")])
    list(ana.stream("A hidden question", store=False))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: ben.create("A hidden question", store=False), range(20)))
    serving.process.kill()

    assert calls_by_user(bot) == {"ana": 3, "ben": 20}
    assert b"hidden" not in stored_bytes(bot)
    assert bot.run("history list", "--json", code=0).lines == []


def test_nodes_add_to_the_same_sums(make_priced_bot, postgres):
    bot = make_priced_bot(store=postgres.store())
    nodes = [Api(Serving(bot)), Api(Serving(bot))]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: nodes[number % 2].chat([user("Hi")]), range(30)))

    assert calls_by_user(bot) == {"ana": 30}


def test_those_numbers_are_exported_and_erased_with_their_owner(make_priced_bot):
    bot = make_priced_bot()
    serving = Serving(bot)
    for name in ("ana", "ben"):
        Api(serving, name).chat([user("Hi")])
    (bot.folder / "ana.jsonl").write_text(bot.run("history export", "--user", "ana", code=0).stdout)

    bot.run("history delete", "--user", "ana", code=0)
    assert calls_by_user(bot) == {"ben": 1}

    bot.run("history import", "ana.jsonl", code=0)
    assert calls_by_user(bot) == {"ana": 1, "ben": 1}


def test_those_numbers_go_once_their_whole_day_is_old(make_priced_bot):
    bot = make_priced_bot()
    Api(Serving(bot)).chat([user("Hi")])
    export = bot.run("history export", "--user", "ana", code=0).stdout
    (bot.folder / "old.jsonl").write_text(re.sub(r"spent/[\d-]+", "spent/2020-01-01", export))
    bot.run("history import", "old.jsonl", code=0)
    bot.run("history delete", "--older-than", "2d", "--dry-run", code=0)
    assert calls_by_user(bot) == {"ana": 2}

    bot.run("history delete", "--older-than", "2d", code=0)

    assert calls_by_user(bot) == {"ana": 1}


def test_an_unstored_request_counts_its_side_calls_and_a_call_to_the_clients_function(server, make_priced_bot):
    bot = make_priced_bot(plugins=[ROUTE])
    server.script(Reply("easy", usage=USAGE), ASKS_WEATHER)

    Api(Serving(bot)).create("Weather?", tools=[WEATHER], store=False)

    assert calls_by_user(bot) == {"ana": 2}


def test_a_parked_turn_counts_at_once_and_only_once_however_it_goes_on(server, make_priced_bot):
    bot = make_priced_bot()
    api = Api(Serving(bot))
    server.script(ASKS_WEATHER)
    first = api.create("Weather?", tools=[WEATHER])
    assert calls_by_user(bot) == {"ana": 1}

    for fields in ({"store": False}, {}, {}):
        api.create([output(first["output"][0], "-3")], previous_response_id=first["id"], tools=[WEATHER], **fields)

    assert calls_by_user(bot) == {"ana": 4}


def test_a_turn_that_is_rolled_back_or_undone_counts(server, make_priced_bot):
    bot = make_priced_bot()
    server.script(Reply(usage=USAGE))
    assert bot.ask("Hi")["error"]["code"] == "empty_reply"

    bot.run("chat", stdin="Hi\n/retry\n/undo\n", code=0)

    assert (bot.dialogue(), calls_by_user(bot)) == ([], {"local": 3})


@pytest.mark.parametrize("stored", [True, False])
def test_a_try_that_broke_off_is_estimated_beside_what_was_reported(server, make_priced_bot, stored):
    bot = make_priced_bot()
    server.script(HttpError(503), Reply("word " * 80, CUT))

    Api(Serving(bot)).create("word " * 400, store=stored)

    assert calls_by_user(bot) == {"ana": 1}
    estimate = bot.run("usage", "--json", code=0).lines[0]["estimate"]
    assert (estimate["calls"], estimate["output_tokens"]) == (1, 100)
    assert server.last.tokens <= estimate["input_tokens"] <= 1.5 * server.last.tokens
    assert estimate["cost"] == pytest.approx((estimate["input_tokens"] * 2 + 100 * 10) / 1e6)
    assert "no usage was reported for 1 call: about" in bot.run("usage", code=0).stdout


def test_a_side_call_that_failed_and_a_reply_without_usage_are_estimated(server, make_priced_bot):
    bot = make_priced_bot(plugins=[ROUTE])
    server.script(Reply("ea", CUT), Reply("easy", usage=USAGE), Reply("Hello", usage=False))

    bot.say("Hi")

    calls = bot.run("explain", "--json", code=0).lines[0]["calls"]
    kinds = [(call.get("by"), call.get("failed"), "estimate" in call) for call in calls]
    assert kinds == [("route", True, True), ("route", None, False), (None, None, True)]
    (row,) = bot.run("usage", "--json", code=0).lines
    assert (row["calls"], row["input_tokens"], row["estimate"]["calls"]) == (2, 100, 2)


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_deleting_leaves_the_numbers_until_their_owner_is_erased(server, make_priced_bot, store):
    bot = make_priced_bot(store=store)
    api = Api(Serving(bot))
    server.script(Reply("word " * 80, CUT))
    first = api.create("A hidden question")
    second = api.create("Two", previous_response_id=first["id"])
    fork = api.create("Other", previous_response_id=first["id"])
    api.chat([user("Hi")])
    before = bot.run("usage", code=0).stdout
    assert calls_by_user(bot) == {"ana": 4}

    api.call("DELETE", f"/v1/responses/{second['id']}")
    assert bot.run("usage", code=0).stdout == before
    for response in (first, fork):
        for flags in (["--dry-run"], []):
            bot.run("history delete", "--user", "ana", "-c", "conv_" + response["id"].split("_")[1], *flags, code=0)
            assert bot.run("usage", code=0).stdout == before
    assert bot.run("history list", "--json", code=0).lines == []

    bot.run("history delete", "--user", "ana", code=0)
    assert calls_by_user(bot) == {}


def test_a_deleted_conversation_that_is_imported_again_counts_once(make_priced_bot):
    bot, other = make_priced_bot(), make_priced_bot("other")

    def export(name, *selection):
        (bot.folder / name).write_text(bot.run("history export", *selection, code=0).stdout)
        return bot.folder / name

    bot.say("One")
    early = export("early.jsonl", "-c", "default")
    bot.say("Two")
    whole = export("whole.jsonl")
    for file in (whole, early):
        bot.run("history delete", "-c", "default", code=0)
        bot.run("history import", file, code=0)
        assert calls_by_user(bot) == {"local": 2}

    bot.say("Three")
    assert calls_by_user(bot) == {"local": 3}
    single = export("single.jsonl", "-c", "default")
    bot.run("history delete", "-c", "default", code=0)
    bot.run("history import", single, "-c", "renamed", code=0)
    bot.say("A new one of the old name")
    assert calls_by_user(bot) == {"local": 4}

    other.run("history import", export("moved.jsonl"), code=0)
    assert calls_by_user(other) == {"local": 4}
    bot.run("history delete", "--user", "local", code=0)
    bot.run("history import", single, code=0)
    assert calls_by_user(bot) == {"local": 2}
