"""Every request fits its model, and between rare cuts each is the last one plus new messages."""

import itertools
import json
import random
import re
from pathlib import Path

import pytest
from harness import Call, HttpError, Reply, echo
from harness.files import bytes_under

SMALL = {"max_context": 4000, "max_output": 500}


def prose(number, words=100):
    return f"Message {number}: " + "the quick brown fox " * (words // 4)


def extends(request, earlier):
    """Whether the earlier request's messages start this one's, and all else is the same."""
    return request.json | {"messages": request.messages[: len(earlier.messages)]} == earlier.json


def count_cuts(requests):
    return sum(not extends(later, earlier) for earlier, later in itertools.pairwise(requests))


def bytes_moved(process, counter):
    return int(re.search(rf"{counter}: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1])


@pytest.mark.parametrize("budget", range(1, 7))
def test_a_call_and_its_result_are_sent_together_or_not_at_all(server, make_bot, make_tool, budget):
    bot = make_bot(tools=[make_tool("now").entry], plugins=[{"trim": {"max_messages": budget, "cut_to": 1}}])
    server.script(Reply(Call("now", id="c1")), "Noon")

    assert [o["status"] for o in bot.batch(["When?", "Thanks"])] == ["completed"] * 2

    assert len(server.last.messages) == {1: 1, 2: 2, 3: 2, 4: 4, 5: 5, 6: 5}[budget]
    assert len(server.last.calls) == len(server.last.results) == (budget >= 4)


def test_the_tightest_trim_keeps_the_system_prompt_and_the_newest_message(server, make_bot):
    bot = make_bot(system="Be brief.", plugins=[{"trim": {"max_messages": 1}}])

    bot.batch([f"Turn {n}" for n in range(11)])

    assert (server.last.system, server.last.dialogue) == ("Be brief.", [("user", "Turn 10")])
    assert len(bot.history()) == 22


def test_a_sliding_window_sends_exactly_the_newest_messages(server, make_bot):
    bot = make_bot(plugins=[{"trim": {"max_messages": 5, "cut_to": 1}}])

    bot.batch([f"Turn {n}" for n in range(8)])
    bot.say("After a restart")

    assert [len(request.messages) for request in server.requests] == [1, 3] + [5] * 7
    assert server.last.dialogue == bot.dialogue()[-6:-1]


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_a_restart_leaves_the_start_of_the_request_unchanged_byte_for_byte(server, make_bot, make_tool, store):
    tools = [make_tool("now").entry, make_tool("also").entry]
    bot = make_bot(store=store, system="Be brief.", tools=tools, plugins=["clock"])
    server.script(Reply("Wait.", Call("now", '{ "b": 1.50, "a": "é" }'), Call("also")))
    bot.say("One", env={"TZ": "Asia/Tokyo"})
    earlier = server.last

    bot.say("Two", env={"TZ": "America/Lima"})

    assert count_cuts(server.requests) == 0
    start = earlier.body.index(b'"messages"')
    end = start + json.JSONDecoder().raw_decode(earlier.body[start:].decode("latin-1"), len('"messages":'))[1] - 1
    assert server.last.body[:end] == earlier.body[:end]
    assert server.last.system == "Be brief." and server.last.last_user_text != "Two"


@pytest.mark.parametrize("limit", ["max_messages", "max_tokens", "the model's window"])
def test_a_full_window_is_cut_rarely_and_each_cut_is_recorded(server, make_bot, limit):
    trim = {"max_messages": {"max_messages": 80}, "max_tokens": {"max_tokens": 7000}}.get(limit, {})
    bot = make_bot(plugins=[{"trim": trim}], model_options={"max_context": 32768 if trim else 8000})

    bot.batch([prose(n) for n in range(60)])

    cuts = count_cuts(server.requests)
    assert 1 <= cuts <= 4
    assert len(bot.records("cut")) == cuts
    assert sum(c["by"] == "trim" for end in bot.records("turn_end") for c in end.get("changes", [])) == cuts


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_restarts_change_no_request(make_server, make_bot, store):
    steady, restarted = make_server(), make_server()
    texts = [prose(n, words=400) for n in range(12)]

    make_bot("steady", store, SMALL, steady).batch(texts)
    bot = make_bot("restarted", store, SMALL, restarted)
    for start in range(0, len(texts), 3):
        bot.batch(texts[start : start + 3])

    assert count_cuts(steady.requests) > 0
    assert [request.body for request in restarted.requests] == [request.body for request in steady.requests]


def test_a_cut_made_for_a_small_model_does_not_shorten_what_a_large_one_sees(server, make_bot):
    bot = make_bot(model_options=SMALL)
    bot.config["models"]["large"] = bot.config["models"]["main"] | {"model": "large", "max_context": 100_000}
    bot.save()
    bot.batch([prose(n, words=400) for n in range(12)])
    assert "Message 0:" not in server.last.text
    bot.config["model"] = "large"
    bot.save()

    bot.say("And now?")

    assert server.last.dialogue == bot.dialogue()[:-1]


def test_requests_fit_even_with_trim_off(server, make_bot):
    outcomes = make_bot(model_options=SMALL, plugins=[{"trim": False}]).batch([prose(n, 400) for n in range(15)])

    assert [o["status"] for o in outcomes] == ["completed"] * 15
    assert server.last.last_user_text == prose(14, 400)


@pytest.mark.parametrize("plugins", [[], [{"record_tools": False}, {"trim": False}]], ids=["default", "no plugins"])
def test_a_result_of_megabytes_is_sent_as_a_marked_excerpt_that_fits(server, make_bot, make_tool, plugins):
    dump = make_tool("dump", "echo FIRST; yes 0123456789 | head -c 12000000")
    bot = make_bot(tools=[dump.entry], model_options={"max_context": 8000}, plugins=plugins)
    server.script(Reply(Call("dump", id="c1")))

    assert [o["status"] for o in bot.batch(["Dump", "Thanks"])] == ["completed"] * 2

    excerpt = server.requests[1].results["c1"]
    assert excerpt.startswith("FIRST") and re.search("[a-z]{4}", excerpt)


def test_tool_rounds_that_outgrow_the_window_still_fit_and_keep_the_question(server, make_bot, make_tool):
    bot = make_bot(tools=[make_tool("page", "seq 1000").entry], model_options=SMALL)
    server.script(*[Reply(Call("page"), Call("page"))] * 8, "Done")

    assert bot.say("Read it all") == "Done"
    assert server.last.dialogue[0] == ("user", "Read it all")


def test_arguments_larger_than_the_window_do_not_brick_the_conversation(server, make_bot, make_tool):
    bot = make_bot(tools=[make_tool("save").entry], model_options=SMALL)
    server.script(Reply(Call("save", {"text": "word " * 10_000})))

    assert [o["status"] for o in bot.batch(["Save it", "Thanks"])] == ["completed"] * 2


@pytest.mark.parametrize("body", ["汉" * 6000, "word " * 20_000, "😀" * 6000], ids=["Chinese", "English", "emoji"])
def test_a_message_larger_than_the_window_is_sent_as_an_excerpt_and_stored_whole(server, make_bot, body):
    text = f"START {body} END"
    bot = make_bot(model_options=SMALL)

    assert [o["status"] for o in bot.batch([text, "Thanks"])] == ["completed"] * 2

    sent = server.requests[0].last_user_text
    assert sent.startswith("START") and sent.endswith("END") and "\ufffd" not in sent
    assert 500 < len(sent) < len(text)
    assert bot.dialogue()[0] == ("user", text)


def test_room_is_left_for_the_system_prompt_the_tools_and_the_answer(server, make_bot, make_tool):
    tools = [make_tool(f"tool{n}", description="It does a thing. " * 50).entry for n in range(4)]
    bot = make_bot(system="Be kind. " * 200, tools=tools, model_options={"max_context": 5000, "max_output": 2000})

    assert [o["status"] for o in bot.batch(["汉" * 300] * 12)] == ["completed"] * 12
    assert server.last.max_output == 2000


def test_a_system_prompt_that_cannot_fit_fails_with_the_way_out(server, make_bot):
    result = make_bot(system="Be kind. " * 5000, model_options=SMALL).run("ask", "Hi")

    assert result.code != 0 and "max_context" in result.stderr
    assert server.requests == []


def test_estimates_are_corrected_by_the_usage_that_the_model_reports(server, make_bot):
    """The report corrects the messages which that request held. For newer ones it can only raise the estimate."""
    server.default = lambda request: Reply("Yes", usage={"prompt_tokens": 3 * request.tokens, "completion_tokens": 1})

    make_bot(model_options=SMALL).batch([prose(n) for n in range(25)])

    assert max(3 * request.tokens for request in server.requests) <= SMALL["max_context"] - SMALL["max_output"]


OVERFLOWS = {
    "openai": HttpError(400, "Your input exceeds the context window of this model.", code="context_length_exceeded"),
    "llama.cpp": HttpError(
        400,
        body={
            "error": {
                "code": 400,
                "message": "the request exceeds the available context size, try increasing it",
                "type": "exceed_context_size_error",
                "n_prompt_tokens": 2400,
                "n_ctx": 2048,
            }
        },
    ),
    "vllm": HttpError(400, "The model's context length is only 2048 tokens.", code=400, type="BadRequestError"),
    "openrouter": HttpError(400, "This endpoint's maximum context length is 2048 tokens.", code=400),
    "gemini": HttpError(
        400, body=[{"error": {"code": 400, "message": "The input token count (2400) exceeds the maximum (2048)."}}]
    ),
    "deepseek": HttpError(400, "This model's maximum context length is 2048 tokens."),
}


@pytest.mark.parametrize("provider", OVERFLOWS)
def test_when_the_provider_says_too_long_the_request_is_cut_and_sent_again(server, make_bot, provider):
    server.script(*["Yes"] * 8, OVERFLOWS[provider])

    outcomes = make_bot(model_options={"retries": 0}).batch([prose(n, 200) for n in range(9)])

    refused, retried = server.requests[8:]
    assert outcomes[-1]["text"] == echo(prose(8, 200))
    assert retried.tokens < refused.tokens
    assert retried.messages == refused.messages[-len(retried.messages) :]


def test_a_window_smaller_than_stated_is_not_hit_again_on_the_next_turn(server, make_bot):
    bot = make_bot()
    bot.batch([prose(n, 200) for n in range(20)])
    server.max_context = 4000
    bot.say("One")
    assert server.take_refusals()

    bot.say("Two")

    assert extends(server.last, server.requests[-2])


def test_a_message_larger_than_the_real_window_is_shrunk_until_it_fits(server, make_bot):
    server.max_context = 4000

    make_bot().say("word " * 10_000)

    assert 1 <= len(server.take_refusals()) <= 8


def test_a_provider_that_always_says_too_long_fails_the_turn_and_costs_no_history(server, make_bot):
    bot = make_bot()
    bot.batch([prose(n) for n in range(4)])
    echoing, server.default = server.default, OVERFLOWS["openai"]

    assert bot.ask("One")["error"]["code"] == "context_overflow"
    assert len(server.requests) < 15

    server.default = echoing
    bot.say("Two")
    assert server.last.dialogue == bot.dialogue()[:-1]


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_a_turn_reads_its_window_and_not_the_whole_conversation(server, make_bot, store):
    bot = make_bot(store=store, model_options=SMALL)
    noise = random.Random(1)
    messages = [{"role": ("user", "assistant")[n % 2], "content": noise.randbytes(500).hex()} for n in range(6000)]
    bot.run("history import", "-c", "long", "-", stdin="\n".join(map(json.dumps, messages)), code=0)
    process = bot.start("batch")

    process.send({"conversation": "long", "id": "m1", "text": "Hi"})

    assert process.wait_for_lines(1)[0]["status"] == "completed"
    assert server.last.dialogue[-2][1] == messages[-1]["content"]
    assert bytes_moved(process, "rchar") < 1_500_000


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_late_turns_write_no_more_than_early_ones(server, make_bot, store):
    turns, block, noise = 200, 50, random.Random(1)
    bot = make_bot(store=store, plugins=[{"trim": {"max_messages": 10}}])
    server.default = "Yes"
    process = bot.start("batch")
    written = [0]
    for done in range(block, turns + 1, block):
        for _ in range(block):
            process.send({"conversation": "a", "text": noise.randbytes(500).hex()})
        process.wait_for_lines(done)
        written.append(bytes_moved(process, "wchar"))
    process.wait()

    assert written[-1] - written[-2] < 1.2 * written[1]
    assert len(bytes_under(bot.store_folder)) < 4 * turns * 1000
