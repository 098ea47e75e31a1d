"""confab against a real llama-server, at CONFAB_LOCAL_URL. The model is tiny, so nothing here depends on its wit."""

import contextlib
import http.client
import json
import os
from urllib.parse import urlsplit

import pytest
from harness import Gate, Raw, ShellTool
from harness.chat_completions import ChatRequest
from harness.http_server import HttpServer
from harness.model_server import is_lookup
from tickets import TICKET, ask_for_ticket

pytestmark = pytest.mark.local_model

PATIENCE = 300  # Seconds: a busy CPU reads a long prompt slowly.


class Relay(HttpServer):
    """Passes requests on to the real server, recording each with its response. `gate` holds the next reply mid-text."""

    def __init__(self, upstream):
        self.requests, self.responses, self.gate = [], [], None
        self._upstream = upstream
        super().__init__(self._forward)
        self.url = f"http://127.0.0.1:{self.port}{upstream.path}"

    def window(self):
        with self._open("GET", "/props") as response:
            return json.load(response)["default_generation_settings"]["n_ctx"]

    @contextlib.contextmanager
    def _open(self, method, target, body=None):
        with contextlib.closing(http.client.HTTPConnection(self._upstream.netloc, timeout=PATIENCE)) as connection:
            connection.request(method, target, body, {"Content-Type": "application/json"})
            yield connection.getresponse()

    def _forward(self, request):
        if is_lookup(request):
            with self._open(request.method, request.target, request.body) as response:
                return Raw(response.read(), status=response.status)
        self.requests.append(ChatRequest(request))
        with self._open(request.method, request.target, request.body) as response:
            body = response.read()
        self.responses.append((response.status, body))
        pieces = body.splitlines(keepends=True)
        if self.gate:
            pieces.insert(len(pieces) // 2, self.gate)
            self.gate = None
        return Raw(*pieces, status=response.status, headers={"Content-Type": response.headers["Content-Type"]})

    def last_events(self):
        lines = self.responses[-1][1].splitlines()
        return [json.loads(line.removeprefix(b"data: ")) for line in lines if line.startswith(b"data: {")]

    def last_deltas(self):
        deltas = (choice["delta"].get("content") for event in self.last_events() for choice in event["choices"])
        return [text for text in deltas if text]


@pytest.fixture
def upstream():
    url = os.environ.get("CONFAB_LOCAL_URL")
    assert url, "CONFAB_LOCAL_URL is not set; run these tests with scripts/test --all"
    return urlsplit(url)


@pytest.fixture
def relay(upstream):
    with contextlib.closing(Relay(upstream)) as relay:
        yield relay
    assert relay.faults == []


@pytest.fixture
def make_local_bot(make_bot, relay):
    def make(**options):
        model = {
            "url": relay.url,
            "model": "local",
            "max_context": relay.window(),
            "max_output": 24,
            "idle_timeout": f"{PATIENCE}s",
            "options": {"temperature": 0},
        }
        return make_bot(store="rocksdb", system="You are a friendly assistant.", model_options=model | options)

    return make


def test_a_conversation_straight_with_the_server_is_answered_and_stored(make_local_bot, upstream):
    bot = make_local_bot(url=upstream.geturl())

    first, second = bot.batch(["My name is Ana.", "Tell me about the sea."], timeout=PATIENCE)

    assert (first["status"], second["status"]) == ("completed", "completed")
    assert 0 < first["usage"]["input_tokens"] < second["usage"]["input_tokens"]
    assert second["usage"]["cached_input_tokens"] >= first["usage"]["input_tokens"] - 1
    assert [text for role, text in bot.dialogue() if role == "assistant"] == [first["text"], second["text"]]


def test_the_outcome_has_the_text_and_usage_that_the_server_streamed(make_local_bot, relay):
    outcome = make_local_bot().ask("Tell me about the sea.", timeout=PATIENCE)

    usage = relay.last_events()[-1]["usage"]
    assert len(relay.last_deltas()) > 1
    assert outcome["text"] == "".join(relay.last_deltas())
    assert outcome["usage"]["input_tokens"] == usage["prompt_tokens"]
    assert outcome["usage"]["output_tokens"] == usage["completion_tokens"] <= 24


def test_a_reply_cut_by_kill_9_is_finished_and_the_name_is_still_in_the_next_request(make_local_bot, relay):
    bot = make_local_bot()
    bot.say("My name is Ana.", timeout=PATIENCE)
    relay.gate = gate = Gate()
    process = bot.start("ask", "Tell me a story.")
    gate.wait_until_reached()
    process.kill()

    story, answer = bot.run("ask", "--json", "What is my name?", code=0, timeout=PATIENCE).lines

    assert (story["recovered"], story["status"], answer["status"]) == (True, "completed", "completed")
    assert relay.requests[-1].dialogue[0] == ("user", "My name is Ana.")
    assert relay.requests[-1].dialogue[2:] == [
        ("user", "Tell me a story."),
        ("assistant", story["text"]),
        ("user", "What is my name?"),
    ]


def test_a_real_overflow_is_cut_and_sent_again(make_local_bot, relay):
    window = relay.window()
    bot = make_local_bot(max_context=4 * window)
    # Nearly all of the excess is in the oldest message, so that what remains is quick to read.
    texts = ["one two three four " * (window // 3), "That is a lot.", "My name is Ana.", "Hello, Ana."]
    log = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    bot.run("history import", "-c", "default", "-", stdin=json.dumps(log), code=0)

    outcomes = bot.batch(["What is my name?", "Thank you."], timeout=PATIENCE)

    assert [outcome["status"] for outcome in outcomes] == ["completed"] * 2
    assert [status for status, _body in relay.responses] == [400, 200, 200]
    assert b"exceed_context_size_error" in relay.responses[0][1]
    assert "My name is Ana." in relay.requests[-1].text


def test_a_bot_without_max_context_gets_the_servers_window(make_local_bot, relay):
    bot = make_local_bot(max_context=None)
    assert "assumed" not in bot.run("ask", "Hello.", code=0, timeout=PATIENCE).stderr
    assert bot.run("explain", "--json", code=0).lines[0]["window"]["size"] == relay.window()


def test_doctor_finds_the_servers_window(make_local_bot, relay):
    report = make_local_bot(max_context=16000).run("doctor", code=0, timeout=PATIENCE).stdout
    assert "local answers" in report and f"its window is {relay.window()} tokens, but `max_context` is 16000" in report


SAMPLES = {
    "prose": "The harbour was quiet that morning, and the boats lay on their sides, waiting for the tide to return. "
    * 6,
    "code": "for (int i = 0; i < 128; ++i) {\n  if (buf[i] != 0x7f) { sum += w[i] * 31; }\n}\n" * 6,
    "Chinese": "清晨的港口十分安静，渔船侧卧在滩涂上，等待潮水归来。远处传来海鸥的叫声。" * 6,
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_estimate_is_not_below_the_real_count(make_local_bot, kind):
    bot = make_local_bot(max_output=4)

    outcome = bot.ask(SAMPLES[kind], timeout=PATIENCE)

    (end,) = bot.records("turn_end")
    assert end["measure"]["estimated"] >= end["measure"]["reported"] == outcome["usage"]["input_tokens"] > 100


def test_the_first_reply_fits_a_schema(make_local_bot):
    assert "does not fit" not in ask_for_ticket(make_local_bot(max_output=48), PATIENCE)


def test_beside_tools_the_second_reply_fits_a_schema(make_local_bot, relay):
    bot = make_local_bot(max_output=48)
    bot.config["tools"] = [ShellTool(bot.folder, "now").entry]
    bot.save()

    ask_for_ticket(bot, PATIENCE)

    assert ["response_format" in request.json for request in relay.requests] == [False, True]


def test_a_reply_that_is_cut_within_its_grammar_does_not_fit(make_local_bot):
    line = {"conversation": "default", "text": "The shop is down.", "schema": TICKET}

    (outcome,) = make_local_bot(max_output=3).batch([line], timeout=PATIENCE)

    assert (outcome["error"]["code"], outcome["stop"]) == ("invalid_output", "length")


def test_a_case_that_was_recorded_with_the_real_model_plays_without_it(make_local_bot, relay):
    bot = make_local_bot(price={"input": 1, "output": 1})
    turns = [{"say": "My name is Ana.", "expect": {"pattern": r"\w", "max_cost": 0.001}}, "restart", {"say": "Hello!"}]
    (bot.folder / "cases.yaml").write_text(json.dumps({"cases": {"hello": {"turns": turns}}}))

    bot.run("test", "cases.yaml", "--record", timeout=PATIENCE, code=0)
    played = bot.run("test", "cases.yaml", "--offline", code=0)

    last = json.loads((bot.folder / "cases.recordings/hello.json").read_text())["calls"][-1]
    assert (len(relay.requests), last["reply"]) == (2, [{"text": "".join(relay.last_deltas())}])
    assert "ok    hello  (recorded)" in played.stdout
