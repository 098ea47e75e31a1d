"""Tool rounds: whatever the model or the tool does, every call gets one result and the conversation goes on."""

import json
import signal

import pytest
from harness import CUT, Call, Raw, Reply, sse, wait_until
from harness.chat_completions import chunk


@pytest.fixture
def mirror(make_tool):
    """A tool whose result is its arguments."""
    return make_tool("mirror", "cat")


def whole_call(arguments, **fields):
    return {"type": "function", "function": {"name": "mirror", "arguments": json.dumps(arguments)}} | fields


def test_a_call_runs_and_its_result_goes_back_to_the_model(server, make_bot, make_tool):
    schema = {"type": "object", "properties": {"port": {"type": "integer"}}}
    bot = make_bot(tools=[make_tool("tide", "cat", parameters=schema).entry])
    server.script(Reply("Let me look.", Call("tide", {"port": 7}, id="c1")), "High at noon.")

    assert bot.say("Tides?") == "High at noon."

    assert server.last.tools[0]["function"] == {"name": "tide", "description": "The tide tool.", "parameters": schema}
    assert server.last.dialogue[:2] == [("user", "Tides?"), ("assistant", "Let me look.")]
    assert json.loads(server.last.results["c1"]) == {"port": 7}
    assert [message["role"] for message in bot.history()] == ["user", "assistant", "tool", "assistant"]


def test_the_calls_of_one_reply_run_in_parallel(server, make_bot, make_tool):
    ping = make_tool("ping", "touch ping; until [ -e pong ]; do sleep 0.01; done; printf met", timeout="20s")
    pong = make_tool("pong", "touch pong; until [ -e ping ]; do sleep 0.01; done; printf met", timeout="20s")
    server.script(Reply(Call("ping", id="c1"), Call("pong", id="c2")))

    make_bot(tools=[ping.entry, pong.entry]).say("Go")

    assert server.last.results == {"c1": "met", "c2": "met"}


def fragment(index, arguments, **fields):
    name = {"name": "mirror"} if fields else {}
    return chunk(tool_calls=[{"index": index, "function": name | {"arguments": arguments}} | fields])


@pytest.mark.parametrize(
    "chunks",
    [
        [chunk(tool_calls=[whole_call({"n": 1}, id="a")]), chunk(tool_calls=[whole_call({"n": 2}, id="b")])],
        [chunk(tool_calls=[whole_call({"n": 1}, id="a", index=0), whole_call({"n": 2}, id="b", index=1)])],
        [chunk(tool_calls=[whole_call({"n": 1}, id="")]), chunk(tool_calls=[whole_call({"n": 2}, id="")])],
        [chunk(tool_calls=[whole_call({"n": n}, id="same", index=n - 1)]) for n in (1, 2)],
        [chunk(tool_calls=[whole_call({"n": n}, id=f"c{n}", index=0)]) for n in (1, 2)],
        [fragment(0, '{"n"', id="a"), fragment(1, '{"n"', id="b"), fragment(1, ":2}"), fragment(0, ":1}")],
        [fragment(3, '{"n"', id="a"), fragment(3, ":1}", id="a"), fragment(10**9, '{"n":2}', id="b")],
    ],
    ids=["no index", "one delta", "empty ids", "one id", "one index", "interleaved", "repeated name, odd indexes"],
)
def test_two_calls_in_any_dialect_both_run_each_with_its_own_arguments(server, make_bot, mirror, chunks):
    server.script(Raw(sse(*chunks, chunk("stop"), "[DONE]")))

    make_bot(tools=[mirror.entry]).say("Go")

    arguments = [json.loads(call["function"]["arguments"]) for call in server.last.calls]
    results = [json.loads(server.last.results[call["id"]]) for call in server.last.calls]
    assert arguments == results == [{"n": 1}, {"n": 2}]


def test_a_model_that_reuses_one_id_gets_each_calls_own_result(server, make_bot, mirror):
    server.script(*(Reply(Call("mirror", {"n": n}, id="call_0")) for n in (1, 2)))

    make_bot(tools=[mirror.entry]).say("Go")

    assert [json.loads(text) for role, text in server.last.dialogue if role == "tool"] == [{"n": 1}, {"n": 2}]


def test_every_call_has_a_key_of_its_own(server, make_bot, mirror):
    server.default = lambda request: (
        Reply(Call("mirror", id="c1"), Call("mirror", id="c2")) if request.dialogue[-1][0] == "user" else "Done"
    )
    addresses = [("ana", "a"), ("ana", "a"), ("ana", "b"), ("bo", "a")]
    lines = [{"user": user, "conversation": conversation, "text": "Go"} for user, conversation in addresses]

    for name in ("one", "other"):
        make_bot(name, tools=[mirror.entry]).batch(lines)

    assert len(set(mirror.keys)) == 16


def test_a_call_without_arguments_gets_an_empty_object(server, make_bot, mirror):
    server.script(Reply(Call("mirror", "", id="c1")))

    make_bot(tools=[mirror.entry]).say("Go")

    assert json.loads(server.last.results["c1"]) == {}


@pytest.mark.parametrize(
    "arguments", ['{"n": 1', "[1]", '{"a":' * 5000 + "1" + "}" * 5000], ids=["cut", "array", "deep"]
)
def test_bad_arguments_are_explained_to_the_model_and_never_replayed(server, make_bot, mirror, arguments):
    server.script(Reply(Call("mirror", arguments, id="c1")))

    outcomes = make_bot(tools=[mirror.entry]).batch(["Go", "And now?"])

    assert [o["status"] for o in outcomes] == ["completed"] * 2
    assert mirror.runs == 0
    assert "JSON" in server.last.results["c1"]


@pytest.mark.parametrize("name", ["nothing", "functions.no thing!", "n" * 100, ""])
def test_a_call_to_an_unknown_tool_gets_an_error_result(server, make_bot, mirror, name):
    server.script(Reply(Call(name, id="c1")))

    outcomes = make_bot(tools=[mirror.entry]).batch(["Go", "And now?"])

    assert [o["status"] for o in outcomes] == ["completed"] * 2
    assert mirror.runs == 0
    assert "tool" in server.last.results["c1"]


def test_a_tools_failure_goes_to_the_model(server, make_bot, make_tool):
    server.script(Reply(Call("pay", id="c1")), "Sorry")

    assert make_bot(tools=[make_tool("pay", "echo card declined >&2; exit 3").entry]).say("Pay") == "Sorry"
    assert "card declined" in server.last.results["c1"]


def test_a_tool_that_says_nothing_still_has_a_result(server, make_bot, make_tool):
    server.script(Reply(Call("quiet", id="c1")))

    make_bot(tools=[make_tool("quiet", "true").entry]).say("Go")

    assert list(server.last.results) == ["c1"]


def test_invalid_bytes_in_a_result_are_replaced(server, make_bot, make_tool):
    server.script(Reply(Call("dump", id="c1")))
    bot = make_bot(tools=[make_tool("dump", r"printf 'a\377b'").entry])

    bot.say("Go")
    bot.say("Again")

    assert [request.results for request in server.requests[1:]] == [{"c1": "a\ufffdb"}] * 2


@pytest.mark.parametrize("limit", [1000, 1001, 1002, 1003])
def test_a_long_result_is_excerpted_between_characters(server, make_bot, make_tool, limit):
    tool = make_tool("smile", "printf ab; yes 😀 | head -n 2000 | tr -d '\\n'")
    server.script(Reply(Call("smile", id="c1")))

    make_bot(tools=[tool.entry], plugins=[{"record_tools": {"max_result_bytes": limit}}]).say("Go")

    result = server.last.results["c1"]
    assert result.startswith("ab😀") and "\ufffd" not in result and len(result.encode()) <= limit


@pytest.mark.parametrize(
    "reply",
    [Reply("I will pay.", Call("mirror"), finish="length"), Reply("I will pay.", Call("mirror"), CUT)],
    ids=["out of room", "broken off"],
)
def test_the_calls_of_an_unfinished_reply_do_not_run(server, make_bot, mirror, reply):
    server.script(reply)

    outcomes = make_bot(tools=[mirror.entry]).batch(["Pay", "And now?"])

    assert mirror.runs == 0
    assert outcomes[1]["status"] == "completed"


def test_a_model_that_never_stops_calling_is_stopped(server, make_bot, mirror):
    server.script(*[Reply(Call("mirror"))] * 3)

    stopped, following = make_bot(tools=[mirror.entry], max_steps=3).batch(["Go", "Enough"])

    assert stopped["error"]["code"] == "too_many_steps" and "max_steps" in stopped["error"]["message"]
    assert following["status"] == "completed"
    assert len(server.requests) == 4


def test_a_reply_with_calls_past_the_limit_runs_none(server, make_bot, mirror):
    server.script(Reply(*[Call("mirror")] * 129))

    flooded, following = make_bot(tools=[mirror.entry]).batch(["Go", "And now?"])

    assert (flooded["error"]["code"], following["status"], mirror.runs) == ("too_large", "completed", 0)


def test_cancelling_during_a_tool_keeps_finished_results_and_marks_the_rest_interrupted(server, make_bot, make_tool):
    look, pay = make_tool("look", "printf seen"), make_tool("pay")
    bot = make_bot(tools=[look.entry, pay.entry])
    server.script(Reply(Call("look", id="c1"), Call("pay", id="c2")))
    pay.hold()
    process = bot.start("ask", "--json", "Pay")
    pay.wait_for_runs()
    wait_until(lambda: "seen" in str(bot.history()), "the first result to be stored")

    process.signal(signal.SIGINT)

    assert process.wait().lines[0]["status"] == "cancelled"
    pay.wait_until_dead()
    bot.say("Did it work?")
    assert (look.runs, pay.runs, server.last.results["c1"]) == (1, 1, "seen")
    assert "interrupted, outcome unknown" in server.last.results["c2"].lower()


@pytest.mark.parametrize("setting", [{"exclude": ["vault"]}, False], ids=["excluded", "off"])
def test_an_unrecorded_tool_serves_its_turn_and_then_leaves_only_a_line(server, make_bot, make_tool, setting):
    bot = make_bot(tools=[make_tool("vault", "printf 4417").entry], plugins=[{"record_tools": setting}])
    server.script(Reply(Call("vault", {"door": "north"}, id="c1")), "Opened")

    bot.say("Open it")
    assert server.last.results == {"c1": "4417"}
    bot.say("And now?")

    assert "vault" in server.last.text
    assert "4417" not in str(server.last.messages) and "north" not in str(server.last.messages)


def test_a_model_without_tools_is_sent_neither_tools_nor_calls(server, make_bot, mirror):
    server.script(Reply(Call("mirror")), "Done")
    make_bot(tools=[mirror.entry]).say("Go")

    make_bot(tools=[mirror.entry], model_options={"tools": False}).say("And now?")

    assert (server.last.tools, server.last.calls, server.last.results) == ([], [], {})
    assert "Done" in server.last.text


def test_the_closing_record_explains_the_turn(server, make_bot, make_tool):
    tool = make_tool("dump", "seq 5000")
    bot = make_bot(tools=[tool.entry], plugins=["clock", {"record_tools": {"max_result_bytes": 1000}}])
    server.script(
        Reply(Call("dump"), usage={"prompt_tokens": 100, "completion_tokens": 7}),
        Reply("Done", usage={"prompt_tokens": 400, "completion_tokens": 2}),
    )

    outcome = bot.ask("Go")

    (end,) = bot.records("turn_end")
    assert (end["model"], outcome["model"]) == ("main", "main") and end["why"]
    assert (end["usage"]["input_tokens"], end["usage"]["output_tokens"]) == (500, 9)
    assert (outcome["usage"]["input_tokens"], outcome["usage"]["output_tokens"]) == (500, 9)
    assert {change["by"] for change in end["changes"]} == {"clock", "record_tools"}
