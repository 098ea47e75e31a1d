"""The `openai-responses` provider against aimock, a mock that others wrote. It checks framing, not state."""

import json
import re
import subprocess

import pytest
from harness import wait_until

FIXTURES = [
    {"match": {"toolCallId": "call_now"}, "response": {"content": "It is noon."}},
    {
        "match": {"userMessage": "What time"},
        "response": {"toolCalls": [{"id": "call_now", "name": "now", "arguments": "{}"}]},
    },
    {"match": {"userMessage": "Think"}, "response": {"reasoning": "Two and two.", "content": "Four."}},
    {"match": {"userMessage": "Fail"}, "response": {"error": {"message": "No such luck"}, "status": 400}},
    {"match": {"userMessage": "Hello"}, "response": {"content": "Good day to you, and a long one: ¡olé!"}},
]


@pytest.fixture
def aimock(node_tools, tmp_path):
    fixtures, log = tmp_path / "fixtures.json", tmp_path / "aimock.log"
    fixtures.write_text(json.dumps({"fixtures": FIXTURES}))
    command = [*node_tools.command("llmock"), "-h", "127.0.0.1", "-p", "0", "-f", fixtures]
    with log.open("w") as output, subprocess.Popen(command, env=node_tools.env, stdout=output, stderr=output) as mock:
        try:
            listening = re.compile(r"http://127\.0\.0\.1:[1-9]\d*")
            wait_until(lambda: listening.search(log.read_text()) or mock.poll() is not None, "aimock to listen")
            assert mock.poll() is None, log.read_text()
            yield listening.search(log.read_text())[0] + "/v1"
        finally:
            mock.kill()


@pytest.mark.parametrize(
    "mode",
    [
        {"transport": "websocket"},
        {"transport": "websocket", "state": "chain", "store": False},
        {"transport": "http"},
    ],
    ids=["socket-replay", "socket-chain", "http-replay"],
)
def test_text_tools_reasoning_and_errors_get_through(make_bot, aimock, mode):
    now = {"command": {"name": "now", "description": "The time.", "run": ["echo", "noon"]}}
    bot = make_bot(model_options={"provider": "openai-responses", "url": aimock, "retries": 0} | mode, tools=[now])

    hello, thought, failed, time = bot.batch(["Hello", "Think", "Fail", "What time is it?"])

    assert hello["text"] == "Good day to you, and a long one: ¡olé!"
    assert thought["text"] == "Four."
    assert "No such luck" in failed["error"]["message"]
    assert time["text"] == "It is noon."
    assert ("tool", "") in bot.dialogue()
