"""Tools that wait for a person. Every command here is a process of its own, so each step follows a restart."""

import json

import pytest
from harness import Call, Reply

ADMINS = {"boss": {"admin": True}}


@pytest.fixture
def pay(make_tool):
    return make_tool("pay", "cat", approve="ask")


@pytest.fixture
def parked(server, make_bot, pay):
    """A bot whose turn waits to pay."""
    bot = make_bot(tools=[pay.entry])
    server.script(Reply(Call("pay", {"sum": 5}, id="c1")), "Settled.")
    bot.outcome = bot.ask("Pay up", "--id", "m1")
    return bot


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_an_approved_call_runs_once_with_the_arguments_that_were_shown(server, make_bot, pay, store):
    bot = make_bot(store=store, tools=[pay.entry])
    server.script(Reply(Call("pay", {"sum": 5, "to": "Zoë"}, id="c1")), "Paid.")

    outcome = bot.ask("Pay up")
    [awaited] = outcome["awaiting"]
    assert (outcome["status"], awaited["tool"], awaited["approve"], pay.runs) == ("awaiting_approval", "pay", "ask", 0)

    assert bot.run("approve", code=0).stdout == "Paid.\n"
    assert pay.keys == [awaited["key"]]
    assert json.loads(server.last.results["c1"]) == json.loads(awaited["arguments"]) == {"sum": 5, "to": "Zoë"}
    assert "no call awaits approval" in bot.run("approve", code=1).stderr
    assert pay.runs == 1


def test_a_denied_call_never_runs_and_the_model_is_told(server, parked, pay):
    [outcome] = parked.run("deny", "--json", code=0).lines

    assert (outcome["status"], outcome["id"], outcome["text"], pay.runs) == ("completed", "m1", "Settled.", 0)
    assert "refused" in server.last.results["c1"]


def test_a_parked_turn_is_not_open(server, parked):
    assert parked.run("resume", code=0).stdout == ""
    assert parked.ask("Pay up", "--id", "m1")["awaiting"] == parked.outcome["awaiting"]
    assert "awaiting approval" in parked.run("explain", code=0).stdout
    assert len(server.requests) == 1


def test_a_new_message_withdraws_the_call(server, parked, pay):
    assert parked.say("Never mind") == "Settled."

    assert "not run" in server.last.results["c1"]
    parked.run("approve", code=1)
    assert pay.runs == 0


def test_a_crash_in_an_approved_call_does_not_start_it_again(server, parked, pay):
    pay.hold()
    process = parked.start("approve")
    pay.wait_for_runs()
    process.kill()
    pay.stop_holding()

    assert [line["status"] for line in parked.run("resume", code=0).lines] == ["completed"]
    assert "outcome unknown" in server.last.results["c1"]
    assert pay.runs == 1


def test_an_approval_holds_for_its_own_call_alone(server, make_bot, pay):
    bot = make_bot(tools=[pay.entry])
    server.script(Reply(Call("pay", {"sum": 5}, id="c1")), Reply(Call("pay", {"sum": 5}, id="c1")))
    bot.ask("Pay up")

    [outcome] = bot.run("approve", "--json", code=0).lines

    assert (outcome["status"], pay.runs) == ("awaiting_approval", 1)


def test_the_calls_of_one_reply_are_settled_one_by_one(server, make_bot, make_tool, pay):
    look = make_tool("look")
    bot = make_bot(tools=[pay.entry, look.entry])
    server.script(Reply(Call("pay", {"n": 1}, id="a"), Call("look", id="b"), Call("pay", {"n": 2}, id="c")), "Done.")
    first, second = bot.ask("Go")["awaiting"]
    assert look.runs == 1

    assert bot.run("approve", second["key"], "--json", code=0).lines[0]["awaiting"] == [first]
    assert first["key"][:6] in bot.run("deny", "nonsense", code=1).stderr
    assert bot.run("deny", code=0).stdout == "Done.\n"

    assert (pay.keys, look.runs, json.loads(server.last.results["c"])) == ([second["key"]], 1, {"n": 2})


def test_only_an_administrator_approves_an_admin_tool(server, make_bot, make_tool):
    wipe = make_tool("wipe", approve="admin")
    bot = make_bot(tools=[wipe.entry], users=ADMINS)
    server.script(Reply(Call("wipe")), "Wiped.")
    bot.ask("Wipe it")

    assert "admin: true" in bot.run("approve", code=1).stderr
    assert wipe.runs == 0
    assert bot.run("approve", "--as", "boss", code=0).stdout == "Wiped.\n"
    assert wipe.runs == 1


def test_a_call_that_misfits_its_schema_asks_nobody(server, make_bot, make_tool):
    schema = {"type": "object", "properties": {"sum": {"type": "integer"}}}
    pay = make_tool("pay", approve="ask", parameters=schema)
    server.script(Reply(Call("pay", {"sum": "all"}, id="c1")), "Oops.")

    assert make_bot(tools=[pay.entry]).say("Pay up") == "Oops."
    assert "sum" in server.last.results["c1"]
    assert pay.runs == 0


def test_the_chat_shows_what_waits_and_takes_slash_approve(parked, pay):
    result = parked.run("chat", stdin="/approve\n", code=0)

    assert '"sum"' in result.stdout + result.stderr
    assert "Settled." in result.stdout
    assert pay.runs == 1


def test_the_arguments_that_are_shown_hide_nothing(server, make_bot, pay):
    server.script(Reply(Call("pay", '{"to": "me", "to": "é\u202eb\u009b2J\U000e0041."}')))

    result = make_bot(tools=[pay.entry]).run("ask", "Pay up", code=0)

    assert r'{"to":"é\u202eb\u009b2J\udb40\udc41."}' in result.stdout + result.stderr


def test_a_parked_turn_survives_export_and_import(make_bot, parked, pay):
    other = make_bot("other", store="rocksdb", tools=[pay.entry])
    other.run("history import", "-", stdin=parked.run("history export", code=0).stdout, code=0)

    assert other.run("approve", code=0).stdout == "Settled.\n"
    assert pay.runs == 1


def test_a_fork_leaves_the_parked_turn_behind(server, make_bot, pay):
    bot = make_bot(tools=[pay.entry])
    server.script("Hello.", Reply(Call("pay")))
    bot.say("Hi")
    bot.ask("Pay up")

    bot.run("history fork", "copy", code=0)

    bot.run("approve", "-c", "copy", code=1)
    assert bot.dialogue("-c", "copy") == [("user", "Hi"), ("assistant", "Hello.")]
