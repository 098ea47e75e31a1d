"""Commands that write, beside a running server."""

import json
import signal
import stat

import pytest
from harness import Call, Gate, Reply, echo, wait_until
from harness.files import holders
from harness.serving import Serving


@pytest.fixture(params=["json", "postgres"])
def shared_store(request):
    """One that is shared through the server, and one that is so by itself."""
    return request.getfixturevalue("postgres").store() if request.param == "postgres" else request.param


def exchange(*texts):
    return [message for text in texts for message in (("user", text), ("assistant", echo(text)))]


def socket_of(bot):
    return bot.store_folder / "confab-store.socket"


def hold_a_turn(server, bot, *flags):
    gate = Gate()
    server.script(Reply(gate, echo("slow")))
    process = bot.start("ask", "--json", *flags, "slow")
    gate.wait_until_reached()
    return process, gate


@pytest.mark.parametrize("store", ["rocksdb", "json"])
def test_each_writing_command_works_beside_the_server(make_bot, store):
    bot = make_bot(store=store)
    serving = Serving(bot)
    log = json.dumps([{"role": "user", "content": "old"}, {"role": "assistant", "content": echo("old")}])

    bot.say("one")
    bot.batch(["two", "three"])
    chat = bot.run("chat", stdin="four\n/fork side\nfive\n/search three\n", code=0)
    bot.run("resume", code=0)
    bot.run("history fork", "copy", code=0)
    bot.run("history import", "-c", "imported", "-", stdin=log, code=0)
    bot.run("history delete", "-c", "default", code=0)

    assert echo("three") in chat.stdout + chat.stderr
    assert serving.stop().code == 0
    assert bot.dialogue("-c", "copy") == exchange("one", "two", "three", "four")
    assert bot.dialogue("-c", "side") == exchange("one", "two", "three", "four", "five")
    assert bot.dialogue("-c", "imported") == exchange("old")
    assert len(bot.run("history list", "--json").lines) == 3
    assert not socket_of(bot).exists()


def test_a_call_is_approved_beside_the_server(server, make_bot, make_tool):
    tool = make_tool("pay", approve="ask")
    bot = make_bot(tools=[tool.entry])
    Serving(bot)
    server.script(Reply(Call("pay")), "Paid.")

    assert bot.ask("Pay")["status"] == "awaiting_approval"
    assert bot.run("approve", "--json", code=0).lines[0]["text"] == "Paid."
    assert tool.runs == 1


def test_awkward_and_large_text_passes_whole(make_bot):
    bot = make_bot(store="rocksdb")
    Serving(bot)
    text = "a\0b😀" * 500_000

    bot.run("history import", "-c", "é/..", "-", stdin=json.dumps({"role": "user", "content": text}), code=0)
    bot.run("history fork", "-c", "é/..", "copy", code=0)

    assert bot.dialogue("-c", "copy") == [("user", text)]


def test_the_socket_is_private_and_its_path_may_be_long(make_bot):
    bot = make_bot(store={"type": "json", "path": "/".join(["long" * 30] * 3)})
    Serving(bot)

    assert bot.say("Hi") == echo("Hi")
    assert stat.filemode(socket_of(bot).stat().st_mode) == "srw-------"


def test_a_killed_servers_socket_is_in_nobodys_way(server, make_bot):
    bot = make_bot()
    Serving(bot).process.kill()
    assert socket_of(bot).exists()
    holder, gate = hold_a_turn(server, bot)

    refused = bot.run("ask", "second", code=1)
    gate.release()
    holder.wait()
    Serving(bot)

    assert f"in use by process {holder.pid}" in refused.stderr
    assert bot.say("third") == echo("third")


def test_a_second_server_is_refused_and_leaves_the_first_ones_socket(make_bot):
    bot = make_bot()
    first = Serving(bot)

    assert f"in use by process {first.process.pid}" in bot.run("serve", "--listen", "0", code=1).stderr
    assert bot.say("Hi") == echo("Hi")


def test_commands_take_turns_in_one_conversation(make_bot):
    """While a command is connected, the server caches no idle conversation."""
    bot = make_bot(store="rocksdb")
    Serving(bot)
    texts = [f"m{number}" for number in range(6)]

    processes = [bot.start("ask", "--id", text, text) for text in texts * 2]

    assert [process.wait().stdout.strip() for process in processes] == [echo(text) for text in texts * 2]
    dialogue = bot.dialogue()
    assert sorted(dialogue[::2]) == [("user", text) for text in texts]
    assert dialogue == exchange(*(text for _, text in dialogue[::2]))


def test_the_server_finishes_the_turn_of_a_killed_command(server, make_bot):
    bot = make_bot()
    serving = Serving(bot)
    process, _ = hold_a_turn(server, bot)
    assert bot.run("resume", code=0).lines == []

    process.kill()

    assert serving.wait_for_log("turn")[0]["status"] == "completed"
    assert bot.dialogue() == exchange("slow")
    assert serving.metric("confab_connected_commands") == 0
    assert bot.say("next") == echo("next")


def test_a_command_whose_server_dies_says_so_and_loses_nothing(server, make_bot):
    bot = make_bot()
    serving = Serving(bot)
    process, gate = hold_a_turn(server, bot)

    serving.process.kill()
    gate.release()
    result = process.wait()

    assert (result.code, result.lines[0]["error"]["code"]) == (1, "store_failed")
    assert "has stopped" in result.lines[0]["error"]["message"]
    assert bot.run("resume", code=0).lines[0]["text"] == echo("slow")


def test_a_command_cannot_write_under_a_claim_of_the_last_server(server, make_bot):
    bot = make_bot()
    serving = Serving(bot)
    process, gate = hold_a_turn(server, bot)
    serving.process.kill()
    takeover = Gate()
    server.script(Reply(takeover, "From the new server"))
    serving = Serving(bot)
    takeover.wait_until_reached()

    gate.release()
    outcome = process.wait().lines[0]
    takeover.release()
    serving.wait_for_log("turn")

    assert outcome["error"]["code"] == "store_conflict"
    assert bot.dialogue() == [("user", "slow"), ("assistant", "From the new server")]


def test_a_long_command_goes_on_through_the_next_server(make_bot):
    bot = make_bot()
    serving = Serving(bot)
    batch = bot.start("batch")
    batch.send({"conversation": "default", "text": "one"})
    batch.wait_for_lines(1)

    assert serving.stop().code == 0
    assert not serving.logged("stopping after")
    Serving(bot)
    batch.send({"conversation": "default", "text": "two"})

    assert batch.wait().code == 0
    assert bot.dialogue() == exchange("one", "two")


def test_draining_waits_for_a_commands_turn(server, make_bot):
    bot = make_bot()
    serving = Serving(bot)
    process, gate = hold_a_turn(server, bot)

    serving.process.signal(signal.SIGTERM)
    serving.wait_for_log("draining")
    late = bot.run("ask", "-c", "other", "late", code=1)
    gate.release()

    assert f"in use by process {serving.process.pid}" in late.stderr
    assert process.wait().code == 0
    assert serving.process.wait().code == 0
    assert bot.dialogue() == exchange("slow")


@pytest.mark.parametrize("selector", [["-c", "default"], ["--user", "local"], ["--all"]])
def test_delete_waits_for_a_running_turn_and_leaves_nothing(server, make_bot, shared_store, selector):
    bot = make_bot(store=shared_store)
    Serving(bot)
    asking, gate = hold_a_turn(server, bot)

    deleting = bot.start("history delete", *selector)
    wait_until(lambda: "waiting for the turn" in deleting.stderr, "delete to wait")
    gate.release()

    assert (asking.wait().code, deleting.wait().code) == (0, 0)
    assert bot.run("history list", "--json").lines == []
    assert "slow" not in bot.run("history export", code=0).stdout
    assert not holders(bot.folder, "slow")


@pytest.mark.parametrize(
    ("command", "flags", "conversation", "texts"),
    [
        ("history fork", ["copy"], "copy", ["slow"]),
        ("history import", ["--append", "log.json"], "default", ["slow", "old"]),
    ],
)
def test_fork_and_import_wait_for_a_running_turn(server, make_bot, shared_store, command, flags, conversation, texts):
    bot = make_bot(store=shared_store)
    (bot.folder / "log.json").write_text(
        json.dumps([{"role": role, "content": text} for role, text in exchange("old")])
    )
    Serving(bot)
    _, gate = hold_a_turn(server, bot)

    waiting = bot.start(command, *flags)
    wait_until(lambda: "waiting for the turn" in waiting.stderr, "the command to wait")
    gate.release()

    assert waiting.wait().code == 0
    assert bot.dialogue("-c", conversation) == exchange(*texts)


def test_the_fork_command_waits_for_another_process_to_finish_with_its_source(server, make_bot, shared_store):
    bot = make_bot(store=shared_store)
    Serving(bot)
    chat = bot.start("chat")
    chat.send("first\n")
    wait_until(lambda: echo("first") in chat.stdout, "the first reply")
    _, gate = hold_a_turn(server, bot)

    chat.send("/fork copy\n")
    assert bot.run("history show", "-c", "copy").code == 1
    gate.release()

    assert chat.wait().code == 0
    assert bot.dialogue("-c", "copy") == exchange("first", "slow")


def test_a_fork_onto_itself_is_refused_at_once(make_bot):
    bot = make_bot()
    Serving(bot)
    bot.say("Hi")

    assert "already exists" in bot.run("history fork", "default", code=1).stderr


def test_a_summary_of_what_another_process_erased_meanwhile_is_dropped(server, make_bot):
    bot = make_bot(plugins=[{"summarize": {"above_tokens": 1000, "keep_turns": 1}}])
    Serving(bot)
    old = [{"role": role, "content": "secret " * 400, "time": "2001-01-01T00:00:00Z"} for role in ("user", "assistant")]
    bot.run("history import", "-", stdin=json.dumps(old), code=0)
    recent = [{"role": role, "content": text} for role, text in exchange("recent")]
    bot.run("history import", "--append", "-", stdin=json.dumps(recent), code=0)
    gate = Gate()
    server.script(echo("new"), Reply(gate, "They told a secret."))
    asking = bot.start("ask", "new")
    gate.wait_until_reached()

    bot.run("history delete", "--older-than", "30d", code=0)
    gate.release()

    assert asking.wait().code == 0
    assert "secret" not in bot.run("history export", code=0).stdout
    assert bot.dialogue() == exchange("recent", "new")
