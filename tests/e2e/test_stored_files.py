"""Bytes are stored once for their owner, and fork, export, import and go with what refers to them."""

import hashlib
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until
from harness.api import Api
from harness.confab_routes import PNG, Chat, ok
from harness.files import files_under, holders
from harness.sent_files import encoded
from harness.serving import Serving

PHOTO = PNG + random.Random(1).randbytes(600_000)
OTHER_PHOTO = PNG + random.Random(2).randbytes(1000)
LEASE = b"The landlord keeps the marmalade.\n"
RESERVED = "\U0010ffffconfab-bytes-0"


def image(data):
    return [{"media_type": "image/png", "data": encoded(data)}]


def digest(data):
    return hashlib.sha256(data).hexdigest()


def export(bot, *flags):
    return bot.run("history export", *flags, code=0)


def exported_files(bot, *flags):
    return [
        line["file"]["digest"] for line in export(bot, *flags).lines if "file" in line and "text" not in line["file"]
    ]


def is_sent(server, data):
    return encoded(data).encode() in server.last.body


@pytest.fixture(params=["json", "rocksdb", "postgres"])
def make_stored_bot(request, make_bot):
    def make(name="bot", **keys):
        is_shared = request.param == "postgres"
        return make_bot(name, request.getfixturevalue("postgres").store() if is_shared else request.param, **keys)

    return make


@pytest.fixture
def holds(request):
    """Whether a bot's store has a trace of these bytes: their digest, or else a piece of them."""

    def look(bot, data):
        store = bot.config["store"]
        if store["type"] == "postgres":
            names = "SELECT convert_from(conversation, 'UTF8') FROM scopes"
            return digest(data) in str(request.getfixturevalue("postgres").sql(names, store))
        files = files_under(bot.store_folder).values()
        pieces = [digest(data).encode(), encoded(data)[40:100].encode() or data]
        return any(piece in content for piece in pieces for content in files)

    return look


@pytest.fixture
def send(confab):
    def say(bot, data, *flags, text="Look"):
        (confab.folder / "sent").write_bytes(data)
        bot.say(text, "--file", "sent", *flags)

    return say


def test_a_file_is_kept_once_and_goes_with_its_last_conversation(server, make_stored_bot, send, holds):
    bot = make_stored_bot()
    send(bot, PHOTO, "-c", "a")
    send(bot, PHOTO, "-c", "b")
    bot.run("history fork", "-c", "b", "c", code=0)
    assert exported_files(bot) == [digest(PHOTO)]
    assert len(export(bot).stdout) < 1.1 * len(encoded(PHOTO))
    assert [line["conversation"] for line in bot.run("history list", "--json").lines] == ["a", "b", "c"]

    for conversation in "ab":
        assert bot.run("history delete", "-c", conversation, code=0).stdout.count("erased") == 1
    bot.say("Again", "-c", "c")
    assert is_sent(server, PHOTO)
    assert holds(bot, PHOTO)
    bot.run("history delete", "-c", "c", code=0)
    assert not holds(bot, PHOTO)


@pytest.mark.parametrize("flags", [["--user", "local"], ["--all"], ["--older-than", "1ms"]])
def test_each_kind_of_deletion_takes_bytes_text_and_index_entries(make_stored_bot, send, holds, flags):
    bot = make_stored_bot(plugins=["memory"])
    send(bot, PHOTO)
    send(bot, LEASE)
    bot.run("history search", "marmalade", code=0)

    assert bot.run("history delete", *flags, code=0).stdout.count("erased") == 1

    assert not holds(bot, PHOTO)
    assert not holds(bot, LEASE)
    assert bot.run("history search", "marmalade").stdout == ""
    if bot.config["store"]["type"] != "postgres":
        assert not holders(bot.store_folder, "marmalade")


def test_a_served_memory_store_keeps_a_file_for_its_fork(server, make_bot):
    api = Api(Serving(make_bot(store="memory")))
    content = [{"type": "input_image", "image_url": f"data:image/png;base64,{encoded(PHOTO)}"}]
    first = api.create([{"role": "user", "content": content}])
    api.create("Next", previous_response_id=first["id"])

    for is_stored in True, False:
        api.create("Otherwise", previous_response_id=first["id"], store=is_stored)
        assert is_sent(server, PHOTO)


def test_deleting_a_response_takes_its_file_from_its_automatic_forks(make_stored_bot, holds):
    bot = make_stored_bot()
    serving = Serving(bot)
    api = Api(serving)
    content = [{"type": "input_image", "image_url": f"data:image/png;base64,{encoded(PHOTO)}"}]
    first = api.create([{"role": "user", "content": content}])
    for text in "Next", "Otherwise":
        api.create(text, previous_response_id=first["id"])

    ok(serving.client().delete(f"/v1/responses/{first['id']}"))

    serving.stop()
    assert not holds(bot, PHOTO)


def test_nothing_of_an_unstored_request_reaches_the_disk(server, make_stored_bot, holds):
    bot = make_stored_bot(plugins=["memory"])
    serving = Serving(bot)
    content = [
        {"type": "input_image", "image_url": f"data:image/png;base64,{encoded(PHOTO)}"},
        {"type": "input_file", "filename": "a.txt", "file_data": f"data:text/plain;base64,{encoded(LEASE)}"},
    ]

    Api(serving).create([{"role": "user", "content": content}], store=False)

    assert is_sent(server, PHOTO)
    assert "marmalade" in server.last.text
    serving.process.kill()
    assert not holds(bot, PHOTO)
    assert not holds(bot, LEASE)


def test_retention_takes_files(make_stored_bot, send, holds):
    bot = make_stored_bot()
    send(bot, PHOTO)
    bot.config["retention"] = "1ms"
    bot.save()

    bot.say("Hi", "-c", "other")

    assert not holds(bot, PHOTO)


def test_a_backup_restores_the_same_in_any_store_and_twice(server, make_bot, make_stored_bot, send):
    source, target = make_bot("source"), make_stored_bot("target")
    send(source, PHOTO, "-c", "a")
    send(source, LEASE, "-c", "a")
    send(source, PHOTO, "-c", "b")
    backup = export(source).stdout

    for _ in range(2):
        target.run("history import", "-", stdin=backup, code=0)

    assert json.loads(backup.partition("\n")[0])["confab_export"] == 2
    assert export(target).stdout.partition("\n")[2] == backup.partition("\n")[2]
    target.say("Again", "-c", "a")
    assert is_sent(server, PHOTO)
    assert "marmalade" in server.last.text


def test_one_conversation_takes_only_its_own_files_along_under_any_name(server, make_bot, send, holds):
    source, renamed, picked = make_bot("source"), make_bot("renamed"), make_bot("picked")
    send(source, PHOTO, "-c", "secret")
    send(source, OTHER_PHOTO, "-c", "secret")
    send(source, PHOTO, "-c", "trip")
    single = export(source, "-c", "trip").stdout
    assert "secret" not in single
    assert digest(OTHER_PHOTO) not in single

    renamed.run("history import", "-", "--user", "ben", "-c", "copy", stdin=single, code=0)
    picked.run("history import", "-", "-c", "trip", stdin=export(source).stdout, code=0)

    assert exported_files(renamed, "--user", "ben") == exported_files(picked) == [digest(PHOTO)]
    assert not holds(picked, OTHER_PHOTO)
    picked.say("Again", "-c", "trip")
    assert is_sent(server, PHOTO)


@pytest.mark.parametrize("damage", ["a changed byte", "a lost line", "a lost file", "a cut"])
def test_a_damaged_export_leaves_no_file(make_bot, send, holds, damage):
    source, target = make_bot("source"), make_bot("target")
    send(source, PHOTO)
    lines = export(source).stdout.splitlines()
    end = lines.index('{"end":"file"}')
    damaged = {
        "a changed byte": [*lines[:3], lines[3].swapcase().replace("BYTES", "bytes", 1), *lines[4:]],
        "a lost line": lines[:3] + lines[4:],
        "a lost file": lines[:1] + lines[end + 1 :],
        "a cut": lines[: end + 3],
    }[damage]

    result = target.run("history import", "-", stdin="\n".join(damaged), code=1)

    assert "export it again" in result.stderr
    assert exported_files(target) == []
    assert damage == "a lost file" or not holds(target, PHOTO)


def test_a_chat_log_stores_its_images_as_files(server, make_stored_bot):
    bot = make_stored_bot()

    def log(*photos):
        urls = [{"url": f"data:image/png;base64,{encoded(photo)}"} for photo in photos]
        return json.dumps([{"role": "user", "content": [{"type": "image_url", "image_url": url}]} for url in urls])

    bot.run("history import", "-", stdin=log(PHOTO, PHOTO), code=0)
    assert "already there" in bot.run("history import", "-", stdin=log(PHOTO), code=0).stdout
    bot.run("history import", "-", "--append", stdin=log(PHOTO, PHOTO, OTHER_PHOTO), code=0)

    assert sorted(exported_files(bot)) == sorted([digest(PHOTO), digest(OTHER_PHOTO)])
    bot.say("Again")
    assert is_sent(server, PHOTO)
    assert is_sent(server, OTHER_PHOTO)


def test_a_chat_log_that_only_names_a_file_says_so(make_bot, send):
    source, target = make_bot("source"), make_bot("target")
    send(source, LEASE)

    result = target.run("history import", "-", stdin=source.run("history show", "--json").stdout, code=0)

    assert "left out 1 file" in result.stderr
    assert "was not imported" in str(target.history())


def test_an_inline_image_of_the_first_release_opens_forks_and_exports(server, make_stored_bot):
    bot = make_stored_bot()
    header = {"turn": 1, "time": "2026-03-01T09:30:00.250Z"}
    content = [{"type": "image", **image(PHOTO)[0]}, {"type": "text", "text": "My cat"}]
    bodies = [{"kind": "turn_start"}, {"kind": "message", "role": "user", "content": content}]
    bodies.append({"kind": "turn_end", "status": "completed", "usage": {}, "changes": []})
    lines = [{"confab_export": 1, "bot": "bot"}, {"scope": {"user": "ana", "conversation": "old"}}]
    lines += [{"record": {"seq": seq} | header | body} for seq, body in enumerate(bodies, 1)]
    lines += [{"end": "scope", "records": 3, "entries": 0, "revision": 3}, {"end": "export", "scopes": 1}]
    old = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    bot.run("history import", "-", stdin=old, code=0)
    assert export(bot, "--user", "ana").lines[:5] == lines[:5]

    bot.run("history fork", "--user", "ana", "-c", "old", "new", code=0)
    client = Serving(bot).client()
    Chat(client, "new").say("Again")

    assert is_sent(server, PHOTO)
    assert [each["title"] for each in ok(client.get("/confab/bots/bot/conversations"))["conversations"]] == [
        "My cat"
    ] * 2


def test_a_conversation_that_begins_with_a_file_alone_has_its_name(make_bot):
    client = Serving(make_bot()).client()

    Chat(client).say("", files=[{"name": "lease.txt", "data": encoded(LEASE)}])

    assert [each["title"] for each in ok(client.get("/confab/bots/bot/conversations"))["conversations"]] == [
        "lease.txt"
    ]


def test_nobody_can_name_a_hidden_scope(make_bot):
    bot = make_bot()
    log = json.dumps({"conversation": RESERVED, "messages": [{"role": "user", "content": "Hi"}]})
    results = [bot.run("ask", "Hi", "-c", RESERVED), bot.run("history import", "-", stdin=log)]
    results += [
        bot.run(f"history {action}", flag, RESERVED) for action in ["export", "delete"] for flag in ["-c", "--user"]
    ]

    assert all(result.code != 0 and "reserved" in result.stderr for result in results), results


def test_one_node_never_erases_a_file_that_another_is_being_sent(server, make_bot, postgres, holds):
    bot = make_bot(store=postgres.store())
    flags = ["--requests-per-minute", "1000000"]
    clients = [Serving(bot, flags=flags).client() for _ in range(2)]

    def churn(node):
        chat = Chat(clients[node], f"c{node}")
        for _ in range(15):
            chat.say("Look", images=image(OTHER_PHOTO))
            assert chat.get("/files/2/0").body == OTHER_PHOTO
            ok(chat.delete())

    with ThreadPoolExecutor() as pool:
        list(pool.map(churn, range(2)))

    wait_until(lambda: not holds(bot, OTHER_PHOTO), "the file to go")
