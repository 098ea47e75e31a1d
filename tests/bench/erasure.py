#!/usr/bin/env python3
"""Measures another user's slowest turn after a deletion, and during a retention sweep, in stores of two sizes.

Each figure is the median over several rounds of the slowest turn in a window, which must be long enough for the erased
text to leave the store's files and its search index. Exits 1 if it has not, or if ten times the messages make the
slowest turn more than twice as slow.
"""

import contextlib
import datetime
import itertools
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from driver import Json, argument_parser, prose
from scripted import config_for, start_server

# isort: split
from harness import Bot, Program
from harness.confab_routes import Chat, ok
from harness.files import holders
from harness.postgres import Postgres
from harness.serving import Serving

GOAL = 2
PER_CONVERSATION = 20
OLDEST_DAYS = 400
EVENTS = ("nothing", "a deletion", "a sweep")


def conversations(messages: int) -> Iterator[list[Json]]:
    texts = [prose(seed, 300) for seed in range(2000)]
    for first in range(0, messages, PER_CONVERSATION):
        numbers = range(first, first + PER_CONVERSATION)
        yield [{"role": ("user", "assistant")[n % 2], "content": f"{texts[n % 1999]} w{n}x"} for n in numbers]


def mark(kind: str, number: int) -> str:
    """A word that can be found in the index's file, which leaves out the start that it shares with the word before."""
    return f"zq{number}{kind}xjkvbwp{number}{kind}"


class Site:
    """A served store of one size."""

    def __init__(self, program: Program, config: Json, messages: int, rounds: int) -> None:
        self.bot = Bot(program, program.folder / f"m{messages}.yaml", config | {"name": "bot"})
        self.store, self.turns = config["store"]["type"], itertools.count()
        if self.store != "memory":
            self.import_history(messages, rounds)
        self.serving = self.serve()
        if self.store == "memory":
            for items in conversations(messages):
                ok(self.serving.client("crowd").post("/v1/conversations", {"items": items}))

    def import_history(self, messages: int, rounds: int) -> None:
        log = self.bot.folder / "log.jsonl"
        with log.open("w") as lines:
            for number, said in enumerate(conversations(messages)):
                print(
                    json.dumps({"user": f"u{number // 10}", "conversation": f"c{number}", "messages": said}), file=lines
                )
            for number in range(rounds):
                then = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=OLDEST_DAYS - 2 * number + 1)
                old = [{"role": "user", "content": mark("old", number), "time": then.isoformat()}]
                print(json.dumps({"user": "ana", "conversation": f"old{number}", "messages": old}), file=lines)
        self.bot.run("history import", log, code=0, timeout=3600)
        self.bot.run("history search", "w1x", code=0, timeout=3600)

    def serve(self) -> Serving:
        return Serving(self.bot, flags=["--requests-per-minute", "1000000"])

    def slowest_turn(self, seconds: float, event: Callable[[], object]) -> float:
        client, slowest = self.serving.client("ben"), 0.0
        Chat(client, "warm-up").say("Hello")
        event()
        end = time.perf_counter() + seconds
        while (start := time.perf_counter()) < end:
            Chat(client, f"t{next(self.turns) // 10}").say("Hello")
            slowest = max(slowest, time.perf_counter() - start)
            time.sleep(0.02)
        return slowest

    def holds(self, word: str) -> bool:
        return "path" in self.bot.config["store"] and bool(holders(self.bot.store_folder, word[6:]))

    def measure(self, event: str, number: int, seconds: float) -> float:
        if event == "nothing":
            return self.slowest_turn(seconds, lambda: None)
        if self.store != "memory":
            # A server pauses after each scrub.
            self.serving.stop()
            self.serving = self.serve()
        ana = self.serving.client("ana")
        if event == "a deletion":
            word, doomed = mark("new", number), Chat(ana, f"new{number}")
            doomed.say(word)
            ok(ana.get(f"/confab/bots/bot/search?q={word}"))
            slowest = self.slowest_turn(seconds, lambda: ok(doomed.delete()))
        else:
            word, doomed = mark("old", number), Chat(ana, f"old{number}")
            self.bot.config["retention"] = f"{OLDEST_DAYS - 2 * number}d"
            self.bot.save()
            slowest = self.slowest_turn(seconds, self.serving.reload)
        if doomed.get("/turns").status != 404 or self.holds(word):
            sys.exit(f"{seconds} s after {event}, its text is still in the {self.store} store; raise --seconds")
        return slowest


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--store", choices=["rocksdb", "json", "memory", "postgres"], default="rocksdb")
    parser.add_argument("--messages", type=int, default=300_000, help="in the large store; the small one has a tenth")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=20, help="of each window")
    parser.add_argument("--only", choices=EVENTS, help="measure this event alone")
    arguments = parser.parse_args()
    sizes = (arguments.messages // 10, arguments.messages)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="confab-erasure-")))
        server = stack.enter_context(contextlib.closing(start_server()))
        program = stack.enter_context(contextlib.closing(Program(folder, closed_port=1)))
        program.executable = arguments.program.resolve()
        sites = []
        for size in sizes:
            store: Json = {"type": arguments.store}
            if arguments.store == "postgres":
                store = stack.enter_context(contextlib.closing(Postgres(fsync="on"))).store()
            elif arguments.store != "memory":
                store["path"] = f"m{size}"
            sites.append(Site(program, config_for(server, []) | {"store": store}, size, arguments.rounds))

        worst = 0.0
        for event in [arguments.only] if arguments.only else EVENTS:
            rounds = [[site.measure(event, n, arguments.seconds) for site in sites] for n in range(arguments.rounds)]
            small, large = (statistics.median(times) for times in zip(*rounds, strict=True))
            print(
                f"the slowest turn after {event}: {small * 1000:.0f} ms among {sizes[0]:,} messages, "
                f"{large * 1000:.0f} ms among {sizes[1]:,}; ratio {large / small:.2f}",
                flush=True,
            )
            worst = max(worst, 0 if event == "nothing" else large / small)
    print(f"worst ratio {worst:.2f} (goal: at most {GOAL})")
    return 0 if worst <= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
