"""A caller's hints reach each protocol under its own names, or are passed over."""

import pytest
from harness import HttpError, Reply
from harness.api import Api, user
from harness.services import Service
from harness.serving import Serving

HINTS = {
    **{"temperature": 0.5, "top_p": 0.9, "frequency_penalty": 0.1, "presence_penalty": 0.2, "seed": 7, "stop": ["END"]},
    **{"reasoning_effort": "high", "parallel_tool_calls": False, "prompt_cache_key": "k", "safety_identifier": "u"},
}
OUR_OWN = {
    *("model", "stream", "stream_options", "messages", "input", "tools", "store", "include"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens"),
}


def without(*names):
    return {name: value for name, value in HINTS.items() if name not in names}


@pytest.fixture
def serve(make_server, make_bot, make_tool):
    """Gives the `Api` of a bot with a tool, and the `Service` of its one model."""

    def on(way, model="main", **options):
        service = Service(make_server, way, model, **options)
        return Api(Serving(make_bot(models={"main": service.entry}, tools=[make_tool("now").entry]))), service

    return on


def hints_in(request):
    return {name: value for name, value in request.json.items() if name not in OUR_OWN}


@pytest.mark.parametrize(
    ("way", "options", "sent"),
    [
        ("chat", {}, HINTS),
        ("chat", {"dialect": "mistral"}, without("seed", "safety_identifier") | {"random_seed": 7}),
        (
            "chat",
            {"dialect": "groq"},
            without("frequency_penalty", "presence_penalty", "prompt_cache_key", "safety_identifier"),
        ),
        ("chat", {"model": "gpt-4o"}, without("reasoning_effort")),
        (
            "replay",
            {},
            without("frequency_penalty", "presence_penalty", "seed", "stop", "reasoning_effort")
            | {"reasoning": {"effort": "high"}},
        ),
        (
            "anthropic",
            {},
            {
                "stop_sequences": ["END"],
                "output_config": {"effort": "high"},
                "tool_choice": {"type": "auto", "disable_parallel_tool_use": True},
                "metadata": {"user_id": "u"},
            },
        ),
        ("gateway", {}, {"temperature": 0.5}),
    ],
    ids=["chat", "mistral", "groq", "no reasoning", "responses", "anthropic", "gateway"],
)
def test_each_hint_goes_where_it_is_taken(serve, way, options, sent):
    api, service = serve(way, **options)

    api.chat([user("Hi")], **HINTS)

    assert hints_in(service.server.last) == sent


def test_an_effort_joins_the_files_other_words_on_reasoning(serve):
    api, service = serve("replay", "gpt-6-luna", options={"reasoning": {"effort": "high", "summary": "auto"}})

    api.chat([user("Hi")], reasoning_effort="none", temperature=0.5)

    assert hints_in(service.server.last) == {"reasoning": {"effort": "none", "summary": "auto"}, "temperature": 0.5}


def test_a_model_that_always_reasons_is_asked_for_the_least(serve):
    api, service = serve("replay", "gpt-6-astra")

    api.chat([user("Hi")], reasoning_effort="none")

    assert hints_in(service.server.last) == {"reasoning": {"effort": "low"}}


def test_one_callers_refused_value_costs_no_other_caller_the_hint(serve):
    api, service = serve("chat")
    error = HttpError(400, body={"error": {"message": "It may be 1 at most.", "param": "temperature"}})
    service.answer_with(lambda request: error if request.json.get("temperature", 0) > 1 else Reply("Fine"))

    for temperature in (1.5, 0.5, 1.5):
        api.chat([user("Hi")], temperature=temperature)

    assert [request.json.get("temperature") for request in service.server.requests] == [1.5, None, 0.5, None]
