"""Tests against outside programs, which `scripts/test --all` provides. They share the end-to-end harness."""

import embedding_model
import pytest
from harness.fixtures import closed_port, confab, make_bot, make_server, make_tool, server  # noqa: F401
from node_tools import ensure as ensure_node_tools


@pytest.fixture(scope="session")
def node_tools():
    """A `NodeTools`: the program `node`, and the `folder` in which the packages of package.json are installed."""
    return ensure_node_tools()


@pytest.fixture(scope="session")
def embedding_server():
    """The base URL of e5-small-v2, under any name. It takes 512 tokens, which start with "query: " or "passage: "."""
    return embedding_model.start()
