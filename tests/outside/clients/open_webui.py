"""A real Open WebUI on loopback, and people who use it in a browser."""

import contextlib
import json
import mimetypes
import os
import socket
import subprocess
from pathlib import Path

from harness import wait_until
from harness.serving import Client
from local_model import venvs

FOLDER = Path(__file__).parent
PASSWORD = "for tests only"
PATIENCE = 90


@contextlib.contextmanager
def running_open_webui(folder, settings):
    """Gives its port. `settings` are environment variables."""
    # They serve its own embedding model alone, which it cannot download here, and come to several gigabytes.
    without = FOLDER / "open-webui-without.txt"
    python = venvs.ensure_quickly(FOLDER / "open-webui.txt", "Open WebUI", without)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    offline = {
        "OFFLINE_MODE": "true",
        "ENABLE_OLLAMA_API": "false",
        "ANONYMIZED_TELEMETRY": "false",
        "RAG_EMBEDDING_ENGINE": "openai",
        "RAG_OPENAI_API_BASE_URL": settings["OPENAI_API_BASE_URL"],
        "BYPASS_EMBEDDING_AND_RETRIEVAL": "true",
    }
    env = {"PATH": os.defpath, "HOME": str(folder), "DATA_DIR": str(folder)} | offline | settings
    command = [python.with_name("open-webui"), "serve", "--host", "127.0.0.1", "--port", str(port)]

    def is_up():
        assert process.poll() is None, (folder / "log").read_text()
        with contextlib.suppress(OSError):
            return Client(port, {}).get("/health").status == 200

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(is_up, "Open WebUI to start", timeout=600)
            yield port
        finally:
            process.kill()


def add_people(port, *names):
    """Gives each one's account, with its `id` and `token`. The first is the administrator."""
    first, *others = ({"name": name, "email": f"{name}@example.com", "password": PASSWORD} for name in names)
    accounts = [Client(port, {}).post("/api/v1/auths/signup", first).json]
    admin = Client(port, {"Authorization": f"Bearer {accounts[0]['token']}"})
    return accounts + [admin.post("/api/v1/auths/add", other | {"role": "user"}).json for other in others]


class Person:
    """Someone who is signed in, at a new chat."""

    def __init__(self, browser, port, account):
        self.id, self._url = account["id"], f"http://127.0.0.1:{port}/"
        self.api = Client(port, {"Authorization": f"Bearer {account['token']}"})
        self.page = browser.new_page()
        self.page.set_default_timeout(PATIENCE * 1000)
        self.page.add_init_script(f"localStorage.token = {json.dumps(account['token'])}")
        self.new_chat()

    def new_chat(self):
        self.page.goto(self._url)
        self.page.get_by_label("Selected model: bot").wait_for()
        # An administrator is first shown what is new.
        self.page.add_locator_handler(self.page.get_by_role("button", name="Okay, Let's Go!"), lambda ok: ok.click())

    def sees(self, text):
        self.page.get_by_text(text).last.wait_for()

    def write(self, text):
        self.page.locator("#chat-input").fill(text)
        self.page.locator("#send-message-button").click()

    def is_answered(self, reply):
        """Also waits for the suggestion that follows, which the model is to make of the reply."""
        self.page.get_by_text(reply, exact=True).last.wait_for()
        self.page.get_by_label(f"Follow up: After {reply}").wait_for()

    def ask(self, text, reply):
        self.write(text)
        self.is_answered(reply)

    def attach(self, name, data):
        with self.page.expect_response(lambda response: "/process/status" in response.url) as processed:
            file = {"name": name, "mimeType": mimetypes.guess_type(name)[0], "buffer": data}
            self.page.locator("input[type=file][multiple]").first.set_input_files(file)
        processed.value.finished()

    def regenerate(self):
        self.page.get_by_label("Regenerate").last.click()
        self.page.get_by_text("Try Again").click()

    def edit(self, text):
        message = self.page.locator(".user-message").last
        message.hover()
        message.get_by_label("Edit").click()
        message.locator("textarea").fill(text)
        self.page.locator("#confirm-edit-message-button").click()
