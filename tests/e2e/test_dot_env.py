"""The `.env` beside a bot's file."""

import pytest
from harness import Call, Reply
from harness.serving import Client, Serving


@pytest.fixture
def prompt_with(server, make_bot):
    """The system prompt `<${A}>`, with this `.env`."""

    def read(content, **options):
        bot = make_bot(system="<${A}>")
        (bot.folder / ".env").write_bytes(content.encode())
        bot.say("Hi", cwd="/", **options)
        return server.last.system[1:-1]

    return read


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("A=one", "one"),
        ("\ufeffA=one\r\nB=two\r\n", "one"),
        ("# A=no\n\n  export A = one two  # why\nB\n", "one two"),
        ("A=no\nA=x#y=z==", "x#y=z=="),
        ("A= # nothing", ""),
        ("A='${B} \\n \" #'  # why", '${B} \\n " #'),
        ('A="one\r\ntwo\\n\\"3\\" \\d"', 'one\ntwo\n"3" \\d'),
        ("B=b\nA=${B}/${LANG}/${C:-c}/$B", "b/C.UTF-8/c/$B"),
        ("A=C:\\new\\table", "C:\\new\\table"),
    ],
)
def test_it_is_read_as_people_write_it(prompt_with, content, value):
    assert prompt_with(content) == value


@pytest.mark.parametrize("value", ["set", ""])
def test_it_never_overrides_the_environment(prompt_with, value):
    assert prompt_with("A=file", env={"A": value}) == value


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b'B="x\ny"\nA: sk-private', ".env:3: this line is not NAME=value"),
        (b'A="sk-private', ".env:1: the quote is never closed"),
        (b'A="sk-"private', "text follows the closing quote"),
        ("A=“sk-private”".encode(), "curly quotes"),
        (b"A=sk-private${B}", "single quotes"),
        ("A=sk-private".encode("utf-16"), "save it as plain text in UTF-8"),
        (b"B=sk-private\n" + b"B=${B}${B}${B}${B}\n" * 40, "more than 16 MiB"),
    ],
    ids=["colon", "open", "closed", "curly", "unset", "utf-16", "growing"],
)
def test_a_fault_is_named_without_its_text_and_stops_only_a_bot_that_needs_the_file(make_bot, content, fault):
    bot = make_bot(system="${A:-none}")
    (bot.folder / ".env").write_bytes(content)

    refused, allowed = bot.run("check", code=2), bot.run("check", env={"A": "set"}, code=0)

    assert fault in refused.stderr
    assert fault in allowed.stdout + allowed.stderr
    assert "private" not in refused.stderr + allowed.stdout + allowed.stderr
    bot.run("history list", code=0)


def test_a_folder_of_that_name_is_passed_over(make_bot):
    bot = make_bot(system="${A:-none}")
    (bot.folder / ".env").mkdir()

    assert ".env" not in bot.run("check", code=0).stderr


def test_its_secrets_are_hidden_whether_used_or_not_and_no_tool_inherits_them(server, make_bot):
    bot = make_bot(tools=[{"command": {"name": "look", "run": ["sh", "-c", "cat .env; env"]}}])
    (bot.folder / ".env").write_text("OTHER_TOKEN=never-to-be-shown\nTOWN=Salamanca\n")
    server.script(Reply(Call("look", id="c")), "Done.")

    bot.say("Look")

    assert "never-to-be-shown" not in server.last.results["c"]
    assert server.last.results["c"].count("TOWN=Salamanca") == 1


def test_each_served_bot_has_its_own_and_a_reload_reads_it_again(server, make_bot):
    bots = [make_bot(name, system="${A:-none}") for name in ("one", "two")]
    (bots[1].folder / "apart").mkdir()
    bots[1].path = bots[1].path.rename(bots[1].folder / "apart" / "two.yaml")
    file = bots[0].folder / ".env"
    file.write_text("A=first")
    serving = Serving(*bots)

    def prompt_of(name):
        serving.client().say("Hi", model=name)
        return server.last.system

    assert (prompt_of("one"), prompt_of("two")) == ("first", "none")
    file.write_text("A=second")
    serving.reload()
    assert prompt_of("one") == "second"


@pytest.mark.parametrize(("in_environment", "status"), [({}, 200), ({"ben": "b" * 24}, 401)])
def test_it_can_give_the_servers_keys(make_bot, in_environment, status):
    bot = make_bot()
    (bot.folder / ".env").write_text(f"CONFAB_API_KEYS=ana:{'a' * 24}\n")

    client = Client(Serving(bot, keys=in_environment).port, {"Authorization": f"Bearer {'a' * 24}"})

    assert client.get("/v1/models").status == status
