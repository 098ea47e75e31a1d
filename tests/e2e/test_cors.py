"""`serve --allow-origin`. tests/outside/web/test_bubble.py has a browser do the same."""

import pytest
from harness.serving import Serving

APP, OTHER = "https://app.example", "https://app.example.evil.example"
ASKING = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,x-stainless-os"}


def shared_with(response):
    return response.headers["Access-Control-Allow-Origin"]


def test_a_listed_origin_reads_answers_streams_and_errors_but_still_needs_a_key(make_bot):
    flags = ["--allow-origin", "HTTPS://App.Example:443/", "--allow-origin", "http://localhost:3000"]
    serving = Serving(make_bot(), flags=[*flags, "--max-body", "2000"])
    ana, nobody, page = serving.client(), serving.client(None), {"Origin": APP}

    preflight = nobody.request("OPTIONS", "/v1/responses", None, page | ASKING)
    responses = [
        ana.ask("Hi", page),
        ana.ask("Hi", page, stream=True),
        nobody.ask("Hi", page),
        ana.get("/confab/nowhere", page),
        ana.ask("long" * 1000, page),
    ]

    assert (preflight.status, shared_with(preflight)) == (204, APP)
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization,x-stainless-os"
    assert [(each.status, shared_with(each)) for each in responses] == [(s, APP) for s in (200, 200, 401, 404, 413)]
    assert {each.headers["Vary"] for each in responses} == {"Origin"}
    assert shared_with(ana.get("/v1/models", {"Origin": "http://localhost:3000"})) == "http://localhost:3000"
    for origin in (OTHER, "null", "http://app.example"):
        refused = nobody.request("OPTIONS", "/v1/responses", None, {"Origin": origin} | ASKING)
        assert (refused.status, shared_with(refused)) == (403, None)
        assert shared_with(ana.get("/v1/models", {"Origin": origin})) is None


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--allow-origin", APP, "--no-auth"], "leave out --no-auth"),
        (["--allow-origin", "*"], "name each site"),
        (["--allow-origin", "null"], "a scheme and a host"),
        (["--allow-origin", "app.example:3000"], "a scheme and a host"),
        (["--allow-origin", f"{APP}/chat"], f"write {APP}\n"),
    ],
)
def test_the_server_does_not_start_with_an_origin_that_is_unsafe_or_could_never_match(make_bot, flags, advice):
    assert advice in make_bot().run("serve", "--listen", "127.0.0.1:0", *flags, code=2).stderr
