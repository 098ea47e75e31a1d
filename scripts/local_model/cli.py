"""The command line: choose a server and a model, start them, and become the command."""

import argparse
import os
import shutil
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from . import backends, models, server
from .report import Failure, say

DEFAULT_CONTEXT = 8192


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="local_model",
        usage="python3 scripts/local_model [options] -- COMMAND [ARG...]",
        description="Starts llama.cpp on loopback and runs COMMAND with CONFAB_LOCAL_URL set. "
        "The server stops when COMMAND ends.",
    )
    parser.add_argument(
        "--model",
        metavar="NAME_OR_FILE",
        default=os.environ.get("CONFAB_MODEL"),
        help="a .gguf file, or OWNER/NAME[:QUANT] on huggingface.co "
        f"(default: $CONFAB_MODEL, else {', else '.join(models.DEFAULTS)})",
    )
    parser.add_argument(
        "--context", metavar="N", type=int, default=DEFAULT_CONTEXT, help="window in tokens (default: %(default)s)"
    )
    parser.add_argument("--require-llama-server", action="store_true", help="fail rather than use llama-cpp-python")
    parser.add_argument("--fetch-only", action="store_true", help="get the model and the server, and run no COMMAND")
    parser.add_argument("command", nargs="*", help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    if options.fetch_only == bool(options.command):
        parser.error("give either a COMMAND or --fetch-only")
    if options.context < 1:
        parser.error("--context takes a positive number of tokens")
    return options


def _fetch(options: argparse.Namespace) -> tuple[Path, backends.Backend]:
    # The model comes first: a mistake in its name should not cost the minutes of installing a server.
    return models.resolve(options.model), backends.choose(options.require_llama_server)


def _run(options: argparse.Namespace) -> NoReturn:
    program = shutil.which(options.command[0])
    if program is None:
        raise Failure(f"'{options.command[0]}' is not a program. Check its path, or build it first.")
    model, backend = _fetch(options)
    say(f"Starting llama.cpp with {model.stem}")
    url = server.start(backend, model, options.context)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    # With no process in between, the caller's signals reach the command, and its exit status the caller.
    os.execve(program, options.command, {**os.environ, "CONFAB_LOCAL_URL": url})


def main(arguments: Sequence[str]) -> int:
    try:
        options = _parse(arguments)
        if options.fetch_only:
            _fetch(options)
            return 0
        _run(options)
    except Failure as failure:
        say(f"local_model: {failure}")
    except OSError as error:
        say(f"local_model: {error}. Check permissions and free space; XDG_CACHE_HOME moves the cache.")
    except KeyboardInterrupt:
        return 130
    return 1
