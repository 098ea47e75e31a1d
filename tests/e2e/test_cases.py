"""`confab test`: expectations, canned tools, and what it reports."""

import json
import signal

import junitparser
import pytest
from harness import Call, Gate, HttpError, Reply
from harness.cases import run_cases
from harness.guide import Reader, listings
from harness.responses_server import ResponsesServer

PRICE = {"price": {"input": 1000, "output": 1000}}
USAGE = {"prompt_tokens": 90, "completion_tokens": 10}


def verdict(answer):
    return json.dumps({"reason": f"It is plainly {answer}.", "answer": answer})


def test_the_guide_records_a_case_and_plays_it(confab, server, make_bot, make_tool):
    order = make_tool("order")
    make_bot(tools=[order.entry])
    (confab.folder / "cases.yaml").write_text(listings("docs/testing-a-bot.md", "yaml")[0])
    server.script(Reply(Call("order", {"id": 17}, id="c1")), "It arrives on Monday.", "Order 17.")

    Reader(confab).play(listings("docs/testing-a-bot.md", "console")[0])

    assert json.loads(server.last.results["c1"]) == {"status": "shipped", "arrives": "Monday"}
    assert (len(server.requests), order.runs) == (3, 0)
    assert not (confab.folder / "bot-json").exists()


EXPECTATIONS = """\
tools: {name: order, result: found}
cases:
  holds:
    turns:
      - say: Look it up
        expect:
          text: '{"city": "Zürich"}'
          contains: ZÜRICH
          lacks: Bern
          pattern: Z.rich
          schema: {type: object, required: [city]}
          calls: [order, {name: order, arguments: {id: 1}}]
          never_calls: {name: order, arguments: {id: 3}}
          model: main
          max_cost: 0.2
          judge: Is it a city?
  breaks:
    turns:
      - say: Look it up
        expect:
          text: Bern
          contains: Basel
          lacks: zürich
          pattern: ^Z
          schema: {type: object, required: [zip]}
          calls: {name: order, arguments: {id: "1"}}
          never_calls: order
          model: other
          max_cost: 0.19
          judge: Is it a river?
"""


def test_each_expectation_passes_and_fails_with_its_place(server, make_bot, make_tool):
    bot = make_bot(model_options=PRICE, tools=[make_tool("order").entry])
    bot.config["models"]["other"] = bot.config["models"]["main"]
    bot.save()
    calls = Reply(Call("order", {"id": 1, "more": True}), Call("order", {"id": 2}), usage=USAGE)
    reply = Reply('{"city": "Zürich"}', usage=USAGE)
    server.script(calls, reply, verdict("yes"), calls, reply, verdict("no"))

    out = run_cases(bot, EXPECTATIONS, code=1).stdout

    assert "ok    holds  (live; 1 model-labelled verdict)\nFAIL  breaks" in out
    assert [int(line.split(":")[1]) for line in out.splitlines() if line.startswith("cases.yaml")] == [*range(21, 31)]
    assert (
        "cases.yaml:22:21: turn 1: the reply lacks a text\n"
        "    said      Look it up\n"
        "    expected  a reply with: Basel\n"
        '    got       {"city": "Zürich"}\n'
    ) in out
    assert "expected  at most 0.19\n    got       0.2\n" in out
    assert "the judge says no (model-labelled, by main)" in out and "It is plainly no." in out
    assert "1 passed, 1 failed. 6 model calls, at a cost of" in out


def test_a_tool_runs_only_if_the_file_allows_it(server, make_bot, make_tool):
    pay, look = make_tool("pay"), make_tool("look", "printf seen")
    bot = make_bot(plugins=["memory"], tools=[pay.entry, look.entry])
    cases = """\
        run_tools: look
        cases:
          canned:
            tools:
              - {name: pay, arguments: {sum: 5}, error: declined}
              - {name: pay, arguments: {sum: 5}, result: paid}
            turns: [say: One, say: Two, say: Three]
          other-arguments:
            tools: {name: pay, arguments: {sum: 5}, result: paid}
            turns: [say: Pay more, say: Never said]
          invented: {turns: [say: Go]}
          of-a-plugin: {turns: [say: Note it]}
          misspelt: {turns: [{say: Go, expect: {never_calls: pya}}]}
        """
    for number in range(3):
        server.script(Reply(Call("pay", {"sum": 5}, id=f"p{number}"), Call("look", id=f"l{number}")), "Done.")
    server.script(Reply(Call("pay", {"sum": 500})), Reply(Call("steal")), Reply(Call("remember", {"fact": "A."})))

    out = run_cases(bot, cases, code=1).stdout

    results = server.requests[5].results
    assert "declined" in results["p0"] and [results[id] for id in ("p1", "p2", "l2")] == ["paid", "paid", "seen"]
    assert (pay.runs, look.runs, len(server.requests)) == (0, 3, 9)
    assert 'a call of pay has no canned result, and was not run\n    call      pay {"sum":500}' in out
    assert "the model called a tool that it was not offered" in out
    assert "the bot has no tool `pya`; did you mean `pay`?" in out
    assert "a call of remember has no canned result" in out and "`run_tools: [remember]`" in out
    assert "1 passed, 4 failed" in out


def test_a_call_that_the_bot_turns_away_fails_unless_it_is_expected(server, make_bot):
    cases = "cases: {a: {turns: [say: Hi]}, b: {turns: [{say: Hi, expect: {calls: remember}}]}}"
    server.script(*[Reply(Call("remember", {"fact": ["no", "text"]})), "Done."] * 2)

    out = run_cases(make_bot(plugins=["memory"]), cases, code=1).stdout

    assert "a call of remember has no canned result, and the bot turned it away" in out and "ok    b" in out


def test_a_case_has_its_own_store_which_a_restart_keeps(server, make_bot, make_tool, make_server):
    telegram, collector = make_server(), make_server()
    pay = make_tool("pay", approve="ask")
    bot = make_bot(plugins=["memory"], tools=[pay.entry])
    bot.say("Said to the real bot")
    before = bot.run("history export", code=0).stdout.partition("\n")[2]
    bot.config["channels"] = [{"telegram": {"token": "${TELEGRAM_TOKEN}", "url": telegram.url, "allow": ["1"]}}]
    bot.config["tracing"] = {"url": collector.url}
    bot.config["schedule"] = [{"when": "every 1 minute", "to": "telegram:1", "prompt": "Hello"}]
    bot.save()
    cases = """\
        cases:
          first:
            tools: {name: pay, result: paid}
            run_tools: remember
            turns:
              - say: I keep bees. Pay up.
              - restart
              - {say: /approve pay, expect: {text: Paid.}}
              - {say: /facts, expect: {contains: Keeps bees.}}
              - {say: /facts, user: bob, expect: {lacks: bees}}
              - {say: /nonsense, expect: {error: not_found}}
          second:
            turns: [{say: /facts, expect: {lacks: bees}}, say: Pay again]
        """
    server.script(Reply(Call("remember", {"fact": "Keeps bees."}), Call("pay")), "Paid.", Reply(Call("pay")))

    out = run_cases(bot, cases, code=1).stdout

    assert "ok    first" in out and "turn 2: the turn waits for an approval" in out and "turn 1" not in out
    assert server.last.dialogue == [("user", "Pay again")]
    assert (pay.runs, telegram.connections, collector.connections) == (0, [], [])
    assert bot.run("history export", code=0).stdout.partition("\n")[2] == before


@pytest.mark.parametrize("state", ["chain", "conversation"])
def test_a_live_run_leaves_nothing_at_a_service_that_would_keep_it(make_server, make_bot, state):
    service = make_server(kind=ResponsesServer)
    bot = make_bot(server=service, model_options={"state": state, "background": True})

    run_cases(bot, "cases: {a: {turns: [say: One, say: Two]}}", code=0)

    assert len(service.requests) == 2 and "One" in json.dumps(service.requests[1].json["input"])
    assert not service.kept


def test_the_junit_report_parses_whatever_the_texts_hold(server, make_bot):
    bot = make_bot(model_options={"retries": 0})
    name = 'a <b> & "c" \\x01 ]]> 😀'
    cases = f"cases:\n  {json.dumps(name, ensure_ascii=False)}: {{turns: [{{say: Hi, expect: {{text: x}}}}]}}\n"
    server.script("<![CDATA[ ]]> &amp; \x00\x08\x1b[31m \uffff\ufffe end", "Fine.", HttpError(503))

    result = run_cases(
        bot, cases + "  fine: {turns: [say: Hi]}\n  down: {turns: [say: Hi]}", "--junit", "r.xml", code=1
    )

    [suite] = junitparser.JUnitXml.fromfile(str(bot.folder / "r.xml"))
    odd, fine, down = suite
    assert (suite.tests, suite.failures, suite.errors, odd.name) == (3, 1, 1, name)
    assert "<![CDATA[ ]]> &amp;" in odd.result[0].text and odd.result[0].message.startswith("cases.yaml:2:")
    assert (fine.result, fine.system_out) == ([], "user: Hi\nbot: Fine.\n")
    assert isinstance(down.result[0], junitparser.Error) and "unavailable" in down.result[0].text
    assert "\x1b" not in result.stdout
    assert "would overwrite" in run_cases(bot, cases, "--junit", "cases.yaml", code=1).stderr


def test_cases_are_picked_by_name(server, make_bot):
    bot = make_bot()
    cases = "cases:\n" + "".join(f"  {name}: {{turns: [say: {name}]}}\n" for name in ("pay-1", "pay-2", "hi", "high"))

    run_cases(bot, cases, "pay*", "hi", code=0)

    assert [request.last_user_text for request in server.requests] == ["pay-1", "pay-2", "hi"]
    assert "did you mean `pay-1`?" in run_cases(bot, cases, "hi", "pya-1", code=2).stderr


def test_an_interrupted_run_fails_and_records_nothing(server, make_bot):
    bot, gate = make_bot(), Gate()
    (bot.folder / "cases.yaml").write_text("cases: {a: {turns: [say: Hi]}, b: {turns: [say: Hi]}}")
    server.script(Reply("Hel", gate, "lo"))
    process = bot.start("test", "cases.yaml", "--record")
    gate.wait_until_reached()

    process.signal(signal.SIGINT)

    result = process.wait()
    assert result.code == 1 and "0 passed, 1 failed, 1 not run" in result.stdout
    assert not (bot.folder / "cases.recordings").exists()


def test_a_judge_of_another_file_is_the_only_model_that_it_asks(server, make_bot, make_server):
    bench = make_server()
    make_bot("judge", server=bench)
    bench.script("I would say so.", verdict("yes"))
    cases = "judge: {model: main, bot: judge.yaml}\ncases: {a: {turns: [{say: Hi, expect: {judge: Is it kind}}]}}"

    run_cases(make_bot(), cases, "--record", code=0)

    assert (len(server.requests), len(bench.requests)) == (1, 2)
    assert '{"bot":"Re: Hi"}' in bench.last.last_user_text
    run_cases(make_bot(), None, "--offline", code=0)


@pytest.mark.parametrize(
    ("turn", "fault"),
    [
        ("{say: Hi, expect: {contain: x}}", "4:28: unknown key `contain`; did you mean `contains`?"),
        ("{say: Hi, contains: x}", "under `expect`"),
        ("{say: Hi, expect: {contains: }}", "4:28: `contains` is empty, so it checks nothing"),
        ("{say: Hi, expect: {pattern: '(a'}}", "4:37: `pattern` is no regular expression"),
        ("{say: Hi, expect: {model: mian}}", "4:35: the bot has no model `mian`; did you mean `main`?"),
        ("{say: Hi, expect: {schema: {title: x}}}", "it demands nothing of a reply"),
        ("{say: Hi, tools: {name: a}}", "needs either `result` or `error`"),
        ("{say: Hi, files: gone.pdf}", "4:26: there is no file"),
        ("{expect: {text: x}}", "4:9: this turn says nothing"),
    ],
)
def test_a_fault_in_the_file_has_its_place_and_costs_no_call(server, make_bot, turn, fault):
    result = run_cases(make_bot(), f"cases:\n  a:\n    turns:\n      - {turn}\n", code=2)

    assert result.stderr.startswith("cases.yaml:4:") and fault in result.stderr
    assert server.requests == []
