"""Runs clang-tidy on the files of build/compile_commands.json, or on those named, and remembers clean results.

A result is keyed by the content of the file, of the project's headers that it includes, of .clang-tidy, and by the
flags and the tool's version. So it holds in any checkout, and only the files that a change affects are run again.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "confab" / "tidy"
TIDY = "clang-tidy-19"


def flags_of(command: str) -> list[str]:
    """The flags that bear on parsing. The precompiled header is left out, which also finds missing includes."""
    flags = []
    words = iter(shlex.split(command)[1:])
    for word in words:
        if word in ("-Xclang", "-o", "-c", "-include"):
            next(words)
        else:
            flags.append(word)
    return flags


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def key_of(source: Path, flags: list[str], version: str) -> str:
    rule = subprocess.run(["clang++-19", "-MM", *flags, source], capture_output=True, text=True, check=False).stdout
    inputs = {Path(word).resolve() for word in shlex.split(rule.replace("\\\n", " "))[1:]} | {ROOT / ".clang-tidy"}
    contents = [f"{path} {digest_of(path)}" for path in sorted(inputs | {source})]
    return hashlib.sha256("\n".join([version, *flags, *contents]).replace(str(ROOT), "").encode()).hexdigest()


def check(source: Path, flags: list[str], version: str) -> bool:
    clean = CACHE / key_of(source, flags, version)
    if clean.exists():
        return True
    run = subprocess.run([TIDY, "--quiet", source, "--", *flags], capture_output=True, text=True, check=False)
    if run.returncode == 0:
        clean.touch()
    else:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"], text=True).split("\n")[0]
    named = {Path(name).resolve() for name in sys.argv[1:]}
    sources = {
        Path(entry["file"]): flags_of(entry["command"])
        for entry in json.loads((ROOT / "build" / "compile_commands.json").read_text())
        if not Path(entry["file"]).is_relative_to(ROOT / "build") and (not named or Path(entry["file"]) in named)
    }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda source: check(source, sources[source], version), sources))
    print(f"clang-tidy: {results.count(True)} files clean, {results.count(False)} with findings")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
