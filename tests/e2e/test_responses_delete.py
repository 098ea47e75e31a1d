"""`history delete` deletes what a service keeps of a conversation, or says what remains."""

import json

import pytest
from harness import HttpError, responses_fixtures
from harness.files import bytes_under

make, server = responses_fixtures.make, responses_fixtures.server


KEY = {"KEY": "test-key"}


def named(result, server):
    return {name for name in server.kept if name in result.stderr}


@pytest.mark.parametrize("state", ["chain", "conversation"])
@pytest.mark.parametrize("selector", [["-c", "a", "--user", "ana"], ["--user", "ana"]])
def test_just_the_selected_conversations_objects_are_deleted(server, make, state, selector):
    bot = make(state=state)
    bot.say("Stays", "-c", "a")
    others = server.kept
    bot.batch([{"conversation": "a", "user": "ana", "text": text} for text in ("One", "Two")])

    result = bot.run("history delete", *selector, code=0)

    assert server.kept == others
    assert f"deleted {2 if state == 'chain' else 3} remote objects" in result.stderr
    assert bot.run("history export").stdout.count("/remote/") == len(others)


def test_a_dry_run_names_the_objects_and_calls_no_service(server, make):
    bot = make(state="conversation")
    bot.say("One")
    chores, before = len(server.chores), bot.run("history export").stdout

    result = bot.run("history delete", "--all", "--dry-run", code=0)

    assert named(result, server) == server.kept != set()
    assert (len(server.chores), bot.run("history export").stdout) == (chores, before)


@pytest.mark.parametrize("store", ["json", "rocksdb"])
@pytest.mark.parametrize("selector", [["--all"], ["--user", "ana-lopez", "-c", "my-divorce"], ["--older-than", "0s"]])
def test_without_a_key_it_erases_here_and_says_what_remains_until_a_run_with_one(server, make, store, selector):
    """Until then an object stays listed, with digests in place of the user and the conversation."""
    bot = make({"store": store}, state="conversation", api_key="${KEY}")
    bot.say("A confession", "--user", "ana-lopez", "-c", "my-divorce", env=KEY)

    result = bot.run("history delete", "--json", *selector, code=1)

    assert named(result, server) == server.kept != set()
    assert {name.split("/")[1] for name in result.lines[0]["remote"]} == server.kept
    assert "KEY" in result.stderr
    files = bytes_under(bot.store_folder)
    # What a deleted conversation cost is still its owner's.
    kept = [b"ana-lopez"] if "-c" in selector else []
    assert [word for word in (b"confession", b"ana-lopez", b"my-divorce") if word in files] == kept

    bot.run("history delete", *selector, env=KEY, code=0)
    assert server.kept == set()
    assert "/remote/" not in bot.run("history export").stdout


def test_what_the_service_will_not_delete_is_named_with_its_words(server, make):
    bot = make(state="chain")
    bot.batch([f"Message {number}" for number in range(30)])
    server.before_chore = lambda _: HttpError(503, "down for repairs")

    result = bot.run("history delete", "--all", code=1)

    assert len(named(result, server)) == 30
    assert "down for repairs" in result.stderr
    assert len(server.chores) < 16
    assert bot.run("history list", "--json").lines == []


def test_erasing_old_turns_deletes_the_objects_that_hold_them(server, make):
    bot = make(state="chain")
    old = [{"role": role, "content": "Long ago", "time": "2020-01-01T00:00:00Z"} for role in ("user", "assistant")]
    bot.run("history import", "-c", "mixed", "-", stdin=json.dumps(old), code=0)
    bot.say("Young", "-c", "young")
    young = server.kept
    bot.say("One", "-c", "mixed")

    bot.run("history delete", "--older-than", "90d", code=0)

    assert server.kept == young
    bot.say("Two", "-c", "mixed")
    assert [text for role, text in server.last.dialogue if role == "user"] == ["One", "Two"]


def test_objects_are_deleted_after_the_file_has_moved_to_another_model_and_mode(server, make):
    make(state="conversation").say("One")

    make(model="newer-model").run("history delete", "--all", code=0)

    assert server.kept == set()


def test_objects_are_never_sought_at_another_service(server, make, make_server):
    make(state="chain").say("One")
    elsewhere = make_server()

    result = make(url=elsewhere.url).run("history delete", "--all", code=1)

    assert named(result, server) == server.kept != set()
    assert "no longer has a model of openai-responses 127.0.0.1" in result.stderr
    assert elsewhere.connections == []


def test_a_url_that_ends_in_the_responses_route_reaches_the_other_routes_too(server, make):
    bot = make(state="conversation", url=server.url + "/responses?api-version=1")
    bot.batch(["One", "Two"])

    bot.run("history delete", "--all", code=0)

    assert server.kept == set()
    assert all("?api-version=1" in chore.target for chore in server.chores)


def test_retention_deletes_what_the_service_keeps_of_expired_turns(server, make):
    bot = make(state="chain")
    bot.say("Old")
    assert server.kept
    bot.config["retention"] = "1ms"
    bot.save()

    bot.run("resume", code=0)

    assert not server.kept
    assert bot.run("history list", "--json", code=0).lines == []
