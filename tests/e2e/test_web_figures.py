"""The operator's daily figures agree with `confab usage`, whatever becomes of the conversations."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from harness import Call, Gate, HttpError, Reply, wait_until
from harness.api import Api, stored_bytes, user
from harness.confab_routes import Chat, ok
from harness.serving import Serving
from harness.telegram import Telegram

FIGURES = "/confab/bots/bot/figures"
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 60}}
NUMBERS = ("calls", "input_tokens", "cached_input_tokens", "output_tokens")
CLASSIFIER = {"model": "main", "labels": {"hard": "Hard.", "easy": "Easy."}}


@pytest.fixture
def make_watched_bot(server, make_bot):
    server.default = Reply("easy", usage=USAGE)
    users = {"olga": {"operator": True}, "ben": {"admin": True}}
    options = {"price": {"input": 2, "output": 10}, "retries": 0}
    return lambda **keys: make_bot(users=users, model_options=options, **keys)


def figures(serving, query=""):
    return ok(serving.client("olga").get(f"{FIGURES}?{query}"))


def checked_turns(bot, serving):
    """The turns of each user, once the spending has been compared."""

    def spending(rows):
        return {
            (row["day"], row["user"], row["model"]): [*(row.get(name, 0) for name in NUMBERS), round(row["cost"], 9)]
            for row in rows
            if row["calls"]
        }

    assert spending(figures(serving, "by=day,user,model")["rows"]) == spending(bot.run("usage", "--json").lines)
    return {row["user"]: row["turns"] for row in figures(serving, "by=user")["rows"]}


def test_figures_follow_forks_deletions_imports_and_erasure(server, make_watched_bot, make_tool):
    route = {"route": {"rules": [{"verdict": "hard", "model": "main"}], "classifier": CLASSIFIER}}
    bot = make_watched_bot(plugins=[route], tools=[make_tool("pay", "cat", approve="ask").entry])
    serving = Serving(bot)
    hers, his = Chat(serving.client("zelda")), Chat(serving.client("ben"))
    hers.say("One")
    server.script(server.default, Reply(Call("pay"), usage=USAGE))
    hers.say("Pay")
    his.say("One")
    assert checked_turns(bot, serving) == {"ben": 1, "zelda": 1}

    hers.command("/approve")
    ok(hers.post("/fork", id="copy"))
    Chat(hers.client, "copy").say("Three")
    Api(serving, "zelda").chat([user("Unstored")])
    assert checked_turns(bot, serving) == {"ben": 1, "zelda": 4}
    spent = figures(serving)["total"]["cost"]

    exported = bot.run("history export", "--user", "zelda", "-c", "c", code=0).stdout
    ok(hers.delete())
    assert checked_turns(bot, serving) == {"ben": 1, "zelda": 2}
    bot.run("history import", "-", stdin=exported, code=0)
    assert checked_turns(bot, serving) == {"ben": 1, "zelda": 4}
    assert figures(serving)["total"]["cost"] == pytest.approx(spent)

    bot.run("history delete", "--user", "zelda", code=0)
    assert checked_turns(bot, serving) == {"ben": 1}
    serving.stop()
    assert b"zelda" not in stored_bytes(bot)


def test_erasing_a_member_takes_a_side_call_that_ended_behind_anothers_turn(server, make_watched_bot, make_server):
    telegram, gate, group = make_server(Telegram, flood_limits=False), Gate(), -100123
    plugins = [{"summarize": {"above_tokens": 20, "keep_turns": 0}}]
    bot = make_watched_bot(plugins=plugins, channels=[telegram.entry(allow=[111777, 222777], stream=False)])
    serving = Serving(bot)
    server.script(server.default, Reply(gate, "Porto.", usage=USAGE))
    telegram.ask(111777, "@helper_bot " + "I live in Porto. " * 40, group)
    gate.wait_until_reached()
    telegram.ask(222777, "@helper_bot Hello", group)
    gate.release()
    wait_until(lambda: '"user":"telegram:111777"' in bot.run("history export", code=0).stdout, "the side call")
    assert checked_turns(bot, serving) == {"telegram:111777": 1, "telegram:222777": 1}

    bot.run("history delete", "--user", "telegram:111777", code=0)

    assert checked_turns(bot, serving) == {"telegram:222777": 1}
    assert "111777" not in bot.run("history export", code=0).stdout
    assert telegram.ask(222777, "@helper_bot Again", group) == "easy"


def test_nodes_that_write_and_sum_at_once_count_each_turn_once(make_watched_bot, postgres):
    bot = make_watched_bot(store=postgres.store())
    nodes = [Serving(bot), Serving(bot)]

    def work(number):
        Chat(nodes[number % 2].client(), f"c{number % 3}").say("Hi")
        figures(nodes[number // 2 % 2])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(16)))

    assert checked_turns(bot, nodes[0]) == {"ana": 16}


def test_failures_and_the_time_to_the_first_word(server, make_watched_bot, make_tool):
    bot = make_watched_bot(store="rocksdb", tools=[make_tool("wait", "sleep 0.3").entry])
    serving = Serving(bot)
    chat = Chat(serving.client("ben"))
    server.script(Reply(Call("wait")), "Late", HttpError(500))
    for text in ("Slow", "Fails", "Quick", "Quick"):
        chat.say(text)

    explained = [ok(chat.get(f"/turns/{turn}/explain")).get("first_word_ms") for turn in (1, 2, 3, 4)]
    times = sorted(time for time in explained if time is not None)
    total = figures(serving, "person=ben&model=main")["total"]

    assert explained[0] >= 300 and explained[1] is None
    assert (total["turns"], total["failures"]) == (4, 1)
    expected = {"count": 3, "median_ms": times[1], "p90_ms": times[2]}
    assert total["first_word"] == pytest.approx(expected, rel=0.05, abs=1)
    assert (
        f"{explained[0]} ms to the first word" in bot.run("explain", "--user", "ben", "-c", "c", "--turn", "1").stdout
    )
    assert figures(serving, "person=ana")["rows"] == figures(serving, "model=other")["rows"] == []

    assert {chat.client.get(f"{FIGURES}?{query}").status for query in ("", "days=x", "user=ana")} == {404}
    for query in ("days=0", "days=367", "by=week", "by="):
        assert serving.client("olga").get(f"{FIGURES}?{query}").error["param"] == query.partition("=")[0]


def test_retention_takes_old_figures_and_days_bounds_the_rest(make_watched_bot):
    source = make_watched_bot()
    for text in ("Old", "New"):
        source.say(text)
    lines = source.run("history export", code=0).lines
    for record in [line["record"] for line in lines if line.get("record", {}).get("turn") == 1]:
        record["time"] = time_ago(days=10)
    bot = make_watched_bot(store="rocksdb")
    bot.run(
        "history import", "-", stdin="".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines), code=0
    )
    serving = Serving(bot)
    assert [figures(serving, f"days={days}")["total"]["turns"] for days in (9, 12)] == [1, 2]

    bot.run("history delete", "--older-than", "5d", code=0)

    assert checked_turns(bot, serving) == {"local": 1}


def time_ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).strftime("%Y-%m-%dT%H:%M:%S.000Z")
