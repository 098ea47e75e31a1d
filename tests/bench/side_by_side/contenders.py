"""The programs that are compared. Each is installed in the cache folder when it is first asked for."""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache as once
from pathlib import Path

import node_tools
from local_model import cache, venvs
from local_model.report import Failure

DRIVERS = Path(__file__).resolve().parent / "drivers"
WINDOW = 40
"""Messages after the system prompt, the new one included."""

Command = Callable[[str, Path], list[str]]
"""From the model's URL and a folder for the store to a command line."""

FRAMEWORKS = ("vercel", "langgraph", "agents-sdk")
NATIVE = "eino"
NAMES = ("floor", "confab", "bare", NATIVE, *FRAMEWORKS)
RELAYING_PEERS = ("bare", NATIVE)
RELAYS = ("relay", "confab", *RELAYING_PEERS)


@dataclass(frozen=True)
class Contender:
    name: str
    command: Command


def prepare(name: str, confab: Path) -> Contender:
    """Throws `Failure` if it cannot be installed."""
    if name == "confab":
        return Contender(name, lambda url, store: [str(confab), "batch", str(write_bot(url, store))])
    start = _INSTALLERS[name]()
    return Contender(name, lambda url, store: [*map(str, start), url, str(store)])


def prepare_relay(name: str, confab: Path) -> Contender:
    """As a server, which prints its address."""
    if name == "confab":
        flags = ["--listen", "127.0.0.1:0", "--no-auth", "--requests-per-minute", "10000000"]
        return Contender(name, lambda url, store: [str(confab), "serve", str(write_bot(url, store)), *flags])
    start = _INSTALLERS[name]()
    return Contender(name, lambda url, store: [*map(str, start), url, str(store), "relay"])


def write_bot(url: str, store: Path) -> Path:
    """The file lies beside the store, whose size is measured."""
    bot = {
        "name": "bench",
        "system": "You are a helpful assistant.",
        "models": {"main": {"provider": "openai-chat", "url": url, "model": "bench-model", "max_context": 128_000}},
        "store": {"type": "rocksdb", "path": str(store)},
        "plugins": [{"trim": {"max_messages": WINDOW, "cut_to": 1}}],
    }
    path = store.with_suffix(".yaml")
    path.write_text(json.dumps(bot))
    return path


def _folder_for(name: str, sources: Sequence[Path]) -> Path:
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return cache.root() / "bench" / f"{name}-{digest[:12]}"


def _tool(*names: str) -> str:
    for name in names:
        if found := shutil.which(name):
            return found
    raise Failure(f"{names[0]} is not on PATH. Install it, or leave out the contender that needs it.")


def _compiled(name: str) -> list[Path]:
    source = DRIVERS / f"{name}.cpp"
    folder = _folder_for(name, [source])
    compile_it: cache.Command = [_tool("c++", "clang++-19"), "-std=c++20", "-O2", "-o", folder / name, source]
    cache.install(folder, f"the {name}", [["mkdir", folder], compile_it], {}, "It needs a C++20 compiler.")
    return [folder / name]


def _eino() -> list[Path]:
    sources = sorted((DRIVERS / "eino").iterdir())
    folder = _folder_for("eino", sources)
    steps: list[cache.Command] = [
        ["cp", "--recursive", DRIVERS / "eino", folder],
        [_tool("go"), "build", "-C", folder, "-mod=mod", "-o", "eino"],
    ]
    cache.install(folder, "Eino", steps, {"CGO_ENABLED": "0"}, "It needs Go 1.25 or later, and the module proxy.")
    return [folder / "eino"]


def _agents_sdk() -> list[Path]:
    advice = "Run again when PyPI can be reached."
    return [venvs.ensure_from(DRIVERS / "requirements.txt", "the Agents SDK", {}, advice), DRIVERS / "agents_sdk.py"]


@once
def _node_packages() -> node_tools.NodeTools:
    tools = node_tools.ensure(DRIVERS / "package.json")
    # A module's imports are looked for beside it.
    for source in DRIVERS.glob("*.mjs"):
        shutil.copyfile(source, tools.folder / source.name)
    return tools


def _node(driver: str) -> list[Path]:
    return [_node_packages().node, _node_packages().folder / driver]


_INSTALLERS: dict[str, Callable[[], list[Path]]] = {
    "floor": lambda: _compiled("floor"),
    "relay": lambda: _compiled("relay"),
    "bare": lambda: _node("bare.mjs"),
    "eino": _eino,
    "vercel": lambda: _node("vercel.mjs"),
    "langgraph": lambda: _node("langgraph.mjs"),
    "agents-sdk": _agents_sdk,
}
