"""Replies that must fit a schema, or call a tool: from the file, the command line and /v1/."""

import json

import pytest
from harness import CUT, Call, Gate, HttpError, Reasoning, Reply
from harness.api import WEATHER, Api, output, streamed_text, text_of, user, with_fallback
from harness.model_server import offered
from harness.services import Service
from harness.serving import Serving

TICKET = {
    "type": "object",
    "properties": {"title": {"type": "string"}, "priority": {"type": "string", "enum": ["low", "high"]}},
    "required": ["title", "priority"],
    "additionalProperties": False,
}
GOOD = '{"title": "No light", "priority": "high"}'
BAD = '{"title": "No light", "priority": "urgent", "Gustav": 1}'
PYDANTIC = {
    "$defs": {
        "Person": {
            "properties": {"mail": {"format": "email", "title": "Mail", "type": "string"}},
            "required": ["mail"],
            "title": "Person",
            "type": "object",
        }
    },
    "properties": {
        "by": {"$ref": "#/$defs/Person"},
        "stars": {"maximum": 5, "minimum": 1, "title": "Stars", "type": "integer"},
        "due": {"anyOf": [{"format": "date", "type": "string"}, {"type": "null"}], "default": None, "title": "Due"},
    },
    "required": ["by", "stars"],
    "title": "Review",
    "type": "object",
}
REVIEW = '{"by": {"mail": "ana@example.org"}, "stars": 4, "due": null}'
FORMAT = {"type": "json_schema", "name": "ticket", "schema": TICKET, "strict": True}
CHAT_FORMAT = {"type": "json_schema", "json_schema": {"name": "ticket", "schema": TICKET, "strict": True}}
CLOCK = {"type": "function", "name": "clock"}
USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


@pytest.fixture
def schema_file(confab):
    def write(schema=TICKET):
        (confab.folder / "ticket.json").write_text(schema if isinstance(schema, str) else json.dumps(schema))
        return "ticket.json"

    return write


@pytest.fixture
def api(make_bot):
    return Api(Serving(make_bot()))


def nested(tool):
    return {"type": "function", "function": {key: value for key, value in tool.items() if key != "type"}}


def sent_format(request):
    """In any protocol, with the fields of Responses."""
    body = request.json
    if format := body.get("response_format"):
        return {"type": format["type"]} | format.get("json_schema", {})
    return body.get("text", body.get("output_config", {})).get("format")


@pytest.mark.parametrize("way", Service.WAYS)
def test_a_reply_that_does_not_fit_is_asked_for_again_in_every_protocol(make_server, make_bot, schema_file, way):
    service = Service(make_server, way, "main")
    bot = make_bot(models={"main": service.entry}, output={"schema": schema_file()})
    service.script(Reply(BAD), Reply(f"Here it is:\n```json\n{GOOD}\n```"), Reply(GOOD))

    assert bot.run("ask", "The lamp is dead", code=0).stdout == GOOD + "\n"
    assert bot.say("So is the other") == GOOD

    first, second, later = service.server.requests
    assert "JSON Schema" in first.system and first.system == second.system == later.system
    assert (sent_format(first) or {}).get("schema") == (None if way == "gateway" else TICKET)
    assert '`priority` must be one of ["low","high"]' in second.last_user_text
    assert later.dialogue == [("user", "The lamp is dead"), ("assistant", GOOD), ("user", "So is the other")]
    assert not bot.run("explain", "--json", code=0).lines[0]["window"].get("prefix_break")


def test_after_three_tries_the_turn_fails_and_each_is_counted_and_explained(server, make_bot, schema_file):
    bot = make_bot(max_steps=1, plugins=[{"rollback": False}])
    server.default = Reply(BAD, usage=USAGE)

    outcome = bot.ask("Hi", "--schema", schema_file())

    assert (outcome["status"], outcome["error"]["code"], outcome["text"]) == ("failed", "invalid_output", "")
    assert "`priority` must be one of" in outcome["error"]["message"]
    assert (len(server.requests), outcome["usage"]["input_tokens"]) == (3, 300)
    explained = bot.run("explain", code=0).stdout
    assert all(f"reply {number} of 3 does not fit" in explained for number in (1, 2, 3))
    assert len(bot.records("turn_end")[0]["calls"]) == 3
    # The model is told of the key that it made up, and nobody else is.
    assert "`Gustav` is not allowed" in server.last.last_user_text
    assert "Gustav" not in bot.run("history export", code=0).stdout + outcome["error"]["message"]


@pytest.mark.parametrize(
    ("reply", "tries", "stop"),
    [(Reply(GOOD[:20], finish="length"), 3, "length"), (Reply(GOOD, finish="content_filter"), 1, "refusal")],
)
def test_a_cut_reply_or_a_refusal_is_never_completed(server, make_bot, schema_file, reply, tries, stop):
    server.default = reply

    outcome = make_bot().ask("Hi", "--schema", schema_file())

    assert (outcome["error"]["code"], outcome["stop"], len(server.requests)) == ("invalid_output", stop, tries)


@pytest.mark.parametrize(
    ("rule", "wrong", "right"),
    [
        ({"format": "date"}, "2026-02-29", "2028-02-29"),
        ({"format": "date-time"}, "2026-04-31T10:00:00Z", "2026-04-30T10:00:00Z"),
        ({"format": "email"}, "write to ana@example.org", "ana@example.org"),
        ({"format": "uri"}, "example.org", "https://example.org"),
        ({"format": "duration"}, "soon", "P1DT0.5S"),
        ({"format": "ipv4"}, "192.0.2.256", "192.0.2.255"),
        ({"format": "uuid4"}, "7", "123e4567-e89b-42d3-a456-426614174000"),
        ({"not": {"format": "uuid"}}, "123e4567-e89b-42d3-a456-426614174000", "Ana"),
    ],
)
def test_a_format_is_held_to(server, make_bot, rule, wrong, right):
    server.script(json.dumps(wrong), json.dumps(right))

    assert make_bot(output={"schema": {"type": "string"} | rule}).say("Hi") == json.dumps(right)


def test_ask_prints_the_very_value_with_nothing_that_a_terminal_would_obey(server, make_bot, schema_file):
    value = {"title": "a\x7fb\x9b2Jc\u202ed", "priority": "low"}
    server.script(json.dumps(value, ensure_ascii=False))

    printed = make_bot().run("ask", "--schema", schema_file(), "Go", code=0).stdout

    assert (json.loads(printed), printed.isascii()) == (value, True)


def test_a_byte_order_mark_is_no_part_of_the_reply(server, make_bot):
    server.script("\ufeff" + GOOD)

    assert make_bot(output={"schema": TICKET}).say("Hi") == GOOD


@pytest.mark.parametrize("rolls_back", [True, False])
@pytest.mark.parametrize("first", [[GOOD], [BAD] * 3])
def test_a_retry_keeps_the_schema_and_the_next_message_does_not(server, make_bot, schema_file, first, rolls_back):
    bot = make_bot(plugins=["rollback"] if rolls_back else [{"rollback": False}])
    server.script(*first, "Sure!", GOOD, "Hello")
    bot.ask("Hi", "--schema", schema_file())

    assert bot.run("chat", stdin="/retry\n", code=0).stdout == GOOD + "\n"
    assert bot.say("Hi") == "Hello"
    assert [text for _, text in server.last.dialogue] == ["Hi", GOOD, "Hi"]


def test_the_schema_and_the_count_of_tries_outlast_a_crash(server, make_bot, schema_file):
    bot, gate = make_bot(store="rocksdb"), Gate()
    server.script(Reply(BAD, usage=USAGE), Reply("{", gate))
    server.default = Reply("Sure!", usage=USAGE)
    process = bot.start("ask", "--schema", schema_file(), "Hi")
    gate.wait_until_reached()
    process.kill()
    (bot.folder / "ticket.json").unlink()

    (outcome,) = bot.run("resume").lines

    assert (outcome["error"]["code"], outcome["usage"]["input_tokens"]) == ("invalid_output", 300)
    assert len(server.requests) == 4 and sent_format(server.last)["schema"] == TICKET
    assert "`priority` must be one of" in server.requests[2].last_user_text


def test_it_holds_across_a_fallback_and_an_approval(server, make_bot, make_tool, schema_file):
    tool = make_tool("pay").entry
    tool["command"]["approve"] = "ask"
    bot = with_fallback(make_bot(model_options={"retries": 0}, tools=[tool], plugins=["approvals"]))
    server.script(HttpError(500), Reply("I will pay.", Call("pay")), "Paid.", GOOD)

    assert bot.ask("Pay", "--schema", schema_file())["status"] == "awaiting_approval"

    assert bot.run("approve", code=0).stdout == GOOD + "\n"
    # A grammar would leave no way to call the tool, so it comes only once the model has answered badly.
    assert [sent_format(request) is not None for request in server.requests] == [False, False, False, True]
    assert len({request.system for request in server.requests}) == 1


def test_a_budget_stops_the_tries(server, make_bot, schema_file):
    bot = make_bot(plugins=[{"budget": {"limits": [{"tokens": 5000, "per": "day"}]}}])
    server.default = Reply(BAD, usage={"prompt_tokens": 100, "completion_tokens": 4900})

    outcome = bot.ask("Hi", "--schema", schema_file())

    assert (outcome["error"]["reason"], len(server.requests)) == ("budget", 1)


def test_openai_gets_a_strict_schema_where_that_changes_no_meaning(server, make_bot, make_tool):
    bot = make_bot(model_options={"dialect": "openai"}, tools=[make_tool("now").entry])
    optional = PYDANTIC | {"required": ["by"]}
    numbers = {"type": "array", "items": {"type": "integer"}}
    server.script(REVIEW, REVIEW, "[1]")

    bot.batch({"conversation": "c", "text": "Hi", "schema": schema} for schema in (PYDANTIC, optional, numbers))

    strict, loose, words = map(sent_format, server.requests)
    assert strict["strict"] and strict["schema"]["required"] == ["by", "stars", "due"]
    assert strict["schema"]["$defs"]["Person"]["additionalProperties"] is False
    assert strict["schema"]["properties"]["stars"] == PYDANTIC["properties"]["stars"]
    assert (loose["strict"], loose["schema"], words) == (False, optional, None)
    assert ["JSON Schema" in request.system for request in server.requests] == [False, False, True]


def test_a_server_that_makes_grammars_gets_no_pattern_or_large_bound(server, make_bot):
    code = {"type": "string", "minLength": 3}
    schema = {"type": "object", "properties": {"pattern": code | {"pattern": r"^(?!0)\d+$", "maxLength": 5000}}}
    server.script('{"pattern": "007"}', '{"pattern": "700"}')

    assert make_bot(output={"schema": schema}).say("Hi") == '{"pattern": "700"}'

    assert sent_format(server.last)["schema"]["properties"] == {"pattern": code} and "5000" in server.last.system


def test_anthropic_gets_what_it_takes_of_a_schema_and_the_rest_is_checked(make_server, make_bot, schema_file):
    service = Service(make_server, "anthropic", "main", options={"output_config": {"effort": "low"}})
    wrong = '{"by": {"mail": "Ana"}, "stars": 9, "due": "soon"}'
    service.script(Reply(wrong), Reply(REVIEW))

    assert make_bot(models={"main": service.entry}).say("Hi", "--schema", schema_file(PYDANTIC)) == REVIEW

    request = service.server.last
    schema = sent_format(request)["schema"]
    assert (schema["required"], schema["additionalProperties"]) == (["by", "stars"], False)
    assert schema["properties"]["stars"] == {"title": "Stars", "type": "integer"}
    assert request.json["output_config"]["effort"] == "low" and '"maximum":5' in request.system
    assert all(f"`{name}`" in request.last_user_text for name in ("by.mail", "stars", "due"))


@pytest.mark.parametrize(
    ("refused", "message", "last"),
    [
        ({"json_schema"}, "This response_format type is unavailable now", {"type": "json_object"}),
        ({"json_schema", "json_object"}, "Invalid request", None),
    ],
)
def test_a_refused_format_gives_way_to_a_looser_one_for_good(server, make_bot, refused, message, last):
    def answer(request):
        return HttpError(400, message) if (sent_format(request) or {}).get("type") in refused else GOOD

    server.default = answer
    bot = make_bot(output={"schema": TICKET})

    assert [outcome["text"] for outcome in bot.batch(["One", "Two"])] == [GOOD, GOOD]

    assert [sent_format(request) for request in server.requests[1:]] == [last, last]
    assert "main refuses it" in bot.run("explain", code=0).stdout


def test_a_line_of_a_batch_brings_its_own_schema_or_takes_the_flags(server, make_bot, schema_file):
    server.script(GOOD, "7")
    line = {"conversation": "c", "text": "Hi"}
    lines = [line | {"id": 1}, line | {"schema": {"type": "integer"}}, line | {"schema": {"type": "whole"}}]

    outcomes = make_bot().batch([*lines, line | {"id": 1, "schema": {"type": "integer"}}], "--schema", schema_file())

    assert [outcome["text"] for outcome in outcomes[:2]] == [GOOD, "7"]
    assert 'line 3: cannot use `schema`: `type: "whole"`' in outcomes[2]["error"]["message"]
    assert outcomes[3]["error"]["code"] == "id_conflict"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        ('{"type": "object",}', "line 1"),
        ("[]", "a schema is an object"),
        (GOOD, "not an example"),
        (CHAT_FORMAT["json_schema"], "keep only what is under `schema`"),
        ({"$ref": "other.json"}, "names nothing"),
    ],
)
def test_a_bad_schema_file_is_refused_before_any_call(server, make_bot, schema_file, content, cause):
    name = "ticket.json" if content is None else schema_file(content)

    checked = make_bot(name="fixed", output={"schema": name}).run("check", code=2)
    asked = make_bot().run("ask", "--schema", name, "Hi", code=2)

    assert all(name in result.stderr and cause in result.stderr for result in (checked, asked))
    assert "fixed.yaml:" in checked.stderr and server.requests == []


def test_a_stream_has_only_the_text_that_fits(server, make_bot, make_tool):
    api = Api(Serving(make_bot(tools=[make_tool("now").entry])))
    replies = [
        Reply("Let me look.", Call("now")),
        Reply(Reasoning("Hm."), BAD),
        Reply('{"ti', CUT),
        f"```\n{GOOD}\n```",
    ]
    server.script(*replies, *replies)

    events = list(api.stream("Hi", text={"format": FORMAT}, reasoning={"summary": "auto"}))
    chunks = api.chat_chunks([user("Hi")], response_format=CHAT_FORMAT)

    response = events[-1]["response"]
    assert (response["status"], streamed_text(events), text_of(response)) == ("completed", GOOD, GOOD)
    assert response["text"] == {"format": FORMAT} and streamed_text(list(api.resume(response["id"]))) == GOOD
    assert chunks[-1] == "[DONE]"
    assert "".join(chunk["choices"][0]["delta"].get("content") or "" for chunk in chunks[:-1]) == GOOD


def test_a_client_gets_an_error_and_no_text_if_nothing_fits(server, api):
    server.default = "[1]"
    format = {"type": "json_object"}

    status, error = api.refusal(
        "POST", "/v1/chat/completions", {"model": "bot", "messages": [user("Hi")], "response_format": format}
    )
    events = list(api.stream("Hi", text={"format": format}))

    assert (status, error["code"], sent_format(server.last)) == (502, "invalid_output", format)
    response = events[-1]["response"]
    assert (response["status"], response["confab"]["error"]) == ("failed", "invalid_output")
    assert (streamed_text(events), response["output"], response["text"]) == ("", [], {"format": format})


def test_what_cannot_be_met_gets_a_400(server, api):
    named = {"type": "function", "name": "clock"}
    for fields, param in [
        ({"text": {"format": FORMAT | {"schema": {"type": "whole"}}}}, "text.format.schema"),
        ({"text": {"format": {"type": "grammar"}}}, "text.format.type"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"tool_choice": named, "tools": [WEATHER]}, "tool_choice.name"),
    ]:
        status, error = api.refused("Hi", **fields)
        assert (status, error["param"]) == (400, param)
    assert server.requests == []


def test_a_required_call_binds_one_response_and_is_echoed(server, make_bot, make_tool):
    api = Api(Serving(make_bot(tools=[make_tool("now").entry])))
    tools, oslo = [WEATHER | {"strict": True}], Reply(Call("weather", {"city": "Oslo"}))
    server.script("It is cold.", Reply(Call("weather", {})), oslo, oslo, "It is cold.")

    first = api.create("Weather?", tools=tools, tool_choice="required")
    going_on = {"previous_response_id": first["id"], "tools": tools, "tool_choice": "required"}
    second = api.create([output(first["output"][0], "Cold")], **going_on)
    last = api.create([output(second["output"][0], "Cold")], previous_response_id=second["id"], tools=tools)

    assert [[item["type"] for item in each["output"]] for each in (first, second)] == [["function_call"]] * 2
    assert (first["tool_choice"], last["tool_choice"], text_of(last)) == ("required", "auto", "It is cold.")
    assert [request.json.get("tool_choice") for request in server.requests] == ["required"] * 4 + [None]
    assert offered(server.requests[0]) == ["weather"] and "`city` is missing" in server.requests[2].last_user_text


def test_a_service_that_ignores_the_tools_name_is_then_offered_no_other(server, api):
    choice = {"type": "function", "function": {"name": "clock"}}
    server.script(Reply(Call("weather")), Reply(Call("clock"), Call("weather")))

    completion = api.chat([user("Hi")], tools=[nested(WEATHER), nested(CLOCK)], tool_choice=choice)

    assert [call["function"]["name"] for call in completion["choices"][0]["message"]["tool_calls"]] == ["clock"]
    sent = [(request.json["tool_choice"], offered(request)) for request in server.requests]
    assert sent == [(choice, ["weather", "clock"]), ("required", ["clock"])]


@pytest.mark.parametrize(
    ("way", "options", "sent"),
    [
        ("replay", {}, [{"type": "function", "name": "clock"}] * 2),
        # This server refuses to be forced, as the newest models do.
        ("anthropic", {}, [{"type": "tool", "name": "clock"}, None, None]),
        ("anthropic", {"options": {"thinking": {"type": "enabled", "budget_tokens": 1024}}}, [None, None]),
        ("gateway", {}, [None, None]),
    ],
)
def test_a_call_is_required_in_each_protocol_or_else_in_words(make_server, make_bot, way, options, sent):
    service = Service(make_server, way, "main", max_output=2000, **options)
    service.answer_with(lambda _: Reply(Call("clock")))
    api = Api(Serving(make_bot(models={"main": service.entry})))

    for _ in range(2):
        response = api.create("Hi", tools=[WEATHER, CLOCK], tool_choice={"type": "function", "name": "clock"})
        assert response["output"][0]["name"] == "clock"

    assert [request.json.get("tool_choice") for request in service.server.requests] == sent
    assert ("calling the tool `clock`" in service.server.last.last_user_text) == (sent[-1] is None)
    assert len(service.server.take_refusals()) == len(sent) - 2


@pytest.mark.parametrize("first", [[GOOD], [BAD] * 3], ids=["answered", "rolled back"])
def test_the_schema_outlasts_a_retry_that_fails(make_bot, server, schema_file, first):
    bot = make_bot()
    server.script(*first, BAD, BAD, BAD, "Prose.", GOOD, "Prose.")
    bot.run("ask", "-c", "c", "--schema", schema_file(), "It is dark")

    chat = bot.run("chat", "-c", "c", stdin="/retry\n/retry\nIt is dark\n")

    assert "invalid_output" in chat.stderr
    assert chat.stdout.splitlines() == [GOOD, "Prose."]
