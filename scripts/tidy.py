"""Runs clang-tidy on the files of build/compile_commands.json, or on those named, and remembers clean results.

A result is keyed by the content of the file, of the project's headers that it includes, of .clang-tidy, and by the
flags and the tool's version. So it holds in any checkout, and only the files that a change affects are run again.

Nearly all of clang-tidy's time goes into library headers. So files are joined as in the build, and parsed on the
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
    # The flags for the build's precompiled header, if the file is compiled with one.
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
def includes_of(path: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(encoding="utf-8"), re.MULTILINE)


@functools.cache
def header_in(folder: Path, name: str) -> Path | None:
    return (folder / name).resolve() if (folder / name).is_file() else None


def files_read_for(source: Source) -> set[Path]:
    """`source` and each header that it may include, but for the system's."""
    roots = [Path(flag[2:]) for flag in source.flags if flag.startswith("-I")]
    found, unread = {source.path}, [source.path]
    while unread:
        path = unread.pop()
        for name in includes_of(path):
            for folder in (path.parent, *roots):
                if (header := header_in(folder, name)) and header not in found:
                    found.add(header)
                    unread.append(header)
    return found


@functools.cache
def stamp_of(source: Source) -> Path:
    """The file whose presence says that `source`, as it is now, is clean."""
    inputs = files_read_for(source) | {SCOPE.path}
    inputs |= {settings for folder in source.path.parents if (settings := folder / ".clang-tidy").exists()}
    facts = [tidy_version(), *source.flags, *(f"{path} {digest_of(path)}" for path in sorted(inputs))]
    return CACHE / hashlib.sha256("\n".join(facts).replace(str(ROOT), "").encode()).hexdigest()


def check(plugin: Path, sources: list[Source]) -> bool:
    paths = [source.path for source in sources]
    main_file = paths.pop() if paths[-1].suffix == ".cpp" else ROOT / "build" / "empty.cpp"
    flags = [*sources[0].flags, *sources[0].precompiled, "-ferror-limit=1", *(f"-include{path}" for path in paths)]
    result = run(TIDY, "--quiet", f"--load={plugin}", main_file, "--", *flags)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    for source in sources:
        stamp_of(source).touch()
    return True


def units_of_the_build() -> list[list[Source]]:
    entries = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    units = [[read_source(path, entry["command"]) for path in split_joined(entry["file"])] for entry in entries]
    # No check sees into a precompiled header, so the public headers get a unit without one.
    flags = next(unit[0].flags for unit in units if unit[0].path == ROOT / "plugins" / "plugins.cpp")
    public = [Source(header, flags) for header in sorted(ROOT.glob("framework/include/confab/*.hpp"))]
    return [*units, public, [SCOPE]]


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    # As in cmake/targets.cmake.
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
    named = {Path(name).resolve() for name in sys.argv[1:]}
    units = [
        [s for s in unit if not s.path.is_relative_to(ROOT / "build") and (not named or s.path in named)]
        for unit in units_of_the_build()
    ]
    stale = [files for unit in units if (files := [source for source in unit if not stamp_of(source).exists()])]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        check_unit = functools.partial(check, build_scope_plugin())
        results = list(pool.map(check_unit, sorted(stale, key=len, reverse=True)))

    total, checked = sum(map(len, units)), sum(map(len, stale))
    print(f"clang-tidy: {total} files, {total - checked} known to be clean, {checked} checked")
    return 0 if total and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
