"""A scripted OpenAI-compatible `/embeddings`. Start it with `make_server(EmbeddingServer)`."""

import json
import random
import re

from .http_server import HttpServer
from .script import Raw

# Words that share no stem, and that this model alone knows to mean the same.
SYNONYMS = {"marsupial": "wombat", "physician": "doctor", "automobile": "car"}


def answer(body, *before, status=200, headers=None):
    """A JSON response, after such pieces as a `Gate`."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Raw(*before, data, status=status, headers={"Content-Type": "application/json"} | (headers or {}))


def refusal(status, message, **options):
    return answer({"error": {"message": message}}, status=status, **options)


class EmbeddingServer(HttpServer):
    """A text's vector is the sum of a random one for each word, in which the words of `SYNONYMS` weigh most.

    `intercept` gets each request's texts, and may give a response in place of the usual one.
    """

    def __init__(self):
        self.requests, self.size = [], 256
        self.intercept = lambda texts: None
        super().__init__(self._answer)
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def entry(self, **more):
        """For a bot's `embeddings`. A busy machine must not make it time out."""
        prefixes = {"query": "Q: ", "passage": "P: "}
        return {"url": self.url, "model": "test-embedder", "prefixes": prefixes, "timeout": "20s"} | more

    def texts(self, prefix=""):
        """Of all requests so far: those that have this prefix, without it."""
        sent = (text for request in list(self.requests) for text in json.loads(request.body)["input"])
        return [text.removeprefix(prefix) for text in sent if text.startswith(prefix)]

    @property
    def passages(self):
        return self.texts("P: ")

    @property
    def queries(self):
        return self.texts("Q: ")

    def vector(self, text):
        total = [0.0] * self.size
        for written in re.findall(r"\w+", text.lower()) or [text]:
            word = SYNONYMS.get(written, written)
            dice, weight = random.Random(word), 8 if word in SYNONYMS.values() else 1
            total = [number + weight * dice.uniform(-1, 1) for number in total]
        return [round(number, 3) for number in total]

    def body(self, texts):
        """Its vectors come last to first, and not of length 1."""
        data = [{"index": index, "embedding": self.vector(text)} for index, text in enumerate(texts)]
        return {"data": data[::-1], "usage": {"prompt_tokens": 10 * len(texts)}}

    def take_refusals(self):
        return []

    def _answer(self, request):
        assert (request.method, request.target) == ("POST", "/v1/embeddings")
        texts = json.loads(request.body)["input"]
        assert texts and all(text.strip() for text in texts)
        self.requests.append(request)
        return self.intercept(texts) or answer(self.body(texts))
