"""The fixtures that a conftest.py imports. Each test has its own folders and ports."""

import functools
import socket

import pytest

from .model_server import ModelServer
from .program import Bot, Program
from .shell_tool import ShellTool


@pytest.fixture
def closed_port():
    """A loopback port that refuses connections. It is bound, so that nobody else can listen there."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def confab(tmp_path, closed_port):
    program = Program(tmp_path, closed_port)
    yield program
    program.close()


@pytest.fixture
def make_server():
    """Starts further `ModelServer`s, with its arguments, or servers of a `kind` derived from it."""
    servers = []

    def make(kind=ModelServer, **options):
        servers.append(kind(**options))
        return servers[-1]

    yield make
    for each in servers:
        each.close()
    problems = [problem for each in servers for problem in each.faults + each.take_refusals()]
    if problems:
        pytest.fail("the model server refused a request or broke:\n" + "\n".join(problems), pytrace=False)


@pytest.fixture
def server(make_server):
    return make_server()


@pytest.fixture
def make_bot(confab, server):
    """Writes NAME.yaml and gives its `Bot`.

    `make_bot(store="rocksdb", model_options={"retries": 0}, system="Be brief.", plugins=["clock"])`

    Its one model is "main", on `server`; `model_options` add to that entry, and None removes a key. `store` is a type,
    kept in a folder beside the file, or a whole entry, or None for the default. Other arguments are top-level keys.
    """

    def make(name="bot", store="json", model_options=None, server=server, **keys):
        model = {
            "provider": server.dialect.provider,
            "url": server.url,
            "model": "test-model",
            "max_context": 32768,
            "max_output": 512,
        } | (model_options or {})
        model = {key: value for key, value in model.items() if value is not None}
        server.stated_windows[model.get("model")] = model.get("max_context")
        if isinstance(store, str):
            store = {"type": store} if store == "memory" else {"type": store, "path": f"{name}-{store}"}
        config = {"name": name, "models": {"main": model}} | ({"store": store} if store else {}) | keys
        return Bot(confab, confab.folder / f"{name}.yaml", config)

    return make


@pytest.fixture
def make_tool(confab):
    """Makes a `ShellTool`: `make_bot(tools=[make_tool("now", "date").entry])`."""
    return functools.partial(ShellTool, confab.folder)
