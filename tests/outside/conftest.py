"""Tests against outside programs, which `scripts/test --all` provides. They share the end-to-end harness."""

from harness.fixtures import closed_port, confab, make_bot, make_server, server  # noqa: F401
