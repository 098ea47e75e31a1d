"""One served bot on all four channels: the tests' stand-ins for Telegram, Discord and Slack, and a real Synapse."""

import contextlib
import subprocess
import sys
from pathlib import Path
from typing import Any

from driver import Json, write_bot

sys.path.extend(str(Path(__file__).resolve().parents[2] / each) for each in ("tests/e2e", "tests/outside", "scripts"))

from channels.on_matrix import OnMatrix
from channels.synapse import running_synapse
from harness.platforms import STAND_INS, Platform


def start_platforms(stack: contextlib.ExitStack, folder: Path) -> list[Platform]:
    """Each has its default rate limits."""

    def make_server(kind: Any, **options: Any) -> Any:
        return stack.enter_context(contextlib.closing(kind(**options)))

    synapse = stack.enter_context(running_synapse(folder))
    return [*(kind(make_server) for kind in STAND_INS), OnMatrix(make_server, synapse, is_limited=True)]


def serve_on(stack: contextlib.ExitStack, platforms: list[Platform], program: Path, folder: Path, config: Json) -> int:
    """Gives the process's id, once it listens on all of them."""
    bot = write_bot(folder, "bot", config | {"channels": [platform.entry() for platform in platforms]})
    command = [program.resolve(), "serve", bot, "--listen", "127.0.0.1:0"]
    with contextlib.ExitStack() as starting:
        for platform in platforms:
            starting.enter_context(platform.starting())
        process = stack.enter_context(subprocess.Popen(command, env={"HOME": str(folder)}, stdout=subprocess.DEVNULL))
        stack.callback(process.terminate)
    return process.pid
