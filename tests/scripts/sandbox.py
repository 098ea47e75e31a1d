"""A copy of the scripts in a temporary folder, with a bare environment and a PATH that the test fills."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from urllib.parse import urlsplit

REPOSITORY = Path(__file__).resolve().parents[2]

# Has only llama-server's start-up: it records its arguments, and is unavailable at first.
LLAMA_SERVER = """
import http.server, os, pathlib, sys
pathlib.Path(os.environ["HOME"], "server-arguments").write_text(" ".join(sys.argv[1:]))
statuses = [503, 503]
class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(statuses.pop() if statuses else 200)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1])), Health).serve_forever()
"""


def is_listening(url: str) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


class SandboxTest(unittest.TestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="with space "))).resolve()
        self.root = self.home / "checkout"
        shutil.copytree(REPOSITORY / "scripts", self.root / "scripts")
        (self.root / "config").mkdir()
        shutil.copy(REPOSITORY / "config/local.yaml", self.root / "config")
        self.bin = self.home / "bin"
        self.bin.mkdir()
        for tool in ("bash", "cat", "dirname", "env", "grep", "mkdir", "readlink", "rm"):
            (self.bin / tool).symlink_to(str(shutil.which(tool)))
        (self.bin / "python3").symlink_to(Path(sys.executable).resolve())
        self.model = self.home / "model.gguf"
        self.model.write_bytes(b"GGUF")
        self.env = {"PATH": str(self.bin), "HOME": str(self.home), "CONFAB_MODEL": str(self.model)}

    def program(self, name: str | Path, source: str, interpreter: str = "bash") -> None:
        path = self.bin / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/usr/bin/env {interpreter}\n{source}\n")
        path.chmod(0o755)

    def call(self, *command: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self.home, env=self.env, input=stdin, capture_output=True, text=True, timeout=60, check=False
        )

    def assert_stops(self, url: str) -> None:
        deadline = time.monotonic() + 20
        while is_listening(url) and time.monotonic() < deadline:
            time.sleep(0.02)
        self.assertFalse(is_listening(url), "the server outlived the command")
