"""A service that counts tokens and caches prompts in its own way, and the changes that `confab replay` is held to."""

import json
import random
import re
import zlib

from .chat_completions import text_of
from .script import Reply

_PIECE = re.compile(r" ?[A-Za-z]{1,7}| ?\d{1,3}|[^\w\s]{1,2}|\S")
_PROSE = (
    "the a of to and in that was for on with my we you it is harbour morning boats tide children shells wall weather "
    "prices family letters winter garden music yesterday appointment recommendation unfortunately Lisbon Margaret "
    "invoice 2019 45 €30 (really) well, however, bicycle neighbour kitchen telescope orchestra passport"
)
_WORDS = _PROSE.split()
PRICE = {"input": 3, "cached_input": 0.3, "output": 15}


def count_pieces(text):
    return len(_PIECE.findall(text))


def words(seed, least, most):
    """Ordinary words and a few rare ones, the same for the same seed."""
    chooser = random.Random(zlib.crc32(str(seed).encode()))
    chosen = chooser.choices(_WORDS, k=chooser.randint(least, most))
    rare = ["".join(random.Random(chooser.randrange(25)).choices("bdgklmnaeiou", k=8)) for _ in range(2)]
    return " ".join(chosen + rare).capitalize() + "."


def is_summary(request):
    return "one new summary" in request.system


class Billing:
    """For `server.default`. It serves the longest prefix that it has seen, from 1,024 tokens on, in steps of 128."""

    def __init__(self, count=count_pieces):
        self.count, self._seen = count, set()

    def __call__(self, request):
        said = request.last_user_text.partition("\n")[0]
        text = words(request.text, 90, 150) if is_summary(request) else words(f"re {said}", 20, 110)
        return Reply(text, usage=self.usage(request, text))

    def usage(self, request, text):
        tools = json.dumps(request.tools) if request.tools else ""
        key, tokens, cached = (request.model, tools), 3 + self.count(tools), 0
        for message in request.messages:
            key = hash((key, json.dumps(message)))
            tokens += 5 + self.count(text_of(message) + json.dumps(message.get("tool_calls", "")))
            cached = tokens if key in self._seen else cached
            self._seen.add(key)
        details = {"cached_tokens": cached // 128 * 128 if cached >= 1024 else 0}
        return {"prompt_tokens": tokens, "completion_tokens": self.count(text), "prompt_tokens_details": details}


def talk(conversations, turns, longest=60):
    """Lines for `confab batch`, of two people whose conversations overlap."""
    return [
        {"user": ("ana", "ben")[at % 2], "conversation": f"c{at}", "text": words(f"{at} {turn}", 4, longest)}
        for turn in range(turns)
        for at in range(conversations)
    ]


def changes(main, room):
    """By name, the keys to replace in a bot whose model is `main`, and whose requests grow to about `room` tokens."""
    cheap = main | {"model": "cheap-model", "price": {"input": 0.25, "cached_input": 0.03, "output": 1.25}}
    return {
        "trim": {"plugins": [{"trim": {"max_tokens": room // 2}}]},
        "sliding window": {"plugins": [{"trim": {"max_messages": 8, "cut_to": 1}}]},
        "route": {
            "models": {"main": main, "cheap": cheap},
            "plugins": [{"route": {"rules": [{"matches": "Lisbon|invoice", "model": "main"}, {"model": "cheap"}]}}],
        },
        "recall": {"plugins": [{"memory": {"max_recall_bytes": 1000}}, {"trim": {"max_messages": 8}}]},
        "prompt": {"system": words("a longer prompt", room // 6, room // 6)},
        "price": {"models": {"main": main | {"price": {"input": 1, "cached_input": 0.5, "output": 2}}}},
        "summaries": {"plugins": [{"summarize": {"above_tokens": room // 2, "keep_turns": 2}}]},
    }


def totals(usage_lines):
    """The sums of what `confab usage --json` printed."""
    names = ("calls", "input_tokens", "cached_input_tokens", "output_tokens", "cost")
    return {name: sum(line[name] or 0 for line in usage_lines) for name in names}
