"""What a service does not take is not sent to it: at once if that is known, else after its first refusal."""

import json
import re

import pytest
from harness import Call, HttpError, Reasoning, Reply, echo
from harness.services import Service

WAYS = ("chat", "replay", "chain", "anthropic", "gateway")
EITHER = {
    "type": "object",
    "oneOf": [
        {"properties": {"by": {"const": "id"}, "id": {"type": "integer"}}, "required": ["by", "id"]},
        {"$ref": "#/$defs/named"},
    ],
    "$defs": {"named": {"properties": {"by": {"const": "name"}, "names": {"type": "array"}}, "required": ["by"]}},
}


@pytest.fixture
def make(make_server, make_bot):
    """Gives a bot, and the `Service` of its one model. `top` has the file's other keys."""

    def on(way, model="main", top=None, **options):
        service = Service(make_server, way, model, **options)
        return make_bot(models={"main": service.entry}, **top or {}), service

    return on


def refusing(service, fault):
    """`fault` gives the words with which a request is refused, if it is."""
    service.answer_with(lambda request: HttpError(400, words) if (words := fault(request)) else Reply("Fine"))


def changes(bot):
    (report,) = bot.run("explain", "--json", code=0).lines
    return "\n".join(change["what"] for change in report["changes"])


def schemas(request):
    functions = (tool.get("function", tool) for tool in request.tools)
    return {each["name"]: each.get("parameters", each.get("input_schema")) for each in functions}


def texts(outcomes):
    return [outcome["text"] or outcome["error"]["message"] for outcome in outcomes]


@pytest.mark.parametrize(("dialect", "refusals"), [("mistral", 0), ("auto", 1)])
def test_mistral_gets_call_ids_of_nine_letters_or_digits(make, make_tool, dialect, refusals):
    top = {"tools": [make_tool("now").entry]}
    bot, other = make("chat", top=top)
    other.script(Reply(Call("now", id="call_1"), Call("now", id="call_2"), Call("now", id="Abc123xyz")))
    bot.say("One")
    bot, mistral = make("chat", top=top, dialect=dialect)

    def fault(request):
        bad = [each for each in request.results if not re.fullmatch("[A-Za-z0-9]{9}", each)]
        return bad and f"Tool call id was {bad[0]} but must be a-z, A-Z, 0-9, with a length of 9."

    refusing(mistral, fault)

    assert texts(bot.batch(["Two", "Three"])) == ["Fine"] * 2
    first, second = (list(request.results) for request in mistral.server.requests[refusals:])
    assert first == second and len(set(first)) == 3 and first[2] == "Abc123xyz"


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("max_tokens", "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
        ("reasoning_content", "'messages.1' : property 'reasoning_content' is unsupported"),
    ],
)
def test_a_field_of_our_own_that_is_refused_once_is_not_sent_again(make, field, words):
    bot, service = make("chat")
    reply = Reply(Reasoning("Hm"), "Fine")
    service.answer_with(lambda request: HttpError(400, words) if f'"{field}"'.encode() in request.body else reply)

    assert texts(bot.batch(["One", "Two", "Three"])) == ["Fine"] * 3
    assert len(service.server.requests) == 4 and service.server.last.max_output == 256


@pytest.mark.parametrize(("way", "options"), [("anthropic", {}), ("replay", {}), ("chat", {"dialect": "openai"})])
def test_alternatives_at_a_schemas_root_become_one_object_and_are_still_enforced(make, make_tool, way, options):
    """An object root merges `anyOf`, `oneOf`, `allOf` and `$ref` there. Stated members add `properties` at the root and
    `items` on each array. `openai-responses` follows its host's rule, else OpenAI's.
    """
    find = make_tool("find", parameters=EITHER)
    bot, service = make(way, top={"tools": [find.entry]}, **options)
    service.script(Reply(Call("find", {"by": "id"}), Call("find", {"by": "id", "id": 7})))

    bot.say("Hi")

    sent = schemas(service.server.last)["find"]
    assert not sent.keys() & {"oneOf", "anyOf", "allOf"} and "oneOf" in sent["description"]
    assert (sent["type"], sent["required"], list(sent["properties"])) == ("object", ["by"], ["by", "id", "names"])
    assert sent["properties"]["by"] == {"anyOf": [{"const": "id"}, {"const": "name"}]}
    assert ("items" in sent["properties"]["names"]) == (way != "anthropic")
    assert find.runs == 1


def test_a_service_with_no_known_rule_gets_the_schema_as_it_is(make, make_tool):
    bot, service = make("chat", top={"tools": [make_tool("find", parameters=EITHER).entry]})

    bot.say("Hi")

    assert schemas(service.server.last) == {"find": EITHER}


def test_gemini_gets_a_plain_schema_with_the_rest_in_words(make, make_tool):
    """Plain is `type`, `description`, `properties`, `required`, `items` and an `enum` of text, with references written
    out.
    """
    tree = {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/tree"}}}}
    properties = {
        "size": {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}], "description": "How many."},
        "unit": {"type": ["string", "null"], "enum": ["kg", "g"]},
        "tree": {"$ref": "#/$defs/tree"},
    }
    schema = {"type": "object", "properties": properties, "$defs": {"tree": tree}, "additionalProperties": False}
    bot, service = make("chat", top={"tools": [make_tool("weigh", parameters=schema).entry]}, dialect="gemini")

    bot.say("Hi")

    sent = schemas(service.server.last)["weigh"]
    assert sent["properties"]["size"] == {
        "type": "integer",
        "description": 'How many.\nIt must also fit: {"minimum":1}',
    }
    assert sent["properties"]["unit"] == {"type": "string", "enum": ["kg", "g"]}
    assert sent["properties"]["tree"]["properties"]["children"]["items"]["type"] == "object"
    assert not re.search(r"\$|anyOf|additional", json.dumps(sent))


def test_references_cannot_multiply_a_schema_without_bound(make, make_tool):
    properties = {f"p{number}": {"$ref": "#/$defs/big"} for number in range(1000)}
    schema = {"type": "object", "properties": properties, "$defs": {"big": {"description": "word " * 2000}}}
    top = {"tools": [make_tool("wide", parameters=schema).entry]}
    bot, service = make("chat", top=top, dialect="gemini", max_context=1_000_000)

    bot.say("Hi")

    assert len(service.server.last.body) < 1_000_000


@pytest.mark.parametrize("way", WAYS[:4])
@pytest.mark.parametrize(
    "words",
    [
        "Invalid schema for function 'odd': no pattern",
        "tools.1.custom.input_schema: invalid",
        "Cannot convert a schema",
    ],
    ids=["by name", "by number", "unnamed"],
)
def test_a_schema_that_is_refused_is_made_plain(make, make_tool, way, words):
    """That uses none of the model's `retries`. A refusal that names no tool makes all schemas plain."""
    schema = {"type": "object", "properties": {"code": {"type": "string", "pattern": "^a"}}}
    bot, service = make(way, top={"tools": [make_tool("now").entry, make_tool("odd", parameters=schema).entry]})
    refusing(service, lambda request: "pattern" in schemas(request)["odd"]["properties"]["code"] and words)

    assert texts(bot.batch(["One", "Two"])) == ["Fine"] * 2
    assert len(service.server.requests) == 3 and list(schemas(service.server.last)) == ["now", "odd"]


@pytest.mark.parametrize("way", WAYS[:4])
def test_a_tool_that_is_refused_in_any_form_is_left_out_with_a_word(make, make_tool, way):
    bot, service = make(way, top={"tools": [make_tool("odd", parameters=EITHER).entry, make_tool("now").entry]})
    refusing(service, lambda request: "odd" in schemas(request) and "Invalid schema for function 'odd'")

    result = bot.run("ask", "Hi", code=0)

    assert list(schemas(service.server.last)) == ["now"]
    assert "`odd` is not offered" in result.stderr and "`odd` is not offered" in changes(bot)


def test_what_was_given_up_in_vain_is_sent_again_in_the_next_turn(make, make_tool):
    bot, service = make("chat", top={"tools": [make_tool("now").entry]}, options={"temperature": 0.5})
    refusing(
        service, lambda request: request.last_user_text == "One" and "Invalid schema for function 'now': temperature"
    )

    assert [outcome["status"] for outcome in bot.batch(["One", "Two"])] == ["failed", "completed"]
    assert (list(schemas(service.server.last)), service.server.last.json["temperature"]) == (["now"], 0.5)


@pytest.mark.parametrize(("dialect", "requests"), [("openai", 1), ("groq", 1), ("auto", 2)])
def test_tools_past_the_limit_are_left_out_with_a_word(make, make_tool, dialect, requests):
    """The last ones go, and the log and `explain` name them."""
    tools = [make_tool(f"t{number}").entry for number in range(130)]
    bot, service = make("chat", top={"tools": tools}, dialect=dialect)
    words = "Invalid 'tools': array too long. Expected an array with maximum length 128, but got 130."
    refusing(service, lambda request: len(request.tools) > 128 and words)

    result = bot.run("ask", "Hi", code=0)

    assert (len(service.server.requests), len(service.server.last.tools)) == (requests, 128)
    assert "t128, t129" in result.stderr and "t128, t129" in changes(bot)


WITH_REASONING = "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions."


@pytest.mark.parametrize(
    ("model", "requests"), [("gpt-6-luna", 2), ("gpt-5.6-terra", 2), ("gpt-6.1-terra", 2), ("gpt-7", 3)]
)
def test_reasoning_is_off_for_a_model_that_takes_tools_only_so(make, make_tool, model, requests):
    bot, service = make("chat", model, {"tools": [make_tool("now").entry]}, options={"temperature": 0.5})
    refusing(service, lambda request: request.json.get("reasoning_effort") != "none" and WITH_REASONING)

    assert texts(bot.batch(["One", "Two"])) == ["Fine"] * 2
    assert (len(service.server.requests), service.server.last.json["temperature"]) == (requests, 0.5)
    assert "reasoning is off" in changes(bot)


@pytest.mark.parametrize(("way", "model"), [("replay", "gpt-6-luna"), ("chat", "openai/gpt-6-luna")])
def test_it_stays_on_where_the_model_takes_both(make, make_tool, way, model):
    bot, service = make(way, model, {"tools": [make_tool("now").entry]})

    bot.say("Hi")

    assert not service.server.last.json.keys() & {"reasoning", "reasoning_effort"}


def test_a_model_that_takes_no_tools_there_at_all_names_the_way_out(make, make_tool):
    bot, service = make("chat", "gpt-6-astra", {"tools": [make_tool("now").entry]})
    no_none = "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
    refusing(service, lambda request: no_none if "reasoning_effort" in request.json else WITH_REASONING)

    assert "provider: openai-responses" in bot.ask("Hi")["error"]["message"]


@pytest.mark.parametrize(
    ("way", "model", "options"),
    [
        ("chat", "gpt-6-luna", {}),
        ("replay", "gpt-6-astra", {}),
        ("anthropic", "main", {}),
        ("anthropic", "claude-sonnet-5-6", {"version": "2023-06-01"}),
    ],
)
def test_a_temperature_is_not_sent_to_a_model_that_is_known_to_take_none(make, way, model, options):
    bot, service = make(way, model, options={"temperature": 0.5, "top_p": 0.9}, **options)

    assert bot.say("Hi") == echo("Hi")
    assert not service.server.last.json.keys() & {"temperature", "top_p"}
    assert "`temperature` is not sent" in changes(bot)


@pytest.mark.parametrize("way", WAYS[:4])
def test_any_other_model_refuses_it_only_once(make, way):
    version = {"version": "2023-06-01"} if way == "anthropic" else {}
    bot, service = make(way, options={"temperature": 0.5, "top_p": 0.9}, **version)
    refusing(service, lambda request: "temperature" in request.json and "Unsupported parameter: 'temperature'")

    assert texts(bot.batch(["One", "Two"])) == ["Fine"] * 2
    assert (len(service.server.requests), service.server.last.json["top_p"]) == (3, 0.9)
    assert "`temperature` is not sent" in changes(bot)


def test_a_gateway_that_refuses_a_temperature_is_asked_without(make):
    bot, service = make("gateway", options={"temperature": 0.5})
    service.server.script([{"type": "error", "code": "request_refused", "message": "no temperature, please"}])

    assert bot.say("Hi") == echo("Hi")
    assert ["temperature" in turn.frame for turn in service.server.turns] == [True, False]


def test_a_stop_that_the_file_demands_is_not_given_up(make):
    """Under `options`, `stop` and `parallel_tool_calls` are no mere hints: they are always sent."""
    bot, service = make("chat", options={"stop": ["END"]})
    refusing(service, lambda request: "stop" in request.json and "Unsupported parameter: 'stop'")

    assert "'stop'" in bot.ask("Hi")["error"]["message"]


@pytest.mark.parametrize(("model", "output"), [("gpt-6-luna", 32768), ("claude-opus-5-6", 32768), ("gpt-4o", 4096)])
def test_a_model_that_reasons_gets_room_for_it(server, make_bot, model, output):
    make_bot(model_options={"model": model, "max_context": None, "max_output": None}).say("Hi")

    assert server.last.max_output == output


@pytest.mark.parametrize(("size", "is_sent"), [(7_864_320, True), (7_864_321, False)])
def test_anthropics_limit_on_an_image_is_of_its_base64(make, size, is_sent):
    bot, service = make("anthropic", top={"store": "memory"})
    (bot.folder / "big.png").write_bytes(b"\x89PNG\r\n\x1a\n".ljust(size, b"\0"))

    result = bot.run("chat", stdin="/image big.png Look\n", code=0)

    assert bool(service.server.last.images) == is_sent
    assert ("too large" in service.server.last.text) == ("more than 7.5 MiB" in result.stderr) == (not is_sent)
