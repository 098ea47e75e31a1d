"""Vectors: when they are made, where they are kept, when they go, and what happens without the service."""

import json
import re
import time
from collections import Counter

import pytest
from harness import STALL, Call, Gate, Reply, wait_until
from harness.api import Api, user
from harness.confab_routes import Chat
from harness.embeddings import EmbeddingServer, answer, refusal
from harness.files import bytes_under
from harness.serving import Serving

TOLD = "Gustav the wombat sleeps all day."
# It has no word of `TOLD`.
ASKED = "Which marsupial do I keep?"
OTHERS = [f"Filler {word} number {at}." for at, word in enumerate(["rain", "tax", "soup", "chess", "jazz"] * 8)]
KEY = "sk-embedding-secret-0123"


@pytest.fixture(autouse=True)
def plain_replies(server):
    server.default = "Fine."


@pytest.fixture
def embedder(make_server):
    return make_server(EmbeddingServer)


@pytest.fixture
def bot(make_bot, embedder):
    return make_bot(plugins=["memory"], embeddings=embedder.entry())


@pytest.fixture
def each_bot(make_bot, embedder, durable_store):
    return make_bot(store=durable_store, plugins=["memory"], embeddings=embedder.entry())


def bring(bot, conversations, *flags):
    """Imports texts, as those of a user and the assistant in turn, on a day in 2024 for each conversation."""
    lines = [
        {
            "conversation": name,
            "messages": [
                {"role": ("user", "assistant")[at % 2], "content": text, "time": f"2024-03-{day:02}T10:00:00Z"}
                for at, text in enumerate(texts)
            ],
        }
        for day, (name, texts) in enumerate(conversations.items(), 1)
    ]
    bot.run("history import", "-", *flags, stdin="".join(json.dumps(line) + "\n" for line in lines), code=0)


def index(bot):
    return bot.run("index", "--json", code=0).lines[0]["embedded"]


def with_past(bot, *flags):
    bring(bot, {"other": OTHERS, "pets": [TOLD, "Lovely."]}, *flags)
    index(bot)
    return bot


def found(bot, *flags, query=ASKED):
    return [hit["excerpt"] for hit in bot.run("history search", "--any", "--json", *flags, query, code=0).lines]


def command(bot, line, *flags):
    return bot.run("chat", *flags, stdin=f"{line}\n", code=0).stdout


def change(bot, **keys):
    bot.config["embeddings"] |= keys
    bot.save()


def files_of(bot):
    return bytes_under(bot.store_folder)


def vectors_in_files(bot):
    """The distinct vectors in a `json` store's files, whether they stand or not."""
    return set(re.findall(rb'\[\d+,"([A-Za-z0-9+/=]{100,})"\]', files_of(bot)))


def standing_vectors(bot):
    """Deleting anything scrubs the files."""
    bring(bot, {"spare": ["Spare."]})
    bot.run("history delete", "-c", "spare", code=0)
    return vectors_in_files(bot)


def embedding_usage(bot, *flags):
    return [line for line in bot.run("usage", "--json", *flags, code=0).lines if line["model"] == "test-embedder"]


def test_a_passage_is_recalled_by_its_meaning_alone(each_bot, server, embedder):
    bot = with_past(each_bot)

    bot.say(ASKED)

    assert TOLD in server.last.last_user_text
    assert len(embedder.queries) == 1
    assert found(bot, "-c", "pets")[0].endswith(TOLD)
    assert Counter(embedder.passages) == Counter([*OTHERS, TOLD, "Lovely.", ASKED, "Fine."])
    assert index(bot) == 0


def test_a_server_in_memory_finds_what_its_own_turns_said(make_bot, server, embedder):
    bot = make_bot(store="memory", plugins=["memory"], embeddings=embedder.entry())
    client = Serving(bot).client()
    for text in [*OTHERS[:20], TOLD]:
        Chat(client, "past").say(text)

    wait_until(lambda: TOLD in client.get("/confab/bots/bot/search?any=true&q=marsupial").text, "the vectors")
    Chat(client, "new").say(ASKED)

    assert TOLD in server.last.last_user_text


def test_with_no_vectors_in_reach_no_query_is_sent(bot, embedder):
    with_past(bot, "--user", "ben")

    bot.say(ASKED)

    assert embedder.queries == []


def test_without_the_key_nothing_is_stored_for_it(make_bot):
    bot = make_bot(plugins=["memory"])
    bot.say(TOLD)

    assert bot.run("index", code=0).stdout == "the index is up to date\n"
    assert b"vectors" not in files_of(bot)


def test_the_latest_conversation_goes_first_and_short_ones_share_a_request(bot, embedder):
    bring(bot, {name: [f"In {name}."] for name in "bca"})

    index(bot)

    assert embedder.passages == ["In a.", "In c.", "In b."] and len(embedder.requests) == 1


def test_a_long_message_is_found_by_its_end_and_takes_at_most_eight_pieces(bot, embedder):
    padding = "Nothing happens here. " * 150
    bring(bot, {"other": OTHERS, "long": [padding + TOLD], "endless": ["語" * 20_000]})

    index(bot)

    assert max(len(text.encode()) for text in embedder.passages) <= 1000
    assert sum("語" in text for text in embedder.passages) == 8
    assert bot.run("history search", "--any", "--json", "marsupial").lines[0]["conversation"] == "long"


@pytest.mark.parametrize(
    ("model", "prefix"),
    [("intfloat/E5-small-v2", "passage: "), ("nomic-embed-text:v1.5", "search_document: "), ("other", "")],
)
def test_a_known_model_gets_its_prefix(make_bot, embedder, model, prefix):
    more = {"api_key": KEY, "headers": {"X-Team": "blue"}, "options": {"dimensions": 256}}
    bot = make_bot(embeddings={"url": embedder.url, "model": model} | more)
    bring(bot, {"pets": [TOLD]})

    index(bot)

    (request,) = embedder.requests
    assert json.loads(request.body) == {"model": model, "input": [prefix + TOLD], "dimensions": 256}
    assert (request.headers["Authorization"], request.headers["X-Team"]) == (f"Bearer {KEY}", "blue")
    assert f"meaning:  {model}, with" in bot.run("check", code=0).stdout


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"model": None}, "lacks the key `model`"),
        ({"price": "cheap"}, "number"),
        ({"options": {"input": "x"}}, "confab sets `input` itself"),
    ],
)
def test_a_faulty_entry_is_refused(make_bot, embedder, keys, fault):
    entry = {key: value for key, value in embedder.entry(**keys).items() if value is not None}

    assert fault in make_bot(embeddings=entry).run("check", code=2).stderr


def test_after_a_kill_only_the_batch_in_flight_is_embedded_again(each_bot, embedder):
    texts, gate = [f"Line {number}." for number in range(300)], Gate()
    bring(each_bot, {"long": texts})
    embedder.intercept = lambda sent: answer(embedder.body(sent), gate) if len(embedder.requests) == 3 else None
    process = each_bot.start("index")
    gate.wait_until_reached()
    in_flight = [text.removeprefix("P: ") for text in json.loads(embedder.requests[-1].body)["input"]]
    process.kill()

    index(each_bot)

    assert Counter(embedder.passages) == Counter(texts + in_flight)


@pytest.mark.parametrize("keys", [{"model": "another"}, {"options": {"dimensions": 256}}])
def test_another_model_rebuilds_them_and_never_meets_the_old_ones(bot, embedder, keys):
    with_past(bot)
    change(bot, **keys)

    result = bot.run("history search", "--any", ASKED, code=0)

    assert TOLD not in result.stdout and "confab index" in result.stderr and embedder.queries == []
    assert index(bot) == len(OTHERS) + 2
    assert found(bot)[0].endswith(TOLD)


def test_a_slip_in_the_model_s_name_costs_no_vector(bot, embedder):
    with_past(bot)
    change(bot, model="tset-embedder")
    embedder.intercept = lambda texts: refusal(400, "no such model")
    assert "no such model" in bot.run("index", code=1).stderr

    embedder.intercept = lambda texts: None
    change(bot, model="test-embedder")

    assert index(bot) == 0


def test_vectors_of_another_size_under_the_same_name_are_rebuilt(bot, server, embedder):
    with_past(bot)
    embedder.size = 128

    bot.say(ASKED, "-c", "first")
    assert TOLD not in server.last.last_user_text
    bring(bot, {"more": ["More."]})
    index(bot)

    assert found(bot, "-c", "pets")[0].endswith(TOLD)
    assert {len(vector) for vector in standing_vectors(bot)} == {172}


@pytest.mark.parametrize(
    "refused",
    [
        refusal(400, "This model's maximum context length is 100 tokens"),
        refusal(500, "input (700 tokens) is too large to process. increase the physical batch size"),
        refusal(422, "no"),
    ],
)
def test_what_is_too_long_is_split_or_shortened(bot, embedder, refused):
    embedder.intercept = lambda texts: refused if len(texts) > 5 or max(map(len, texts)) > 300 else None
    bring(bot, {"other": OTHERS, "pets": [TOLD + " And so on." * 80]})

    assert index(bot) == len(OTHERS) + 1

    assert bot.run("history search", "--any", "--json", "marsupial").lines[0]["conversation"] == "pets"
    assert len(embedder.requests) < 45


@pytest.mark.parametrize("refused", [refusal(400, "no"), refusal(500, "unsupported value: NaN"), answer(b"[NaN]")])
def test_a_text_that_is_always_refused_holds_up_no_other(bot, embedder, refused):
    embedder.intercept = lambda texts: refused if any("Poison" in text for text in texts) else None
    bring(bot, {"other": OTHERS, "pets": ["Poison.", "Oh.", TOLD]})

    index(bot)

    assert found(bot)[0].endswith(TOLD)
    assert index(bot) == 0


GARBAGE = {
    "a web page": lambda count: b"<html>",
    "no object": lambda count: [1],
    "an error": lambda count: {"error": {"message": "busy"}},
    "too many": lambda count: {"data": [{"embedding": [1.0]}] * (count + 1)},
    "a wrong index": lambda count: {"data": [{"index": -1, "embedding": [1.0]}] * count},
    "no items": lambda count: {"data": [7] * count},
    "empty": lambda count: {"data": [{"embedding": []}] * count},
    "zero": lambda count: {"data": [{"embedding": [0, 0]}] * count},
    "null": lambda count: {"data": [{"embedding": [1, None]}] * count},
    "too large": lambda count: {"data": [{"embedding": [1e300, 1]}] * count},
}


@pytest.mark.parametrize("kind", GARBAGE)
def test_garbage_is_not_stored_and_words_still_answer(bot, server, embedder, kind):
    with_past(bot)
    embedder.intercept = lambda texts: answer(GARBAGE[kind](len(texts)))

    result = bot.run("ask", "Where does Gustav the wombat sleep?", code=0)

    assert TOLD in server.last.last_user_text
    assert result.stderr.count("embedding service failed") == 1
    embedder.intercept = lambda texts: None
    assert index(bot) == 2


def test_a_slow_service_costs_one_turn_its_timeout(bot, server, embedder):
    with_past(bot)
    change(bot, timeout="200ms")
    embedder.intercept = lambda texts: answer(b"", STALL) if texts[0].startswith("Q: ") else None

    result = bot.run("chat", stdin="Where does Gustav the wombat sleep?\nAnd the chess filler?\nAnd jazz?\n", code=0)

    assert TOLD in server.requests[0].last_user_text and len(server.requests) == 3
    assert len(embedder.queries) == 1 and result.stderr.count("embeddings.timeout") == 1
    assert "words alone, since embedding failed (timeout)" in bot.run("explain", "--turn", "1", code=0).stdout
    bot.say("And what about soup?")
    assert len(embedder.queries) == 1 and "words alone" in bot.run("explain", code=0).stdout


def test_ask_does_not_wait_long_for_a_service_that_hangs(bot, embedder):
    embedder.intercept = lambda texts: answer(b"", STALL)

    bot.say(TOLD, timeout=30)

    embedder.intercept = lambda texts: None
    assert index(bot) == 2


def test_ask_finishes_its_own_messages_and_some_of_a_backlog(bot, embedder):
    bring(bot, {"long": [f"Line {number}." for number in range(3000)]})
    embedder.intercept = lambda texts: time.sleep(0.2)

    bot.say(TOLD)

    assert embedder.passages[:2] == [TOLD, "Fine."] and 2 < len(embedder.passages) < 3000


def test_an_outage_is_warned_of_once_and_made_up_for(bot, embedder):
    change(bot, api_key=KEY)
    embedder.intercept = lambda texts: refusal(503, f"down for {KEY}")
    serving = Serving(bot)
    for text in OTHERS[:10]:
        Chat(serving.client()).say(text)
    serving.wait_for_log("embedding service failed")
    tried = len(embedder.requests)

    embedder.intercept = lambda texts: None
    wait_until(lambda: OTHERS[9] in "".join(each.body.decode() for each in embedder.requests[tried:]), "the rest")

    assert len(serving.logged("embedding service failed")) == 1 and tried < 16
    assert KEY not in serving.stop().stderr


def test_index_waits_out_a_rate_limit(bot, embedder):
    bring(bot, {"pets": [TOLD]})
    embedder.intercept = lambda texts: refusal(429, "slow down") if len(embedder.requests) == 1 else None

    assert index(bot) == 1


def test_a_search_at_the_terminal_falls_back_to_words(bot, embedder, closed_port):
    with_past(bot)

    for keys, word in [
        ({"api_key": "${UNSET_KEY}"}, "is not set"),
        ({"api_key": KEY, "url": f"http://127.0.0.1:{closed_port}/v1"}, "connect"),
    ]:
        change(bot, **keys)
        result = bot.run("history search", "--any", "wombat", code=0)
        assert TOLD in result.stdout and "words alone" in result.stderr and word in result.stderr
    assert embedder.queries == []


def test_doctor_tries_the_service(bot, embedder):
    assert "test-embedder gives vectors of 256 numbers" in bot.run("doctor").stdout

    embedder.intercept = lambda texts: refusal(401, "bad key")

    assert re.search(r"embeddings.*bad key; check api_key", bot.run("doctor", code=1).stdout)


def test_they_are_neither_exported_nor_forked_nor_listed(each_bot):
    bring(each_bot, {"pets": [TOLD, "Lovely."]})
    listed = each_bot.run("history list", "--json", code=0).stdout
    index(each_bot)

    assert each_bot.run("history list", "--json", code=0).stdout == listed
    assert "vectors" not in each_bot.run("history export", code=0).stdout
    each_bot.run("history fork", "-c", "pets", "copy", code=0)
    assert index(each_bot) == 2


@pytest.mark.parametrize("flags", [("-c", "pets"), ("--user", "local"), ("--all",), ("--older-than", "1d")])
def test_deleting_takes_them_out_of_the_files(bot, flags):
    bring(bot, {"pets": [TOLD, "Lovely."]})
    index(bot)
    assert len(vectors_in_files(bot)) == 2

    bot.run("history delete", *flags, code=0)

    assert b"vectors" not in files_of(bot)


def test_retention_takes_those_of_old_turns_and_leaves_the_rest(bot, embedder):
    bring(bot, {"default": [TOLD, "Lovely."]})
    index(bot)
    old = vectors_in_files(bot)
    bot.say("A car is parked outside.")
    bring(bot, {"never": ["Expired before it was embedded."]})
    bot.config["retention"] = "30d"
    bot.save()

    bot.say("Thanks.")

    assert not old & vectors_in_files(bot) and len(vectors_in_files(bot)) == 3
    assert not any("Expired" in text for text in embedder.passages)


def test_what_is_deleted_while_it_is_embedded_does_not_come_back(bot, embedder):
    gate = Gate()
    embedder.intercept = lambda texts: answer(embedder.body(texts), gate)
    serving = Serving(bot)
    Chat(serving.client()).say(TOLD)
    gate.wait_until_reached()

    bot.run("history delete", "--user", "ana", code=0)
    gate.release()
    serving.stop()

    assert b"vectors" not in files_of(bot) and b"ana" not in files_of(bot)


def test_a_running_bot_forgets_the_vectors_of_a_deleted_conversation(each_bot, server, embedder):
    bot = with_past(each_bot, "--user", "ana")
    client = Serving(bot).client()
    search = "/confab/bots/bot/search?any=true&q=marsupial&conversation=pets"
    assert client.get(search).json["hits"]

    bot.run("history delete", "--user", "ana", "-c", "pets", code=0)
    bring(bot, {"pets": ["Something else.", "Yes."]}, "--user", "ana")
    asked = len(embedder.queries)

    assert client.get(search).json["hits"] == [] and len(embedder.queries) == asked


def test_an_undone_message_is_not_found_and_loses_its_vector(bot, embedder):
    bring(bot, {"other": OTHERS})
    index(bot)
    before = vectors_in_files(bot)
    bot.say(TOLD)
    entry = bot.config.pop("embeddings")
    bot.save()
    command(bot, "/undo")
    bot.config["embeddings"] = entry
    bot.save()

    assert not any("Gustav" in hit for hit in found(bot))
    index(bot)
    assert standing_vectors(bot) == before


def remember(bot, server):
    server.script(Reply(Call("remember", {"fact": "Has a wombat named Gustav."})), "Noted: a furry friend.")
    bot.say(TOLD, "-c", "pets")


def test_forgetting_takes_the_vectors_of_its_turn_in_the_same_write(bot, server):
    remember(bot, server)
    assert len(vectors_in_files(bot)) == 2
    del bot.config["embeddings"]
    bot.save()

    command(bot, "/forget 1")

    assert standing_vectors(bot) == set()


def test_forgetting_takes_those_of_its_repetitions_even_without_the_service(bot, server, embedder):
    bot.say("A car is parked outside.", "-c", "cars")
    kept = vectors_in_files(bot)
    remember(bot, server)
    bot.say("I have a wombat named Gustav.", "-c", "again")
    embedder.intercept = lambda texts: refusal(503, "down")

    command(bot, "/forget 1")

    assert standing_vectors(bot) == kept
    embedder.intercept = lambda texts: None
    embedder.requests.clear()
    change(bot, model="another")
    index(bot)
    assert set(embedder.passages) == {"A car is parked outside.", "Fine."}


def test_what_is_forgotten_while_it_is_embedded_gets_no_vector(bot, server, embedder):
    gate = Gate()
    embedder.intercept = lambda texts: answer(embedder.body(texts), gate)
    serving = Serving(bot)
    server.script(Reply(Call("remember", {"fact": "Has a wombat named Gustav."})), "Noted: Gustav the wombat.")
    Chat(serving.client()).say(TOLD)
    gate.wait_until_reached()

    Chat(serving.client()).command("/forget 1")
    gate.release()
    serving.stop()

    assert vectors_in_files(bot) == set()


def test_end_users_are_kept_apart_and_unstored_turns_leave_no_vectors(bot, server, embedder):
    serving = Serving(bot)
    api = Api(serving)
    for who, name in {"ada": "Gustav", "bo": "Berta"}.items():
        for text in [*OTHERS[:15], f"{name} the wombat sleeps all day."]:
            api.create(text, user=who)
    index(bot)

    api.chat([user(ASKED)], user="ada")
    assert "Gustav" in server.last.last_user_text and "Berta" not in server.last.last_user_text
    asked = len(embedder.queries)
    api.chat([user(ASKED)], user="cy")
    assert "wombat" not in server.last.last_user_text and len(embedder.queries) == asked

    serving.stop()
    assert ASKED not in embedder.passages


def test_two_nodes_embed_each_message_once_and_find_each_other_s(make_bot, postgres, server, embedder):
    bot = make_bot(store=postgres.store(), plugins=["memory"], embeddings=embedder.entry())
    bring(bot, {"other": OTHERS}, "--user", "ana")
    first, second = Serving(bot).client(), Serving(bot).client()
    search = "/confab/bots/bot/search?any=true&q=marsupial"
    wait_until(lambda: second.get(search) and embedder.queries, "the second node to hold vectors")

    Chat(first, "pets").say(TOLD)

    wait_until(lambda: TOLD in second.get(search).text, "the second node to find it")
    assert Counter(embedder.passages) == Counter([*OTHERS, TOLD, "Fine."])


def test_reloads_leave_one_at_work(bot, embedder):
    texts, gate = [f"Line {number}." for number in range(100)], Gate()
    bring(bot, {"long": texts})
    embedder.intercept = lambda sent: answer(embedder.body(sent), gate)
    serving = Serving(bot)
    gate.wait_until_reached()

    serving.reload()
    gate.release()
    serving.reload()

    wait_until(lambda: texts[-1] in embedder.passages, "the last message")
    serving.stop()
    assert embedder.passages == texts


@pytest.mark.parametrize("price", [2, {"input": 2}, {"input": 2, "output": 0}])
def test_calls_show_in_usage_and_a_turn_s_query_in_explain(bot, price):
    change(bot, price=price)
    bring(bot, {"pets": [TOLD, "Lovely."]}, "--user", "ben")
    index(bot)

    bot.say(ASKED, "--user", "ben")

    (usage,) = embedding_usage(bot, "--user", "ben")
    assert (usage["calls"], usage["input_tokens"], usage["cost"]) == (3, 50, pytest.approx(100e-6))
    assert "test-embedder" in bot.run("explain", "--user", "ben", code=0).stdout


def test_a_budget_stops_one_person_s_backlog_and_not_another_s(make_bot, embedder):
    budget = {"budget": {"limits": [{"tokens": 1000, "per": "day", "for": "user"}]}}
    bot = make_bot(plugins=[budget], embeddings=embedder.entry())
    bring(bot, {"pets": [TOLD]}, "--user", "ana")
    bring(bot, {"long": [f"Line {number}." for number in range(1000)]}, "--user", "ben")

    assert "limit" in bot.run("index", code=1).stderr

    assert TOLD in embedder.passages
    assert 0 < embedding_usage(bot, "--user", "ben")[0]["input_tokens"] < 2000


@pytest.mark.parametrize("price", [{"price": 1_000_000}, {}], ids=["dear", "unknown"])
def test_over_budget_words_alone_answer(bot, server, embedder, price):
    with_past(bot)
    change(bot, **price)
    bot.config["models"]["main"]["price"] = {"input": 0, "output": 0}
    bot.config["plugins"].append({"budget": {"limits": [{"money": 1, "per": "day"}]}})
    bot.save()
    embedder.requests.clear()

    bot.say("Where does Gustav the wombat sleep?")

    assert TOLD in server.last.last_user_text and embedder.requests == []
    assert "a limit on spending is reached" in bot.run("explain", code=0).stdout
