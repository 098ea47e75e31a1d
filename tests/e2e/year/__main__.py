"""Runs a year of one person's assistant in simulated time. docs/simulation.md says what it does and checks."""

import argparse
import functools
import os
import shutil
import sys
import tempfile
from pathlib import Path

from .ledger import Broken
from .life import SABOTAGES, Plan, run


def main():
    parser = argparse.ArgumentParser(prog="scripts/simulate year", description=__doc__)
    parser.add_argument("--days", type=int, default=Plan.days)
    parser.add_argument("--retention-days", type=int, default=Plan.retention_days)
    parser.add_argument("--store", choices=["rocksdb", "json"], default=Plan.store)
    parser.add_argument("--seed", type=int, default=Plan.seed, help="decides the scenes and the faults, not the timing")
    parser.add_argument("--fault-chance", type=float, default=Plan.fault_chance, help="before each scene")
    sabotages = " ".join(f"{name}: {what}" for name, what in SABOTAGES.items())
    parser.add_argument("--sabotage", choices=SABOTAGES, help=f"to see the checks fail. {sabotages}")
    plan, folder = Plan(**vars(parser.parse_args())), Path(tempfile.mkdtemp(prefix="confab-year-"))
    try:
        counts = run(plan, folder, functools.partial(print, flush=True))
    except Broken as broken:
        print(f"FAILED: {broken}\nThe store and the logs are in {folder}.")
        return 1
    shutil.rmtree(folder)
    for what, count in sorted(counts.items()):
        print(f"{count:8} {what}")
    print(f"{plan.days} days passed, in {sum(os.times()[:4]):.0f} s of CPU.")
    return 0


sys.exit(main())
