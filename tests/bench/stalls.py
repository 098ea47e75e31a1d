"""How long one user's huge message or reply holds up another's turns, through `confab serve` on RocksDB.

The other user sends small messages, one after another, to a model that answers at once. Their slowest turn during the
huge turn, and during the turn after it, is compared with their median turn before both. `CPU` is the most that the
bot's thread ran within any one of their turns: the rest is waiting, for the disk or for a core.
"""

import contextlib
import functools
import itertools
import json
import re
import socket
import statistics
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from driver import Json, argument_parser, prose
from served import LAST, NOT_FOUND, PIECE, Server, chunk, serving

GOAL = 25
MESSAGE_BYTES, REPLY_BYTES = 15_000_000, 5_000_000
CHUNK_BYTES = {"small-chunks": 20, "large-chunks": 1_000_000}
LOADS = ["message", *CHUNK_BYTES]
ROUTES = ["responses", "chat", "page"]
USUAL_TURNS = 200
ASKS_FOR = "Reply in "
LAST_WORDS = "That is all."


@functools.cache
def long_text(size: int, language: str) -> str:
    """Paragraphs in which one word in twenty is a number, so that an index has many different words."""
    paragraphs = [prose(seed, 400) for seed in range(500)]
    if language == "russian":
        cyrillic = {ord("a") + at: 0x430 + at for at in range(26)}
        paragraphs = [paragraph[:220].translate(cyrillic) for paragraph in paragraphs]
    numbered = (f"{words} {at} {at * 7} {at * 31}\n\n" for at, words in enumerate(itertools.cycle(paragraphs)))
    whole = "".join(itertools.islice(numbered, size // 380)).encode()
    return whole[: size - len(LAST_WORDS)].decode(errors="ignore") + LAST_WORDS


def to_json(value: Json) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()


class Model:
    """Answers at once, from bytes made beforehand, so that it never holds up the harness's other threads."""

    def __init__(self, language: str, loads: list[str]) -> None:
        self.small = self.stream([PIECE])
        self.large = {}
        for load in set(loads) & set(CHUNK_BYTES):
            text, size = long_text(REPLY_BYTES, language), CHUNK_BYTES[load]
            deltas = ({"content": text[at : at + size]} for at in range(0, len(text), size))
            events = [b"data: %s\n\n" % to_json({"choices": [{"index": 0, "delta": delta}]}) for delta in deltas]
            self.large[(ASKS_FOR + load).encode()] = self.stream(events)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    @staticmethod
    def stream(events: list[bytes]) -> bytes:
        head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
        return b"".join([head, *map(chunk, [*events, LAST, b""])])

    def accept(self) -> None:
        while True:
            threading.Thread(target=self.answer, args=[self.listener.accept()[0]], daemon=True).start()

    def answer(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as lines, contextlib.suppress(ConnectionError):
            while head := b"".join(itertools.takewhile(bytes.strip, lines)):
                length = re.search(rb"(?i)content-length: (\d+)", head)
                last = lines.read(int(length[1]) if length else 0).rpartition(b'"role"')[2]
                reply = next((large for ask, large in self.large.items() if ask in last), self.small)
                connection.sendall(reply if head.startswith(b"POST ") else NOT_FOUND)


def request(path: str, body: Json) -> bytes:
    data = to_json(body)
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept: text/event-stream\r\nConnection: close\r\n"
    return f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data


def exchange(server: Server, sent: bytes) -> list[bytes]:
    with socket.create_connection(("127.0.0.1", server.port), timeout=300) as connection:
        connection.sendall(sent)
        return list(iter(lambda: connection.recv(256 * 1024), b""))


def check(answer: list[bytes], fewest_bytes: int = 0) -> None:
    whole = b"".join(answer)
    is_complete = re.search(rb'response\.completed|"finish_reason":"stop"|"outcome":{[^{]*"completed"', whole)
    assert is_complete and len(whole) > fewest_bytes, whole[-1000:]


def two_turns(server: Server, route: str, text: str, reply: str) -> list[bytes]:
    """The requests for a turn that gets `reply` to `text`, and for the next."""
    texts = [text, "What did the old men say of the harbour?"]
    if route == "page":
        return [request("/confab/bots/bot/conversations/huge/messages?markdown=true", {"text": one}) for one in texts]
    common = {"model": "bot", "stream": True}
    if route == "chat":
        said = zip(["user", "assistant", "user"], [text, reply, texts[1]], strict=True)
        chat = [{"role": role, "content": content} for role, content in said]
        return [request("/v1/chat/completions", common | {"messages": chat[:count]}) for count in (1, 3)]
    made = json.loads(b"".join(exchange(server, request("/v1/conversations", {}))).partition(b"\r\n\r\n")[2])
    return [request("/v1/responses", common | {"conversation": made["id"], "input": one}) for one in texts]


class Turn(NamedTuple):
    ms: float
    cpu_ms: float


class OtherUser:
    def __init__(self, server: Server) -> None:
        self.server, self.count = server, itertools.count()

    def cpu_ms(self) -> float:
        return int(Path(f"/proc/{self.server.pid}/task/{self.server.pid}/schedstat").read_text().split()[0]) / 1e6

    def turn(self) -> Turn:
        body = {"model": "bot", "stream": True, "user": "other", "input": f"Hello, {next(self.count)}."}
        sent, cpu, start = request("/v1/responses", body), self.cpu_ms(), time.perf_counter()
        answer = exchange(self.server, sent)
        turn = Turn(1000 * (time.perf_counter() - start), self.cpu_ms() - cpu)
        check(answer)
        return turn

    def turns_during(self, work: Callable[[], list[bytes]], fewest_bytes: int) -> list[Turn]:
        """Goes on for a while after it, since indexing and the disk's tidying follow."""
        turns = []
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(work)
            while not answer.done():
                turns.append(self.turn())
        turns += [self.turn() for _ in range(50)]
        check(answer.result(), fewest_bytes)
        return turns


def measure(server: Server, name: str, route: str, load: str, language: str) -> bool:
    is_reply = load in CHUNK_BYTES
    text = ASKS_FOR + load if is_reply else long_text(MESSAGE_BYTES, language)
    requests = two_turns(server, route, text, long_text(REPLY_BYTES, language) if is_reply else "some words")
    other = OtherUser(server)
    usual = statistics.median(other.turn().ms for _ in range(USUAL_TURNS))
    line, worst = f"{name:32} usual {usual:4.1f} ms", 0.0
    for when, sent, size in zip(["during", "after"], requests, [REPLY_BYTES * is_reply, 0], strict=True):
        turns = other.turns_during(functools.partial(exchange, server, sent), size)
        slowest, busiest = max(turn.ms for turn in turns), max(turn.cpu_ms for turn in turns)
        line += f"; {when} {slowest:4.0f} ms, {slowest / usual:5.1f} times, CPU {busiest:4.0f} ms"
        worst = max(worst, slowest / usual)
    print(line, flush=True)
    return worst <= GOAL


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--routes", nargs="+", choices=ROUTES, default=ROUTES)
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=LOADS)
    parser.add_argument("--plugins", nargs="+", choices=["none", "memory"], default=["none", "memory"])
    parser.add_argument("--language", choices=["english", "russian"], default="english")
    parser.add_argument("--max-context", type=int, default=128_000)
    arguments = parser.parse_args()
    model, met = Model(arguments.language, arguments.loads), []
    for plugin, route, load in itertools.product(arguments.plugins, arguments.routes, arguments.loads):
        config = {"plugins": [] if plugin == "none" else [plugin]}
        with serving(arguments.program, model.port, config, arguments.max_context) as server:
            met.append(measure(server, f"{route}, {load}, {plugin}", route, load, arguments.language))
    print(f"{sum(met)} of {len(met)} are within {GOAL} times the usual")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
