"""Makes docs/desk.png: the real desk and server, with a model whose replies are scripted.

PYTHONPATH=tests/e2e:scripts /usr/bin/python3 tests/outside/web/desk_screenshot.py
"""

import contextlib
import tempfile
from pathlib import Path

from chromium import launch_chromium
from harness import Bot, Call, ModelServer, Program, Reply
from harness.confab_routes import Chat
from harness.serving import KEYS, Serving

PICTURE = Path(__file__).resolve().parents[3] / "docs" / "desk.png"
REFUND = {"name": "refund", "description": "Refunds an order.", "run": ["true"], "approve": "admin"}


@contextlib.contextmanager
def shop():
    """Gives a `Serving` in which Ana's refund awaits Bea, and its `ModelServer`."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(ModelServer()) as server,
        contextlib.closing(Program(Path(folder), server.port)) as program,
    ):
        model = {"provider": "openai-chat", "url": server.url, "model": "demo", "max_context": 4096, "max_output": 512}
        config = {
            "name": "support",
            "system": "You answer the customers of a bicycle shop.",
            "models": {"main": model | {"price": {"input": 2.5, "cached_input": 0.25, "output": 10}}},
            "store": {"type": "memory"},
            "users": {"bea": {"operator": True, "admin": True}},
            "tools": [{"command": REFUND}],
        }
        serving = Serving(Bot(program, program.folder / "support.yaml", config), keys=KEYS | {"bea": "key-of-bea-0123"})
        server.script(Reply(Call("refund", {"order": "F-20418", "sum": 64.9, "reason": "arrived bent"})))
        Chat(serving.client("ana"), "c", "support").say("The mudguard arrived bent. Can I have my money back?")
        yield serving, server


def main():
    with shop() as (serving, _), launch_chromium() as browser:
        page = browser.new_page(viewport={"width": 820, "height": 380})
        page.goto(f"{serving.url}/desk")
        page.get_by_label("Key", exact=True).fill(serving.keys["bea"])
        page.keyboard.press("Enter")
        page.locator(".approval .primary:enabled").wait_for()
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
