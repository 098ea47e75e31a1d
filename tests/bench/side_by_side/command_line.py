"""What run.py and paced.py share: the options that size a run, and the exit codes."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from local_model.report import Failure


def new_parser(description: str | None, runs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parents[3] / "build/bin/confab")
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--conversations", type=int, default=64)
    parser.add_argument("--turns", type=int, default=50, help="in each conversation")
    return parser


def exit_code(main: Callable[[argparse.Namespace], int], parser: argparse.ArgumentParser) -> int:
    """That of `main`, or 2 if nothing could be measured."""
    arguments = parser.parse_args()
    if min(arguments.runs, arguments.conversations, arguments.turns) < 1:
        parser.error("--runs, --conversations and --turns must be at least 1")
    try:
        return main(arguments)
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 2
