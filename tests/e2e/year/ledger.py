"""What the person knows to have happened, and what follows from the manual. It never reads the store.

Each thing that is said has a number, and words that occur nowhere else: `word(SECRET, 12)` is "zs00012qx".
"""

import collections
import enum
import re
from dataclasses import dataclass

from .machine import DAY

# In a message; in its reply; in a tool's result; in a file; a fact learned from it; a fact that the model remembered.
SECRET, ANSWER, RESULT, FILED, LEARNED, KEPT = "sawdfg"
# Questions may repeat these, so erasure does not reach them. Only the embedding model knows a topic's synonym.
TOPIC, SYNONYM = "tu"
PAGE = "k"
WORDS = re.compile(rb"z[sawdfgk]\d{5}qx")
MARK = re.compile(r"#n(\d+)")
# A sweep comes daily, and the next if that one meets a fault. A scrub follows it.
SWEEP_DELAY, SCRUB_DELAY = 2 * DAY + DAY // 2, 2 * DAY


class Broken(AssertionError):
    """A promise."""


def require(condition, what):
    if not condition:
        raise Broken(what)


def word(kind, number):
    return f"z{kind}{number:05}qx"


def words_in(data):
    return {found.decode() for found in WORDS.findall(data)}


class Stands(enum.Enum):
    YES = "was acknowledged"
    NO = "was taken back"
    MAYBE = "failed in a fault"


@dataclass
class Line:
    number: int
    said: float
    ended: float = float("inf")
    stands: Stands = Stands.MAYBE
    reply: str | None = None
    file: bytes | None = None
    home: tuple | None = None
    fact: str | None = None
    is_forgotten: bool = False

    def word(self, kind):
        return word(kind, self.number)

    @property
    def mark(self):
        return f"#n{self.number}"


class Ledger:
    """`conversations` has the lines of each (owner, id) in order. A branch shares lines with its source."""

    def __init__(self, machine, retention):
        self.machine, self.retention = machine, retention
        self.lines, self.conversations = [None], collections.defaultdict(list)
        self.deleted, self.reminders = set(), []
        self._erased, self._forgotten = {}, set()

    def new_line(self, conversation=None):
        self.lines.append(line := Line(len(self.lines), self.machine.now(), home=conversation))
        if conversation:
            self.conversations[conversation].append(line)
        return line

    def is_young(self, line):
        return self.machine.now() - line.said < self.retention - 3600

    def standing(self):
        """The lines that the bot must know."""
        lines = (line for lines in list(self.conversations.values()) for line in lines)
        return [line for line in lines if line.stands is Stands.YES and self.is_young(line)]

    def erase(self, *words):
        self._erased |= {each: self.machine.now() for each in words if each not in self._erased}

    def delete(self, conversation):
        lines = self.conversations.pop(conversation)
        self.deleted.add(conversation)
        left = {line.number for others in self.conversations.values() for line in others}
        for line in lines:
            if line.home == conversation:
                self.erase(line.word(LEARNED))
                line.fact = line.fact if line.fact == KEPT else None
            if line.number not in left:
                self.erase(*(line.word(kind) for kind in (SECRET, ANSWER, RESULT, FILED)))

    def forget(self, line):
        self._forgotten.add(line.word(line.fact))
        line.fact, line.is_forgotten = None, True

    def _gone_since(self, each):
        number = int(each[2:7])
        expiry = float("inf") if each[1] == PAGE else self.lines[number].ended + self.retention + SWEEP_DELAY
        return min(self._erased.get(each, expiry), expiry)

    def ghosts(self, data):
        """The words in a request or an export that have been erased, forgotten or have expired."""
        now = self.machine.now()
        return sorted(each for each in words_in(data) if each in self._forgotten or self._gone_since(each) <= now)

    def traces(self, data):
        """The same for the bytes of a store's file, which keep what is only forgotten."""
        return sorted(each for each in words_in(data) if self._gone_since(each) + SCRUB_DELAY <= self.machine.now())
