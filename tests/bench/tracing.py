#!/usr/bin/env python3
"""Measures what `tracing` adds to a turn, with a collector that works, one that is down and one that never answers.

Each bot has `clock` and `budget`, on RocksDB, and the four take their turns in rotation. Exits 1 if the median turn
with a collector that is down or silent takes over 1.2 times as long as without tracing.
"""

import contextlib
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from driver import argument_parser, prose, talk, write_bot  # noqa: E402
from harness import ModelServer, Raw  # noqa: E402
from harness.http_server import HttpServer  # noqa: E402

GOAL = 1.2


def peak_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--turns", type=int, default=5000)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = stack.enter_context(contextlib.closing(ModelServer()))
        working = stack.enter_context(contextlib.closing(HttpServer(lambda _: Raw(b""))))
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        down = stack.enter_context(socket.socket())
        down.bind(("127.0.0.1", 0))
        ports = {"off": 0, "working": working.port, "down": down.getsockname()[1], "silent": silent.getsockname()[1]}
        config = {
            "models": {"main": {"provider": "openai-chat", "url": model.url, "model": "m", "max_context": 8000}},
            "plugins": [
                "clock",
                {"trim": {"max_messages": 10}},
                {"budget": {"limits": [{"tokens": 10**9, "per": "day"}]}},
            ],
        }
        talks = {}
        for name, port in ports.items():
            tracing = {"tracing": {"url": f"http://127.0.0.1:{port}"}} if port else {}
            talks[name] = stack.enter_context(talk(options.program, write_bot(folder, name, config | tracing)))
        times: dict[str, list[float]] = {name: [] for name in talks}
        for turn in range(options.turns):
            for name, bot in talks.items():
                start = time.perf_counter()
                bot.say(prose(turn, 200))
                times[name].append((time.perf_counter() - start) * 1000)
            model.requests.clear()
        ratios = {name: statistics.median(each) / statistics.median(times["off"]) for name, each in times.items()}
        for name, each in times.items():
            print(
                f"{name:8} median {statistics.median(each):.2f} ms ({ratios[name]:.2f}), "
                f"p99 {statistics.quantiles(each, n=100)[98]:.2f} ms, peak {peak_mib(talks[name].pid):.0f} MiB"
            )
    return int(max(ratios["down"], ratios["silent"]) > GOAL)


if __name__ == "__main__":
    sys.exit(main())
