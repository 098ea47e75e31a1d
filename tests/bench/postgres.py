#!/usr/bin/env python3
"""Measures what the postgres store costs the database: bytes, log and CPU for each conversation and turn.

It starts a server that syncs to disk, and scales the figures to 100 million conversations. Exits 1 if a turn costs the
database twice as much CPU once it holds ten times the conversations.

A conversation has ten turns, each with a message id, 100 characters in and 384 out.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from driver import Json, argument_parser, prose
from scripted import config_for, start_server

# isort: split
from harness.postgres import Postgres

GOAL = 2
TURNS = 10
PLANNED = 100_000_000
TABLES = {"history": ("records",), "state and names": ("state", "scopes"), "search index": ("words", "indexed")}


class Cost(NamedTuple):
    """For each turn."""

    seconds: float
    cpu_seconds: float
    log_bytes: float
    transactions: float


class Site:
    def __init__(self, program: Path, folder: Path, database: Postgres, config: Json) -> None:
        self.program, self.database, self.store = program, database, database.store()
        self.bot = folder / "bot.yaml"
        self.bot.write_text(json.dumps(config | {"store": self.store}))
        self.seeds = itertools.count()

    def number(self, query: str) -> float:
        return float(self.database.sql(query, self.store)[0][0])

    def run(self, *arguments: str | Path, lines: Iterable[Json] = ()) -> None:
        text = "".join(json.dumps(line) + "\n" for line in lines)
        subprocess.run([self.program, *arguments], input=text, text=True, stdout=subprocess.DEVNULL, check=True)

    def counters(self) -> Cost:
        """A session's CPU time and transactions are counted once it has ended."""
        while self.number("SELECT count(*) FROM pg_stat_activity WHERE usename = 'keeper'"):
            time.sleep(0.05)
        server = (self.database.folder / "data/postmaster.pid").read_text().split()[0]
        ticks = Path(f"/proc/{server}/stat").read_text().rpartition(") ")[2].split()[13:15]
        return Cost(
            time.perf_counter(),
            sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"),
            self.number("SELECT pg_current_wal_lsn() - '0/0'"),
            self.number("SELECT xact_commit FROM pg_stat_database WHERE datname = 'history'"),
        )

    def talk(self, conversations: range) -> Cost:
        """Each conversation takes its turns, with a message id for each. An owner has ten conversations."""
        lines = [
            {
                "conversation": f"conv_{number:032x}",
                "user": f"user-{number // 10}",
                "id": f"{turn:036}",
                "text": prose(next(self.seeds), 100),
            }
            for turn in range(TURNS)
            for number in conversations
        ]
        before = self.counters()
        self.run("batch", self.bot, lines=lines)
        return Cost(*((end - start) / len(lines) for start, end in zip(before, self.counters(), strict=True)))

    def size(self, tables: Iterable[str]) -> float:
        return sum(self.number(f"SELECT pg_total_relation_size('{table}')") for table in tables)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--conversations", type=int, default=5000, help="a multiple of 10")
    arguments = parser.parse_args()
    count, database, model = arguments.conversations, Postgres(fsync="on"), start_server()
    try:
        with tempfile.TemporaryDirectory(prefix="confab-postgres-bench-") as folder:
            site = Site(arguments.program.resolve(), Path(folder), database, config_for(model, []))
            costs = []
            for tenth in range(10):
                costs.append(site.talk(range(count * tenth // 10, count * (tenth + 1) // 10)))
                model.requests.clear()
            site.run("history", "search", site.bot, "harbour")
            database.sql("VACUUM")
            sizes = {name: site.size(tables) / count for name, tables in TABLES.items()}
            indexes = site.number(
                "SELECT sum(pg_indexes_size(name)) FROM unnest('{records,state,scopes}'::regclass[]) name"
            )
    finally:
        model.close()
        database.close()

    print(f"{count:,} conversations of {TURNS} turns, with 100 characters in and 384 out")
    for name, size in (sizes | {"of the first two, B-trees": indexes / count}).items():
        print(f"{name:>26}: {size:8,.0f} B a conversation; {size * PLANNED / 1e12:.2f} TB for {PLANNED:,}")
    for name, cost in (("first", costs[0]), ("last", costs[-1])):
        print(
            f"a turn of the {name} tenth: {cost.transactions:.1f} transactions, {cost.log_bytes:,.0f} B of log, "
            f"{cost.cpu_seconds * 1000:.2f} ms of the database's CPU; {1 / cost.seconds:,.0f} turns a second"
        )
    ratio = costs[-1].cpu_seconds / costs[0].cpu_seconds
    print(f"ratio {ratio:.2f} (goal: under {GOAL})")
    return 0 if ratio < GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
