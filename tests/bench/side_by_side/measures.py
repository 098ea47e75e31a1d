"""What is measured of a contender. Each figure comes from a run whose every reply was checked."""

import collections
import itertools
import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from contenders import WINDOW, Contender
from stage import Execution, Stage
from workload import Workload, line

Figures = dict[str, float]


def run_checked(stage: Stage, command: Sequence[str | Path], workload: Workload, history: int = 0) -> Execution:
    """`history` is how many messages each conversation has already."""
    return run_checked_with_stats(stage, command, workload, history)[0]


def run_checked_with_stats(
    stage: Stage, command: Sequence[str | Path], workload: Workload, history: int = 0
) -> tuple[Execution, dict[str, Any]]:
    stage.stats()
    run = stage.execute(command, workload.lines)
    stats = stage.stats()
    said = collections.defaultdict(list)
    for outcome in run.outcomes:
        if outcome["status"] != "completed":
            raise stage.failure(f"a turn failed: {outcome}")
        said[outcome["conversation"]].append(outcome["text"])
    if said != workload.replies_by_conversation():
        raise stage.failure("replies were wrong, missing or out of order")
    messages = sum(1 + min(history + 2 * turn + 1, WINDOW) for turn in range(workload.turns_each))
    expected = (workload.turns, workload.conversations * messages)
    if (sent := (stats["requests"], stats["messages"])) != expected:
        raise stage.failure(f"the model got {sent} requests and messages, not {expected}")
    return run, stats


def idle_cpu_seconds(stage: Stage, contender: Contender) -> float:
    def once() -> float:
        with stage.new_store() as store:
            return stage.execute(stage.command(contender, store), []).cpu_seconds

    return statistics.median(once() for _ in range(3))


def cost(stage: Stage, contender: Contender, workload: Workload) -> Figures:
    idle = idle_cpu_seconds(stage, contender)
    with stage.new_store() as store:
        run = run_checked(stage, stage.command(contender, store), workload)
        disk = sum(file.stat().st_size for file in store.rglob("*") if file.is_file())
    return {
        "cpu_ms": 1000 * (run.cpu_seconds - idle) / workload.turns,
        "peak_mib": run.peak_mib,
        "disk_bytes": disk / workload.turns,
    }


def syncs(stage: Stage, contender: Contender, workload: Workload) -> Figures:
    """Has a run of its own, since tracing costs time."""
    with stage.new_store() as store:
        trace = store.with_name("trace")
        tracer = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=fsync,fdatasync", f"--output={trace}"]
        run_checked(stage, [*tracer, *stage.command(contender, store)], workload)
        return {"syncs": len(re.findall(r"sync\(", trace.read_text())) / workload.turns}


def copy_store(source: Path, target: Path) -> None:
    """Syncs the copy, or the contender's first sync would have to."""
    shutil.copytree(source, target, dirs_exist_ok=True)
    for path in [target, *target.rglob("*")]:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def first_request_ms(stage: Stage, contender: Contender, template: Path | None = None) -> float:
    """From starting the program, on an empty store or a copy of `template`, until the model is asked."""
    with stage.new_store() as store:
        if template:
            copy_store(template, store)
        command = stage.command(contender, store)
        stage.stats()
        began = time.monotonic()
        with stage.start(command, [line("c0", "m0 Are you there?")], subprocess.DEVNULL) as process:
            if process.wait() != 0:
                raise stage.failure(f"{contender.name} exited with {process.returncode}")
        return float(stage.stats()["first_ms"]) - 1000 * began


def kill_midway(stage: Stage, contender: Contender, workload: Workload, store: Path) -> None:
    """Leaves `store` as kill -9 does after 15 of 16 turns: at turn 3,000 of 3,200."""
    turns = workload.turns * 15 // 16
    with stage.start(stage.command(contender, store), workload.lines, subprocess.PIPE) as process:
        assert process.stdout
        if sum('"completed"' in outcome for outcome in itertools.islice(process.stdout, turns)) != turns:
            raise stage.failure(f"{contender.name} did not complete {turns} turns")
    # What it sent last must not count as the next one's first request.
    time.sleep(0.2)
