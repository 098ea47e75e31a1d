"""Virtual environments with the pinned packages of requirements/."""

import hashlib
import sys
from collections.abc import Mapping
from pathlib import Path

from . import cache


def ensure(name: str, what: str, env: Mapping[str, str], advice: str) -> Path:
    """Returns the interpreter of an environment that holds requirements/NAME.txt."""
    return ensure_from(Path(__file__).parent / "requirements" / f"{name}.txt", what, env, advice)


def ensure_from(requirements: Path, what: str, env: Mapping[str, str], advice: str) -> Path:
    """As `ensure`, for a file of requirements anywhere."""
    folder = _folder_for(requirements)
    python = folder / "bin" / "python"
    steps: list[cache.Command] = [
        [sys.executable, "-m", "venv", folder],
        [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement", requirements],
    ]
    cache.install(folder, what, steps, env, advice)
    return python


def ensure_quickly(requirements: Path, what: str, excluded: Path | None = None) -> Path:
    """As `ensure_from`, with uv, which takes seconds where pip takes minutes. `excluded` lists packages to omit."""
    advice = "Run again when PyPI can be reached."
    uv = ensure("uv", "uv", {}, advice).with_name("uv")
    folder = _folder_for(requirements, *([excluded] if excluded else []))
    python = folder / "bin" / "python"
    excluding: cache.Command = ["--excludes", excluded] if excluded else []
    steps: list[cache.Command] = [
        [sys.executable, "-m", "venv", "--without-pip", folder],
        [uv, "pip", "install", "--quiet", "--python", python, "--requirement", requirements, *excluding],
    ]
    cache.install(folder, what, steps, {}, advice)
    return python


def _folder_for(*lists: Path) -> Path:
    # Other pins or another Python get their own folder, which leaves a running server's files alone.
    recipe = b"".join(each.read_bytes() for each in lists) + f"{sys.base_prefix} {sys.version_info[:2]}".encode()
    return cache.root() / "venvs" / f"{lists[0].stem}-{hashlib.sha256(recipe).hexdigest()[:12]}"
