"""Compares the ledger with the store's export, its files, the listing, the figures and what reached the phone.

A failure begins with what went wrong: "lost", "doubled" or "left behind".
"""

import base64
import collections
import hashlib
import json
import time

from harness.files import files_under

from .ledger import KEPT, MARK, Stands, require, words_in
from .machine import DAY
from .person import BOT


def text_of(message):
    return "".join(part["text"] for part in message["content"] if part["type"] == "text")


class Export:
    """Read by docs/formats/export.md. `records` are by (owner, conversation), and `files` by (owner, digest)."""

    def __init__(self, text):
        self.data, self.records, self.files = text.encode(), collections.defaultdict(list), {}
        for line in map(json.loads, text.split("\n")[:-1]):
            if "scope" in line:
                place = line["scope"].get("user"), line["scope"].get("conversation")
            elif "file" in line:
                place = line["file"]["user"], line["file"]["digest"]
            elif "record" in line:
                self.records[place].append(line["record"])
            elif "bytes" in line:
                self.files[place] = self.files.get(place, b"") + base64.b64decode(line["bytes"])

    def standing(self, conversation):
        """(number, last reply of its turn) for each line that has not been taken back."""
        messages = []
        for record in self.records.get(conversation, []):
            if record["kind"] == "retraction":
                messages = [message for message in messages if message["seq"] < record["from"]]
            elif record["kind"] == "message":
                messages.append(record)
        replies = {message["turn"]: text_of(message) for message in messages if message["role"] == "assistant"}
        said = [message for message in messages if message["role"] == "user" or message.get("operator")]
        marks = [(MARK.search(text_of(message)), message["turn"]) for message in said]
        return [(int(mark[1]), replies.get(turn)) for mark, turn in marks if mark]


def check_conversation(ledger, export, conversation, lines):
    stored = export.standing(conversation)
    known = {line.number for line in lines}
    numbers, replies = [number for number, _ in stored if number in known], dict(stored)
    strays = [number for number, _ in stored if number and number not in known and ledger.lines[number].home]
    require(not strays, f"doubled: {conversation} has the lines {strays} of another")
    twice = [number for number, count in collections.Counter(n for n, _ in stored).items() if number and count > 1]
    require(not twice, f"doubled: {conversation} has the lines {twice} twice")
    require(numbers == sorted(numbers), f"{conversation} is out of order: {numbers}")
    for line in lines:
        require(line.stands is not Stands.NO or line.number not in replies, f"left behind: {line.mark} still stands")
        if line.stands is Stands.YES and ledger.is_young(line):
            require(line.number in replies, f"lost: {line.mark} is not in {conversation}")
            stored_reply = replies[line.number]
            require(line.reply in (None, stored_reply), f"lost: {line.reply!r} is stored as {stored_reply!r}")
            if line.file:
                found = export.files.get((conversation[0], hashlib.sha256(line.file).hexdigest()))
                require(found == line.file, f"lost: the file of {line.mark}")


def check_export(ledger, text):
    export = Export(text)
    for conversation, lines in ledger.conversations.items():
        check_conversation(ledger, export, conversation, lines)
    ghosts = ledger.ghosts(export.data + b"".join(export.files.values()))
    require(not ghosts, f"left behind: the export has {ghosts}")
    require(not ledger.deleted & export.records.keys(), f"left behind: {ledger.deleted & export.records.keys()}")
    used = set()
    for (owner, name), records in export.records.items():
        starts, ends = ([one["turn"] for one in records if one["kind"] == kind] for kind in ("turn_start", "turn_end"))
        is_parked = records[-1]["kind"] == "parked"
        require(starts == ends + starts[-1:] * is_parked, f"{name} opens the turns {starts} and closes {ends}")
        parts = (part for record in records for part in record.get("content", []))
        used |= {(owner, part["digest"]) for part in parts if "digest" in part}
    require(export.files.keys() == used, f"lost or left behind: the files {export.files.keys() ^ used}")
    return export


def check_disk(ledger, folder):
    """Returns the size. A search that finds no word at all would prove nothing."""
    size, found = 0, set()
    for path, data in files_under(folder).items():
        require(not (traces := ledger.traces(data)), f"left behind: {path.relative_to(folder)} has {traces}")
        size, found = size + len(data), found | words_in(data)
    require(found or not ledger.standing(), "the store's files cannot be searched")
    return size


def check_listing(person, export):
    listed, cursor = [], ""
    while cursor is not None:
        page = person.site.call("GET", f"{BOT}/conversations?limit=100" + f"&cursor={cursor}" * bool(cursor)).json
        listed, cursor = listed + page["conversations"], page["next"]
    names, stored = [each["id"] for each in listed], {name for owner, name in export.records if owner == "ana"}
    require(len(set(names)) == len(names), f"doubled: the listing has {names}")
    require(set(names) == stored, f"lost or left behind: the listing differs from the export by {set(names) ^ stored}")
    pinned = {each["id"] for each in listed if each["pinned"]}
    # A pin goes with its conversation, which may have expired and begun again once the line that it then had is old.
    given = {name: line for (_, name), line in person.pinned.items() if line and name in stored}
    due = {name for name, line in given.items() if person.ledger.is_young(line)}
    require(due <= pinned <= given.keys(), f"lost or left behind: {pinned} are pinned, and not {given.keys()}")


def check_facts(person, ledger):
    texts = [item["text"] for item in person.kept("facts")]
    require(len(set(texts)) == len(texts), f"doubled: the facts are {texts}")
    require(not (ghosts := ledger.ghosts(" ".join(texts).encode())), f"left behind: the facts {ghosts}")
    known = words_in(" ".join(texts).encode())
    for line in ledger.lines[1:]:
        is_due = line.fact == KEPT or (line.fact and line.said < ledger.machine.now() - 3 * DAY)
        if is_due and ledger.is_young(line):
            require(line.word(line.fact) in known, f"lost: the fact of {line.mark}")


def check_phone(ledger, heard):
    """Telegram cannot be asked whether it has a message, so one may come again after a fault."""
    stamps = collections.defaultdict(list)
    for text, stamp in heard:
        stamps[text].append(stamp)
    twice = [text for text, each in stamps.items() if "Re n" in text and len(set(each)) < len(each)]
    require(not twice, f"doubled: the phone got {twice} twice")
    for line in ledger.reminders:
        came = [text for text in stamps if f"Re n{line.number}:" in text or f"{line.mark} " in text]
        require(len(came) <= 1, f"doubled: the reminder {line.mark} came as {came}")
        require(came or line.ended > ledger.machine.now(), f"lost: the reminder {line.mark}")
        require(not came or line.said < ledger.machine.now(), f"the reminder {line.mark} came early")


def check_mornings(ledger, export, first_day):
    """The schedule has run once a day."""
    prompts = (one for records in export.records.values() for one in records if one.get("role") == "user")
    days = collections.Counter(one["time"][:10] for one in prompts if "#n0 " in text_of(one))
    now = ledger.machine.now()
    for at in range(int(max(first_day, now - ledger.retention + DAY)), int(now), DAY):
        day = time.strftime("%F", time.gmtime(at))
        require(days[day] == 1, f"lost or doubled: the schedule ran {days[day]} times on {day}")


def check_figures(person, ledger, billed, shaken_days):
    """A call that a fault catches is only estimated."""
    days = max(ledger.retention // DAY - 1, 1)
    figures = person.site.call("GET", f"{BOT}/figures?by=day,model&days={days}", user="olga").json
    counted = collections.Counter()
    for row in figures["rows"]:
        counted[row["day"]] += row["output_tokens"] * (row["model"] in ("quick", "strong", "scribe"))
    for day in sorted(day for day in billed.keys() | counted.keys() if day >= figures["from"]):
        told = f"the figures count {counted[day]} output tokens on {day}, and the models {billed[day]}"
        require(counted[day] <= billed[day], f"doubled: {told}")
        require(counted[day] == billed[day] or day in shaken_days, f"lost: {told}")
        person.counts["checks of a day's figures, to the token"] += counted[day] == billed[day]
