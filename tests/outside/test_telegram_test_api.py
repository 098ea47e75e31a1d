"""The Telegram channel against npm's telegram-test-api, which others wrote from the same documentation."""

import subprocess
from pathlib import Path

import node_tools
import pytest
from harness import echo, wait_until
from harness.serving import Client, Serving

FOLDER = Path(__file__).parent / "channels"
TOKEN = "123:test-token"


@pytest.fixture
def api():
    node = node_tools.ensure(FOLDER / "package.json")
    with subprocess.Popen([node.node, FOLDER / "telegram_server.cjs"], env=node.env, stdout=subprocess.PIPE) as process:
        try:
            yield Client(int(process.stdout.readline()), {})
        finally:
            process.kill()


def ask(api, user, text, chat=None):
    place = {"id": chat, "type": "group"} if chat else {"id": user, "type": "private"}
    message = {"botToken": TOKEN, "from": {"id": user, "first_name": "Ana"}, "chat": place, "date": 1, "text": text}
    assert api.post("/sendMessage", message).status == 200
    replies = wait_until(lambda: api.post("/getUpdates", {"token": TOKEN, "chatId": place["id"]}).json["result"])
    (reply,) = replies
    return reply["message"]


def test_it_talks_in_chats_and_groups_and_turns_a_stranger_away(api, make_bot, server):
    channel = {"telegram": {"token": TOKEN, "url": f"http://127.0.0.1:{api.port}", "allow": [1]}}
    server.script("Hello, **Ana**.")
    serving = Serving(make_bot(channels=[channel]))

    greeting = ask(api, 1, "hi")
    assert (greeting["text"], greeting["entities"]) == ("Hello, Ana.", [{"type": "bold", "offset": 7, "length": 3}])
    assert "Took back" in ask(api, 1, "/undo")["text"]
    assert ask(api, 1, "@TestNameBot lunch?", chat=-5)["text"].startswith(echo("lunch?"))
    assert ask(api, 77, "hi")["text"].endswith("77")
    assert len(server.requests) == 2
    assert serving.stop().code == 0
