"""kill -9 of the real program at random moments, again and again on one store. CONFAB_KILLS says how often."""

import collections
import os
import random
import threading
import time

import pytest
from harness import DEADLINE, Call, Reply, echo

KILLS = int(os.environ.get("CONFAB_KILLS", "20"))
CONVERSATIONS = [f"c{n}" for n in range(4)]


class Witness:
    """What the users and the model have seen. A message's text is its id, if it has one."""

    def __init__(self):
        self.waiting = {name: [] for name in CONVERSATIONS}
        self.written = 0
        self.asked, self.asked_again, self.outcomes = set(), [], []
        self.answered = set()
        self.heard = threading.Semaphore(0)

    def reply(self, request):
        text = request.last_user_text
        self.asked.add(text)
        if text in self.answered:
            self.asked_again.append(text)
        self.heard.release()
        if request.dialogue[-1][0] == "user" and int(text[1:]) % 3 == 0:
            return Reply(Call("pay"), Call("pay"))
        return Reply("Re: ", text)

    def lines(self, dice):
        """Those with an id that have no answer yet, new ones, and one that has its answer."""
        lines = []
        for name, waiting in self.waiting.items():
            while len(waiting) < 2:
                self.written += 2
                waiting.append({"conversation": name, "id": f"m{self.written}", "text": f"m{self.written}"})
                if dice.random() < 0.5:
                    lines.append({"conversation": name, "text": f"m{self.written + 1}"})
            lines += waiting
        if repeatable := [outcome for outcome in self.outcomes[-20:] if outcome.get("id") in self.answered]:
            old = dice.choice(repeatable)
            lines.append({"conversation": old["conversation"], "id": old["id"], "text": old["id"]})
        return lines

    def take(self, outcomes):
        for outcome in outcomes:
            # Four kills in a row can meet one turn, and then it is given up.
            assert outcome["status"] == "completed" or outcome["error"]["code"] == "crash_loop", outcome
            self.outcomes.append(outcome)
            waiting = self.waiting[outcome["conversation"]]
            waiting[:] = [line for line in waiting if line["id"] != outcome.get("id")]
            if outcome["status"] == "completed":
                assert outcome["text"] == echo(outcome.get("id") or outcome["text"].removeprefix("Re: "))
                self.answered.add(outcome["text"].removeprefix("Re: "))


def kill_at_random(bot, witness, dice):
    """A fifth of the kills come while the program starts and opens its store, as long as that took the time before."""
    starting = 0.05
    for _ in range(KILLS):
        witness.heard = threading.Semaphore(0)
        began = time.monotonic()
        process = bot.start("batch")
        for line in witness.lines(dice):
            process.send(line)
        if dice.random() < 0.2:
            time.sleep(dice.uniform(0, starting))
        else:
            assert witness.heard.acquire(timeout=DEADLINE), process.stderr
            starting = min(time.monotonic() - began, 0.2)
            for _ in range(dice.randrange(8)):
                witness.heard.acquire(timeout=0.5)
            time.sleep(dice.uniform(0, 0.005))
        process.kill()
        assert process.popen.returncode == -9, process.stderr
        witness.take(process.lines)


def parts_of(records, role, kind):
    messages = [record for record in records if record.get("role") == role]
    return [part for message in messages for part in message["content"] if part["type"] == kind]


@pytest.mark.parametrize("store", ["json", "rocksdb", "postgres"])
def test_kill_after_kill_loses_nothing_and_repeats_nothing(request, server, make_bot, make_tool, store):
    pay, witness = make_tool("pay"), Witness()
    entry = request.getfixturevalue("postgres").store() if store == "postgres" else store
    bot = make_bot(store=entry, tools=[pay.entry], plugins=[{"trim": {"max_messages": 12}}])
    server.default = witness.reply

    kill_at_random(bot, witness, random.Random(1))
    witness.take(bot.run("resume").lines)
    last = [{"conversation": name, "id": f"m{-n}", "text": f"m{-n}"} for n, name in enumerate(CONVERSATIONS, 1)]
    witness.take(bot.batch([line for waiting in witness.waiting.values() for line in waiting] + last))

    turns = collections.defaultdict(list)
    for name in CONVERSATIONS:
        for record in bot.history("--all", "-c", name):
            turns[name, record["turn"]].append(record)
    stored, completed, intents = set(), [], set()
    for records in turns.values():
        (prompt,) = (part["text"] for part in parts_of(records, "user", "text"))
        (end,) = (record for record in records if record.get("kind") == "turn_end")
        stored.add(prompt)
        intents |= {record["key"] for record in records if record.get("kind") == "tool_start"}
        calls, results = parts_of(records, "assistant", "tool_call"), parts_of(records, "tool", "tool_result")
        assert sorted(call["id"] for call in calls) == sorted(result["id"] for result in results)
        if end["status"] == "completed":
            assert parts_of(records, "assistant", "text")[-1]["text"] == echo(prompt)
            completed.append(prompt)
    assert not any(witness.waiting.values())
    assert witness.asked <= stored
    assert {line["id"] for line in last} <= witness.answered <= set(completed)
    assert (len(completed), witness.asked_again) == (len(set(completed)), [])
    assert len(set(pay.keys)) == pay.runs > 0
    assert set(pay.keys) <= intents
    recoveries = sum(record.get("kind") == "recovery" for records in turns.values() for record in records)
    print(f"{store}: {KILLS} kills, {len(turns)} turns, {recoveries} recoveries, {pay.runs} tool runs")
