"""A quick slice of the simulation that docs/simulation.md describes."""

import re
import subprocess

import pytest
from harness.program import EXECUTABLE

SIMULATION = EXECUTABLE.parents[1] / "tests/simulation/simulation"
FAULTS = [
    "crashes in a write",
    "power cuts",
    "full disks",
    "cut streams",
    "stalled streams",
    "cancels",
    "plugin faults",
    "recovered turns",
    "idempotent restarts",
    "repeated ids",
    "joined messages",
    "messages to a second node",
    "replies that do not fit",
    "tallies",
    "vectors checked",
    "failures to embed",
    "requests after a forgetting",
    "learned facts forgotten",
    "files checked",
    "forks",
    "erasures",
    "kept turns",
    "regenerations",
    "operators' replies",
    "tools run for visitors",
]


def simulate(*options):
    result = subprocess.run([SIMULATION, *map(str, options)], capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == 0, result.stdout[-5000:] + result.stderr
    return result.stdout


def counts(output):
    return {what: int(count) for count, what in re.findall(r"^ +(\d+) (.+)$", output, re.MULTILINE)}


def trace(*options):
    return re.split(r"^ +\d+ [A-Za-z ]+$", simulate("--trace", *options), maxsplit=1, flags=re.MULTILINE)[0]


@pytest.mark.parametrize(
    ("store", "seeds", "more"),
    [("json", 1000, ["crash loops", "retries that got a recovered reply"]), ("rocksdb", 200, ["RocksDB compactions"])],
)
def test_the_promises_hold_through_every_kind_of_fault(store, seeds, more):
    output = simulate("--store", store, "--seeds", seeds)

    assert f"{seeds} runs, 0 failed" in output
    assert counts(output).keys() >= {*FAULTS, *more}


@pytest.mark.parametrize(("store", "seeds"), [("json", 2), ("rocksdb", 1)])
def test_the_promises_hold_through_a_crash_at_each_write(store, seeds):
    output = simulate("--store", store, "--seeds", seeds, "--every-write")

    assert counts(output)["crashes in a write"] > 20 * seeds


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_a_seed_replays_exactly_whether_alone_or_after_others(store):
    alone = [trace("--store", store, "--seed", seed) for seed in range(1, 13)]

    assert len(set(alone)) == len(alone)
    assert "".join(alone) == trace("--store", store, "--seeds", len(alone))
