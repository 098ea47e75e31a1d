"""A key reaches its server and nothing else: no output, log, stored record or tool."""

import base64

import pytest
from harness import Call, HttpError, Reply, echo, sse
from harness.files import files_under

KEY = "sk-test-123"
ENV = {"KEY": KEY, "CONFAB_LOG": "debug"}


def everything_written(bot, *results):
    """All output of `results`, the whole history, and every file but the YAML."""
    files = [content for path, content in files_under(bot.folder.parent).items() if path != bot.path]
    outputs = [result.stdout + result.stderr for result in (*results, bot.run("history export", env=ENV))]
    return "\n".join(outputs + [content.decode("latin-1") for content in files])


def test_the_key_and_extra_headers_reach_the_server(server, make_bot):
    server.api_key = KEY
    bot = make_bot(model_options={"api_key": "${KEY}", "headers": {"OpenAI-Project": "tides"}})

    result = bot.run("ask", "Hi", env=ENV, code=0)

    assert server.last.headers["OpenAI-Project"] == "tides"
    assert KEY not in everything_written(bot, result, bot.run("check", env=ENV, code=0))


@pytest.mark.parametrize("store", ["json", "rocksdb"])
def test_a_wrong_key_that_the_server_quotes_is_hidden(server, make_bot, store):
    server.api_key = "sk-another"
    bot = make_bot(store=store, model_options={"api_key": "${KEY}"})

    results = [bot.run("ask", *flags, "Hi", env=ENV, code=1) for flags in ([], ["--json"])]

    assert server.take_refusals() == [f"Incorrect API key provided: {KEY}"] * 2
    assert "Incorrect API key" in results[0].stderr and results[1].lines[0]["error"]["code"] == "unauthorized"
    assert KEY not in everything_written(bot, *results)


PLACES = {
    "api_key": {"api_key": "{key}"},
    "header": {"headers": {"api-key": "{key}"}},
    "bearer header": {"headers": {"Authorization": "Bearer {key}"}},
    "query": {"url": "http://127.0.0.1:{port}/v1?key={key}"},
    "password": {"url": "http://ana:{key}@127.0.0.1:{port}/v1"},
}


def fill(template, **values):
    if isinstance(template, dict):
        return {name: fill(value, **values) for name, value in template.items()}
    return template.format(**values)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("written", ["${KEY}", KEY], ids=["variable", "literal"])
def test_a_key_is_hidden_wherever_it_was_configured(server, make_bot, place, written):
    bot = make_bot(model_options=fill(PLACES[place], key=written, port=server.port))
    server.script(
        Reply(Call("none")),
        HttpError(503, f"Busy, {KEY}"),
        lambda request: HttpError(401, f"Bad key {KEY} in {request.http.target} {request.headers}"),
    )

    result = bot.run("ask", "Hi", env=ENV, code=1)

    assert "Bad key" in result.stderr
    found = everything_written(bot, result, bot.run("check", env=ENV, code=0))
    assert KEY not in found and base64.b64encode(f"ana:{KEY}".encode()).decode() not in found


@pytest.mark.parametrize("place", ["query", "password"])
def test_a_key_in_the_url_stays_out_of_connection_errors(make_bot, closed_port, place):
    bot = make_bot(model_options=fill(PLACES[place], key="${KEY}", port=closed_port) | {"retries": 0})

    assert KEY not in everything_written(bot, bot.run("ask", "Hi", env=ENV, code=1))


def test_a_key_quoted_inside_a_stream_is_hidden(server, make_bot):
    bot = make_bot(model_options={"api_key": "${KEY}", "retries": 0})
    server.script(Reply("Hel", sse({"error": {"message": f"{KEY} was revoked"}})))

    result = bot.run("ask", "--json", "Hi", env=ENV, code=1)

    assert "was revoked" in result.lines[0]["error"]["message"]
    assert KEY not in everything_written(bot, result)


def test_shortening_a_long_error_leaves_no_half_of_a_key(server, make_bot):
    key = "sk-" + "Zq7" * 16
    bot = make_bot(model_options={"api_key": key})
    server.script(*(HttpError(401, body=("." * shift + key * 2000).encode()) for shift in (0, 17, 34)))

    outcomes = bot.batch(["Hi"] * 3)

    assert [o["error"]["code"] for o in outcomes] == ["unauthorized"] * 3
    assert "Zq7Zq7" not in str(outcomes)


def test_a_key_with_a_line_break_inside_is_refused_unseen(server, make_bot):
    bot = make_bot(model_options={"api_key": "${KEY}"})

    result = bot.run("ask", "Hi", env={"KEY": f"{KEY}\r\nX-Injected: 1"})

    assert result.code != 0 and KEY not in result.stderr
    assert server.requests == []


def test_a_key_read_from_a_file_with_its_newline_works(server, make_bot):
    server.api_key = KEY

    assert make_bot(model_options={"api_key": "${KEY}"}).say("Hi", env={"KEY": KEY + "\r\n"}) == echo("Hi")


def test_a_tool_does_not_inherit_the_key(server, make_bot, make_tool):
    bot = make_bot(model_options={"api_key": "${KEY}"}, tools=[make_tool("show", "env").entry])
    server.script(Reply(Call("show", id="c1")))

    bot.say("Go", env=ENV)

    assert "CONFAB_CALL_KEY" in server.last.results["c1"] and KEY not in server.last.results["c1"]


def test_a_key_that_a_tool_prints_reaches_neither_the_model_nor_the_store(server, make_bot, make_tool):
    key = "sk-" + "Zq7" * 16
    bot = make_bot(model_options={"api_key": key}, tools=[make_tool("read", "cat bot.yaml").entry])
    server.script(Reply(Call("read", id="c1")))

    result = bot.run("ask", "Go", env=ENV, code=0)

    assert "api_key" in server.last.results["c1"] and key not in server.last.results["c1"]
    assert key not in everything_written(bot, result)


def test_changing_the_key_loses_no_reasoning(server, make_bot):
    bot = make_bot(model_options=fill(PLACES["query"], key="${KEY}", port=server.port))
    server.script(Reply(sse({"choices": [{"delta": {"reasoning": "Let me see."}}]}), "Hello"))
    first = bot.run("ask", "One", env=ENV, code=0)

    bot.say("Two", env={"KEY": "sk-rotated-456"})

    assert server.last.messages[1]["reasoning"] == "Let me see."
    assert KEY not in everything_written(bot, first)
