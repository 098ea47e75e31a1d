"""Which messages bring back something of the past, and how much. test_recall.py has whose past it may be."""

import json
import re
import time

import pytest
from harness.api import Api, assistant, user
from harness.embeddings import EmbeddingServer
from harness.serving import Serving

QUOTED = re.compile(r'(?:user|assistant): ("(?:[^"\\]|\\.)*")')
DOG, SISTER = "My dog is called Rex.", "My sister Ana is vegetarian."
FACTS = {
    DOG: ["What is my dog's name?", "whats my dog called", "Remind me what the dog is called.", "Hi! Who's Rex?"],
    SISTER: ["Book a table for my sister Ana", "Book a table for Ana.", "I am off to the shop. What does Ana eat?"],
    "Meine Steuernummer steht im blauen Ordner.": ["Wo finde ich die Steuernummer?", "wo ist meine Steuernummer"],
    "Mi pasaporte caduca en marzo.": ["¿Cuándo tengo que renovar el pasaporte?"],
    "我的猫叫馒头。": ["我的猫叫什么名字"],
    "来月、京都の旅館を予約しました。": ["旅館の予約はどこですか"],
    "Kotini on Tampereella.": ["Missä kotini on?"],
}


def quoted(server):
    return [json.loads(text) for text in QUOTED.findall(server.last.last_user_text)]


@pytest.fixture
def past(make_bot, server):
    """Takes conversations, each a list of texts. Gives a function from a chat's lines to what its last recalls."""

    def load(*conversations, memory=None, **config):
        bot = make_bot(plugins=[{"memory": memory or {}}], **config)
        lines = [
            {
                "conversation": f"c{number}",
                "messages": [(user, assistant)[at % 2](text) for at, text in enumerate(said)],
            }
            for number, said in enumerate(conversations)
        ]
        bot.run("history import", "-", "--user", "ana", stdin="\n".join(map(json.dumps, lines)), code=0)
        if "embeddings" in config:
            bot.run("index", code=0)
        api = Api(Serving(bot))

        def recalled(*said):
            api.chat([(user, assistant)[at % 2](text) for at, text in enumerate(said)])
            return quoted(server)

        return recalled

    server.default = "Fine."
    return load


def test_a_question_or_request_gets_the_one_statement_that_it_matches(past):
    recalled = past(*[[fact, "Noted."] for fact in FACTS])

    for fact, messages in FACTS.items():
        for message in messages:
            assert [text for text in recalled(message) if text in FACTS] == [fact], message


def test_small_talk_gets_nothing_though_the_past_is_full_of_it(past):
    lines = ["thanks", "Ok", "hi!", "Danke schön", "ありがとう", "谢谢", "👍", "Thank you so much for your help!"]
    lines += ["How are you?", "Merci beaucoup", "Спасибо", "ok, got it", "Good morning", "?", "Wie geht's?"]
    recalled = past(*[[f"{line} {DOG}", f"{line}."] for line in lines])

    for line in lines:
        assert recalled("Tell me of my dog.", "He is a terrier.", line) == [], line


def test_nothing_relevant_means_nothing(past):
    recalled = past([DOG, "Noted."], ["I like trains, they make a good day.", "Yes."], ["Das ist die Frage.", "Ja."])

    for line in ["What is the capital of Peru?", "I like pizza.", "How do I make good bread?", "Wo ist die Post?"]:
        assert recalled(line) == [], line


def test_a_remark_gets_a_little_and_a_question_its_fill(past):
    recalled = past(*[[f"On day {n} the wombat dug a burrow under the shed, and we watched."] for n in range(90)])

    assert 0 < sum(map(len, recalled("The wombat dug a burrow again."))) <= 1000
    assert 3000 < sum(map(len, recalled("Where did the wombat dig a burrow?"))) <= 4000


@pytest.mark.parametrize("follow_up", ["and when was that?", "When?", "Und wann war das?", "それはいつですか"])
def test_a_follow_up_looks_for_what_it_follows(past, follow_up):
    trip = "We flew to Kyoto last April."
    recalled = past([trip, "Noted."], ["That was when my dog barked.", "Oh."])

    assert recalled("I loved Kyoto.", "It is lovely.", follow_up)[0] == trip
    assert recalled(follow_up) == []


def test_a_long_message_is_quoted_around_its_match_and_a_small_limit_cuts_the_best(past):
    filler = "Nothing of note stands in this sentence. " * 100
    history = [f"{filler}The safe opens with 4417. {filler}"], [f"{filler}The boat is at pier nine."]
    recalled = past(*history)

    for question, answer in [("What opens the safe?", "4417"), ("Where is the boat?", "pier nine")]:
        (passage,) = recalled(question)
        assert answer in passage and 500 <= len(passage.strip("…")) <= 700


def test_a_small_limit_still_gives_the_best_hit(past):
    recalled = past(
        ["Of no note. " * 20 + "The safe opens with 4417." + " Of no note." * 20], memory={"max_recall_bytes": 100}
    )

    (passage,) = recalled("What opens the safe?")

    assert "4417" in passage and len(passage.strip("…")) <= 100


def test_a_huge_message_is_looked_up_by_its_ends(past):
    recalled = past([DOG, "Noted."], model_options={"max_context": 1_000_000})
    started = time.monotonic()

    assert DOG in recalled(" ".join(f"w{n}é" for n in range(50_000)) + ". What is my dog called?")
    assert time.monotonic() - started < 10


def test_copies_are_quoted_once_and_crowd_nothing_out(past):
    recalled = past(*[["The dog barks."]] * 120, ["Long ago we took in a dog from a shelter near the coast."])

    assert sorted(text[:8] for text in recalled("What about the dog?")) == ["Long ago", "The dog "]


def test_matches_in_view_crowd_nothing_out_and_an_answer_in_view_needs_no_weak_ones(make_bot, server):
    bot, server.default = make_bot(plugins=["memory"], model_options={"max_context": 100_000}), "Fine."
    bot.say("Years ago we took in a wombat from a shelter near the coast.", "-c", "old")
    bot.say("The park is shut.", "-c", "other")
    bot.batch([*(f"wombat {number}" for number in range(70)), "I left the car in the park on level three."])
    bot.say("Where did I leave the car in the park?")
    assert quoted(server) == []

    bot.say("Where is the wombat from?")

    assert "shelter" in json.dumps(server.last.json)


@pytest.mark.parametrize(("far", "near"), [(0, 1), (0.1, 0.45), (0.75, 0.83)], ids=["mock", "wide", "narrow"])
def test_meaning_finds_a_paraphrase_among_five_messages_whatever_the_model_s_range(past, make_server, far, near):
    fact, question = "I drive an old Volvo.", "What vehicle do I own?"

    def vector(text):
        if text == question:
            return [near, 0, 0, far, max(0, 1 - near**2 - far**2) ** 0.5]
        return [1, 0, 0, 0, 0] if text == fact else [0, 1, 0, 0, 0] if text.endswith("?") else [0, 0, 0, 1, 0]

    embedder = make_server(EmbeddingServer)
    embedder.vector = vector
    embeddings = embedder.entry(prefixes={"query": "", "passage": ""})
    recalled = past([fact], ["It rains."], ["Tea is ready."], ["Tom rang."], ["The shop shut."], embeddings=embeddings)

    assert recalled(question) == [fact]
    assert recalled("Who won the cup?") == []


@pytest.mark.parametrize(
    ("asked", "told"),
    [
        ("Suggest a gift for my wife", "My wife Sarah loves orchids and old maps."),
        ("Write a birthday card for Sarah", "My wife Sarah loves orchids and old maps."),
        ("Give me a satay recipe with peanuts", "I'm allergic to peanuts."),
        ("Do I have any allergies?", "I'm allergic to peanuts."),
        ("What's my favorite color?", "My favourite colour is green."),
    ],
)
def test_an_order_or_another_spelling_recalls_too(past, asked, told):
    assert told in past([told, "Noted."], [DOG, "Nice."])(asked)


def test_asking_for_help_or_giving_thanks_at_more_length_recalls_nothing(past):
    chat = ["Can you help me with this?", "Sure, I can help. Good luck, and see you soon!", "That worked, I am sure."]
    recalled = past(chat, ["I work as a nurse.", "Good work."])

    for line in ("Can you help me?", "Are you sure?", "thanks, that worked!", "see you soon", "good luck"):
        assert recalled(line) == [], line


def test_the_same_short_answer_is_quoted_for_each_question(past):
    recalled = past(["Hi.", "Are you allergic to penicillin?", "Yes"], ["Hello.", "Are you allergic to latex?", "Yes"])

    assert recalled("What am I allergic to?").count("Yes") == 2
