#!/usr/bin/env python3
"""Measures the time that recall adds to a turn, at 100,000 and 1,000,000 messages of one person.

Exits 1 if that is over 10 ms, or grows more than threefold, or if a planted fact is not recalled.

Two `confab batch` processes, with `recall: false` and `recall: true`, take the same turns alternately, against a model
that answers at once. Their windows of 64,000 tokens are filled first. A stored message is one to three of search.py's
fillers, and a question has two to six words of the same frequencies. The smaller history is measured once more beside
the larger, which is another person's.
"""

import contextlib
import http.server
import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from driver import Json, argument_parser, prose, talk
from search import filler

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from harness.postgres import Postgres

GOAL_MS, GOAL_RATIO = 10, 3
CONVERSATION_SIZE = 1000
FILLING_TURNS, TIMED_TURNS, TURNS_WHILE_INDEXING = 600, 300, 40
# Each of these two words is in one message of a hundred, and they meet only here.
PAIR = ("The violin is stowed in the kayak.", "Is my violin near my kayak?")
ANIMALS = ["wombat", "quokka", "axolotl", "narwhal", "pangolin", "okapi", "tapir", "ocelot", "kakapo"]
FACTS = [PAIR, *((f"The {one} is called Gustav.", f"What about the {one}, w3x and w40x?") for one in ANIMALS)]
RANKS = range(50_000)
WEIGHTS = list(itertools.accumulate(1 / (rank + 1) for rank in RANKS))


class Model(http.server.BaseHTTPRequestHandler):
    """It does not parse requests, which would take longer than the turns."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    last_request = b""

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        Model.last_request = self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"index": 0, "delta": {"content": prose(len(Model.last_request), 384)}, "finish_reason": "stop"}
        body = f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n"
        head = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(body)}\r\n\r\n"
        self.wfile.write((head + body).encode())


def write_log(path: Path, user: str, messages: int) -> None:
    """The facts are planted in the oldest fifth."""
    chooser = random.Random(1)
    planted = dict(zip(chooser.sample(range(messages // 5), len(FACTS)), (fact for fact, _ in FACTS), strict=True))
    texts, extras = filler(chooser), {0: " violin", 50: " kayak"}

    def message(number: int) -> Json:
        text = " ".join(itertools.islice(texts, chooser.randint(1, 3))) + extras.get(number % 100, "")
        return {"role": ("user", "assistant")[number % 2], "content": planted.get(number, text)}

    with path.open("w") as log:
        for first in range(0, messages, CONVERSATION_SIZE):
            said = [message(number) for number in range(first, first + CONVERSATION_SIZE)]
            print(json.dumps({"user": user, "conversation": f"c{first:07}", "messages": said}), file=log)


def questions(seed: str) -> Iterator[str]:
    chooser = random.Random(seed)
    while True:
        words = [f"w{rank}x" for rank in chooser.choices(RANKS, cum_weights=WEIGHTS, k=chooser.randint(2, 6))]
        yield f"What did I tell you about the {' '.join(words[1:])} and my {words[0]}?"


def timed(say: Callable[[str], Json], text: str) -> float:
    started = time.perf_counter()
    say(text)
    return (time.perf_counter() - started) * 1000


def spread(times: list[float]) -> tuple[float, float]:
    return statistics.median(times), statistics.quantiles(times, n=20)[-1]


class Site:
    def __init__(self, program: Path, folder: Path, port: int, store: Callable[[str], Json]) -> None:
        self.program, self.folder, self.on, self.off = program, folder, folder / "on.yaml", folder / "off.yaml"
        model = {"provider": "openai-chat", "url": f"http://127.0.0.1:{port}/v1", "model": "m", "max_context": 64_000}
        for bot in (self.on, self.off):
            config = {"models": {"main": model}, "plugins": [{"memory": {"recall": bot == self.on}}]}
            bot.write_text(json.dumps(config | {"store": store(bot.stem)}))

    def history(self, *arguments: str | Path) -> None:
        command = [self.program, "history", arguments[0], self.on, *arguments[1:]]
        subprocess.run(command, capture_output=True, check=True)

    def bring(self, user: str, messages: int) -> None:
        write_log(self.folder / "log.jsonl", user, messages)
        self.history("import", self.folder / "log.jsonl")
        with talk(self.program, self.on, user=user, conversation="first") as bot:
            first, *others = (
                timed(bot.say, text) for text in itertools.islice(questions("first"), TURNS_WHILE_INDEXING)
            )
        print(
            f"{messages:>9,} messages imported: the first turn takes {first:.0f} ms, and the next "
            f"{statistics.median(others):.0f} ms (at most {max(others):.0f}) while the index is built",
            flush=True,
        )
        self.history("search", "--user", user, "gnome")

    def measure(self, label: str, user: str) -> tuple[float, bool]:
        """The median time added, and whether all facts were recalled."""
        with (
            talk(self.program, self.off, user=user, conversation=label) as off,
            talk(self.program, self.on, user=user, conversation=label) as on,
        ):
            texts = itertools.islice(questions(label), FILLING_TURNS + TIMED_TURNS)
            pairs = [(timed(off.say, text), timed(on.say, text)) for text in texts][FILLING_TURNS:]
            found = 0
            for fact, question in FACTS:
                on.say(question)
                found += fact.encode() in Model.last_request
        without, within = (spread(list(times)) for times in zip(*pairs, strict=True))
        added = spread([slow - quick for quick, slow in pairs])
        print(
            f"{label}: recall adds {added[0]:.1f} ms (p95 {added[1]:.1f}); a turn takes {within[0]:.1f} ms with it and "
            f"{without[0]:.1f} without; {found} of {len(FACTS)} facts recalled",
            flush=True,
        )
        return added[0], found == len(FACTS)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--store", choices=["json", "rocksdb", "postgres"], default="rocksdb")
    parser.add_argument("--messages", type=int, default=1_000_000, help="in the larger history; 0 for none")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="confab-recall-time-")))
        server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Model))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        database = stack.enter_context(contextlib.closing(Postgres())) if arguments.store == "postgres" else None

        def store(name: str) -> Json:
            return dict(database.store()) if database else {"type": arguments.store, "path": name}

        site = Site(arguments.program.resolve(), folder, server.server_port, store)
        site.bring("ana", 100_000)
        small, is_met = site.measure("100,000", "ana")
        if arguments.messages:
            site.bring("bob", arguments.messages)
            large, has_found = site.measure(f"{arguments.messages:,}", "bob")
            site.measure("100,000 beside those", "ana")
            print(f"ratio {large / small:.2f} (goal: at most {GOAL_RATIO})")
            is_met = is_met and has_found and large <= GOAL_RATIO * small
    return 0 if is_met and small <= GOAL_MS else 1


if __name__ == "__main__":
    sys.exit(main())
