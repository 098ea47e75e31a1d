#!/usr/bin/env python3
"""Times `git clone` and `scripts/run` up to the first reply, for what is committed now and for the first release.

Each gets an empty compiler cache and a scripted model that is already running. Its Debian packages are installed before
the clock starts, which needs root or sudo if one is missing. Exits 1 if the ratio of the times is above the goal.
"""

import argparse
import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from scripted import start_server

ROOT = Path(__file__).resolve().parents[2]
FIRST_RELEASE = "eb83fd7"
GOAL = 0.6
REPLY = "Here at last."
# What decides how confab is built. Keys and the user's own stores stay out.
PASSED_ON = ("PATH", "CXX", "CMAKE_PREFIX_PATH", "CPLUS_INCLUDE_PATH")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def clone(repository: Path, commit: str, folder: Path) -> None:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", repository, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "--quiet", "--detach", commit], check=True)


def measure(repository: Path, commit: str, url: str, installs: bool) -> Cost:
    with tempfile.TemporaryDirectory(prefix="confab-first-reply-") as scratch:
        home = Path(scratch)
        if installs:
            clone(repository, commit, home / "for-setup")
            subprocess.run([home / "for-setup/scripts/setup"], check=True)
        environment = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        environment |= {"HOME": scratch, "CCACHE_DIR": str(home / "ccache"), "CONFAB_LOCAL_URL": url}

        began, cpu_before = time.monotonic(), cpu_of_children()
        checkout = home / "confab"
        clone(repository, commit, checkout)
        if not installs:
            (checkout / "scripts/packages.txt").write_text("")
        chat = subprocess.run(
            ["scripts/run", "config/local.yaml"],
            cwd=checkout,
            env=environment,
            input="Hello\n",
            capture_output=True,
            text=True,
            check=False,
        )
        if chat.returncode != 0 or REPLY not in chat.stdout:
            sys.exit(f"{commit} gave no reply:\n{chat.stdout}{chat.stderr[-5000:]}")
        return Cost(time.monotonic() - began, cpu_of_children() - cpu_before)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repository", type=Path, default=ROOT)
    parser.add_argument("--against", default=FIRST_RELEASE, metavar="COMMIT", help="default: the first release")
    parser.add_argument("--no-setup", action="store_true", help="install no packages; the libraries are there already")
    arguments = parser.parse_args()

    costs = []
    with contextlib.closing(start_server()) as server:
        server.default = lambda _: REPLY
        for commit in ("HEAD", arguments.against):
            cost = measure(arguments.repository, commit, server.url, installs=not arguments.no_setup)
            print(f"{commit:8} {cost.seconds:6.0f} s, {cost.cpu_seconds:6.0f} s of CPU", flush=True)
            costs.append(cost)

    now, then = costs
    ratio = now.seconds / then.seconds
    print(
        f"ratio {ratio:.2f} (goal {GOAL}), of CPU {now.cpu_seconds / then.cpu_seconds:.2f}, on {os.cpu_count()} cores"
    )
    return 0 if ratio <= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
