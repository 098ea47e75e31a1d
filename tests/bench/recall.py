#!/usr/bin/env python3
"""Measures how much of a question's evidence recall finds within 4,000 bytes, and what it adds to ordinary chat.

It takes `locomo10.json` of LoCoMo (Maharana and others, 2024), which is CC BY-NC and so not in this repository.
That is a list of ten objects, each with `conversation` and `qa`.
The ranking was tuned on conversations 0 to 4. Exits 1 if 5 to 9 miss a goal.

Each chat is imported as one conversation, with its dates but without speakers' names or captions. The questions are
those of categories 1 to 4, and only whole messages count.

  ranking   The hits of `history search --any --limit 60`.
  reaching  What the `memory` plugin sends to a model, when the question is all of a new conversation.
  replayed  The bytes recalled for a line of the chat, sent after the two before it, with the whole chat as history.

The figures in docs/performance.md are for the 2024 release, `locomo10.zip`, with its ten files joined in order.
tests/outside/embedding_model.py serves the embedding model.
"""

import argparse
import contextlib
import json
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import recall_rivals
from driver import Json, argument_parser
from recall_bot import RecallingBot
from recall_data import Turn, questions_of, share_found, turns_of
from recall_vectors import VectorCache, serving

GOAL_BY_WORDS, GOAL_WITH_MEANING = 0.85, 0.90
MOST_LOST_AT_GATE = 0.03
MOST_REPLAYED_BYTES = 1000
MODEL = "e5-small-v2"
PARTS = {"tuning": range(5), "held-out": range(5, 10)}


def measure(arguments: argparse.Namespace, url: str | None, sample: Json) -> Iterator[tuple[str, list[float]]]:
    """Each measure's name, with its value for each question or line."""
    turns = list(turns_of(sample["conversation"]))
    questions, evidence = map(list, zip(*questions_of(sample, turns), strict=True))

    def shares(answers: Iterable[list[Turn]]) -> list[float]:
        return [share_found(hits, wanted) for hits, wanted in zip(answers, evidence, strict=True)]

    yield "plain BM25", shares(recall_rivals.plain_bm25(turns, questions))
    if url and arguments.mem0:
        yield "Mem0", shares(recall_rivals.mem0(arguments.mem0, url, MODEL, turns, questions))
    embeddings = {"url": url, "model": MODEL, "timeout": "60s"} if url else None
    with (
        tempfile.TemporaryDirectory(prefix="confab-recall-") as folder,
        contextlib.closing(
            RecallingBot(arguments.program.resolve(), Path(folder), arguments.store, embeddings, turns)
        ) as bot,
    ):
        yield "ranking", shares(bot.search(questions))
        with bot.serving() as recalled:
            by_text, lines = {turn.text: turn for turn in turns}, [turn.text for turn in turns]
            passages = (recalled([question]) for question in questions)
            yield "reaching", shares([by_text[text] for text in texts if text in by_text] for texts in passages)
            chats = (lines[at - 2 : at + 1] for at in range(2, len(lines), arguments.every))
            yield "replayed", [sum(len(text.encode()) for text in recalled(chat)) for chat in chats]


def report(arguments: argparse.Namespace, url: str | None, name: str) -> bool:
    """Returns whether the goals are met."""
    samples = json.loads(arguments.data.read_text())
    values: dict[str, list[float]] = defaultdict(list)
    for at in PARTS[name]:
        for what, each in measure(arguments, url, samples[at]):
            values[what] += each
    means = {what: statistics.mean(each) for what, each in values.items()}
    replayed, goal = means.pop("replayed"), GOAL_WITH_MEANING if url else GOAL_BY_WORDS
    print(
        f"{name}, {len(values['ranking'])} questions: "
        + ", ".join(f"{what} {share:.1%}" for what, share in means.items())
        + f" (goal: {goal:.0%}); {len(values['replayed'])} lines replayed, {replayed:.0f} bytes each",
        flush=True,
    )
    lost = means["ranking"] - means["reaching"]
    return bool(means["ranking"] >= goal and lost <= MOST_LOST_AT_GATE and replayed <= MOST_REPLAYED_BYTES)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("data", type=Path, help="locomo10.json")
    parser.add_argument("--store", choices=["json", "rocksdb"], default="json")
    parser.add_argument("--part", choices=PARTS, help="measure, and judge by, those conversations alone")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="replay only every Nth line")
    parser.add_argument("--embeddings", metavar="URL", help=f"rank by meaning too, with {MODEL} at this base URL")
    parser.add_argument("--vectors", type=Path, default=":memory:", help="a file that keeps vectors between runs")
    parser.add_argument("--mem0", type=Path, metavar="PYTHON", help="one that has mem0ai; it needs --embeddings")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        url = None
        if arguments.embeddings:
            url = stack.enter_context(serving(VectorCache(arguments.embeddings, arguments.vectors)))
        verdicts = [report(arguments, url, name) for name in ([arguments.part] if arguments.part else PARTS)]
    return 0 if verdicts[-1] else 1


if __name__ == "__main__":
    sys.exit(main())
