"""What a scripted server can be told to answer, in no provider's dialect."""

import enum
import json
import threading
from dataclasses import dataclass, field

from .waiting import wait_until


class Fault(enum.Enum):
    CUT = "closes the connection at this point"
    STALL = "says no more, until the client hangs up"


CUT, STALL = Fault.CUT, Fault.STALL


class Gate:
    """Holds a reply at this point until `release()`. Several replies may share one."""

    def __init__(self):
        self.released = threading.Event()
        self.arrivals = []

    def wait_until_reached(self, replies=1):
        wait_until(lambda: len(self.arrivals) >= replies, f"{replies} replies to reach the gate")

    def release(self):
        self.released.set()


@dataclass
class Call:
    """A tool call. A string as `arguments` is sent as it is; the server makes up an `id`; `extra` adds fields."""

    name: str
    arguments: dict | str = field(default_factory=dict)
    id: str | None = None
    extra: dict = field(default_factory=dict)


@dataclass
class Reasoning:
    text: str
    key: str = "reasoning_content"


class Reply:
    """A well-formed streamed reply: `Reply("Hel", gate, "lo", Call("now"))`.

    Each piece is text, a `Call`, `Reasoning`, a `Gate`, `CUT`, `STALL`, or bytes to put in the stream as they are.
    `finish` and `usage` (a dict, or False for none) replace what the server would say by itself.
    """

    def __init__(self, *pieces, finish=None, usage=None):
        self.pieces, self.finish, self.usage = pieces, finish, usage


class Raw:
    """A response whose body is exactly these pieces of bytes, each one HTTP chunk, or `Gate`, `CUT` and `STALL`.

    With `status=None` there is no HTTP framing at all: `Raw(CUT, status=None)` hangs up without a word.
    """

    def __init__(self, *pieces, status=200, headers=None):
        self.pieces, self.status = pieces, status
        self.headers = {"Content-Type": "text/event-stream"} | (headers or {})


@dataclass
class HttpError:
    """An error in the dialect's form, unless `body` (JSON, or bytes) replaces it.

    It asks for a retry at once, which keeps tests quick, unless `headers` is given.
    """

    status: int
    message: str = "scripted failure"
    code: str | int | None = None
    type: str | None = None
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "0"})
    body: object = None


def sse(*events):
    """Server-sent events as bytes. A string is the data as it is; anything else is written as JSON."""
    data = (event if isinstance(event, str) else json.dumps(event, ensure_ascii=False) for event in events)
    return "".join(f"data: {text}\n\n" for text in data).encode()
