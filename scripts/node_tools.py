"""Provides Node and the packages of tests/outside/package.json, in the cache folder.

`python3 scripts/node_tools.py PROGRAM ARGUMENT...` runs one of those packages' programs, such as eslint.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from local_model import cache
from local_model.backends import find_conda
from local_model.report import Failure

MANIFEST = Path(__file__).resolve().parents[1] / "tests" / "outside" / "package.json"
OLDEST_NODE = (22, 0)


@dataclass(frozen=True)
class NodeTools:
    node: Path
    folder: Path
    """Holds `node_modules`."""

    @property
    def env(self) -> dict[str, str]:
        """The variables with which `require` finds the packages from a script in any folder."""
        return {"PATH": _path_with(self.node), "NODE_PATH": str(self.folder / "node_modules")}

    def command(self, program: str) -> list[str]:
        """The start of a command line that runs one of the packages' programs."""
        return [str(self.node), str(self.folder / "node_modules" / ".bin" / program)]


def ensure(manifest: Path = MANIFEST) -> NodeTools:
    """Installs what is missing. Another package.json gets its own folder, which leaves a running test's files alone."""
    node = find_node()
    folder = cache.root() / "node" / f"packages-{hashlib.sha256(manifest.read_bytes()).hexdigest()[:12]}"
    quietly = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    steps: list[cache.Command] = [
        ["mkdir", folder],
        ["cp", manifest, folder],
        ["npm", "install", "--prefix", folder, *quietly],
    ]
    advice = "Run again when npm's registry can be reached."
    cache.install(folder, "the Node packages of the tests", steps, {"PATH": _path_with(node)}, advice)
    return NodeTools(node, folder)


def _path_with(node: Path) -> str:
    return os.pathsep.join([str(node.parent), os.environ.get("PATH", os.defpath)])


def _is_recent(node: str) -> bool:
    version = subprocess.run([node, "--version"], capture_output=True, text=True, check=True).stdout
    return tuple(int(number) for number in version.removeprefix("v").split(".")[:2]) >= OLDEST_NODE


def find_node() -> Path:
    if (node := shutil.which("node")) and shutil.which("npm") and _is_recent(node):
        return Path(node)
    prefix = cache.root() / "node" / "nodejs"
    if not cache.is_installed(prefix):
        wanted = "Node {}.{} or later with npm".format(*OLDEST_NODE)
        if not (conda := find_conda()):
            raise Failure(f"{wanted} is not on PATH, and micromamba or conda is needed to install it. Install either.")
        create = [conda, "create", "--yes", "--quiet", "--prefix", str(prefix)]
        steps = [[*create, "--override-channels", "--channel", "conda-forge", "nodejs=22"]]
        advice = f"Run again when conda-forge can be reached, or put {wanted} on PATH."
        cache.install(prefix, "Node from conda-forge", steps, {}, advice)
    return prefix / "bin" / "node"


def main(arguments: list[str]) -> int:
    if not arguments:
        print(__doc__, file=sys.stderr)
        return 2
    try:
        tools = ensure()
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 1
    return subprocess.call([*tools.command(arguments[0]), *arguments[1:]], env={**os.environ, **tools.env})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
