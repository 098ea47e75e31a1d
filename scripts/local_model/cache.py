"""The cache folder, and changes to it that are safe against interruption and other processes."""

import fcntl
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from .report import Failure, say

Command = Sequence[str | Path]
_STDERR = 2


def root() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "confab"


class Lock:
    """The right to change one cache entry."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def run(self, command: Command, env: Mapping[str, str]) -> bool:
        """Runs a step, with `env` added. It shares the lock, so that no one races a step that outlives us."""
        step = subprocess.run(
            command,
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            stdout=_STDERR,
            pass_fds=[self._descriptor],
            check=False,
        )
        return step.returncode == 0


@contextmanager
def locked(entry: Path) -> Iterator[Lock]:
    entry.parent.mkdir(parents=True, exist_ok=True)
    with entry.with_name(entry.name + ".lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another process to prepare {entry}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield Lock(file.fileno())


def is_installed(folder: Path) -> bool:
    return (folder / ".complete").exists()


def install(folder: Path, what: str, steps: Sequence[Command], env: Mapping[str, str], advice: str) -> None:
    """Fills `folder` by running `steps`, unless they have all succeeded before.

    Environments cannot be renamed into place, so a mark written last tells a whole one from a broken one.
    """
    with locked(folder) as lock:
        if is_installed(folder):
            return
        say(f"Installing {what} in {folder}")
        if folder.exists():
            shutil.rmtree(folder)
        if not all(lock.run(step, env) for step in steps):
            raise Failure(f"could not install {what}; the cause is above. {advice}")
        (folder / ".complete").touch()
