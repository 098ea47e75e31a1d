"""Replies as real services send them: no text is dropped, invented or taken for what it is not."""

import json

import pytest
from harness import Call, HttpError, Raw, Reasoning, Reply, echo, sse
from harness.anthropic import events
from harness.chat_completions import chunk
from harness.gateway_process import Gateway
from harness.services import Service

WAYS = ("chat", "replay", "anthropic", "gateway")
OVER_HTTP = WAYS[:3]
ENDING = sse(chunk("stop"), "[DONE]")


@pytest.fixture
def make(make_server, make_bot):
    """Gives a bot, and the `Service` of its one model."""

    def on(way, **keys):
        service = Service(make_server, way, "main")
        return make_bot(models={"main": service.entry}, **keys), service

    return on


def parts_of(message):
    return [(part["type"], part.get("text")) for part in message["content"]]


@pytest.mark.parametrize(
    "content",
    [[{"type": "text", "text": "Do not "}], ["Do ", {"type": "output_text", "text": "not "}], {"text": "Do not "}],
    ids=["part", "mixed parts", "part alone"],
)
def test_content_that_comes_as_parts_is_text(server, make_bot, content):
    server.script(Reply(sse(chunk(content=content)), "take both."))

    assert make_bot().say("Hi") == "Do not take both."


def test_thinking_that_comes_as_a_part_is_reasoning_and_is_not_sent_back(server, make_bot):
    server.script(
        Reply(sse(chunk(content=[{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}])), "No.")
    )
    bot = make_bot()

    assert bot.say("One") == "No."
    bot.say("Two")

    assert parts_of(bot.history()[1]) == [("reasoning", "Hm"), ("text", "No.")]
    assert server.last.messages[1] == {"role": "assistant", "content": "No."}


@pytest.mark.parametrize(
    ("way", "piece"),
    [
        ("chat", sse(chunk(content=42))),
        ("chat", sse(chunk(content=[{"type": "hologram", "words": "not"}]))),
        ("chat", sse({"choices": [{"delta": "not"}]})),
        ("chat", sse(chunk(tool_calls={"function": {"name": "now"}}))),
        ("replay", {"type": "response.output_text.delta", "delta": ["not"]}),
        ("replay", {"type": "response.output_item.done", "item": {"type": "message", "content": [{"words": "not"}]}}),
        (
            "anthropic",
            events({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": ["not"]}}),
        ),
    ],
)
def test_content_that_cannot_be_read_fails_the_turn(make, way, piece):
    bot, service = make(way)
    service.script(Reply("Do ", piece, " take both."))

    assert bot.ask("Hi")["error"]["code"] == "bad_response"


def test_a_whole_message_after_its_deltas_is_not_added_to_them(server, make_bot):
    whole = {"choices": [{"message": {"role": "assistant", "content": "Hello"}, "finish_reason": "stop"}]}
    server.script(Raw(sse(chunk(content="Hel"), chunk(content="lo"), whole, "[DONE]")))

    assert make_bot().say("Hi") == "Hello"


def test_streamed_text_outlives_a_message_that_ends_without_it(make):
    bot, service = make("replay")
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
    stream = sse(
        {"type": "response.output_text.delta", "item_id": "msg_1", "delta": "Hello"},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1", "status": "completed", "output": [item]}},
    )
    service.script(Raw(stream))

    assert bot.say("Hi") == "Hello"


@pytest.mark.parametrize("way", WAYS)
def test_a_leading_block_of_thinking_is_reasoning_that_neither_the_user_nor_a_model_gets(make, way):
    """The tags are `<think>`, `<thinking>`, `<thought>` and `[THINK]`. The history keeps the block."""
    bot, service = make(way)
    service.script(Reply("<th", "ink>Elms are ill.</thi", "nk>\n\n", "Plant an oak."))

    assert bot.run("ask", "Which tree?", code=0).stdout == "Plant an oak.\n"
    bot.say("Why?")

    assert parts_of(bot.history()[1]) == [("reasoning", "Elms are ill."), ("text", "Plant an oak.")]
    assert service.server.last.dialogue[1] == ("assistant", "Plant an oak.")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("\n<think>\na </ b <\n</think>\n\nOak.", "Oak."),
        ("<think></think>Oak, <think>not</think> elm.", "Oak, <think>not</think> elm."),
        ("<think> the user wants a tree </think> Oak.", "Oak."),
        ("<think>Hm</think> oak.", "oak."),
        *((text, text) for text in ("<think> opens it and </think> closes it.", "<think>...</think>, in short.")),
        ("[THINK]Hm[/THINK]Oak.", "Oak."),
        ("Elms <\n</t\n</think>\n\nOak.\n</think>\nYes.", "Oak.\n</think>\nYes."),
        ("```\n</think>\n```\n</think> \r\nOak.", "Oak."),
        ("</think>\n\nOak.", "Oak."),
        *((text, text) for text in ("Use </think>\nhere.", "So\n</think> ends it.", "It is\n</think>", "A\n</thi")),
        *((text, text) for text in ("Write:\n\n</think>\n\nDone.", "So\n<think>\na\n</think>\nb")),
        *((text, text) for text in ("````\n```\n</think>\n````", "~~~\n</think>\n~~~", "So\n    </think>\nb")),
        *((text, text) for text in ("Write <think>so</think>.", "<think> is a tag.", "<thin", "<things>", " [1] Oak.")),
    ],
)
def test_thinking_is_told_from_a_mention_wherever_the_text_is_cut(server, make_bot, text, answer):
    cuts = [(text[:at], text[at:]) for at in range(len(text))]
    server.script(Reply(*text), *(Reply(*cut) for cut in cuts))
    bot = make_bot(store="memory")

    assert bot.run("ask", "Hi", code=0).stdout == answer + "\n"
    assert [outcome["text"] for outcome in bot.batch(["Hi"] * len(cuts))] == [answer] * len(cuts)


@pytest.mark.parametrize("way", WAYS)
def test_what_a_lone_closing_tag_ends_is_reasoning(make, way):
    bot, service = make(way)
    service.script(Reply("Elms are ", "ill.\n</thi", "nk>\n\n", "Plant an oak."))

    assert bot.run("ask", "Which tree?", code=0).stdout == "Plant an oak.\n"
    bot.say("Why?")

    assert parts_of(bot.history()[1]) == [("reasoning", "Elms are ill."), ("text", "Plant an oak.")]
    assert service.server.last.dialogue[1] == ("assistant", "Plant an oak.")


@pytest.mark.parametrize(
    ("way", "thought"), [*((way, "<think>Elms") for way in WAYS), *((way, Reasoning("Elms")) for way in OVER_HTTP)]
)
def test_a_reply_that_spends_its_output_on_reasoning_fails_and_says_so(make, way, thought):
    bot, service = make(way)
    service.script(Reply(thought, finish=service.out_of_tokens))

    outcome = bot.ask("Which tree?")

    assert (outcome["status"], outcome["text"]) == ("failed", "")
    assert "raise max_output" in outcome["error"]["message"]


@pytest.mark.parametrize(("finish", "stop"), [("model_length", "length"), ("sensitive", "refusal")])
def test_another_word_for_a_stop_is_not_taken_for_the_end(server, make_bot, finish, stop):
    server.script(Reply("Once upon a", finish=finish))

    assert make_bot().ask("Hi")["stop"] == stop


@pytest.mark.parametrize("way", OVER_HTTP)
@pytest.mark.parametrize("kind", ["text/event-stream", "application/json", "text/plain"])
def test_a_success_whose_body_is_an_error_fails_at_once_in_its_words(make, way, kind):
    bot, service = make(way)
    service.script(Raw(b'\n{"error": {"mess', b'age": "No model is loaded"}}\n', headers={"Content-Type": kind}))

    assert "No model is loaded" in bot.ask("Hi")["error"]["message"]
    assert len(service.server.requests) == 1


def test_a_stream_that_groq_stops_early_is_not_taken_for_whole(server, make_bot):
    server.script(
        Raw(sse(chunk(content="Hel"), chunk(finish="stop") | {"x_groq": {"error": "over_capacity"}}, "[DONE]"))
    )

    outcome = make_bot(model_options={"retries": 0}).ask("Hi")

    assert outcome["status"] == "failed" and "over_capacity" in outcome["error"]["message"]


def test_such_an_error_is_retried_if_it_says_that_it_passes(server, make_bot):
    server.script(Raw(b'{"error": {"message": "busy", "code": 503}}'))

    assert make_bot().say("Hi") == echo("Hi")


def test_a_whole_completion_that_is_called_a_stream_is_read(server, make_bot):
    server.script(Raw(json.dumps({"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}]}).encode()))

    assert make_bot().say("Hi") == "Hello"


def stream_of(way, pieces):
    """A reply whose deltas have these bytes between their quotes."""
    opening, delta, ending = {
        "chat": (b"", sse(chunk(content="PIECE")), ENDING),
        "replay": (
            b"",
            sse({"type": "response.output_text.delta", "delta": "PIECE"}),
            sse({"type": "response.completed", "response": {"status": "completed"}}),
        ),
        "anthropic": (
            events({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            events(
                {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "PIECE"}},
                {"type": "ping"},
            ),
            events({"type": "message_stop"}),
        ),
    }[way]
    return Raw(opening + b"".join(delta.replace(b"PIECE", piece) for piece in pieces) + ending)


@pytest.mark.parametrize("way", OVER_HTTP)
def test_a_character_that_is_cut_between_deltas_is_joined(make, way):
    texts = {
        (rb"a\ud83d", rb"\ude00b"): "a😀b",
        (rb"\uD83D", b"", rb"\uDE00\ud83d", rb"\ude01"): "😀😁",
        (b"a\xf0", b"\x9f", b"\x98", b"\x80b"): "a😀b",
        (b"caf\xc3", b"\xa9"): "café",
        (rb"a\ud83d", b"b", rb"\ude00", rb"c\ud83d"): "a\ufffdb\ufffdc\ufffd",
        (rb"a\\ud83d", rb"\ude00"): "a\\ud83d\ufffd",
    }
    bot, service = make(way, store="memory")
    service.script(*(stream_of(way, pieces) for pieces in texts))

    assert [outcome["text"] for outcome in bot.batch(["Hi"] * len(texts))] == list(texts.values())


def test_a_character_that_is_cut_between_a_gateways_frames_is_joined(make):
    bot, service = make("gateway")
    service.script(Reply("a\ud83d", "\ude00b"))

    assert bot.say("Hi") == "a😀b"


def test_a_character_that_is_cut_in_reasoning_or_in_arguments_is_joined(server, make_bot, make_tool):
    deltas = [
        chunk(reasoning="a\ud83d"),
        chunk(reasoning="\ude00"),
        chunk(tool_calls=[{"index": 0, "id": "c", "function": {"name": "say", "arguments": '{"text":"\ud83d'}}]),
        chunk(tool_calls=[{"index": 0, "function": {"arguments": '\ude00"}'}}]),
    ]
    server.script(Reply(sse(*map(json.dumps, deltas))))

    make_bot(tools=[make_tool("say", "cat").entry]).say("Hi")

    assert (server.last.messages[1]["reasoning"], json.loads(server.last.results["c"])) == ("a😀", {"text": "😀"})


def test_fields_that_only_describe_a_delta_are_not_sent_back(server, make_bot, make_tool):
    thought = sse(chunk(reasoning="Hm", channel="analysis"))
    server.script(Reply(thought, Call("now", id="c", extra={"channel": "commentary"})))

    make_bot(tools=[make_tool("now").entry]).say("Hi")

    assert server.last.messages[1]["reasoning"] == "Hm" and b"channel" not in server.last.body


def test_nor_are_those_that_a_history_already_holds(server, make_bot):
    server.script(Reply(sse(chunk(extra_content="analysis")), "Hello"))
    bot = make_bot()
    bot.say("One")
    export = bot.run("history export", code=0).stdout
    assert "extra_content" in export
    restored = make_bot(store={"type": "json", "path": "restored"})
    restored.run("history import", "-", stdin=export.replace("extra_content", "channel"), code=0)

    restored.say("Two")

    assert server.last.messages[1] == {"role": "assistant", "content": "Hello"}


def piece(arguments="", name=None, **fields):
    return fields | {"function": {"arguments": arguments} | ({"name": name} if name else {})}


A, B = '{"n":1}', '{"n":2}'
TWO_CALLS = {
    "numbered": [
        piece("", "f", index=0, id="a"),
        piece("", "f", index=1, id="b"),
        piece(B, index=1),
        piece(A, index=0),
    ],
    "no index": [piece(A, "f", id="a"), piece(B, "f", id="b")],
    "no index and no id": [piece(A[:3], "f"), piece(A[3:]), piece(B, "f")],
    "no index and one id": [piece(A, "f", id="a"), piece(B, "f", id="a")],
    "all 0": [piece(A, "f", index=0, id="a"), piece(B, "f", index=0, id="b")],
    "all 0 and no id": [piece(A, "f", index=0), piece(B, "f", index=0)],
    "all 0 and interleaved": [
        *(piece("", "f", index=0, id=each) for each in "ab"),
        *(piece(A, index=0, id="a"), piece(B, index=0, id="b")),
    ],
    "name with each piece": [piece(A[:3], "f", index=0, id="a"), piece(A[3:], "f", index=0), piece(B, "f", index=1)],
    "new id for each piece": [
        *(piece(A[:3], "f", index=0, id="a"), piece(A[3:], "f", index=0, id="x")),
        piece(B, "f", index=1, id="b"),
    ],
    "placeholder": [piece("{}", "f", index=0, id="a"), piece(A, index=0), piece(B, "f", index=1, id="b")],
    "repeated at the end": [piece(A, "f", index=0, id="a"), piece(B, "f", index=1, id="b")] * 2,
}


@pytest.mark.parametrize("manner", TWO_CALLS)
def test_parallel_calls_are_told_apart_however_they_are_streamed(server, make_bot, make_tool, manner):
    server.script(Reply(sse(*(chunk(tool_calls=[each]) for each in TWO_CALLS[manner]))))

    make_bot(tools=[make_tool("f", "cat").entry]).say("Hi")

    assert [result.strip() for result in server.last.results.values()] == [A, B]


COUNTS = {"prompt_tokens": 20, "completion_tokens": 5}


@pytest.mark.parametrize(
    ("last_chunk", "usage"),
    [
        ({"usage": COUNTS | {"total_tokens": 225}}, {"output_tokens": 205, "reasoning_tokens": 200}),
        ({"usage": COUNTS | {"reasoning_tokens": 200}}, {"output_tokens": 205, "reasoning_tokens": 200}),
        ({"usage": COUNTS | {"total_tokens": 25, "reasoning_tokens": 3}}, {"reasoning_tokens": 3}),
        ({"x_groq": {"usage": COUNTS}}, {}),
        ({"choices": [{"delta": {}, "usage": COUNTS | {"cached_tokens": 8}}]}, {"cached_input_tokens": 8}),
        ({"usage": COUNTS | {"prompt_tokens_details": {"cache_write_tokens": 9}}}, {"cache_write_tokens": 9}),
        (
            {"usage": COUNTS | {"cache_read_input_tokens": 100, "total_tokens": 125}},
            {"input_tokens": 120, "cached_input_tokens": 100},
        ),
    ],
    ids=["total", "reasoning apart", "reasoning within", "groq", "moonshot", "cache writes", "cache apart"],
)
def test_usage_is_found_wherever_it_hides(server, make_bot, last_chunk, usage):
    """What a total has beyond input and output counts as reasoning."""
    zeros = {"choices": [], "usage": {"prompt_tokens": 0, "completion_tokens": 0}}
    server.script(Raw(sse(chunk(content="Hi"), chunk("stop"), last_chunk, zeros, "[DONE]")))

    counted = {key: count for key, count in make_bot().ask("Hi")["usage"].items() if count}

    assert counted == {"input_tokens": 20, "output_tokens": 5} | usage


@pytest.mark.parametrize(
    ("way", "usage", "output"),
    [
        ("replay", {"input_tokens": 20, "input_tokens_details": {"cache_write_tokens": 9}, "total_tokens": 225}, 205),
        ("anthropic", {"input_tokens": 11, "cache_creation_input_tokens": 9}, 5),
    ],
)
def test_the_other_protocols_count_cache_writes_too(make, way, usage, output):
    bot, service = make(way)
    service.script(Reply("Hi", usage=usage | {"output_tokens": 5}))

    counted = bot.ask("Hi")["usage"]

    assert (counted["input_tokens"], counted["cache_write_tokens"], counted["output_tokens"]) == (20, 9, output)


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
        "Please reduce the length of the messages or completion.",
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "However, the model is loaded with context length of only 4096 tokens, which is not enough.",
        "Your request exceeded model token limit: 262144",
        "invalid params, context window exceeds limit",
        "Input is too long for requested model.",
    ],
    ids=["xai", "groq", "lm studio", "lm studio, loaded", "moonshot", "minimax", "bedrock"],
)
def test_an_overflow_is_cut_in_whatever_words_it_comes(server, make_bot, words):
    server.default = lambda request: HttpError(400, words) if len(request.messages) > 5 else "Fine"

    outcomes = make_bot(store="memory").batch(["word " * 50] * 4)

    assert [outcome["status"] for outcome in outcomes] == ["completed"] * 4


def of_openrouter(status, message, headers=None, **metadata):
    body = {"error": {"code": status, "message": message, "metadata": metadata}}
    return HttpError(status, headers=headers or {}, body=body)


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (of_openrouter(403, "Not this", reasons=["violence"], flagged_input="Hi"), "request_refused"),
        (of_openrouter(403, "Your chosen model requires moderation and your input was flagged"), "request_refused"),
        (of_openrouter(403, "Budget limit exceeded", limit_source="openrouter_key_limit"), "quota_exceeded"),
        (of_openrouter(402, "Insufficient credits", limit_source="openrouter_credits"), "quota_exceeded"),
    ],
    ids=["flagged input", "moderation", "budget", "credit"],
)
def test_a_refusal_that_is_not_about_the_key_does_not_blame_it(server, make_bot, error, code):
    server.script(error)

    failure = make_bot().ask("Hi")["error"]

    assert failure["code"] == code and "api_key" not in failure["message"]


def test_a_bad_key_is_blamed_whatever_the_status(server, make_bot):
    server.script(HttpError(400, "API key not valid. Please pass a valid API key."))

    assert make_bot().ask("Hi")["error"]["code"] == "unauthorized"


def test_a_lack_of_credit_that_asks_for_a_wait_passes(server, make_bot):
    server.script(of_openrouter(402, "Too much under way", {"Retry-After": "0"}))

    assert make_bot().say("Hi") == echo("Hi")


def test_an_analysis_is_reasoning_and_a_transcript_is_text(server, make_bot):
    thought, spoken = chunk(content="Elms are ill.", channel="analysis"), chunk(audio={"transcript": "Do not "})
    server.script(Reply(sse(thought, spoken, chunk(audio={"data": "AA=="}, images=[])), "plant elms."))
    bot = make_bot()

    assert bot.ask("Which tree?")["text"] == "Do not plant elms."
    assert parts_of(bot.history()[1])[0] == ("reasoning", "Elms are ill.")


def test_an_image_in_a_reply_is_neither_dropped_nor_asked_for_again(server, make_bot):
    server.script(Reply(sse(chunk(images=[{"image_url": {"url": "data:image/png;base64,AA=="}}])), "Here:"))

    assert "replied with an image" in make_bot().ask("Draw")["error"]["message"]
    assert len(server.requests) == 1


def test_a_filtered_reply_and_the_parts_of_its_usage_pass_through_a_gateway(server, make_bot):
    gateway = Gateway(make_bot(name="up"))
    bot = make_bot(models={"m": {"provider": "gateway", "url": gateway.url, "model": "auto"}})
    parts = {"prompt_tokens_details": {"cached_tokens": 10}, "completion_tokens_details": {"reasoning_tokens": 3}}
    server.script(Reply("Half", finish="content_filter", usage={"prompt_tokens": 20, "completion_tokens": 5} | parts))

    outcome = bot.ask("Hi")

    assert outcome["stop"] == "refusal"
    assert (outcome["usage"]["cached_input_tokens"], outcome["usage"]["reasoning_tokens"]) == (10, 3)
