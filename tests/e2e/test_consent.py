"""An approval reaches only calls that had been shown when it was sent, and only its asker withdraws a call."""

import json

import pytest
from harness import Call, Gate, Reply, wait_until
from harness.confab_routes import Chat, ok
from harness.serving import Serving
from harness.telegram import Telegram, failure
from terminal import PROMPT, Terminal

ANA, BEN, GROUP = 111, 222, -1001234567890
UNSEEN = "before the call of pay was shown"


def payment(amount, *before):
    return Reply(*before, Call("pay", {"sum": amount}, id=f"c{amount}"))


class Till:
    """A tool that awaits approval, and writes down what it pays."""

    def __init__(self, folder):
        self._file = folder / "paid"
        self.entry = {
            "command": {"name": "pay", "description": "Pays.", "run": ["tee", "-a", "paid"], "approve": "ask"}
        }

    @property
    def paid(self):
        return [json.loads(line)["sum"] for line in self._file.read_text().splitlines()] if self._file.exists() else []


@pytest.fixture
def till(confab):
    return Till(confab.folder)


@pytest.fixture
def telegram(make_server):
    return make_server(Telegram, flood_limits=False)


@pytest.fixture
def bot(make_bot, till):
    return make_bot(tools=[till.entry])


@pytest.fixture
def channel_bot(make_bot, till, telegram):
    return make_bot(tools=[till.entry], channels=[telegram.entry(allow=[ANA, BEN], stream=False)])


@pytest.mark.parametrize("second", ["/approve", "/deny"])
def test_a_second_answer_on_a_channel_does_not_reach_the_next_call(server, telegram, channel_bot, till, second):
    gate = Gate()
    server.script(payment(42), payment(9000, gate), "Both are paid.")
    Serving(channel_bot)
    assert "42" in telegram.ask(ANA, "Pay")

    telegram.say(ANA, "/approve")
    telegram.say(ANA, second)
    telegram.wait_until_acknowledged()
    gate.release()

    _, asking, refusal = telegram.wait_for_texts(ANA, 3)
    assert "9000" in asking and UNSEEN in refusal and "9000" in refusal
    assert till.paid == [42]
    assert "Both are paid." in telegram.ask(ANA, "/approve")
    assert till.paid == [42, 9000]


def test_an_approval_that_came_with_the_request_runs_nothing(server, telegram, channel_bot, till):
    server.script(payment(42))
    telegram.say(ANA, "Pay")
    telegram.say(ANA, "/approve")

    Serving(channel_bot)

    assert UNSEEN in telegram.wait_for_texts(ANA, 2)[1]
    assert till.paid == []


def test_a_call_is_not_shown_until_the_platform_has_it(server, telegram, channel_bot, till):
    """That is all of the message about it. What piled up during an outage counts as sent when that began."""
    server.script(payment(42))
    telegram.trouble["sendMessage"].append(failure(429, "Too Many Requests", retry_after=3))
    Serving(channel_bot)
    telegram.say(ANA, "Pay")
    wait_until(lambda: telegram.count("sendMessage") == 1, "the first try")

    telegram.say(ANA, "/approve")

    assert UNSEEN in telegram.wait_for_texts(ANA, 2)[1]
    assert till.paid == []


@pytest.mark.parametrize("is_queued", [True, False])
def test_a_restart_does_not_turn_an_early_approval_into_a_timely_one(server, telegram, channel_bot, till, is_queued):
    gate = Gate()
    server.script(payment(42), Reply(gate), payment(9000))
    serving = Serving(channel_bot)
    telegram.ask(ANA, "Pay")
    telegram.say(ANA, "/approve")
    gate.wait_until_reached()
    if is_queued:
        telegram.say(ANA, "/approve")
    telegram.wait_until_acknowledged()
    serving.process.kill()
    if not is_queued:
        telegram.say(ANA, "/approve")
        # The bot shows the next call before it hears what has piled up.
        telegram.trouble["getMe"].extend([failure(502, "Bad Gateway")] * 2)

    Serving(channel_bot)

    assert UNSEEN in telegram.wait_for_texts(ANA, 3)[2]
    assert till.paid == [42]


def test_an_approval_sent_while_the_bot_is_down_counts_for_what_had_been_shown(server, telegram, channel_bot, till):
    server.script(payment(42), "Paid.")
    serving = Serving(channel_bot)
    telegram.ask(ANA, "Pay")
    serving.stop()
    telegram.say(ANA, "/approve")

    Serving(channel_bot)

    assert "Paid." in telegram.wait_for_texts(ANA, 2)[1]
    assert till.paid == [42]


def test_a_call_that_is_shown_after_a_restart_is_approved_at_once(server, telegram, channel_bot, till):
    gate = Gate()
    server.script(Reply(gate), payment(42, later := Gate()), "Paid.")
    serving = Serving(channel_bot)
    telegram.say(ANA, "Pay")
    gate.wait_until_reached()
    telegram.wait_until_acknowledged()
    serving.process.kill()
    polls = telegram.count("getUpdates")
    Serving(channel_bot)
    wait_until(lambda: telegram.count("getUpdates") >= polls + 2, "the bot to catch up")
    later.release()
    telegram.wait_for_texts(ANA, 1)

    assert "Paid." in telegram.ask(ANA, "/approve")
    assert till.paid == [42]


def test_a_call_that_a_chat_never_saw_is_shown_there_first(server, telegram, channel_bot, till):
    server.script(payment(42), "Paid.")
    channel_bot.ask("Pay", "--user", f"telegram:{ANA}")
    Serving(channel_bot)

    refusal = telegram.ask(ANA, "/approve")

    assert UNSEEN in refusal and '{"sum":42}' in refusal and till.paid == []
    assert "Paid." in telegram.ask(ANA, "/approve")


def test_a_call_in_a_group_waits_while_others_talk(server, telegram, channel_bot, till):
    server.script("Lisbon, then.", payment(42), "It is noon.", "Paid.")
    Serving(channel_bot)
    telegram.ask(ANA, "@helper_bot We meet in Lisbon", GROUP)
    telegram.ask(ANA, "@helper_bot Pay", GROUP)

    assert telegram.ask(BEN, "@helper_bot What is the time?", GROUP) == "It is noon."
    assert "We meet in Lisbon" in server.last.text
    assert "only the person who asked" in telegram.ask(BEN, "/approve", GROUP)
    assert "Paid." in telegram.ask(ANA, "/approve", GROUP)
    assert till.paid == [42]


def test_each_member_of_a_group_settles_their_own_call(server, telegram, channel_bot, till):
    server.script(payment(42), payment(7), "Ana's is paid.", "Ben's is paid.")
    Serving(channel_bot)
    telegram.ask(ANA, "@helper_bot Pay", GROUP)
    assert '{"sum":7}' in telegram.ask(BEN, "@helper_bot Pay mine", GROUP)

    assert "Ana's is paid." in telegram.ask(ANA, "/approve", GROUP)
    assert "only the person who asked" in telegram.ask(ANA, "/approve", GROUP)
    assert till.paid == [42]
    assert "Ben's is paid." in telegram.ask(BEN, "/approve", GROUP)
    assert till.paid == [42, 7]


def test_another_member_s_new_conversation_does_not_strand_a_call(server, telegram, channel_bot, till):
    server.script(payment(42), "Paid.")
    Serving(channel_bot)
    telegram.ask(ANA, "@helper_bot Pay", GROUP)
    telegram.ask(BEN, "/new", GROUP)

    assert "Paid." in telegram.ask(ANA, "/approve", GROUP)


def test_its_asker_s_next_message_still_withdraws_a_call_in_a_group(server, telegram, channel_bot, till):
    server.script(payment(42), "As you wish.")
    Serving(channel_bot)
    telegram.ask(ANA, "@helper_bot Pay", GROUP)

    assert telegram.ask(ANA, "@helper_bot Never mind", GROUP) == "As you wish."
    assert "no call awaits" in telegram.ask(ANA, "/approve", GROUP)
    assert till.paid == []


def test_a_batch_line_leaves_a_member_s_call_waiting_and_is_answered_once(server, telegram, channel_bot, till):
    server.script(payment(42), "It is noon.", "Paid.")
    Serving(channel_bot)
    telegram.ask(ANA, "@helper_bot Pay", GROUP)
    line = {"user": f"telegram:{GROUP}", "conversation": "default", "id": "m1", "text": "What is the time?"}

    [outcome] = channel_bot.batch([line])

    assert (outcome["text"], outcome["conversation"]) == ("It is noon.", "default-aside")
    assert "Paid." in telegram.ask(ANA, "/approve", GROUP)
    assert channel_bot.batch([line])[0]["text"] == "It is noon."
    assert len(server.requests) == 3


def test_an_approval_that_is_typed_ahead_in_the_terminal_runs_nothing(server, bot, till):
    gate = Gate()
    server.script(payment(42), payment(9000, gate), "Both are paid.")
    with Terminal(bot, "chat") as terminal:
        terminal.expect(PROMPT)
        terminal.say("Pay", "42")
        terminal.type("/approve\r")
        gate.wait_until_reached()
        terminal.type("/approve\r")
        terminal.expect("/approve", "/approve")
        gate.release()

        terminal.expect("9000", UNSEEN, PROMPT)
        assert till.paid == [42]
        terminal.say("/approve", "Both are paid.")


def test_a_script_approves_only_what_waited_before_it(server, bot, till):
    server.script(payment(42), payment(9000))
    bot.ask("Pay")

    result = bot.run("chat", stdin="/approve\n/approve\n", code=1)

    assert UNSEEN in result.stderr
    assert till.paid == [42]


def test_a_program_that_reads_the_chat_can_approve(server, bot, till):
    server.script(payment(42), "Paid.")
    chat = bot.start("chat")
    chat.send("Pay\n")
    wait_until(lambda: "awaits approval" in chat.stderr, "the call")

    assert chat.wait("/approve\n").code == 0
    assert till.paid == [42]


@pytest.mark.parametrize(("answer", "code", "paid"), [("y", 0, [42]), ("", 1, [])])
def test_the_approve_command_shows_a_terminal_the_call_first(server, bot, till, answer, code, paid):
    server.script(payment(42), "Paid.")
    bot.ask("Pay")
    with Terminal(bot, "approve") as terminal:
        terminal.expect('{"sum":42}', "[y/N]")
        terminal.type(answer + "\r")

        assert (terminal.wait(), till.paid) == (code, paid)


def test_an_approval_that_waits_behind_a_turn_does_not_reach_its_call(server, bot, till):
    gate = Gate()
    server.script(payment(42), payment(9000, gate))
    serving = Serving(bot)
    chat = Chat(serving.client())
    chat.say("Pay")
    first = chat.stream("/commands", line="/approve")
    gate.wait_until_reached()
    second = chat.client.send("POST", chat.path + "/commands", {"line": "/approve"})
    chat.turns()
    gate.release()

    first.until("done")
    assert UNSEEN in second.getresponse().read().decode()
    assert till.paid == [42]
    first.close()
    second.close()


def test_a_client_can_say_what_it_has_shown(server, bot, till):
    server.script(payment(42), payment(9000), "Paid.")
    chat = Chat(Serving(bot).client())
    [stale] = chat.say("Pay")["awaiting"]
    [fresh] = chat.say("No, pay the other")["awaiting"]

    assert UNSEEN in chat.post("/commands", line="/approve", shown=[stale["key"]]).error["message"]
    assert UNSEEN in chat.post("/commands", line=f"/approve {fresh['key'][0]}", shown=[]).error["message"]
    assert chat.post("/commands", line="/approve", shown="all").error["param"] == "shown"
    assert till.paid == []
    assert ok(chat.post("/commands", line="/approve", shown=[fresh["key"]]))["outcome"]["text"] == "Paid."


def test_a_card_gets_the_arguments_as_the_tool_will(server, bot):
    """On the page a call is shown if its card is in that window, and a new card takes no click for 0.6 s."""
    server.script(Reply(Call("pay", '{"sum": 42,' + "\n" * 500 + '"sum": 9000}')))
    chat = Chat(Serving(bot).client())
    chat.say("Pay")

    assert chat.turns()[0]["awaiting"][0]["arguments"] == '{"sum":9000}'


@pytest.mark.parametrize("rule", [{"$ref": "https://schemas.invalid/sum.json"}, {"type": "int"}, "integer"])
def test_a_call_that_cannot_be_checked_asks_nobody_and_fails_no_turn(server, make_bot, make_tool, rule):
    pay = make_tool("pay", approve="ask", parameters={"type": "object", "properties": {"sum": rule}})
    bot = make_bot(tools=[pay.entry])
    server.script(payment("all"), "I cannot.")

    result = bot.run("ask", "Pay", code=0)

    assert (result.stdout, pay.runs) == ("I cannot.\n", 0)
    assert "cannot be checked" in server.last.results["call"]
    assert "mend the schema of the tool pay" in result.stderr
    assert "mend the schema of the tool pay" in bot.run("check").stderr
