"""The model of the benchmarks that need no real one: the end-to-end tests' server, which refuses what overflows."""

import sys
from pathlib import Path

from driver import Json, prose

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import ModelServer
from harness.chat_completions import ChatRequest

SYSTEM = "You are a friendly assistant."
MAX_CONTEXT, MAX_OUTPUT = 8000, 1024
MESSAGE_CHARACTERS = 384  # By the server's count, 100 tokens with its framing.
SUMMARY_CHARACTERS = 1600
SUMMARIZE = {"summarize": {"above_tokens": 6000, "keep_turns": 4}}


def is_summary(request: ChatRequest) -> bool:
    return bool(request.system != SYSTEM)


def start_server() -> ModelServer:
    server = ModelServer(max_context=MAX_CONTEXT)
    seeds = iter(range(10**9, 2 * 10**9))
    server.default = lambda request: prose(
        next(seeds), SUMMARY_CHARACTERS if is_summary(request) else MESSAGE_CHARACTERS
    )
    return server


def config_for(server: ModelServer, plugins: list[Json]) -> Json:
    model = {"provider": "openai-chat", "url": server.url, "model": "m"}
    limits = {"max_context": MAX_CONTEXT, "max_output": MAX_OUTPUT}
    return {"system": SYSTEM, "models": {"main": model | limits}, "plugins": plugins}
