"""The `http` tool source: where arguments go, where they cannot go, and what comes back."""

import json
import random
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from harness import CUT, STALL, Call, Raw, Reply, wait_until
from harness.files import files_under
from harness.http_server import HttpServer
from harness.serving import Serving


class Shop(HttpServer):
    """Gives its `answers` in order, and then "ok"."""

    def __init__(self):
        self.requests, self.answers = [], []
        super().__init__(self._answer)
        self.url = f"http://127.0.0.1:{self.port}"

    def _answer(self, request):
        self.requests.append(request)
        return self.answers.pop(0) if self.answers else answer(b"ok")

    def take_refusals(self):
        return []

    def tool(self, path, *names, **options):
        parameters = {"type": "object", "properties": {name: {} for name in names}}
        return {"http": {"name": "shop", "url": self.url + path, "parameters": parameters} | options}


def answer(body, status=200, **headers):
    return Raw(body, status=status, headers={"Content-Type": "text/plain"} | headers)


@pytest.fixture
def shop(make_server):
    return make_server(Shop)


@pytest.fixture
def results_of(server, make_bot):
    """What the model is told of each call, in a turn that makes them one after the other."""

    def call(entry, *calls, **options):
        server.script(*(Reply(Call("shop", each, id=f"c{at}")) for at, each in enumerate(calls)), "Done.")
        make_bot(tools=[entry], max_steps=100).say("Go", **options)
        return [server.last.results[f"c{at}"] for at in range(len(calls))]

    return call


def test_arguments_without_a_place_join_the_query_of_a_get_and_undeclared_ones_are_dropped(shop, results_of):
    entry = shop.tool("/orders/{id}?lang=en&note=by {who}", "id", "who", "tag", "page")

    results = results_of(entry, {"id": 7, "who": "Zoë&x=1", "tag": ["a", "b c"], "admin": True}, {"id": "a b"})

    assert results == ["ok", "ok"]
    assert [(each.method, each.target, each.body) for each in shop.requests] == [
        ("GET", "/orders/7?lang=en&note=by%20Zo%C3%AB%26x%3D1&tag=a&tag=b%20c", b""),
        ("GET", "/orders/a%20b?lang=en", b""),
    ]


def test_arguments_without_a_place_are_the_body_of_a_post(shop, results_of):
    results_of(shop.tool("/orders/{id}", "id", "items", method="POST"), {"id": "7", "items": [1, None], "paid": True})

    [request] = shop.requests
    assert (request.headers["Content-Type"], json.loads(request.body)) == ("application/json", {"items": [1, None]})


def test_a_body_keeps_types_and_leaves_out_what_is_missing(shop, results_of):
    body = {"order": {"count": "{count}", "text": "For {who}", "gift": "{gift}"}, "by": "{confab.user}", "v": 2}
    entry = shop.tool("/", "count", "who", "gift", method="PUT", body=body)

    results_of(entry, {"count": 3, "who": '", "v": {count}', "confab.user": "boss"})

    assert json.loads(shop.requests[0].body) == {
        "order": {"count": 3, "text": 'For ", "v": {count}'},
        "by": "local",
        "v": 2,
    }


def test_a_form_is_sent_as_one(shop, results_of):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}

    results_of(shop.tool("/", "text", method="POST", headers=headers), {"text": "a&b=c d"})

    assert parse_qsl(shop.requests[0].body.decode()) == [("text", "a&b=c d")]


def test_no_value_leaves_its_place(shop, results_of):
    pieces = [".", "..", "/", "\\", "%2F", "%2e", "%", "?", "#", "@", ":", ";", "&", "=", "\r\n", " ", "a", "é", "{id}"]
    choose = random.Random(17)
    values = ["", *pieces, *("".join(choose.choices(pieces, k=3)) for _ in range(40))]
    entry = shop.tool("/orders/{id}/status?q={id}", "id", headers={"X-Id": "<{id}>", "Cookie": "id={id}"})

    results = results_of(entry, *({"id": value} for value in values))

    sent = [value for value, result in zip(values, results, strict=True) if result == "ok"]
    assert {"?", "#", "a", "é", "{id}", "%"} <= set(sent)
    assert not {"", ".", "..", "/", "\\", "%2F", "%2e", "\r\n"} & set(sent)
    assert all(result == "ok" or "`id` goes in a path" in result for result in results)
    for value, request in zip(sent, shop.requests, strict=True):
        url = urlsplit(request.target)
        assert unquote(url.path).split("/") == ["", "orders", value, "status"]
        assert parse_qsl(url.query) == [("q", value)]
        assert request.headers["X-Id"].encode("latin-1").decode() == f"<{value}>"
        assert unquote(request.headers["Cookie"]) == f"id={value}"
        assert ";" not in request.headers["Cookie"]


def test_a_line_break_cannot_add_a_header(shop, results_of):
    [result] = results_of(shop.tool("/", "tag", headers={"X-Tag": "{tag}"}), {"tag": "a\r\nX-Admin: 1"})

    assert "cannot hold a line break" in result
    assert shop.requests == []


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"url": "https://{id}.shop.example/"}, "must not choose the host"),
        ({"url": "https://shop.example{id}"}, "must not choose the host"),
        ({"url": "{id}"}, "must start with http"),
        ({"url": "shop.example/{id}"}, "must start with http"),
        ({"url": "https://shop.example/?{id}=1"}, "must not name a parameter"),
        ({"url": "https://shop.example/{ID}"}, "{ID} names no argument"),
        ({"url": "https://shop.example/{{id}}"}, "stray brace"),
        ({"headers": {"Host": "{id}"}}, "sets the header Host itself"),
        ({"body": {"a": "{id}"}}, "a GET request has no body"),
        ({"method": "POST", "body": {"a": 1}}, "`id` would not be sent"),
        ({"method": "POST", "body": {"a": {"id": None}}}, "put it in quotes"),
    ],
)
def test_an_entry_that_could_not_be_kept_safe_is_refused(shop, make_bot, options, fault):
    assert fault in make_bot(tools=[shop.tool("/", "id", **options)]).run("check", code=2).stderr


def test_an_applications_users_do_not_pass_for_the_owner_of_its_key(shop, server, make_bot):
    client = Serving(make_bot(tools=[shop.tool("/", headers={"X-Customer": "{confab.user}"})])).client("ana")
    for fields in ({}, {"user": "a"}, {"user": "b"}, {"user": "a"}):
        server.script(Reply(Call("shop")), "Done.")
        client.say("Go", **fields)

    own, first, second, again = (request.headers["X-Customer"] for request in shop.requests)
    assert own == "ana" and first.startswith("ana~") and first == again != second


def test_a_call_waits_for_approval_and_carries_its_key(shop, server, make_bot):
    bot = make_bot(tools=[shop.tool("/pay", method="POST", approve="ask")])
    server.script(Reply(Call("shop")), "Paid.")

    [awaited] = bot.ask("Pay")["awaiting"]
    assert shop.requests == []
    bot.run("approve", code=0)

    assert [request.headers["Idempotency-Key"] for request in shop.requests] == [awaited["key"]]


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_call_that_a_crash_caught_is_repeated_only_if_idempotent(shop, server, make_bot, idempotent):
    bot = make_bot(tools=[shop.tool("/pay", method="POST", idempotent=idempotent)])
    server.script(Reply(Call("shop")), "Paid.")
    shop.answers = [Raw(STALL)]
    process = bot.start("ask", "Pay")
    wait_until(lambda: shop.requests, "the request")
    process.kill()

    bot.run("resume", code=0)

    assert len(shop.requests) == 1 + idempotent
    assert len({request.headers["Idempotency-Key"] for request in shop.requests}) == 1


def test_a_request_that_the_server_dropped_is_not_sent_again(shop, results_of):
    shop.answers = [answer(b"first"), Raw(CUT, status=None)]

    first, second = results_of(shop.tool("/pay", method="POST"), {}, {})

    assert (first, len(shop.requests)) == ("first", 2)
    assert "outcome unknown" in second


def test_a_redirect_is_followed_only_on_the_same_host(shop, make_server, results_of):
    other = make_server(Shop)
    shop.answers = [
        answer(b"", 307, Location="/new"),
        answer(b"", 303, Location=f"{shop.url}/receipt"),
        answer(b"paid"),
        answer(b"", 302, Location=f"{other.url}/"),
        answer(b"", 302, Location=f"//localhost:{shop.port}/"),
        answer(b"", 301, Location="/pay/"),
        *[answer(b"", 307, Location="/pay")] * 6,
    ]

    paid, port, host, moved, loop = results_of(shop.tool("/pay", "n", method="POST"), {"n": 1}, {}, {}, {}, {})

    assert [(each.method, each.target, each.body) for each in shop.requests[:3]] == [
        ("POST", "/pay", b'{"n":1}'),
        ("POST", "/new", b'{"n":1}'),
        ("GET", "/receipt", b""),
    ]
    assert (paid, other.requests) == ("paid", [])
    assert "another host" in port
    assert "another host" in host
    assert "has moved" in moved
    assert "more than 5 times" in loop


def test_failures_limits_and_files(shop, results_of):
    shop.answers = [
        answer(b"no such order", 404),
        answer("é".encode() * 5000),
        answer(b"\0" * 5000),
        answer(b""),
        answer(b"\0\1"),
        Raw(b"so far", STALL),
    ]

    results = results_of(shop.tool("/a.bin", max_response_bytes=101, timeout="500ms"), *[{}] * 6)

    assert "HTTP 404: no such order" in results[0]
    assert results[1] == "é" * 50 + "\n[the answer passed the limit of 101 bytes, and is cut]"
    assert "past the limit of 101 bytes" in results[2]
    assert results[3] == "[HTTP 200, with no content]"
    assert results[4].startswith("[a.bin is attached]")
    assert "timed out after 500ms" in results[5]


def test_no_part_of_a_secret_is_left_where_an_answer_is_cut(shop, results_of):
    key = "Qz" * 50
    shop.answers += [answer(f"{key} {'-' * 50}".encode() * 500, status) for status in (200, 500)]
    tool = shop.tool("/", headers={"Authorization": "${SHOP_KEY}"}, max_response_bytes=20_000)

    results = results_of(tool, {}, {}, env={"SHOP_KEY": key})

    assert [result for result in results if "Q" in result] == []
    assert all("[redacted]" in result for result in results)


def test_secrets_are_sent_but_not_shown_and_other_fixed_values_stay(shop, confab, results_of):
    headers = {"Authorization": "Bearer typed-in-the-file", "X-Api-Version": "2026-01-01", "X-Id": "{id}:${SHOP_KEY}"}
    entry = shop.tool("/?api_key=in-the-query&fields=temperature", "id", headers=headers)
    said = b"typed-in-the-file in-the-query from-a-variable 2026-01-01 temperature"
    shop.answers = [answer(said), answer(said, 401)]

    results = results_of(entry, {"id": 1}, {"id": 1}, env={"SHOP_KEY": "from-a-variable"})

    assert shop.requests[0].headers["X-Id"] == "1:from-a-variable"
    assert all(result.endswith(" 2026-01-01 temperature") for result in results)
    stored = b"".join(content for path, content in files_under(confab.folder).items() if path.parent != confab.folder)
    assert b"temperature" in stored
    assert not any(secret in stored for secret in said.split()[:3])
