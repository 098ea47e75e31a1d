#!/usr/bin/env python3
"""Runs confab, a floor and other frameworks on one workload, and exits 1 if confab misses a goal.

Contenders are installed in the cache folder on first use. docs/performance.md has the workload.

Messages are prose that does not repeat, and every reply is checked. CPU is user and system time, less that of a run
without turns. `strace` counts the syncs in one run of 640 turns. The kill comes at turn 3,000. With `--results FILE`,
`chart.py FILE` draws the chart. paced.py has the replies come slowly.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[3] / "scripts"))

import command_line
import large_stores
import measures
import node_tools
import report
from contenders import NAMES, Contender, prepare
from stage import Stage, open_stage
from workload import Workload

Samples = Iterator[tuple[str, measures.Figures]]


@dataclass(frozen=True)
class Session:
    node: Path
    stage: Stage
    contenders: list[Contender]
    workload: Workload
    runs: int

    def cost(self) -> Samples:
        # Taking turns spreads the machine's moods over all.
        for _ in range(self.runs):
            for contender in self.contenders:
                yield contender.name, measures.cost(self.stage, contender, self.workload)

    def syncs(self) -> Samples:
        shorter = Workload(self.workload.conversations, min(self.workload.turns_each, 10))
        for contender in self.contenders:
            yield contender.name, measures.syncs(self.stage, contender, shorter)

    def start(self) -> Samples:
        for contender in self.contenders:
            with self.stage.new_store() as killed:
                measures.kill_midway(self.stage, contender, self.workload, killed)
                for _ in range(self.runs):
                    yield contender.name, {"first_ms": measures.first_request_ms(self.stage, contender)}
                    yield contender.name, {"after_kill_ms": measures.first_request_ms(self.stage, contender, killed)}

    def large(self) -> Samples:
        for confab in (contender for contender in self.contenders if contender.name == "confab"):
            with large_stores.filled(self.node, self.stage, confab, self.workload) as stores:
                for _ in range(self.runs):
                    for name, store in stores.items():
                        yield name, large_stores.cost(self.stage, confab, self.workload, store)


PARTS: dict[str, Callable[[Session], Samples]] = {
    part.__name__: part for part in (Session.cost, Session.syncs, Session.start, Session.large)
}


def make_parser() -> argparse.ArgumentParser:
    parser = command_line.new_parser(__doc__, runs=5)
    parser.add_argument("--contenders", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--results", type=Path, help="a file to keep the samples in, with any that it has already")
    return parser


def main(arguments: argparse.Namespace) -> int:
    kept: Path | None = arguments.results
    results = report.Results.read(kept) if kept and kept.exists() else report.Results()
    contenders = [prepare(name, arguments.program.resolve()) for name in arguments.contenders]
    workload, node = Workload(arguments.conversations, arguments.turns), node_tools.find_node()
    with open_stage(node, workload.replies) as stage:
        # A server that is still compiling its code would be slow, and make the first contender's batches small.
        with stage.new_store() as store:
            measures.run_checked(stage, stage.command(prepare("floor", arguments.program), store), workload)
        for part in arguments.parts:
            for name, figures in PARTS[part](Session(node, stage, contenders, workload, arguments.runs)):
                print(name, *(f"{key}={report.shown(value)}" for key, value in figures.items()), file=sys.stderr)
                results.add(name, figures)
                if kept:
                    results.write(kept)
    print(report.markdown(results), end="")
    return 0 if all(goal.is_met for goal in report.goals(results)) else 1


if __name__ == "__main__":
    sys.exit(command_line.exit_code(main, make_parser()))
