"""Forgetting in the real program: exports, stores, other processes and services. tests/plugins/ has its rules."""

import json
import re

import pytest
from harness import Call, Reply
from harness.api import Api
from harness.confab_routes import Chat
from harness.files import holders
from harness.responses_server import ResponsesServer
from harness.serving import Serving

FACT = {"fact": "Has a wombat."}


def sent(request):
    return json.dumps(request.json)


def use(bot, server, tool, arguments, *flags):
    server.script(Reply(Call(tool, arguments)), "Done.")
    bot.say("Go on.", *flags)


def command(bot, line, *flags):
    result = bot.run("chat", *flags, stdin=f"{line}\n", code=0)
    return result.stdout + result.stderr


@pytest.fixture
def bot(make_bot, server, durable_store):
    server.default = "Fine."
    return make_bot(store=durable_store, plugins=["memory", {"summarize": {"keep_turns": 1}}])


def test_a_fact_leaves_a_conversation_that_never_quoted_it(bot, server):
    server.script("You keep a wombat in Hobart. It is late.")
    bot.say("Hi", "-c", "earlier")
    use(bot, server, "remember", {"fact": "Keeps a wombat in Hobart."})
    assert "Forgotten." in command(bot, "/forget 1")

    bot.say("Again", "-c", "earlier")

    assert "It is late." in sent(server.last) and "wombat" not in sent(server.last)


def test_a_forgotten_fact_is_in_no_request_and_no_export(bot, server):
    use(bot, server, "remember", FACT)
    use(bot, server, "remember", {"fact": "Lives in Porto."})
    use(bot, server, "list_facts", {}, "-c", "other")
    server.script("They own a marsupial.")
    command(bot, "/compact")
    assert "[1] Has a wombat.\n  [2] Lives in Porto." in bot.run("history show", "-c", "other", code=0).stdout

    assert "Forgotten." in command(bot, "/forget 1")

    exported = bot.run("history export", code=0).stdout
    assert ("wombat" in exported, "marsupial" in exported, "Porto" in exported) == (False, False, True)
    for conversation in ("default", "other"):
        bot.say("Again", "-c", conversation)
        assert [word for word in ("wombat", "marsupial", "Porto") if word in sent(server.last)] == ["Porto"]


def test_an_export_brings_its_quotes_along_and_can_still_be_forgotten(bot, server, make_bot, confab):
    use(bot, server, "remember", FACT, "-c", "elsewhere")
    use(bot, server, "list_facts", {})
    before = server.last.messages
    bot.run("history export", "--output", confab.folder / "all.jsonl", code=0)
    bot.run("history delete", "--all", code=0)

    bot.run("history import", confab.folder / "all.jsonl", code=0)

    bot.say("Again")
    assert server.last.messages[: len(before)] == before
    command(bot, "/forget 1")
    bot.say("Again")
    assert "wombat" not in sent(server.last)


def test_a_deleted_conversation_is_not_kept_by_the_results_that_quoted_it(make_bot, server):
    bot = make_bot(store="json", plugins=["memory"])
    bot.say("The key is under the gnome", "-c", "house")
    use(bot, server, "search_history", {"query": "key"})
    use(bot, server, "read_history", {"conversation": "house", "message": 2})
    assert sent(server.last).count("under the gnome") == 4

    bot.run("history delete", "-c", "house", code=0)

    bot.say("Again")
    assert "gnome" not in sent(server.last)
    assert not holders(bot.store_folder, "gnome")


def test_a_server_shows_quotes_while_they_stand_and_its_cached_windows_lose_them(make_bot, server):
    server.default = "Fine."
    serving = Serving(make_bot(plugins=["memory"]))
    house, chat, api = Chat(serving.client(), "house"), Chat(serving.client()), Api(serving)
    house.say("The key is under the gnome")
    server.script(Reply(Call("remember", FACT), Call("search_history", {"query": "key"})), "Done.")
    chat.say("Go on.")
    conversation = api.call("POST", "/v1/conversations", {})["id"]
    server.script(Reply(Call("list_facts"), Call("remember", FACT)), "Done.")
    api.create("Go on.", conversation=conversation)

    def words_in_page_items_and_request():
        items = api.call("GET", f"/v1/conversations/{conversation}/items")
        chat.say("Again")
        texts = json.dumps(chat.turns()), json.dumps(items), sent(server.last)
        return [[word for word in ("wombat", "gnome") if word in text] for text in texts]

    assert words_in_page_items_and_request() == [["wombat", "gnome"], ["wombat"], ["wombat", "gnome"]]
    house.command("/forget 1")
    assert words_in_page_items_and_request() == [["gnome"], [], ["gnome"]]
    assert house.delete().status < 300
    assert words_in_page_items_and_request() == [[], [], []]


def test_a_turn_under_way_learns_of_a_forgetting_in_another_process(make_bot, server, postgres):
    bot = make_bot(store=postgres.store(), plugins=["memory"])
    use(bot, server, "remember", FACT, "-c", "elsewhere")

    def forget_meanwhile(request):
        assert "wombat" in sent(request)
        command(bot, "/forget 1", "-c", "elsewhere")
        return Reply(Call("list_facts"))

    server.script(forget_meanwhile, "Done.")
    bot.say("Hello")

    assert server.last.dialogue[-1] == ("tool", "Nothing is remembered.")
    assert "wombat" not in sent(server.last)


@pytest.mark.parametrize("state", ["chain", "conversation"])
def test_a_service_that_holds_the_history_is_given_a_new_one_and_the_old_is_deleted(make_bot, make_server, state):
    service = make_server(ResponsesServer)
    service.default = "Fine."
    model = {"provider": "openai-responses", "url": service.url, "model": "m", "max_context": 32768, "state": state}
    bot = make_bot(models={"main": model}, plugins=["memory"])
    use(bot, service, "remember", FACT)
    bot.say("Hello")
    assert "wombat" in service.last.text
    held = service.kept

    command(bot, "/forget 1")
    bot.say("Again")

    assert "wombat" not in service.last.text + sent(service.last)
    assert "Hello" in service.last.text
    assert held and not held & service.kept


def test_a_forgotten_fact_leaves_the_calls_and_results_of_every_tool(server, make_bot):
    echo = {"command": {"name": "note", "run": ["cat"], "parameters": {"type": "object"}}}
    bot = make_bot(plugins=["memory"], tools=[echo])
    use(bot, server, "remember", FACT)
    use(bot, server, "search_history", {"query": "has a wombat"})
    use(bot, server, "note", {"text": "Pets:\nwombat"})
    use(bot, server, "note", {"text": "Buy milk."})

    command(bot, "/forget 1")
    bot.say("Again")

    assert "wombat" not in sent(server.last)
    assert sent(server.last).count("Buy milk.") == 2


def test_one_word_that_is_there_by_chance_stays_and_copies_go(server, make_bot):
    bot = make_bot(plugins=["memory"])
    code = "```python\napt install python\n```\n"
    server.script(f"{code}Python 3.12 is needed. So you like Python. Take 4711 then.")
    bot.say("How do I run it?")
    for fact in ("Likes Python.", "The PIN is 4711.", "The key is swordfish."):
        use(bot, server, "remember", {"fact": fact})
    server.script(f"{code}Try swordfish there.\n```\nswordfish\nunlock 4711\necho likes python\n```")
    bot.say("And now?")

    command(bot, "/forget 1\n/forget 2\n/forget 3")
    bot.say("Again")

    replies = [text for role, text in server.last.dialogue if role == "assistant"]
    assert replies[0] == f"{code}Python 3.12 is needed. [forgotten] [forgotten]"
    assert replies[-1] == f"{code}[forgotten]\n```\n[forgotten]\n[forgotten]\n[forgotten]\n```"


@pytest.mark.parametrize("by", ["person", "model", "person after an upgrade"])
def test_a_long_history_is_summarized_again_from_its_start_a_part_with_each_turn(server, make_bot, by):
    def is_summary(request):
        return "keep the memory" in request.text

    def answer(request):
        if not is_summary(request):
            return "Fine."
        return " ".join(["Codes:", *sorted(set(re.findall(r"#\d\d", request.text)))])

    summarize = {"keep_turns": 1, "above_tokens": 1500, "max_backlog_tokens": 4000}
    bot = make_bot(plugins=["memory", {"summarize": summarize}], model_options={"max_context": 8000})
    codes = [f"#{number}" for number in range(10, 50)]
    use(bot, server, "remember", FACT)
    server.default = answer
    for code in codes:
        bot.say(f"{code} " + "one two " * 200)

    if by == "person after an upgrade":
        # The first release did not note what its summaries covered.
        exported = bot.run("history export", code=0).stdout
        assert "summarize/covered" in exported
        bot.run("history delete", "--all", code=0)
        bot.run("history import", "-", stdin=exported.replace("summarize/covered", "summarize/covered-not"), code=0)

    before = len(server.requests)
    if by != "model":
        command(bot, "/forget 1")
    else:
        use(bot, server, "forget", {"id": 1})
    for _ in range(8):
        count = len(server.requests)
        bot.say("Next")
        assert sum(each.tokens for each in server.requests[count:] if is_summary(each)) < 5500

    last = [each for each in server.requests if not is_summary(each)][-1]
    assert [code for code in codes if code not in last.text] == []
    assert "passed over" not in last.text
    assert not any("wombat" in sent(each) for each in server.requests[before:] if is_summary(each))


def test_a_files_name_is_no_prompt_for_summaries(make_bot):
    refused = make_bot(plugins=[{"summarize": {"prompt": "prompt.md"}}]).run("check", code=2)
    assert "this is a file's name" in refused.stderr
    make_bot(plugins=[{"summarize": {"prompt": "Keep what is in README.md"}}]).run("check", code=0)


def tell_of_the_wombat(bot, server, *flags):
    """Neither the message nor the reply has a word of the fact."""
    server.script(Reply(Call("remember", {"fact": "Owns a marsupial."})), "Gustav is a fine name for a wombat.")
    bot.say("My wombat is called Gustav.", *flags)


def found(bot, server):
    """What recall and a search bring to a new conversation."""
    server.script(Reply(Call("search_history", {"query": "wombat"})), "Done.")
    bot.say("What is my wombat called?", "-c", f"new{len(server.requests)}")
    return sent(server.last)


def test_no_turn_that_a_forgotten_fact_came_from_is_found_and_all_others_are(bot, server):
    tell_of_the_wombat(bot, server, "-c", "first")
    bot.say("My wombat eats carrots.", "-c", "first")
    bot.run("history fork", "-c", "first", "copy", code=0)
    tell_of_the_wombat(bot, server, "-c", "again")
    server.script("A wombat may snore.")
    bot.say("My wombat sleeps.", "-c", "other")
    assert "fine name" in found(bot, server)

    command(bot, "/forget 1")
    bot.run("history delete", "-c", "first", code=0)

    request = found(bot, server)
    assert [word for word in ("Gustav", "carrots", "sleeps", "snore") if word not in request] == ["Gustav"]


def test_the_retry_of_such_a_turn_is_not_found_either(bot, server):
    tell_of_the_wombat(bot, server)
    server.script("Gustav suits a wombat.")
    command(bot, "/retry")
    assert "suits" in found(bot, server)

    command(bot, "/forget 1")

    assert "Gustav" not in found(bot, server)


def test_one_end_user_s_forgetting_is_their_own(make_bot, server):
    server.default = "Fine."
    api = Api(Serving(make_bot(plugins=["memory"])))
    fact = Call("remember", {"fact": "Keeps a wombat in Hobart."})
    for name in ("ada", "bo"):
        api.create("I keep a wombat in Hobart.", user=name)
    server.script(Reply(fact), "Done.", Reply(Call("forget", {"id": 1})), "Done.", Reply(fact), "Done.")
    for name in ("ada", "ada", "cy"):
        api.create("Go on.", user=name)

    for name in ("ada", "bo"):
        api.create("Where is my wombat?", user=name)
        assert ("Hobart" in sent(server.last)) == (name == "bo")
