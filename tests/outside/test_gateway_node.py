"""A client on Node's `ws` package, through `confab gateway`, to a real llama-server."""

import json
import subprocess
from pathlib import Path

import pytest
from harness.gateway_process import Gateway
from test_llama_server import PATIENCE, make_local_bot, relay, upstream  # noqa: F401

CLIENT = Path(__file__).with_name("gateway_client.cjs")


@pytest.mark.local_model
def test_a_node_client_holds_a_conversation_and_resumes_after_each_drop(node_tools, make_local_bot, relay):  # noqa: F811
    gateway = Gateway(make_local_bot(), keys="key-of-node")
    questions = ["Tell me about the sea.", "Say more about that."]

    command = [node_tools.node, CLIENT, gateway.url, "key-of-node", *questions]
    client = subprocess.run(command, env=node_tools.env, capture_output=True, text=True, timeout=PATIENCE, check=False)

    assert client.returncode == 0, client.stderr
    first, second = map(json.loads, client.stdout.splitlines())
    assert len(relay.requests) == 2
    assert relay.requests[1].dialogue == [("user", questions[0]), ("assistant", first["text"]), ("user", questions[1])]
    assert len(relay.last_deltas()) > 1
    assert second["text"] == "".join(relay.last_deltas())
    assert second["usage"]["input_tokens"] == relay.last_events()[-1]["usage"]["prompt_tokens"]
