"""The server's HTTP, and its limits."""

import contextlib
import http.client
import json
import select
import socket
import time

import pytest
from harness import Gate, Reply, echo, wait_until
from harness.serving import Response, Serving

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
BODY = json.dumps({"model": "bot", "input": "Hi"}).encode()


def post(*headers, body=b""):
    return "\r\n".join(["POST /v1/responses HTTP/1.1", "Host: localhost", *headers, "", ""]).encode() + body


class Wire:
    """A connection that sends bytes as they are."""

    def __init__(self, serving):
        self.socket = serving.open_socket()
        self.input = self.socket.makefile("rb")

    def send(self, data):
        self.socket.sendall(data)
        return self

    def response(self, has_body=True):
        status = int(self.input.readline().split()[1])
        headers = http.client.parse_headers(self.input)
        return Response(status, headers, self.input.read(int(headers["Content-Length"] or 0)) if has_body else b"")

    def has_ended(self):
        with contextlib.suppress(ConnectionResetError):
            return self.input.read() == b""
        return True

    def close(self):
        self.input.close()
        self.socket.close()


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:
        yield lambda serving: stack.enter_context(contextlib.closing(Wire(serving)))


@pytest.fixture
def serve(make_bot):
    return lambda *flags: Serving(make_bot(), keys=None, flags=flags)


def test_pipelined_requests_are_answered_in_order_on_one_connection(serve, connect):
    asking = post(f"Content-Length: {len(BODY)}", body=BODY)
    unknown, head = HEALTH.replace(b"healthz", b"nowhere"), HEALTH.replace(b"GET", b"HEAD")

    wire = connect(serve()).send(asking + unknown + head + asking + HEALTH)

    assert echo("Hi") in wire.response().text
    assert wire.response().error["code"] == "unknown_url"
    assert wire.response(has_body=False).headers["Content-Length"] == "15"
    assert echo("Hi") in wire.response().text
    assert wire.response().json == {"status": "ok"}


def test_a_request_may_come_a_byte_at_a_time_and_in_chunks(serve, connect):
    chunks = b"".join(b"%x;note=1\r\n%s\r\n" % (len(piece), piece) for piece in (BODY[:5], BODY[5:]))
    wire = connect(serve())
    wire.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    for byte in post("Transfer-Encoding: chunked", body=chunks + b"0\r\nConfab-User: ben\r\n\r\n"):
        wire.send(bytes([byte]))

    assert echo("Hi") in wire.response().text
    assert wire.send(HEALTH).response().status == 200


def test_a_client_that_expects_100_gets_it_only_if_its_body_is_wanted(make_bot, serve, connect):
    head = post(f"Content-Length: {len(BODY)}", "Expect: 100-continue")
    wire = connect(serve()).send(head)

    assert wire.response().status == 100
    assert wire.send(BODY).response().status == 200
    assert connect(Serving(make_bot("keyed"))).send(head).response().status == 401


@pytest.mark.parametrize(
    "last", [HEALTH.replace(b"1.1", b"1.0"), HEALTH.replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n")]
)
def test_a_client_that_wants_no_more_is_hung_up_on(serve, connect, last):
    wire = connect(serve()).send(last + HEALTH)

    assert wire.response().headers["Connection"] == "close"
    assert wire.has_ended()


def test_a_body_that_is_not_read_is_never_taken_for_a_request(serve, connect):
    wire = connect(serve()).send(post(f"Content-Length: {len(HEALTH)}", body=HEALTH).replace(b"responses", b"nowhere"))

    assert wire.response().status == 404
    assert wire.has_ended()


def test_what_is_not_plain_http_is_refused_and_the_server_goes_on(server, serve, connect):
    serving = serve()
    for status, request in [
        (400, b"hello\r\n\r\n"),
        (400, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"),
        (400, post("Content-Length: -1")),
        (400, post("Content-Length: 1", "Content-Length: 2", body=b"{}")),
        (400, post("Content-Length: 5", "Transfer-Encoding: chunked", body=b"0\r\n\r\n")),
        (400, post("Transfer-Encoding: chunked", "Content-Length: 5", body=b"0\r\n\r\n")),
        (400, post("Transfer-Encoding: gzip", body=HEALTH)),
        (400, post("Transfer-Encoding: chunked", body=b"zz\r\n")),
        (400, post("Content-Length : 2", body=b"{}")),
        (431, post("Long: " + "x" * 17_000)),
        (431, post(*["Short: x"] * 2000)),
    ]:
        wire = connect(serving).send(request)
        response = wire.response()
        assert (response.status, response.headers["Connection"]) == (status, "close"), request[:200]
        assert response.error["message"]

    assert server.requests == []
    assert serving.client().say("Hi") == echo("Hi")


def test_a_bad_path_method_or_body_gets_an_error_in_json(serve):
    client = serve().client()

    wrong_method = client.delete("/healthz")

    assert (wrong_method.status, wrong_method.headers["Allow"]) == (405, "GET")
    assert client.get("/v1/responses/%zz").status == 400
    assert client.get("/v1/../healthz").status == 404
    for body in (b"{", b"[]", b"[" * 100_000):
        assert client.post("/v1/responses", body).error["code"] == "invalid_json"
    assert client.post("/v1/responses", {f"k{number}": 0 for number in range(2001)}).status == 413


def test_a_body_past_the_limit_is_refused_before_it_is_sent(serve, connect):
    serving = serve("--max-body", "1000")

    assert serving.client().post("/v1/responses", BODY.ljust(1000)).status == 200
    for request in (post("Content-Length: 1001"), post("Transfer-Encoding: chunked", body=b"3e9\r\n")):
        refusal = connect(serving).send(request).response()
        assert (refusal.status, refusal.error["message"]) == (413, "a request's body may have 1000 bytes")
    assert serving.client().post("/v1/responses", BODY.ljust(200_000)).status == 413


def test_a_slow_client_that_reads_only_after_sending_still_gets_the_refusal(serve, connect):
    wire = connect(serve("--max-body", "1000")).send(post("Content-Length: 8000"))

    for _ in range(8):
        time.sleep(0.2)
        wire.send(b" " * 1000)

    assert wire.response().status == 413


def test_bodies_together_have_a_limit_that_small_ones_pass(serve, connect):
    serving, large = serve("--max-body", "100000", "--max-body-memory", "100000"), BODY.ljust(100_000)
    first = connect(serving).send(post("Content-Length: 100000", body=large[:-1]))
    wait_until(lambda: serving.metric("confab_request_body_bytes") == 99_999 - 16_384, "the first body")

    refusal = serving.client().post("/v1/responses", large)

    assert (refusal.status, refusal.error["code"]) == (503, "unavailable")
    assert serving.client().say("Hi") == echo("Hi")
    assert first.send(b" ").response().status == 200
    wait_until(lambda: serving.metric("confab_request_body_bytes") == 0, "the body to be freed")
    assert serving.client().post("/v1/responses", large).status == 200


@pytest.mark.parametrize("start", [b"GET /healthz HTTP/1.1\r\nSlow: ", post("Content-Length: 5000")])
def test_a_request_that_trickles_in_gets_408(serve, connect, start):
    wire = connect(serve("--client-timeout", "2s")).send(start)

    wait_until(lambda: select.select([wire.socket], [], [], 0.1)[0] or not wire.send(b"x"), "the refusal")

    assert wire.response().status == 408


def test_a_large_body_has_more_time_while_it_keeps_coming(serve, connect):
    body, stretch = BODY.ljust(12 * 2**20), 2 * 2**20
    wire = connect(serve("--client-timeout", "3s")).send(post(f"Content-Length: {len(body)}"))

    for start in range(0, len(body), stretch):
        select.select([wire.socket], [], [], 0.6)
        wire.send(body[start : start + stretch])

    assert wire.response().status == 200


def test_memory_for_bodies_that_sufficed_in_the_first_release_still_does(serve, connect):
    refusal = connect(serve("--max-body-memory", "40000000")).send(post("Content-Length: 40000001")).response()

    assert (refusal.status, refusal.error["message"]) == (413, "a request's body may have 40000000 bytes")


def test_a_silent_client_is_cut_but_one_that_awaits_a_slow_reply_is_not(server, serve, connect):
    serving, gate = serve("--client-timeout", "2s"), Gate()
    server.script(Reply(gate, "At last"))
    waiting = connect(serving).send(post(f"Content-Length: {len(BODY)}", body=BODY))
    gate.wait_until_reached()

    assert connect(serving).has_ended()
    gate.release()
    assert "At last" in waiting.response().text


def test_a_client_that_stops_reading_is_cut_and_its_turn_is_kept(server, make_bot, connect):
    bot, long = make_bot(), "x" * 2_000_000
    serving = Serving(bot, keys=None, flags=["--client-timeout", "2s"])
    server.script(long)
    body = json.dumps({"model": "bot", "input": "Hi", "stream": True}).encode()

    connect(serving).send(post(f"Content-Length: {len(body)}", body=body))

    assert serving.wait_for_log("turn")[0]["status"] == "completed"
    serving.wait_for_log("request")
    wait_until(lambda: serving.metric("confab_connections") == 1, "all but the scraper to have gone")


def test_a_connection_past_the_limit_gets_503_until_there_is_room(serve, connect):
    serving = serve("--max-connections", "2")
    held = [connect(serving).send(HEALTH) for _ in range(2)]
    assert [wire.response().status for wire in held] == [200, 200]

    refusal = serving.client().get("/healthz")
    held[0].close()

    assert (refusal.status, refusal.error["code"]) == (503, "unavailable")
    wait_until(lambda: serving.client().get("/healthz").status == 200, "room for a connection")


def test_each_user_has_a_rate_of_their_own(make_bot):
    serving = Serving(make_bot(), flags=["--requests-per-minute", "1"])

    for user in ("ana", "ben", "carl", "dora"):
        assert serving.client(user).get("/v1/models").status == 200
        refusal = serving.client(user).get("/v1/models")
        assert (refusal.status, refusal.error["code"]) == (429, "rate_limit_exceeded")
        assert 1 <= int(refusal.headers["Retry-After"]) <= 60
    assert serving.client("erik").get("/v1/models", {"Confab-User": "ana"}).status == 429
    assert serving.client("ana").get("/healthz").status == 200


def test_a_refused_user_gets_in_again_later(serve):
    client = serve("--requests-per-minute", "60").client()

    wait_until(lambda: client.get("/v1/models").status == 429, "a refusal")
    wait_until(lambda: client.get("/v1/models").status == 200, "the allowance to return")


@pytest.mark.parametrize(
    "flags",
    [
        ["--requests-per-minute", "0"],
        ["--max-connections", "0"],
        ["--drain-timeout", "soon"],
        ["--max-body-memory", "1000"],
    ],
)
def test_a_senseless_limit_is_bad_usage(make_bot, flags):
    assert flags[0] in make_bot().run("serve", "--listen", "0", *flags, code=2).stderr


def test_a_port_that_is_taken_is_named(serve, make_bot):
    port = serve().port

    assert f"cannot listen on 127.0.0.1:{port}" in make_bot("other").run("serve", "--listen", str(port), code=1).stderr
