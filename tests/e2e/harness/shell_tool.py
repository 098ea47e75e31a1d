"""A `command` tool that records its runs and can be caught in the middle of one."""

from pathlib import Path

from .waiting import wait_until


class ShellTool:
    """Runs `script` in `folder` with sh. `entry` goes under `tools`; `options` add to it."""

    def __init__(self, folder, name, script="printf done", **options):
        self._log, self._hold = folder / f"{name}.runs", folder / f"{name}.hold"
        prologue = f'cd "$0"; echo "$$ $CONFAB_CALL_KEY" >> {name}.runs; [ -e {name}.hold ] && exec sleep 60'
        run = ["sh", "-c", f"{prologue}; {script}", str(folder)]
        self.entry = {"command": {"name": name, "description": f"The {name} tool.", "run": run} | options}

    def hold(self):
        """Later runs hang."""
        self._hold.touch()

    def stop_holding(self):
        self._hold.unlink()

    def _started(self):
        return [line.split(" ", 1) for line in self._log.read_text().splitlines()] if self._log.exists() else []

    @property
    def keys(self):
        """The call key of each run."""
        return [key for _pid, key in self._started()]

    @property
    def runs(self):
        return len(self._started())

    def wait_for_runs(self, count=1):
        wait_until(lambda: self.runs >= count, f"run {count} of the tool")

    def wait_until_dead(self):
        wait_until(lambda: not any(is_running(pid) for pid, _key in self._started()), "the tool to die", timeout=20)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False
