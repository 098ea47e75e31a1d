"""Debian's Chromium without a window, driven by Playwright, which is installed in the cache folder."""

import contextlib
import shutil
import sys
from pathlib import Path

from harness.waiting import DEADLINE
from local_model import venvs

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}


def import_playwright():
    """Gives `playwright.sync_api`. The tests run in Debian's Python, so the package gets a folder on its path."""
    python = venvs.ensure_from(REQUIREMENTS, "Playwright", {}, "Run again when PyPI can be reached.")
    sys.path.append(str(next(python.parents[1].glob("lib/python*/site-packages"))))
    from playwright import sync_api

    sync_api.expect.set_options(timeout=DEADLINE * 1000)
    return sync_api


@contextlib.contextmanager
def launch_chromium():
    program = shutil.which("chromium")
    assert program, "Chromium is missing; run scripts/setup chromium fonts-inter fonts-dejavu-core"
    # It can resolve no name, so neither the page nor the browser itself reaches beyond this machine.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    # Its microphone gives a tone.
    flags.append("--use-fake-device-for-media-stream")
    with import_playwright().sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*flags, "--disable-lcd-text"])
