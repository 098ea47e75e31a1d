"""LoCoMo's chats and questions, and how an answer to one is scored."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from driver import Json

BUDGET_BYTES = 4000
HITS = 60


class Turn(NamedTuple):
    label: str
    role: str
    text: str
    time: str


def turns_of(conversation: Json) -> Iterator[Turn]:
    """The text alone, without speakers' names or captions, at the time when its session began."""
    for session in (key for key in conversation if re.fullmatch(r"session_\d+", key)):
        began = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in conversation[session]:
            role = "user" if turn["speaker"] == conversation["speaker_a"] else "assistant"
            yield Turn(turn["dia_id"], role, turn["text"], began.isoformat())


def questions_of(sample: Json, turns: list[Turn]) -> Iterator[tuple[str, set[str]]]:
    """With the labels of their evidence. Category 5 has the questions that cannot be answered."""
    labels = {turn.label for turn in turns}
    for question in sample["qa"]:
        evidence = labels.intersection(re.findall(r"D\d+:\d+", " ".join(question["evidence"])))
        if question["category"] <= 4 and evidence:
            yield question["question"], evidence


def share_found(hits: list[Turn], evidence: set[str]) -> float:
    used = found = 0
    for hit in hits:
        used += len(hit.text.encode())
        if used > BUDGET_BYTES:
            break
        found += hit.label in evidence
    return found / len(evidence)
