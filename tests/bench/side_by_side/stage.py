"""Runs a contender against the model server."""

import contextlib
import http.client
import json
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from contenders import Contender
from local_model import cache
from local_model.report import Failure

PATIENCE_SECONDS = 900
NO_TRACING = {"LANGSMITH_TRACING": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1"}


class Execution(NamedTuple):
    cpu_seconds: float
    peak_mib: float
    outcomes: list[dict[str, Any]]


@dataclass(frozen=True)
class Stage:
    port: int
    folder: Path

    def stats(self, method: str = "POST") -> dict[str, Any]:
        """What the model has been asked since the last POST."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, "/stats")
            stats: dict[str, Any] = json.load(connection.getresponse())
        return stats

    def command(self, contender: Contender, store: Path) -> list[str]:
        return contender.command(f"http://127.0.0.1:{self.port}/v1", store)

    @contextlib.contextmanager
    def new_store(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            (store := Path(name, "store")).mkdir()
            yield store

    @contextlib.contextmanager
    def start(
        self, command: Sequence[str | Path], lines: Sequence[str], stdout: Any
    ) -> Iterator[subprocess.Popen[str]]:
        """Whatever still runs at the end of the block, or of our patience, is killed."""
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder), **NO_TRACING}
        with tempfile.TemporaryFile("w+") as stdin, (self.folder / "stderr").open("w") as stderr:
            stdin.writelines(lines)
            stdin.seek(0)
            process = subprocess.Popen(
                command, env=environment, stdin=stdin, stdout=stdout, stderr=stderr, text=True, process_group=0
            )

        def kill() -> None:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)

        watchdog = threading.Timer(PATIENCE_SECONDS, kill)
        with process:
            try:
                watchdog.start()
                yield process
            finally:
                watchdog.cancel()
                kill()

    def execute(self, command: Sequence[str | Path], lines: Sequence[str]) -> Execution:
        """Runs `command` to its end, which must be a good one."""
        # A child of ours would start from Python's peak memory.
        peak = self.folder / "peak"
        with (
            tempfile.TemporaryFile("w+") as stdout,
            self.start(["time", "--format=%M", f"--output={peak}", *command], lines, stdout) as process,
        ):
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            stdout.seek(0)
            output = stdout.read()
        if process.returncode != 0:
            raise self.failure(f"{command[0]} exited with {process.returncode}\n{output[-500:]}")
        outcomes = [json.loads(line) for line in output.splitlines()]
        return Execution(usage.ru_utime + usage.ru_stime, int(peak.read_text()) / 1024, outcomes)

    def failure(self, what: str) -> Failure:
        return Failure(f"{what}\n{(self.folder / 'stderr').read_text()[-2000:]}")


@contextlib.contextmanager
def open_stage(node: Path, replies: Sequence[str], delay_ms: float = 0) -> Iterator[Stage]:
    """Its folder is in the cache, since /tmp may be in memory, where a sync costs nothing."""
    (parent := cache.root() / "bench").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as name:
        (script := Path(name, "replies.json")).write_text(json.dumps(list(replies)))
        command: cache.Command = [node, Path(__file__).with_name("model_server.mjs"), script, str(delay_ms)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                yield Stage(int(server.stdout.readline()), Path(name))
            finally:
                server.terminate()
