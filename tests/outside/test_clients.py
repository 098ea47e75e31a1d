"""The clients of docs/clients.md, unmodified, against `confab serve` with a model that reasons.

Each program in clients/ runs the same errands over each route, and prints what its client made of the answers.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import Call, Reasoning, Reply
from harness.model_server import offered
from harness.sent_files import LEASE
from harness.serving import KEYS, Serving
from local_model import venvs
from node_tools import ensure

HERE = Path(__file__).parent
FOLDER = HERE / "clients"
OSLO = {"name": "Oslo", "population": 700000}
ERRANDS = {
    "turns": "You are Ana.",
    "stream": ["One,", " two."],
    "tool": "It is -3 in Oslo",
    "schema": OSLO,
    "file": "950 euros.",
}


def pieces_for(request):
    """Each answer is right only if what it needs has reached the model."""
    role, text = request.dialogue[-1]
    if role == "tool":
        return [f"It is {text}"]
    if text == "Who am I?" and [said for _, said in request.dialogue[:-1]] == ["I am Ana.", "Hello."]:
        return ["You are Ana."]
    if text == "Weather?" and "weather" in offered(request):
        return [Call("weather", {"city": "Oslo"})]
    if text == "Which city?" and b"population" in request.body:
        tools = [tool["function"]["name"] for tool in request.tools if "population" in json.dumps(tool)]
        return [Call(tools[0], OSLO) if tools else json.dumps(OSLO)]
    if "The rent?" in text and "The rent is 950 euros." in text:
        return ["950 euros."]
    return {"I am Ana.": ["Hello."], "Count.": ["One,", " two."]}.get(text, [f"Unexpected: {request.dialogue}"])


@pytest.fixture
def check(server, confab, make_bot, closed_port):
    def run(command, env=None, reasons_in_chat=True):
        server.default = lambda request: Reply(Reasoning("Let me"), Reasoning(" think."), *pieces_for(request))
        folder = confab.folder / "client"
        folder.mkdir()
        (folder / "lease.pdf").write_bytes(LEASE)
        env = (env or {}) | {
            "OPENAI_BASE_URL": f"{Serving(make_bot(store='rocksdb')).url}/v1",
            "OPENAI_API_KEY": KEYS["ana"],
            "HOME": str(folder),
            # Else it sends each run to OpenAI.
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "https_proxy": f"http://127.0.0.1:{closed_port}",
        }
        result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stderr
        assert json.loads(result.stdout) == {
            "responses": ERRANDS | {"reasoning": ""},
            "responses_with_summary": ERRANDS | {"reasoning": "Let me think."},
            "chat": ERRANDS | {"reasoning": "Let me think." if reasons_in_chat else ""},
        }

    return run


@pytest.mark.parametrize(
    ("client", "reasons_in_chat"),
    [("langchain", False), ("pydantic_ai", True), ("agents_sdk", True), ("llm", False), ("openai", True)],
)
def test_a_python_client(check, client, reasons_in_chat):
    python = venvs.ensure_quickly(FOLDER / "clients.txt", "LangChain and other clients")
    caches = {"PYTHONPYCACHEPREFIX": str(python.parents[1] / "bytecode")}

    check([python, FOLDER / f"with_{client}.py"], caches, reasons_in_chat)


@pytest.mark.parametrize(("client", "reasons_in_chat"), [("ai_sdk", False), ("openai", True)])
def test_a_javascript_client(check, node_tools, client, reasons_in_chat):
    packages = [ensure(HERE / "ai_sdk" / "package.json").env["NODE_PATH"], node_tools.env["NODE_PATH"]]

    check([node_tools.node, FOLDER / f"with_{client}.cjs"], {"NODE_PATH": os.pathsep.join(packages)}, reasons_in_chat)


def test_the_manual_names_the_versions_that_are_run():
    pins = (FOLDER / "clients.txt").read_text() + (FOLDER / "open-webui.txt").read_text()
    versions = re.findall(r"([\w-]+)(?:\[.*\])?==(.+)", pins)
    for manifest, names in {"package.json": ["openai"], "ai_sdk/package.json": ["ai", "@ai-sdk/openai"]}.items():
        versions += [(name, json.loads((HERE / manifest).read_text())["dependencies"][name]) for name in names]
    manual = (HERE.parents[1] / "docs" / "clients.md").read_text()

    assert [(name, version) for name, version in versions if f"`{name}` {version}" not in manual] == []
