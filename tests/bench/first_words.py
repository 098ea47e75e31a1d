#!/usr/bin/env python3
"""Measures the delay from a model's first words until they show in a direct chat, on each channel.

The model says them at once or after a tool whose name has just been shown, and then holds the rest back. The platforms
keep their default rate limits, and a chat's turns are ten seconds apart. Exits 1 if words that come at once take a
second or more on any channel. Behind a tool's name they wait out the rest of the second since that was shown.
"""

import contextlib
import statistics
import sys
import tempfile
import time
from pathlib import Path

from all_channels import serve_on, start_platforms
from driver import argument_parser
from scripted import config_for, start_server

# isort: split
from harness import Call, Gate, ModelServer, Reply, wait_until
from harness.platforms import Platform

GOAL_SECONDS = 1
SECONDS_BETWEEN_TURNS = 10


def measure(platform: Platform, server: ModelServer, folder: Path, after_tool: bool) -> float:
    def wait_to_see(text: str) -> None:
        wait_until(lambda: platform.texts(platform.ana)[-1:] == [text], f"{text!r} on {platform.name}")

    begins, ends = Gate(), Gate()
    server.script(*[Reply(Call("look"))] * after_tool, Reply(begins, "First words", ends, " and last."))
    platform.say(platform.ana, "hi")
    if after_tool:
        wait_to_see("Running look…")
        (folder / "go").touch()
    begins.wait_until_reached()
    begins.release()
    began = time.monotonic()
    wait_to_see("First words")
    delay = time.monotonic() - began
    ends.release()
    wait_to_see("First words and last.")
    return delay


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--turns", type=int, default=5, help="of each kind, on each channel")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(contextlib.closing(start_server()))
        platforms = start_platforms(stack, folder)
        script = f"until /bin/rm {folder}/go 2>/dev/null; do /bin/sleep 0.02; done"
        tools = [{"command": {"name": "look", "run": ["/bin/sh", "-c", script]}}]
        serve_on(stack, platforms, arguments.program, folder, config_for(server, []) | {"tools": tools})
        delays: dict[tuple[str, bool], list[float]] = {}
        for after_tool in [False, True] * arguments.turns:
            for platform in platforms:
                delays.setdefault((platform.name, after_tool), []).append(measure(platform, server, folder, after_tool))
            time.sleep(SECONDS_BETWEEN_TURNS)

    for (name, after_tool), each in sorted(delays.items()):
        kind = "after a tool" if after_tool else "at once"
        print(f"{name:8} {kind:12}  median {statistics.median(each):.2f} s, at most {max(each):.2f} s")
    return 0 if all(max(delays[platform.name, False]) < GOAL_SECONDS for platform in platforms) else 1


if __name__ == "__main__":
    sys.exit(main())
