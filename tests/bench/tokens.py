#!/usr/bin/env python3
"""Measures `confab tokens`: how far off the plain estimate is, and how the time of an exact count follows the length.

Exits 1 if eight times the text takes more than twelve times the CPU time.
"""

import argparse
import json
import random
import resource
import string
import subprocess
import sys
import tempfile
from pathlib import Path

from sample_texts import ROOT, TEXTS

ENCODINGS = ("o200k_base", "cl100k_base")
SHORT, LONG = 1_000_000, 8_000_000
GOAL = 12


class Counter:
    def __init__(self, program: Path, ranks: Path, folder: Path) -> None:
        plain = {"provider": "openai-chat", "model": "m", "max_context": 8192}
        self.program, self.folder = program, folder
        for name in ("estimate", *ENCODINGS):
            model = plain | ({"tokenizer": str(ranks / f"{name}.tiktoken")} if name in ENCODINGS else {})
            (folder / f"{name}.yaml").write_text(json.dumps({"models": {"main": model}}))

    def count(self, name: str, text: str) -> int:
        command = [str(self.program), "tokens", str(self.folder / f"{name}.yaml"), "--json", "-"]
        output = subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout
        return int(json.loads(output)["tokens"])

    def cpu_seconds(self, name: str, text: str) -> float:
        """The least of nine runs: loading, which is subtracted, can take longer than the count."""
        times = []
        for _ in range(9):
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            self.count(name, text)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
        return min(times)


def report_estimates(counter: Counter) -> None:
    print(f"The estimate over the exact count; below 1 it is too low\n{'':22}{ENCODINGS[0]:>12}{ENCODINGS[1]:>12}")
    for kind, text in TEXTS.items():
        estimate = counter.count("estimate", text)
        print(f"  {kind:<20}" + "".join(f"{estimate / counter.count(name, text):12.2f}" for name in ENCODINGS))


def report_times(counter: Counter) -> bool:
    units = {
        "prose": TEXTS["English"],
        "one word, one letter": "a",
        "one word, capitals": "A",
        "one word, random": "".join(random.Random(1).choices(string.ascii_lowercase, k=SHORT)),
        "one word, Chinese": "".join(filter(str.isalpha, TEXTS["Chinese"])),
        "spaces": " ",
    }
    met = True
    for name in ENCODINGS:
        start = counter.cpu_seconds(name, "")
        loading = start - counter.cpu_seconds("estimate", "")
        print(f"{name}: {loading * 1000:.0f} ms to load; CPU time for 1 MB and 8 MB")
        for kind, unit in units.items():
            text = unit * (SHORT // len(unit.encode()))
            short, long = (counter.cpu_seconds(name, text * times) - start for times in (1, LONG // SHORT))
            met &= long <= GOAL * short
            print(f"  {kind:<22}{short * 1000:6.0f} -> {long * 1000:6.0f} ms ({long / short:.1f}x)", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ranks", type=Path, help="a folder with o200k_base.tiktoken and cl100k_base.tiktoken")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/confab")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="confab-tokens-") as folder:
        counter = Counter(arguments.program.resolve(), arguments.ranks.resolve(), Path(folder))
        report_estimates(counter)
        return 0 if report_times(counter) else 1


if __name__ == "__main__":
    sys.exit(main())
