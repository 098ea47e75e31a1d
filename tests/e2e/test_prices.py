"""A call's cost follows the rates that services bill by."""

import pytest
from harness import Reply
from harness.anthropic import AnthropicMessages

PRICE = {"input": 2, "cached_input": 0.2, "output": 10}


def usage(prompt, read=0, written=0):
    details = {"cached_tokens": read, "cache_write_tokens": written}
    return Reply("Yes.", usage={"prompt_tokens": prompt, "completion_tokens": 1000, "prompt_tokens_details": details})


def costs(bot):
    return [call["cost"] for end in bot.records("turn_end") for call in end["calls"]]


@pytest.mark.parametrize(("rates", "cost"), [({}, 0.0221), ({"cache_write": 2}, 0.0206)])
def test_a_write_to_the_cache_has_a_rate_of_its_own(make_bot, server, rates, cost):
    bot = make_bot(model_options={"price": PRICE | rates})
    server.script(usage(8000, read=3000, written=3000))

    assert bot.ask("hi")["usage"]["cache_write_tokens"] == 3000

    assert costs(bot) == [pytest.approx(cost)]


@pytest.mark.parametrize(("cache", "cost"), [("5m", 0.0125), ("1h", 0.014)])
def test_anthropics_longer_cache_costs_more_to_write(make_bot, make_server, cache, cost):
    server = make_server(dialect=AnthropicMessages())
    bot = make_bot(server=server, model_options={"price": PRICE, "cache": cache})
    server.script(Reply("Yes.", usage={"input_tokens": 0, "cache_creation_input_tokens": 1000, "output_tokens": 1000}))
    bot.say("hi")
    assert costs(bot) == [pytest.approx(cost)]


@pytest.mark.parametrize(
    "model",
    [
        {"price": PRICE | {"long_prompt": {"above_tokens": 272000, "input": 4, "output": 15}}},
        {"price": PRICE, "model": "gpt-6-luna"},
        {"price": PRICE, "model": "gpt-6.3-astra"},
    ],
)
def test_a_long_prompt_raises_the_rates_of_its_whole_call_and_of_no_other(make_bot, server, model):
    bot = make_bot(model_options=model | {"max_context": 900000})
    server.script(usage(272000), usage(300000, read=100000, written=100000), usage(1000))

    bot.batch(["one", "two", "three"])

    assert costs(bot) == pytest.approx([0.554, 0.955, 0.012])
    assert bot.run("usage", "--json", code=0).lines[0]["cost"] == pytest.approx(1.521)
    shown = bot.run("chat", stdin="/usage\n", code=0)
    assert "cost 1.521000" in shown.stdout + shown.stderr
