#!/usr/bin/env python3
"""Measures how much of each prompt repeats the one before, over 300 turns of 200 tokens with restarts along the way.

Exits 1 if that is under 90% of the bytes, with the default trim or with summarize, or if any request overflows.

The model has `max_context: 8000` and `max_output: 1024`.
"""

import contextlib
import itertools
import json
import os
import sys
import tempfile
from pathlib import Path

from driver import Json, argument_parser, prose, talk, write_bot
from scripted import (
    MAX_CONTEXT,
    MAX_OUTPUT,
    MESSAGE_CHARACTERS,
    SUMMARIZE,
    SUMMARY_CHARACTERS,
    config_for,
    is_summary,
    start_server,
)

GOAL = 0.9
TURNS = 300
TURNS_PER_PROCESS = 23


def measure(program: Path, folder: Path, name: str, plugins: list[Json]) -> bool:
    """Prints the figures, and returns whether they meet the goal."""
    with contextlib.closing(start_server()) as server:
        path = write_bot(folder, name, config_for(server, plugins))
        for first in range(0, TURNS, TURNS_PER_PROCESS):
            with talk(program, path) as bot:
                for turn in range(first, min(first + TURNS_PER_PROCESS, TURNS)):
                    bot.say(prose(turn, MESSAGE_CHARACTERS))
        refusals = server.take_refusals()
    summaries = [request for request in server.requests if is_summary(request)]
    turns = [request for request in server.requests if not is_summary(request)]

    prompts = [b"".join(json.dumps(message).encode() for message in request.messages) for request in turns]
    repeated = sum(len(os.path.commonprefix(pair)) for pair in itertools.pairwise(prompts))
    breaks = sum(not prompt.startswith(before) for before, prompt in itertools.pairwise(prompts))
    share = repeated / sum(map(len, prompts))
    met = share >= GOAL and not refusals
    print(
        f"{name:<10} {share:.1%} of the prompt bytes repeat, with {breaks} breaks; {len(refusals)} refused, "
        f"the largest {max(request.tokens for request in server.requests):,} of {MAX_CONTEXT - MAX_OUTPUT:,} tokens  "
        f"{'ok' if met else 'MISSED'}"
    )
    if summaries:
        read, written = sum(request.tokens for request in summaries), len(summaries) * SUMMARY_CHARACTERS // 4
        prompt_tokens = sum(request.tokens for request in turns)
        print(
            f"{'':<10} {len(summaries)} summaries read {read:,} tokens and wrote about {written:,}: "
            f"{(read + written) / prompt_tokens:.1%} of the turns' {prompt_tokens:,} prompt tokens"
        )
    return met


def main() -> int:
    program = argument_parser(__doc__).parse_args().program
    with tempfile.TemporaryDirectory(prefix="confab-prefix-") as name:
        met = [measure(program, Path(name), "trim", []), measure(program, Path(name), "summarize", [SUMMARIZE])]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
