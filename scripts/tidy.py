"""Runs clang-tidy on the files of build/compile_commands.json, or on those named, and remembers clean results.

A result is keyed by the content of the file, of the project's headers that it includes, of .clang-tidy, and by the
flags and the tool's version. So it holds in any checkout, and only the files that a change affects are run again.

Nearly all of clang-tidy's time goes into library headers. So files with the same flags are parsed as one unit, on the
build's precompiled header, and tidy_scope.cpp keeps the checks out of those headers.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "confab" / "tidy"
COMPILER = "clang++-19"
TIDY = "clang-tidy-19"


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    # The flags for the build's precompiled header. A file without it has macros or library code that must come first.
    precompiled: tuple[str, ...] = ()


SCOPE = Source(
    ROOT / "scripts" / "tidy_scope.cpp",
    ("-std=c++20", "-fPIC", "-Wall", "-Wextra", "-Werror", "-isystem", "/usr/lib/llvm-19/include"),
)


def read_source(path: str, command: str) -> Source:
    flags = []
    precompiled: tuple[str, ...] = ()
    words = iter(shlex.split(command)[1:])
    for word in words:
        if word in ("-Xclang", "-o", "-c"):
            if (value := next(words)).endswith(".pch"):
                precompiled = ("-Xclang", "-include-pch", "-Xclang", value)
        else:
            flags.append(word)
    return Source(Path(path), tuple(flags), precompiled)


def split_joined(path: str) -> list[str]:
    """The files that CMake has joined into `path`, or else just that."""
    if Path(path).parent.name != "Unity":
        return [path]
    return re.findall(r'^#include "(.*)"$', Path(path).read_text(), re.MULTILINE)


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tidy_version() -> str:
    return run(TIDY, "--version").stdout.split("\n")[0]


def build_scope_plugin() -> Path:
    plugin = CACHE / f"scope-{stamp_of(SCOPE).name}.so"
    if not plugin.exists():
        subprocess.run([COMPILER, *SCOPE.flags, "-shared", SCOPE.path, "-o", f"{plugin}.new"], check=True)
        Path(f"{plugin}.new").rename(plugin)
    return plugin


@functools.cache
def stamp_of(source: Source) -> Path:
    """The file whose presence says that `source`, as it is now, is clean."""
    rule = run(COMPILER, "-MM", *source.flags, source.path).stdout.replace("\\\n", " ")
    inputs = {Path(word).resolve() for word in shlex.split(rule)[1:]} | {source.path, SCOPE.path}
    inputs |= {settings for folder in source.path.parents if (settings := folder / ".clang-tidy").exists()}
    facts = [tidy_version(), *source.flags, *(f"{path} {digest_of(path)}" for path in sorted(inputs))]
    return CACHE / hashlib.sha256("\n".join(facts).replace(str(ROOT), "").encode()).hexdigest()


def check(plugin: Path, sources: list[Source]) -> bool:
    *others, last = sources
    flags = [*last.flags, *last.precompiled, "-ferror-limit=1", *(f"-include{other.path}" for other in others)]
    result = run(TIDY, "--quiet", f"--load={plugin}", last.path, "--", *flags)
    # Their private names may clash.
    if others and "[clang-diagnostic-" in result.stdout:
        middle = len(sources) // 2
        return all([check(plugin, sources[:middle]), check(plugin, sources[middle:])])
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    for source in sources:
        stamp_of(source).touch()
    return True


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    named = {Path(name).resolve() for name in sys.argv[1:]}
    entries = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    sources = [read_source(path, entry["command"]) for entry in entries for path in split_joined(entry["file"])]
    sources.append(SCOPE)
    sources = [s for s in sources if not s.path.is_relative_to(ROOT / "build") and (not named or s.path in named)]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        units = defaultdict(list)
        for source, stamp in zip(sources, pool.map(stamp_of, sources), strict=True):
            if not stamp.exists():
                place = source.path.parent if source.precompiled else source.path
                units[source.flags, source.precompiled, place].append(source)
        check_unit = functools.partial(check, build_scope_plugin())
        results = list(pool.map(check_unit, sorted(units.values(), key=len, reverse=True)))

    checked = sum(len(unit) for unit in units.values())
    print(f"clang-tidy: {len(sources)} files, {len(sources) - checked} known to be clean, {checked} checked")
    return 0 if sources and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
