"""What is said: prose that does not repeat, the same in every run."""

import itertools
import json
import random
from dataclasses import dataclass
from functools import cached_property

MESSAGE_BYTES = 200
REPLY_WORDS = 100

_COMMONEST = (
    "the of and to a in is that it was for you he with on as I his be at by not this are but from or have an they "
    "which one had we all her she there would their will when who him been has more if no out so said what up its about"
)
_LETTERS = "e" * 12 + "t" * 9 + "aaoo" * 4 + "in" * 7 + "shr" * 6 + "dl" * 4 + "cum" * 3 + "wfgyp" * 2 + "bvk"


class Prose:
    """Sentences of English's commonest words and 30,000 made-up ones, each as frequent as Zipf's law says."""

    def __init__(self) -> None:
        self._random = random.Random(1)
        made_up = ("".join(self._random.choices(_LETTERS, k=self._random.randint(3, 8))) for _ in range(30_000))
        self._words = [*_COMMONEST.split(), *made_up]
        self._weights = list(itertools.accumulate(1 / (rank + 2) for rank in range(len(self._words))))

    def words(self, count: int) -> list[str]:
        words: list[str] = []
        while len(words) < count:
            sentence = self._random.choices(self._words, cum_weights=self._weights, k=self._random.randint(6, 24))
            words += (" ".join(sentence).capitalize() + ".").split()
        return words[:count]

    def message(self, *opening: str) -> str:
        return " ".join([*opening, *self.words(MESSAGE_BYTES // 3)])[:MESSAGE_BYTES].strip()


def line(conversation: str, text: str | None) -> str:
    return json.dumps({"conversation": conversation, "text": text}) + "\n"


@dataclass(frozen=True)
class Workload:
    """Message N belongs to conversation N modulo `conversations`, and its first word asks the model for reply N."""

    conversations: int
    turns_each: int

    @property
    def turns(self) -> int:
        return self.conversations * self.turns_each

    @cached_property
    def _texts(self) -> list[tuple[str, str]]:
        prose = Prose()
        return [(prose.message(f"m{number}"), " ".join(prose.words(REPLY_WORDS))) for number in range(self.turns)]

    @property
    def lines(self) -> list[str]:
        return [line(f"c{number % self.conversations}", text) for number, (text, _) in enumerate(self._texts)]

    @property
    def replies(self) -> list[str]:
        return [reply for _, reply in self._texts]

    def replies_by_conversation(self) -> dict[str, list[str]]:
        return {f"c{number}": self.replies[number :: self.conversations] for number in range(self.conversations)}
