"""The results of run.py: their file, their tables, and the goals."""

import json
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from contenders import FRAMEWORKS, NAMES, NATIVE

COLUMNS = {
    "cpu_ms": "CPU per turn, ms",
    "peak_mib": "Peak memory, MiB",
    "disk_bytes": "Disk per turn, bytes",
    "syncs": "Syncs per turn",
    "first_ms": "First request, ms",
    "after_kill_ms": "After kill -9, ms",
}
LARGE_COLUMNS = {
    "large_cpu_ms": "CPU per turn, ms",
    "large_peak_mib": "Peak memory, MiB",
    "large_first_ms": "First request, ms",
}
LARGE_STORES = {"small": "A small store", "messages": "1,000,000 messages", "conversations": "100,000 conversations"}


@dataclass
class Results:
    samples: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    """By figure, then by contender or store."""

    @staticmethod
    def read(path: Path) -> "Results":
        return Results(json.loads(path.read_text()))

    def write(self, path: Path) -> None:
        rows = (f"  {json.dumps(figure)}: {json.dumps(values)}" for figure, values in self.samples.items())
        path.write_text("{\n" + ",\n".join(rows) + "\n}\n")

    def add(self, name: str, figures: dict[str, float]) -> None:
        for figure, value in figures.items():
            self.samples.setdefault(figure, {}).setdefault(name, []).append(round(value, 4))

    def medians(self, figure: str) -> dict[str, float]:
        return {name: statistics.median(values) for name, values in self.samples.get(figure, {}).items()}


class Goal(NamedTuple):
    what: str
    value: float
    limit: float

    @property
    def is_met(self) -> bool:
        return self.value <= self.limit


def goals(results: Results) -> Iterator[Goal]:
    """Those for which there are figures."""

    def ratio(what: str, figure: str, name: str, others: Sequence[str], limit: float) -> Iterator[Goal]:
        medians = results.medians(figure)
        if name in medians and (rivals := [medians[other] for other in others if other in medians]):
            yield Goal(what, medians[name] / min(rivals), limit)

    yield from ratio("CPU, to the floor's", "cpu_ms", "confab", ["floor"], 1.5)
    yield from ratio("CPU, to the best framework's", "cpu_ms", "confab", FRAMEWORKS, 1 / 40)
    yield from ratio("CPU, to the native peer's", "cpu_ms", "confab", [NATIVE], 1 / 3)
    if peak := results.medians("peak_mib").get("confab"):
        yield Goal("Peak memory, MiB", peak, 40)
    yield from ratio("Disk, to bare's", "disk_bytes", "confab", ["bare"], 2)
    yield from ratio("First request, to the best framework's", "first_ms", "confab", FRAMEWORKS, 1 / 10)
    yield from ratio("The same after kill -9", "after_kill_ms", "confab", FRAMEWORKS, 1 / 10)
    for store in ("messages", "conversations"):
        yield from ratio(f"CPU with {LARGE_STORES[store]}, to a small store's", "large_cpu_ms", store, ["small"], 1.5)


def shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(results: Results, columns: dict[str, str], rows: dict[str, str]) -> list[list[str]]:
    medians = {title: found for figure, title in columns.items() if (found := results.medians(figure))}
    body = [
        [label, *(shown(found[name]) if name in found else "" for found in medians.values())]
        for name, label in rows.items()
        if any(name in found for found in medians.values())
    ]
    return [["", *medians], *body]


def verdicts(checked: Iterable[Goal]) -> list[list[str]]:
    rows = [[g.what, shown(g.value), shown(g.limit), "met" if g.is_met else "missed"] for g in checked]
    return [["confab", "Measured", "Goal, at most", ""], *rows]


def render(tables: list[list[list[str]]]) -> str:
    return "\n".join(
        "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *body])
        for head, *body in tables
        if body
    )


def markdown(results: Results) -> str:
    contenders = table(results, COLUMNS, {name: f"`{name}`" for name in NAMES})
    return render([contenders, table(results, LARGE_COLUMNS, LARGE_STORES), verdicts(goals(results))])
