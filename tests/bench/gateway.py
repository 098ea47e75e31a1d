#!/usr/bin/env python3
"""Measures the bot's CPU time per turn through `gateway` and `openai-chat`: 64 conversations, 100 pieces a reply.

Exits 1 if a turn through `gateway` costs more than twice as much, however the pieces arrive.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "scripts"))

import node_tools  # noqa: E402

GOAL = 2.0
CONVERSATIONS = 64
REPLY = "".join(f" w{number}" for number in range(100))
URLS = {"openai-chat": "http://127.0.0.1:{}/v1", "gateway": "ws://127.0.0.1:{}/v1/stream"}


@contextlib.contextmanager
def models(pieces_per_write: int) -> Iterator[int]:
    """Runs the stand-in for both services, and gives its port."""
    tools = node_tools.ensure()
    command = [tools.node, Path(__file__).with_name("gateway_models.cjs"), str(pieces_per_write), "1"]
    with subprocess.Popen(command, env=tools.env, stdout=subprocess.PIPE) as server:
        try:
            yield int(server.stdout.readline())
        finally:
            server.terminate()


def cpu_per_turn(program: Path, provider: str, port: int, store: str, turns: int) -> float:
    """In microseconds, over all threads of one `confab batch`, from its start to its exit."""
    with tempfile.TemporaryDirectory(prefix="confab-gateway-") as name:
        folder = Path(name)
        model = {"provider": provider, "url": URLS[provider].format(port), "model": "m", "max_context": 8192}
        place = {"type": store} if store == "memory" else {"type": store, "path": "store"}
        (folder / "bot.yaml").write_text(json.dumps({"models": {"main": model}, "store": place}))
        lines = ({"conversation": f"c{turn % CONVERSATIONS}", "text": f"Message {turn}"} for turn in range(turns))
        (folder / "in").write_text("".join(json.dumps(line) + "\n" for line in lines))
        with (
            (folder / "in").open() as questions,
            (folder / "out").open("w") as answers,
            (folder / "log").open("w") as log,
        ):
            command = [program, "batch", folder / "bot.yaml", "--jobs", str(CONVERSATIONS)]
            bot = subprocess.Popen(command, env={"HOME": name}, stdin=questions, stdout=answers, stderr=log)
            _, bot.returncode, usage = os.wait4(bot.pid, 0)
        texts = [json.loads(line).get("text") for line in (folder / "out").read_text().splitlines()]
        if bot.returncode != 0 or texts != [REPLY] * turns:
            sys.exit(f"the turns through {provider} did not all give the exact reply:\n{(folder / 'log').read_text()}")
    return (usage.ru_utime + usage.ru_stime) * 1e6 / turns


def compare(arguments: argparse.Namespace, port: int, store: str) -> tuple[float, float]:
    costs: dict[str, list[float]] = {provider: [] for provider in URLS}
    for run in range(arguments.runs):
        # Taking turns, and in changing order, spreads the machine's moods over both.
        for provider in sorted(URLS, reverse=run % 2 == 1):
            turns = arguments.rounds * CONVERSATIONS
            costs[provider].append(cpu_per_turn(arguments.program, provider, port, store, turns))
    return statistics.median(costs["openai-chat"]), statistics.median(costs["gateway"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/confab")
    parser.add_argument("--stores", nargs="+", choices=["memory", "json", "rocksdb"], default=["rocksdb", "memory"])
    parser.add_argument("--pieces-per-write", nargs="+", type=int, default=[100, 1])
    parser.add_argument("--rounds", type=int, default=20, help="turns in each conversation")
    parser.add_argument("--runs", type=int, default=3, help="of each provider; the median counts")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.runs, *arguments.pieces_per_write) < 1:
        parser.error("each number must be at least 1")

    met = True
    for pieces in arguments.pieces_per_write:
        with models(pieces) as port:
            for store in arguments.stores:
                chat, gateway = compare(arguments, port, store)
                verdict = "ok" if gateway <= GOAL * chat else f"PAST {GOAL}x"
                met &= verdict == "ok"
                print(
                    f"{store:<8}{pieces:>4} pieces a write: openai-chat {chat:5.0f} us, gateway {gateway:5.0f} us "
                    f"({gateway / chat:.2f}x)  {verdict}",
                    flush=True,
                )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
