"""`history search`, `/search`, and erasure down to the bytes of the files."""

import json

import pytest
from harness import Call, Reply, wait_until
from harness.files import holders

EMBEDDED = ["json", "rocksdb"]


def load(bot, *texts, conversation="default", user="local", time=None):
    messages = [{"role": "user", "content": text, "time": time} for text in texts]
    line = json.dumps({"conversation": conversation, "user": user, "messages": messages})
    bot.run("history import", "-", stdin=line, code=0)


def found(bot, query, *flags):
    return [hit["excerpt"] for hit in bot.run("history search", "--json", *flags, "--", query, code=0).lines]


def files_with(bot, word):
    return sorted(path.name for path in holders(bot.store_folder, word))


def test_case_accents_and_scripts_without_spaces_do_not_hide_a_word(make_bot):
    texts = [
        "Meet me at the Café Zürich.",
        "我明天去北京看猫",
        "東京タワーに行った",
        "서울에서 만나요",
        "Plan B is OK",
        "ПРИВЕТ",
        "a 🦊!",
    ]
    queries = [
        ["cafe", "CAFÉ zurich", "cafe\u0301"],
        ["北京", "猫", "去北京"],
        ["東京", "タワー"],
        ["서울"],
        ["b", "ok"],
        ["привет"],
        ["🦊"],
    ]
    bot = make_bot()
    load(bot, *texts)

    for text, wordings in zip(texts, queries, strict=True):
        assert [found(bot, query) for query in wordings] == [[text]] * len(wordings)
    assert found(bot, "京北") == []


def test_a_query_is_never_syntax(make_bot):
    bot = make_bot()
    load(bot, "cats not dogs", "only cats", "text near here")

    assert found(bot, "cats NOT dogs") == found(bot, '-dogs "cats') == ["cats not dogs"]
    assert found(bot, "text: NEAR(") == ["text near here"]
    for query in ["cats OR zebras", "ca*", '"', "*", "'; DROP TABLE words; --", " "]:
        assert found(bot, query) == []
    assert sorted(found(bot, "cats zebras", "--any")[:2]) == ["cats not dogs", "only cats"]
    assert "4096" in bot.run("history search", "x " * 3000, code=1).stderr


def test_a_hit_has_its_conversation_and_the_words_around_it(make_bot):
    bot = make_bot()
    load(bot, "filler " * 200 + "the \x1b[2Jspare key is under the gnome " + "filler " * 200, conversation="house")

    [line] = bot.run("history search", "gnome", code=0).stdout.splitlines()
    nothing = bot.run("history search", "unicorn", code=0)

    assert line.startswith("house (local), turn 1")
    assert "the spare key is under the gnome" in line
    assert len(line) < 320
    assert (nothing.stdout, nothing.stderr) == ("", "confab: no message matches\n")


def test_a_store_that_does_not_exist_has_no_hits_and_is_not_made(make_bot):
    bot = make_bot(store="rocksdb")

    assert found(bot, "anything") == []
    assert not bot.store_folder.exists()


@pytest.mark.parametrize("store", [*EMBEDDED, "memory"])
def test_slash_search_finds_trimmed_turns_but_not_undone_ones(make_bot, store):
    bot = make_bot(store=store, plugins=[{"trim": {"max_messages": 1}}])

    result = bot.run(
        "chat", stdin="gnome one\nlater\ngnome two\n/search two\n/undo\n/search two\n/search gnome\n", code=0
    )

    before, after = result.stdout.split("No message matches.")
    assert "user: gnome two" in before
    assert "user: gnome one" in after
    assert "two" not in after


def test_selectors_and_slash_search_keep_people_apart(make_bot):
    bot = make_bot(users={"ana": {"ids": ["telegram:1"]}})
    for user in ("ana", "telegram:1", "ben"):
        load(bot, f"code of {user}", user=user)

    assert len(found(bot, "code")) == 3
    assert sorted(found(bot, "code", "--user", "ana")) == ["code of ana", "code of telegram:1"]
    assert "ana" not in bot.run("chat", "--user", "ben", stdin="/search code\n", code=0).stdout


@pytest.mark.parametrize("store", EMBEDDED)
def test_the_index_is_rebuilt_when_asked_removed_or_damaged(make_bot, store):
    bot = make_bot(store=store)
    load(bot, "gnome")
    index = bot.store_folder / "confab-store.index"

    assert found(bot, "gnome") == found(bot, "gnome", "--rebuild") == ["gnome"]
    assert index.stat().st_mode & 0o077 == 0
    index.write_bytes(b"rubbish" * 1000)
    assert found(bot, "gnome") == ["gnome"]
    index.unlink()
    assert found(bot, "gnome") == ["gnome"]


@pytest.mark.parametrize("store", EMBEDDED)
def test_search_works_beside_a_running_bot(make_bot, store):
    bot = make_bot(store=store)
    process = bot.start("batch")
    for count in (1, 2):
        process.send({"conversation": "a", "text": "gnome"})
        process.wait_for_lines(count)
        assert len(found(bot, "gnome")) == 2 * count


def plain_bot(make_bot, store, **keys):
    return make_bot(
        store={"type": store, "path": "data"} | ({"compression": False} if store == "rocksdb" else {}), **keys
    )


@pytest.mark.parametrize("store", EMBEDDED)
def test_an_erased_persons_words_are_in_no_file(server, make_bot, store):
    bot = plain_bot(make_bot, store, plugins=["memory"], users={"ana": {"ids": ["telegram:1"]}})
    words = ["quokkazz", "wombatzz", "numbatzz", "dingozz"]
    server.script(Reply(Call("remember", {"fact": "Has a wombatzz."})), "Noted.")
    bot.say("My quokkazz is ill", "--user", "ana")
    bot.say("A numbatzz too", "--user", "telegram:1")
    group = [{"role": "user", "name": name, "content": text} for name, text in [("ana", "dingozz"), ("ben", "emuzz")]]
    bot.run("history import", "-c", "pub", "--user", "group", "-", stdin=json.dumps(group), code=0)
    assert found(bot, "quokkazz")
    # Killed, so that the write-ahead logs hold the words too.
    process = bot.start("chat", "--user", "ana")
    process.send("numbatzz again\n/search again\n")
    wait_until(lambda: "user: numbatzz again" in process.stdout, "the search")
    process.kill()
    assert all(files_with(bot, word) for word in words)
    assert {"confab-store.index", "confab-store.index-wal"} <= set(files_with(bot, "numbatzz"))

    bot.run("history delete", "--user", "ana", code=0)

    assert [files_with(bot, word) for word in words] == [[]] * len(words)
    assert (found(bot, "quokkazz"), found(bot, "emuzz")) == ([], ["emuzz"])
    assert "Nothing" in bot.run("chat", "--user", "ana", stdin="/facts\n", code=0).stdout


@pytest.mark.parametrize("store", EMBEDDED)
@pytest.mark.parametrize("by", ["retention", "--older-than"])
def test_turns_erased_by_age_reach_no_model_and_are_in_no_file(server, make_bot, store, by):
    bot = plain_bot(make_bot, store)
    load(bot, "quokkazz", time="2020-01-01")
    load(bot, "wombatzz", conversation="idle", time="2020-01-01")
    bot.say("recent")
    assert found(bot, "quokkazz")
    assert len(files_with(bot, "quokkazz")) >= 2

    if by == "retention":
        bot.config["retention"] = "90d"
        bot.save()
    else:
        bot.run("history delete", "--older-than", "90d", code=0)
    bot.say("now")

    assert [text for role, text in server.last.dialogue if role == "user"] == ["recent", "now"]
    assert files_with(bot, "quokkazz") == files_with(bot, "wombatzz") == []


@pytest.mark.parametrize("selector", [["--user", "ben"], ["--older-than", "90d"]])
def test_a_damaged_conversation_is_named_and_keeps_no_other_from_being_erased(make_bot, selector):
    bot = make_bot()
    load(bot, "damaged", "fine", user="ana")
    load(bot, "quokkazz", user="ben", time="2020-01-01")
    assert found(bot, "quokkazz")
    [log] = [path for path in bot.store_folder.rglob("*.jsonl") if b"damaged" in path.read_bytes()]
    log.write_bytes(log.read_bytes().replace(b'"damaged"', b'"damaged}'))

    result = bot.run("history delete", *selector, code=1)

    assert 'of user "ana" was passed over' in result.stderr
    assert files_with(bot, "quokkazz") == []
