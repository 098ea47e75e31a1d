"""Makes docs/web.png: the real page and server, with a model whose replies and cache figures are scripted.

scripts/setup chromium fonts-dejavu-core fonts-inter
PYTHONPATH=tests/e2e:scripts /usr/bin/python3 tests/outside/web/screenshot.py
"""

import contextlib
import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from chromium import launch_chromium
from harness import Bot, Call, ModelServer, Program, Reply, wait_until
from harness.confab_routes import Chat
from harness.serving import Serving

PICTURE = Path(__file__).resolve().parents[3] / "docs" / "web.png"
EARLIER = {
    "Draft the release notes for 2.4": 0,
    "A regex for ISO week dates": 1,
    "Three days in Lisbon, by tram": 1,
    "Explain Raft like a story": 3,
    "What goes with roast squash?": 4,
    "Compare two job offers": 6,
}
CLUE = "Each run stops at the same step, while `tar` writes the archive, and a little earlier every night."
ANSWER = """Yes. The backups of the last month take **212 GB**, and the disk is 91% full. This keeps a week of them:

```sh
find /srv/backups -name '*.tar.zst' -mtime +7 -print -delete
```

| Keep | Backups | Disk in use |
|---|--:|--:|
| 30 days | 212 GB | 91% |
| 7 days | 49 GB | 58% |

That frees $212 \\cdot \\frac{23}{30} \\approx 163$ GB. Run it without `-delete` first, as a check."""


def with_cache(*pieces):
    def answer(request):
        usage = {"prompt_tokens": request.tokens, "completion_tokens": len(str(pieces)) // 4}
        return Reply(*pieces, usage=usage | {"prompt_tokens_details": {"cached_tokens": request.tokens * 4 // 5}})

    return answer


def write_bot(program, server):
    model = {"provider": "openai-chat", "url": server.url, "model": "demo", "max_context": 4096, "max_output": 512}
    disk = {"name": "disk_usage", "description": "How full each disk is. " * 20, "run": ["echo", "/srv 91%\n" * 40]}
    config = {
        "name": "assistant",
        "system": "You help Ana to run her servers. " * 30,
        "model": "fast",
        "models": {"fast": model | {"price": {"input": 2.5, "cached_input": 0.25, "output": 10}}, "smart": model},
        "transcription": {"url": server.url, "model": "demo"},
        "store": {"type": "rocksdb", "path": "data"},
        "users": {"ana": {"ids": ["ana"], "admin": True}},
        "plugins": [{"summarize": {"above_tokens": 2600, "keep_turns": 4, "prompt": "SUMMARIZE"}}],
        "tools": [
            {"command": disk},
            {"command": disk | {"name": "restart", "description": "Reboots.", "approve": "ask"}},
        ],
    }
    return Bot(program, program.folder / "assistant.yaml", config)


def import_earlier(bot):
    lines = []
    for number, (title, days) in enumerate(EARLIER.items()):
        time = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        messages = [{"role": role, "content": title, "time": time} for role in ("user", "assistant")]
        lines.append(json.dumps({"conversation": f"earlier-{number}", "user": "ana", "messages": messages}))
    bot.run("history import", "-", stdin="\n".join(lines), code=0)


def converse(server, chat):
    summary = "Ana's nightly backup has failed since Tuesday. " * 20
    server.default = lambda request: summary if "SUMMARIZE" in request.text else "I looked at that log. " * 30
    chat.say("Why does the nightly backup fail?")
    while not any("SUMMARIZE" in request.text for request in server.requests):
        chat.say("Here is more of the log.")
    wait_until(lambda: "summary of earlier" in chat.command("/context")["command"]["text"], "the summary")
    server.script(with_cache(CLUE), with_cache(Call("disk_usage")), with_cache(ANSWER))
    chat.say("And the last part.")
    chat.say("Could the disk be full? If so, how do I make room?")


@contextlib.contextmanager
def demonstration():
    """Gives a `Serving` in which Ana has the conversation "backup", and its `ModelServer`."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(ModelServer()) as server,
        contextlib.closing(Program(Path(folder), server.port)) as program,
    ):
        bot = write_bot(program, server)
        import_earlier(bot)
        serving = Serving(bot)
        converse(server, Chat(serving.client(), "backup", "assistant"))
        serving.client().request("PATCH", Chat(serving.client(), "earlier-3", "assistant").path, {"pinned": True})
        yield serving, server


def main():
    with demonstration() as (serving, _), launch_chromium() as browser:
        page = browser.new_page(viewport={"width": 1240, "height": 756})
        page.goto(f"{serving.url}/#bot=assistant&c=backup")
        page.get_by_label("Key", exact=True).fill(serving.keys["ana"])
        page.keyboard.press("Enter")
        page.locator(".facts").last.click()
        page.locator(".history").wait_for()
        page.locator("[data-token]").first.wait_for()
        page.mouse.click(600, 10)
        page.locator(".bubble").last.hover()
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
