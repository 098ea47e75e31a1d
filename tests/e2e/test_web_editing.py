"""The routes under /confab/ that edit a message, download a conversation, and tell of models and failures."""

from concurrent.futures import ThreadPoolExecutor

from harness import CUT, Call, HttpError, Reply, ShellTool, echo
from harness.confab_routes import PNG, Chat, ok, with_fallback
from harness.sent_files import encoded
from harness.serving import Serving

ANA_IS_ADMIN = {"ana": {"ids": ["ana"], "admin": True}}
FILES = [{"name": "list_[1].txt", "data": encoded(b"Oats and figs")}, {"name": "dot", "data": encoded(PNG)}]


def edit(chat, turn, branch, text, **fields):
    return chat.post("/edits", id=branch, turn=turn["turn"], text=text, **{"time": turn["time"]} | fields)


def test_an_edit_goes_on_in_a_branch_with_the_files_and_the_model(server, make_bot, durable_store):
    client = Serving(with_fallback(make_bot(store=durable_store, users=ANA_IS_ADMIN))).client()
    chat, branch = Chat(client), Chat(client, "b")
    server.default = lambda request: "Noted."
    chat.say("One")
    chat.say("Undone")
    chat.command("/undo")
    chat.say("Two", files=FILES)
    chat.say("Three")
    chat.command("/model spare")
    before = chat.turns()

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: ok(edit(chat, before[1], "b", "Second")), range(2)))

    assert answers[0] == answers[1] and answers[0]["outcome"]["model"] == "spare"
    assert len(server.requests) == 5 and len(server.last.images) == 1 and "Oats and figs" in server.last.text
    assert branch.texts() == ["One", "Noted.", "Second", "Noted."]
    assert chat.turns() == before
    ok(edit(branch, branch.turns()[1], "a", "Third version"))
    ok(edit(chat, before[0], "first", "From the start"))
    versions = {"after": 1, "conversations": ["c", "b", "a"]}
    assert ok(chat.get())["branches"] == [{"after": 0, "conversations": ["c", "first"]}, versions]
    assert ok(Chat(client, "a").get())["branches"] == [versions]
    assert Chat(client, "first").texts() == ["From the start", "Noted."]

    ok(chat.delete())
    chat.say("Begun again")
    assert ok(branch.get())["branches"] == [{"after": 1, "conversations": ["b", "a"]}]
    assert branch.get(f"/files/{branch.turns()[1]['messages'][0]['seq']}/0").body == b"Oats and figs"


def test_an_edit_that_is_stale_or_wrong_does_nothing(make_bot):
    serving = Serving(make_bot())
    chat = Chat(serving.client())
    Chat(serving.client(), "taken").say("Other")
    for text in ("One", "Two", "Three"):
        chat.say(text)
    first, second, undone = chat.turns()
    chat.command("/undo")

    refusals = [
        edit(chat, undone, "b", "New"),
        edit(chat, first, "b", "New", time="2020-01-01T00:00:00.000Z"),
        edit(chat, second, "b", " "),
        edit(chat, second, "b", "New", seq=second["messages"][1]["seq"]),
        edit(chat, first, "taken", "New"),
        edit(chat, second, "taken", "New"),
        edit(chat, second, "c", "New"),
        edit(Chat(serving.client("ben")), first, "b", "New"),
    ]

    assert [refusal.status for refusal in refusals] == [403, 403, 400, 400, 409, 409, 409, 404]
    assert Chat(serving.client(), "b").get().status == 404
    assert Chat(serving.client(), "taken").texts() == ["Other", echo("Other")]


def test_an_edit_of_a_message_that_joined_a_turn_keeps_the_one_before_it(server, make_bot):
    bot = make_bot()
    lines = [{"conversation": "c", "text": text, "id": text, "steer": True} for text in ("Book a table", "For two")]
    bot.batch(lines)
    chat = Chat(Serving(bot, keys=None).client())
    (turn,) = chat.turns()
    joined = [message for message in turn["messages"] if message["role"] == "user"][1]

    ok(edit(chat, turn, "b", "For three", seq=joined["seq"]))

    assert "Book a table" in server.last.text and "For three" in server.last.text and "two" not in server.last.text


def test_a_download_has_what_stands_and_imports_again(server, confab, make_bot):
    serving = Serving(make_bot(tools=[ShellTool(confab.folder, "look").entry]))
    chat = Chat(serving.client("ben"))
    server.script(Reply(Call("look")), "Open:\n```py\nx = 1", HttpError(401, "bad key"), "Fine.")
    chat.say("# Shop", files=FILES)
    chat.say("Failed")
    chat.say("é" * 40_000)

    markdown, log = chat.get("/download?format=markdown"), chat.get("/download")

    lines = [line.split(", 2")[0][:40] for line in markdown.text.splitlines() if line]
    asked = ["## ben", r"*File: list\_\[1\].txt*", "*Image*", "# Shop"]
    replied = ["## bot", "*Tool: look*", "Open:", "```py", "x = 1", "```"]
    assert lines == [r"# \# Shop", *asked, *replied, "## ben", "é" * 40, "## bot", "Fine."]
    assert markdown.headers["Content-Disposition"] == "attachment; filename*=UTF-8''c.md"
    assert "bad key" not in log.text
    assert Chat(serving.client()).get("/download").status == 404
    assert chat.get("/download?format=pdf").status == 400
    other = make_bot("other")
    other.run("history import", "-", stdin=log.text, code=0)
    imported = other.history("-c", "c")
    assert [message["role"] for message in imported] == ["user", "assistant", "tool", "assistant", "user", "assistant"]
    assert imported[0]["content"][1]["data"] == encoded(PNG)
    assert [message["content"] for message in imported[1:]] == [each["content"] for each in log.json["messages"][1:]]


def test_only_an_administrator_is_told_of_models_and_their_errors(server, make_bot):
    serving = Serving(with_fallback(make_bot(model_options={"retries": 0}, users=ANA_IS_ADMIN)))
    told = {}
    for user in ("ana", "ben"):
        chat = Chat(serving.client(user))
        server.script(Reply("Half", CUT), *[HttpError(401, "bad key")] * 5)
        events = [event.data for event in chat.stream("/messages", text="One")]
        told[user] = " ".join([*events, chat.post("/messages", text="Two").text, chat.get("/turns").text])
        told[user] += serving.client(user).get("/confab/bots").text

    for secret in ("api_key", "bad key", "takes over", '"models"'):
        assert secret in told["ana"] and secret not in told["ben"]
    assert "the bot cannot use its model; tell whoever runs this bot" in told["ben"]
