#!/usr/bin/env python3
"""Measures a turn of a chat that `serve --keep-chats` continues, by the chat's length and by the store's age.

The cost is the server's CPU time, on RocksDB, with a window of 8,000 tokens. Every other chat in the store begins with
the same two messages. Exits 1 if a turn costs over 1.5 times as much in the old store as in the new one, or if a long
chat's turn costs over 3 times as much as the same request with `store: false`.
"""

import argparse
import itertools
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import Bot, ModelServer, Program  # noqa: E402
from harness.api import assistant, user  # noqa: E402
from harness.chat_ui import Chat, keeping  # noqa: E402
from harness.files import cpu_nanoseconds
from harness.serving import Serving  # noqa: E402

AGE_GOAL = 1.5
LENGTH_GOAL = 3.0
NUMBERS = itertools.count()


def sentence() -> str:
    return f"This is message {next(NUMBERS):07}, about as long as a sentence or two that someone would type in a chat."


def new_chat(serving: Serving, exchanges: int) -> Chat:
    past = [each for _ in range(exchanges) for each in (user(sentence()), assistant(sentence()))]
    chat = Chat(serving.client(), [user("hi"), assistant("Hello!"), *past])
    chat.say(sentence())
    return chat


def cpu_ms(serving: Serving) -> float:
    return cpu_nanoseconds(serving.process.popen.pid) / 1e6


def cost(serving: Serving, exchanges: int, turns: int, store: bool = True) -> float:
    chat = new_chat(serving, exchanges)
    conversation, before = chat.conversation, cpu_ms(serving)
    for _ in range(turns):
        chat.say(sentence(), store=store)
        if store and chat.conversation != conversation:
            sys.exit("the chat was not recognized")
    return (cpu_ms(serving) - before) / turns


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chats", type=int, default=10_000, help="how many the old store has")
    parser.add_argument("--lengths", type=int, nargs="+", default=[10, 100, 1000], help="in exchanges")
    parser.add_argument("--turns", type=int, default=30, help="how many are measured in each chat")
    options = parser.parse_args()
    server = ModelServer()
    server.default = lambda _: sentence()
    model = {"provider": server.dialect.provider, "url": server.url, "model": "m", "max_context": 8000}
    config = {
        "name": "bot",
        "models": {"main": model | {"max_output": 512}},
        "store": {"type": "rocksdb", "path": "db"},
    }
    with tempfile.TemporaryDirectory() as folder:
        program = Program(Path(folder), server.port)
        try:
            serving = keeping(Bot(program, Path(folder) / "bot.yaml", config))
            unkept = [cost(serving, length, options.turns, store=False) for length in options.lengths]
            young = [cost(serving, length, options.turns) for length in options.lengths]
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(lambda _: new_chat(serving, 3), range(options.chats)))
            old = [cost(serving, length, options.turns) for length in options.lengths]
        finally:
            program.close()
            server.close()
    print(f"{'exchanges':>10}{'unkept ms':>12}{'kept ms':>10}{f'among {options.chats:,}':>16}")
    for row in zip(options.lengths, unkept, young, old, strict=True):
        print("{:>10}{:>12.1f}{:>10.1f}{:>16.1f}".format(*row))
    ages_well = all(late <= AGE_GOAL * early for early, late in zip(young, old, strict=True))
    return 0 if ages_well and young[-1] <= LENGTH_GOAL * unkept[-1] else 1


if __name__ == "__main__":
    sys.exit(main())
