"""A few days of the year that docs/simulation.md describes, and what the year has found."""

import pytest
from harness import echo
from harness.confab_routes import Chat
from harness.kept_memory import Memory, learn
from harness.serving import Serving
from harness.telegram import Telegram
from year.ledger import Broken
from year.life import Plan, run
from year.machine import Fault, Machine

# A sanitizer's library must come before the one that moves the clock.
pytestmark = pytest.mark.unsanitized


def test_a_week_with_everything_on_loses_and_doubles_nothing_and_leaves_nothing_behind(tmp_path):
    counts = run(Plan(days=7, retention_days=2, fault_chance=0.15), tmp_path)

    assert counts["kills"] > 0 and counts["spans of turns"] > 0 and counts["calls replayed"] > 0


def test_the_checks_notice_a_message_that_is_stored_twice(tmp_path):
    with pytest.raises(Broken, match="^doubled"):
        run(Plan(days=1, fault_chance=0, sabotage="double"), tmp_path)


def test_a_reply_is_not_sent_again_while_a_full_disk_cannot_note_that_it_was_sent(make_server, make_bot, tmp_path):
    machine = Machine(tmp_path)

    class FillsTheDisk(Telegram):
        def _sendMessage(self, message):
            if not self.sent:
                machine.arm(Fault.FULL_DISK, writes=0)
            return super()._sendMessage(message)

    telegram = make_server(FillsTheDisk, flood_limits=False)
    serving = Serving(make_bot(channels=[telegram.entry(allow=[111])]), env=machine.env | {"YEAR_SUFFERS": "1"})

    telegram.say(111, "one")
    serving.wait_for_log("a message to 111 waits", 2)
    machine.heal()
    telegram.ask(111, "two")

    assert telegram.texts(111) == [echo("one"), echo("two")]


def test_a_message_is_learned_from_though_the_disk_filled_up_as_its_turn_ended(server, make_bot, tmp_path):
    machine = Machine(tmp_path)
    bot = make_bot(store="rocksdb", plugins=[{"memory": {"learn": "main", "learn_every": 1, "recall": False}}])
    server.default = lambda request: learn(request) if "lasting facts" in request.system else "Fine."
    serving = Serving(bot, flags=["--requests-per-minute", "1000000"], env=machine.env | {"YEAR_SUFFERS": "1"})

    def answer(_):
        machine.arm(Fault.FULL_DISK, writes=2)  # The reply's, and then that of the queue for learning.
        return "Lovely."

    server.script(answer)
    assert Chat(serving.client()).say("I play the violin.")["status"] == "completed"
    serving.wait_for_log("the plugin memory failed in after_turn")
    machine.heal()
    Chat(serving.client()).say("Hello")

    assert Memory(serving.client()).wait_for("Plays the fiddle.")
