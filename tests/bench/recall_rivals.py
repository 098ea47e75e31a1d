"""What recall is compared with. Each gives the best turns for each question."""

import contextlib
import json
import re
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from recall_data import HITS, Turn


def plain_bm25(turns: list[Turn], questions: list[str]) -> Iterator[list[Turn]]:
    """SQLite's, with Porter's stemmer."""
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE turns USING fts5(text, tokenize = 'porter unicode61')")
        database.executemany("INSERT INTO turns (rowid, text) VALUES (?, ?)", enumerate(turn.text for turn in turns))
        for question in questions:
            words = " OR ".join(f'"{word}"' for word in sorted(set(re.findall(r"\w+", question.lower()))))
            rows = database.execute("SELECT rowid FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT ?", (words, HITS))
            yield [turns[row] for (row,) in rows]


def mem0(python: Path, url: str, model: str, turns: list[Turn], questions: list[str]) -> Iterator[list[Turn]]:
    task = {"url": url, "model": model, "hits": HITS, "questions": questions}
    messages = [{"role": turn.role, "content": turn.text} for turn in turns]
    with tempfile.TemporaryDirectory(prefix="confab-mem0-") as folder:
        output = subprocess.run(
            [python, "-P", Path(__file__).with_name("recall_mem0.py")],
            input=json.dumps(task | {"messages": messages}),
            env={"HOME": folder, "MEM0_DIR": folder, "MEM0_TELEMETRY": "False", "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout
    return ([turns[at] for at in hits] for hits in json.loads(output))
