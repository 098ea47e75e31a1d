#!/usr/bin/env python3
"""Measures search among 1,000 and 1,000,000 messages: the time to find a rare word, and recall at 5.

The time is that of `/search` in a running `confab chat`. Exits 1 if it grows tenfold or more.

The facts of planted_facts.py are planted in 100 conversations of filler. A filler message has six small English words
and six made-up words of Zipf frequency, and one in ten adds a word from the facts or questions as a decoy. The query is
the whole question, with `--any`.
"""

import itertools
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from driver import argument_parser, write_bot
from planted_facts import OTHER_WORDS, SHARED_WORDS

GOAL = 10
SMALL = 1_000
CONVERSATIONS = 100
RARE_WORDS = [f"rare{number}word" for number in range(200)]
FACTS = SHARED_WORDS + OTHER_WORDS
SMALL_WORDS = re.findall(
    r"\w+",
    "the i a to and my is it of in that you was for on we have with at do what when where who how which does did am "
    "our has be will are no like his her now any",
)


def filler(chooser: random.Random) -> Iterator[str]:
    """Six small English words and six made-up ones, by Zipf's law. One in ten adds a word of a fact or question."""
    made_up = [f"w{number}x" for number in range(50_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(made_up) + 1)))
    decoys = sorted({word for pair in FACTS for word in re.findall(r"\w+", " ".join(pair).lower())} - {*SMALL_WORDS})
    while True:
        words = chooser.choices(SMALL_WORDS, k=6) + chooser.choices(made_up, cum_weights=weights, k=6)
        yield " ".join(words + chooser.sample(decoys, 1 if chooser.random() < 0.1 else 0))


def write_log(path: Path, messages: int) -> None:
    chooser = random.Random(1)
    planted = [fact for fact, _ in FACTS] + [f"here is {word} for once" for word in RARE_WORDS]
    places = dict(zip(chooser.sample(range(messages), len(planted)), planted, strict=True))
    texts, size = filler(chooser), messages // CONVERSATIONS
    with path.open("w") as log:
        for first in range(0, messages, size):
            said = [
                {"role": ("user", "assistant")[number % 2], "content": places.get(number) or next(texts)}
                for number in range(first, first + size)
            ]
            print(json.dumps({"conversation": f"c{first}", "messages": said}), file=log)


def time_searches(program: Path, bot: Path) -> tuple[float, float]:
    """The seconds of the first search, which builds the index, and the median of the others."""
    times = []
    with subprocess.Popen([program, "chat", bot], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as chat:
        assert chat.stdin and chat.stdout
        for word in RARE_WORDS:
            started = time.perf_counter()
            print("/search", word, file=chat.stdin, flush=True)
            line = chat.stdout.readline()
            times.append(time.perf_counter() - started)
            if word not in line:
                sys.exit(f"{word} was not found: {line}")
    return times[0], statistics.median(times[1:])


def recall(program: Path, bot: Path, facts: list[tuple[str, str]]) -> str:
    """Each whole question is the query, matched as the model's tool matches."""
    command: list[str | Path] = [program, "history", "search", bot, "--any", "--limit", "5", "--json"]
    found = 0
    for fact, question in facts:
        output = subprocess.run([*command, question], capture_output=True, text=True, check=True).stdout
        found += any(json.loads(line)["excerpt"] == fact for line in output.splitlines())
    return f"{found}/{len(facts)}"


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--store", choices=["json", "rocksdb"], default="rocksdb")
    parser.add_argument("--messages", type=int, default=1_000_000, help="in the large store; a multiple of 200")
    arguments = parser.parse_args()
    program, medians = arguments.program.resolve(), []
    model = {"provider": "openai-chat", "url": "http://127.0.0.1:1/v1", "model": "unused", "max_context": 8192}
    with tempfile.TemporaryDirectory(prefix="confab-search-") as name:
        folder = Path(name)
        for messages in (SMALL, arguments.messages):
            bot = write_bot(folder, f"m{messages}", {"models": {"main": model}}, arguments.store)
            write_log(folder / "log.jsonl", messages)
            subprocess.run([program, "history", "import", bot, folder / "log.jsonl"], capture_output=True, check=True)
            first, median = time_searches(program, bot)
            medians.append(median)
            index_bytes = (folder / f"m{messages}/confab-store.index").stat().st_size
            print(
                f"{messages:>9,} messages: a search {median * 1000:.2f} ms; indexing {first:.1f} s, "
                f"{index_bytes / 2**20:.1f} MiB; recall at 5: {recall(program, bot, SHARED_WORDS)} with shared words, "
                f"{recall(program, bot, OTHER_WORDS)} without",
                flush=True,
            )
    print(f"ratio {medians[1] / medians[0]:.2f} (goal: under {GOAL})")
    return 0 if medians[1] < GOAL * medians[0] else 1


if __name__ == "__main__":
    sys.exit(main())
