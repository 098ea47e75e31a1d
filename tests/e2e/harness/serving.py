"""A running `confab serve`, and a small client for it.

    def test_a_user_sees_the_bots(make_bot):
        serving = Serving(make_bot())
        assert serving.client("ana").get("/v1/models").json["data"][0]["id"] == "bot"

The process is killed when the test ends.
"""

import contextlib
import http.client
import json
import signal
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from .waiting import DEADLINE, wait_until

KEYS = {"ana": "key-of-ana-0123", "ben": "key-of-ben-4567", "*": "key-of-a-service-89"}


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.json["error"]


@dataclass
class Event:
    name: str | None
    data: str

    @property
    def json(self):
        return json.loads(self.data)


class Stream:
    """A response that is read as it comes: an iterator of `Event`s. `close` drops the connection."""

    def __init__(self, connection):
        self._connection, self._response = connection, connection.getresponse()
        self.status, self.headers = self._response.status, self._response.headers

    def __iter__(self):
        return self

    def __next__(self):
        name, data = None, []
        while line := self._response.readline().decode():
            field, _, value = line.rstrip("\r\n").partition(":")
            if field == "event":
                name = value.removeprefix(" ")
            elif field == "data":
                data.append(value.removeprefix(" "))
            elif not line.strip() and data:
                return Event(name, "\n".join(data))
        self.close()
        raise StopIteration

    def until(self, name):
        """The events up to and including the first with this name."""
        events = []
        for event in self:
            events.append(event)
            if event.name == name:
                return events
        raise AssertionError(f"the stream ended without {name}: {events}")

    def read(self):
        """The rest as a `Response`, for one that turned out to be an error."""
        with contextlib.closing(self):
            return Response(self.status, self.headers, self._response.read())

    def close(self):
        self._response.close()
        self._connection.close()


class Client:
    """Sends `headers` with each request, on a connection of its own. A `body` other than bytes is sent as JSON."""

    def __init__(self, port, headers):
        self.port, self.headers = port, headers

    def send(self, method, path, body=None, headers=None):
        """Gives the connection, without waiting for the response."""
        headers = self.headers | (headers or {})
        if body is not None and not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"} | headers
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        connection.request(method, path, body, headers)
        return connection

    def stream(self, method, path, body=None, headers=None):
        return Stream(self.send(method, path, body, headers))

    def request(self, method, path, body=None, headers=None):
        return self.stream(method, path, body, headers).read()

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, path, body=None, headers=None):
        return self.request("POST", path, body, headers)

    def delete(self, path, headers=None):
        return self.request("DELETE", path, None, headers)

    def ask(self, text, headers=None, **fields):
        """Creates a response, by default of the bot called "bot"."""
        return self.post("/v1/responses", {"model": "bot", "input": text} | fields, headers)

    def say(self, text, **fields):
        """The reply to `text`, in a response that must complete."""
        response = self.ask(text, **fields)
        assert (response.status, response.json.get("status")) == (200, "completed"), response.text
        return response.json["output"][-1]["content"][0]["text"]


def _keys_of_operators(bots):
    """A service key cannot act for them."""
    users = [pair for bot in bots for pair in (bot.config.get("users") or {}).items()]
    return {name: f"key-of-{name}-0123" for name, user in users if user and user.get("operator")}


class Serving:
    """Serves `bots` on a free port, and waits until it listens at `url`.

    `keys` maps users to keys, None starts it with --no-auth, and {} sets none, so that it makes its own.
    `flags` follow the files; `env` adds variables.
    """

    def __init__(self, *bots, keys=KEYS, flags=(), env=None, port=0):
        if keys and "*" in keys:
            keys = _keys_of_operators(bots) | keys
        self.keys = keys or {}
        variables = {"CONFAB_API_KEYS": ",".join(f"{user}:{key}" for user, key in keys.items())} if keys else {}
        arguments = ["serve", *(bot.path for bot in bots), "--listen", f"127.0.0.1:{port}", *flags]
        arguments += ["--no-auth"] if keys is None else []
        self.process = bots[0].program.start(*arguments, env=variables | (env or {}))
        wait_until(lambda: "\n" in self.process.stdout or self.process.popen.poll() is not None, "the server to start")
        assert self.process.stdout.startswith("listening on http"), self.process.stderr
        self.url = self.process.stdout.split()[2]
        self.port = urlsplit(self.url).port

    def client(self, user="ana"):
        """With the user's own key, else with the service key on their behalf. None, or no keys, sends no key."""
        if user is None or not self.keys:
            return Client(self.port, {})
        if user in self.keys:
            return Client(self.port, {"Authorization": f"Bearer {self.keys[user].partition('@')[0]}"})
        return Client(self.port, {"Authorization": f"Bearer {self.keys['*']}", "Confab-User": user})

    def open_socket(self):
        return socket.create_connection(("127.0.0.1", self.port), DEADLINE)

    @property
    def log(self):
        """The lines logged so far, parsed."""
        return [json.loads(line) for line in self.process.stderr.split("\n")[:-1] if line.startswith("{")]

    def logged(self, message):
        """The lines whose message holds this text."""
        return [line for line in self.log if message in line["message"]]

    def wait_for_log(self, message, count=1):
        wait_until(lambda: len(self.logged(message)) >= count, f"{count} of {message!r} in the log")
        return self.logged(message)

    def metric(self, name, **labels):
        """The sum of the samples that have these labels, as Prometheus's own parser reads them."""
        headers = {"Authorization": f"Bearer {self.keys['*']}"} if self.keys else {}
        families = text_string_to_metric_families(Client(self.port, headers).get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    def reload(self):
        """Sends SIGHUP, and waits until each file has been taken or refused."""
        before = self.metric("confab_reloads_total")
        self.process.signal(signal.SIGHUP)
        wait_until(lambda: self.metric("confab_reloads_total") > before, "the reload")

    def stop(self):
        """Sends SIGTERM, and gives the `Result` once it has drained."""
        self.process.signal(signal.SIGTERM)
        return self.process.wait()
