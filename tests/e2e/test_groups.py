"""Several people in one chat: whose call an answer settles, whose turn is taken back, and what is said on the side."""

import json

import pytest
from harness import Call, Gate, HttpError, Reply, wait_until
from harness.api import stored_bytes
from harness.confab_routes import Chat
from harness.serving import Serving
from harness.telegram import Telegram

ANA, BEN, CEM, GROUP = 111, 222, 333, -1001234567890
ANA_AS_ADMIN = {"ana": {"ids": [f"telegram:{ANA}"], "admin": True}}


def payment(amount):
    return Reply(Call("pay", {"sum": amount}, id=f"c{amount}"))


class Group:
    def __init__(self, telegram, make_bot, folder):
        self.telegram, self._make_bot, self._file = telegram, make_bot, folder / "paid"

    def serve(self, approve="ask", **keys):
        pay = {"name": "pay", "description": "Pays.", "run": ["tee", "-a", "paid"], "approve": approve}
        self.bot = self._make_bot(
            tools=[{"command": pay}], channels=[self.telegram.entry(allow=["*"], stream=False)], **keys
        )
        return Serving(self.bot)

    def ask(self, user, text):
        return self.telegram.ask(user, text if text.startswith("/") else f"@helper_bot {text}", GROUP)

    @property
    def paid(self):
        return [json.loads(line)["sum"] for line in self._file.read_text().splitlines()] if self._file.exists() else []


@pytest.fixture
def group(make_server, make_bot, confab):
    return Group(make_server(Telegram, flood_limits=False), make_bot, confab.folder)


def key_in(text):
    return text[text.index("[") + 1 :][:6]


def test_a_message_withdraws_its_author_s_call_on_the_side(server, group):
    server.script(payment(42), payment(700), "Ana's is paid.", payment(7), "Ben's is paid.")
    group.serve()
    group.ask(ANA, "Pay 42")
    key = key_in(group.ask(BEN, "Pay 700"))
    group.ask(ANA, "/approve")

    group.ask(BEN, "No, cancel that, pay 7")

    assert "Pay 700" in server.last.text and "withdrawn" in server.last.text
    assert "Ben's is paid." in group.ask(BEN, "/approve")
    assert "no call awaits" in group.ask(BEN, "/approve")
    assert "no call awaits" in group.ask(BEN, f"/approve {key}")
    assert group.paid == [42, 7]
    assert "no call awaits" in group.bot.run("approve", "--user", f"telegram:{GROUP}", "-c", "default-aside").stderr


def test_a_message_withdraws_its_author_s_call_where_the_group_was_before(server, group):
    server.script(payment(42), "Hello.", "As you wish.")
    group.serve()
    group.ask(ANA, "Pay 42")
    group.ask(BEN, "/new")
    group.ask(BEN, "Hello")

    group.ask(ANA, "Never mind")
    group.ask(ANA, "/switch default")

    assert "no call awaits" in group.ask(ANA, "/approve")
    assert group.paid == []


@pytest.mark.parametrize("askers", [(ANA, BEN), (BEN, ANA)])
def test_an_administrator_settles_another_s_call_only_by_its_key(server, group, askers):
    sums = {ANA: 42, BEN: 9000}
    server.script(*(payment(sums[asker]) for asker in askers), "Paid.", "Paid.")
    group.serve(users=ANA_AS_ADMIN)
    keys = {asker: key_in(group.ask(asker, "Pay")) for asker in askers}

    group.ask(ANA, "/approve")
    for again in ("/approve", "/deny", f"/approve {keys[BEN][0]}"):
        assert "/approve KEY" in group.ask(ANA, again)
    assert group.paid == [42]
    group.ask(ANA, f"/approve {keys[BEN]}")
    assert group.paid == [42, 9000]


def test_a_call_that_needs_an_administrator_says_how_to_answer(server, group):
    server.script(payment(42), "Paid.")
    group.serve("admin", users=ANA_AS_ADMIN)

    question = group.ask(BEN, "Pay")

    assert f"An administrator answers /approve {key_in(question)}" in question
    assert "Paid." in group.ask(ANA, f"/approve {key_in(question)}")


def test_what_was_said_on_the_side_is_known_afterwards_and_the_prefix_holds(server, group):
    server.script("Hi.", payment(42), "Noon.", payment(7), "Sunny.", "Paid.")
    server.default = "Fine."
    serving = group.serve()
    group.ask(ANA, "Hello")
    group.ask(ANA, "Pay")
    group.ask(BEN, "Time? My code is 4711")
    group.ask(BEN, "Pay seven")
    group.ask(CEM, "Weather?")
    group.ask(ANA, "/approve")

    group.ask(CEM, "What is Ben's code?")
    assert all(words in server.last.text for words in ("4711", "Noon.", "Sunny."))
    assert "Pay seven" not in server.last.text
    serving.stop()
    Serving(group.bot)
    group.ask(CEM, "Thanks")

    paid, first, second = (request.messages for request in server.requests[-3:])
    assert first[: len(paid)] == paid and second[: len(first)] == first
    assert server.last.text.count("4711") == 1
    assert "4711" not in json.dumps(group.bot.history("--user", f"telegram:{GROUP}", "-c", "default"))


def test_a_cut_takes_along_what_was_said_on_the_side(server, group):
    server.script(payment(42), "Noon.", "Paid.")
    server.default = "Fine."
    group.serve(plugins=[{"trim": {"max_messages": 4}}])
    group.ask(ANA, "Pay")
    group.ask(BEN, "My code is 4711")
    group.ask(ANA, "/approve")

    for text in ("one", "two", "three", "four"):
        group.ask(BEN, text)
        assert ("4711" in server.last.text) == ("one" in server.last.text.split())


IN_GROUP = ("--user", f"telegram:{GROUP}")
SUMMARIZE = {"summarize": {"keep_turns": 0}}


def repeat_codes(request):
    """As a summarizer, the model keeps the codes that it is shown."""
    is_summary = "Write the summary now." in request.text
    return f"Codes: {[code for code in ('4711', '0815') if code in request.text]}" if is_summary else "Fine."


def talk_on_the_side(server, group, **keys):
    server.script(payment(42), "Noon.", "Noted.", "Paid.")
    server.default = repeat_codes
    serving = group.serve(**keys)
    group.ask(ANA, "Pay")
    group.ask(BEN, "My locker code is 4711")
    group.ask(CEM, "Mine is 0815")
    group.ask(ANA, "/approve")
    return serving


@pytest.mark.parametrize("is_summarized_at_once", [False, True])
def test_a_summary_takes_along_what_was_said_on_the_side(server, group, is_summarized_at_once):
    talk_on_the_side(server, group, plugins=[SUMMARIZE])
    if is_summarized_at_once:
        group.ask(ANA, "/compact")
    group.ask(ANA, "Thanks")
    group.ask(ANA, "/compact")

    group.ask(ANA, "Codes?")

    assert "Codes: ['4711', '0815']" in server.last.text and server.last.text.count("4711") == 1


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_erasing_who_spoke_on_the_side_reaches_summaries_and_forks(server, group, store):
    talk_on_the_side(server, group, store=store, plugins=[SUMMARIZE])
    group.ask(ANA, "Thanks")
    group.ask(ANA, "/compact")
    group.ask(ANA, "/fork copy")

    group.bot.run("history delete", "--user", f"telegram:{BEN}", code=0)

    assert "4711" not in group.bot.run("history export", code=0).stdout
    assert b"code is 4711" not in stored_bytes(group.bot) and b"['4711'" not in stored_bytes(group.bot)
    for name in ("copy", "default"):
        group.ask(ANA, f"/switch {name}")
        group.ask(ANA, "Codes?")
        assert "0815" in server.last.text and "4711" not in server.last.text
    group.ask(ANA, "/compact")
    assert "Codes: ['0815']" in json.dumps(group.bot.records("summary", *IN_GROUP))


def test_erasing_the_side_alone_by_age_or_by_name_reaches_the_summary(server, group):
    serving = talk_on_the_side(server, group, plugins=[SUMMARIZE])
    group.ask(ANA, "Thanks")
    group.ask(ANA, "/compact")
    serving.stop()
    lines = [json.loads(line) for line in group.bot.run("history export", code=0).stdout.splitlines()]
    scope = {}
    for line in lines:
        scope = line.get("scope", scope)
        if "record" in line and scope["conversation"] == "default-aside":
            line["record"]["time"] = "2020-01-01T00:00:00.000Z"
        if line.get("state", "").startswith("side_sources/"):
            line["value"] = [[depth, seq, 1577836800000] for depth, seq, _ in line["value"]]
    aged = "".join(json.dumps(line) + "\n" for line in lines)

    for selector in (["--older-than", "30d"], [*IN_GROUP, "-c", "default-aside"]):
        group.bot.run("history delete", "--all", code=0)
        group.bot.run("history import", "-", stdin=aged, code=0)
        group.bot.run("history delete", "--older-than", "9000d", code=0)
        assert len(group.bot.records("summary", *IN_GROUP)) == 1

        group.bot.run("history delete", *selector, code=0)

        assert "4711" not in group.bot.run("history export", code=0).stdout
        assert len(group.bot.records("turn_end", *IN_GROUP)) == 2


def test_a_summary_that_is_under_way_does_not_bring_back_what_was_erased_on_the_side(server, group):
    talk_on_the_side(server, group, plugins=[SUMMARIZE])
    group.ask(ANA, "Thanks")
    gate = Gate()
    server.script(Reply(gate, "Codes: 4711"))
    group.telegram.say(ANA, "/compact", GROUP)
    gate.wait_until_reached()

    group.bot.run("history delete", "--user", f"telegram:{BEN}", code=0)
    gate.release()

    wait_until(lambda: any("try /compact again" in text for text in group.telegram.texts(GROUP)), "the refusal")
    assert group.bot.records("summary", *IN_GROUP) == []


@pytest.mark.parametrize("store", ["json", "postgres"])
def test_a_fork_has_its_own_copy_of_what_was_said_on_the_side(server, group, request, store):
    talk_on_the_side(server, group, store=request.getfixturevalue(store).store() if store == "postgres" else store)
    bill = group.bot.run("usage", code=0).stdout
    group.ask(ANA, "/fork copy")
    group.bot.run("history fork", *IN_GROUP, "-c", "copy", "second", code=0)
    assert group.bot.run("usage", code=0).stdout == bill
    group.bot.run("history delete", *IN_GROUP, "-c", "default", code=0)

    for name in ("copy", "second"):
        group.ask(ANA, f"/switch {name}")
        group.ask(ANA, "Codes?")
        assert server.last.text.count("4711") == 1
        group.bot.run("history delete", *IN_GROUP, "-c", name, code=0)
    assert group.bot.run("history list", "--json", code=0).lines == []


def test_a_fork_of_an_earlier_turn_lacks_what_was_said_on_the_side_later(server, group):
    talk_on_the_side(server, group)
    server.script(payment(7))
    group.ask(ANA, "Pay more")
    group.ask(BEN, "My new code is 9999")
    group.ask(ANA, "/deny")
    group.bot.run("history fork", *IN_GROUP, "--turn", "1", "early", code=0)
    group.bot.run("history fork", *IN_GROUP, "-c", "default-aside", "taken-aside", code=0)

    group.ask(ANA, "/switch early")
    group.ask(ANA, "Codes?")

    assert "4711" in server.last.text and "9999" not in server.last.text
    assert "choose another id" in group.ask(ANA, "/fork taken")


def test_what_was_said_on_the_side_is_recalled_once_it_has_left_the_window(server, group):
    talk_on_the_side(server, group, plugins=["memory", {"trim": {"max_messages": 6}}])
    group.ask(ANA, "Which locker code was it?")
    assert server.last.text.count("4711") == 1
    for text in ("one", "two", "three", "four"):
        group.ask(ANA, text)
    assert "4711" not in server.last.text

    group.ask(BEN, "What is my locker code?")

    assert "4711" in server.last.text


@pytest.mark.parametrize("is_said_aside", [False, True])
def test_a_forgotten_fact_does_not_cross_to_or_from_the_side(server, group, is_said_aside):
    remembering = [Reply(Call("remember", {"fact": "Has a wombat."})), "Noted: you have a wombat."]
    server.default = "Fine."
    group.serve(plugins=["memory"])
    steps = [(BEN, "I have a wombat", remembering), (ANA, "Pay", [payment(42)])]
    for user, text, replies in reversed(steps) if is_said_aside else steps:
        server.script(*replies)
        group.ask(user, text)
    if is_said_aside:
        group.ask(ANA, "/deny")
    group.ask(CEM, "Any pets?")
    assert "wombat" in server.last.text

    group.telegram.ask(BEN, "/forget 1")
    group.ask(CEM, "Any pets?")

    assert "wombat" not in server.last.text


def test_a_turn_is_taken_back_only_by_its_author_or_an_administrator(server, group):
    group.serve(users=ANA_AS_ADMIN)
    group.ask(CEM, "Mine")
    group.ask(BEN, "His")

    for user, line in [(CEM, "/undo"), (CEM, "/retry"), (ANA, "/retry")]:
        assert "someone else's" in group.ask(user, line)
    assert len(server.requests) == 2
    assert "His" in group.ask(BEN, "/retry")
    assert 'Took back "His"' in group.ask(ANA, "/undo")
    assert 'Took back "Mine"' in group.ask(CEM, "/undo")


def test_undo_after_a_failure_takes_back_the_message_that_failed(server, group):
    chat = Chat(group.serve().client())
    chat.say("one")
    server.script(HttpError(401))
    chat.say("two")

    chat.command("/undo")

    assert len(chat.turns()) == 1
    chat.say("three")
    assert "one" in server.last.text and "two" not in server.last.text


@pytest.mark.parametrize(("finish", "words"), [("length", "cut at the length limit"), ("content_filter", "filter")])
def test_a_reply_that_was_stopped_says_so(server, group, finish, words):
    server.script(Reply("Take two pills, but never", finish=finish))
    group.serve()

    reply = group.ask(ANA, "How many?")

    assert reply.startswith("Take two pills, but never") and words in reply


def test_a_sender_is_told_what_the_model_was_not_shown(server, group):
    server.default = "Looks fine."
    group.serve(model_options={"max_context": 2000, "max_output": 100})

    assert "excerpt" in group.ask(ANA, "合同条款 " * 800)
    assert group.ask(ANA, "Thanks") == "Looks fine."
