"""The clock and the disk that confab sees, and a look at its process from outside."""

import ctypes
import enum
import mmap
import os
import subprocess
import time
from pathlib import Path

DAY = 86400


class Fault(enum.IntEnum):
    NONE = 0
    KILL = 1
    FULL_DISK = 2


class Dials(ctypes.Structure):
    """As in machine.c."""

    _fields_ = [(name, ctypes.c_int64) for name in ("seconds_ahead", "fault", "writes_left", "leaked_bytes")]


class Machine:
    """A process with the variables of `env` has its clock. With `YEAR_SUFFERS` too, it meets its faults."""

    def __init__(self, folder):
        library, page = folder / "machine.so", folder / "dials"
        subprocess.run(["cc", "-O1", "-shared", "-fPIC", "-o", library, Path(__file__).with_suffix(".c")], check=True)
        page.write_bytes(bytes(ctypes.sizeof(Dials)))
        with page.open("r+b") as file:
            self.dials = Dials.from_buffer(mmap.mmap(file.fileno(), 0))
        self.env = {"LD_PRELOAD": str(library), "YEAR_DIALS": str(page)}

    def now(self):
        return time.time() + self.dials.seconds_ahead

    def today(self):
        return time.strftime("%F", time.gmtime(self.now()))

    def arm(self, fault, writes):
        """The fault comes with that many more writes to files."""
        self.dials.writes_left, self.dials.fault = writes, fault

    def heal(self):
        self.dials.fault = Fault.NONE

    @property
    def is_full(self):
        return self.dials.fault == Fault.FULL_DISK and self.dials.writes_left <= 0


def is_asleep(pid, but=None):
    """Whether no thread runs, could run, or waits for the disk. `but` is a thread's id."""

    def state_of(thread):
        with open(f"/proc/{pid}/task/{thread}/stat", "rb", buffering=0) as stat:
            return stat.read(128).rpartition(b") ")[2][:1]

    try:
        return all(state_of(thread) == b"S" for thread in os.listdir(f"/proc/{pid}/task") if thread != str(but))
    except (FileNotFoundError, ProcessLookupError):
        return False


def holdings(pid):
    status = Path(f"/proc/{pid}/status").read_text().split()
    return {
        "MiB of heap": int(status[status.index("RssAnon:") + 1]) / 1024,
        "open files": len(list(Path(f"/proc/{pid}/fd").iterdir())),
        "threads": int(status[status.index("Threads:") + 1]),
    }
