"""Kills a served bot again and again while messages reach it through a channel."""

import itertools
import random
import time

from .serving import Serving
from .waiting import wait_until

MESSAGES, KILLS = 200, 20


def talk_through_kills(bot, say, count_replies, owner, seed):
    """Sends each message with `say`, some while the bot is down, and checks the history of `owner` at the end.

    Each process sends a reply before it is killed, since a turn in which four die is given up on purpose. Messages
    that wait together get one reply. Returns the replies that are due, in order.
    """
    chance = random.Random(seed)
    texts = [f"message {number}" for number in range(MESSAGES)]
    batch = MESSAGES // KILLS
    for start in range(0, MESSAGES, batch):
        while_down = start + chance.randrange(1, batch)
        for text in texts[start:while_down]:
            say(text)
        before = count_replies()
        serving = Serving(bot)
        wait_until(lambda before=before: count_replies() > before, f"reply {before + 1}")
        for text in texts[while_down : start + batch]:
            say(text)
            time.sleep(chance.uniform(0, 0.02))
        time.sleep(chance.uniform(0, 0.3))  # The random moment.
        serving.process.kill()

    def whole_dialogue():
        lines = bot.dialogue("--user", owner)
        return lines if ("user", texts[-1]) in lines[:-1] else None

    serving = Serving(bot)
    dialogue = wait_until(whole_dialogue, "the last turn", timeout=180)
    due = [text for role, text in dialogue if role == "assistant"]
    wait_until(lambda: count_replies() >= len(due), "the last reply")
    assert serving.stop().code == 0
    assert [text for role, text in dialogue if role == "user"] == texts
    for (role, asked), (next_role, answer) in itertools.pairwise(dialogue):
        assert next_role == "user" or (role == "user" and answer.endswith(asked))
    return due
