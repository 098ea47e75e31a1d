"""One model call is retried, by the class of its error; a turn never is."""

import email.utils
import signal
import time

import pytest
from harness import CUT, Call, HttpError, Raw, Reasoning, Reply, echo, sse

AT_ONCE = {"retry-after-ms": "0"}


def name_of(error):
    return f"{error.status} {error.code or error.type or error.message}" if isinstance(error, HttpError) else None


@pytest.mark.parametrize("status", [408, 409, 429, 500, 502, 503, 529])
def test_a_passing_error_is_retried_with_the_same_request(server, make_bot, status):
    server.script(HttpError(status), HttpError(status))
    bot = make_bot(plugins=["clock"])

    assert bot.say("Hi").startswith(echo("Hi"))
    assert [request.body for request in server.requests] == [server.last.body] * 3
    assert [role for role, _text in bot.dialogue()] == ["user", "assistant"]


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (HttpError(400, "Unknown parameter"), "request_refused"),
        (HttpError(400, "The prompt was filtered", code="content_filter"), "request_refused"),
        (HttpError(404, "No such model", code="model_not_found"), "not_found"),
        (HttpError(422, "Unprocessable"), "request_refused"),
        (HttpError(401, "Bad key", code="invalid_api_key"), "unauthorized"),
        (HttpError(403, "Region not supported"), "unauthorized"),
        (HttpError(402, "No credit"), "quota_exceeded"),
        (HttpError(429, "Pay up", type="insufficient_quota"), "quota_exceeded"),
        (HttpError(429, "Pay up", code="insufficient_quota"), "quota_exceeded"),
        (HttpError(429, "Pay up", code="credit_balance_exhausted"), "quota_exceeded"),
        (HttpError(429, "Pay up", code="organization_spend_limit_exceeded"), "quota_exceeded"),
        (HttpError(429, "Pay up", code="project_spend_limit_exceeded"), "quota_exceeded"),
        (HttpError(429, "Pay up", code="organization_usage_limit_exceeded"), "quota_exceeded"),
    ],
    ids=name_of,
)
def test_a_lasting_error_fails_at_once_in_the_providers_words(server, make_bot, error, code):
    server.default = error

    failure = make_bot().ask("Hi")["error"]

    assert (failure["code"], failure["retryable"]) == (code, False)
    assert error.message in failure["message"]
    assert len(server.requests) == 1


def test_a_request_larger_than_the_rate_limit_is_not_sent_again(server, make_bot):
    server.default = HttpError(429, "Request too large for gpt on tokens per min (TPM)", code="rate_limit_exceeded")

    assert make_bot().ask("Hi")["error"]["retryable"] is False
    assert len(server.requests) == 1


@pytest.mark.parametrize(("retries", "requests"), [(None, 3), (0, 1), (4, 5)])
@pytest.mark.parametrize(("status", "code"), [(429, "rate_limited"), (503, "unavailable")])
def test_retries_end_at_the_models_limit(server, make_bot, retries, requests, status, code):
    server.default = HttpError(status, "Overloaded")

    failure = make_bot(model_options={"retries": retries}).ask("Hi")["error"]

    assert (failure["code"], failure["retryable"]) == (code, True)
    assert len(server.requests) == requests


def test_the_server_can_ask_for_a_retry_whatever_the_status(server, make_bot):
    server.script(HttpError(400, headers=AT_ONCE | {"x-should-retry": "true"}))

    assert make_bot().say("Hi") == echo("Hi")


def test_the_server_can_forbid_a_retry_whatever_the_status(server, make_bot):
    server.script(HttpError(500, headers=AT_ONCE | {"X-Should-Retry": "false"}))

    assert make_bot().ask("Hi")["error"]["retryable"] is False
    assert len(server.requests) == 1


@pytest.mark.parametrize("form", ["milliseconds", "seconds", "date"])
def test_a_retry_comes_no_sooner_than_the_server_asked(server, make_bot, form):
    due = []

    def busy(_request):
        now = time.time()
        due.append(int(now + 1.7) if form == "date" else now + 0.7)  # Later than the first delay of our own.
        headers = {
            "milliseconds": {"retry-after-ms": "700.5", "Retry-After": "0"},
            "seconds": {"Retry-After": "0.7"},
            "date": {"Retry-After": email.utils.formatdate(due[0], usegmt=True)},
        }
        return HttpError(429, headers=headers[form])

    server.script(busy, lambda _request: "In time" if time.time() > due[0] - 0.02 else "Too soon")

    assert make_bot().say("Hi") == "In time"


@pytest.mark.parametrize("delay", ["86400", "-5", "soon", "1e400"])
def test_an_absurd_delay_gives_way_to_our_own(server, make_bot, delay):
    server.script(HttpError(503, headers={"Retry-After": delay}))

    assert make_bot().say("Hi") == echo("Hi")


def test_an_interrupt_ends_the_wait_for_a_retry(server, make_bot):
    server.default = HttpError(429, headers={"Retry-After": "59"})
    process = make_bot().start("ask", "--json", "Hi")
    server.wait_for_requests(1)

    process.signal(signal.SIGINT)

    assert process.wait(timeout=30).lines[0]["status"] == "cancelled"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "answer",
    [
        Raw(CUT, status=None),
        Reply(Reasoning("First thoughts"), CUT),
        Raw(sse({"error": {"message": "busy", "code": 503}})),
    ],
    ids=["no response", "cut before text", "error before text"],
)
def test_a_failure_before_any_text_is_retried_and_leaves_no_trace(server, make_bot, answer):
    server.script(answer)
    bot = make_bot()

    assert bot.say("Hi") == echo("Hi")
    assert "First thoughts" not in str(bot.history())


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"error": "no such thing"}, "no such thing"),
        ({"error": {"code": 400, "message": "no such thing"}}, "no such thing"),
        ([{"error": {"code": 400, "message": "no such thing"}}], "no such thing"),
        ({"object": "error", "message": "no such thing"}, "no such thing"),
        ({"detail": "no such thing"}, "no such thing"),
        (b"<html><h1>no such thing</h1></html>", "no such thing"),
        (b"a\xffb", "a\ufffdb"),
        (b"", "400"),
    ],
    ids=["string", "numeric code", "array", "no wrapper", "detail", "html", "invalid byte", "empty"],
)
def test_every_shape_of_error_body_is_shown(server, make_bot, body, words):
    server.script(HttpError(400, body=body))

    assert words in make_bot().ask("Hi")["error"]["message"]


def test_a_huge_error_body_is_shortened(server, make_bot):
    server.script(HttpError(400, body="😀".encode() * 1_000_000))

    message = make_bot().ask("Hi")["error"]["message"]

    assert "😀" in message and "\ufffd" not in message and len(message) < 10_000


def test_an_error_in_a_successful_response_is_shown(server, make_bot):
    server.script(HttpError(200, "No credit left", code=402))

    assert "No credit left" in make_bot(model_options={"retries": 0}).ask("Hi")["error"]["message"]


def test_a_turn_that_fails_with_nothing_to_show_is_rolled_back_but_not_erased(server, make_bot):
    server.script("Hello", HttpError(400))
    bot = make_bot()

    bot.batch(["One", "Two", "Three"])

    assert server.last.dialogue == bot.dialogue()[:-1] == [("user", "One"), ("assistant", "Hello"), ("user", "Three")]
    assert "'Two'" in str(bot.history("--all"))


def test_without_rollback_the_unanswered_message_stays(server, make_bot):
    server.script(HttpError(400))

    make_bot(plugins=[{"rollback": False}]).batch(["One", "Two"])

    assert "One" in server.last.text and "Two" in server.last.text


def test_a_retry_after_a_tool_carries_its_result_and_does_not_run_it_again(server, make_bot, make_tool):
    pay = make_tool("pay", "printf paid")
    server.script(Reply(Call("pay", id="c1")), HttpError(500), "Done")

    assert make_bot(tools=[pay.entry]).say("Pay") == "Done"
    assert pay.runs == 1
    assert server.last.results == {"c1": "paid"}


def test_a_turn_that_fails_after_a_tool_keeps_the_call_and_its_result(server, make_bot, make_tool):
    pay = make_tool("pay", "printf paid")
    server.script(Reply(Call("pay", id="c1")), *[HttpError(500)] * 3)
    bot = make_bot(tools=[pay.entry])

    assert bot.ask("Pay")["status"] == "failed"
    bot.say("Did it work?")

    assert pay.runs == 1
    assert server.last.dialogue[0] == ("user", "Pay")
    assert server.last.results == {"c1": "paid"}
