"""What is deleted is gone and stays gone, whichever front deleted it, and success is reported only then."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import STALL, Call, Gate, HttpError, Reply, wait_until
from harness.api import Api, stored_bytes, user
from harness.confab_routes import Chat, ok
from harness.files import holders
from harness.responses_server import ResponsesServer
from harness.serving import Serving
from harness.telegram import Telegram

SUMMARIZE = {"summarize": {"above_tokens": 1, "keep_turns": 0}}
BUDGET = {"budget": {"limits": [{"tokens": 10**9, "per": "day"}]}}
WEATHER = {"type": "function", "name": "weather", "parameters": {"type": "object"}}


def scopes(bot):
    """Those of users and conversations that hold anything."""
    lines = bot.run("history export", code=0).lines
    return [line["scope"] for line in lines if line.get("scope")]


def conversation_of(response):
    return "conv_" + response["id"].split("_")[1]


def delete_by(front, bot, serving, conversation):
    if front == "page":
        ok(Chat(serving.client(), conversation).delete())
    elif front == "api":
        ok(serving.client().delete(f"/v1/conversations/{conversation}"))
    elif front == "another node":
        ok(Chat(Serving(bot).client(), conversation).delete())
    else:
        bot.run("history delete", "--user", "ana", *(["-c", conversation] if front == "command" else []), code=0)


@pytest.mark.parametrize("summary", ["made", "failed"])
@pytest.mark.parametrize("front", ["page", "api", "command", "command for the person", "another node"])
def test_a_summary_that_was_under_way_brings_nothing_back(request, server, make_bot, front, summary):
    store = request.getfixturevalue("postgres").store() if front == "another node" else "rocksdb"
    bot, gate = make_bot(store=store, plugins=[SUMMARIZE, BUDGET], model_options={"retries": 0}), Gate()
    server.script("Noted", Reply(gate, "They said marmalade" if summary == "made" else " "))
    serving = Serving(bot)
    api = Api(serving)
    conversation = api.conversation()
    api.create("Marmalade " * 50, conversation=conversation)
    gate.wait_until_reached()

    delete_by(front, bot, serving, conversation)
    gate.release()

    assert serving.stop().code == 0
    assert [scope for scope in scopes(bot) if "conversation" in scope or front == "command for the person"] == []


def test_a_summary_that_was_under_way_does_not_bring_back_what_has_expired(server, make_bot):
    bot, gate = make_bot(plugins=[SUMMARIZE]), Gate()
    server.script("Noted", Reply(gate, "They said marmalade"))
    serving = Serving(bot)
    chat = Chat(serving.client())
    chat.say("Marmalade " * 50)
    gate.wait_until_reached()
    bot.config["retention"] = "1ms"
    bot.save()
    serving.reload()
    wait_until(lambda: chat.get("/turns").status == 404, "the sweep")
    del bot.config["retention"]
    bot.save()
    serving.reload()

    gate.release()

    assert serving.stop().code == 0
    assert scopes(bot) == []


def test_a_new_conversation_under_the_same_id_gets_nothing_of_the_old_one(server, make_bot):
    bot, gate = make_bot(plugins=[{"summarize": {"above_tokens": 100, "keep_turns": 0}}]), Gate()
    server.script("Noted", Reply(gate, "They said marmalade"))
    serving = Serving(bot)
    chat = Chat(serving.client())
    chat.say("Marmalade " * 100)
    gate.wait_until_reached()
    ok(chat.delete())
    chat.say("Hi")

    gate.release()

    serving.stop()
    kinds = {record["kind"] for record in bot.history("--all", "--user", "ana", "-c", "c")}
    assert kinds == {"turn_start", "message", "turn_end"}


def test_a_deletion_does_not_void_the_summary_of_someone_else(server, make_bot):
    bot, gate = make_bot(plugins=[{"summarize": {"above_tokens": 100, "keep_turns": 0}}]), Gate()
    server.script("Noted", Reply(gate, "They said marmalade"))
    serving = Serving(bot)
    Chat(serving.client("ben")).say("Marmalade " * 100)
    gate.wait_until_reached()
    doomed = Chat(serving.client("ana"))
    doomed.say("Hi")
    ok(doomed.delete())

    gate.release()

    serving.stop()
    assert [each["text"] for each in bot.records("summary", "--user", "ben", "-c", "c")] == ["They said marmalade"]


def test_messages_that_wait_in_a_channels_queue_do_not_bring_a_person_back(server, make_server, make_bot):
    telegram, gate = make_server(Telegram, flood_limits=False), Gate()
    bot = make_bot(store="rocksdb", channels=[telegram.entry(allow=[11])])
    server.script(Reply(gate, "Noted"))
    serving = Serving(bot)
    for number in range(20):
        telegram.say(11, f"Marmalade {number}")
    gate.wait_until_reached()
    telegram.wait_until_acknowledged()

    deleting = bot.start("history delete", "--user", "telegram:11")
    wait_until(lambda: "waiting for the turn" in deleting.stderr, "the command to wait")
    gate.release()

    assert deleting.wait().code == 0
    serving.stop()
    assert (len(server.requests), scopes(bot)) == (1, [])


@pytest.mark.parametrize("front", ["page", "command", "command alone"])
def test_automatic_forks_lose_the_copied_turns_and_keep_their_own(server, make_bot, front):
    bot = make_bot()
    api = Api(Serving(bot))
    first = api.create([{"role": "developer", "content": "Marmalade rules"}, user("Marmalade")])
    api.create("More marmalade", previous_response_id=first["id"])
    fork = api.create("Own", previous_response_id=first["id"])
    api.create("Own too", previous_response_id=fork["id"])
    deeper = api.create("Deeper", previous_response_id=fork["id"])
    source = conversation_of(first)

    if front == "command alone":
        api.serving.stop()
    delete_by(front.split()[0], bot, api.serving, source)

    if front == "command alone":
        api = Api(Serving(bot))
    api.create("Next", previous_response_id=deeper["id"])
    assert [text for role, text in server.last.dialogue if role == "user"] == ["Own", "Deeper", "Next"]
    said = [text for role, text in bot.dialogue("--user", "ana", "-c", conversation_of(fork)) if role == "user"]
    assert said == ["Own", "Own too"]
    api.serving.stop()
    assert b"armalade" not in stored_bytes(bot)


def test_a_fork_that_was_asked_for_stays_whole_and_a_dry_run_names_the_others(make_bot):
    bot = make_bot()
    api = Api(Serving(bot))
    first = api.create("One")
    api.create("Two", previous_response_id=first["id"])
    automatic = conversation_of(api.create("Other", previous_response_id=first["id"]))
    source = ("--user", "ana", "-c", conversation_of(first))
    bot.run("history fork", *source, "mine", code=0)
    exported = bot.run("history export", *source, code=0).stdout
    bot.run("history import", "-c", "copy", "-", stdin=exported, code=0)

    assert len(bot.run("history delete", "--user", "ana", "-c", "copy", "--json", code=0).lines) == 1
    for flags in (["--dry-run"], []):
        lines = bot.run("history delete", *source, "--json", *flags, code=0).lines
        assert [(line["conversation"], line.get("turns")) for line in lines] == [(automatic, 1), (source[-1], None)]

    assert len(bot.dialogue("--user", "ana", "-c", "mine")) == 4


def test_a_fork_that_waits_for_a_copied_call_is_cancelled_and_goes_on(server, make_bot):
    bot = make_bot()
    api = Api(Serving(bot))
    server.script(Reply(Call("weather", {"city": "Marmalade"})), "Mild", Reply(Call("weather", {"city": "Oslo"})))
    first = api.create("Marmalade?", tools=[WEATHER])
    result = [{"type": "function_call_output", "call_id": first["output"][-1]["call_id"], "output": "8"}]
    api.create(result, previous_response_id=first["id"], tools=[WEATHER])
    fork = api.create(result, previous_response_id=first["id"], tools=[WEATHER])

    ok(Chat(api.client, conversation_of(first)).delete())

    assert Chat(api.client, conversation_of(fork)).say("Hi")["status"] == "completed"
    api.serving.stop()
    assert b"Marmalade" not in stored_bytes(bot)


@pytest.fixture
def service(make_server):
    return make_server(kind=ResponsesServer, api_key="test-key")


@pytest.fixture
def chained(make_bot, service):
    return make_bot(server=service, model_options={"api_key": "test-key", "state": "chain"})


@pytest.mark.parametrize("what", ["page", "conversation", "response", "item"])
def test_no_route_reports_success_while_the_service_keeps_a_copy(service, chained, what):
    api = Api(Serving(chained))
    conversation = api.conversation()
    response = api.create("Marmalade", conversation=conversation)
    path = {
        "page": Chat(api.client, conversation).path,
        "conversation": f"/v1/conversations/{conversation}",
        "response": f"/v1/responses/{response['id']}",
        "item": f"/v1/conversations/{conversation}/items/{response['output'][0]['id']}",
    }[what]
    usual, service.before_chore = service.before_chore, lambda _: HttpError(503, "down for repairs")

    for _ in range(2):
        refusal = api.client.delete(path)
        assert (refusal.status, refusal.error["code"]) == (502, "remote_copies_remain")
        assert "down for repairs" in refusal.error["message"]
    service.before_chore = usual

    ok(api.client.delete(path))
    assert service.kept == set()
    assert api.client.delete(path).status == 404


def test_a_reload_tries_again_to_delete_remote_copies(service, chained):
    api = Api(Serving(chained))
    response = api.create("Marmalade")
    usual, service.before_chore = service.before_chore, lambda _: HttpError(503, "down for repairs")
    assert api.client.delete(f"/v1/responses/{response['id']}").status == 502
    service.before_chore = usual

    api.serving.reload()

    wait_until(lambda: not service.kept, "the copy to be deleted")


def test_a_second_run_deletes_the_remote_copies_of_forks_too_and_those_of_others_do_not_count(service, chained):
    api = Api(Serving(chained))
    first = api.create("One")
    api.create("Two", previous_response_id=first["id"])
    api.create("Other", previous_response_id=first["id"])
    api.serving.stop()
    source = ("--user", "ana", "-c", conversation_of(first))
    usual, service.before_chore = service.before_chore, lambda _: HttpError(503)
    chained.run("history delete", *source, code=1)

    log = json.dumps([{"role": "user", "content": "Hi"}])
    chained.run("history import", "--user", "ana", "-c", "unrelated", "-", stdin=log, code=0)
    chained.run("history delete", "--user", "ana", "-c", "unrelated", code=0)

    service.before_chore = usual
    chained.run("history delete", *source, code=0)
    assert service.kept == set()


def test_a_server_deletes_the_copies_that_a_command_could_not(service, make_bot):
    bot = make_bot(server=service, model_options={"api_key": "${KEY}", "state": "chain"})
    bot.say("Marmalade", env={"KEY": "test-key"})
    bot.run("history delete", "--all", code=1)

    Serving(bot, env={"KEY": "test-key"})

    wait_until(lambda: not service.kept, "the service's copies to go")


@pytest.fixture
def personal(make_bot):
    bot = make_bot(users={"me": {"ids": ["local", "telegram:${TELEGRAM_ID:-0}"]}, "bo": {"ids": ["telegram:5"]}})
    for owner in ("local", "telegram:5", "web"):
        bot.say("Hello", "--user", owner)
    return bot


@pytest.mark.parametrize("name", ["me", "local", "telegram:77"])
def test_a_person_is_not_half_deleted_for_want_of_a_variable(personal, name):
    """If an id lacks its variable, and the store has an owner who could be that id, nothing is erased."""
    personal.say("Marmalade", "--user", "telegram:77")
    before = scopes(personal)

    assert "TELEGRAM_ID is not set" in personal.run("history delete", "--user", name, code=2).stderr
    assert "TELEGRAM_ID is not set" in personal.run("history export", "--user", name, code=0).stderr
    assert scopes(personal) == before

    personal.run("history delete", "--user", name, env={"TELEGRAM_ID": "77"}, code=0)
    assert [scope["user"] for scope in scopes(personal)] == ["telegram:5", "web"]


def test_a_variable_is_not_asked_for_if_it_could_name_nobody(personal):
    personal.run("history delete", "--user", "me", code=0)

    assert [scope["user"] for scope in scopes(personal)] == ["telegram:5", "web"]


def test_an_id_that_is_empty_by_default_does_not_select_everyone(personal):
    personal.config["users"]["me"]["ids"] = ["${ME:-}"]
    personal.save()

    personal.run("history delete", "--user", "me", code=2)

    del personal.config["users"]
    personal.save()
    assert len(scopes(personal)) == 3


def test_a_command_does_not_pretend_to_delete_from_a_memory_store(make_bot):
    assert "out of this command's reach" in make_bot(store="memory").run("history delete", "--all", code=2).stderr


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_turns_searches_and_deletions_during_scrubs_lose_nothing_and_leave_nothing(make_bot, store):
    """A server's scrub starts within a second or so, or after ten times as long as the last one took, and at the latest
    when the server stops.
    """
    bot = make_bot(store={"type": store, "path": "data"} | ({"compression": False} if store == "rocksdb" else {}))
    filler = [{"role": "user", "content": " ".join(f"w{n}x{k}" for k in range(100))} for n in range(500)]
    bot.run("history import", "--user", "ben", "-c", "filler", "-", stdin=json.dumps(filler), code=0)
    serving = Serving(bot, flags=["--requests-per-minute", "1000000"])
    ana, ben, count = serving.client("ana"), serving.client("ben"), 0

    def hits(client, word):
        return ok(client.get(f"/confab/bots/bot/search?q={word}"))["hits"]

    def delete_some():
        for number in range(6):
            Chat(ana, f"c{number}").say(f"a{number}qzjmarmalade")
            assert hits(ana, f"a{number}qzjmarmalade")
            delete_by("page" if number % 2 else "command", bot, serving, f"c{number}")

    with ThreadPoolExecutor() as pool:
        deleting = pool.submit(delete_some)
        while not deleting.done():
            count += 1
            Chat(ben, f"c{count}").say(f"kept{count}x")
            assert hits(ben, f"kept{count}x")
    deleting.result()

    assert serving.stop().code == 0
    assert len(bot.run("history list", "--json", code=0).lines) == count + 1
    assert holders(bot.store_folder, "qzjmarmalad") == []
    assert b"w499x" in (bot.store_folder / "confab-store.index").read_bytes()


def test_a_response_that_is_named_only_after_its_conversation_was_deleted_is_deleted_too(service, chained):
    """A cancelled call listens for its response's id for two seconds more, in the background."""
    gate = Gate()

    def late(request):
        stream = service.dialect.write_reply(Reply("So far", STALL), request)
        stream.pieces = itertools.chain([gate], stream.pieces)
        return stream

    service.script(late)
    chat = Chat(Serving(chained).client())
    stream = chat.stream("/messages", text="Marmalade")
    gate.wait_until_reached()
    ok(chat.delete())
    assert stream.until("done")[-1].json["outcome"]["status"] == "cancelled"
    assert service.kept

    gate.release()

    wait_until(lambda: not service.kept, "the response to be deleted")


@pytest.mark.parametrize("is_aside", [True, False])
def test_a_groups_asides_go_with_it_and_one_that_is_only_named_so_stays(server, make_server, make_bot, is_aside):
    telegram, group = make_server(Telegram, flood_limits=False), -1001234567890
    pay = {"command": {"name": "pay", "run": ["cat"], "approve": "ask"}}
    bot = make_bot(tools=[pay], channels=[telegram.entry(allow=[1, 2, 3], stream=False)])
    serving = Serving(bot)
    if is_aside:
        server.script(Reply(Call("pay", {}, id="a")), Reply(Call("pay", {}, id="b")))
    telegram.ask(1, "@helper_bot One", group)
    if not is_aside:
        telegram.ask(1, "/new default-aside", group)
    for member in (2, 3):
        telegram.ask(member, "@helper_bot Marmalade", group)
    names = [scope.get("conversation") for scope in scopes(bot)]
    assert "default-aside" in names and ("default-aside-aside" in names) == is_aside

    bot.run("history delete", "--user", f"telegram:{group}", "-c", "default", code=0)

    left = [scope["conversation"] for scope in scopes(bot) if "conversation" in scope]
    assert left == ([] if is_aside else ["default-aside"])
    serving.stop()
    assert (b"Marmalade" in stored_bytes(bot)) != is_aside


@pytest.mark.parametrize("is_aside", [True, False])
def test_a_reminders_aside_goes_with_its_chat_and_one_that_is_only_named_so_stays(
    server, make_server, make_bot, is_aside
):
    telegram = make_server(Telegram, flood_limits=False)
    pay = {"command": {"name": "pay", "run": ["cat"], "approve": "ask"}}
    bot = make_bot(plugins=["reminders"], tools=[pay], channels=[telegram.entry(allow=[1])])
    Serving(bot)
    reminder = Call("set_reminder", {"text": "Marmalade", "when": "in 1 second"})
    server.script(Reply(*[reminder] * is_aside, Call("pay", {})))
    telegram.say(1, "Pay")
    telegram.wait_for_texts(1, 1 + is_aside)
    if not is_aside:
        telegram.ask(1, "/new default-aside")
        telegram.ask(1, "Marmalade")
    assert "default-aside" in [scope.get("conversation") for scope in scopes(bot)]

    bot.run("history delete", "--user", "telegram:1", "-c", "default", code=0)

    left = [scope["conversation"] for scope in scopes(bot) if "conversation" in scope]
    assert left == ([] if is_aside else ["default-aside"])
