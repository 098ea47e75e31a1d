"""Messages to the user. All go to stderr, since stdout belongs to the command."""

import sys


class Failure(Exception):
    """An expected error, whose text names the cause and the way out."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
