"""Kills a served bot again and again while messages reach it through a channel."""

import random
import time

from .model_server import echo
from .serving import Serving
from .waiting import wait_until

MESSAGES, KILLS = 200, 20


def talk_through_kills(bot, say, count_replies, owner, seed):
    """Sends each message with `say`, some while the bot is down, and checks the history of `owner` at the end.

    Each process sends a reply before it is killed, since a turn in which four die is given up on purpose.
    Returns the replies that are due, in order.
    """
    chance = random.Random(seed)
    texts = [f"message {number}" for number in range(MESSAGES)]
    batch = MESSAGES // KILLS
    for start in range(0, MESSAGES, batch):
        while_down = start + chance.randrange(batch)
        for text in texts[start:while_down]:
            say(text)
        before = count_replies()
        serving = Serving(bot)
        for text in texts[while_down : start + batch]:
            say(text)
        goal = min(before + chance.randint(2, batch), start + batch)
        wait_until(lambda goal=goal: count_replies() >= goal, f"reply {goal}")
        time.sleep(chance.uniform(0, 0.03))  # The random moment.
        serving.process.kill()

    serving = Serving(bot)
    wait_until(lambda: count_replies() >= MESSAGES, "the last reply", timeout=180)
    assert serving.stop().code == 0
    expected = [line for text in texts for line in (("user", text), ("assistant", echo(text)))]
    assert bot.dialogue("--user", owner) == expected
    return [echo(text) for text in texts]
