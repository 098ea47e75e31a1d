"""What the benchmarks of long conversations share: a bot to talk to, and things to say."""

import argparse
import contextlib
import json
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

_PROSE = (
    "the harbour was quiet that morning and boats lay on their sides waiting for tide to return while children "
    "gathered shells along wall where old men talked about weather fish prices family letters winter garden music"
)


def prose(seed: int, characters: int) -> str:
    """About that many characters of ordinary words, different for each seed."""
    chooser, words, text = random.Random(seed), _PROSE.split(), "So"
    while len(text) < characters - 3:
        text += " " + chooser.choice(words)
    return text + "."


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parents[2] / "build/bin/confab")
    return parser


def write_bot(folder: Path, name: str, config: Json, store: str = "rocksdb") -> Path:
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps(config | {"store": {"type": store, "path": name}}))
    return path


class Talk(NamedTuple):
    pid: int
    say: Callable[[str], Json]
    """Sends a message, and gives its outcome."""


@contextlib.contextmanager
def talk(program: Path, bot: Path, **fields: str) -> Iterator[Talk]:
    """One `confab batch` process, which gets `fields` with each line. A failed turn ends the benchmark."""
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(bot.parent), "TMPDIR": str(bot.parent)}
    log = bot.with_suffix(".log")
    with (
        log.open("w") as stderr,
        subprocess.Popen(
            [program.resolve(), "batch", bot],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as process,
    ):

        def say(text: str) -> Json:
            assert process.stdin and process.stdout
            print(json.dumps({"conversation": "default", "text": text} | fields), file=process.stdin, flush=True)
            outcome: Json = json.loads(process.stdout.readline() or "{}")
            if outcome.get("status") != "completed":
                sys.exit(f"a turn failed: {outcome}\n{log.read_text()}")
            return outcome

        yield Talk(process.pid, say)
    if process.returncode != 0:
        sys.exit(f"confab batch exited with {process.returncode}:\n{log.read_text()}")
