"""A real embedding model behind llama-server, on loopback and on one thread.

For a benchmark, `PYTHONPATH=scripts python3 tests/outside/embedding_model.py` prints its URL and serves until Ctrl-C.
"""

import contextlib
import signal
from pathlib import Path

from local_model import backends, cache, server, venvs

MODEL = "intfloat/e5-small-v2"
WINDOW = 512


class Embedder(backends.LlamaServer):
    def command(self, model, port, context):
        return [
            *super().command(model, port, context),
            *("--embeddings", "--pooling", "mean", "--threads", "1", "--threads-batch", "1"),
            *("--ubatch-size", str(context)),  # A text must fit in one.
        ]


def weights():
    target = cache.root() / "models" / f"{MODEL}.gguf"
    with cache.locked(target) as lock:
        if not target.exists():
            python = venvs.ensure("models", "the model downloader", env={}, advice="It needs access to PyPI.")
            convert = [python, "-P", Path(__file__).with_name("convert_bert.py"), MODEL, target]
            assert lock.run(convert, {"PYTHONPATH": str(Path(backends.__file__).parents[1])}), f"cannot get {MODEL}"
    return target


def start():
    """Gives the base URL. The server stops with this process."""
    return server.start(Embedder(backends.choose(require_llama_server=True).program), weights(), WINDOW)


if __name__ == "__main__":
    print(start(), flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        signal.pause()
