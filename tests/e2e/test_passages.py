"""Which passages of documents a message or a search finds, and for whom."""

import json
import re

import pytest
from harness import Call, Reply, documents, wait_until
from harness.api import Api, assistant, user
from harness.embeddings import EmbeddingServer
from harness.sent_files import encoded
from harness.serving import Serving
from harness.telegram import Telegram

SHOP = {
    "returns.md": "# Returns\n\n## Damaged goods\n\nIf your parcel arrives damaged, send a photo for a replacement.\n\n"
    "## Changed your mind\n\nUnused items can go back within 30 days.\n",
    "shipping.md": "# Shipping\n\n## Sweden\n\nDelivery takes two days and costs 49 kronor.\n\n"
    "## Norway\n\nCustoms add a week, and the fee is 120 kroner.\n\n## Japan\n\nBy air only.\n",
    "warranty.txt": "Every lamp is covered for five years.\n",
    "payment.md": "# Payment\n\nWe take cards and bank transfers. An invoice comes by email.\n",
}
LEASE = ["This agreement is between Ana and Mr Holm.", "The deposit is 2850 euros. No wombats may be kept."]
ASKED = "How large is the deposit?"


def sent(request):
    return json.dumps(request.json, ensure_ascii=False)


def command(bot, line, *flags):
    return bot.run("chat", *flags, stdin=f"{line}\n", code=0).stdout


def send(bot, name, content, *flags, text="Keep this."):
    (bot.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    bot.say(text, "--file", str(bot.folder / name), *flags)


def with_file(text, name, content):
    data = "data:text/plain;base64," + encoded(content.encode())
    return [user([{"type": "input_text", "text": text}, {"type": "input_file", "filename": name, "file_data": data}])]


def found(bot, *arguments):
    return bot.run("history search", "--json", *arguments, code=0).lines


def manual(parts, line="Step {0} is to turn screw s{0}x gently, and to check the seal again afterwards. "):
    """Each part fills a passage."""
    return "".join(line.format(number) * 7 + "\n\n" for number in range(parts))


@pytest.fixture(autouse=True)
def plain_replies(server):
    server.default = "Fine."


@pytest.fixture
def bot(make_bot):
    return make_bot(plugins=["memory"])


@pytest.fixture
def each_bot(make_bot, durable_store):
    return make_bot(store=durable_store, plugins=["memory"])


@pytest.fixture
def make_shop(make_bot):
    def make(*plugins, **config):
        shop = make_bot(plugins=[{"knowledge": {"path": "faq"}}, *plugins], **config)
        (shop.folder / "faq").mkdir()
        for name, text in SHOP.items():
            (shop.folder / "faq" / name).write_text(text)
        return shop

    return make


def test_a_customers_words_find_their_passage_and_other_talk_finds_none(make_shop, server):
    api = Api(Serving(make_shop()))
    wanted = {
        "my parcel came broken": "send a photo",
        "Hi, I got a vase for my mother's birthday, and the parcel was damaged. So sad!": "send a photo",
        "The parcel is damaged. What are my options?": "send a photo",
        "Is there a warranty?": "five years",
        "How much is shipping to Sweden?": "49 kronor",
    }

    for message, words in wanted.items():
        api.chat([user(message)])
        assert words in server.last.last_user_text, message
        assert "invoice" not in server.last.text, message
    for message in ("thanks", "Lovely weather today.", "Who won the world cup?", "It was a good day, I think."):
        api.chat([user(message)])
        assert server.last.last_user_text == message


def test_a_follow_up_finds_its_own_passage_and_none_is_sent_twice(make_shop, server):
    shop = make_shop()
    server.script("Delivery to Sweden takes two days and costs 49 kronor, whatever the size of your order.")
    shop.say("What does delivery to Sweden cost?")

    shop.say("and to Norway?")
    assert "120 kroner" in server.last.last_user_text

    shop.say("What is the fee for Norway?")
    assert server.last.text.count("120 kroner") == 1


def test_knowledge_shows_in_no_search_of_the_history_and_does_not_expire(make_shop, server):
    shop = make_shop("memory", retention="1ms")
    shop.run("index", code=0)

    shop.say("Is there a warranty?")

    assert server.last.text.count("five years") == 1
    assert found(shop, "lamp") == found(shop, "--any", "lamp", "qklamp") == []


def test_a_sent_file_is_recalled_in_another_conversation_with_its_name_and_page(each_bot, server):
    send(each_bot, "lease.pdf", documents.pdf(LEASE), "-c", "flat")

    each_bot.say(ASKED)

    note = server.last.last_user_text
    assert re.search(r'the file "lease.pdf", which was sent on \d{4}-\d\d-\d\d in "flat"', note)
    assert '"page 2": "The deposit is 2850 euros.' in note and "Holm" not in note
    assert "2850" in command(each_bot, "/why")
    each_bot.say(ASKED)
    assert server.last.text.count("2850") == 1
    each_bot.say("I saw a wombat on my walk through the hills.", "-c", "walk")
    assert "lease" not in server.last.text


def test_a_file_is_found_by_its_name(bot, server):
    send(bot, "lease.pdf", documents.pdf(LEASE), "-c", "flat", text="")
    send(bot, "recipe.txt", "Boil the leeks.", "-c", "soup")

    bot.say("What was in the lease I sent?")

    assert "Mr Holm" in server.last.text and "leeks" not in server.last.text
    assert [(hit["file"], hit["conversation"]) for hit in found(bot, "-c", "flat", "lease")] == [("lease.pdf", "flat")]


def test_searches_give_the_message_that_brought_it_with_file_and_place(each_bot, server):
    bot = each_bot
    send(bot, "lease.pdf", documents.pdf(LEASE), "-c", "flat")
    bot.say("I paid the deposit.", "-c", "bank")
    seq = bot.run("history show", "--json", "-c", "flat", code=0).lines[0]["seq"]

    for flags in ([], ["--any"]):
        hits = [hit for hit in found(bot, *flags, "deposit") if "deposit" in hit["excerpt"]]
        places = sorted((hit["conversation"], hit.get("file"), hit.get("place")) for hit in hits)
        assert places == [("bank", None, None), ("flat", "lease.pdf", "page 2")]
        assert [hit["seq"] for hit in hits if "file" in hit] == [seq]
    assert found(bot, "deposit", "numbat") == []
    assert all("file" not in hit for hit in found(bot, "-c", "bank", "deposit"))

    server.script(Reply(Call("search_history", {"query": "wombats"})), "Fine.")
    bot.say("Go on.")
    assert '"file":"lease.pdf","place":"page 2"' in server.last.text


def test_a_file_in_view_is_not_recalled_again(make_bot, server):
    bot = make_bot(plugins=["memory"], model_options={"max_context": 8000, "max_output": 500})
    send(bot, "lease.txt", LEASE[1], text=ASKED)
    assert server.last.text.count("2850") == 1

    send(bot, "manual.txt", manual(100) + "The valve opens at 17 bar.", text="When does the valve open?")
    assert server.last.text.count("17 bar") == 1


def test_a_long_file_crowds_out_no_message(each_bot, server):
    each_bot.say("My wombat is called Gustav.", "-c", "pets")
    line = "A wombat called w{0}x is a wombat, and what a wombat is called matters to its keeper. "
    send(each_bot, "wombats.txt", manual(1200, line), "-c", "book")

    each_bot.say("What is my wombat called?")

    note = server.last.last_user_text
    assert "Gustav" in note and "wombats.txt" in note
    assert sum(len(text) for text in re.findall(r'"((?:A wombat|My wombat)[^"]*)"', note)) <= 4000


def test_a_thousand_pages_are_searched_for_the_message_that_brings_them(make_bot, server):
    text = manual(2500) + "The valve opens at 17 bar.\n\n" + manual(2500)
    bot = make_bot()
    send(bot, "manual.txt", text, text="When does the valve open?")
    assert "17 bar" in server.last.text

    Api(Serving(bot)).create(with_file("When does the valve open?", "m.txt", text.replace("17 b", "18 b")), store=False)
    assert "18 bar" in server.last.text


def test_an_unstored_requests_file_is_not_found_later(bot, server):
    api = Api(Serving(bot))
    api.create(with_file("Keep this.", "lease.txt", LEASE[1]), store=False)

    api.create(ASKED)

    assert "2850" not in sent(server.last)


def test_an_undone_file_is_not_found(bot, server):
    send(bot, "lease.txt", LEASE[1], "-c", "flat")
    assert found(bot, "deposit")

    command(bot, "/undo", "-c", "flat")

    assert found(bot, "deposit") == found(bot, "lease") == []
    bot.say(ASKED)
    assert "2850" not in sent(server.last)


def test_an_erased_file_leaves_notes_results_and_exports_with_its_name_and_headings(bot, server):
    send(bot, "lease.md", f"# Arrears\n\n{LEASE[1]}", "-c", "flat")
    server.script(Reply(Call("search_history", {"query": "deposit euros"})), "Fine.")
    bot.say(ASKED)
    assert server.last.text.count("2850") == 2

    bot.run("history delete", "-c", "flat", code=0)

    bot.say("Go on.")
    for text in (sent(server.last), bot.run("history export", code=0).stdout):
        assert not re.search(r"is 2850|lease\.md|Arrears", text)


def test_a_damaged_text_costs_only_its_own_quotes(bot, server):
    send(bot, "lease.txt", LEASE[1], "-c", "flat")
    bot.say("My cat is called Zorro.", "-c", "pets")
    bot.say(ASKED)
    bot.say("What is my cat called?")
    assert "is 2850" in server.last.text
    (log,) = [log for log in bot.store_folder.rglob("*.jsonl") if "is 2850" in log.read_text()]
    log.write_text("garbage\n" + log.read_text())

    bot.say("Go on.")

    assert "Zorro" in server.last.text and "is 2850" not in server.last.text


def test_a_passage_is_as_old_as_the_last_message_that_brought_it(bot, server):
    send(bot, "lease.txt", LEASE[1], "-c", "old")
    aged = re.sub(r'"20\d\d(-\d\d-\d\dT)', r'"2020\1', bot.run("history export", code=0).stdout)
    bot.run("history delete", "--all", code=0)
    bot.run("history import", "-", stdin=aged, code=0)
    send(bot, "lease.txt", LEASE[1], "-c", "young")
    logs = [log.read_text() for log in (bot.store_folder / "conversations").rglob("*.jsonl")]
    assert ["2020-" in log for log in logs if "is 2850" in log] == [True]
    bot.config["retention"] = "30d"
    bot.save()

    bot.say(ASKED)

    assert "2850" in server.last.text and '"young"' in server.last.text


def test_a_passage_is_credited_to_the_last_message_that_brought_it(bot, server):
    for conversation in ("one", "three", "two"):
        send(bot, "lease.txt", LEASE[1], "-c", conversation)

    bot.say(ASKED)

    assert "2850" in server.last.text and '"two"' in server.last.text


def test_forgetting_takes_only_the_passages_that_repeat_the_fact(bot, server):
    send(bot, "lease.pdf", documents.pdf(["Ana lives at 14 Kestrel Lane in Tromso.", LEASE[1]]), "-c", "flat")
    server.script(Reply(Call("remember", {"fact": "Ana lives at 14 Kestrel Lane in Tromso."})), "Fine.")
    bot.say("Note my address.", "-c", "flat")

    command(bot, "/forget 1")

    bot.say("Where does Ana live?")
    assert "Kestrel" not in sent(server.last)
    bot.say(ASKED)
    assert "2850" in server.last.text


def test_one_keys_end_users_each_find_their_own_files(each_bot, server):
    api = Api(Serving(each_bot))
    amounts = {"ada": "1111 euros", "bo": "2222 euros", None: "3333 euros"}
    for who, amount in amounts.items():
        api.create(with_file("Keep this.", "lease.txt", f"The deposit is {amount}."), user=who)

    for who, amount in (amounts | {"cy": None}).items():
        searches = (Call("search_history", {"query": query}) for query in ("deposit", "lease", "qfdeposit"))
        server.script(Reply(*searches), "Fine.")
        api.chat([user("Hello."), assistant("Hello."), user(ASKED)], user=who)
        assert [other for other in amounts.values() if other in sent(server.last)] == ([amount] if amount else [])
        assert amount is None or amount in server.last.last_user_text


def test_read_history_cannot_open_a_files_text(bot, server):
    send(bot, "lease.txt", LEASE[1], "-c", "flat")
    bot.say(ASKED, "-c", "asking")
    exported = bot.run("history export", "-c", "asking", code=0).stdout
    text = json.loads(re.findall(r'"[^"]*confab-text-[0-9a-f]+"', exported)[0])
    server.script(Reply(Call("read_history", {"conversation": text, "message": 1})), "Fine.")

    bot.say("Go on.")

    assert "no such message" in sent(server.last) and "is 2850" not in sent(server.last)


def test_a_group_finds_its_own_files_and_no_members(make_bot, make_server, server):
    telegram, ana, group = make_server(Telegram, flood_limits=False), 111, -1001234567890
    Serving(
        make_bot(
            plugins=["memory", {"trim": {"max_messages": 1}}], channels=[telegram.entry(allow=["*"], stream=False)]
        )
    )
    for chat, amount in ((None, "1111"), (group, "2222")):
        telegram.files[amount] = f"The deposit is {amount} euros.".encode()
        document = {"file_id": amount, "file_name": "lease.txt"}
        telegram.ask(ana, None, chat, document=document, caption="@helper_bot Keep this.")

    server.script(Reply(Call("search_history", {"query": "deposit"})), "Fine.")
    telegram.ask(ana, f"@helper_bot {ASKED}", group)
    assert server.last.text.count("2222 euros") == 2 and "1111 euros" not in sent(server.last)

    telegram.ask(ana, ASKED)
    assert "1111 euros" in server.last.text and "2222 euros" not in sent(server.last)


def test_a_sent_file_gets_vectors_unasked_which_its_owner_pays_for_and_which_go_with_it(make_bot, make_server, server):
    embedder = make_server(EmbeddingServer)
    bot = make_bot(plugins=["memory"], embeddings=embedder.entry())
    serving = Serving(bot)
    api = Api(serving)
    text = "".join(f"# Part {word}\n\nAbout {word}.\n\n" for word in ["rain", "tax", "soup", "chess", "jazz", "tea"])
    first = api.create(with_file("Keep this.", "notes.md", text + "# Pets\n\nGustav the wombat sleeps all day."))

    wait_until(lambda: api.chat([user("Which marsupial do I keep?")]) and "Gustav" in server.last.text, "the vectors")

    assert [passage for passage in embedder.passages if "Gustav" in passage][0].startswith("Pets\n")
    assert len(embedder.passages) == 7 + 2
    api.call("DELETE", f"/v1/responses/{first['id']}")
    api.chat([user("Which marsupial do I keep?")])
    assert "Gustav" not in sent(server.last)
    serving.stop()
    assert {line["user"] for line in bot.run("usage", "--json", code=0).lines} == {"ana"}


def test_index_embeds_a_collection_at_the_bots_cost_and_meaning_finds_its_passage(make_shop, make_server, server):
    embedder = make_server(EmbeddingServer)
    shop = make_shop(embeddings=embedder.entry())
    (shop.folder / "faq" / "parking.txt").write_text("Leave your car behind the shop.")

    shop.run("index", code=0)

    assert "parking.txt\nLeave your car behind the shop." in embedder.passages
    usage = shop.run("usage", "--json", code=0).lines
    assert [(line["user"], line["model"]) for line in usage] == [("local", "test-embedder")]
    shop.say("Where can my automobile stand?")
    assert "behind the shop" in server.last.text
