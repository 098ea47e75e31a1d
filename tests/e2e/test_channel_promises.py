"""What every channel promises, whatever its wire. tests/outside/test_matrix.py holds Matrix to the same.

tests/bench/first_words.py measures how soon a draft shows.
"""

import re

import pytest
from harness import CUT, Call, Gate, Reply, echo, wait_until
from harness.confab_routes import ok
from harness.desk import STAFF, Desk
from harness.platforms import STAND_INS
from harness.sent_files import file_tool, script_sending
from harness.serving import Serving
from harness.transcription import HEARD, TranscriptionServer, voice_note

EDITED = "[An earlier message was edited, and now reads:]\n"


class Stage:
    """One bot on one `Platform`."""

    def __init__(self, platform, make_bot):
        self.platform, self._make_bot = platform, make_bot

    def start(self, stream=False, **keys):
        """Without `stream` no draft can pass for its reply, and a stand-in lifts its rate limits."""
        self.platform.wire.flood_limits = stream
        self.bot = self._make_bot(channels=[self.platform.entry(stream=stream)], **keys)
        self.restart()

    def restart(self):
        with self.platform.starting():
            self.serving = Serving(self.bot)

    def replies(self, chat, count):
        wait_until(lambda: len(self.platform.texts(chat)) >= count, f"message {count} to {chat}")
        return self.platform.texts(chat)

    def ask(self, user, text, chat=None):
        count = len(self.platform.texts(chat or user))
        self.platform.say(user, text, chat)
        return self.replies(chat or user, count + 1)[count]

    def wait_to_see(self, chat, texts):
        try:
            wait_until(lambda: self.platform.texts(chat) == texts)
        except AssertionError:
            assert self.platform.texts(chat) == texts

    def wait_for_ending(self, chat, ending):
        wait_until(lambda: "".join(self.platform.texts(chat)).endswith(ending), f"{ending[-20:]!r} in {chat}")
        return self.platform.texts(chat)

    def stored(self):
        return self.bot.run("history export", code=0).stdout

    def wait_until_idle(self):
        wait_until(lambda: "/queue/" not in self.stored(), "the queue to empty")

    def history(self, chat):
        return [text for _, text in self.bot.dialogue("--user", self.platform.full_id(chat))]


class Promises:
    """A class that derives from it has the fixture `platform`."""

    @pytest.fixture
    def stage(self, platform, make_bot):
        return Stage(platform, make_bot)

    def test_each_direct_chat_is_answered_and_has_its_own_history(self, platform, stage, server):
        stage.start()

        assert [stage.ask(platform.ana, "mine"), stage.ask(platform.ben, "hi")] == [echo("mine"), echo("hi")]

        assert server.last.dialogue == [("user", "hi")]
        assert stage.history(platform.ana) == ["mine", echo("mine")]

    def test_in_a_group_only_a_mention_is_read(self, platform, stage, server):
        server.script("At noon.")
        stage.start()
        platform.say(platform.ben, "just chatting", platform.group)

        assert stage.ask(platform.ana, f"{platform.mention} lunch?", platform.group) == "At noon."

        [request] = server.requests
        assert request.last_user_text.startswith("lunch?") and platform.full_id(platform.ana) in request.last_user_text
        assert "just chatting" not in stage.stored()

    def test_a_stranger_costs_nothing_until_their_code_is_paired(self, platform, stage, server):
        stage.start()
        told = stage.ask(platform.stranger, "let me in")
        assert str(platform.stranger) in told and server.requests == []

        stage.bot.run("pair", re.search(r"^[A-Z2-9]{8}$", told, re.MULTILINE).group(), code=0)

        assert stage.ask(platform.stranger, "and now?") == echo("and now?")
        assert "let me in" not in stage.stored()

    def test_a_long_reply_is_split_and_arrives_whole(self, platform, stage, server):
        words = [f"😀{number}" for number in range(900)]
        server.script(" ".join(words))
        stage.start(stream=True)

        platform.say(platform.ana, "a long one")

        pieces = stage.wait_for_ending(platform.ana, words[-1])
        assert len(pieces) > 1 and " ".join(pieces).split() == words

    def test_a_windows_path_keeps_its_backslashes(self, platform, stage, server):
        reply = r"Open C:\Users\kim\.config or D:\_old\#1 now."
        server.script(reply)
        stage.start()

        assert stage.ask(platform.ana, "where?") == reply

    def test_no_draft_or_reply_pings(self, platform, stage, server):
        bait = f"@everyone @here @room @helper_bot <!channel> <@{platform.ben}> {platform.ben}"
        bait += f" [Ben](https://matrix.to/#/{platform.ben}) [Ben](tg://user?id={platform.ben}) `{bait}`"
        gate = Gate()
        server.script(Reply(f"{bait} So far.", gate, f" {bait} Done."))
        stage.start(stream=True)
        platform.say(platform.ana, f"{platform.mention} shout", platform.group)
        stage.wait_for_ending(platform.group, "So far.")
        gate.release()

        [reply] = stage.wait_for_ending(platform.group, "Done.")
        assert reply.count("everyone") == 4
        assert platform.pings() == []

    def test_files_go_both_ways(self, platform, stage, server, confab):
        script_sending(server, "plan.txt")
        stage.start(tools=[file_tool(confab.folder, "plan.txt", b"Plan A")])

        platform.send_file(platform.ana, "lease.txt", b"The lease ends in May.", "Make a plan")

        assert wait_until(platform.files, "the file") == [("plan.txt", b"Plan A")]
        assert platform.texts(platform.ana) == ["Here it is."]
        assert all(words in server.requests[0].last_user_text for words in ("lease.txt", "in May", "Make a plan"))

    def test_a_voice_note_is_heard(self, platform, stage, server, make_server):
        ear = make_server(TranscriptionServer)
        stage.start(transcription=ear.entry())

        platform.send_voice(platform.ana, voice_note())

        stage.replies(platform.ana, 1)
        assert HEARD in server.last.last_user_text
        assert ear.forms[0]["file"].data == voice_note()

    def test_a_reminder_comes_to_its_chat(self, platform, stage, server):
        server.script(Reply(Call("set_reminder", {"text": "tea", "when": "in 1 second"})), "Will do.", "Your tea!")
        stage.start(plugins=["reminders"])

        platform.say(platform.ana, "Remind me of the tea")

        assert stage.replies(platform.ana, 2) == ["Will do.", "Your tea!"]

    def test_a_message_sent_while_the_bot_is_down_is_answered_once(self, platform, stage):
        stage.start()
        stage.ask(platform.ana, "before")
        stage.serving.stop()
        platform.say(platform.ana, "while down")
        platform.forget_events()

        stage.restart()

        assert stage.replies(platform.ana, 2) == [echo("before"), echo("while down")]
        assert stage.history(platform.ana) == ["before", echo("before"), "while down", echo("while down")]

    def test_what_is_written_during_a_turn_joins_it(self, platform, stage, server, make_tool):
        gate, look = Gate(), make_tool("look")
        server.script(Reply(gate, Call("look")), "Rome, by train.")
        stage.start(tools=[look.entry])
        platform.say(platform.ana, "Plan a trip")
        gate.wait_until_reached()
        platform.say(platform.ana, "by train")
        wait_until(lambda: stage.stored().count('"stage":"asking"') == 2, "both to be with the bot")
        gate.release()

        stage.wait_until_idle()
        assert platform.texts(platform.ana) == ["Rome, by train."]
        assert [request.last_user_text for request in server.requests] == ["Plan a trip", "by train"]

    def test_stop_ends_the_turn_and_keeps_what_was_written(self, platform, stage, server):
        server.script(Reply("Once upon", Gate()))
        stage.start(stream=True)
        platform.say(platform.ana, "A story")
        stage.wait_to_see(platform.ana, ["Once upon"])

        platform.command(platform.ana, "/stop")

        stage.wait_to_see(platform.ana, ["Once upon", "Stopped."])

    def test_a_paste_that_the_platform_splits_gets_one_answer(self, platform, stage, server):
        stage.start()
        stage.ask(platform.ana, "hi")

        platform.say(platform.ana, "a" * 2000)
        with pytest.raises(AssertionError):
            wait_until(lambda: len(server.requests) > 1, timeout=0.3)
        stage.ask(platform.ana, "the rest")

        [_, request] = server.requests
        assert "a" * 2000 in request.text and "the rest" in request.text

    def test_a_tool_s_name_and_the_first_words_show_while_the_model_works(self, platform, stage, server, make_tool):
        gate, look = Gate(), make_tool("look", "until [ -e go ]; do sleep 0.05; done")
        server.script(Reply(Call("look")), Reply("It is **very** ", "warm", gate, " today."))
        stage.start(stream=True, tools=[look.entry])
        platform.say(platform.ana, "Weather?")
        stage.wait_to_see(platform.ana, ["Running look…"])
        (stage.bot.folder / "go").touch()
        stage.wait_to_see(platform.ana, ["It is very warm"])
        gate.release()

        stage.wait_until_idle()
        assert (platform.texts(platform.ana), platform.count_limited()) == (["It is very warm today."], 0)

    def test_withdrawn_text_is_taken_back(self, platform, stage, server):
        breaks, goes_on = Gate(), Gate()
        server.script(Reply("Wrong", breaks, CUT), Reply(goes_on, "Right"))
        stage.start(stream=True)
        platform.say(platform.ana, "hi")
        stage.wait_to_see(platform.ana, ["Wrong"])
        breaks.release()
        stage.wait_to_see(platform.ana, ["…"])
        goes_on.release()

        stage.wait_to_see(platform.ana, ["Right"])

    def test_a_kill_amid_a_draft_of_several_messages_leaves_one_whole_reply(self, platform, stage, server):
        server.script(Reply("a" * 3900 + "\n\n" + "b" * 500, Gate()), "Short after all.")
        stage.start(stream=True)
        platform.say(platform.ana, f"{platform.mention} hi", platform.group)
        count = len(stage.wait_for_ending(platform.group, "b" * 500))
        assert count > 1
        # Telegram has no way to find a message whose id was lost.
        wait_until(lambda: re.search(rf'"drafts":\[("[^"]+",?){{{count}}}\]', stage.stored()), "the drafts' names")
        stage.serving.process.kill()

        stage.restart()

        stage.wait_until_idle()
        assert platform.texts(platform.group) == ["Short after all."]

    def test_the_last_message_is_answered_anew_when_edited_and_an_older_one_is_noted(self, platform, stage, server):
        stage.start()
        older = platform.say(platform.ana, "I am Ann")
        stage.replies(platform.ana, 1)
        last = platform.say(platform.ana, "At 5")
        stage.replies(platform.ana, 2)

        platform.edit(last, "At 6")
        assert stage.replies(platform.ana, 3)[2] == echo("At 6")
        assert stage.history(platform.ana) == ["I am Ann", echo("I am Ann"), "At 6", echo("At 6")]

        platform.edit(older, "I am Ana")
        stage.ask(platform.ana, "Who am I?")
        assert len(server.requests) == 4
        assert f"{EDITED}I am Ana" in server.last.last_user_text and server.last.last_user_text.endswith("Who am I?")

    def test_a_call_is_approved_after_a_restart_by_button_if_there_is_one(self, platform, stage, server, make_tool):
        pay = make_tool("pay", approve="ask")
        server.script(Reply(Call("pay")), "It is paid.")
        stage.start(tools=[pay.entry])
        assert "pay awaits approval" in stage.ask(platform.ana, "Pay")
        stage.wait_until_idle()
        stage.serving.process.kill()
        stage.restart()
        assert pay.runs == 0

        if platform.has_buttons:
            platform.press(platform.ana, "Approve")
        else:
            platform.command(platform.ana, "/approve")

        assert (stage.replies(platform.ana, 2)[1], pay.runs) == ("Approved pay.\n\nIt is paid.", 1)

    def test_an_operator_answers_in_the_bots_place(self, platform, stage, server):
        stage.start(plugins=[{"handoff": {"say_waiting": "Wait.", "say_ended": "Back."}}], users=STAFF)
        assert stage.ask(platform.ana, "/human") == "Wait."
        olga = Desk(stage.serving.client("olga")).chat(platform.full_id(platform.ana), "default")
        message = platform.say(platform.ana, "Hello?")
        wait_until(lambda: "Hello?" in olga.texts(), "the message to be stored")
        platform.edit(message, "Hello!")
        wait_until(lambda: f"{EDITED}Hello!" in olga.texts(), "the edit to be stored")

        for _ in range(2):
            ok(olga.post("/handoff/messages", text="Here I *am*.", id="1"))
        ok(olga.post("/handoff", action="hand_back"))

        stage.wait_to_see(platform.ana, ["Wait.", "olga:\n\nHere I am.", "Back."])
        assert server.requests == []
        assert stage.ask(platform.ana, "hi") == echo("hi")


class TestStandIns(Promises):
    @pytest.fixture(params=STAND_INS, ids=lambda kind: kind.name)
    def platform(self, request, make_server):
        return request.param(make_server)
