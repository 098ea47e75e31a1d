#!/usr/bin/env python3
"""Measures what each `state` of `openai-responses` uploads: 200 turns of 200 tokens, in a window of 8,000.

Bytes are those of request bodies, rebuilds included. Exits 1 unless `chain` uploads under 20% of what `replay` does.
"""

import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import Bot, Program  # noqa: E402
from harness.responses_server import ResponsesServer  # noqa: E402

GOAL = 0.2
TURNS = 200
WINDOW = 8000
#: Of a message, and of its reply: 100 tokens each, by the scripted server's count.
CHARACTERS = 400
WORDS = ["the", "harbour", "was", "quiet", "and", "a", "small", "boat", "came", "in", "with", "evening", "tide"]


def prose(dice: random.Random) -> str:
    return " ".join(dice.choices(WORDS, k=CHARACTERS))[: CHARACTERS - 1] + "."


def measure(state: str, folder: Path) -> tuple[int, int, int]:
    """The bytes of the bodies, the number of requests, and how many model calls had a handle built anew."""
    dice, server = random.Random(1), ResponsesServer(max_context=WINDOW)
    try:
        server.default = lambda _: prose(dice)
        model = {"provider": "openai-responses", "url": server.url, "model": "m", "state": state}
        config = {
            "system": "You are a friendly assistant.",
            "models": {"main": model | {"max_context": WINDOW, "max_output": 512}},
            "store": "memory",
        }
        bot = Bot(Program(folder, server.port), folder / "bot.yaml", config)
        outcomes = bot.batch([prose(dice) for _ in range(TURNS)], timeout=300)
    finally:
        server.close()
    faults = [outcome for outcome in outcomes if outcome["status"] != "completed"] + server.take_refusals()
    if faults or len(outcomes) != TURNS:
        sys.exit(f"state: {state} did not finish cleanly: {faults[:3]}")
    starts = sum(request.previous is None for request in server.requests) if state == "chain" else 0
    rebuilds = max(starts + len(server.dialect.conversations) - 1, 0)
    return server.uploaded, len(server.requests) + len(server.chores), rebuilds


def main() -> int:
    uploaded: dict[str, int] = {}
    print(f"{'state':<14}{'bytes':>10}{'of replay':>11}{'requests':>10}{'rebuilds':>10}")
    for state in ("replay", "chain", "conversation"):
        with tempfile.TemporaryDirectory() as folder:
            uploaded[state], requests, rebuilds = measure(state, Path(folder))
        share = uploaded[state] / uploaded["replay"]
        print(f"{state:<14}{uploaded[state]:>10,}{share:>11.1%}{requests:>10}{rebuilds:>10}")
    return 0 if uploaded["chain"] < GOAL * uploaded["replay"] else 1


if __name__ == "__main__":
    sys.exit(main())
