#!/usr/bin/env python3
"""Measures whether a turn's cost follows a conversation's age: `confab ask --id` at 1,000 and 1,000,000 messages.

Exits 1 if the long conversation takes more than 1.5 times the wall time, CPU time or peak memory of the short one.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

GOAL = 1.5
SHORT = 1_000
PR_SET_CHILD_SUBREAPER = 36
CHUNK = {"choices": [{"index": 0, "delta": {"content": "Noted."}, "finish_reason": "stop"}]}
REPLY = f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]\n\n".encode()


class Model(BaseHTTPRequestHandler):
    """Answers at once, so that what is measured is confab."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(REPLY)))
        self.end_headers()
        self.wfile.write(REPLY)

    def log_message(self, format: str, *args: object) -> None:
        pass


class Cost(NamedTuple):
    wall_ms: float
    cpu_ms: float
    peak_mib: float


def measure(command: Sequence[str | Path], folder: Path) -> Cost:
    """Runs `command` as an adopted grandchild, since a child's peak memory would start from Python's."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "TMPDIR": str(folder)}
        subprocess.run(["setsid", "--fork", *command], env=environment, stdout=output, stderr=output, check=True)
        _, status, usage = os.wait4(-1, 0)
        wall = time.perf_counter() - started
        if status != 0:
            output.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{output.read().decode()}")
    return Cost(wall * 1000, (usage.ru_utime + usage.ru_stime) * 1000, usage.ru_maxrss / 1024)


def write_log(path: Path, messages: int) -> None:
    """The messages are long enough for the short conversation to fill the window too."""
    with path.open("w") as log:
        for number in range(messages):
            text = f"This is message {number:07}, about as long as a sentence or two that someone would type in a chat."
            log.write(json.dumps({"role": ("user", "assistant")[number % 2], "content": text}) + "\n")


def write_bot(folder: Path, store: str, messages: int, port: int) -> Path:
    name = f"{store}-{messages}"
    model = {"provider": "openai-chat", "url": f"http://127.0.0.1:{port}/v1", "model": "m", "max_context": 8192}
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps({"models": {"main": model}, "store": {"type": store, "path": name}}))
    return path


def compare(title: str, short: Sequence[Cost], long: Sequence[Cost]) -> bool:
    """Prints the medians, and returns whether they meet the goal."""
    cells, ratios = [], []
    for index, unit in enumerate(("ms wall", "ms CPU", "MiB peak")):
        before, after = (statistics.median(cost[index] for cost in costs) for costs in (short, long))
        ratios.append(after / before)
        cells.append(f"{before:6.1f} -> {after:6.1f} {unit} ({ratios[-1]:.2f}x)")
    met = max(ratios) <= GOAL
    print(f"  {title:<12}{'  '.join(cells)}  {'ok' if met else f'PAST {GOAL}x'}", flush=True)
    return met


def run_store(program: Path, folder: Path, bots: dict[int, Path], runs: int) -> bool:
    def ask(bot: Path, message_id: str) -> Cost:
        return measure([program, "ask", bot, "--id", message_id, "And what now?"], folder)

    for messages, bot in bots.items():
        cost = measure([program, "history", "import", bot, folder / f"{messages}.jsonl"], folder)
        first = ask(bot, "first")
        print(
            f"  {messages:>9,} messages: import {cost.wall_ms / 1000:.1f} s, {cost.cpu_ms / 1000:.1f} s CPU, "
            f"{cost.peak_mib:.0f} MiB; first turn {first.wall_ms:.0f} ms, {first.peak_mib:.0f} MiB",
            flush=True,
        )
    fresh: dict[Path, list[Cost]] = {bot: [] for bot in bots.values()}
    repeated: dict[Path, list[Cost]] = {bot: [] for bot in bots.values()}
    for run in range(runs):
        # Taking turns, and in changing order, spreads the machine's moods over both.
        for bot in sorted(bots.values(), reverse=run % 2 == 1):
            fresh[bot].append(ask(bot, f"message-{run}"))
            repeated[bot].append(ask(bot, "first"))
    return all([compare("fresh id", *fresh.values()), compare("repeated id", *repeated.values())])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parents[2] / "build/bin/confab")
    parser.add_argument("--stores", nargs="+", choices=["json", "rocksdb"], default=["json", "rocksdb"])
    parser.add_argument("--messages", type=int, default=1_000_000, help="in the long conversation")
    parser.add_argument("--runs", type=int, default=21, help="of each command")
    arguments = parser.parse_args()
    if arguments.messages <= SHORT or arguments.runs < 1:
        parser.error(f"--messages must be above {SHORT}, and --runs at least 1")
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        sys.exit("this needs Linux, to adopt the processes that it measures")

    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    met = True
    with tempfile.TemporaryDirectory(prefix="confab-age-") as name:
        folder, sizes = Path(name), (SHORT, arguments.messages)
        for messages in sizes:
            write_log(folder / f"{messages}.jsonl", messages)
        for store in arguments.stores:
            print(store, flush=True)
            bots = {messages: write_bot(folder, store, messages, server.server_port) for messages in sizes}
            met &= run_store(arguments.program.resolve(), folder, bots, arguments.runs)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
