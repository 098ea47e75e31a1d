"""Facts that a model picks from a person's messages in the background, and how long they last."""

import json
import re

import pytest
from harness import Call, Gate, HttpError, Reply, wait_until
from harness.api import Api, stored_bytes, user
from harness.chat_ui import Chat as UiChat
from harness.chat_ui import keeping
from harness.confab_routes import Chat
from harness.serving import Serving
from harness.telegram import Telegram

TOLD = "My wombat is called Gustav."
FACT = "Owns a marsupial."
LESSONS = {"wombat": FACT, "Porto": "Lives in Porto.", "Oslo": "Lives in Oslo.", "violin": "Plays the fiddle."}
STORES = ["json", "rocksdb", "postgres"]


def sent(request):
    return json.dumps(request.json, ensure_ascii=False)


def command(bot, line, *flags):
    result = bot.run("chat", *flags, stdin=f"{line}\n", code=0)
    return result.stdout + result.stderr


def facts(bot, *flags):
    return re.findall(r"^\[\d+\] (.*?)(?: \(said .*\))?$", command(bot, "/facts", *flags), re.MULTILINE)


def lines_with(key, request):
    lines = request.last_user_text.splitlines()
    return [json.loads(line) for line in lines if line.startswith(f'{{"{key}":')]


def said_in(request):
    return [line["user"] for line in lines_with("message", request)]


def reply_of(*found):
    return json.dumps({"facts": [dict(zip(("text", "message", "replaces"), one, strict=False)) for one in found]})


def apt(request):
    """As a model that knows LESSONS, and that a new home replaces the old."""
    homes = [line["id"] for line in lines_with("id", request) if line["fact"].startswith("Lives")]
    return reply_of(
        *(
            (fact, line["message"], homes if fact.startswith("Lives") else [])
            for line in lines_with("message", request)
            for word, fact in LESSONS.items()
            if word in line["user"]
        )
    )


@pytest.fixture
def scribe(make_server):
    scribe = make_server()
    scribe.default = apt
    return scribe


@pytest.fixture
def learning(request, make_bot, server, scribe):
    server.default = "Fine."

    def make(every=1, store="json", window=32768, memory=None, plugins=(), **keys):
        store = request.getfixturevalue("postgres").store() if store == "postgres" else store
        options = {"learn": "scribe"} | ({"learn_every": every} if every else {}) | (memory or {})
        bot = make_bot(store=store, plugins=[{"memory": options}, *plugins], model="main", **keys)
        own = {"url": scribe.url, "model": "scribe", "max_context": window, "max_output": 200, "retries": 0}
        bot.config["models"]["scribe"] = bot.config["models"]["main"] | own
        scribe.stated_windows["scribe"] = window
        bot.save()
        return bot

    return make


def wait_for_facts(chat, text):
    wait_until(lambda: text in json.dumps(chat.command("/facts")), text)


@pytest.mark.parametrize("store", STORES)
def test_turns_count_across_conversations_and_restarts(learning, server, scribe, store):
    bot = learning(every=3, store=store)
    server.script("Fine. " * 200 + "Where do you live?")
    bot.say(TOLD, "-c", "pets")
    bot.say("In Porto.", "-c", "pets")
    assert scribe.requests == []

    bot.say('Say "hi"\n{"message":9}', "-c", "other")

    first, second, third = lines_with("message", scribe.last)
    assert (first["user"], third["user"]) == (TOLD, 'Say "hi"\n{"message":9}')
    assert second["assistant_before"].endswith("Where do you live?") and len(second["assistant_before"]) < 320
    day = first["date"]
    assert f'[1] {FACT} (said {day} in "pets", message 2)\n[2] Lives in Porto. (said' in command(bot, "/facts")
    bot.say("Hello", "-c", "new")
    assert f"[1] {FACT} (said {day})" in server.last.text and len(scribe.requests) == 1


@pytest.mark.parametrize("every", [1, 2])
def test_a_message_that_a_chat_ui_takes_out_of_its_template_is_learned_from(learning, every):
    bot = learning(every=every)
    chat = UiChat(keeping(bot).client())
    chat.say(f"<context>A violin for sale.</context>\n{TOLD}")
    chat.messages[0] = user(TOLD)
    chat.say("Go on")

    def is_learned():
        state = bot.run("history export", code=0).stdout
        return FACT in state and "fiddle" not in state

    wait_until(is_learned, "the fact of the message alone")


def test_the_default_is_every_eighth_turn_and_nothing_without_learn(learning, make_bot, scribe):
    learning(every=None).batch([f"Line {number}" for number in range(9)])
    assert [len(said_in(request)) for request in scribe.requests] in ([8], [9])

    plain = make_bot("plain", plugins=["memory"])
    plain.say(TOLD)
    assert "learn" not in plain.run("history export", code=0).stdout


def test_a_fact_that_has_changed_is_replaced_and_the_prefix_stays_otherwise(learning, server, scribe):
    bot = learning()
    bot.say("I live in Porto.")
    bot.say(TOLD)
    before = server.last.messages
    bot.say("I moved to Oslo.")

    assert server.last.messages[: len(before)] == before
    assert [line["fact"] for line in lines_with("id", scribe.last)] == ["Lives in Porto.", FACT]
    assert facts(bot) == [FACT, "Lives in Oslo."]
    bot.say("When did I live in Porto?", "-c", "new")
    assert "I live in Porto." in server.last.text


def test_a_remembered_fact_returns_when_the_source_of_its_replacement_is_erased(learning, server):
    bot = learning()
    server.script(Reply(Call("remember", {"fact": "Lives in Rome."})), "Noted.")
    bot.say("Hello")
    bot.say("I moved to Oslo.", "-c", "later")
    assert facts(bot) == ["Lives in Oslo."]

    bot.run("history delete", "-c", "later", code=0)

    assert facts(bot) == ["Lives in Rome."]


def test_an_old_message_does_not_replace_a_newer_fact(learning, server):
    bot = learning(every=2)
    bot.say("I live in Porto.")
    server.script(Reply(Call("remember", {"fact": "Lives in Rome."})), "Noted.")

    bot.say("No, Rome.")

    assert facts(bot) == ["Lives in Rome."]


def test_nonsense_from_the_model_does_no_harm(learning, scribe):
    bot = learning()
    bot.say("I live in Porto.")
    nonsense = [("Zero.", 0, [1]), ("Far.", 2, [1]), ("Huge.", 10**30, [1]), (" ", 1, [1]), ("x" * 501, 1, [1])]
    scribe.script(reply_of(), reply_of(*nonsense, ("Lives in Porto.", 1, [1]), ("Is\ntall.", 1.0, [7, -1, 10**30])))

    results = [bot.run("ask", text, code=0) for text in ("Hello", "I am tall.")]

    assert facts(bot) == ["Lives in Porto.", "Is tall."]
    assert "memory" not in "".join(result.stderr for result in results)


def test_a_full_book_still_takes_replacements(learning, scribe):
    bot = learning(memory={"max_facts": 1})
    bot.say("I live in Porto.")

    result = bot.run("ask", "My wombat and I moved to Oslo.", code=0)

    assert facts(bot) == ["Lives in Oslo."] and "max_facts" in result.stderr
    bot.say("Hello")
    assert said_in(scribe.last) == ["Hello"]


@pytest.mark.parametrize("form", ["```json\n{}\n```", "```{}```", "Here [they] are:\n```\n{}\n```\nOK?", "So: {}."])
def test_json_is_found_among_other_words(learning, scribe, form):
    scribe.script(form.format(reply_of((FACT, 1))))
    bot = learning()

    bot.say(TOLD)

    assert (facts(bot), len(scribe.requests)) == ([FACT], 1)


@pytest.mark.parametrize(
    ("wrong", "fault"),
    [("Sure!", "not JSON"), ('{"facts": [{"text": "A."}]}', "message"), (Reply('{"facts": [', finish="length"), "cut")],
)
def test_a_reply_that_does_not_fit_is_asked_for_again_with_its_fault(learning, scribe, wrong, fault):
    scribe.script(wrong)
    bot = learning()

    bot.say(TOLD)

    assert "JSON Schema" in scribe.last.system and said_in(scribe.last) == [TOLD]
    correction = scribe.last.last_user_text.partition("It does not fit")[2]
    assert fault in correction and "tool" not in correction
    assert facts(bot) == [FACT]


@pytest.mark.parametrize("failure", [[HttpError(500)], ["Gustav!"] * 3])
def test_a_failed_call_fails_no_turn_and_its_messages_wait(learning, scribe, failure):
    scribe.script(*failure)
    bot = learning()

    result = bot.run("ask", TOLD, code=0)

    assert "learning failed" in result.stderr and "Gustav" not in result.stderr
    assert (len(scribe.requests), facts(bot)) == (len(failure), [])
    bot.say("Hello")
    assert (said_in(scribe.last), facts(bot)) == ([TOLD, "Hello"], [FACT])


def test_what_waits_is_bounded(learning, scribe):
    scribe.default = HttpError(400)
    bot = learning(every=8)
    bot.batch([f"Line {number}" for number in range(80)])
    scribe.default = apt

    bot.batch(["More"] * 8)

    assert len(said_in(scribe.last)) in (63, 64) and "Line 0" not in said_in(scribe.last)


def test_a_small_window_gets_long_messages_and_many_facts_in_pieces(learning, scribe):
    bot = learning()
    scribe.script(reply_of(*((f"Has thing number {number} in the attic.", 1) for number in range(150))))
    bot.say("I have many things.")
    scribe.requests.clear()
    scribe.script("No. " * 150, "No. " * 150)
    bot = learning(every=4, window=1200)

    bot.batch([f"{word} {'and so on, 等等 ' * 400}" for word in LESSONS])

    assert [text.split()[0] for request in scribe.requests[2:] for text in said_in(request)] == list(LESSONS)
    assert all(lines_with("id", request) and said_in(request) for request in scribe.requests)
    assert {FACT, "Plays the fiddle."} <= set(facts(bot))


@pytest.mark.parametrize(("store", "nodes"), [("json", 1), ("postgres", 2)])
def test_turns_at_once_learn_each_message_once(learning, scribe, store, nodes):
    gate, bot = Gate(), learning(store=store)
    scribe.script(lambda request: Reply(gate, apt(request)))
    servers = [Serving(bot) for _ in range(nodes)]
    chats = [Chat(servers[number % nodes].client(), f"c{number}") for number in range(3)]
    texts = [TOLD, "I live in Porto.", "I play the violin."]
    chats[0].say(texts[0])
    gate.wait_until_reached()
    chats[1].say(texts[1])
    chats[2].say(texts[2])

    gate.release()

    for fact in (FACT, "Porto", "fiddle"):
        wait_for_facts(chats[0], fact)
    assert sorted(text for request in scribe.requests for text in said_in(request)) == sorted(texts)


def test_messages_that_a_killed_call_took_are_learned_once_its_time_is_over(learning, scribe):
    gate, bot = Gate(), learning()
    scribe.script(Reply(gate))
    asking = bot.start("ask", TOLD)
    gate.wait_until_reached()
    asking.kill()
    exported = bot.run("history export", code=0).stdout
    bot.run("history delete", "--all", code=0)
    bot.run("history import", "-", stdin=re.sub(r'"taken":\d+', '"taken":1', exported), code=0)

    bot.say("Hello")

    assert facts(bot) == [FACT]


def test_what_is_erased_undone_or_forgotten_is_never_sent(learning, server, scribe):
    bot = learning(every=4)
    bot.say("I live in Porto.", "-c", "erased")
    bot.run("history delete", "-c", "erased", code=0)
    bot.say("I play the violin.", "-c", "undone")
    command(bot, "/undo", "-c", "undone")
    server.script(Reply(Call("remember", {"fact": FACT})), "A wombat!")
    bot.say(TOLD, "-c", "erased")
    command(bot, "/forget 1")

    bot.say("Hello", "-c", "erased")

    assert said_in(scribe.last) == ["Hello"] and "wombat" not in sent(scribe.last)


def test_nothing_is_learned_in_a_group_nor_from_a_reminder(learning, make_server, server, scribe):
    telegram, ana = make_server(Telegram, flood_limits=False), 111
    serving = Serving(learning(plugins=["reminders"], channels=[telegram.entry(allow=["*"], stream=False)]))
    telegram.ask(ana, f"@helper_bot {TOLD}", -1001234567890)
    server.script(Reply(Call("set_reminder", {"text": "violin", "when": "in 1 second"})), "Will do.", "Practise!")

    telegram.say(ana, "Remind me.")
    telegram.wait_for_texts(ana, 2)
    serving.stop()

    assert [said_in(request) for request in scribe.requests] == [["Remind me."]]


def test_each_end_user_has_their_own_and_unstored_requests_teach_nothing(learning, server, scribe):
    bot = learning(every=2)
    serving = Serving(bot)
    api = Api(serving)
    told = api.create(TOLD, user="ada")
    api.create("I live in Porto.", user="bo")
    api.chat([user("I play the violin.")], user="ada")
    api.create("Hello", user="ada")
    wait_until(lambda: api.chat([user("Hi")], user="ada") and FACT in server.last.text, "the fact")

    assert [said_in(request) for request in scribe.requests] == [[TOLD, "Hello"]]
    api.chat([user("Hi")], user="bo")
    assert FACT not in server.last.text and FACT in bot.run("history export", "--user", "ana", code=0).stdout

    api.call("DELETE", f"/v1/responses/{told['id']}")

    api.chat([user("Hi")], user="ada")
    assert FACT not in server.last.text
    wait_until(lambda: b"marsupial" not in stored_bytes(bot), "the scrub")


def test_the_call_shows_in_explain_and_usage_and_a_budget_stops_it(learning, server, scribe):
    scribe.script(Reply(reply_of(), usage={"prompt_tokens": 90_000, "completion_tokens": 7}))
    bot = learning(plugins=[{"budget": {"limits": [{"tokens": 50_000, "per": "day"}]}}])

    bot.say(TOLD)

    calls = bot.run("explain", "--json", code=0).lines[0]["calls"]
    assert [(call["model"], call.get("by")) for call in calls] == [("main", None), ("scribe", "memory")]
    assert {row["model"]: row["input_tokens"] for row in bot.run("usage", "--json", code=0).lines}["scribe"] == 90_000
    assert bot.ask("Hello")["error"]["reason"] == "budget" and len(scribe.requests) == 1


@pytest.mark.parametrize("store", STORES)
def test_a_fact_goes_with_its_conversation_also_under_another_name(learning, server, store):
    bot = learning(store=store, users={"ana": {"ids": ["local"]}})
    bot.say(TOLD, "-c", "pets")
    bot.say("I live in Porto.", "-c", "home")
    bot.run("history fork", "-c", "home", "copy", code=0)
    server.script(Reply(Call("list_facts")), "Done.")
    bot.say("Hello")
    assert FACT in server.last.text

    for conversation in ("pets", "copy"):
        bot.run("history delete", "-c", conversation, code=0)

    bot.say("Again")
    assert "marsupial" not in sent(server.last) + bot.run("history export", code=0).stdout
    assert facts(bot) == ["Lives in Porto."]
    assert store == "postgres" or b"marsupial" not in stored_bytes(bot)


def test_a_fact_that_is_then_remembered_outlives_its_conversation(learning, server):
    bot = learning()
    bot.say(TOLD)
    server.script(Reply(Call("remember", {"fact": FACT})), "Noted.")
    bot.say("Keep that.")

    bot.run("history delete", "-c", "default", code=0)

    assert command(bot, "/facts").strip() == f"[1] {FACT}"


def test_a_fact_goes_with_its_own_turn_alone(learning):
    bot = learning()
    api = Api(Serving(bot))
    first = api.create(TOLD)
    api.create("I live in Porto.", previous_response_id=first["id"])
    wait_until(lambda: facts(bot, "--user", "ana") == [FACT, "Lives in Porto."], "both facts")

    api.call("DELETE", f"/v1/responses/{first['id']}")

    assert facts(bot, "--user", "ana") == ["Lives in Porto."]


def test_a_fact_goes_when_its_turn_is_undone(learning):
    bot = learning()
    bot.say(TOLD)
    bot.say("I live in Porto.")

    command(bot, "/undo")

    assert facts(bot) == [FACT]


@pytest.mark.parametrize("how", ["delete", "undo"])
def test_nothing_is_learned_from_a_message_that_goes_during_the_call(learning, scribe, how):
    gate = Gate()
    scribe.script(lambda request: Reply(gate, apt(request)))
    serving = Serving(learning(every=2))
    pets, home = Chat(serving.client(), "pets"), Chat(serving.client(), "home")
    pets.say(TOLD)
    home.say("I live in Porto.")
    gate.wait_until_reached()

    pets.delete() if how == "delete" else pets.command("/undo")
    gate.release()

    wait_for_facts(home, "Porto")
    assert FACT not in json.dumps(home.command("/facts"))


def test_an_export_keeps_dates_and_sources_and_the_way_to_erase(learning):
    bot = learning(users={"ana": {"ids": ["local"]}})
    bot.say(TOLD, "-c", "pets")
    listed, exported = command(bot, "/facts"), bot.run("history export", "--user", "ana", code=0).stdout
    bot.run("history delete", "--user", "ana", code=0)
    assert bot.run("history export", code=0).stdout.count("plugin/memory") == 0

    bot.run("history import", "-", stdin=exported, code=0)

    assert command(bot, "/facts") == listed
    bot.run("history delete", "-c", "pets", code=0)
    assert facts(bot) == []


def test_a_fact_expires_with_its_message_also_an_end_user_s(learning, server):
    bot = learning()
    serving = Serving(bot)
    server.script(Reply(Call("remember", {"fact": "Likes gnomes."})), "Noted.")
    Api(serving).create(TOLD, user="ada")
    wait_until(lambda: b"marsupial" in stored_bytes(bot), "the fact")
    serving.stop()
    bot.config["retention"] = "1s"
    bot.save()

    Serving(bot)

    wait_until(lambda: not re.search(b"marsupial|gnomes", stored_bytes(bot)), "the sweep")


def test_forgetting_takes_what_restates_the_fact_and_nothing_else(learning, server, scribe):
    bot = learning()
    others = ["Lives in Porto.", "Has a cat called Tom.", "Keeps a wombat in a shed."]
    restating = ["The user keeps a pet wombat in Hobart.", "Has a wombat in Hobart."]
    scribe.script(reply_of(*((text, 1) for text in others + restating)))
    server.script(Reply(Call("remember", {"fact": "Keeps a wombat in Hobart."})), "Noted.")
    bot.say("All about me.")

    command(bot, "/forget 1")

    assert facts(bot) == others


def test_a_forgotten_fact_comes_back_only_if_it_is_said_again(learning, server, scribe):
    gate = Gate()
    scribe.script(Reply(gate, reply_of(("Has a pet.", 1), (FACT, 2), ("Lives in Porto.", 2))))
    serving = Serving(learning(every=2))
    chat = Chat(serving.client())
    server.script(Reply(Call("remember", {"fact": FACT})), "Noted.")
    chat.say(TOLD)
    chat.say("He digs up my garden in Porto.")
    gate.wait_until_reached()

    chat.command("/forget 1")
    gate.release()

    wait_for_facts(chat, "Porto")
    assert not re.search("pet|marsupial", json.dumps(chat.command("/facts")))
    chat.say(TOLD)
    chat.say("Hello")
    wait_for_facts(chat, FACT)


def test_a_message_that_joined_a_turn_is_learned_from_and_forgotten_with_it(learning, server, scribe):
    bot, aside = learning(), "Guess what digs burrows in my garden."
    bot.batch([{"conversation": "pets", "text": text, "steer": True} for text in (aside, TOLD)])
    assert (said_in(scribe.last), facts(bot)) == ([aside, TOLD], [FACT])

    command(bot, "/forget 1")
    bot.say("What digs burrows in my garden?")

    assert "Guess what" not in sent(server.last) and "Gustav" not in sent(server.last)


def test_the_turns_of_a_forgotten_learned_fact_are_not_recalled(learning, server):
    bot = learning()
    server.script("Gustav is a fine name for a wombat.")
    bot.say(TOLD, "-c", "pets")
    bot.say("Again, my wombat is called Gustav.", "-c", "again")
    assert facts(bot) == [FACT]

    command(bot, "/forget 1")

    bot.say("What is my wombat called?", "-c", "fresh")
    assert "Gustav" not in sent(server.last)
