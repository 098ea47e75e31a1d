#!/usr/bin/env python3
"""CPU a turn when a reply's chunks come 5 ms apart, as a model's do. Exits 1 if confab misses a goal.

The workload is run.py's. The floor and `confab batch` take it as there. The servers stream it through `/v1/responses`
to clients.mjs, and their CPU counts from when they listen. A piece is held from when the model writes it until the
client reads it, so that includes the client's own lag: `relay`, which passes every read on at once, shows how much.
"""

import argparse
import bisect
import itertools
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[3] / "scripts"))

import command_line
import measures
import node_tools
import report
from contenders import RELAYING_PEERS, RELAYS, Contender, prepare, prepare_relay
from stage import Stage, open_stage
from workload import Workload

DELAY_MS = 5
COLUMNS = {"cpu_ms": "CPU per turn, ms", "held_ms": "A piece is held, 99.9th percentile, ms", "most_held_ms": "At most"}


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def held_ms(outcome: dict[str, Any], sent_ms: list[float]) -> Iterator[float]:
    ends = itertools.accumulate(map(len, re.split("(?= )", outcome["text"])))
    for end, sent in zip(ends, sent_ms, strict=True):
        yield outcome["arrivals"][bisect.bisect_left(outcome["arrivals"], end, key=lambda one: one[1])][0] - sent


def relaying_cost(node: Path, stage: Stage, server: Contender, workload: Workload) -> measures.Figures:
    with stage.new_store() as store, stage.start(stage.command(server, store), [], subprocess.PIPE) as process:
        assert process.stdout
        if not (address := process.stdout.readline()):
            raise stage.failure(f"{server.name} did not start")
        idle = cpu_seconds(process.pid)
        clients = [node, Path(__file__).with_name("clients.mjs"), address.strip().rsplit(":", 1)[1]]
        run, stats = measures.run_checked_with_stats(stage, list(map(str, clients)), workload)
        spent = cpu_seconds(process.pid) - idle
    held = [each for outcome in run.outcomes for each in held_ms(outcome, stats["sent_ms"][str(outcome["reply"])])]
    return {
        "cpu_ms": 1000 * spent / workload.turns,
        "held_ms": statistics.quantiles(held, n=1000, method="inclusive")[-1],
        "most_held_ms": max(held),
    }


def goals(results: report.Results) -> Iterator[report.Goal]:
    cpu = results.medians("cpu_ms")
    yield report.Goal("`batch`'s CPU, to the floor's", cpu["batch"] / cpu["floor"], 0.75)
    if "confab" not in cpu:
        return
    yield report.Goal("`serve`'s CPU, to the floor's", cpu["confab"] / cpu["floor"], 1.5)
    if peers := [cpu[name] for name in RELAYING_PEERS if name in cpu]:
        yield report.Goal("`serve`'s CPU, to the fastest peer's", cpu["confab"] / min(peers), 1 / 3)
    yield report.Goal("The longest that a piece is held, ms", results.medians("most_held_ms")["confab"], 50)


def main(arguments: argparse.Namespace) -> int:
    program, node = arguments.program.resolve(), node_tools.find_node()
    readers = {"floor": prepare("floor", program), "batch": prepare("confab", program)}
    servers = [prepare_relay(name, program) for name in arguments.servers]
    workload, results = Workload(arguments.conversations, arguments.turns), report.Results()
    with open_stage(node, workload.replies, DELAY_MS) as stage:
        for _ in range(arguments.runs):
            for name, reader in readers.items():
                results.add(name, measures.cost(stage, reader, workload))
            for server in servers:
                results.add(server.name, relaying_cost(node, stage, server, workload))
    rows = {"floor": "`floor`", "batch": "`confab batch`"} | {name: f"`{name}`" for name in RELAYS}
    verdicts = list(goals(results))
    print(report.render([report.table(results, COLUMNS, rows), report.verdicts(verdicts)]), end="")
    return 0 if all(goal.is_met for goal in verdicts) else 1


def make_parser() -> argparse.ArgumentParser:
    parser = command_line.new_parser(__doc__, runs=3)
    parser.add_argument("--servers", nargs="*", choices=RELAYS, default=RELAYS)
    return parser


if __name__ == "__main__":
    sys.exit(command_line.exit_code(main, make_parser()))
