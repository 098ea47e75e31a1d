"""The stand-ins that the bot calls. They fail on request, and look at all that they are sent."""

import collections
import functools
import itertools
import json
import random
import re

from harness import CUT, HttpError, ModelServer, Raw, Reply
from harness.embeddings import EmbeddingServer, answer, refusal
from harness.http_server import HttpServer
from harness.telegram import Telegram
from harness.transcription import TranscriptionServer

from .ledger import ANSWER, LEARNED, MARK, RESULT, SYNONYM, TOPIC, word, words_in

QUOTED_LINE = re.compile(r'^(\d{4}-\d\d-\d\d )?".*$', re.MULTILINE)
FILLER = " The harbour was quiet that morning, and the boats lay on their sides waiting for the tide."


class Embedder(EmbeddingServer):
    """A topic and its synonym mean the same, and other words little."""

    @staticmethod
    @functools.lru_cache(4096)
    def _direction(seed):
        dice = random.Random(seed)
        return [dice.randint(-99, 99) for _ in range(96)]

    def vector(self, text):
        about = re.search(rf"z[{TOPIC}{SYNONYM}](\d+)qx", text)
        return self._direction(about[1] if about else text)


class Chats(Telegram):
    """`heard` has each message of the bot's, with what `stamp()` gave and how many answers had been lost."""

    def __init__(self):
        super().__init__(flood_limits=False)
        self.heard, self.stamp, self._lost = [], lambda: 0, 0

    def _answer(self, request):
        response = super()._answer(request)
        self._lost += CUT in response.pieces
        return response

    def _sendMessage(self, message):
        self.heard.append((message["text"], (self.stamp(), self._lost)))
        return super()._sendMessage(message)


class Services:
    """The model answers a line from `scripts[NUMBER]`, and then with a reply that is like no other.

    A script's entry is an answer, or a function of the request that gives one or None. `down` names the services that
    fail. `shown` has the words and the model of each line's latest request, and `billed` the output tokens by day.
    """

    def __init__(self, machine, ledger, counts):
        self.machine, self.ledger, self.counts = machine, ledger, counts
        self.scripts, self.shown, self.down, self.complaints = {}, {}, set(), []
        self.billed, self.payments, self._takes = collections.Counter(), collections.Counter(), itertools.count()
        self.model, self.embedder, self.ear, self.chats = ModelServer(), Embedder(), TranscriptionServer(), Chats()
        self.shop, self.collector = HttpServer(self._sell), HttpServer(self._collect)
        self.all = [self.model, self.embedder, self.ear, self.chats, self.shop, self.collector]
        self.model.default, self.embedder.intercept = self._think, self._embed

    def close(self):
        for server in self.all:
            server.close()

    def take_complaints(self):
        """And lets go of the requests so far."""
        for kept in (self.model.requests, self.embedder.requests, self.ear.requests, self.ear.forms):
            kept.clear()
        self.chats.calls.clear()
        self.chats.frames.clear()
        faults = [fault for server in self.all for fault in server.faults]
        return self.complaints + faults + self.model.take_refusals() + self.chats.take_refusals()

    def _look_at(self, data, where):
        if ghosts := self.ledger.ghosts(data):
            self.complaints.append(f"left behind: {where} has {ghosts}: {data[:20000]}")

    def _fails(self, service):
        self.counts["calls to a service that was down"] += service in self.down
        return service in self.down

    def billed_reply(self, request, *pieces, tokens=None):
        tokens = tokens or 20 + next(self._takes) % 50
        self.billed[self.machine.today()] += tokens
        return Reply(*pieces, usage={"prompt_tokens": request.tokens, "completion_tokens": tokens})

    def words_for(self, number):
        return f"Re n{number}: {word(ANSWER, number) if number else 'morning'}, take {next(self._takes)}.{FILLER}"

    def _think(self, request):
        self._look_at(request.body, f"a request to {request.model}")
        if request.model == "scribe":
            return HttpError(503) if self._fails("scribe") else self.billed_reply(request, self._write(request))
        said = "\n".join(text for role, text in request.dialogue[-3:] if role == "user") or request.last_user_text
        number = int(MARK.findall(QUOTED_LINE.sub("", said))[-1])
        self.shown[number] = words_in(request.body), request.model
        for step in self.scripts.get(number, []):
            if answer := step(request):
                return answer
        if request.model == "quick" and self._fails("quick"):
            return Reply("Re", CUT) if number % 2 else HttpError(503)
        return self.billed_reply(request, *self.words_for(number).partition(","))

    def _write(self, request):
        """A summary keeps the oldest words that it is shown, so they would stay for ever."""
        if "lasting facts" not in request.system:
            self.counts["summaries"] += 1
            found = sorted(words_in(request.body), key=lambda each: each[2:])
            return f"They spoke of {' '.join(found[:6] + found[-6:])}."
        lines = [json.loads(line) for line in request.last_user_text.splitlines() if line.startswith('{"')]
        told = [(line, re.match(r"#n(\d+) I own", line.get("user", ""))) for line in lines]
        facts = [
            {"text": f"Owns {word(LEARNED, int(own[1]))}.", "message": line["message"]} for line, own in told if own
        ]
        return json.dumps({"facts": facts})

    def _embed(self, texts):
        self._look_at(" ".join(texts).encode(), "a request for vectors")
        return refusal(503, "down") if self._fails("embeddings") else None

    def _sell(self, request):
        number = int(request.target.rpartition("/")[2])
        self.payments[number] += request.method == "POST"
        return refusal(502, "down") if self._fails("shop") else answer({"receipt": word(RESULT, number)})

    def _collect(self, request):
        if found := words_in(request.body):
            self.complaints.append(f"a span has {found}")
        if self._fails("collector"):
            return Raw(b"", status=503)
        self.counts["spans of turns"] += request.body.count(b"invoke_agent assistant")
        return Raw(b"")
