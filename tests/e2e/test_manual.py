"""The guides' own commands, run against scripted servers. tests/outside/test_packaging.py builds their C++."""

import re
import shutil

import pytest
from harness import Call, Reply, wait_until
from harness.exports import chatgpt, write_zip
from harness.guide import Reader, listings
from harness.program import EXECUTABLE, ROOT
from harness.responses_server import ResponsesServer
from harness.telegram import TOKEN, Telegram

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
ROUTER = EXECUTABLE.parent.parent / "bots/examples/router/librouter.so"


@pytest.fixture
def reader(confab, server):
    server.catalog["GET /v1/models"] = {"data": [{"id": "local", "owned_by": "llamacpp", "meta": {"n_ctx": 8192}}]}
    reader = Reader(confab, CONFAB_LOCAL_URL=server.url)
    yield reader
    reader.stop()


@pytest.fixture
def first_bot(reader):
    """The reader, with the file that step 2 of the first guide leaves."""
    reader.play(listings("docs/first-bot.md", "console")[0])
    reader.edit(listings("docs/first-bot.md", "yaml")[0])
    return reader


def test_the_first_bot_remembers_uses_its_tool_and_explains(first_bot, server):
    _, talk, use_tool, explain = listings("docs/first-bot.md", "console")
    _, tool = listings("docs/first-bot.md", "yaml")
    server.script("Nice to meet you, Ana!", "You are Ana.", "You have not told me yet.")
    server.script(Reply(Call("uptime", id="c1")), "It is almost idle.")

    first_bot.play(talk)
    first_bot.edit(tool)
    first_bot.play(use_tool + explain)

    assert [("user", "Hello, I am Ana.") in each.dialogue for each in server.requests[1:3]] == [True, False]
    assert "load average" in server.last.results["c1"]


def test_the_past_that_was_brought_is_recalled_at_once(first_bot, server):
    bring, ask = listings("docs/bring-your-past.md", "console")
    trip = {"a": "I booked the hotel Casa do Rio in Porto.", "b": "Enjoy!", "c": "Have fun!"}
    export = [chatgpt("Trip to Porto", trip, {"c": "a"}), chatgpt("Soup", {"a": "Leek?", "b": "Yes."})]
    write_zip(first_bot.folder / "chatgpt.zip", {"conversations.json": export})
    server.script("You booked the Casa do Rio.")

    first_bot.play(bring)
    for listing in listings("docs/bring-your-past.md", "yaml"):
        first_bot.edit(listing)
    first_bot.play(ask)

    assert trip["a"] in server.last.text


def test_the_personal_assistant_lets_its_owner_in(reader, make_server):
    model, telegram = make_server(kind=ResponsesServer), make_server(Telegram, flood_limits=False)
    start, let_in, read = listings("docs/assistant.md", "sh")
    reader.env |= {"OPENAI_BASE_URL": model.url, "TELEGRAM_URL": telegram.url}
    shutil.copytree(ROOT / "config", reader.folder / "config")

    for command in start.replace("123456:ABC-DEF", TOKEN).replace("sk-…", "sk-test-123").splitlines():
        reader.type(command)
    wait_until(lambda: "telegram: connected as @" in reader.serving.stderr, "the bot to connect")
    assert "123456789" in telegram.ask(123456789, "/start")
    for command in let_in.splitlines():
        reader.type(command)
    model.script(Reply(Call("remember", {"fact": "Is vegetarian."})), "Noted.")

    assert telegram.ask(123456789, "Remember that I am vegetarian") == "Noted."
    assert "Is vegetarian." in telegram.ask(123456789, "/facts")
    assert "Remember that I am vegetarian" in reader.type(read.strip())


def test_the_first_plugin_picks_the_careful_model(reader):
    create, use = listings("docs/first-plugin.md", "console")
    reader.play(create)
    reader.type(f"cd router && mkdir build && cp '{ROUTER}' build")
    reader.edit(listings("docs/first-plugin.md", "yaml")[1])

    reader.play(use)


def test_route_does_the_same_as_the_first_plugin(reader):
    reader.play(listings("docs/first-plugin.md", "console")[0])
    reader.type("cd router")
    reader.edit("load: []\n" + listings("docs/first-plugin.md", "yaml")[0])

    assert '"model":"careful"' in reader.type("confab ask --json bot.yaml 'Mend ```this```'")
    assert '"model":"fast"' in reader.type("confab ask --json bot.yaml Thanks")


def test_the_embedded_bot_runs_the_first_bots_file(first_bot, server):
    _, run = listings("docs/embedding.md", "sh")[0].splitlines()
    first_bot.type(f"ln -s '{EXECUTABLE.parent}' build")
    server.script(Reply(Call("count_letters", {"word": "strawberry"}, id="c1")), "Ten letters.")

    assert first_bot.type(run) == "Ten letters.\n"
    assert server.last.results["c1"] == "10"


def test_the_server_answers_takes_keys_and_is_restored_from_its_backup(first_bot, server):
    *while_serving, restore = listings("docs/serve.md", "console")
    server.script("Hello!")

    first_bot.play("".join(while_serving))
    first_bot.stop()
    first_bot.play(restore)

    assert "Hello!" in first_bot.type("confab history search bot.yaml hello")


@pytest.mark.parametrize("name", ["first-plugin", "embedding", "plugins", "writing-a-channel"])
def test_each_listing_of_code_is_from_an_example_that_its_page_links(name):
    page = f"docs/{name}.md"
    links = re.findall(r"\]\(\.\./(bots/examples/[^)]+)\)", (ROOT / page).read_text())
    sources = [(ROOT / link).read_text() for link in links]
    code = listings(page, "(?:cpp|cmake)")

    assert code
    assert [listing for listing in code if not any(listing in source for source in sources)] == []


def anchors(page):
    """As GitHub makes them, with a number after a heading that repeats."""
    found = []
    for heading in re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE):
        found.append(re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-"))
    return {*found, *(f"{name}-{number}" for name in found for number in range(1, found.count(name)))}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        prose = re.sub(r"^```.*?^```$|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")

    assert broken == []
