#!/usr/bin/env python3
"""Measures how much of each prompt repeats the one before, over 300 turns of 200 tokens with restarts along the way.

Exits 1 if that is under 90% of the bytes, with the default trim or with summarize, or if any request overflows.
With recall the goal is 85%. That bot has 2,000 earlier messages, and every tenth turn asks about some of them. The
other turns share their few words with all that has left the window, so each has something to recall.

The model has `max_context: 8000` and `max_output: 1024`.
"""

import contextlib
import itertools
import json
import os
import random
import subprocess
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
from search import filler

GOAL, GOAL_WITH_RECALL = 0.9, 0.85
TURNS = 300
TURNS_PER_PROCESS = 23


def import_past(program: Path, bot: Path) -> list[str]:
    """Gives a question about each message."""
    texts = filler(random.Random(1))
    past = [" ".join(itertools.islice(texts, 2)) for _ in range(2000)]
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(past)]
    log = json.dumps({"conversation": "past", "messages": messages})
    subprocess.run([program, "history", "import", bot, "-"], input=log, text=True, capture_output=True, check=True)
    return [f"What did I say about {' '.join(text.split()[-3:])}?" for text in past]


def measure(program: Path, folder: Path, name: str, plugins: list[Json]) -> bool:
    """Prints the figures, and returns whether they meet the goal."""
    with contextlib.closing(start_server()) as server:
        path = write_bot(folder, name, config_for(server, plugins))
        questions = import_past(program, path) if name == "recall" else []
        for first in range(0, TURNS, TURNS_PER_PROCESS):
            with talk(program, path) as bot:
                for turn in range(first, min(first + TURNS_PER_PROCESS, TURNS)):
                    bot.say(questions[turn * 6] if questions and turn % 10 == 0 else prose(turn, MESSAGE_CHARACTERS))
        refusals = server.take_refusals()
    summaries = [request for request in server.requests if is_summary(request)]
    turns = [request for request in server.requests if not is_summary(request)]

    prompts = [b"".join(json.dumps(message).encode() for message in request.messages) for request in turns]
    repeated = sum(len(os.path.commonprefix(pair)) for pair in itertools.pairwise(prompts))
    breaks = sum(not prompt.startswith(before) for before, prompt in itertools.pairwise(prompts))
    share = repeated / sum(map(len, prompts))
    met = share >= (GOAL_WITH_RECALL if questions else GOAL) and not refusals
    print(
        f"{name:<10} {share:.1%} of the prompt bytes repeat, with {breaks} breaks; {len(refusals)} refused, "
        f"the largest {max(request.tokens for request in server.requests):,} of {MAX_CONTEXT - MAX_OUTPUT:,} tokens  "
        f"{'ok' if met else 'MISSED'}"
    )
    if questions:
        notes = sum("Earlier messages" in json.dumps(request.messages[-1]) for request in turns)
        print(f"{'':<10} {notes} of the {len(turns)} turns recalled something")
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
        bots: dict[str, list[Json]] = {"trim": [], "summarize": [SUMMARIZE], "recall": [{"memory": {"recall": True}}]}
        met = [measure(program, Path(name), bot, plugins) for bot, plugins in bots.items()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
