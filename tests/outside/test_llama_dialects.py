"""One conversation in each dialect that a real llama-server speaks. Nothing here depends on the model's wit."""

import contextlib
import http.client
import json
import os
from urllib.parse import urlsplit

import pytest
from harness import Raw
from harness.http_server import HttpServer

pytestmark = pytest.mark.local_model

PATIENCE = 300  # Seconds.
PATHS = {"openai-chat": "/v1/chat/completions", "openai-responses": "/v1/responses", "anthropic": "/v1/messages"}


class Recorder(HttpServer):
    """Passes requests on to the real server. `exchanges` has the path, parsed body and status of each."""

    def __init__(self, upstream):
        self.exchanges, self._upstream = [], upstream
        super().__init__(self._forward)
        self.url = f"http://127.0.0.1:{self.port}{upstream.path}"

    def _forward(self, request):
        with contextlib.closing(http.client.HTTPConnection(self._upstream.netloc, timeout=PATIENCE)) as connection:
            connection.request(request.method, request.target, request.body, dict(request.headers))
            response = connection.getresponse()
            self.exchanges.append((request.target, json.loads(request.body), response.status))
            return Raw(response.read(), status=response.status, headers={"Content-Type": response.msg["Content-Type"]})


@pytest.fixture
def recorder():
    url = os.environ.get("CONFAB_LOCAL_URL")
    assert url, "CONFAB_LOCAL_URL is not set; run these tests with scripts/test --all"
    with contextlib.closing(Recorder(urlsplit(url))) as recorder:
        yield recorder
    assert recorder.faults == []


def dialogue_in(body):
    """(role, text) for each message but the system prompt, in any of the dialects."""
    return [
        (item["role"], content if isinstance(content := item["content"], str) else "".join(p["text"] for p in content))
        for item in body.get("messages") or body["input"]
        if item.get("role") in ("user", "assistant")
    ]


def test_one_conversation_moves_through_all_three_dialects_and_back(make_bot, recorder):
    shared = {"url": recorder.url, "model": "local", "max_context": 2048, "max_output": 16}
    models = {provider: {"provider": provider, "idle_timeout": f"{PATIENCE}s"} | shared for provider in PATHS}
    bot = make_bot(store="rocksdb", system="You are a friendly assistant.", models=models)
    # Each dialect follows each of the others once.
    chat, responses, messages = PATHS
    route = [chat, responses, messages, chat, messages, responses, chat]
    prompts = ["My name is Ana.", "Who am I?", "Name a sea.", "And a river.", "And a hill.", "And a town.", "Thanks."]
    said, input_tokens = [], []

    for provider, prompt in zip(route, prompts, strict=True):
        bot.run("chat", stdin=f"/model {provider}\n", code=0)
        outcome = bot.ask(prompt, timeout=PATIENCE)

        path, body, status = recorder.exchanges[-1]
        assert (outcome["status"], outcome["model"], path, status) == ("completed", provider, PATHS[provider], 200)
        assert dialogue_in(body) == [*said, ("user", prompt)]
        assert 0 < outcome["usage"]["output_tokens"] <= 16
        said += [("user", prompt), ("assistant", outcome["text"])]
        input_tokens.append(outcome["usage"]["input_tokens"])

    assert len(recorder.exchanges) == len(route)
    assert bot.dialogue() == said
    # The server read the earlier turns, and each dialect counts those that it had cached.
    assert input_tokens == sorted(set(input_tokens))
