"""`embeddings` against llama-server with a real model."""

import json

import pytest

PAST = [
    "The invoice for March is still unpaid.",
    "My daughter starts playing the violin next week.",
    "We drove to the coast and it rained the whole time.",
    "I am allergic to peanuts and shellfish.",
    "The new laptop keeps overheating.",
    "Our puppy chewed through the sofa.",
    "I ran ten kilometres before breakfast.",
    "The landlord wants to raise the rent.",
]
# None has a word of the message that it is about.
QUESTIONS = {
    "musical instrument lessons": PAST[1],
    "foods causing anaphylaxis": PAST[3],
    "computer temperature problem": PAST[4],
    "dog destroyed furniture": PAST[5],
}


@pytest.fixture
def bot(make_bot, embedding_server):
    return make_bot(plugins=["memory"], embeddings={"url": embedding_server, "model": "e5-small-v2", "timeout": "30s"})


def bring(bot, texts):
    lines = [
        {"conversation": f"c{at}", "messages": [{"role": "user", "content": text}]} for at, text in enumerate(texts)
    ]
    bot.run("history import", "-", stdin="".join(json.dumps(line) + "\n" for line in lines), code=0)


def test_messages_are_found_by_meaning_and_the_calls_are_counted(bot):
    bring(bot, PAST)

    assert bot.run("index", "--json", code=0).lines == [{"embedded": len(PAST)}]

    for question, text in QUESTIONS.items():
        assert bot.run("history search", "--any", "--json", question, code=0).lines[0]["excerpt"].endswith(text)
    (usage,) = bot.run("usage", "--json", code=0).lines
    assert usage["model"] == "e5-small-v2" and usage["input_tokens"] > 8 * len(PAST)
    assert "vectors of 384 numbers" in bot.run("doctor").stdout


def test_a_piece_of_more_tokens_than_the_model_takes_is_shortened(bot):
    bring(bot, [*PAST, "Our cat is ill. " + "?!" * 480])

    result = bot.run("index", "--json", code=0, timeout=180)

    assert (result.lines, result.stderr.count("failed")) == ([{"embedded": len(PAST) + 1}], 0)
    assert bot.run("index", "--json", code=0).lines == [{"embedded": 0}]
