"""What the benchmarks of `confab serve` share: the server, a model that streams, and clients."""

import asyncio
import contextlib
import itertools
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from driver import Json, prose, write_bot

HISTORY, MESSAGE_CHARACTERS = 40, 200
PIECES, SECONDS_A_PIECE = 20, 0.05
PIECE = b'data: {"choices":[{"index":0,"delta":{"content":"some words"}}]}\n\n'
LAST = b'data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'
NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


async def read_sized(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"(?i)content-length: (\d+)", head)
    return head, await reader.readexactly(int(length[1]) if length else 0)


class Model:
    """Sends a first piece at once, then awaits `pause` before each further one."""

    def __init__(self) -> None:
        self.pause: Callable[[int], Awaitable[object]] = lambda _piece: asyncio.sleep(SECONDS_A_PIECE)
        self.fewest_messages = sys.maxsize

    async def listen(self) -> int:
        """Gives its port."""
        server = await asyncio.start_server(self.answer, "127.0.0.1", 0, backlog=4096)
        return int(server.sockets[0].getsockname()[1])

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head, body = await read_sized(reader)
                if not head.startswith(b"POST "):
                    writer.write(NOT_FOUND)
                    continue
                writer.write(
                    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
                    + chunk(PIECE)
                )
                self.fewest_messages = min(self.fewest_messages, body.count(b'"role"'))
                for piece in range(1, PIECES):
                    await self.pause(piece)
                    writer.write(chunk(PIECE))
                writer.write(chunk(LAST) + chunk(b""))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer

    @classmethod
    async def to(cls, port: int) -> "Connection":
        return cls(*await asyncio.open_connection("127.0.0.1", port, limit=2**20))

    def send(self, path: str, body: Json) -> None:
        data = json.dumps(body).encode()
        self.writer.write(
            f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data
        )

    async def post(self, path: str, body: Json) -> Json:
        self.send(path, body)
        head, answer = await read_sized(self.reader)
        assert head.startswith(b"HTTP/1.1 200"), answer
        result: Json = json.loads(answer)
        return result

    async def first_token(self, conversation: str) -> float:
        """Sends a message, and gives the seconds until its first token."""
        body = {"model": "bot", "conversation": conversation, "input": "And then?", "stream": True}
        start = time.perf_counter()
        self.send("/v1/responses", body)
        await self.reader.readuntil(b"some words")
        return time.perf_counter() - start

    async def rest(self) -> None:
        events = await self.reader.readuntil(b"\r\n0\r\n\r\n")
        assert b"response.completed" in events or b"[DONE]" in events, events[-500:]


async def make_conversations(port: int, count: int) -> list[str]:
    seeds = itertools.count()

    def items() -> Json:
        roles = ["user", "assistant"] * (HISTORY // 4)
        return {"items": [{"role": role, "content": prose(next(seeds), MESSAGE_CHARACTERS)} for role in roles]}

    async def make_some(share: int) -> list[str]:
        connection, made = await Connection.to(port), []
        for _ in range(share):
            made.append((await connection.post("/v1/conversations", items()))["id"])
            await connection.post(f"/v1/conversations/{made[-1]}/items", items())
        connection.writer.close()
        return made

    shares = await asyncio.gather(*(make_some(len(range(at, count, 50))) for at in range(50)))
    return [conversation for share in shares for conversation in share]


class Server(NamedTuple):
    pid: int
    port: int

    def peak_mib(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


@contextlib.contextmanager
def serving(program: Path, model_port: int, config: Json | None = None, max_context: int = 32768) -> Iterator[Server]:
    """Serves the bot `bot`, on a new RocksDB store, to anyone on loopback."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    url = f"http://127.0.0.1:{model_port}/v1"
    entry = {"provider": "openai-chat", "url": url, "model": "m", "max_context": max_context}
    flags = ["--listen", "127.0.0.1:0", "--no-auth", "--requests-per-minute", "10000000"]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        bot = write_bot(Path(folder), "bot", {"models": {"main": entry}} | (config or {}))
        command = [str(program.resolve()), "serve", str(bot), *flags]
        with subprocess.Popen(command, env={}, stdout=subprocess.PIPE, stderr=log) as process:
            try:
                assert process.stdout
                address = process.stdout.readline()
                assert address, Path(log.name).read_text()
                yield Server(process.pid, int(address.rsplit(b":", 1)[1]))
            finally:
                process.terminate()
