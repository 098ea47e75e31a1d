"""Turns the name of a model into a GGUF file on this computer."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from . import cache, venvs
from .report import Failure, say

# Best first. Both are Apache-2.0 and need no account; the first calls tools and is still quick on a CPU.
DEFAULTS = ("Qwen/Qwen2.5-1.5B-Instruct-GGUF", "HuggingFaceTB/SmolLM2-360M-Instruct")

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+)?", re.ASCII)
_CHOICES = "Name a .gguf file, or OWNER/NAME[:QUANT] on huggingface.co, in CONFAB_MODEL or --model."


def resolve(name: str | None) -> Path:
    """Returns the named model, or else the best default to be had. A named model is never replaced by another."""
    if not name:
        return _first_available(DEFAULTS)
    path = Path(os.path.expanduser(name))
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise Failure(f"'{name}' is not in GGUF format. {_CHOICES}")
        return path.absolute()
    if name.lower().endswith(".gguf") or not _HUB_NAME.fullmatch(name):
        raise Failure(f"there is no model file '{name}'. {_CHOICES}")
    return _first_available([name])


def _first_available(names: Sequence[str]) -> Path:
    for name in names:
        target = cache.root() / "models" / f"{name}.gguf"
        if name != names[0]:
            say(f"Falling back on the smaller {name}")
        if target.exists() or _download(name, target):
            return target
    raise Failure(f"could not get {' or '.join(names)}; the cause is above. {_CHOICES}")


def _download(name: str, target: Path) -> bool:
    python = venvs.ensure(
        "models",
        "the model downloader",
        env={},
        advice="It needs python3-venv and access to PyPI; a .gguf file in CONFAB_MODEL needs neither.",
    )
    with cache.locked(target) as lock:
        if target.exists():
            return True
        # After a failure this folder stays, so that finished files are not fetched again.
        work = target.with_suffix(".partial")
        env = {"PYTHONPATH": str(Path(__file__).parent.parent), "HF_XET_CACHE": str(work / "xet")}
        if not lock.run([python, "-P", "-m", "local_model.in_venv.fetch", name, work, target], env):
            return False
        shutil.rmtree(work)
        return True
