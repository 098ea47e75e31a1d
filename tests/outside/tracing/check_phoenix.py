"""Traces in Arize Phoenix. Installing and starting it takes minutes, so this runs only when the file is named."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

import pytest
from harness import Call, Reply, wait_until
from harness.serving import Client
from local_model import venvs


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture
def phoenix(tmp_path):
    python = venvs.ensure_quickly(Path(__file__).with_name("phoenix.txt"), "Phoenix")
    port, log = free_port(), tmp_path / "phoenix.log"
    env = {
        "PATH": os.defpath,
        "HOME": str(tmp_path),
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_GRPC_PORT": str(free_port()),
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    }

    def is_up():
        assert process.poll() is None, log.read_text()
        with contextlib.suppress(OSError):
            return Client(port, {}).get("/healthz").status == 200

    command = [python.with_name("phoenix"), "serve"]
    with log.open("w") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as process:
        try:
            wait_until(is_up, "Phoenix to start", timeout=600)
            yield Client(port, {})
        finally:
            process.kill()


def test_phoenix_understands_a_turn(server, make_bot, phoenix):
    tool = {"command": {"name": "now", "description": "The time.", "run": ["echo", "noon"]}}
    bot = make_bot(tracing={"url": f"http://127.0.0.1:{phoenix.port}", "content": True}, tools=[tool])
    assert "takes traces" in bot.run("doctor").stdout
    server.script(Reply(Call("now")), Reply("It is noon.", usage={"prompt_tokens": 100, "completion_tokens": 10}))

    bot.say("What time is it?")

    def spans():
        return phoenix.get("/v1/projects/default/spans").json.get("data", [])

    wait_until(lambda: any(span["name"] == "invoke_agent bot" for span in spans()), "the turn's span", timeout=60)
    named = {span["name"]: span for span in sorted(spans(), key=lambda span: span["start_time"])}
    turn, chat, call = named["invoke_agent bot"], named["chat test-model"], named["execute_tool now"]
    assert [span["span_kind"] for span in (turn, chat, call)] == ["AGENT", "LLM", "TOOL"]
    assert chat["parent_id"] == call["parent_id"] == turn["context"]["span_id"]
    assert chat["attributes"]["llm.token_count.prompt"] == 100
    assert "It is noon." in str(chat["attributes"])
