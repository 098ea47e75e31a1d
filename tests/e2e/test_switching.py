"""A conversation moves between any two providers, and back, and each request is valid.

The servers fail a test for any refusal that it does not take. CONFAB_SEEDS=N tries N random histories for each pair.
"""

import base64
import itertools
import json
import os
import random
import re
import signal

import pytest
from harness import CUT, Call, Gate, HttpError, Reasoning, Reply, echo, wait_until
from harness.services import Service

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
WAYS = Service.WAYS
REASONING_WAYS = [way for way in WAYS if way != "gateway"]
# Sizes are estimates, and a conversation is locked while a reply that its client left still runs. A valid request can
# be turned down for either, but no turn may fail for it.
NOT_ABOUT_FORM = re.compile("context window|context length|context limit|prompt is too long|Another process")


@pytest.fixture
def make_pair(confab, make_server, make_bot):
    """Gives a bot, and the `Service`s of its models "a" and "b"."""
    (confab.folder / "dot.png").write_bytes(base64.b64decode(PIXEL))

    def make(way_a, way_b, options_a=None, options_b=None, **keys):
        a = Service(make_server, way_a, "a", **options_a or {})
        b = Service(make_server, way_b, "b", **options_b or {})
        return make_bot(models={"a": a.entry, "b": b.entry}, **keys), a, b

    return make


def chat(bot, *lines):
    bot.run("chat", stdin="\n".join(lines) + "\n", code=0)


def another_way(way):
    return "chat" if way == "anthropic" else "anthropic"


@pytest.mark.parametrize("way", WAYS)
def test_a_foreign_call_id_becomes_valid_and_stays_the_same(make_pair, make_tool, way):
    bot, a, b = make_pair(another_way(way), way, tools=[make_tool("lookup").entry])
    ids = ["fn.lookup:0|" + "a" * 50, "fn.lookup:0|" + "a" * 49 + "b", "x" * 70, "short"]
    a.script(Reply(*(Call("lookup", id=each) for each in ids)), Reply(Call("lookup", id="short")))

    chat(bot, "one", "/model b", "two", "/model a", "three")
    chat(bot, "/model b", "four")

    first, later = (request.results for request in b.server.requests)
    assert list(first.values()) == ["done"] * 5 and "short" in first
    assert list(first) == list(later)


@pytest.mark.parametrize("way", REASONING_WAYS)
def test_reasoning_skips_another_model_and_returns_to_its_maker_unchanged(make_pair, way):
    bot, a, b = make_pair(way, another_way(way))
    a.script(Reply(Reasoning("a's secret"), "One."))
    b.script(Reply(Reasoning("b's secret"), "Two."))

    chat(bot, "one", "/model b", "two", "/model a", "three", "/model b", "four")

    for own, other in ((a, b), (b, a)):
        seen = json.dumps(getattr(own.server.last, "items", own.server.last.json))
        assert f"{own.name}'s secret" in seen and f"{other.name}'s secret" not in seen
    assert [text for role, text in b.server.last.dialogue if role == "assistant"] == ["One.", "Two.", echo("three")]


@pytest.mark.parametrize("way", ["chat", "replay", "anthropic"])
def test_reasoning_that_its_maker_refuses_is_left_out_on_one_more_try(make_pair, way):
    bot, a, _b = make_pair(way, another_way(way))
    a.script(Reply(Reasoning("a's secret"), "One."), HttpError(400, "the signature has expired"))

    chat(bot, "one", "/model b", "two", "/model a", "three", "four")

    assert [b"a's secret" in request.body for request in a.server.requests] == [False, True, False, False]


@pytest.mark.parametrize("way", WAYS)
def test_a_model_without_vision_gets_a_placeholder_and_the_image_returns(make_pair, way):
    bot, a, b = make_pair(another_way(way), way, options_b={"vision": False})

    chat(bot, "/image dot.png Look", "/model b", "two", "/model a", "three")

    assert b.server.last.images == [] and "An image was here" in b.server.last.text
    assert a.server.last.images == [f"data:image/png;base64,{PIXEL}"]


def test_a_chain_that_is_gone_is_tried_once_more_with_the_turns_of_every_model(make_pair):
    bot, a, _b = make_pair("chain", "anthropic")
    chat(bot, "/model b", "one", "/model a", "two")
    a.server.dialect.stored.clear()

    assert bot.say("three") == echo("three")

    (refusal,) = a.server.take_refusals()
    assert "not found" in refusal
    assert [bool(request.previous) for request in a.server.requests] == [False, True, False]
    assert [text for _role, text in a.server.last.dialogue] == ["one", echo("one"), "two", echo("two"), "three"]


@pytest.mark.parametrize("way", WAYS)
def test_a_fallback_takes_over_in_the_middle_of_a_tool_loop(make_pair, make_tool, way):
    tool = make_tool("pay")
    bot, a, b = make_pair(another_way(way), way, {"fallback": ["b"], "retries": 0}, tools=[tool.entry])
    a.script(Reply(Reasoning("a's secret"), Call("pay", id="pay:1")), HttpError(500))

    assert (bot.ask("Pay")["model"], tool.runs) == ("b", 1)
    assert list(b.server.last.results.values()) == ["done"] and b"secret" not in b.server.last.body


class RandomHistory:
    """Plays both the user and the two models, through several runs of `chat` with a changing file."""

    CALL_IDS = (None, None, None, "call_1", "fn.lookup:0|" + "a" * 50, "x" * 50, "y" * 70, "日本")
    ARGUMENTS = ({}, {"city": "Lima", "days": [1, 2.5]}, '{"cut', "[]", "")
    TEXTS = ("Fine.", 'A "quote"\n\nand é😀 ', " ", "\u3000", "word " * 300)

    def __init__(self, seed, make_pair, make_tool, ways):
        # The models draw on other threads, so they get a sequence of their own.
        self.user, self.models = random.Random(f"user {seed}"), random.Random(f"models {seed}")
        self.slow_tool = make_tool("slow")
        self.slow_tool.hold()
        tools = {"lookup": "cat", "quiet": "true", "broken": "exit 3", "chatty": "seq 3000"}
        self.tools = [make_tool(name, script).entry for name, script in tools.items()]
        self.bot, *self.services = make_pair(*ways, self._model_options(), self._model_options())
        self.numbers, self.halt = itertools.count(), None
        self.names = itertools.cycle("ab")
        for service in self.services:
            service.answer_with(lambda request, service=service: self._answer(service, request))

    def _model_options(self):
        chance = self.user.random
        window = self.user.choice([2500, 6000, 32768])
        return {"max_context": window, "vision": chance() < 0.7, "tools": chance() < 0.9, "retries": 0}

    def _answer(self, service, request):
        pick, chance = self.models.choice, self.models.random
        prompt = next((line for line in reversed(request.text.splitlines()) if line.startswith("prompt")), "")
        thinking = [Reasoning(pick(["", f"{service.name}'s secret"])) for _ in range(pick([0, 1, 1, 2]))]
        if prompt.endswith("last"):
            return Reply(*thinking, "The end.")
        if prompt.endswith("halt") and self.halt and chance() < 0.6:
            gate, self.halt = self.halt, None
            if service.entry["tools"] and chance() < 0.5:
                return Reply(*thinking, Call("lookup"), Call("slow"), Call("quiet"))
            return Reply(*thinking, *pick([[], ["Half"]]), gate, " a reply")

        names = ("lookup", "quiet", "broken", "chatty", "no.such tool")
        calls = [Call(pick(names), pick(self.ARGUMENTS), pick(self.CALL_IDS)) for _ in range(pick([1, 1, 2, 3]))]
        text = pick(self.TEXTS)
        if prompt.endswith("halt") and self.halt:
            return Reply(*thinking, *calls)
        replies = [
            (8, Reply(*thinking, text)),
            (4, Reply(*thinking, *calls)),
            (2, Reply(*thinking, text, Reasoning("between"), *calls)),
            (1, Reply(*thinking, text, Reasoning("afterwards"))),
            (1, Reply(*thinking)),
            (1, Reply(*thinking, text, *calls, finish=service.out_of_tokens)),
            (1, Reply(*thinking, text, CUT)),
            (1, HttpError(500)),
        ]
        return self.models.choices([reply for _, reply in replies], [weight for weight, _ in replies])[0]

    def _edit_file(self):
        pick, config = self.user.choice, self.bot.config
        config["system"] = pick(["Be brief.", "Be brief.", "Be kind."])
        config["tools"] = [*pick([self.tools, self.tools, self.tools[:1]]), self.slow_tool.entry]
        config["max_steps"] = 100
        config["plugins"] = [
            *pick([[], ["clock"]]),
            {"trim": pick([{}, {"max_messages": 9}, {"max_messages": 4, "cut_to": 1}])},
            {"record_tools": pick([{}, {}, {"exclude": ["lookup"]}, False])},
            {"rollback": pick([True, False])},
        ]
        self.bot.save()

    def _lines(self):
        for _ in range(3):
            yield f"/model {next(self.names)}"
            for _ in range(self.user.choice([1, 2, 3])):
                prompt = f"prompt {next(self.numbers)}"
                long = "long " * self.user.choice([400, 4000]) + prompt
                yield self.user.choice([prompt] * 4 + [f"/image dot.png {prompt}"] * 2 + [long, "/undo", "/retry"])

    def play_and_interrupt(self):
        """Ends in a turn that is cancelled or killed, within a reply or a tool."""
        self._edit_file()
        gate, runs = Gate(), self.slow_tool.runs
        self.halt = gate
        process = self.bot.start("chat")
        process.send("\n".join([*self._lines(), "prompt halt", "/quit", ""]))
        wait_until(lambda: gate.arrivals or self.slow_tool.runs > runs or process.popen.poll() is not None, "the halt")
        assert process.popen.poll() is None, process.stderr
        process.signal(self.user.choice([signal.SIGINT, signal.SIGKILL]))
        process.wait()
        gate.release()

    def play_to_the_end(self):
        self._edit_file()
        lines = [*self._lines(), "/model a", "prompt a last", "/model b", "prompt b last"]
        self.bot.run("chat", stdin="\n".join(lines) + "\n")


@pytest.mark.parametrize("seed", range(int(os.environ.get("CONFAB_SEEDS", "1"))))
@pytest.mark.parametrize("way_b", WAYS)
@pytest.mark.parametrize("way_a", WAYS)
def test_every_request_of_a_random_history_is_valid(make_pair, make_tool, record_property, way_a, way_b, seed):
    history = RandomHistory(f"{way_a} {way_b} {seed}", make_pair, make_tool, (way_a, way_b))

    history.play_and_interrupt()
    history.play_to_the_end()

    a, b = history.services
    for own, other in ((a, b), (b, a)):
        refusals = own.server.take_refusals()
        record_property("refusals", [len(own.server.requests), refusals])
        assert [words for words in refusals if not NOT_ABOUT_FORM.search(words)] == []
        assert f"prompt {own.name} last" in own.server.last.text
        for request in own.server.requests:
            assert f"{other.name}'s secret".encode() not in request.body
            assert own.entry["vision"] or not request.images
    codes = {end["error"]["code"] for end in history.bot.records("turn_end") if "error" in end}
    assert not codes & {"context_overflow", "request_refused", "internal"}
    assert [text for _role, text in history.bot.dialogue()[-4:]][1::2] == ["The end."] * 2
