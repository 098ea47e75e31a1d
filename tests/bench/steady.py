#!/usr/bin/env python3
"""Measures whether a running bot grows dearer: CPU per turn and resident memory at turn 500 and at turn 10,000.

Memory is that of one process at both turns. For CPU, its last 400 turns alternate with turns 101 to 500 of a second
process, so that both see the same machine. Exits 1 if either grows more than 1.2 times.
"""

import contextlib
import ctypes
import itertools
import sys
import tempfile
import time
from pathlib import Path

from driver import Json, Talk, argument_parser, prose, talk, write_bot
from scripted import MESSAGE_CHARACTERS, SUMMARIZE, config_for, start_server

GOAL = 1.2
YOUNG = 500
MEASURED_TURNS = 400
PLUGINS: dict[str, list[Json]] = {
    "default": [],
    "all": [
        {"route": {"rules": [{"matches": "prove|debug", "model": "main"}]}},
        SUMMARIZE,
        {"budget": {"limits": [{"tokens": 10**12, "per": "day"}]}},
    ],
}


def cpu_seconds(bot: Talk) -> float:
    """Of all its threads."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(bot.pid, ctypes.byref(clock)) != 0:
        sys.exit("the bot's CPU time cannot be read")
    return time.clock_gettime(clock.value)


def memory_mib(bot: Talk) -> tuple[float, float]:
    """All that is resident, and the part of it that is not mapped from files."""
    report = Path(f"/proc/{bot.pid}/smaps_rollup").read_text().split()
    resident, anonymous = (int(report[report.index(field) + 1]) / 1024 for field in ("Rss:", "Anonymous:"))
    return resident, anonymous


def measure(program: Path, folder: Path, store: str, plugins: str, turns: int) -> bool:
    """Prints the figures, and returns whether they meet the goal."""
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(contextlib.closing(start_server()))
        config = config_for(server, PLUGINS[plugins])
        bots = young, old = [
            stack.enter_context(talk(program, write_bot(folder, f"{store}-{plugins}-{age}", config, store)))
            for age in ("young", "old")
        ]
        seeds = itertools.count()

        def say(bot: Talk, times: int) -> None:
            for _ in range(times):
                bot.say(prose(next(seeds), MESSAGE_CHARACTERS))
                server.requests.clear()

        say(old, YOUNG)
        early = memory_mib(old)
        say(old, turns - YOUNG - MEASURED_TURNS)
        say(young, YOUNG - MEASURED_TURNS)
        before = [cpu_seconds(bot) for bot in bots]
        for _ in range(MEASURED_TURNS):
            for bot in bots:
                say(bot, 1)
        cpu = [(cpu_seconds(bot) - start) * 1000 / MEASURED_TURNS for bot, start in zip(bots, before, strict=True)]
        late = memory_mib(old)

    met = cpu[1] <= GOAL * cpu[0] and late[0] <= GOAL * early[0]
    print(
        f"{store:<8} {plugins:<8} {cpu[0]:.2f} -> {cpu[1]:.2f} ms CPU a turn ({cpu[1] / cpu[0]:.2f}x)  "
        f"{early[0]:.1f} -> {late[0]:.1f} MiB ({late[0] / early[0]:.2f}x; heap {early[1]:.1f} -> {late[1]:.1f})  "
        f"{'ok' if met else f'PAST {GOAL}x'}",
        flush=True,
    )
    return met


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--stores", nargs="+", choices=["json", "rocksdb"], default=["json", "rocksdb"])
    parser.add_argument(
        "--plugins", nargs="+", choices=PLUGINS, default=PLUGINS, help="all adds route, summarize and budget"
    )
    parser.add_argument("--turns", type=int, default=10_000, help="of the older process")
    arguments = parser.parse_args()
    if arguments.turns < YOUNG + MEASURED_TURNS:
        parser.error(f"--turns must be at least {YOUNG + MEASURED_TURNS}")
    with tempfile.TemporaryDirectory(prefix="confab-steady-") as name:
        met = [
            measure(arguments.program, Path(name), store, plugins, arguments.turns)
            for store in arguments.stores
            for plugins in arguments.plugins
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
