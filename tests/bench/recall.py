#!/usr/bin/env python3
"""Measures how much of a question's evidence is within the first 4,000 bytes that `history search --any` finds.

It takes `locomo10.json` of LoCoMo (Maharana and others, 2024), which is CC BY-NC and so not in this repository.
That is a list of ten objects, each with `conversation` and `qa`.
The ranking was tuned on conversations 0 to 4. Exits 1 if 5 to 9 miss the goal.

Each chat is imported as one conversation, with its dates but without speakers' names or captions. Each question of
categories 1 to 4 is asked with `--limit 60`, and whole messages count. The figures in docs/performance.md are for the
2024 release, `locomo10.zip`, with its ten files joined in order.
"""

import contextlib
import json
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from driver import Json, argument_parser, write_bot

GOAL = 0.85
BUDGET_BYTES = 4000
HITS = 60
PARTS = {"tuning": range(5), "held-out": range(5, 10)}


class Turn(NamedTuple):
    label: str
    role: str
    text: str
    time: str


def turns_of(conversation: Json) -> Iterator[Turn]:
    """The text alone, without speakers' names or captions, at the time when its session began."""
    for session in (key for key in conversation if re.fullmatch(r"session_\d+", key)):
        began = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in conversation[session]:
            role = "user" if turn["speaker"] == conversation["speaker_a"] else "assistant"
            yield Turn(turn["dia_id"], role, turn["text"], began.isoformat())


def questions_of(sample: Json, turns: list[Turn]) -> Iterator[tuple[str, set[str]]]:
    """With the labels of their evidence. Category 5 has the questions that cannot be answered."""
    labels = {turn.label for turn in turns}
    for question in sample["qa"]:
        evidence = labels.intersection(re.findall(r"D\d+:\d+", " ".join(question["evidence"])))
        if question["category"] <= 4 and evidence:
            yield question["question"], evidence


def share_found(hits: list[Turn], evidence: set[str]) -> float:
    used = found = 0
    for hit in hits:
        used += len(hit.text.encode())
        if used > BUDGET_BYTES:
            break
        found += hit.label in evidence
    return found / len(evidence)


def plain_bm25(turns: list[Turn], questions: list[str]) -> Iterator[list[Turn]]:
    """SQLite's, with Porter's stemmer."""
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE turns USING fts5(text, tokenize = 'porter unicode61')")
        database.executemany("INSERT INTO turns (rowid, text) VALUES (?, ?)", enumerate(turn.text for turn in turns))
        for question in questions:
            words = " OR ".join(f'"{word}"' for word in sorted(set(re.findall(r"\w+", question.lower()))))
            rows = database.execute("SELECT rowid FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT ?", (words, HITS))
            yield [turns[row] for (row,) in rows]


def confab(program: Path, bot: Path, turns: list[Turn], questions: list[str]) -> Iterator[list[Turn]]:
    def history(command: str, *arguments: str, stdin: str = "") -> list[Json]:
        line: list[str | Path] = [program, "history", command, bot, *arguments]
        output = subprocess.run(line, input=stdin, capture_output=True, text=True, check=True).stdout
        return [json.loads(each) for each in output.split("\n") if each.startswith("{")]

    messages = [{"role": turn.role, "content": turn.text, "time": turn.time} for turn in turns]
    history("import", "-", stdin=json.dumps({"conversation": "default", "messages": messages}))
    numbers = [record["seq"] for record in history("show", "--json") if "role" in record]
    by_number = dict(zip(numbers, turns, strict=True))
    for question in questions:
        hits = history("search", "--any", "--json", "--limit", str(HITS), "--", question)
        yield [by_number[hit["seq"]] for hit in hits]


def measure(program: Path, store: str, sample: Json) -> list[tuple[float, float]]:
    """For each question, the shares that confab and plain BM25 find."""
    turns = list(turns_of(sample["conversation"]))
    questions, evidence = map(list, zip(*questions_of(sample, turns), strict=True))
    model = {"provider": "openai-chat", "url": "http://127.0.0.1:1/v1", "model": "unused", "max_context": 8192}
    with tempfile.TemporaryDirectory(prefix="confab-recall-") as folder:
        bot = write_bot(Path(folder), "recall", {"models": {"main": model}}, store)
        answers = zip(confab(program, bot, turns, questions), plain_bm25(turns, questions), evidence, strict=True)
        return [(share_found(ours, wanted), share_found(plain, wanted)) for ours, plain, wanted in answers]


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("data", type=Path, help="locomo10.json")
    parser.add_argument("--store", choices=["json", "rocksdb"], default="json")
    parser.add_argument("--tuning", action="store_true", help="measure, and judge by, conversations 0 to 4 alone")
    arguments = parser.parse_args()
    samples, found = json.loads(arguments.data.read_text()), 0.0
    for name in ["tuning"] if arguments.tuning else PARTS:
        part = PARTS[name]
        shares = [pair for at in part for pair in measure(arguments.program.resolve(), arguments.store, samples[at])]
        found, plain = map(statistics.mean, zip(*shares, strict=True))
        print(
            f"conversations {part[0]} to {part[-1]} ({name}), {len(shares)} questions: "
            f"confab {found:.1%}, plain BM25 {plain:.1%} (goal: {GOAL:.0%})",
            flush=True,
        )
    return 0 if found >= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
