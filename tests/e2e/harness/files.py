"""Looking at a program's files and threads while it may be changing them."""

import contextlib
import os
import stat
import time
from pathlib import Path

from .waiting import DEADLINE


def _versions(folder):
    def fail(error):
        raise error

    if not folder.exists():
        return {}
    paths = [Path(parent, name) for parent, _, names in os.walk(folder, onerror=fail) for name in names]
    found = {path: path.lstat() for path in sorted(paths)}
    return {path: (at.st_ino, at.st_size, at.st_mtime_ns) for path, at in found.items() if stat.S_ISREG(at.st_mode)}


def files_under(folder):
    """The content of each file by its path, as all were at one moment.

    What was in a file that goes or changes meanwhile may now be in one that was passed, so then it looks again.
    """
    deadline = time.monotonic() + DEADLINE
    while time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError):
            versions = _versions(folder)
            contents = {path: path.read_bytes() for path in versions}
            if _versions(folder) == versions:
                return contents
    raise AssertionError(f"the files under {folder} kept changing for {DEADLINE:g} s")


def bytes_under(folder):
    return b"".join(files_under(folder).values())


def holders(folder, word):
    """The paths of the files that hold it."""
    return [path for path, content in files_under(folder).items() if word.encode() in content]


def is_asleep(pid):
    """Whether all its threads wait for something to do. One that ends meanwhile counts as awake."""
    threads = list(Path(f"/proc/{pid}/task").iterdir())
    try:
        return all((thread / "stat").read_text().rpartition(") ")[2][0] == "S" for thread in threads)
    except (FileNotFoundError, ProcessLookupError):
        return False


def cpu_nanoseconds(pid):
    """Of all its threads, also those that have ended."""
    # The id of that process's clock, as clock_getcpuclockid makes it.
    return time.clock_gettime_ns((~pid << 3) | 2)
