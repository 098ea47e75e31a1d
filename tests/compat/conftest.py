"""These tests share the end-to-end harness."""

import json

import pytest
from harness import Bot
from harness.fixtures import closed_port, confab, make_bot, make_server, server  # noqa: F401
from harness.postgres import own_postgres, postgres  # noqa: F401
from harness.responses_server import ResponsesServer
from harness.telegram import TOKEN, Telegram


@pytest.fixture
def telegram(make_server):  # noqa: F811
    return make_server(Telegram, flood_limits=False)


@pytest.fixture
def stateful(make_server):  # noqa: F811
    return make_server(ResponsesServer)


@pytest.fixture
def make_keeper(confab, server, stateful, telegram):  # noqa: F811
    """A release's `keeper.yaml` on `store`, with its variables set to this test's servers."""
    confab.env |= {"CHAT_URL": server.url, "RESPONSES_URL": stateful.url, "TELEGRAM_URL": telegram.url, "TOKEN": TOKEN}

    def make(release, store):
        bot = Bot(confab, confab.folder / "keeper.yaml", {"store": store})
        bot.path.write_text((release / "keeper.yaml").read_text() + f"store: {json.dumps(store)}\n")
        return bot

    return make
