"""A scripted gateway, written from the protocol's description alone, that is strict about what a client may do."""

import collections
import contextlib
import json
import threading
import types
import uuid
from dataclasses import dataclass, field

from .model_server import echo
from .script import CUT, STALL, Call, Gate
from .waiting import wait_until
from .websocket import Closed, Refused, WebSocketServer, connect

STREAM, CATALOG = "/vaktex/v1/stream", "/vaktex/v1/catalog"
PARTS = {
    "system": {"text": {"text"}},
    "user": {"text": {"text"}, "image": {"media_type", "data"}},
    "assistant": {"text": {"text"}, "tool_call": {"id", "name", "arguments"}},
    "tool": {"tool_result": {"id", "text"}},
}
TURN_FIELDS = {"type", "request_id", "provider", "model", "messages"}


@dataclass
class Session:
    """`received` has, for each connection, the types of the frames that came on it."""

    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    events: list = field(default_factory=list)
    received: list = field(default_factory=list)
    running: str | None = None
    socket: object = None
    is_live: bool = False


@dataclass
class Turn:
    frame: dict
    session: Session
    cancelled: bool = False

    @property
    def dialogue(self):
        return [
            (message["role"], "".join(part.get("text", "") for part in message["content"]))
            for message in self.frame["messages"]
        ]


def _renamed(value, names):
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        names.get(key, key): names.get(item, item) if key == "type" else _renamed(item, names)
        for key, item in value.items()
    }


class ScriptedGateway(WebSocketServer):
    """Answers each turn from the queue that `script` fills, and once that is empty from `default`.

    An answer is a list of steps, or a function from the `Turn` to one. A step is text, a `Call`, any other event as a
    dict, a `Gate`, `CUT` (the turn goes on without its client), `STALL` (until it is cancelled), or a function that is
    called with the `Turn`. Unless a step ended the turn, `turn.complete` follows. It can be `make_bot`'s `server`.

    `names`    what this gateway calls the assumed types and fields
    `catalog`  a list of models, or None for no catalog
    `replay`   a function from the events and `from_seq` to those that a resume gets
    """

    dialect = types.SimpleNamespace(provider="gateway")

    def __init__(self, tls=None, key=None, names=None, catalog=None):
        self.key, self.names, self.catalog = key, names or {}, catalog
        self.sessions, self.turns, self.upgrades, self.stated_windows = {}, [], [], {}
        self.default = lambda turn: [echo(turn.dialogue[-1][1])]
        self.replay = lambda events, from_seq: events[from_seq:]
        self.answers_pings, self.close_codes = True, []
        self._queue, self._lock = collections.deque(), threading.RLock()
        super().__init__(self._route, tls)
        self.url = f"{'wss' if tls else 'ws'}://127.0.0.1:{self.port}{STREAM}"

    def script(self, *answers):
        self._queue.extend(answers)

    def erase(self, session):
        with self._lock:
            del self.sessions[session.id]
            self._cut(session)

    def without_client(self, *texts):
        """A step that cuts the connection, and makes these events before the client can be back."""

        def step(turn):
            with self._lock:
                self._cut(turn.session)
                for text in texts:
                    self._emit(turn, {"type": "text.delta", "text": text})

        return step

    def wait_until_idle(self):
        wait_until(lambda: not any(turn.session.running for turn in self.turns), "the gateway's turns to end")

    def _route(self, upgrade):
        if upgrade.target != CATALOG:
            self.upgrades.append(upgrade)
        if self.key and upgrade.headers.get("Authorization") != f"Bearer {self.key}":
            return upgrade.respond(401, {"error": f"unknown key in {upgrade.headers.get('Authorization')}"})
        if upgrade.target == CATALOG and self.catalog is not None:
            return upgrade.respond(200, {"models": self.catalog})
        with self._lock:
            if upgrade.target == STREAM:
                session = Session()
                self.sessions[session.id] = session
            elif not (session := self.sessions.get(upgrade.target.removeprefix(STREAM + "/"))):
                return upgrade.respond(404, {"error": "no such session"})
            if session.socket:
                with contextlib.suppress(OSError):
                    session.socket.close(4000)
            socket = session.socket = upgrade.accept()
            session.is_live = False
            session.received.append(received := [])
            last_seq = len(session.events) - 1 if session.events else None
            ready = {"session_id": session.id, "last_seq": last_seq, "active_request_id": session.running}
            self._send(session, {"type": "session.ready"} | ready)
        while True:
            try:
                frame = self._understood(socket.receive())
            except Closed as closed:
                return self.close_codes.append(closed.code)
            with self._lock:
                if session.socket is socket:
                    received.append(frame["type"])
                    self._obey(session, frame, is_first=len(received) == 1)

    def _understood(self, frame):
        assert not (self.names.keys() & {*frame, frame["type"]}), f"{frame} has a name that this gateway does not use"
        return _renamed(frame, {theirs: ours for ours, theirs in self.names.items()})

    def _obey(self, session, frame, is_first):
        session.is_live = True
        match frame:
            case {"type": "resume", "from_seq": int(from_seq), **rest} if not rest:
                assert is_first, "resume was not the first frame"
                assert 0 <= from_seq <= len(session.events), f"resume from {from_seq} of {len(session.events)}"
                self._send(session, *self.replay(session.events, from_seq))
            case {"type": "ping", **rest} if not rest:
                assert not is_first or len(session.received) == 1, "a ping forfeited the replay"
                if self.answers_pings:
                    self._send(session, {"type": "pong"})
            case {"type": "turn.cancel", "request_id": str(request_id)}:
                for turn in self.turns:
                    turn.cancelled |= turn.session is session and turn.frame["request_id"] == request_id
            case {"type": "turn.start"}:
                self._start(session, frame)
            case _:
                raise AssertionError(f"unknown frame {frame}")

    def _start(self, session, frame):
        assert frame.keys() >= TURN_FIELDS, frame
        assert not session.running, "a session runs one turn at a time"
        assert all(turn.frame["request_id"] != frame["request_id"] for turn in self.turns), "a request came twice"
        for message in frame["messages"]:
            assert message.keys() == {"role", "content"} and message["content"], message
            for part in message["content"]:
                assert part.keys() - {"type", "is_error"} == PARTS[message["role"]][part["type"]], part
        assert all(tool.keys() == {"name", "description", "parameters"} for tool in frame.get("tools", [])), frame
        self.turns.append(turn := Turn(frame, session))
        session.running = frame["request_id"]
        answer = self._queue.popleft() if self._queue else self.default
        threading.Thread(target=self._generate, args=(turn, answer), daemon=True).start()

    def _generate(self, turn, answer):
        steps = answer(turn) if callable(answer) else answer
        for step in steps:
            if isinstance(step, Gate) or step is STALL:
                self._hold(turn, Gate() if step is STALL else step)
            if turn.cancelled or not turn.session.running:
                break
            if isinstance(step, str):
                self._emit(turn, {"type": "text.delta", "text": step})
            elif isinstance(step, Call):
                call = {"id": step.id or "call_1", "name": step.name, "arguments": json.dumps(step.arguments)}
                self._emit(turn, {"type": "tool.call"} | call)
            elif isinstance(step, dict):
                if self._emit(turn, step):
                    if steps[-1] is CUT:
                        self._cut(turn.session)
                    return
            elif step is CUT:
                self._cut(turn.session)
            elif callable(step):
                step(turn)
        reason = "tool_calls" if any(isinstance(step, Call) for step in steps) else "end"
        self._emit(turn, complete("cancelled" if turn.cancelled else reason))

    def _hold(self, turn, gate):
        gate.arrivals.append(turn)
        while not (gate.released.wait(0.01) or turn.cancelled or self.closing.is_set()):
            pass

    def _emit(self, turn, event):
        """Returns whether `event` ends the turn."""
        session = turn.session
        with self._lock:
            event = {"seq": len(session.events), "request_id": turn.frame["request_id"]} | event
            session.events.append(event)
            ends = event["type"] in ("turn.complete", "error") and event["request_id"] == session.running
            if ends:
                session.running = None
            if session.is_live:
                self._send(session, event)
        return ends

    def _send(self, session, *frames):
        with contextlib.suppress(OSError):
            session.socket.send(*(_renamed(list(frames), self.names) if self.names else frames))

    def _cut(self, session):
        with self._lock:
            if session.socket:
                session.socket.drop()
            session.socket, session.is_live = None, False


def complete(stop_reason="end", input_tokens=0):
    usage = {"input_tokens": input_tokens, "output_tokens": 1}
    return {"type": "turn.complete", "stop_reason": stop_reason, "provider": "acme", "model": "m", "usage": usage}


class CuttingRelay(WebSocketServer):
    """Stands before the gateway at `url`, and cuts each turn's connection after `cut_after(turn.start)` events.

    `cuts` lists those counts, and `events` counts, by request, the events that were passed on.
    """

    def __init__(self, url, cut_after):
        self._origin, _, path = url.removeprefix("ws://").partition("/")
        self._cut_after, self._planned = cut_after, {}
        self.cuts, self.events = [], collections.Counter()
        super().__init__(self._relay)
        self.url = f"ws://127.0.0.1:{self.port}/{path}"

    def _relay(self, upgrade):
        if "Upgrade" not in upgrade.headers:
            return upgrade.respond(404, {})
        try:
            gateway = connect(f"ws://{self._origin}{upgrade.target}")
        except Refused as refusal:
            return upgrade.respond(refusal.status, refusal.body)
        client = upgrade.accept()
        upward = threading.Thread(target=self._pass_up, args=(client, gateway), daemon=True)
        upward.start()
        with gateway:
            try:
                self._pass_down(gateway, client)
            finally:
                client.drop()
                upward.join()

    def _pass_up(self, client, gateway):
        with contextlib.suppress(Closed, OSError):
            while frame := client.receive():
                if frame["type"] == "turn.start":
                    self._planned[frame["request_id"]] = self._cut_after(frame)
                gateway.send(frame)
        gateway.drop()

    def _pass_down(self, gateway, client):
        while frame := gateway.receive():
            client.send(frame)
            if request := frame.get("request_id"):
                self.events[request] += 1
                if self.events[request] == self._planned[request]:
                    self.cuts.append(self.events[request])
                    return
