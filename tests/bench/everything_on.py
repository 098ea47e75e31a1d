#!/usr/bin/env python3
"""Measures CPU a turn with recall, summaries, routing, a budget and tracing on, at 1,000 and 1,000,000 messages.

Exits 1 if the larger history costs over 1.5 times as much, or if a planted fact is not recalled.

The messages are one person's, five minutes apart in conversations of 200, and are made of search.py's fillers. Two
`confab batch` processes take the same turns alternately. Of ten turns, four ask about the past, one follows up, three
tell something and two are small talk. Both windows are filled first, and summaries keep them equally full. The sizes
are those in the middle of the timed turns. CPU is that of all threads, with what follows a turn in the background.
"""

import contextlib
import http.server
import itertools
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from driver import Json, argument_parser, talk, write_bot
from recall_time import FACTS, questions
from search import filler
from steady import cpu_seconds

GOAL = 1.5
SMALL = 1_000
CONVERSATION_SIZE = 200
FILLING_TURNS, TIMED_TURNS = 100, 300
SECONDS_APART = 300
PLANTED = FACTS[1:]
SMALL_TALK = ["Thanks!", "Good morning.", "OK, great.", "Hello again", "Thank you, that helps."]
FOLLOW_UPS = ["And when was that?", "Why?", "Tell me more about it."]


class Services(http.server.BaseHTTPRequestHandler):
    """The models and the collector. A path starts with the history's size, so that both bots get the same replies."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    replies: ClassVar[dict[str, Iterator[str]]] = {}
    requests: ClassVar[dict[str, list[bytes]]] = {}

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        request, body = self.rfile.read(int(self.headers["Content-Length"])), ""
        service = "/".join(self.path.split("/")[1:3])
        self.requests[service].append(request)
        if service in self.replies:
            choice = {"index": 0, "delta": {"content": next(self.replies[service])}, "finish_reason": "stop"}
            usage = {"prompt_tokens": len(request) // 4, "completion_tokens": 100}
            body = f"data: {json.dumps({'choices': [choice], 'usage': usage})}\n\ndata: [DONE]\n\n"
        head = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(body)}\r\n\r\n"
        self.wfile.write((head + body).encode())


def texts(seed: str, fewest: int, most: int) -> Iterator[str]:
    """Each has between so many sentences."""
    chooser = random.Random(seed)
    sentences = filler(chooser)
    while True:
        yield ". ".join(itertools.islice(sentences, chooser.randint(fewest, most))) + "."


def turns(seed: str) -> Iterator[str]:
    chooser, asked, told = random.Random(seed), questions(seed), texts(seed, 1, 3)
    kinds = [asked, itertools.cycle(FOLLOW_UPS), told, itertools.cycle(SMALL_TALK)]
    while True:
        yield next(chooser.choices(kinds, [4, 1, 3, 2])[0])


def write_log(path: Path, messages: int) -> None:
    """The facts are planted in the oldest fifth."""
    places = random.Random(1).sample(range(0, messages // 5, 2), len(PLANTED))
    planted = dict(zip(places, (fact for fact, _ in PLANTED), strict=True))
    said, now = texts("past", 1, 3), time.time()

    def message(number: int) -> Json:
        role, at = ("user", "assistant")[number % 2], int(now - (messages - number) * SECONDS_APART)
        return {"role": role, "content": planted.get(number) or next(said), "time": at}

    with path.open("w") as log:
        for first in range(0, messages, CONVERSATION_SIZE):
            numbers = range(first, min(first + CONVERSATION_SIZE, messages))
            print(json.dumps({"conversation": f"c{first:07}", "messages": list(map(message, numbers))}), file=log)


def config_for(port: int, size: int) -> Json:
    def model(name: str, service: str) -> Json:
        url = f"http://127.0.0.1:{port}/{size}/{service}"
        limits = {"max_context": 32_000, "price": {"input": 1, "output": 5}}
        return {"provider": "openai-chat", "url": url, "model": name} | limits

    return {
        "name": "assistant",
        "system": "You are a friendly assistant.",
        "models": {name: model(name, "turns") for name in ("quick", "strong")} | {"scribe": model("s", "summaries")},
        "tracing": {"url": f"http://127.0.0.1:{port}/{size}/spans"},
        "plugins": [
            "memory",
            {"summarize": {"model": "scribe"}},
            {"route": {"rules": [{"matches": "(?i)why|more", "model": "strong"}, {"model": "quick"}]}},
            {"budget": {"limits": [{"money": 10**6, "per": "month"}, {"tokens": 10**12, "per": "day", "for": "user"}]}},
        ],
    }


def keep_store(program: Path, folder: Path, size: int) -> Path:
    """The store of that size in `folder`, which is made unless it is there. Its search index is brought up to date."""
    store, bot = folder / str(size), write_bot(folder, str(size), config_for(1, size))
    if not (folder / f"{size}.whole").exists():
        shutil.rmtree(store, ignore_errors=True)
        write_log(log := folder / "log.jsonl", size - 2 * FILLING_TURNS - TIMED_TURNS)
        subprocess.run([program, "history", "import", bot, log], capture_output=True, check=True)
        log.unlink()
        (folder / f"{size}.whole").touch()
    subprocess.run([program, "index", bot], capture_output=True, check=True)
    return store


def measure(program: Path, stores: dict[int, Path], port: int, seed: str) -> tuple[float, bool]:
    """The ratio, and whether all facts were recalled. It works on copies of the stores."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="confab-everything-on-")))
        bots = {}
        for size, store in stores.items():
            shutil.copytree(store, folder / str(size))
            Services.replies[f"{size}/turns"] = texts(f"replies {seed}", 2, 8)
            Services.replies[f"{size}/summaries"] = texts(f"summaries {seed}", 25, 25)
            Services.requests |= {f"{size}/{service}": [] for service in ("turns", "summaries", "spans")}
            bots[size] = stack.enter_context(talk(program, write_bot(folder, str(size), config_for(port, size))))
        script = turns(seed)

        def take(count: int) -> list[float]:
            for requests in Services.requests.values():
                requests.clear()
            before = [cpu_seconds(bot) for bot in bots.values()]
            for text in itertools.islice(script, count):
                for bot in bots.values():
                    bot.say(text)
            return [(cpu_seconds(bot) - was) * 1000 / count for bot, was in zip(bots.values(), before, strict=True)]

        take(FILLING_TURNS)
        cpu, has_recalled = take(TIMED_TURNS), True
        for (size, bot), spent in zip(bots.items(), cpu, strict=True):
            sent, summaries, spans = (Services.requests[f"{size}/{name}"] for name in ("turns", "summaries", "spans"))
            line = (
                f"{size:>9,} messages: {spent:.2f} ms of CPU a turn; requests of "
                f"{statistics.mean(map(len, sent)) / 1000:.0f} kB, {len(summaries)} summaries, "
                f"{sum(map(len, spans)) / 1000:.0f} kB of spans"
            )
            found = 0
            for fact, question in PLANTED:
                bot.say(question)
                found += fact.encode() in sent[-1]
            print(f"{line}; {found} of {len(PLANTED)} facts recalled", flush=True)
            has_recalled = has_recalled and found == len(PLANTED)
    return cpu[1] / cpu[0], has_recalled


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000, help="in the larger history")
    parser.add_argument("--rounds", type=int, default=3, help="each with other turns")
    parser.add_argument("--keep", type=Path, help="a folder in which the stores are kept for the next run")
    arguments = parser.parse_args()
    if arguments.messages <= SMALL:
        parser.error(f"--messages must be over {SMALL}")
    with contextlib.ExitStack() as stack:
        folder = arguments.keep or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="confab-histories-")))
        folder.mkdir(parents=True, exist_ok=True)
        program = arguments.program.resolve()
        stores = {size: keep_store(program, folder, size) for size in (SMALL, arguments.messages)}
        server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Services))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rounds = [measure(program, stores, server.server_port, str(seed)) for seed in range(arguments.rounds)]
    ratio = statistics.median(each for each, _ in rounds)
    print(f"ratio {ratio:.2f}, the median of {len(rounds)} (goal: at most {GOAL})")
    return 0 if ratio <= GOAL and all(has_recalled for _, has_recalled in rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
