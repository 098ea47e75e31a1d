"""The benchmark's harness works, on the floor and confab. Whether the goals are met is not for a test to say."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

HARNESS = Path(__file__).resolve().parents[1] / "bench" / "side_by_side"


def run(script, *arguments):
    return subprocess.run([sys.executable, HARNESS / script, *arguments], capture_output=True, text=True, timeout=600)


def test_it_measures_the_floor_and_confab_and_draws_the_results(tmp_path):
    results = tmp_path / "results.json"
    size = ["--conversations", "2", "--turns", "22", "--runs", "1"]
    done = run(
        "run.py", "--contenders", "floor", "confab", "--parts", "cost", "syncs", "start", *size, "--results", results
    )

    assert "| CPU, to the floor's |" in done.stdout, done.stderr
    samples = json.loads(results.read_text())
    for figure in ("peak_mib", "disk_bytes", "syncs", "first_ms", "after_kill_ms"):
        assert samples[figure]["floor"][0] > 0 and samples[figure]["confab"][0] > 0
    # Two conversations can do no better than to share each of a turn's two syncs.
    assert samples["syncs"]["confab"][0] >= 1

    # So short a run's CPU time is lost in the noise of starting, and may come out below zero.
    del samples["cpu_ms"]
    results.write_text(json.dumps(samples))
    chart = ElementTree.fromstring(run("chart.py", results).stdout)
    assert len(chart.findall("{*}circle")) == 4


def test_a_program_that_answers_nothing_gets_no_figures():
    done = run("run.py", "--program", "/bin/true", "--contenders", "confab", "--conversations", "1", "--turns", "1")

    assert (done.returncode, done.stdout) == (2, "")
    assert "replies were wrong, missing or out of order" in done.stderr
