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
    # Other pins or another Python get their own folder, which leaves a running server's files alone.
    recipe = requirements.read_bytes() + f"{sys.base_prefix} {sys.version_info[:2]}".encode()
    folder = cache.root() / "venvs" / f"{requirements.stem}-{hashlib.sha256(recipe).hexdigest()[:12]}"
    python = folder / "bin" / "python"
    steps: list[cache.Command] = [
        [sys.executable, "-m", "venv", folder],
        [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement", requirements],
    ]
    cache.install(folder, what, steps, env, advice)
    return python
