"""Fixtures for tests whose bot is on a `ResponsesServer`. Importing `server` replaces the usual one."""

import pytest

from .responses_server import ResponsesServer


@pytest.fixture
def server(make_server):
    return make_server(kind=ResponsesServer, api_key="test-key")


@pytest.fixture
def make(make_bot):
    """`make({"system": "Be brief."}, state="chain")`: top-level keys, then the model's."""

    def with_options(top=None, **options):
        return make_bot(model_options={"api_key": "test-key"} | options, **top or {})

    return with_options
