"""What the stand-ins for Discord and Slack share: one port for HTTP and WebSockets, and the look of telegram.py's."""

import collections
import contextlib
import json
import threading
import time

from .http_server import HttpServer
from .script import CUT, Raw
from .telegram import LOSE_ANSWER, READING_TIME
from .waiting import wait_until
from .websocket import Closed, Upgrade


def json_answer(body, status=200, headers=None):
    return Raw(json.dumps(body).encode(), status=status, headers={"Content-Type": "application/json"} | (headers or {}))


class Allowance:
    """So many calls in a window that begins with the first of them."""

    def __init__(self, most, seconds):
        self.most, self.seconds, self.used, self.end = most, seconds, 0, 0
        self.not_before = 0

    def take(self):
        """The seconds until the window ends. The call is one too many if `used` is then past `most`."""
        now = time.monotonic()
        if now >= self.end:
            self.used, self.end = 0, now + self.seconds
        self.used += 1
        return self.end - now


class ChatPlatform(HttpServer):
    """A `chat` is a group's id, or a person's for their direct chat.

    `sent` has the bot's messages as they now read, `versions` each as it was posted or edited, `documents` the files
    that it shared, and `calls` each request's (method, parameters). `limited` counts the calls that got 429.
    `files` has the bytes that it serves, by id, or None for a file that has gone. `blocked` has people's ids.
    `trouble[METHOD]` is a queue of `Raw`s, or `LOSE_ANSWER`, to answer with first.
    """

    def __init__(self, flood_limits):
        self.flood_limits = flood_limits
        self.sent, self.versions, self.documents, self.calls = [], [], [], []
        self.trouble = collections.defaultdict(collections.deque)
        self.files, self.blocked, self.limited = {}, set(), 0
        self._lock, self._refusals, self._allowances, self._last_sent = threading.RLock(), [], {}, 0
        super().__init__(self._dispatch)
        self.origin = f"127.0.0.1:{self.port}"

    def texts(self, chat):
        """As people see them, without markup."""
        with self._lock:
            return [self._plain_text(message) for message in self.messages(chat)]

    def wait_for_texts(self, chat, count):
        wait_until(lambda: len(self.texts(chat)) >= count, f"message {count} to {chat}")
        return self.texts(chat)

    def wait_for_text(self, chat, text):
        """The message that ends so, once it does: a reply may begin as a draft."""

        def found():
            with self._lock:
                return [each for each in self.messages(chat) if self._plain_text(each).endswith(text)]

        return wait_until(found, f"{text!r} in {chat}")[-1]

    def ask(self, user, text=None, chat=None, **fields):
        """The next message to that chat."""
        self.wait_until_connected()
        count = len(self.texts(chat or user))
        self.say(user, text, chat, **fields)
        return self.wait_for_texts(chat or user, count + 1)[count]

    def wait_until_connected(self):
        wait_until(lambda: self.is_connected, "the bot to connect")

    def count(self, method):
        with self._lock:
            return sum(name == method for name, _ in self.calls)

    def take_refusals(self):
        taken, self._refusals = self._refusals, []
        return taken

    def _read_first(self, text):
        """An answer that overtook the bot's own request would count as sent before the question was shown."""
        if text and ("approve" in text or "deny" in text):
            time.sleep(max(0, self._last_sent + READING_TIME - time.monotonic()))

    def _note_version(self, message):
        self.versions.append(json.loads(json.dumps(message)))
        self._last_sent = time.monotonic()

    def _allowance(self, name, most, seconds):
        return self._allowances.setdefault(name, Allowance(most, seconds))

    def _dispatch(self, request):
        if request.headers.get("Upgrade", "").lower() != "websocket":
            return self._answer(request)
        with contextlib.suppress(Closed):
            self._talk(Upgrade(request))
        return Raw(CUT, status=None)

    def _call(self, method, parameters, work):
        with self._lock:
            self.calls.append((method, parameters))
            trouble = self.trouble[method].popleft() if self.trouble[method] else None
            if isinstance(trouble, Raw):
                return trouble
            answer = work()
            return Raw(b'{"ok"', CUT) if trouble is LOSE_ANSWER else answer
