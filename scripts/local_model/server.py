"""Starts a server that lives as long as this process, and waits until it is ready."""

import http.client
import os
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from . import cache
from .backends import HOST, Backend
from .report import Failure

_LOAD_SECONDS = 600
_LOG_SECONDS = 24 * 3600


def start(backend: Backend, model: Path, context: int) -> str:
    """Returns the base URL. The server stops when this process, or the program that it execs, ends."""
    port = _free_port()
    log = _new_log(port)
    watched = [str(Path(__file__).with_name("guard.py")), str(os.getpid()), *backend.command(model, port, context)]
    with log.open("wb") as output:
        guard = subprocess.Popen(
            [sys.executable, "-I", *watched],
            env=backend.environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
        )
    deadline = time.monotonic() + _LOAD_SECONDS
    while not _answers(port, backend.ready_path):
        if guard.poll() is not None:
            raise _failure("stopped while loading", model, log)
        if time.monotonic() > deadline:
            raise _failure(f"took over {_LOAD_SECONDS} s to load", model, log)
        time.sleep(0.1)
    return f"http://{HOST}:{port}/v1"


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def _new_log(port: int) -> Path:
    folder = cache.root() / "logs"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with cache.locked(folder):
        for old in folder.glob("server-*.log"):
            if time.time() - old.stat().st_mtime > _LOG_SECONDS:
                old.unlink()
    return folder / f"server-{port}.log"


def _answers(port: int, path: str) -> bool:
    # Unlike urllib, http.client never sends this to a proxy.
    with closing(http.client.HTTPConnection(HOST, port, timeout=2)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


def _failure(what: str, model: Path, log: Path) -> Failure:
    tail = "\n".join(f"  {line}" for line in log.read_text(errors="replace").splitlines()[-12:])
    return Failure(
        f"the server {what} {model}. Its log, {log}, ends:\n{tail}\n"
        "If the model is damaged, too large or too new for this server, name another in CONFAB_MODEL or --model."
    )
