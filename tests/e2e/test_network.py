"""Connections: pooling, deadlines, verified TLS and proxies."""

import contextlib
import gzip
import socket
import time
from types import SimpleNamespace

import pytest
from harness import CUT, STALL, Call, Gate, HttpError, Raw, Reply, echo, sse, wait_until
from harness.chat_completions import chunk
from harness.tls import Authority, ConnectProxy
from terminal import Terminal

STREAM = sse(chunk(content="Hello"), chunk("stop"), "[DONE]")


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def valid_tls(authority):
    return authority.server_context()


@pytest.fixture
def tls_server(make_server, valid_tls):
    return make_server(tls=valid_tls)


@pytest.fixture
def make_tls_bot(make_bot, tls_server, authority):
    def make(server=tls_server, host="127.0.0.1", **options):
        url = server.url.replace("127.0.0.1", host)
        return make_bot(server=server, model_options={"url": url, "ca_file": str(authority.ca_file)} | options)

    return make


@pytest.fixture(params=["http", "https"])
def server_and_bot(request, server, make_bot):
    """With no retries, so that nothing hides a failure."""
    if request.param == "http":
        return server, make_bot(model_options={"retries": 0})
    return request.getfixturevalue("tls_server"), request.getfixturevalue("make_tls_bot")(retries=0)


@pytest.fixture
def make_proxy(tls_server):
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(contextlib.closing(ConnectProxy(tls_server.port, **options)))


def trickle(words):
    """Pieces some 5 ms apart, as a model's are, of which confab then reads several at a time."""
    pause = Gate()
    pause.released = SimpleNamespace(wait=lambda _seconds: not time.sleep(0.005))
    return [piece for word in words for piece in (word, pause)]


def test_a_trickling_reply_is_whole_and_leaves_its_connection_usable(server_and_bot):
    server, bot = server_and_bot
    words = [f" wörd{number}" for number in range(40)]
    server.script(Reply("So", *trickle(words)))

    assert [outcome["text"] for outcome in bot.batch(["One", "Two"])] == ["So" + "".join(words), echo("Two")]
    assert len(server.connections) == 1


def test_the_last_words_before_a_silence_are_shown(server_and_bot):
    server, bot = server_and_bot
    silence = Gate()
    server.script(Reply("So", *trickle([" and"] * 20), " then", silence, " it ended."))

    with Terminal(bot, "ask", "Go on") as terminal:
        terminal.expect("and then")
        silence.release()

        assert terminal.wait() == 0
        assert terminal.text.endswith("and then it ended.\n")


def test_a_trickling_reply_that_is_cut_keeps_all_its_words(server_and_bot):
    server, bot = server_and_bot
    server.script(Reply("So", *trickle([" on"] * 20), " and", CUT))

    outcome = bot.ask("Go on")

    assert (outcome["error"]["code"], outcome["text"]) == ("stream_broken", "So" + " on" * 20 + " and")


def test_a_reply_that_comes_in_a_flood_is_not_read_at_a_trickles_pace(server_and_bot):
    """At one TLS record to each rest, this would take a minute."""
    server, bot = server_and_bot
    pieces = [f"{number:4} " * 800 for number in range(2000)]
    server.script(Reply("So", *trickle([" on"] * 5), *pieces))

    assert bot.batch(["Go on"])[0]["text"] == "So" + " on" * 5 + "".join(pieces)


def test_turns_share_one_connection(server_and_bot):
    server, bot = server_and_bot

    assert [o["status"] for o in bot.batch(["One", "Two", "Three"])] == ["completed"] * 3
    assert len(server.connections) == 1


def test_tool_rounds_and_retries_share_one_connection(server, make_bot, make_tool):
    server.script(Reply(Call("now")), HttpError(503), "Noon")

    assert make_bot(tools=[make_tool("now").entry]).say("When?") == "Noon"
    assert len(server.connections) == 1


def test_a_connection_is_kept_when_the_body_ends_after_the_last_event(server, make_bot):
    server.default = Raw(STREAM, b": the end\n\n")

    assert [o["text"] for o in make_bot().batch(["Hi"] * 5)] == ["Hello"] * 5
    assert len(server.connections) == 1


def test_a_pooled_connection_that_the_server_closed_costs_no_retry(server_and_bot):
    server, bot = server_and_bot
    process = bot.start("batch")
    process.send({"conversation": "a", "text": "One"})
    process.wait_for_lines(1)
    server.hang_up()
    wait_until(lambda: server.connections[0].closed)

    process.send({"conversation": "a", "text": "Two"})

    assert process.wait().lines[1]["text"] == echo("Two")
    assert len(server.requests) == 2


def test_a_pooled_connection_closed_just_as_it_is_used_costs_no_retry(server_and_bot):
    server, bot = server_and_bot
    server.script("Hello", Raw(CUT, status=None))

    assert [o["text"] for o in bot.batch(["One", "Two"])] == ["Hello", echo("Two")]


@pytest.mark.parametrize(
    "response",
    [
        Raw(STREAM, headers={"Connection": "close"}),
        Raw(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n", STREAM, status=None),
        Raw(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(STREAM), STREAM, status=None),
        Raw(b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\n\r\n", STREAM, status=None),
        Raw(STREAM, headers={"Set-Cookie": "a" * 12_000}),
    ],
    ids=["connection close", "ends with the connection", "content length", "interim response", "large header"],
)
def test_every_framing_of_a_response_is_read(server_and_bot, response):
    server, bot = server_and_bot
    server.default = response

    assert [(o["status"], o["text"]) for o in bot.batch(["One", "Two"])] == [("completed", "Hello")] * 2


def test_a_reply_of_megabytes_arrives_whole(server_and_bot):
    server, bot = server_and_bot
    server.script(Reply(*["0123456789" * 100_000] * 9))

    assert bot.say("Hi") == "0123456789" * 900_000


def test_conversations_stream_side_by_side(server, make_bot):
    gate = Gate()
    server.default = lambda request: Reply("To ", gate, request.last_user_text)
    process = make_bot().start("batch")
    for number in range(20):
        process.send({"conversation": f"c{number}", "text": f"c{number}"})

    gate.wait_until_reached(replies=20)
    gate.release()

    assert {o["conversation"]: o["text"] for o in process.wait().lines} == {f"c{n}": f"To c{n}" for n in range(20)}


def test_a_server_that_is_not_running_is_named(make_bot, closed_port):
    bot = make_bot(model_options={"url": f"http://127.0.0.1:{closed_port}/v1", "retries": 0})

    failure = bot.ask("Hi")["error"]

    assert (failure["code"], failure["retryable"]) == ("network", True)
    assert f"127.0.0.1:{closed_port}" in failure["message"]


@pytest.mark.parametrize(
    "response",
    [Raw(STALL, status=None), Raw(b"HTTP/1.1 200 OK\r\nContent-", STALL, status=None), Raw(STALL)],
    ids=["before the head", "inside the head", "before the body"],
)
def test_every_wait_for_a_response_has_a_deadline(server, make_bot, response):
    server.script(response)

    assert make_bot(model_options={"idle_timeout": "200ms", "retries": 0}).ask("Hi")["error"]["code"] == "timeout"


def test_an_error_whose_body_never_ends_is_still_reported_by_its_status(server, make_bot):
    server.script(Raw(b'{"error":', STALL, status=401))

    failure = make_bot(model_options={"idle_timeout": "500ms", "retries": 0}).ask("Hi")["error"]

    assert failure["code"] == "unauthorized"


@pytest.mark.parametrize("wait", ["handshake", "proxy", "sending"])
def test_every_wait_for_a_silent_peer_has_a_deadline(make_bot, tls_server, wait):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        url = {"handshake": f"https://{address}/v1", "proxy": tls_server.url, "sending": f"http://{address}/v1"}[wait]
        bot = make_bot(model_options={"url": url, "idle_timeout": "200ms", "retries": 0, "max_context": 10_000_000})
        text = "word " * 2_000_000 if wait == "sending" else "Hi"

        outcome = bot.ask(text, env={"HTTPS_PROXY": f"http://{address}"} if wait == "proxy" else {})

    assert outcome["error"]["code"] == "timeout"


@pytest.mark.parametrize(
    "response",
    [
        Raw(b"220 mail ready\r\n\r\n", status=None),
        Raw(b"<html>Please log in</html>", headers={"Content-Type": "text/html"}),
        Raw(gzip.compress(STREAM), headers={"Content-Encoding": "gzip"}),
    ],
    ids=["not HTTP", "a web page", "compressed unasked"],
)
def test_a_peer_that_is_no_model_server_fails_the_turn(server, make_bot, response):
    server.script(response)

    outcome = make_bot(model_options={"retries": 0}).ask("Hi")

    assert outcome["error"]["code"] in ("network", "bad_response", "stream_broken")
    assert outcome["text"] == ""


def test_a_redirect_is_not_followed(server, make_server, make_bot):
    elsewhere = make_server()
    server.script(Raw(status=307, headers={"Location": f"{elsewhere.url}/chat/completions"}))

    assert "307" in make_bot(model_options={"api_key": "sk-test-123"}).ask("Hi")["error"]["message"]
    assert elsewhere.connections == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_private_authority_is_trusted_when_named(tls_server, make_tls_bot, host):
    assert make_tls_bot(host=host).say("Hi") == echo("Hi")
    assert tls_server.last.headers["Host"] == f"{host}:{tls_server.port}"


@pytest.mark.parametrize(("host", "announced"), [("localhost", "localhost"), ("127.0.0.1", None)])
def test_a_host_name_is_announced_in_the_handshake_and_an_address_is_not(
    make_server, make_tls_bot, authority, host, announced
):
    names, context = [], authority.server_context()
    context.sni_callback = lambda _socket, name, _context: names.append(name)

    make_tls_bot(make_server(tls=context), host).say("Hi")

    assert names == [announced]


def test_an_unknown_authority_is_refused_with_the_way_out(tls_server, make_tls_bot):
    failure = make_tls_bot(ca_file=None).ask("Hi")["error"]

    assert (failure["code"], failure["retryable"]) == ("tls", False)
    assert "certificate" in failure["message"] and "ca_file" in failure["message"]
    assert (len(tls_server.connections), tls_server.requests) == (1, [])


def test_naming_one_authority_does_not_trust_another(tls_server, make_tls_bot, tmp_path_factory):
    other = Authority(tmp_path_factory.mktemp("other"))

    assert make_tls_bot(ca_file=str(other.ca_file)).ask("Hi")["error"]["code"] == "tls"
    assert tls_server.requests == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_certificate_for_another_host_is_refused(make_server, make_tls_bot, authority, host):
    impostor = make_server(tls=authority.server_context("DNS:other.test"))

    assert make_tls_bot(impostor, host).ask("Hi")["error"]["code"] == "tls"
    assert impostor.requests == []


def test_a_ca_file_that_cannot_be_read_is_named(tls_server, make_tls_bot):
    result = make_tls_bot(ca_file="missing.pem").run("ask", "Hi")

    assert result.code != 0 and "missing.pem" in result.stderr
    assert tls_server.requests == []


@pytest.mark.parametrize(
    ("variable", "scheme"), [("HTTPS_PROXY", "http://"), ("https_proxy", "http://"), ("HTTPS_PROXY", "")]
)
def test_https_goes_through_the_proxy_in_one_tunnel(tls_server, make_tls_bot, make_proxy, variable, scheme):
    proxy = make_proxy()
    bot = make_tls_bot(host="localhost", api_key="sk-test-123")

    outcomes = bot.batch(["One", "Two"], env={variable: f"{scheme}127.0.0.1:{proxy.port}"})

    assert [o["text"] for o in outcomes] == [echo("One"), echo("Two")]
    assert [(r.method, r.target) for r in proxy.requests] == [("CONNECT", f"localhost:{tls_server.port}")]
    assert "sk-test-123" not in str(proxy.requests[0].headers)


def test_the_proxys_credentials_go_to_the_proxy_alone(tls_server, make_tls_bot, make_proxy):
    proxy = make_proxy(credentials="ana:p@ss word")

    make_tls_bot().say("Hi", env={"HTTPS_PROXY": f"http://ana:p%40ss%20word@127.0.0.1:{proxy.port}"})

    assert len(proxy.requests) == 1
    assert "Proxy-Authorization" not in tls_server.last.headers


def test_a_proxy_that_refuses_is_blamed_without_its_password(tls_server, make_tls_bot, make_proxy):
    proxy = make_proxy(credentials="ana:right")

    result = make_tls_bot(retries=0).run(
        "ask", "Hi", code=1, env={"HTTPS_PROXY": f"http://ana:wrong-password@127.0.0.1:{proxy.port}"}
    )

    assert "proxy" in result.stderr.lower() and "407" in result.stderr
    assert "wrong-password" not in result.stderr
    assert tls_server.connections == []


def test_a_proxy_that_is_down_is_not_bypassed(tls_server, make_tls_bot, closed_port):
    failure = make_tls_bot(retries=0).ask("Hi", env={"HTTPS_PROXY": f"http://127.0.0.1:{closed_port}"})["error"]

    assert failure["code"] == "network" and "proxy" in failure["message"].lower()
    assert tls_server.connections == []


def test_a_certificate_is_verified_through_a_proxy_too(tls_server, make_tls_bot, make_proxy):
    assert make_tls_bot(ca_file=None).ask("Hi", env={"HTTPS_PROXY": make_proxy().url})["error"]["code"] == "tls"
    assert tls_server.requests == []


@pytest.mark.parametrize(
    ("variable", "hosts", "tunnels"),
    [
        ("NO_PROXY", "localhost", 0),
        ("no_proxy", "other.test, LOCALHOST", 0),
        ("NO_PROXY", "*", 0),
        ("NO_PROXY", "host,other.test", 1),
        ("NO_PROXY", "", 1),
    ],
)
def test_no_proxy_exempts_the_hosts_that_it_lists(make_tls_bot, make_proxy, variable, hosts, tunnels):
    proxy = make_proxy()

    make_tls_bot(host="localhost").say("Hi", env={"HTTPS_PROXY": proxy.url, variable: hosts})

    assert len(proxy.requests) == tunnels


def test_plain_http_does_not_use_the_proxy(make_bot, make_proxy):
    proxy = make_proxy()

    make_bot().say("Hi", env={"HTTPS_PROXY": proxy.url, "HTTP_PROXY": proxy.url})

    assert proxy.connections == []
