"""End-to-end tests run the real program against a scripted model server. See harness/__init__.py."""

from harness.fixtures import closed_port, confab, make_bot, make_server, make_tool, server  # noqa: F401
from harness.postgres import own_postgres, postgres  # noqa: F401
