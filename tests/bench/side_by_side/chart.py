#!/usr/bin/env python3
"""Draws the results of run.py as SVG: `chart.py RESULTS > docs/performance.svg`."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[3] / "scripts"))

from contenders import NAMES
from report import COLUMNS, Results, shown

PANELS = ("cpu_ms", "peak_mib", "first_ms")
LABELS_WIDTH, PANEL_WIDTH, AXIS_WIDTH = 100, 250, 190
TOP, ROW = 44, 26
BOTTOM = TOP + ROW * len(NAMES)
FONT = 'font-family="sans-serif" font-size="13"'
OURS, OTHERS = "#0b62d6", "#6e7781"


def middle_of(name: str) -> int:
    return TOP + ROW * NAMES.index(name) + ROW // 2


def panel(left: int, title: str, values: dict[str, float]) -> Iterator[str]:
    """Dots, since a bar's length would mean nothing on a logarithmic scale."""
    lowest, highest = math.floor(math.log10(min(values.values()))), math.floor(math.log10(max(values.values()))) + 1

    def x_of(value: float) -> float:
        return round(left + AXIS_WIDTH * (math.log10(value) - lowest) / (highest - lowest), 1)

    yield f'<text x="{left}" y="28" font-weight="bold">{title}</text>'
    for tick in (10.0**power for power in range(lowest, highest + 1)):
        yield f'<path d="M{x_of(tick)} {TOP}V{BOTTOM}" stroke="#d8dee4"/>'
        yield f'<text x="{x_of(tick)}" y="{BOTTOM + 16}" text-anchor="middle" fill="{OTHERS}">{shown(tick)}</text>'
    for name, value in values.items():
        colour = OURS if name == "confab" else OTHERS
        yield f'<circle cx="{x_of(value)}" cy="{middle_of(name)}" r="5" fill="{colour}"/>'
        yield f'<text x="{x_of(value) + 9:g}" y="{middle_of(name) + 4}">{shown(value)}</text>'


def draw(results: Results) -> Iterator[str]:
    width, height = LABELS_WIDTH + PANEL_WIDTH * len(PANELS), BOTTOM + 48
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {FONT}>'
    yield f'<rect width="{width}" height="{height}" fill="white"/>'
    for name in NAMES:
        style = f' font-weight="bold" fill="{OURS}"' if name == "confab" else ""
        yield f'<text x="{LABELS_WIDTH - 14}" y="{middle_of(name) + 4}" text-anchor="end"{style}>{name}</text>'
    for number, figure in enumerate(PANELS):
        if values := results.medians(figure):
            yield from panel(LABELS_WIDTH + PANEL_WIDTH * number, COLUMNS[figure], values)
    yield f'<text x="{LABELS_WIDTH}" y="{height - 10}" fill="{OTHERS}">Medians, on logarithmic scales</text>'
    yield "</svg>"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(*draw(Results.read(Path(sys.argv[1]))), sep="\n")
