#!/usr/bin/env python3
"""Measures whether a running bot grows dearer: CPU per turn and resident memory at turn 500 and at turn 10,000.

One process is taken to each of those turns, and then the two talk side by side, so that both see the same machine.
Exits 1 if the older one takes more than 1.2 times the CPU or memory of the younger.
"""

import contextlib
import ctypes
import os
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


def resident_mib(bot: Talk) -> float:
    return int(Path(f"/proc/{bot.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def measure(program: Path, folder: Path, store: str, plugins: str, turns: int) -> bool:
    """Prints the figures, and returns whether they meet the goal."""
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(contextlib.closing(start_server()))
        config = config_for(server, PLUGINS[plugins])
        bots = [
            stack.enter_context(talk(program, write_bot(folder, f"{store}-{plugins}-{age}", config, store)))
            for age in ("young", "old")
        ]

        def say(bot: Talk, turn: int) -> None:
            bot.say(prose(turn, MESSAGE_CHARACTERS))
            server.requests.clear()

        for bot, last in zip(bots, (YOUNG, turns), strict=True):
            for turn in range(last - MEASURED_TURNS):
                say(bot, turn)
        before = [cpu_seconds(bot) for bot in bots]
        for turn in range(MEASURED_TURNS):
            for bot in bots:
                say(bot, turns + turn)
        cpu = [(cpu_seconds(bot) - start) * 1000 / MEASURED_TURNS for bot, start in zip(bots, before, strict=True)]
        memory = [resident_mib(bot) for bot in bots]

    met = all(old <= GOAL * young for young, old in (cpu, memory))
    cells = (
        f"{young:6.2f} -> {old:6.2f} {unit} ({old / young:.2f}x)"
        for unit, (young, old) in (("ms CPU a turn", cpu), ("MiB", memory))
    )
    print(f"{store:<8} {plugins:<8} {'  '.join(cells)}  {'ok' if met else f'PAST {GOAL}x'}", flush=True)
    return met


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--stores", nargs="+", choices=["json", "rocksdb"], default=["json", "rocksdb"])
    parser.add_argument(
        "--plugins", nargs="+", choices=PLUGINS, default=PLUGINS, help="all adds route, summarize and budget"
    )
    parser.add_argument("--turns", type=int, default=10_000, help="of the older process")
    arguments = parser.parse_args()
    if arguments.turns <= YOUNG:
        parser.error(f"--turns must be above {YOUNG}")
    with tempfile.TemporaryDirectory(prefix="confab-steady-") as name:
        met = [
            measure(arguments.program, Path(name), store, plugins, arguments.turns)
            for store in arguments.stores
            for plugins in arguments.plugins
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
