"""The `postgres` store under the commands: set-up, secrets, outages, leases, search and budgets."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from harness import Call, Gate, Reply, echo, wait_until
from harness.files import files_under
from harness.postgres import PASSWORD
from harness.postgres_link import Link
from harness.program import ROOT
from harness.serving import Serving


def exchanges(*texts):
    return [line for text in texts for line in (("user", text), ("assistant", echo(text)))]


def load(bot, *texts, conversation="default", user="local"):
    messages = [{"role": "user", "content": text} for text in texts]
    line = json.dumps({"conversation": conversation, "user": user, "messages": messages})
    bot.run("history import", "-", stdin=line, code=0)


def found(bot, query, *flags):
    return [hit["excerpt"] for hit in bot.run("history search", "--json", *flags, "--", query, code=0).lines]


def twin(make_bot, bot, **store):
    """The same bot in a file of its own, with other options for its store."""
    other = make_bot("twin")
    other.config = bot.config | {"store": bot.config["store"] | store}
    other.save()
    return other


def test_the_store_contract_and_leases(postgres):
    result = subprocess.run(
        [ROOT / "build/tests/postgres_test"], env={"DATABASE_URL": postgres.url()}, capture_output=True, text=True
    )

    assert result.returncode == 0, result.stdout + result.stderr


def test_a_conversation_goes_on_in_another_process(server, make_bot, postgres):
    bot = make_bot(store=postgres.store())

    assert "created a postgres store" in bot.run("ask", "one", code=0).stderr
    bot.say("a\0b")

    assert server.last.dialogue[:2] == exchanges("one")
    assert bot.dialogue() == exchanges("one", "a\0b")
    assert postgres.sql("TABLE nodes; TABLE claims", bot.config["store"]) == []


def test_other_stores_do_not_load_libpq(make_bot):
    process = make_bot(store="rocksdb").start("batch")
    process.send({"conversation": "a", "text": "hello"})
    process.wait_for_lines(1)

    assert "libpq" not in Path(f"/proc/{process.pid}/maps").read_text()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://keeper:sesame77@127.0.0.1:PORT/history",
        "postgresql://keeper@127.0.0.1:PORT/history?password=sesame77",
        "host=127.0.0.1 port=PORT user=keeper dbname=history password=sesame77",
        "postgresql://keeper:sesame77%zz@127.0.0.1:PORT/history",
        "postgresql://keeper:x@sesame77@127.0.0.1:PORT/history",
        "postgresql://keeper:sesame77/x@127.0.0.1:PORT/history",
        "postgresql://keeper:1/sesame77@127.0.0.1:PORT/history",
        "mysql://keeper:sesame77@127.0.0.1:PORT/history",
    ],
)
def test_a_password_is_never_shown_however_it_is_written(make_bot, postgres, url):
    bot = make_bot(store=postgres.store(url=url.replace("PORT", str(postgres.port))))

    check, ask = bot.run("check"), bot.run("ask", "hello")

    assert "sesame" not in check.stdout + check.stderr + ask.stdout + ask.stderr
    if check.code == 0:
        assert f"postgresql://keeper@127.0.0.1:{postgres.port}/history" in check.stdout
        assert (ask.code, "password authentication failed" in ask.stderr) == (1, True)
    else:
        assert "`url` must look like" in check.stderr


def test_a_server_that_is_not_there_is_named(make_bot, postgres, closed_port):
    bot = make_bot(store=postgres.store(url="${DATABASE_URL}"))

    result = bot.run("ask", "hello", env={"DATABASE_URL": postgres.url(port=closed_port)}, code=1)

    assert f"127.0.0.1:{closed_port}/history" in result.stderr
    assert "Connection refused" in result.stderr
    assert "DATABASE_URL" in bot.run("history list", code=2).stderr


def test_processes_that_start_together_create_the_store_once(make_bot, postgres):
    bot = make_bot(store=postgres.store())

    results = [process.wait() for process in [bot.start("ask", "-c", str(n), "hello") for n in range(6)]]

    assert [result.code for result in results] == [0] * 6, results
    assert sum("created" in result.stderr for result in results) == 1


def test_a_schema_with_someone_elses_tables_is_left_alone(make_bot, postgres):
    store = postgres.store()
    postgres.sql(f"SET ROLE keeper; CREATE SCHEMA {store['schema']}; CREATE TABLE records ()", store)

    assert '"records" already exists' in make_bot(store=store).run("ask", "hello", code=1).stderr
    assert postgres.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema", store) == [["records"]]


def test_a_later_format_is_used_as_far_as_it_allows(make_bot, postgres):
    store = postgres.store()
    bot = make_bot(store=store)
    bot.say("one")

    postgres.sql("INSERT INTO confab_formats VALUES (2, '0.1.0', '0.1.0')", store)
    bot.say("two")
    postgres.sql("INSERT INTO confab_formats VALUES (3, '0.1.0', '99.0.0')", store)
    assert "writing to it needs release 99.0.0" in bot.run("ask", "three", code=1).stderr
    assert bot.dialogue() == exchanges("one", "two")
    postgres.sql("INSERT INTO confab_formats VALUES (4, '98.0.0', '99.0.0')", store)
    assert "reading it needs release 98.0.0" in bot.run("history show", code=1).stderr


def test_reading_and_searching_need_no_right_to_write(make_bot, postgres):
    store = postgres.store()
    bot, role = make_bot(store=store), store["schema"]
    postgres.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    reader = twin(make_bot, bot, url=postgres.url(role))
    assert reader.run("history list", "--json", code=0).lines == []
    bot.say("gnome")
    assert "permission denied" in reader.run("history list", code=1).stderr

    postgres.sql(f"GRANT USAGE ON SCHEMA {role} TO {role}; GRANT SELECT ON ALL TABLES IN SCHEMA {role} TO {role}")

    assert reader.dialogue() == exchanges("gnome")
    assert len(found(reader, "gnome")) == 2
    assert "permission denied" in reader.run("ask", "hello", code=1).stderr


@pytest.mark.parametrize("embedded", ["rocksdb", "json"])
def test_export_and_import_move_an_embedded_store_in(server, make_bot, make_tool, postgres, embedded):
    bot = make_bot(store=embedded, plugins=["memory"], tools=[make_tool("now").entry])
    server.script(Reply(Call("remember", {"fact": "Has a cat."}), Call("now")), "Noted.")
    bot.say("I have a cat \0😀", "--user", "ana", "--id", "first")
    bot.batch([{"conversation": f"c/{n}", "text": "hello"} for n in range(20)])
    exported = bot.run("history export", code=0).stdout
    bot.config["store"] = postgres.store()
    bot.save()

    bot.run("history import", "-", stdin=exported, code=0)

    assert bot.run("history export", code=0).stdout.splitlines()[1:] == exported.splitlines()[1:]
    assert bot.say("I have a cat \0😀", "--user", "ana", "--id", "first") == "Noted."
    bot.say("And?", "--user", "ana", "-c", "new")
    assert "Has a cat." in str(server.last.dialogue) + server.last.system


def test_search_stems_ranks_and_keeps_people_apart(make_bot, postgres):
    bot = make_bot(store=postgres.store())
    texts = ["the allergies of Zoë", "我明天去北京看猫", "a 🦊 is not 1e5", *(f"the day {n}" for n in range(9))]
    load(bot, *texts, user="ana")
    load(bot, "allergy", user="ben")

    for query, text in [("allergy ZOE", texts[0]), ("北京", texts[1]), ("🦊", texts[2]), ("a not 1e5", texts[2])]:
        assert found(bot, query) == [text]
    assert found(bot, "the day allergy", "--any", "--user", "ana")[0] == texts[0]
    assert found(bot, "allergy", "--user", "ben", "--rebuild") == ["allergy"]
    for query in ["zoe | zebra", "zo:*", "'; DROP TABLE words; --", "\\"]:
        assert found(bot, query) == []


def test_an_erased_person_is_in_no_table(server, make_bot, postgres):
    store = postgres.store()
    bot = make_bot(store=store, plugins=["memory"])
    server.script(Reply(Call("remember", {"fact": "Has a quokka."})), "Noted.")
    bot.say("My quokka is ill", "--user", "ana")
    assert found(bot, "quokka")

    bot.run("history delete", "--user", "ana", code=0)

    left = "TABLE records; TABLE words; TABLE indexed; TABLE claims; SELECT * FROM scopes WHERE owner <> ''"
    assert postgres.sql(left + "; SELECT * FROM state WHERE position('quokka' IN value) > 0", store) == []


@pytest.mark.parametrize("crash", [False, True])
def test_a_turn_waits_out_a_restart_of_the_server(server, make_bot, own_postgres, crash):
    bot, gate = make_bot(store=own_postgres.store(timeout="60s")), Gate()
    server.script(Reply("Re: ", gate, "one"))
    process = bot.start("batch")
    process.send({"conversation": "default", "text": "one", "id": "1"})
    gate.wait_until_reached()

    own_postgres.stop(crash)
    gate.release()
    process.send({"conversation": "default", "text": "two"})
    wait_until(lambda: "cannot renew" in process.stderr, "the outage to be noticed")
    own_postgres.start()

    assert [line["status"] for line in process.wait().lines] == ["completed"] * 2
    assert bot.dialogue() == exchanges("one", "two")
    assert len(server.requests) == 2


def test_a_silent_server_fails_the_turn_and_the_next_one_finishes_it(server, make_bot, postgres):
    with Link(postgres) as link:
        bot, gate = make_bot(store=postgres.store(url=link.url, timeout="3s")), Gate()
        server.script(Reply("Re: ", gate, "one"))
        process = bot.start("batch")
        process.send({"conversation": "default", "text": "one"})
        gate.wait_until_reached()

        link.is_silent = True
        gate.release()
        assert process.wait_for_lines(1)[0]["error"]["code"] == "store_failed"
        link.is_silent = False
        link.cut()
        process.send({"conversation": "default", "text": "two"})

        assert process.wait().lines[-1]["status"] == "completed"
        assert bot.dialogue() == exchanges("one", "two")


@pytest.mark.parametrize("lost", ["hello", "Re: hello"])
def test_an_append_whose_answer_is_lost_is_stored_once(server, make_bot, postgres, lost):
    with Link(postgres) as link:
        bot = make_bot(store=postgres.store(url=link.url))
        link.lose_answer_to(lost)

        bot.say("hello")

        assert link.sprung.is_set()
        assert (bot.dialogue(), len(server.requests)) == (exchanges("hello"), 1)


def test_connections_that_are_cut_again_and_again_lose_nothing(make_bot, postgres):
    with Link(postgres) as link:
        bot = make_bot(store=postgres.store(url=link.url))
        texts = [str(n) for n in range(10)]
        process = bot.start("batch")
        for done, text in enumerate(texts):
            for conversation in "abcdefgh":
                process.send({"conversation": conversation, "text": text})
            process.wait_for_lines(8 * done + 1)
            link.cut()

        assert [line["status"] for line in process.wait().lines] == ["completed"] * 80
        assert [bot.dialogue("-c", conversation) for conversation in "abcdefgh"] == [exchanges(*texts)] * 8


def test_a_killed_process_frees_its_turn_long_before_its_lease_ends(server, make_bot, postgres):
    """A lease is renewed ten times within `lease`, by the database's clock. A process that has had no connection for a
    fifth of it is evicted too.
    """
    store = postgres.store()
    bot, gate = make_bot(store=store), Gate()
    server.script(Reply("Once", gate))
    process = bot.start("ask", "one")
    gate.wait_until_reached()
    assert bot.run("resume", code=0).lines == []

    process.kill()

    assert [line["text"] for line in bot.run("resume", code=0).lines] == [echo("one")]


def test_a_process_frozen_within_a_transaction_holds_up_nobody(server, make_bot, postgres):
    """Eviction ends its sessions. Until then, writes to a row that it froze on wait."""
    store = postgres.store(lease="2s")
    bot = make_bot(store=store)
    with Link(postgres) as link:
        server.script("from the frozen one")
        link.lose_commit_of("from the frozen one")
        frozen = twin(make_bot, bot, url=link.url).start("ask", "--json", "one")
        wait_until(link.sprung.is_set, "the reply to be sent")
        frozen.signal(signal.SIGSTOP)
        is_writing = "SELECT 1 FROM pg_locks WHERE relation = 'records'::regclass AND mode = 'RowExclusiveLock'"
        wait_until(lambda: postgres.sql(is_writing, store), "its transaction to hold locks")

        assert bot.run("ask", "two", code=0).stdout.strip() == echo("two")
        frozen.signal(signal.SIGCONT)

        assert frozen.wait().lines[0]["error"]["code"] == "store_conflict"
        assert bot.dialogue() == exchanges("one", "two")


@pytest.mark.parametrize(("scope", "is_embedded"), [("bot", False), ("user", False), ("bot", True)])
def test_a_budget_holds_across_processes(server, make_bot, postgres, scope, is_embedded):
    # A reservation is a little over max_output, so ten fit.
    limits = [{"tokens": 10_900, "per": "month", "for": scope}]
    store = "rocksdb" if is_embedded else postgres.store()
    bot = make_bot(store=store, model_options={"max_output": 1000}, plugins=[{"budget": {"limits": limits}}])
    # An embedded store is the server's alone during this turn, and shared once the commands connect.
    server.script(Reply("Yes.", usage={"prompt_tokens": 3, "completion_tokens": 4}))
    client = Serving(bot, keys=None).client()
    assert client.post("/v1/responses", {"model": "bot", "input": "hi"}).status == 200
    gate = Gate()
    server.default = Reply(gate, "Yes.", usage={"prompt_tokens": 3, "completion_tokens": 4})
    processes = [bot.start("batch") for _ in range(3)]
    for number in range(30):
        processes[number % 3].send({"conversation": str(number), "text": "hi"})

    wait_until(lambda: sum(len(each.lines) for each in processes) + len(gate.arrivals) == 30, "every call's fate")
    assert client.post("/v1/responses", {"model": "bot", "input": "hi"}).error["code"] == "refused"
    gate.release()

    codes = [line.get("error", {}).get("code") for each in processes for line in each.wait().lines]
    assert (codes.count(None), codes.count("refused")) == (10, 20)
    assert "77 tokens spent" in bot.run("chat", stdin="/budget\n", code=0).stdout


@pytest.mark.parametrize("statistics", ["", "VACUUM ANALYZE"])
def test_plans_made_for_a_small_store_read_no_more_of_a_large_one(make_bot, own_postgres, statistics):
    store = own_postgres.store(connections=1)
    bot = make_bot(store=store)
    bot.say("gnome")
    own_postgres.sql(f"ALTER SYSTEM SET autovacuum = off; SELECT pg_reload_conf(); {statistics}")
    process = bot.start("chat")
    process.send("one\n/search gnome\n")
    wait_until(lambda: "user: gnome" in process.stdout, "the first search")

    for table, columns in [
        ("scopes", "'bot', 'a', n::text::bytea, 1"),
        ("records", "1, '{}'"),
        ("state (scope, head, tail, value)", "'key', '', '1'"),
        ("claims", "'', 2, n"),
        ("indexed", "1"),
        ("words", "1, 'gnome'"),
    ]:
        own_postgres.sql(
            f"INSERT INTO {table} SELECT md5(n::text)::uuid, {columns} FROM generate_series(1, 9999) n", store
        )
    assert "user: two gnomes" in process.wait("two gnomes\n/search gnome\n").stdout

    wait_until(lambda: not own_postgres.sql("SELECT 1 FROM pg_stat_activity WHERE usename = 'keeper'"), "its sessions")
    reads = own_postgres.sql(
        """SELECT relname, seq_tup_read FROM pg_stat_user_tables UNION ALL
        SELECT indexrelname, idx_tup_read FROM pg_stat_user_indexes"""
    )
    assert [(name, count) for name, count in reads if int(count) > 1000] == []


def test_after_a_full_vacuum_erased_words_are_in_no_table_file(make_bot, own_postgres):
    bot = make_bot(store=own_postgres.store())
    for number in range(3):
        bot.say("My quokkazz is ill", "--user", "numbatzz", "-c", str(number))
    assert found(bot, "quokkazz")
    own_postgres.sql("ANALYZE; CHECKPOINT")

    def is_on_disk(word):
        return any(word in content for content in files_under(own_postgres.folder / "data/base").values())

    assert is_on_disk(b"quokkazz")
    bot.run("history delete", "--user", "numbatzz", code=0)
    own_postgres.sql("VACUUM FULL; CHECKPOINT")

    assert not is_on_disk(b"quokkazz")
    assert not is_on_disk(b"numbatzz")


def test_the_tables_can_be_partitioned_by_conversation(make_bot, postgres):
    store = postgres.store()
    bot = make_bot(store=store)
    bot.run("resume", code=0)
    for table in ["scopes", "records", "state", "claims", "indexed", "words"]:
        key = "id" if table == "scopes" else "scope"
        postgres.sql(
            f"""SET ROLE keeper; ALTER TABLE {table} RENAME TO whole;
            CREATE TABLE {table} (LIKE whole INCLUDING ALL) PARTITION BY HASH ({key}); DROP TABLE whole;
            CREATE TABLE {table}_0 PARTITION OF {table} FOR VALUES WITH (MODULUS 2, REMAINDER 0);
            CREATE TABLE {table}_1 PARTITION OF {table} FOR VALUES WITH (MODULUS 2, REMAINDER 1)""",
            store,
        )

    bot.batch([{"conversation": str(n), "text": text} for text in ("gnome", "two") for n in range(8)])

    assert bot.dialogue("-c", "5") == exchanges("gnome", "two")
    assert len(found(bot, "gnome")) == 16
    assert postgres.sql("SELECT count(DISTINCT tableoid), count(DISTINCT (tableoid, scope)) FROM records", store) == [
        ["2", "8"]
    ]
