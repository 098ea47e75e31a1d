"""`confab explain`, `confab usage`, /why and /context."""

import pytest
from harness import HttpError, Reply

PRICE = {"input": 2, "cached_input": 1, "output": 10}
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}}
COST = (60 * 2 + 40 * 1 + 10 * 10) / 1e6


def explain(bot, *flags):
    (report,) = bot.run("explain", "--json", *flags, code=0).lines
    return report


def test_each_past_turn_says_where_its_prefix_broke(make_bot):
    bot = make_bot(system="Be brief.", plugins=[{"trim": {"max_messages": 8}}])
    bot.batch(["1", "2", "3", "4", "5", "6"])
    bot.config["system"] = "Be kind."
    bot.save()
    bot.say("7")
    bot.run("chat", stdin="/undo\n8\n", code=0)

    reports = [explain(bot, "--turn", str(turn)) for turn in range(1, 8)]

    assert [report["turn"] for report in reports] == list(range(1, 8))
    assert [report["prefix_break"] for report in reports] == ["first", None, None, None, "cut", None, "system"]
    assert reports[4]["changes"] == [{"by": "trim", "what": "cut 5 messages"}]
    assert (reports[4]["window"]["messages"], reports[4]["window"]["oldest_turn"]) == (4, 3)
    assert explain(bot)["prefix_break"] == "messages"


def test_retries_fallbacks_tokens_and_cost_are_explained(server, make_bot):
    bot = make_bot(model_options={"retries": 1, "fallback": ["spare"]})
    bot.config["models"]["spare"] = bot.config["models"]["main"] | {"fallback": [], "price": PRICE}
    bot.save()
    server.script(HttpError(503, "busy"), HttpError(503, "busy"), Reply("Hi", usage=USAGE))
    bot.say("Hello \x1b[31m")

    report, text = explain(bot), bot.run("explain", code=0).stdout

    assert (report["model"], report["why"]) == ("spare", "fallback from main")
    assert [change["what"].split()[0] for change in report["changes"]] == ["trying", "spare"]
    assert [(call["model"], call["cost"]) for call in report["calls"]] == [("spare", pytest.approx(COST))]
    assert "100 tokens in (40 cached), 10 out, cost 0.000260" in text
    assert "\x1b" not in text


def test_a_rolled_back_turn_is_explained_and_a_missing_one_is_an_error(server, make_bot):
    bot = make_bot()
    assert "history list" in bot.run("explain", code=1).stderr
    server.script(HttpError(401, "who are you"))
    bot.ask("Hello")

    report = explain(bot)

    assert (report["status"], report["rolled_back"], report["error"]["code"]) == ("failed", True, "unauthorized")
    assert "the last is 1" in bot.run("explain", "--turn", "2", code=1).stderr


def test_the_chat_offers_the_same_explanations(make_bot):
    bot = make_bot(plugins=["clock"])

    result = bot.run("chat", stdin="/context\nHello\nAgain\n/why 1\n/context\n", code=0)

    for words in ("Nothing has been sent", "Turn 1,", "clock: attached a note", "in 3 messages", "from turn 1"):
        assert words in result.stdout


def test_usage_sums_by_person_and_counts_a_fork_once(server, make_bot):
    bot = make_bot(model_options={"price": PRICE}, users={"ana": {"ids": ["local", "phone"]}})
    server.script(*[Reply("Hi", usage=USAGE)] * 4)
    for user in ("local", "phone", "bob"):
        bot.say("Hello", "--user", user)
    bot.run("history fork", "copy", code=0)
    bot.run("history fork", "-c", "copy", "copy-of-copy", code=0)
    bot.say("More", "-c", "copy-of-copy")

    def calls_by_user(*flags):
        rows = bot.run("usage", "--json", *flags, code=0).lines
        assert all(row["cost"] == pytest.approx(row["calls"] * COST) for row in rows)
        return {user: sum(row["calls"] for row in rows if row["user"] == user) for user in {r["user"] for r in rows}}

    assert calls_by_user() == {"ana": 3, "bob": 1}
    assert calls_by_user("--user", "phone") == {"ana": 3}
    assert bot.run("usage", code=0).stdout.splitlines()[-1].split() == ["total", "4", "400", "160", "40", "0.0010"]
