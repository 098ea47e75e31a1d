"""These tests share the end-to-end harness."""

import json
import shutil

import pytest
from harness import Bot
from harness.embeddings import EmbeddingServer
from harness.fixtures import closed_port, confab, make_bot, make_server, server  # noqa: F401
from harness.postgres import own_postgres, postgres  # noqa: F401
from harness.responses_server import ResponsesServer
from harness.telegram import TOKEN, Telegram
from harness.transcription import TranscriptionServer
from harness.visitors import SITE_SECRET


@pytest.fixture
def telegram(make_server):  # noqa: F811
    return make_server(Telegram, flood_limits=False)


@pytest.fixture
def stateful(make_server):  # noqa: F811
    return make_server(ResponsesServer)


@pytest.fixture
def embedder(make_server):  # noqa: F811
    embedder = make_server(EmbeddingServer)
    embedder.size = 32
    return embedder


@pytest.fixture
def scribe(make_server):  # noqa: F811
    """The model that learns facts: that someone plays the fiddle, from each message with a violin."""

    def learn(request):
        lines = [json.loads(line) for line in request.last_user_text.splitlines() if line.startswith('{"message":')]
        found = [
            {"text": "Plays the fiddle.", "message": line["message"]} for line in lines if "violin" in line["user"]
        ]
        return json.dumps({"facts": found})

    scribe = make_server()
    scribe.default = learn
    return scribe


@pytest.fixture
def make_keeper(confab, make_server, server, stateful, telegram, embedder, scribe):  # noqa: F811
    """A release's `keeper.yaml` on `store`, with its variables set to this test's servers."""
    confab.env |= {"CHAT_URL": server.url, "RESPONSES_URL": stateful.url, "TELEGRAM_URL": telegram.url, "TOKEN": TOKEN}
    confab.env |= {"EMBEDDINGS_URL": embedder.url, "SCRIBE_URL": scribe.url, "SITE_SECRET": SITE_SECRET}
    confab.env["TRANSCRIPTION_URL"] = make_server(TranscriptionServer).url

    def make(release, store):
        bot = Bot(confab, confab.folder / "keeper.yaml", {"store": store})
        bot.path.write_text((release / "keeper.yaml").read_text() + f"store: {json.dumps(store)}\n")
        if (release / "pages").exists():
            shutil.copytree(release / "pages", confab.folder / "pages")
        return bot

    return make
