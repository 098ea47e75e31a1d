"""An embedding service on loopback that asks a real one for each text only once, and keeps its answers in a file."""

import array
import contextlib
import http.client
import json
import sqlite3
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit


class VectorCache:
    def __init__(self, url: str, path: Path) -> None:
        self._upstream, self._lock = urlsplit(url), threading.Lock()
        self._database = sqlite3.connect(path, timeout=600, check_same_thread=False)
        self._database.execute("CREATE TABLE IF NOT EXISTS vectors (model, text, vector, PRIMARY KEY (model, text))")

    def embed(self, model: str, texts: list[str]) -> list[list[float]]:
        with self._lock:
            if missing := [text for text in dict.fromkeys(texts) if self._kept(model, text) is None]:
                vectors = [array.array("f", vector).tobytes() for vector in self._ask(model, missing)]
                with self._database:
                    rows = [(model, text, vector) for text, vector in zip(missing, vectors, strict=True)]
                    self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            return [array.array("f", self._kept(model, text) or b"").tolist() for text in texts]

    def _kept(self, model: str, text: str) -> bytes | None:
        row = self._database.execute(
            "SELECT vector FROM vectors WHERE model = ? AND text = ?", (model, text)
        ).fetchone()
        return bytes(row[0]) if row else None

    def _ask(self, model: str, texts: list[str]) -> list[list[float]]:
        with contextlib.closing(http.client.HTTPConnection(self._upstream.netloc, timeout=600)) as connection:
            body = json.dumps({"model": model, "input": texts})
            connection.request("POST", f"{self._upstream.path}/embeddings", body, {"Content-Type": "application/json"})
            return [each["embedding"] for each in json.load(connection.getresponse())["data"]]


@contextlib.contextmanager
def serving(cache: VectorCache) -> Iterator[str]:
    """Gives the base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
            data = [{"index": at, "embedding": each} for at, each in enumerate(cache.embed(request["model"], texts))]
            body = json.dumps({"data": data}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
