"""Each way to get confab into another project, from outside the checkout."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import Call, Reply, echo
from harness.program import EXECUTABLE, ROOT

BUILD = EXECUTABLE.parent.parent


def run(*command, **options):
    """Without CXX, since a project must pick its compiler by itself."""
    env = {name: value for name, value in os.environ.items() if name != "CXX"} | options.pop("env", {})
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=2400, check=False, **options)
    assert result.returncode == 0, f"{command}:\n{result.stdout[-5000:]}{result.stderr[-5000:]}"
    return result.stdout


def build(project, *flags):
    run("cmake", "-S", ".", "-B", "build", *flags, cwd=project)
    run("cmake", "--build", "build", "--parallel", str(os.cpu_count()), cwd=project)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Moved after installing, to a path with a space."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "my prefix")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    [package] = folder.glob("confab_*.deb")
    assert "librocksdb" in run("dpkg-deb", "--field", package, "Depends")
    assert "libpq5" in run("dpkg-deb", "--field", package, "Depends")
    assert "poppler-utils" in run("dpkg-deb", "--field", package, "Recommends")
    run("apt-get", "install", "--simulate", package)
    run("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root/usr"


def check_embedded_example(program, folder, server):
    server.script(Reply(Call("count_letters", {"word": "strawberry"}, id="c1")), Reply("Ten ", "letters."))

    assert run(program, input="How long?\n", cwd=folder, env={"MODEL_URL": server.url}) == "Ten letters.\n"
    assert server.last.results["c1"] == "10"


@pytest.mark.parametrize("way", ["installed", "unpacked"])
def test_a_new_plugin_builds_passes_its_test_and_holds_a_conversation(request, confab, server, way):
    prefix = request.getfixturevalue(way)
    confab.executable = prefix / "bin/confab"
    confab.run("plugin", "new", "triage", code=0)
    project = confab.folder / "triage"

    build(project)
    run("ctest", "--test-dir", "build", "--no-tests=error", cwd=project)
    outcomes = [
        confab.run("ask", "--json", "bot.yaml", text, cwd=project, env={"CONFAB_LOCAL_URL": server.url}, code=0).lines[
            0
        ]
        for text in ("Hi", "Mend ```this```")
    ]

    assert [outcome["model"] for outcome in outcomes] == ["fast", "careful"]
    assert server.last.dialogue[:2] == [("user", "Hi"), ("assistant", echo("Hi"))]
    assert len((project / "triage.cpp").read_text().splitlines()) <= 15
    for file in (prefix / "lib/cmake/confab").iterdir():
        assert str(ROOT) not in file.read_text()
    assert str(ROOT) not in run("ldd", project / "build/triage_test")


@pytest.mark.parametrize("way", ["installed", "unpacked"])
def test_the_systemd_unit_and_its_user_are_installed(request, way):
    prefix = request.getfixturevalue(way)

    assert "User=confab" in (prefix / "lib/systemd/system/confab.service").read_text()
    assert (prefix / "lib/sysusers.d/confab.conf").read_text().startswith("u confab ")


def test_the_examples_build_and_pass_against_the_installed_package(installed, server, tmp_path):
    examples = Path(shutil.copytree(installed / "share/doc/confab/examples", tmp_path / "examples"))

    build(examples, f"-DCMAKE_PREFIX_PATH={installed}")

    assert "0 tests failed out of 4" in run("ctest", "--test-dir", "build", "--output-on-failure", cwd=examples)
    check_embedded_example(examples / "build/embedded/embedded_bot", examples / "embedded", server)


@pytest.mark.slow
def test_fetch_content_builds_a_clone_into_another_project(confab, server, make_bot, tmp_path):
    # A repository of the files as they are now, committed or not.
    origin, git = tmp_path / "origin", ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (origin / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, origin / name)
    for step in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=All"]):
        run(*git, *step, cwd=origin)
    project = Path(shutil.copytree(ROOT / "bots/examples/fetched", tmp_path / "project"))
    shutil.copytree(ROOT / "bots/examples/embedded", tmp_path / "embedded")

    build(project, "-G", "Ninja", f"-DCONFAB_REPOSITORY={origin.as_uri()}")

    check_embedded_example(project / "build/my_bot", tmp_path / "embedded", server)
    run("cmake", "--install", "build", "--prefix", tmp_path / "prefix", cwd=project)
    shutil.rmtree(project)
    confab.executable = tmp_path / "prefix/bin/confab"
    assert json.loads(make_bot(store="rocksdb").run("ask", "--json", "Hi", code=0).stdout)["text"] == echo("Hi")
