"""/v1/ takes what OpenAI's clients send: it honours a field, passes over a hint and says so, or refuses."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import CUT, Call, Gate, Reply, echo
from harness.api import WEATHER, Api, assistant, output, streamed_text, text_of, user
from harness.model_server import offered
from harness.serving import Serving

PIXEL = "data:image/png;base64,iVBORw0KGgo="
CLOCK = {"type": "function", "name": "clock"}
SAMPLING = {"top_p": 0.5, "frequency_penalty": -0.5, "presence_penalty": 1.5, "seed": -7, "stop": ["END", "\n\n"]}


@pytest.fixture
def bot(make_bot):
    return make_bot(model_options={"retries": 0})


@pytest.fixture
def api(bot):
    return Api(Serving(bot))


def nested(tool):
    return {"type": "function", "function": {key: value for key, value in tool.items() if key != "type"}}


def place_of(response):
    return "--user", "ana", "-c", response["confab"]["conversation"]


def changes_of(bot, response):
    (report,) = bot.run("explain", "--json", *place_of(response), code=0).lines
    return [change["what"] for change in report["changes"]]


def content_of(completion):
    return completion["choices"][0]["message"]["content"]


def reference(item):
    return {"type": "item_reference", "id": item["id"]}


def test_sampling_reaches_the_model(server, api):
    api.chat([user("Hi")], **SAMPLING)

    assert {name: server.last.json.get(name) for name in SAMPLING} == SAMPLING


def test_a_response_echoes_its_fields(api):
    fields = {
        "top_p": 0.5,
        "parallel_tool_calls": False,
        "user": "u",
        "safety_identifier": "s",
        "prompt_cache_key": "k",
    }

    response = api.create("Hi", reasoning={"effort": "low"}, **fields)

    assert {name: response[name] for name in fields} == fields
    assert response["reasoning"]["effort"] == "low"
    assert api.retrieve(response["id"]) == response


def test_a_turn_that_is_finished_after_a_crash_keeps_its_fields(server, make_bot, make_tool):
    bot, gate = make_bot(tools=[make_tool("now").entry]), Gate()
    server.script(Reply("Once", gate), "One END two")
    serving = Serving(bot)
    begun = Api(serving).create("Hi", background=True, tool_choice="none", service_tier="flex", **SAMPLING)
    gate.wait_until_reached()
    serving.process.kill()

    response = Api(Serving(bot)).finished(begun["id"])

    assert server.requests[1].json == server.requests[0].json
    assert (text_of(response), server.last.tools) == ("One ", [])
    assert "passed over the caller's `service_tier`" in changes_of(bot, response)


def test_hints_are_passed_over_and_explained(bot, api):
    """They include `service_tier`, `verbosity`, `truncation`, `prediction`, the rest of `reasoning`, the prompt cache's
    options, an image's `detail`, a reply's `name`, reasoning that is sent back, `logit_bias` between -100 and 100,
    `top_k`, `min_p`, and `store: true` on a chat completion.
    """
    picture = {"type": "input_image", "image_url": PIXEL, "detail": "low"}
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}

    response = api.create(
        [user([picture]), thought, assistant("A dot."), user([picture])],
        reasoning={"context": "all_turns"},
        text={"format": {"type": "text"}, "verbosity": "low"},
        include=["reasoning.encrypted_content", "web_search_call.action.sources"],
        truncation="disabled",
        service_tier="auto",
        prompt_cache_retention="24h",
    )

    names = [
        "detail",
        "encrypted_content",
        "prompt_cache_retention",
        "reasoning.context",
        "text.verbosity",
        "truncation",
    ]
    assert changes_of(bot, response) == ["passed over the caller's " + ", ".join(f"`{name}`" for name in names)]


def test_chat_takes_its_hints(api):
    hints = {
        "user": "u",
        "store": True,
        "verbosity": "low",
        "reasoning_effort": "none",
        "safety_identifier": "s",
        "prompt_cache_key": "k",
        "parallel_tool_calls": False,
        "logit_bias": {"50256": -5},
        "prediction": {"type": "content", "content": "Hello"},
        "stream_options": {"include_obfuscation": True},
    }
    reply = assistant("Hello") | {"reasoning_content": "Hm.", "refusal": None, "audio": None}

    assert content_of(api.chat([user("Hi"), reply, user("Again")], **hints)) == echo("Again")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n", 2),
        ("logprobs", True),
        ("top_logprobs", 3),
        ("logit_bias", {"9642": 100}),
        ("response_format", "json"),
        ("tool_choice", "any"),
        ("modalities", ["text", "audio"]),
        ("web_search_options", {}),
        ("moderation", {"model": "m"}),
        ("functions", [{"name": "f"}]),
        ("top_p", 2),
        ("seed", 0.5),
        ("stop", [1]),
        ("stop", ["x"] * 17),
        ("reasoning_effort", "much"),
    ],
)
def test_what_is_wrong_or_would_make_the_answer_so_is_refused(server, api, name, value):
    status, error = api.refusal("POST", "/v1/chat/completions", {"model": "bot", "messages": [user("Hi")], name: value})

    assert (status, error["param"], server.requests) == (400, name, [])


def test_the_model_is_told_who_speaks(server, api):
    """It reads `NAME: ` before the text of a user, system or developer message."""
    picture = [{"type": "image_url", "image_url": {"url": PIXEL}}]
    messages = [user("Hi") | {"name": "Ana"}, assistant("Hello") | {"name": "helper"}, user(picture) | {"name": "Ben"}]

    api.chat([{"role": "system", "content": "Be kind.", "name": "rules"}, *messages])

    assert server.last.system == "rules: Be kind."
    assert server.last.dialogue == [("user", "Ana: Hi"), ("assistant", "Hello"), ("user", "Ben: ")]


def test_a_reply_ends_at_the_first_stop_however_it_is_streamed(server, api):
    chooser = random.Random(27)
    for _ in range(40):
        text = "x" + "".join(chooser.choices("abé", k=12))
        stops = ["".join(chooser.choices("abé", k=chooser.randint(2, 4))) for _ in range(2)]
        cuts = sorted(chooser.sample(range(1, len(text)), 5))
        server.script(Reply(*(text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)), finish="length"))
        found = sorted((text.find(stop) + len(stop), text.find(stop)) for stop in stops if stop in text)

        *chunks, last, _done = api.chat_chunks([user("Hi")], stop=stops)

        streamed = "".join(chunk["choices"][0]["delta"]["content"] for chunk in chunks)
        expected = (text[: found[0][1]], "stop") if found else (text, "length")
        assert (streamed, last["choices"][0]["finish_reason"]) == expected, (text, stops)


def test_what_follows_a_stop_is_neither_run_nor_stored(server, make_bot, make_tool):
    tool = make_tool("now")
    bot = make_bot(tools=[tool.entry])
    server.script(Reply("Thought. Obser", "vation: made up", Call("now")))

    events = list(Api(Serving(bot)).stream("Hi", stop="Observation:"))

    assert (streamed_text(events), tool.runs) == ("Thought. ", 0)
    assert bot.dialogue(*place_of(events[-1]["response"]))[-1] == ("assistant", "Thought. ")
    assert "ended the reply at a `stop` text" in changes_of(bot, events[-1]["response"])


def test_a_reply_that_breaks_off_keeps_what_might_have_begun_a_stop(server, api):
    server.script(Reply("The E", CUT))

    events = list(api.stream("Hi", stop="END"))

    assert (events[-1]["type"], text_of(events[-1]["response"])) == ("response.failed", "The E")


def test_without_parallel_calls_only_the_first_is_made(server, make_bot, make_tool):
    tool = make_tool("now")
    api = Api(Serving(make_bot(tools=[tool.entry])))
    server.script(Reply(Call("now"), Call("now")), Reply(Call("weather", {"city": "Oslo"}), Call("weather")))

    response = api.create("Hi", tools=[WEATHER], parallel_tool_calls=False)

    assert (tool.runs, len(server.last.calls)) == (1, 1)
    assert [json.loads(item["arguments"]) for item in response["output"]] == [{"city": "Oslo"}]


def test_tool_choice_none_turns_off_the_bots_tools_too(server, make_bot, make_tool):
    tool = make_tool("now")
    api = Api(Serving(make_bot(tools=[tool.entry], plugins=["memory"])))
    server.script("Hello", Reply(Call("now")), "I may not.")

    api.chat([user("Hi")], tools=[nested(WEATHER)], tool_choice="none")
    response = api.create("The time?", tool_choice="none")

    assert [request.tools for request in server.requests] == [[], [], []]
    assert (text_of(response), response["tool_choice"], tool.runs) == ("I may not.", "none", 0)
    api.create("And now?", previous_response_id=response["id"])
    assert "now" in offered(server.last)


def test_allowed_tools_are_the_only_ones_offered(server, make_bot, make_tool):
    api = Api(Serving(make_bot(tools=[make_tool("now").entry])))
    choice = {"type": "allowed_tools", "mode": "auto", "tools": [CLOCK]}
    chat_choice = {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [nested(CLOCK)]}}

    assert api.create("Hi", tools=[WEATHER, CLOCK], tool_choice=choice)["tool_choice"] == choice
    api.chat([user("Hi")], tools=[nested(WEATHER), nested(CLOCK)], tool_choice=chat_choice)

    assert [offered(request) for request in server.requests] == [["clock"], ["clock"]]
    server.script("Hello", Reply(Call("clock")))
    required = api.create("Hi", tools=[WEATHER, CLOCK], tool_choice=choice | {"mode": "required"})
    assert [item["name"] for item in required["output"]] == ["clock"]


def test_a_reference_stands_for_a_stored_item(server, api):
    server.script(Reply("Let me ", "look.", Call("weather", {"city": "Oslo"})))
    text, call = api.create("Weather?", tools=[WEATHER])["output"]

    api.create([user("Weather?"), reference(text), {"id": call["id"]}, output(call, "-3")], store=False)

    assert server.last.dialogue == [("user", "Weather?"), ("assistant", "Let me look."), ("tool", "-3")]
    assert [json.loads(each["function"]["arguments"]) for each in server.last.calls] == [{"city": "Oslo"}]
    assert api.items(api.conversation(items=[reference(text)]))[0]["content"] == text["content"]


def test_deleting_an_item_takes_its_copies_and_nothing_beside_them(server, api):
    server.script(Reply("Code 4711.", Call("weather", {"city": "Oslo"})), "Noted.")
    first = api.create("Hi", tools=[WEATHER])
    text, call = first["output"]
    chain = api.create([user("Hi"), reference(text), reference(call), output(call, "-3"), user("More")])
    conversation = api.conversation(items=[user("Kept"), reference(text)])

    api.call("DELETE", f"/v1/responses/{first['id']}")
    api.create("Again", previous_response_id=chain["id"])

    assert "4711" not in json.dumps(server.last.json) and "Oslo" not in json.dumps(server.last.json)
    assert "Hi" in json.dumps(server.last.dialogue) and server.last.dialogue[-2] == ("assistant", "Noted.")
    assert [item["content"][0]["text"] for item in api.items(conversation)] == ["Kept"]


def test_a_reference_to_what_the_chain_holds_does_not_repeat_it(server, api):
    server.script(Reply(Call("weather", {"city": "Oslo"})))
    first = api.create("Weather?", tools=[WEATHER])
    (call,) = first["output"]

    api.create([reference(call), output(call, "-3")], previous_response_id=first["id"], tools=[WEATHER])

    assert server.last.dialogue == [("user", "Weather?"), ("assistant", ""), ("tool", "-3")]


def test_a_reference_reaches_only_the_callers_own_stored_items(server, api):
    kept, unstored, deleted = api.create("One"), api.create("Two", store=False), api.create("Three")
    api.call("DELETE", f"/v1/responses/{deleted['id']}")

    for asker, response in [(Api(api.serving, "ben"), kept), (api, unstored), (api, deleted)]:
        status, error = asker.refused([user("Hi"), reference(response["output"][0]), user("And?")])
        assert (status, error["param"]) == (404, "input[1].id")
    assert len(server.requests) == 3


def test_references_cannot_make_more_than_a_body_may_hold(server, api):
    server.script("word " * 200_000)
    (item,) = api.create("Hi")["output"]

    assert api.refused([*[reference(item)] * 40, user("And?")])[0] == 413


def test_copies_of_copies_and_of_an_output_go_too(server, api):
    server.script("Code 4711.", Reply(Call("weather", {"city": "Oslo"})))
    first = api.create("Hi")
    (text,) = first["output"]
    conversations = [api.conversation(items=[user("Kept"), reference(text)]) for _ in range(2)]
    for source, target in (conversations, reversed(conversations)):
        api.call("POST", f"/v1/conversations/{target}/items", {"items": [reference(api.items(source)[1])]})
    asked = api.create("Weather?", tools=[WEATHER])
    told = api.create([output(asked["output"][0], "-33")], previous_response_id=asked["id"])
    result = api.call("GET", f"/v1/responses/{told['id']}/input_items")["data"][0]
    fork = api.create([reference(result)], previous_response_id=asked["id"])
    assert ("tool", "-33") in server.last.dialogue

    for response in (first, told):
        api.call("DELETE", f"/v1/responses/{response['id']}")

    assert [len(api.items(conversation)) for conversation in conversations] == [1, 1]
    api.create("And?", previous_response_id=fork["id"])
    assert ("tool", "-33") not in server.last.dialogue


def test_no_copy_is_stored_by_another_bot_than_its_original(server, make_bot):
    serving = Serving(make_bot("one"), make_bot("two"))
    one, two = Api(serving, model="one"), Api(serving, model="two")
    first = two.create("Hi")
    items = [user("Hi"), reference(first["output"][0]), user("And?")]

    assert one.refused(items)[1]["code"] == "item_of_another_bot"
    assert one.create(items, store=False)["status"] == "completed"
    adding = one.refusal("POST", f"/v1/conversations/{one.conversation()}/items", {"items": items})
    assert adding[1]["code"] == "item_of_another_bot"

    holder, source = two.conversation(items=items), one.conversation(items=[user("Code 4711")])
    one.create([reference(one.items(source)[0])])
    assert one.refused("More", conversation=holder)[1]["code"] == "wrong_model"
    assert two.refused("More", conversation=source)[1]["code"] == "wrong_model"
    two.call("DELETE", f"/v1/responses/{first['id']}")
    assert len(two.items(holder)) == 2


def test_a_copy_is_not_stored_if_its_original_goes_while_it_waits(server, api):
    gate, conversation = Gate(), api.conversation()
    server.script("Code 4711.", Reply(gate, "Slow."))
    first = api.create("Hi")
    api.create("Wait", conversation=conversation, background=True)
    gate.wait_until_reached()
    with ThreadPoolExecutor(1) as pool:
        body = {"items": [reference(first["output"][0])]}
        adding = pool.submit(Api(api.serving).refusal, "POST", f"/v1/conversations/{conversation}/items", body)
        time.sleep(0.2)
        api.call("DELETE", f"/v1/responses/{first['id']}")
        gate.release()

        assert adding.result()[0] == 404
    assert "4711" not in json.dumps(api.items(conversation))


def test_a_response_stream_goes_on_past_a_lone_closing_tag(server, api):
    gate = Gate()
    server.script(Reply("Elms?", gate, "\n</think>\n\nOak", " it is."))
    stream = api.stream("Hi")
    events = stream.until_text("Elms?")

    gate.release()

    rest = list(stream)
    response = rest[-1]["response"]
    assert (response["status"], text_of(response)) == ("completed", "Oak it is.")
    assert [event["type"] for event in events + rest].count("response.output_item.added") == 1
    assert list(api.resume(response["id"], rest[0]["sequence_number"])) == rest[1:]
    assert streamed_text(api.resume(response["id"])) == "Oak it is."


def test_harmless_values_are_taken(server, api):
    harmless = {"functions": [], "function_call": "none", "usage": {"include": True}, "max_tokens": -1}
    reasoning = {"enabled": True, "max_tokens": 500, "exclude": True}

    api.chat([user(""), assistant("Yes?"), user(" "), user("Hi")], reasoning=reasoning, **harmless)
    assert server.last.dialogue[-1] == ("user", "Hi") and server.last.max_output > 100
    api.chat([user("Hi")], max_tokens=100.0)
    assert server.last.max_output == 100

    for fields in ({"messages": [user("Hi"), user("")]}, {"max_tokens": 1.5}, {"functions": [{"name": "f"}]}):
        request = {"model": "bot", "messages": [user("Hi")]} | fields
        assert api.refusal("POST", "/v1/chat/completions", request)[0] == 400
