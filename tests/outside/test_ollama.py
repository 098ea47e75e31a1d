"""confab against a real Ollama. The model is tiny, so nothing here depends on its wit."""

import json
import urllib.request
from contextlib import closing

import pytest
import yaml
from harness import wait_until
from ollama_server import MODEL, WINDOW, Ollama
from tickets import ask_for_ticket

pytestmark = pytest.mark.slow

PATIENCE = 300  # Seconds: a busy CPU reads a long prompt slowly.
# Through /v1 Ollama samples unless it is told not to, and this model then sometimes says nothing.
GREEDY = {"options": {"temperature": 0}}
LONG_HISTORY = [
    {"role": ("user", "assistant")[n % 2], "content": f"Part {n}. " + "one two three four " * 50} for n in range(16)
]


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    with closing(Ollama(tmp_path_factory.mktemp("ollama"))) as server:
        yield server


@pytest.fixture
def make_ollama_bot(make_bot, ollama):
    def make(**options):
        model = {"url": ollama.url, "model": MODEL, "max_output": 24, "idle_timeout": f"{PATIENCE}s"}
        return make_bot(store="rocksdb", model_options=model | GREEDY | options)

    return make


def test_the_bot_that_init_writes_finishes_a_killed_reply_and_goes_on_after_restarts(confab, ollama):
    assert MODEL in confab.run("init", env={"OLLAMA_HOST": ollama.host}, code=0).stdout
    del confab.env["OLLAMA_HOST"]
    written = yaml.safe_load((confab.folder / "bot.yaml").read_text())
    for model in written["models"].values():
        model |= GREEDY | {"max_output": 48}
    (confab.folder / "bot.yaml").write_text(json.dumps(written))

    def ask(text):
        return confab.run("ask", "bot.yaml", "--json", text, code=0, timeout=PATIENCE)

    first = ask("My name is Ana.")
    # Stopped, Ollama cannot finish the reply before the kill, however short that is.
    with ollama.paused():
        process = confab.start("ask", "bot.yaml", "Tell me a story.")
        wait_until(lambda: confab.run("history", "list", "bot.yaml", "--json").lines[0]["open"], "the turn to open")
        process.kill()
    story, answer = ask("What is my name?").lines

    assert "assumed" not in first.stderr
    assert (story["recovered"], story["status"], answer["status"]) == (True, "completed", "completed")
    assert story["text"].strip()
    sizes = [outcome["usage"]["input_tokens"] for outcome in (first.lines[0], story, answer)]
    assert sizes[0] < sizes[1] < sizes[2] - story["usage"]["output_tokens"]
    assert confab.run("explain", "bot.yaml", "--json", code=0).lines[0]["window"]["size"] == WINDOW


def test_ollama_itself_cuts_a_long_prompt_without_a_word(ollama):
    cuts = ollama.cuts()
    messages = [{"role": "user", "content": "one two three four " * WINDOW}, *LONG_HISTORY[-3:-1]]
    body = json.dumps({"model": MODEL, "messages": messages, "max_tokens": 1}).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(ollama.url + "/chat/completions", body, PATIENCE) as response:
        assert json.load(response)["usage"]["prompt_tokens"] < WINDOW
    assert ollama.cuts() > cuts


@pytest.mark.parametrize("provider", ["openai-chat", "openai-responses", "anthropic"])
def test_a_history_past_its_window_is_cut_by_confab_which_says_so(make_ollama_bot, ollama, provider):
    bot, cuts = make_ollama_bot(provider=provider, max_context=16000), ollama.cuts()
    bot.run("history import", "-c", "default", "-", stdin=json.dumps(LONG_HISTORY), code=0)

    result = bot.run("ask", "--json", "Which part came last?", code=0, timeout=PATIENCE)

    assert f"window of {WINDOW} tokens, not its max_context of 16000" in result.stderr
    assert "old messages to fit" in bot.run("explain", code=0).stdout
    assert ollama.cuts() == cuts


def test_one_message_past_its_window_is_shortened_by_confab_which_says_so(make_ollama_bot, ollama):
    bot, cuts = make_ollama_bot(max_context=16000), ollama.cuts()

    assert bot.ask("one two three four " * WINDOW + "Say hello.", timeout=PATIENCE)["status"] == "completed"

    assert f"a window of only {WINDOW} tokens" in bot.run("explain", code=0).stdout
    assert ollama.cuts() == cuts


@pytest.mark.parametrize("provider", ["openai-chat", "openai-responses"])
def test_the_first_reply_fits_a_schema(make_ollama_bot, provider):
    assert "does not fit" not in ask_for_ticket(make_ollama_bot(provider=provider, max_output=48), PATIENCE)


def test_doctor_finds_the_real_window_and_that_this_model_takes_no_tools(make_ollama_bot):
    report = make_ollama_bot(max_context=16000).run("doctor", code=0, timeout=PATIENCE).stdout

    assert f"{MODEL} answers" in report and "takes no tools" in report
    assert f"its window is {WINDOW} tokens, but `max_context` is 16000" in report
    assert "OLLAMA_CONTEXT_LENGTH=16000" in report


def test_doctor_names_a_model_that_is_not_there(make_ollama_bot):
    report = make_ollama_bot(model="absent").run("doctor", code=1, timeout=PATIENCE).stdout
    assert "'absent' not found" in report and "Set `model`" in report
