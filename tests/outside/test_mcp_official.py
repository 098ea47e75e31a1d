"""The `mcp` tool source against the protocol's own servers and conformance suite."""

import contextlib
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import node_tools
import pytest
from harness import Call, Reply, wait_until
from harness.oauth import log_in
from harness.program import EXECUTABLE, ROOT

FOLDER = Path(__file__).parent / "mcp"
LEGACY, MODERN = "2025-11-25", "2026-07-28"


@pytest.fixture(scope="module")
def node():
    return node_tools.ensure(FOLDER / "package.json")


@pytest.fixture(scope="module")
def env(node):
    return node.env | {"NODE_OPTIONS": f"--require {json.dumps(str(FOLDER / 'loopback.cjs'))}"}


@pytest.fixture
def place(env, tmp_path):
    """Gives the options by which a bot reaches the server that `command` runs."""

    def reach(transport, command):
        if transport == "stdio":
            return {"run": command, "env": env}
        log = tmp_path / "server.log"
        output = stack.enter_context(log.open("w"))
        process = stack.enter_context(subprocess.Popen(command, env=env | {"PORT": "0"}, stdout=output, stderr=output))
        stack.callback(process.kill)
        bound = re.compile(r"bound to port (\d+)")
        wait_until(lambda: bound.search(log.read_text()) or process.poll() is not None, "the server to listen")
        assert process.poll() is None, log.read_text()
        return {"url": f"http://127.0.0.1:{bound.search(log.read_text())[1]}/mcp"}

    with contextlib.ExitStack() as stack:
        yield reach


@pytest.mark.parametrize("transport", ["stdio", "streamableHttp"])
def test_the_everything_server(server, make_bot, node, place, transport):
    entry = place(transport, [*node.command("mcp-server-everything"), transport])
    calls = {
        "echo": ({"message": "¡olé!"}, "Echo: ¡olé!"),
        "get-sum": ({"a": 2, "b": 40}, "42"),
        "get-tiny-image": ({}, "[image.png is attached]"),
        "get-structured-content": ({"location": "Chicago"}, '"temperature"'),
        "get-resource-links": ({"count": 2}, "[a link to "),
        "get-resource-reference": ({}, "plaintext resource"),
        "trigger-long-running-operation": ({"duration": 30, "steps": 2}, "outcome unknown"),
    }
    server.script(Reply(*(Call(f"all__{name}", arguments, id=name) for name, (arguments, _) in calls.items())))
    server.script(
        Reply(Call("all__get-sum", {"a": "two", "b": 1}, id="bad"), Call("all__echo", {"message": "still"}, id="last"))
    )

    make_bot(tools=[{"mcp": {"name": "all", "timeout": "3s"} | entry}]).say("Go")

    for name, (_, expected) in calls.items():
        assert expected in server.last.results[name]
    assert "`a` must be of type" in server.last.results["bad"]
    assert server.last.results["last"] == "Echo: still"
    assert len(server.last.tools) >= 12
    assert [url[:33] for url in server.last.images] == ["data:image/png;base64,iVBORw0KGgo"]


@pytest.mark.parametrize("eras", [[], ["reject"]], ids=["both-eras", "modern-only"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_server_on_version_2_of_the_sdk(server, make_bot, node, place, transport, eras):
    entry = place(transport, [str(node.node), str(FOLDER / "sdk2_server.cjs"), transport, *eras])
    calls = Call("v2__greet", {"city": "Zürich\n"}, id="a"), Call("v2__fail", id="b"), Call("v2__grow", id="c")
    server.script(Reply(*calls), "Done.")

    make_bot(tools=[{"mcp": {"name": "v2"} | entry}]).batch(["Go", "Again"])

    assert server.last.results["a"] == "Hello, Zürich\n"
    assert "out of order" in server.last.results["b"]
    # Over HTTP each request gets a new server, which has not grown.
    assert len(server.last.tools) == (4 if transport == "stdio" else 3)


def test_the_authorization_server_of_the_sdk(server, make_bot, node, place):
    bot = make_bot(
        tools=[{"mcp": {"name": "sdk"} | place("http", [str(node.node), str(FOLDER / "sdk_oauth_server.cjs")])}]
    )
    server.script(Reply(Call("sdk__whoami", id="a")), "Done.")

    login = log_in(bot, "sdk")
    assert login.code == 0, login.stderr
    bot.say("Go")

    assert server.last.results["a"] == "notes, renewed: true"
    assert bot.run("logout", "sdk", code=0).stdout == "local is logged out of sdk.\n"


@pytest.fixture
def conformance(node, env, tmp_path):
    """Runs the suite with these flags, which must succeed, and gives its report."""

    def run(*flags):
        client = shlex.join([sys.executable, "-B", str(FOLDER / "conformance_client.py")])
        command = [*node.command("conformance"), "client", "--command", client, "--timeout", "120000", *flags]
        variables = env | {"PYTHONPATH": str(ROOT / "tests/e2e"), "CONFAB": str(EXECUTABLE)}
        result = subprocess.run(
            command, env=variables, cwd=tmp_path, capture_output=True, text=True, timeout=180, check=False
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


@pytest.mark.parametrize(
    ("scenario", "version"),
    [
        ("initialize", LEGACY),
        ("tools_call", "2025-06-18"),
        ("tools_call", LEGACY),
        ("sse-retry", LEGACY),
        ("json-schema-2020-12-preservation", LEGACY),
        ("tools_call", MODERN),
        ("json-schema-2020-12-preservation", MODERN),
    ],
)
def test_the_conformance_suite(conformance, scenario, version):
    assert re.search(r"Passed: ([1-9]\d*)/\1, 0 failed", conformance("--scenario", scenario, "--spec-version", version))


@pytest.mark.parametrize(
    ("suite", "version", "scenarios"),
    [("auth", LEGACY, 14), ("auth", MODERN, 14), ("draft", MODERN, 17), ("backcompat", "2025-03-26", 2)],
)
def test_whole_conformance_suites(conformance, suite, version, scenarios):
    """Together they have every scenario of OAuth that is no extension."""
    report = conformance("--suite", suite, "--spec-version", version)

    assert len(re.findall(r"✓ \S+: [1-9]\d* passed, 0 failed$", report, re.MULTILINE)) == scenarios, report
