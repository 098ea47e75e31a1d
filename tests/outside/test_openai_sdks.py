"""OpenAI's own SDKs, unmodified, against `confab serve`."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import STALL, Call, Reply
from harness.sent_files import LEASE, file_tool
from harness.serving import KEYS, Serving
from local_model import venvs

FOLDER = Path(__file__).parent / "openai_sdks"
PATIENCE = 300

TALK = """
import json, openai
client = openai.OpenAI(_strict_response_validation=True)
conversation = client.conversations.create()
first = client.responses.create(model="bot", input="My name is Ana.", conversation=conversation.id)
with client.responses.stream(model="bot", input="Tell me about the sea.", conversation=conversation.id) as stream:
    second = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
print(json.dumps([conversation.id, first.output_text, second]))
"""


@pytest.fixture(scope="module")
def python():
    advice = "Run again when PyPI can be reached."
    return venvs.ensure_from(FOLDER / "requirements.txt", "OpenAI's Python SDK", {}, advice)


def run_against(serving, command, env=None):
    env = {"OPENAI_BASE_URL": f"{serving.url}/v1", "OPENAI_API_KEY": KEYS["ana"]} | (env or {})
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    return result.stdout


def answer(request):
    role, text = request.dialogue[-1]
    if role == "tool":
        return f"It is {text}"
    scripted = {"Weather?": Reply(Call("weather", {"city": "Oslo"})), "A story": Reply("Once", STALL)}
    return scripted.get(text, Reply("You said: ", text))


def test_the_python_sdk_runs_every_route(server, make_bot, python):
    server.default = answer

    assert run_against(Serving(make_bot(store="rocksdb")), [python, FOLDER / "tour.py"]) == "the tour is over\n"


def test_the_node_sdk_runs_every_route(server, make_bot, node_tools):
    server.default = answer
    command = [node_tools.node, FOLDER / "tour.cjs"]

    assert run_against(Serving(make_bot(store="rocksdb")), command, node_tools.env) == "the tour is over\n"


@pytest.fixture
def with_files(server, confab, make_bot):
    """The server that the tours of files expect, and the PDF for them."""
    steps = [Reply(Call("make")), Reply(Call("send_file", {"file": "report.csv"})), "Here it is."]
    server.default = lambda request: steps[len(request.calls)] if "Report?" in request.text else request.text
    (confab.folder / "lease.pdf").write_bytes(LEASE)
    bot = make_bot(store="rocksdb", tools=[file_tool(confab.folder, "report.csv", b"May,12\n")])
    return Serving(bot), confab.folder / "lease.pdf"


def test_the_python_sdk_sends_and_gets_files(with_files, python):
    serving, lease = with_files

    assert run_against(serving, [python, FOLDER / "files_tour.py", lease]) == "413 too_large\n"


def test_the_node_sdk_sends_and_gets_files(with_files, node_tools):
    serving, lease = with_files

    assert (
        run_against(serving, [node_tools.node, FOLDER / "files_tour.cjs", lease], node_tools.env) == "413 too_large\n"
    )


@pytest.mark.local_model
def test_a_conversation_of_the_sdk_reaches_the_real_llama_server(make_bot, python):
    model = {"url": os.environ["CONFAB_LOCAL_URL"], "model": "local", "max_context": 2048, "max_output": 24}
    bot = make_bot(store="rocksdb", model_options=model | {"idle_timeout": f"{PATIENCE}s"})

    conversation, first, second = json.loads(run_against(Serving(bot), [python, "-c", TALK]))

    assert first.strip() and second.strip()
    said = [text for _role, text in bot.dialogue("--user", "ana", "-c", conversation)]
    assert said == ["My name is Ana.", first, "Tell me about the sea.", second]
