"""`tracing`, as OpenTelemetry's own message classes read it."""

import json
import sys
import time

import pytest
from collector import Collector
from harness import STALL, Call, HttpError, Raw, Reply, mcp_program, wait_until
from harness.anthropic import AnthropicMessages
from harness.embeddings import EmbeddingServer
from harness.http_server import HttpServer
from harness.responses_server import ResponsesServer
from harness.serving import Serving
from harness.transcription import TranscriptionServer, voice_note

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
CALLER = {"traceparent": f"00-{TRACE}-{PARENT}-01", "tracestate": "shop=7"}
TURN, CHAT = "invoke_agent bot", "chat test-model"
SHOWS_TRACE = {"command": {"name": "where", "description": "Where.", "run": ["sh", "-c", "echo $TRACEPARENT zebra"]}}


@pytest.fixture
def collector(make_server):
    return make_server(Collector)


def test_a_turn_is_one_tree_of_hooks_calls_and_tools_without_any_text(server, make_bot, collector):
    bot = make_bot(
        tracing={"url": collector.url},
        system="You are a walrus.",
        plugins=["clock", {"budget": {"limits": [{"money": 1, "per": "day"}]}}],
        tools=[SHOWS_TRACE],
        model_options={"price": {"input": 1, "output": 2}},
    )
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 0}}
    server.script(HttpError(503, "no giraffe here"), Reply(Call("where", id="c1")), Reply("A giraffe.", usage=usage))

    bot.say("Where is the giraffe?")

    (turn,), (tool,) = collector.named(TURN), collector.named("execute_tool where")
    failed, calling, answering = collector.named(CHAT, 3)
    others = [span for span in collector.spans if span is not turn]
    assert {(span.trace, span.parent) for span in others} == {(turn.trace, turn.id)}
    assert {"before_send clock", "admit budget", "settle budget"} <= {span.name for span in others}
    assert turn.raw.start_time_unix_nano <= tool.raw.start_time_unix_nano < tool.raw.end_time_unix_nano
    assert tool.raw.end_time_unix_nano <= answering.raw.start_time_unix_nano < turn.raw.end_time_unix_nano
    assert (turn.parent, turn.attributes["gen_ai.conversation.id"]) == ("", "local/default")
    assert turn.attributes["gen_ai.provider.name"] == "openai"
    assert (failed.raw.status.code, failed.attributes["error.type"]) == (2, "unavailable")
    assert calling.attributes["gen_ai.response.finish_reasons"] == ["tool_call"]
    assert answering.attributes.pop("gen_ai.response.time_to_first_chunk") > 0
    assert answering.attributes == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "test-model",
        "gen_ai.request.stream": True,
        "gen_ai.response.finish_reasons": ["stop"],
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 10,
        "gen_ai.usage.cache_read.input_tokens": 0,
        "server.address": "127.0.0.1",
        "server.port": server.port,
        "confab.model": "main",
        "confab.cost": pytest.approx(120e-6),
    }
    assert server.last.results["c1"] == f"{tool.traceparent} zebra\n"
    assert (collector.resource["service.name"], collector.requests[0].target) == ("bot", "/v1/traces")
    sent = b"".join(request.body for request in collector.requests)
    assert not any(word in sent for word in (b"giraffe", b"walrus", b"zebra"))


def test_content_is_sent_when_asked_for_but_never_a_secret(server, make_bot, collector):
    key = "sk-never-in-a-trace"
    bot = make_bot(tracing={"url": collector.url, "content": True}, system="Be brief.", model_options={"api_key": key})
    server.script("Hello.")

    bot.say(f"Hi {key}")

    (turn,), (chat,) = collector.named(TURN), collector.named(CHAT)
    assert json.loads(chat.attributes["gen_ai.system_instructions"]) == [{"type": "text", "content": "Be brief."}]
    for span in turn, chat:
        assert json.loads(span.attributes["gen_ai.input.messages"])[0]["parts"][0]["content"].startswith("Hi ")
        assert json.loads(span.attributes["gen_ai.output.messages"]) == [
            {"role": "assistant", "parts": [{"type": "text", "content": "Hello."}], "finish_reason": "stop"}
        ]
    assert not any(key.encode() in request.body for request in collector.requests)


def test_no_part_of_a_secret_is_sent_from_where_a_long_text_is_cut(server, make_bot, collector):
    key = "sk-" + "Qz" * 40
    # So many in a row that one lies across any cut: the span's own, and the one that makes the text fit the model.
    keys = f"{key} " * 400
    bot = make_bot(
        tracing={"url": collector.url, "content": True},
        tools=[SHOWS_TRACE],
        model_options={"api_key": key, "max_context": 8000},
    )
    server.script(Reply(Call("where", {"text": keys}, id="c1")), keys)

    bot.say(keys * 10)

    assert len(collector.named(CHAT, 2)) == 2
    sent = b"".join(request.body for request in collector.requests)
    assert b"bytes omitted" in sent
    assert b"Qz" not in sent


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/v1/responses", {"model": "bot", "input": "Hi"}),
        ("/v1/chat/completions", {"model": "bot", "messages": [{"role": "user", "content": "Hi"}]}),
        ("/confab/bots/bot/conversations/c/messages", {"text": "Hi"}),
    ],
)
def test_a_callers_trace_goes_on_to_the_model(server, make_bot, collector, route, body):
    serving = Serving(make_bot(tracing={"url": collector.url}))

    assert serving.client().post(route, body, CALLER).status == 200

    serving.stop()
    (turn,), (chat,) = collector.named(TURN), collector.named(CHAT)
    assert (turn.trace, turn.parent, turn.raw.trace_state) == (TRACE, PARENT, "shop=7")
    assert (server.last.headers["traceparent"], server.last.headers["tracestate"]) == (chat.traceparent, "shop=7")


@pytest.mark.parametrize(
    "options", [{"dialect": AnthropicMessages()}, {"kind": ResponsesServer}], ids=["anthropic", "responses"]
)
def test_the_other_protocols_pass_it_on_too(make_server, make_bot, collector, options):
    server = make_server(**options)

    make_bot(server=server, tracing={"url": collector.url}).say("Hi", env={"TRACEPARENT": CALLER["traceparent"]})

    (chat,) = collector.named(CHAT)
    assert (chat.trace, server.last.headers["traceparent"]) == (TRACE, chat.traceparent)


def test_a_socket_gets_the_trace_of_the_call_that_opens_it(make_server, make_bot, collector):
    server = make_server(ResponsesServer)

    make_bot(server=server, tracing={"url": collector.url}, model_options={"transport": "websocket"}).say("Hi")

    assert server.last.headers["traceparent"] == collector.named(CHAT)[0].traceparent


def test_transcription_and_embeddings_get_it_too(make_server, make_bot, collector):
    ear, embedder = make_server(TranscriptionServer), make_server(EmbeddingServer)
    bot = make_bot(tracing={"url": collector.url}, transcription=ear.entry(), embeddings=embedder.entry())
    (bot.folder / "note.ogg").write_bytes(voice_note())

    bot.say("Listen", "--file", "note.ogg", env={"TRACEPARENT": CALLER["traceparent"]})
    bot.run("doctor")

    heard = collector.named("transcription test-ear", 2)[0]
    assert (heard.trace, heard.parent, ear.requests[0].headers["traceparent"]) == (TRACE, PARENT, heard.traceparent)
    embedded = {span.traceparent for span in collector.named("embeddings test-embedder")}
    assert embedder.requests[-1].headers["traceparent"] in embedded


def test_http_and_mcp_tools_get_their_span(server, make_server, make_bot, collector):
    class Shop(HttpServer):
        def __init__(self):
            super().__init__(lambda request: Raw(request.headers["traceparent"].encode()))

        def take_refusals(self):
            return []

    tools = [
        {"http": {"name": "shop", "url": f"http://127.0.0.1:{make_server(Shop).port}/"}},
        {"mcp": {"name": "box", "run": [sys.executable, mcp_program.__file__]}},
    ]
    bot = make_bot(tracing={"url": collector.url}, tools=tools)
    server.script(Reply(Call("shop", id="c1"), Call("box__echo", {"text": "a"}, id="c2")), "Done.")

    bot.say("Go")

    assert server.last.results["c1"] == collector.named("execute_tool shop")[0].traceparent
    heard = [json.loads(line) for line in (bot.folder / "heard").read_text().splitlines()]
    (call,) = (message for message in heard if message.get("method") == "tools/call")
    assert call["params"]["_meta"]["traceparent"] == collector.named("execute_tool box__echo")[0].traceparent


def test_a_side_call_is_below_its_hook(server, make_bot, collector):
    bot = make_bot(tracing={"url": collector.url}, plugins=[{"summarize": {"keep_turns": 1}}])
    bot.batch(["One", "Two", "Three"])

    bot.run("chat", stdin="/compact\n")

    (hook,) = collector.named("/compact summarize")
    assert [span.name for span in collector.spans if span.parent == hook.id] == [CHAT]


def test_a_command_that_fails_says_so(make_bot, collector):
    make_bot(tracing={"url": collector.url}, plugins=["memory"]).run("chat", stdin="/forget bees\n")

    (command,) = collector.named("command /forget")
    assert (command.raw.status.code, command.attributes["error.type"]) == (2, "invalid_input")


def test_a_command_continues_its_callers_trace(make_bot, collector):
    serving = Serving(make_bot(tracing={"url": collector.url}, plugins=["memory"]))

    assert serving.client().post("/confab/bots/bot/conversations/c/commands", {"line": "/facts"}, CALLER).status == 200

    serving.stop()
    (command,) = collector.named("command /facts")
    assert (command.trace, command.parent) == (TRACE, PARENT)


def test_a_callers_choice_not_to_sample_holds_and_a_malformed_header_starts_afresh(server, make_bot, collector):
    serving = Serving(make_bot(tracing={"url": collector.url}))
    client = serving.client()
    client.ask("Hi", {"traceparent": f"00-{TRACE}-{PARENT}-00"})
    assert server.last.headers["traceparent"].split("-")[1::2] == [TRACE, "00"]
    malformed = ["", "junk", f"ff-{TRACE}-{PARENT}-01", f"00-{'0' * 32}-{PARENT}-01", f"00-{TRACE}-{PARENT}-01-x"]

    for header in malformed:
        client.ask("Hi", {"traceparent": header, "tracestate": "shop=7"})

    serving.stop()
    turns = collector.named(TURN)
    assert len({span.trace for span in turns} - {TRACE, "0" * 32}) == len(turns) == len(malformed)
    assert {(span.parent, span.raw.trace_state) for span in turns} == {("", "")}


def test_without_tracing_nothing_is_passed_on(server, make_bot):
    Serving(make_bot()).client().ask("Hi", CALLER)

    assert "traceparent" not in server.last.headers


def test_variables_alone_set_it_up_and_can_switch_it_off(make_bot, collector):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url + "/base/",
        "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Bearer%20abcdefgh, team=a=b",
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=other,deployment.environment.name=trial",
        "OTEL_SERVICE_NAME": "desk",
    }
    bot = make_bot()
    for off in {"OTEL_SDK_DISABLED": "TRUE"}, {"OTEL_TRACES_SAMPLER": "always_off"}:
        bot.say("Hi", env=env | off)
    grpc = env | {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}
    bot.say("Hi", env=grpc)
    checked = bot.run("check", env=grpc)
    assert "no traces are sent" in checked.stdout + checked.stderr
    assert collector.requests == []

    bot.say("Hi", env=env)

    (request,) = collector.requests
    assert request.target == "/base/v1/traces"
    assert (request.headers["authorization"], request.headers["team"]) == ("Bearer abcdefgh", "a=b")
    assert (collector.resource["service.name"], collector.resource["deployment.environment.name"]) == ("desk", "trial")


def test_another_collectors_key_is_not_sent_to_the_files(make_bot, collector, closed_port):
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{closed_port}", "OTEL_EXPORTER_OTLP_HEADERS": "key=theirs"}

    make_bot(tracing={"url": collector.url}).say("Hi", env=env)

    assert "key" not in collector.requests[0].headers


def test_spans_wait_out_an_outage_and_doctor_names_a_refusal(make_bot, collector):
    bot = make_bot(tracing={"url": collector.url})
    collector.answers += [Raw(b"", status=503)]
    serving = Serving(bot)

    serving.client().say("Hi")

    assert len(collector.named(TURN)) == 1
    serving.stop()
    collector.answers += [Raw(b"", status=401)]
    assert "answered HTTP 401" in bot.run("doctor", code=1).stdout


def test_a_collector_may_reject_some_spans_and_ask_for_a_pause(make_bot, collector):
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    bot = make_bot(tracing={"url": collector.url})
    collector.answers += [Raw(ExportTraceServiceResponse(partial_success={"rejected_spans": 7}).SerializeToString())]
    assert "7 spans were dropped" in bot.run("ask", "Hi").stderr

    collector.answers += [Raw(b"", status=429, headers={"Retry-After": "2"})]
    serving = Serving(bot)
    start = time.monotonic()
    serving.client().say("Hi")
    collector.named(TURN)
    assert time.monotonic() - start >= 2.9, "a second of gathering, and then the pause"


def test_a_collector_that_never_answers_holds_up_no_turn_and_the_queue_is_bounded(server, make_bot, collector):
    collector.answers += [Raw(STALL)] * 9
    bot = make_bot(tracing={"url": collector.url, "content": True}, store="memory")
    process = bot.start("batch")
    turns = 200
    process.send("".join(json.dumps({"conversation": f"c{n}", "text": "word " * 3000}) + "\n" for n in range(turns)))

    process.wait_for_lines(turns)

    wait_until(lambda: collector.requests, "a batch")
    assert len(collector.requests[0].body) < 2**20
    assert "spans were dropped" in process.wait().stderr
