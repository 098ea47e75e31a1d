"""Logging in to an MCP server, and what becomes of the tokens."""

import contextlib
import itertools
import shlex
import signal
import stat
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from harness import Call, Gate, Raw, Reply, wait_until
from harness.files import files_under
from harness.oauth import GuardedMcp, log_in, printed_address, visit
from harness.serving import Serving
from harness.telegram import Telegram
from harness.tls import Authority


@pytest.fixture
def remote(make_server):
    return make_server(GuardedMcp)


@pytest.fixture
def bot(make_bot, remote):
    return make_bot(tools=[remote.entry()])


@pytest.fixture
def use(server):
    """Has the model call `tool` for whoever `say` speaks as, or else the stand-in, and gives the result."""
    numbers = itertools.count()

    def run(say, tool="whoami"):
        key = f"call-{next(numbers)}"
        server.script(
            lambda request: Reply(Call(f"box__{tool if tool in offered(request) else 'login'}", id=key)), "Done."
        )
        assert say("Go") == "Done."
        return server.last.results[key]

    return run


def offered(request):
    return [tool["function"]["name"].removeprefix("box__") for tool in request.tools]


def logged_in(bot, *flags):
    result = log_in(bot, "box", *flags)
    assert result.code == 0, result.stderr
    return result


def files_with(folder, secrets):
    files = files_under(folder)
    return [path for path in files if any(secret[:24].encode() in files[path] for secret in secrets)]


@pytest.mark.parametrize("store", ["json", "memory", None])
def test_a_running_server_takes_up_a_login_and_a_logout(make_bot, remote, use, store):
    bot = make_bot(store=store, tools=[remote.entry()])
    serving = Serving(bot)
    ana = serving.client("ana").say
    command = f"`confab login {bot.path} box --user ana`"

    assert command in use(ana)
    assert serving.logged(command)
    assert "ana is logged in to box" in logged_in(bot, "--user", "ana").stdout
    assert use(ana) == "ana"

    assert bot.run("logout", "box", "--user", "ana", code=0).stdout == "ana is logged out of box.\n"
    assert remote.access == remote.refresh == {}
    assert command in use(ana)
    assert "was not logged in" in bot.run("logout", "box", "--user", "ana", code=0).stdout


def test_a_login_and_its_tools_serve_only_its_person(server, make_bot, remote, use):
    bot = make_bot(tools=[remote.entry(shared=True)], users={"ana": {"ids": ["ana", "telegram:1"]}})
    logged_in(bot, "--user", "telegram:1")
    remote.account = "ben"
    logged_in(bot, "--user", "ben")
    serving = Serving(bot)

    for person in ("ana", "ben", "ana"):
        assert use(serving.client(person).say) == person
        assert offered(server.last) == ["leak", f"notes_of_{person}", "whoami", "write"]

    remote.bearers.clear()
    assert "not a group, nor the users of an application" in use(lambda text: serving.client("ana").say(text, user="x"))
    assert "users of an application" in use(lambda text: serving.client("ana").say(text, headers={"X-User-Id": "x"}))
    server.script(Reply(Call("box__whoami", id="guess")), "Done.")
    serving.client("carl").say("Go")
    assert offered(server.last) == ["login"]
    assert "no tool" in server.last.results["guess"]
    assert not any(remote.bearers)

    remote.account = "work"
    logged_in(bot, "--user", "ana")
    assert use(serving.client("ana").say, "notes_of_work") == "work"


def test_a_login_serves_a_group_only_if_it_is_shared(make_server, make_bot, remote, use):
    telegram = make_server(Telegram, flood_limits=False)
    bot = make_bot(tools=[remote.entry()], channels=[telegram.entry(allow=[111])])
    logged_in(bot, "--user", "telegram:111")
    serving = Serving(bot)

    def in_group(text):
        return telegram.ask(111, f"@helper_bot {text}", -100)

    assert use(lambda text: telegram.ask(111, text)) == "ana"
    assert "Ask in a private chat" in use(in_group)

    bot.config["tools"] = [remote.entry(oauth={"share": "telegram:111"})]
    bot.save()
    serving.reload()
    assert use(lambda text: serving.client("ben").say(text, user="x")) == "ana"
    assert use(in_group) == "ana"
    assert "box --user telegram:111`" in bot.run("login", "box", code=1).stderr


def test_the_command_to_run_is_safe_to_paste(bot, use):
    name = "o'x; $(id)"
    command = use(lambda text: bot.say(text, "--user", name)).split("`")[1]

    assert shlex.split(command) == ["confab", "login", str(bot.path), "box", "--user", name]


def test_a_server_may_ask_for_the_login_only_at_a_call(server, bot, remote, use):
    remote.lists_for_anyone = True

    assert "not run: the MCP server box needs a login" in use(bot.say)
    bot.config["tools"] = [remote.entry(oauth={"scopes": ["mine"]})]
    bot.save()
    logged_in(bot)
    assert (use(bot.say), remote.asked[0]["scope"]) == ("ana", "mine")
    assert offered(server.last) == ["leak", "notes_of_ana", "whoami", "write"]


def test_a_call_that_awaits_approval_keeps_its_login(server, make_bot, remote):
    bot = make_bot(tools=[remote.entry(approve="ask")])
    logged_in(bot)
    server.script(Reply(Call("box__whoami", id="a")), "Done.")

    assert bot.ask("Go")["status"] == "awaiting_approval"
    bot.run("approve", code=0)
    assert server.last.results["a"] == "ana"


def test_a_login_works_over_https(make_server, make_bot, use, tmp_path):
    authority = Authority(tmp_path)
    remote = make_server(GuardedMcp, tls=authority.server_context())
    bot = make_bot(tools=[remote.entry(ca_file=str(authority.ca_file))])

    login = bot.start("login", "box")
    visit(remote.authorize(dict(parse_qsl(urlsplit(printed_address(login)).query))).headers["Location"])

    assert login.wait().code == 0
    assert use(bot.say) == "ana"


def test_the_address_can_be_pasted_and_a_strangers_is_passed_over(bot, use):
    login = bot.start("login", "box")
    back = visit(printed_address(login))[1]
    forged = back.replace("state=", "state=0")

    assert visit(forged)[0] == 400
    result = login.wait(f"\n{forged}\n  {back}#_=_ \r\n")

    assert (result.code, result.stderr.count("not where this login ended")) == (0, 1)
    assert use(bot.say) == "ana"


@pytest.mark.parametrize(
    ("metadata", "redirect", "cause"),
    [
        ({"authorization_endpoint": "http://login.invalid/"}, {}, "no plain https address"),
        ({"authorization_endpoint": "javascript:alert(1)"}, {}, "no plain https address"),
        ({"code_challenge_methods_supported": ["plain"]}, {}, "PKCE"),
        ({"issuer": "https://other.invalid"}, {}, "calls itself"),
        ({"registration_endpoint": None}, {}, "`client_id`"),
        ({}, {"iss": None}, "as its issuer"),
        ({}, {"iss": "https://other.invalid", "code": None, "error": "access_denied"}, "as its issuer"),
        ({}, {"code": None, "error": "access_denied"}, 'not granted: "access_denied"'),
    ],
)
def test_a_login_that_cannot_be_trusted_gets_no_token(bot, remote, metadata, redirect, cause):
    remote.metadata |= metadata
    remote.redirect = redirect

    result = log_in(bot, "box")

    assert (result.code, remote.grants) == (1, [])
    assert cause in result.stderr


def test_a_registered_client_goes_only_to_its_issuer(make_bot, remote, use, closed_port):
    client = {"client_id": "known", "client_secret": remote.clients["known"]}

    def bot_with(**oauth):
        return make_bot(tools=[remote.entry(oauth=client | oauth)])

    assert f'add `issuer: "{remote.issuer}"`' in log_in(bot_with(), "box").stderr
    assert "not the `issuer`" in log_in(bot_with(issuer=f"http://127.0.0.1:{closed_port}"), "box").stderr
    assert remote.asked == []

    bot = bot_with(issuer=remote.issuer, redirect_url="http://localhost:0/back")
    logged_in(bot)
    remote.access.clear()
    assert use(bot.say) == "ana"
    assert remote.asked[0]["redirect_uri"].startswith("http://localhost:")
    assert files_with(bot.program.home, [client["client_secret"]]) == []


def test_the_next_login_asks_for_what_a_call_lacked(bot, remote, use):
    logged_in(bot)

    assert 'further permission "write"; on the bot\'s machine, run `confab login' in use(bot.say, "write")
    logged_in(bot)
    assert use(bot.say, "write") == "ana"
    assert [query["scope"] for query in remote.asked] == ["read", "read write"]


def test_tokens_are_in_one_private_file_and_nowhere_else(server, bot, remote, use, tmp_path):
    logged_in(bot, "-v")
    remote.access.clear()

    assert use(lambda text: bot.say(text, "-v"), "leak") == "[redacted]"
    bot.run("history export", code=0)

    [file] = files_with(tmp_path, remote.secrets)
    assert file.is_relative_to(bot.program.home / "data/confab/.vaults")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]

    file.write_text("{")
    assert "confab login" in use(bot.say)
    logged_in(bot)
    assert use(bot.say) == "ana"


def test_tokens_stay_with_their_address_and_their_bot(make_bot, bot, remote, use):
    logged_in(bot)

    assert "confab login" in use(make_bot(tools=[remote.entry(url=f"{remote.issuer}/other")]).say)
    assert "confab login" in use(make_bot(store="rocksdb", tools=[remote.entry()]).say)
    assert not any(remote.bearers)
    assert use(make_bot(tools=[remote.entry()]).say) == "ana"


def test_erasing_a_person_takes_their_login(bot, remote, use):
    logged_in(bot, "--user", "ana")
    anas = list(remote.secrets)
    logged_in(bot, "--user", "ben")
    ana = Serving(bot).client("ana").say
    for flags in (["--user", "ana", "--dry-run"], ["--user", "ana", "--older-than", "1d"]):
        bot.run("history delete", *flags, code=0)
    assert use(ana) == "ana"

    bot.run("history delete", "--user", "ana", code=0)
    assert "confab login" in use(ana)
    assert (len(files_with(bot.program.home, anas)), len(files_with(bot.program.home, remote.secrets))) == (0, 1)

    bot.run("history delete", "--all", code=0)
    assert files_with(bot.program.home, remote.secrets) == []


def test_a_token_is_renewed_before_it_runs_out(bot, remote, use):
    remote.expires_in = "0.002"
    logged_in(bot)
    remote.expires_in = 3600
    [first] = remote.access

    assert use(bot.say) == "ana"
    assert first not in remote.bearers
    assert remote.grants == ["authorization_code", "refresh_token"]


@pytest.fixture
def renewal(remote):
    """Makes the next request renew the token, and gives the gate at which the new one is held up."""

    def hold():
        remote.access.clear()
        remote.token_delay = Gate()
        return remote.token_delay

    return hold


def test_calls_and_processes_share_one_renewal(server, make_bot, remote, use, renewal):
    bot = make_bot(store="memory", tools=[remote.entry()])
    logged_in(bot)
    serving = Serving(bot)
    assert use(serving.client("local").say) == "ana"
    gate, stale = renewal(), remote.bearers[-1]
    remote.bearers.clear()

    server.script(Reply(Call("box__whoami", id="a"), Call("box__whoami", id="b")))
    response = serving.client("local").send("POST", "/v1/responses", {"model": "bot", "input": "Go"})
    gate.wait_until_reached()
    other = bot.start("ask", "Hi")
    wait_until(lambda: remote.bearers.count(stale) == 3, "all three to be refused")
    gate.release()

    assert (response.getresponse().status, other.wait().code) == (200, 0)
    assert {"a": "ana", "b": "ana"} in [request.results for request in server.requests]
    assert all("whoami" in offered(request) for request in server.requests)
    assert remote.grants.count("refresh_token") == 1
    response.close()


def test_a_renewal_is_kept_when_its_turn_is_cancelled(bot, remote, use, renewal):
    logged_in(bot)
    gate = renewal()
    asking = bot.start("ask", "Hi")
    gate.wait_until_reached()
    asking.signal(signal.SIGINT)
    time.sleep(0.2)
    gate.release()

    assert asking.wait().code == 1
    assert (use(bot.say), remote.grants.count("refresh_token")) == ("ana", 1)


def test_a_renewal_does_not_bring_back_an_erased_login(make_bot, remote, renewal):
    bot = make_bot(tools=[remote.entry(oauth={"share": "ana"})])
    logged_in(bot, "--user", "ana")
    gate = renewal()
    with contextlib.closing(
        Serving(bot).client("ben").send("POST", "/v1/responses", {"model": "bot", "input": "Hi"})
    ) as asking:
        gate.wait_until_reached()
        bot.run("history delete", "--user", "ana", code=0)
        gate.release()
        assert asking.getresponse().status == 200

    assert files_with(bot.program.home, remote.secrets) == []


def test_a_crash_that_loses_the_new_token_asks_for_a_login_once(make_bot, remote, use, renewal):
    bot = make_bot(store="memory", tools=[remote.entry()])
    logged_in(bot)
    gate = renewal()
    asking = bot.start("ask", "Hi")
    gate.wait_until_reached()
    asking.kill()
    gate.release()

    assert all("confab login" in use(bot.say) for _ in range(2))
    assert remote.grants.count("refresh_token") == 2
    logged_in(bot)
    assert use(bot.say) == "ana"


def test_an_outage_of_the_token_endpoint_costs_no_login(bot, remote, use):
    logged_in(bot)
    say = Serving(bot).client("local").say
    assert use(say) == "ana"
    remote.access.clear()
    remote.token_mishaps.append(Raw(status=503))

    failed = use(say)

    assert "could not be renewed" in failed
    assert "outcome unknown" not in failed
    assert use(say) == "ana"


def test_doctor_says_what_to_run(make_bot, bot, remote):
    def findings(bot):
        return " ".join(str(line) for line in bot.run("doctor", "--json").lines if "tool server box" in str(line))

    assert f"run `confab login {bot.path} box`" in findings(bot)
    logged_in(bot)
    assert "4 of its 4 tools" in findings(bot)
    assert "box --user ben`" in findings(make_bot(tools=[remote.entry(oauth={"share": "ben"})]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"url": "http://box.invalid/mcp"}, "needs an https `url`"),
        ({"headers": {"authorization": "Bearer abcdefgh"}}, "exclude each other"),
        ({"url": None, "run": ["x"]}, "for a server with a `url`"),
        ({"oauth": {"issuer": "http://login.invalid"}}, "needs an https address"),
        ({"oauth": {"redirect_url": "http://box.invalid/back"}}, "on this machine"),
        ({"oauth": {"client_secret": "abcdefgh"}}, "needs the `client_id`"),
    ],
)
def test_check_refuses_what_cannot_log_in(make_bot, remote, options, cause):
    entry = remote.entry(**{"oauth": {"share": "ana"}} | options)
    entry["mcp"] = {key: value for key, value in entry["mcp"].items() if value is not None}

    assert cause in make_bot(tools=[entry]).run("check", code=2).stderr


def test_login_names_the_servers_that_there_are(bot):
    assert "it has box" in bot.run("login", "bax", code=1).stderr
